import type { ApiDestination } from '../../../domain/aggregates/api-destination/state.js'
import type { DomainEvent } from '../../../domain/catalogue.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceKind } from '../../resources/kinds.js'
import type { QueryContext } from '../context/query.js'
import { resourceByArn } from '../context/resolve-name.js'
import { readStream } from '../../ledger/read-stream.js'

const CREDENTIAL_EVENTS: readonly DomainEvent['type'][] = [
  'ConnectionCreated',
  'ConnectionCredentialsReplaced',
  'ApiDestinationSigningSet',
  'EventSourceCreated',
  'WebhookCredentialRotated',
]

const UNTIL_SIGNING_IS_GIVEN =
  'nothing is sent until the signing setting gives them, or declares it unsigned, or "ledgerbus rotate" makes a new one'

const CONSEQUENCES: Partial<Record<ResourceKind, string>> = {
  connection: 'nothing is sent until UpdateConnection gives them again',
  'api-destination': UNTIL_SIGNING_IS_GIVEN,
  'event-source': 'every request is refused until it has a new credential',
}

/** Warns if the ledger is a released import, which holds no secrets, and the resource has been given none since. */
export const missingSecrets = async (context: QueryContext, arn: string, atMs: number): Promise<string | undefined> => {
  let importedAt: bigint | undefined
  let isReleased = false
  for await (const { event, position, timeMs } of readStream(context, streams.importState)) {
    if (event.type === 'LedgerImported') importedAt = position
    isReleased = event.type === 'LedgerReleased' && timeMs <= atMs
  }
  const resource = resourceByArn(context.projections, arn)
  if (importedAt === undefined || !isReleased || !resource) return undefined
  for await (const { event, position, timeMs } of readStream(context, resource.stream, {
    from: resource.fromRevision,
  })) {
    if (CREDENTIAL_EVENTS.includes(event.type) && position > importedAt && timeMs <= atMs) return undefined
  }
  return `The secrets of ${resource.kind} ${resource.name} were not imported. Unless they were restored, ${CONSEQUENCES[resource.kind]}.`
}

/** Returns a warning if the ledger shows that a signed destination lacked its secrets at that time. */
export const missingSigningSecrets = async (
  context: QueryContext,
  { arn, name, signingSecretRefs }: ApiDestination,
  atMs: number,
): Promise<string | undefined> => {
  if (signingSecretRefs === undefined) return undefined
  if (signingSecretRefs.length > 0) return missingSecrets(context, arn, atMs)
  return `The API destination ${name} is signed and has no secrets yet, so ${UNTIL_SIGNING_IS_GIVEN}.`
}
