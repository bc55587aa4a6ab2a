// What the process manager may know: the fold of the ledger, and nothing that is not yet recorded.
import type { Retention } from '../publishing/retention.js'
import type { Timeline } from '../server/timeline.js'
import type { TransformConfig } from '../targets/transform/rendering.js'
import type { ErrorCode } from '../targets/attempt-result.js'
import type { UndeliveredEnd, DeadLetter } from './events.js'
import type { SubscriptionProgress } from './progress.js'
import type { Subscription, SubscriptionRevision } from './subscription.js'

/** One matched bus event on its way to one subscription. */
export interface Delivery {
  readonly sequence: number
  readonly filterVersion: number
  readonly ingestedMs: number
  /** Set when it must keep its place among others. */
  readonly group?: string
  /** When the previous delivery of its group ended. */
  readonly releasedMs?: number
  readonly retry?: Retry
  /** Set once a batch that held it has been split: how many bus events its calls may carry from then on. */
  readonly batchSizeMax?: number
  /** Set when the bus event may be large: a size that it does not exceed. */
  readonly bytesMax?: number
  /** Set when a redrive opened it: when, the subscription's revision then, and its place at the back of its group. */
  readonly redrive?: { readonly atMs: number; readonly revision: number; readonly place: string }
}

/** Text that sorts deliveries in publish order, with a redriven one after all that were open at its redrive. */
export const placeOf = ({ sequence, redrive }: Delivery): string =>
  `${redrive?.place ?? ''}${String(sequence).padStart(16, '0')}`

/** The latest failed attempt at a delivery. */
export interface LastFailure {
  readonly attemptsMade: number
  readonly lastCode: ErrorCode
  readonly lastMessage: string
  readonly lastRequestId?: string
}

export interface Retry extends LastFailure {
  readonly dueMs: number
  /** The subscription's running time when the delivery's age was zero. */
  readonly ageOriginMs: number
  readonly failedMs: number
  /** Its last call failed as a batch, perhaps because of another bus event. */
  readonly mayBeInnocent?: boolean
}

/** A letter that is neither written nor lost. `sequences` are those still to be told of. */
export interface PendingDeadLetter extends DeadLetter, Pick<UndeliveredEnd, 'exhausted'> {
  readonly id: string
  readonly queueArn: string
  readonly code: ErrorCode
  readonly endedMs: number
  readonly triesMade: number
  readonly dueMs: number
}

/** One subscription's open letters. */
export interface PendingDeadLetters {
  /** Soonest due first. */
  next(limit: number): PendingDeadLetter[]
}

/** One subscription's open deliveries. */
export interface Backlog {
  /** Those that may have their first attempt, oldest first. */
  ready(beforeSequence: number, limit: number): Delivery[]
  /** The newest of those. */
  lastReady(beforeSequence: number): Delivery | undefined
  /** Those whose retry is due, longest due first. */
  retriesDue(nowMs: number, limit: number): Delivery[]
  /** When the first retry after that time falls due, or Infinity. */
  nextRetryMs(afterMs: number): number
  /** The one that waits directly behind this in its group. */
  behind(delivery: Delivery): Delivery | undefined
  /** Whether it waits for an earlier delivery of its group. */
  isBehind(sequence: number): boolean
  /** All of them, whatever they wait for, oldest first. */
  oldest(limit: number, fromSequence?: number): Delivery[]
}

/** A revision of a subscription that is recorded, and that delivery has yet to apply. */
export interface PendingRevision extends SubscriptionRevision {
  /** Its place in the ledger: the sequence number of the first bus event after it. */
  readonly atSequence: number
}

/** Only updates take time to propagate. */
export const changeDueMs = (change: PendingRevision, propagationDelayMs: number): number =>
  propagationDelayMs === 0 || change.creates || change.subscription.state === 'withdrawn'
    ? 0
    : change.timeMs + propagationDelayMs

export interface DeliveryView {
  timeline(): Timeline
  /** When the ledger, if it is an imported copy, was released. It had sent nothing since its import. */
  readonly releasedMs?: number
  /** Every subscription that is in force or has a change waiting. */
  subscriberIds(): string[]
  retentionOf(busId: string): Retention
  /** Whether the bus event is still kept as undelivered, or will be once the retention period has passed. */
  keepsUndelivered(subscription: Subscription, delivery: Delivery, nowMs: number): boolean
  /** Every bus event so far has a lower sequence number. */
  publishedBeforeSequence(busId: string): number
  matchedBeforeSequence(busId: string): number
  /** Oldest first. */
  changesOf(subscriberId: string): readonly PendingRevision[]
  /** The subscription as delivery knows it. Absent before its first change applies, and once it is withdrawn and settled. */
  inForce(subscriberId: string): Subscription | undefined
  pinnedBy(subscriberId: string, filterVersion: number): TransformConfig
  /** Of a subscription that is or was in force. */
  progressOf(subscriberId: string): SubscriptionProgress
  backlogOf(subscriberId: string): Backlog
  deadLettersOf(subscriberId: string): PendingDeadLetters
  /** Absent for a target with no limit. */
  ratePerSecondOf(targetArn: string): number | undefined
}
