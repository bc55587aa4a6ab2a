import type { DomainEvent } from '../../domain/catalogue.js'
import { streams } from '../../domain/streams.js'
import type { Evidence } from './evidence.js'
import { knownByArn } from './naming.js'
import { readStream } from './reading.js'

const GIVE_CREDENTIALS: readonly DomainEvent['type'][] = [
  'ConnectionCreated',
  'ConnectionCredentialsReplaced',
  'EventSourceCreated',
  'WebhookCredentialRotated',
]

/** A bundle has no secrets. Says so, if a released copy had been given no others for that connection or webhook. */
export const missingSecrets = async (evidence: Evidence, arn: string, atMs: number): Promise<string | undefined> => {
  let importedAt: bigint | undefined
  let isReleased = false
  for await (const { event, position, timeMs } of readStream(evidence, streams.custody)) {
    if (event.type === 'LedgerImported') importedAt = position
    isReleased = event.type === 'LedgerReleased' && timeMs <= atMs
  }
  const known = knownByArn(evidence.projections, arn)
  if (importedAt === undefined || !isReleased || !known) return undefined
  for await (const { event, position, timeMs } of readStream(evidence, known.stream, { from: known.fromRevision })) {
    if (GIVE_CREDENTIALS.includes(event.type) && position > importedAt && timeMs <= atMs) return undefined
  }
  const consequence =
    known.kind === 'connection'
      ? 'nothing is sent until UpdateConnection gives them again'
      : 'every request is refused until it has a new credential'
  return `The secrets of ${known.kind} ${known.name} were not imported. Unless they were restored, ${consequence}.`
}
