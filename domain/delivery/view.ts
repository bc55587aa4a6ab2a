// The read model that the process manager decides on. It is a fold of the ledger, and shows only what is recorded.
import type { Retention } from '../publishing/retention.js'
import type { Downtimes } from '../server/downtimes.js'
import type { ErrorCode } from '../targets/attempt-result.js'
import type { UndeliveredEnd, DeadLetter } from './events.js'
import type { SubscriptionProgress } from './progress.js'
import type { Subscription, SubscriptionRevision } from './subscription.js'

/** One matched bus event on its way to one subscription. */
export interface Delivery {
  readonly sequence: number
  readonly filterVersion: number
  readonly ingestedMs: number
  /** Its FIFO group, if the subscription is ordered. */
  readonly group?: string
  /** When the previous delivery of its group ended. */
  readonly releasedMs?: number
  readonly retry?: Retry
  /** Set once a batch that held it has been split: how many bus events its calls may carry from then on. */
  readonly batchSizeMax?: number
  /** An upper bound on the bus event's size. It is set only if the event may be large. */
  readonly bytesMax?: number
  /** Set when a redrive opened it: when, the subscription's revision then, and its place at the back of its group. */
  readonly redrive?: { readonly atMs: number; readonly revision: number; readonly place: string }
}

/**
 * Returns a sort key that puts deliveries in publish order, and a redriven one after all that were open at its redrive.
 */
export const placeOf = ({ sequence, redrive }: Delivery): string =>
  `${redrive?.place ?? ''}${String(sequence).padStart(16, '0')}`

/** The latest failed attempt at a delivery. */
export interface LastFailure {
  readonly attemptsMade: number
  readonly lastCode: ErrorCode
  readonly lastMessage: string
  readonly lastRequestId?: string
}

/** The planned next attempt at a delivery. */
export interface Retry extends LastFailure {
  readonly dueMs: number
  /** The subscription's running time when the delivery's age was zero. */
  readonly ageOriginMs: number
  readonly failedMs: number
  /** Its last call failed as a batch, perhaps because of another bus event. */
  readonly failedAsBatch?: boolean
}

/** A dead letter that is neither written nor lost. `sequences` are the bus events that it has yet to report. */
export interface PendingDeadLetter extends DeadLetter, Pick<UndeliveredEnd, 'exhausted'> {
  readonly id: string
  readonly queueArn: string
  readonly code: ErrorCode
  readonly endedMs: number
  readonly triesMade: number
  readonly dueMs: number
}

/** One subscription's pending dead letters. */
export interface PendingDeadLetters {
  /** Soonest due first. */
  next(limit: number): PendingDeadLetter[]
}

/** One subscription's open deliveries. */
export interface Backlog {
  /** Returns the deliveries that may have their first attempt, oldest first. */
  ready(beforeSequence: number, limit: number): Delivery[]
  /** Returns the newest delivery that may have its first attempt. */
  lastReady(beforeSequence: number): Delivery | undefined
  /** Returns the deliveries whose retry is due, longest due first. */
  retriesDue(nowMs: number, limit: number): Delivery[]
  /** Returns when the first retry after that time falls due, or Infinity. */
  nextRetryMs(afterMs: number): number
  /** Returns the delivery that waits directly behind this one in its FIFO group. */
  behind(delivery: Delivery): Delivery | undefined
  /** Whether it waits for an earlier delivery of its group. */
  isBehind(sequence: number): boolean
  /** Returns the open deliveries whose bus events are erased. */
  erased(limit: number): Delivery[]
  /** Returns open deliveries, whatever they wait for, oldest first. */
  oldest(limit: number, fromSequence?: number): Delivery[]
}

/** A revision of a subscription that is recorded, and that delivery has yet to apply. */
export interface PendingRevision extends SubscriptionRevision {
  /** Its place in the ledger: the sequence number of the first bus event after it. */
  readonly atSequence: number
}

/** Returns when a pending revision may be applied. Only updates take time to propagate. */
export const changeDueMs = (change: PendingRevision, propagationDelayMs: number): number =>
  propagationDelayMs === 0 || change.creates || change.subscription.state === 'withdrawn'
    ? 0
    : change.timeMs + propagationDelayMs

export interface DeliveryView {
  timeline(): Downtimes
  /** When delivery was enabled in this ledger, if it is an imported copy. It had sent nothing since its import. */
  readonly enabledMs?: number
  /** Returns the id of every subscription that has an applied or a pending revision. */
  subscriberIds(): string[]
  retentionOf(busId: string): Retention
  /** Whether the bus event is still kept as undelivered, or will be once the retention period has passed. */
  keepsUndelivered(subscription: Subscription, delivery: Delivery, nowMs: number): boolean
  isErased(busId: string, sequence: number): boolean
  hasErasures(busId: string): boolean
  /** Every bus event so far has a lower sequence number. */
  publishedBeforeSequence(busId: string): number
  /** Every bus event with a lower sequence number has been matched. */
  matchedBeforeSequence(busId: string): number
  /** Returns the revisions that have yet to be applied, oldest first. */
  pendingRevisionsOf(subscriberId: string): readonly PendingRevision[]
  /**
   * Returns the applied revision, or `undefined` before the first and once a withdrawn subscription has no work left.
   */
  appliedSubscription(subscriberId: string): Subscription | undefined
  /** Returns the subscription as a superseded filter version left it, without its filters. */
  pinnedBy(subscriberId: string, filterVersion: number): Subscription
  /** Throws unless a revision of the subscription has been applied. */
  progressOf(subscriberId: string): SubscriptionProgress
  backlogOf(subscriberId: string): Backlog
  deadLettersOf(subscriberId: string): PendingDeadLetters
  /** Returns `undefined` for a target with no rate limit. */
  ratePerSecondOf(targetArn: string): number | undefined
}
