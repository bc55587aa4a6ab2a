// Blocks are recorded with their defaults filled in, so that history keeps its meaning if a default ever changes.
import * as t from 'io-ts'
import { TokenUse } from '../../aws/client-token.js'
import { domainEvent } from '../../event-sourcing/recorded.js'
import { Tags } from '../../aws/tags.js'
import { FilterScope, LogConfiguration, Ordering, ResumePosition, RunState, TransformerType } from './requests.js'
import { TargetParameters } from '../../targets/parameter-blocks.js'

export const Filters = t.readonlyArray(t.readonly(t.type({ Scope: FilterScope, Pattern: t.string })))
export type Filters = t.TypeOf<typeof Filters>

export const Transformer = t.readonly(
  t.intersection([
    t.type({ Type: TransformerType }),
    t.partial({ JsonataConfiguration: t.readonly(t.type({ Expression: t.string })) }),
  ]),
)
export type Transformer = t.TypeOf<typeof Transformer>

export const RetryPolicy = t.readonly(
  t.intersection([
    t.type({ MaxRetryAttempts: t.number, MaxEventAgeInSeconds: t.number, RetryStrategy: t.literal('ALL') }),
    t.partial({ RetryEveryStatus: t.boolean }),
  ]),
)
export type RetryPolicy = t.TypeOf<typeof RetryPolicy>

export const Batching = t.readonly(t.type({ MaxBatchSize: t.number, MaxBatchWindowInSeconds: t.number }))
export type Batching = t.TypeOf<typeof Batching>

/**
 * The range of ingestion times to replay, inclusive. With no start it begins at the oldest retained event, and with no
 * end it goes on to live events.
 */
export const Replay = t.readonly(t.partial({ startMs: t.number, endMs: t.number }))
export type Replay = t.TypeOf<typeof Replay>

export const SubscriberCreated = domainEvent(
  'SubscriberCreated',
  {
    id: t.string,
    arn: t.string,
    name: t.string,
    busId: t.string,
    busArn: t.string,
    targetArn: t.string,
    ordering: Ordering,
    state: RunState,
    provisioning: t.boolean,
    roleArn: t.string,
    parameters: TargetParameters,
    filters: Filters,
    transformer: Transformer,
    retryPolicy: RetryPolicy,
    batching: Batching,
    tags: Tags,
  },
  { replay: Replay, description: t.string, onFailureArn: t.string, logging: LogConfiguration, clientToken: TokenUse },
)

export const SubscriberChange = t.union([
  SubscriberCreated,
  /** Private connectivity to an MSK cluster became active. */
  domainEvent('SubscriberProvisioned', {}),

  /** Opens every accepted update, with the members that it supplied. What changed follows in the same append. */
  domainEvent('SubscriberUpdateAccepted', { supplied: t.readonlyArray(t.string) }),
  /** Starts a filter version, and spends one of the day's changes. */
  domainEvent('SubscriberFiltersChanged', { filters: Filters, version: t.number }),
  /** The filters mean the same as before, so no version starts and the quota is not charged. */
  domainEvent('SubscriberFiltersReworded', { filters: Filters }),
  domainEvent('SubscriberDescriptionChanged', {}, { description: t.string }),
  domainEvent('TransformerReplaced', { transformer: Transformer }),
  domainEvent('TargetParametersReplaced', { parameters: TargetParameters }),
  domainEvent('RoleReplaced', { roleArn: t.string }),
  domainEvent('RetryPolicyReplaced', { retryPolicy: RetryPolicy }),
  domainEvent('BatchingReplaced', { batching: Batching }),
  domainEvent('OnFailureDestinationReplaced', {}, { onFailureArn: t.string }),
  domainEvent('LoggingReplaced', {}, { logging: LogConfiguration }),
  domainEvent('SubscriberStopped', {}),
  domainEvent('SubscriberResumed', { position: ResumePosition }),

  domainEvent('SubscriberTagged', { tags: Tags }),
  domainEvent('SubscriberUntagged', { keys: t.readonlyArray(t.string) }),

  domainEvent('SubscriberRevoked', {}),
  domainEvent('SubscriberDeleted', {}),
])
export type SubscriberChange = t.TypeOf<typeof SubscriberChange>
