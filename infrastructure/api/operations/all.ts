// The handler of every operation, under the API that it belongs to.
import type { Context } from '../../runtime/context.js'
import type { Publisher } from '../../runtime/publisher.js'
import type { SecretStore } from '../../storage/secrets/secret-store.js'
import type { Api, OperationName } from '../apis.js'
import type { Operation } from '../operation.js'
import type { RefusalLog } from '../refusal-log.js'
import { apiDestinationOperations, type SigningSecretsFor } from './api-destinations.js'
import { archiveOperations, replayOperations } from './archives.js'
import { busOperations } from './buses.js'
import { classicBusOperations } from './classic-buses.js'
import { classicPublishingOperations } from './classic-publishing.js'
import { classicTagOperations } from './classic-tags.js'
import { comparisonOperations } from './connection-comparison.js'
import { connectionOperations } from './connections.js'
import { credentialOperations } from './event-source-credentials.js'
import { feedOperations } from './event-source-feed.js'
import { eventSourceOperations } from './event-sources.js'
import { patternOperations } from './patterns.js'
import { policyOperations } from './policies.js'
import { publishingOperations } from './publishing.js'
import { ruleOperations } from './rules.js'
import { subscriberOperations } from './subscribers.js'
import { tagOperations } from './tags.js'
import type { Pipes } from '../../pipes/pipes.js'
import { pipeOperations } from './pipes.js'

export interface OperationParts {
  readonly publisher: Publisher
  readonly pipes: Pipes
  readonly secrets: SecretStore
  /** What every webhook's URL starts with. */
  readonly baseUrl: () => string
  readonly signingSecretsFor: SigningSecretsFor
}

/** A name that starts with Describe, Get, List or Test is open to read-only keys, so it must reveal no secret. */
export const allOperations = (
  context: Context,
  { publisher, pipes, secrets, baseUrl, signingSecretsFor }: OperationParts,
  logRefusal: RefusalLog,
): { readonly [Of in Api]: Record<OperationName<Of>, Operation> } => ({
  v2: {
    ...busOperations(context),
    ...policyOperations(context),
    ...subscriberOperations(context),
    ...eventSourceOperations(context, secrets, baseUrl),
    ...credentialOperations(context, secrets),
    ...feedOperations(context, publisher, logRefusal),
    ...tagOperations(context),
    ...publishingOperations(context, publisher, logRefusal),
  },
  classic: {
    ...connectionOperations(context, secrets),
    ...comparisonOperations(context, secrets),
    ...apiDestinationOperations(context, secrets, signingSecretsFor),
    ...classicBusOperations(context),
    ...ruleOperations(context),
    ...archiveOperations(context),
    ...replayOperations(context),
    ...classicTagOperations(context),
    ...classicPublishingOperations(context, publisher, logRefusal),
    ...patternOperations,
  },
  pipes: pipeOperations(context, pipes),
})
