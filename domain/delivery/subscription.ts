// Delivery knows buses and their subscriptions, and no aggregate. An aggregate that wants bus events delivered maps its
// state to subscriptions. A subscriber has one, and a rule has one for each target.
import * as E from 'fp-ts/lib/Either.js'
import type { RecordedEvent } from '../event-sourcing/recorded.js'
import { compileFilter, matchesFilters, type CompiledFilter, type WrittenFilter } from '../pattern/filter.js'
import type { FilterSubject } from '../pattern/subject.js'
import type { Entry } from '../publishing/events.js'
import type { TransformConfig } from '../targets/transform/rendering.js'
import type { FailurePolicyName } from './failure-policy.js'
import type { PipeFlow } from '../pipes/stage.js'

/** Which events of one bus go to one target, and how. Members in `UpperCamelCase` are AWS's own. */
export interface Subscription extends TransformConfig {
  /** The deliveries stream calls this `subscriberId`. */
  readonly id: string
  /** The ARN of the resource that owns the subscription. Targets and dead letters name it as the sender. */
  readonly arn: string
  readonly owner: { readonly kind: 'subscriber' | 'rule' | 'pipe'; readonly targetId?: string }
  readonly busId: string
  readonly busArn: string

  /** Whether new bus events open deliveries, unless it is withdrawn. A stopped subscription goes on matching. */
  readonly isMatching: boolean
  /** Whether open deliveries are sent, kept for later, or abandoned. A withdrawn subscription never comes back. */
  readonly state: 'running' | 'stopped' | 'withdrawn'
  /** Set if the subscription is withdrawn, and its open deliveries still run to their ends. */
  readonly drains?: true
  /** Inclusive times of ingestion, if the subscription starts in the past. */
  readonly replay?: { readonly startMs?: number; readonly endMs?: number }
  /** A bus event must match every filter. */
  readonly filters: readonly WrittenFilter[]
  /** Set for a rule that has no pattern. It takes the events of its own schedule, and no others. */
  readonly isScheduleOnly?: true
  /** Set if the target is an archive. Its deliveries never expire, so the bus keeps each event until it is archived. */
  readonly feedsArchive?: true
  /** A delivery keeps the transformer and parameters of the filter version that matched it. */
  readonly filterVersion: number

  /** Set for a pipe. Its source still has each record until the delivery ends, and takes back one that is `returned`. */
  readonly pipe?: PipeFlow
  readonly targetArn: string
  readonly roleArn: string
  readonly ordering: 'FIFO' | 'UNORDERED'
  readonly batching: { readonly MaxBatchSize: number; readonly MaxBatchWindowInSeconds: number }
  readonly retryPolicy: {
    readonly MaxRetryAttempts: number
    readonly MaxEventAgeInSeconds: number
    readonly RetryEveryStatus?: boolean
  }
  /** How failures are handled. It is absent for a subscriber. */
  readonly failurePolicy?: FailurePolicyName
  /** The dead-letter queue. Without one, a delivery that exhausts its retries is dropped. */
  readonly onFailureArn?: string
}

/** Returns what a call goes to first, and so whose rate limit it waits for before it is launched. */
export const firstCalledArn = ({ pipe, targetArn }: Subscription): string => pipe?.enrichment?.arn ?? targetArn

/** Compiles a subscription's filters. They were validated before they were stored, so it throws if one is invalid. */
export const compiledFiltersOf = ({ arn, filters }: Pick<Subscription, 'arn' | 'filters'>): CompiledFilter[] =>
  filters.map((filter) => {
    const result = compileFilter(filter)
    if (E.isLeft(result)) throw new Error(`A stored filter of ${arn} does not compile: ${result.left}`)
    return result.right
  })

type Addressee = Pick<Subscription, 'arn' | 'isScheduleOnly'>

/** Returns whether the bus event may go to the subscription at all. Most may go to any whose filters they match. */
export const isAddressedTo = ({ arn, isScheduleOnly }: Addressee, { ruleArns, scheduled }: Entry): boolean =>
  (!ruleArns || ruleArns.includes(arn)) && (!isScheduleOnly || !!scheduled)

/** Returns whether a subscription that is matching takes the bus event. A schedule's event is not tested by filters. */
export const matchesSubscription = (
  subscription: Addressee,
  filters: readonly CompiledFilter[],
  entry: Entry,
  subject: FilterSubject,
): boolean => isAddressedTo(subscription, entry) && (!!entry.scheduled || matchesFilters(filters, subject))

/** What an aggregate tells delivery about its state and its domain events. */
export interface SubscriptionSource<State, Event> {
  subscriptionsOf(state: State): readonly Subscription[]
  /** Whether the event brings the subscription into being. */
  creates(event: Event, subscriptionId: string): boolean
  /** Whether the event makes the subscription skip the deliveries that are waiting. */
  skipsBacklog(event: Event, subscriptionId: string): boolean
}

/** A subscription as one command left it. */
export interface SubscriptionRevision {
  readonly subscription: Subscription
  /** The stream revision of the command's last domain event. The deliveries stream refers to it by this number. */
  readonly revision: number
  readonly timeMs: number
  readonly creates: boolean
  readonly resumesAtLatest: boolean
  /** False until the command's last domain event has been folded in. */
  readonly isWhole: boolean
}

/**
 * Folds one domain event into the `latest` revisions of its aggregate's subscriptions. `state` is the aggregate after
 * the event. All the events of one append make one revision, so that no bus event sees half of an update.
 */
export const evolveRevisions = <State, Event>(
  source: SubscriptionSource<State, Event>,
  latest: (subscriptionId: string) => SubscriptionRevision | undefined,
  { event, revision, timeMs, endsAppend }: Pick<RecordedEvent<Event>, 'event' | 'revision' | 'timeMs' | 'endsAppend'>,
  state: State,
): SubscriptionRevision[] =>
  source.subscriptionsOf(state).map((subscription) => {
    const previous = latest(subscription.id)
    const partial = previous?.isWhole ? undefined : previous
    const creates = partial?.creates || source.creates(event, subscription.id)
    const resumesAtLatest = partial?.resumesAtLatest || source.skipsBacklog(event, subscription.id)
    return { subscription, revision, timeMs, creates, resumesAtLatest, isWhole: endsAppend }
  })
