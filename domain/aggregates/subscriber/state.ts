import * as E from 'fp-ts/lib/Either.js'
import type { TokenUse } from '../../aws/client-token.js'
import { refuse, type Result } from '../../event-sourcing/refusal.js'
import { withoutKeys, type Tags } from '../../aws/tags.js'
import type { Batching, Filters, Replay, RetryPolicy, SubscriberChange, Transformer } from './events.js'
import { countFilterChange, type FilterChangeTimes } from './filter-quota.js'
import type { LogConfiguration } from './requests.js'
import type { TargetParameters } from '../../targets/parameter-blocks.js'

/** What an update can replace. */
export interface Configuration {
  readonly description?: string
  /** A bus event must match them all, so none means every bus event. */
  readonly filters: Filters
  readonly transformer: Transformer
  readonly parameters: TargetParameters
  readonly roleArn: string
  readonly retryPolicy: RetryPolicy
  readonly batching: Batching
  readonly onFailureArn?: string
  /** It is kept as it was last sent, because Describe shows it without its defaults. */
  readonly logging?: LogConfiguration
}

export interface Subscriber extends Configuration {
  // Fixed at creation.
  readonly id: string
  readonly arn: string
  readonly name: string
  readonly busId: string
  readonly busArn: string
  readonly targetArn: string
  readonly ordering: 'FIFO' | 'UNORDERED'
  /** Absent for a subscriber that starts at LATEST. */
  readonly replay?: Replay
  readonly clientToken?: TokenUse
  readonly createdMs: number

  readonly state: 'RUNNING' | 'STOPPED'
  /** True while it waits for private connectivity to an MSK cluster. Until then it matches nothing. */
  readonly provisioning: boolean
  /** True once the bus's owner has revoked it. That is permanent, and independent of `state`. */
  readonly revoked: boolean
  readonly deleted: boolean
  /** Counts from 1. */
  readonly filterVersion: number
  readonly filterChangeTimes: FilterChangeTimes
  readonly tags: Tags
  readonly modifiedMs: number
}

export const evolve = (subscriber: Subscriber | undefined, event: SubscriberChange, timeMs: number): Subscriber => {
  if (event.type === 'SubscriberCreated') {
    const { type, ...created } = event
    const fresh = { revoked: false, deleted: false, filterVersion: 1, filterChangeTimes: [] }
    return { ...created, ...fresh, createdMs: timeMs, modifiedMs: timeMs }
  }
  if (subscriber === undefined) throw new Error(`${event.type} was recorded for a subscriber that does not exist`)
  switch (event.type) {
    case 'SubscriberProvisioned':
      return { ...subscriber, provisioning: false }
    case 'SubscriberUpdateAccepted':
      return { ...subscriber, modifiedMs: timeMs }
    case 'SubscriberFiltersChanged':
      return {
        ...subscriber,
        filters: event.filters,
        filterVersion: event.version,
        filterChangeTimes: countFilterChange(subscriber.filterChangeTimes, timeMs),
      }
    case 'SubscriberFiltersReworded':
      return { ...subscriber, filters: event.filters }
    case 'SubscriberDescriptionChanged':
      return { ...subscriber, description: event.description }
    case 'TransformerReplaced':
      return { ...subscriber, transformer: event.transformer }
    case 'TargetParametersReplaced':
      return { ...subscriber, parameters: event.parameters }
    case 'RoleReplaced':
      return { ...subscriber, roleArn: event.roleArn }
    case 'RetryPolicyReplaced':
      return { ...subscriber, retryPolicy: event.retryPolicy }
    case 'BatchingReplaced':
      return { ...subscriber, batching: event.batching }
    case 'OnFailureDestinationReplaced':
      return { ...subscriber, onFailureArn: event.onFailureArn }
    case 'LoggingReplaced':
      return { ...subscriber, logging: event.logging }
    case 'SubscriberStopped':
      return { ...subscriber, state: 'STOPPED' }
    case 'SubscriberResumed':
      return { ...subscriber, state: 'RUNNING' }
    case 'SubscriberTagged':
      return { ...subscriber, tags: { ...subscriber.tags, ...event.tags } }
    case 'SubscriberUntagged':
      return { ...subscriber, tags: withoutKeys(subscriber.tags, event.keys) }
    case 'SubscriberRevoked':
      return { ...subscriber, revoked: true, modifiedMs: timeMs }
    case 'SubscriberDeleted':
      return { ...subscriber, deleted: true }
  }
}

export const subscriberNotFound = (arn: string): Result<never> =>
  refuse('ResourceNotFound', `Subscriber not found: ${arn}`)

/** All that can still be done to a revoked subscriber is to delete it. */
export const unrevoked = (subscriber: Subscriber, attempted: string): Result<Subscriber> =>
  subscriber.revoked ? refuse('InvalidState', `Subscriber is revoked and cannot be ${attempted}`) : E.right(subscriber)
