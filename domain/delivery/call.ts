// An attempt is picked by a dispatcher, prepared by the shell, and launched in a call that it may share with others.
import type { DeliveryType } from '../publishing/bus-event.js'
import type { Subscription } from './subscription.js'
import type { TransformConfig } from '../targets/transform/rendering.js'
import type { AttemptResult, Failure } from '../targets/attempt-result.js'
import type { SucceededAttempt } from './events.js'
import type { Delivery } from './view.js'

/** A delivery that has been picked for an attempt, and not yet launched. */
export interface PendingAttempt {
  /** The settings that apply to this delivery, which are those of its match if the failure policy says so. */
  readonly subscription: Subscription
  /** The transformer and parameters of the filter version that matched the bus event. */
  readonly pinned: TransformConfig
  readonly delivery: Delivery
  readonly deliveryType: DeliveryType
  /** Its share of the node's byte budget, which is an estimate until it is prepared. */
  heldBytes: number
}

/** The part of a prepared attempt that the process manager reads. The shell keeps its request in the rest. */
export interface Preparation {
  /** Set when there is nothing to send, so that the attempt fails without the target. */
  readonly failure?: Failure
  /** The size of the payload. */
  readonly bytes: number
  /** The size of everything else that the target counts against its limit, such as attributes. */
  readonly extraBytes: number
  /** The size of what it keeps in memory besides the payload, such as the bus event that the payload was made from. */
  readonly keptBytes?: number
  /** The payload, if an expression made it. */
  readonly madeBody?: Uint8Array
  /** When a pipe's record entered its stream, from which its age is counted. */
  readonly arrivedMs?: number
  /** Set if a pipe's poller no longer holds the record, and will read it again. It is then returned and not sent. */
  readonly isReleased?: true
}

/** An attempt that is part of a call. */
export interface LaunchedAttempt<Prepared> {
  readonly pending: PendingAttempt
  readonly prepared: Prepared
  /** The subscription's running time when the delivery's age was zero. */
  readonly ageOriginMs: number
  /** Set when the age counts from the end of a wait for the node's memory. */
  readonly waitedForMemory: true | undefined
}

/** One call to a target, with its attempts in publish order. They share a filter version. */
export interface TargetCall<Prepared> {
  readonly subscription: Subscription
  /** The subscription's revision when the call was launched. */
  readonly revision: number
  readonly attempts: readonly LaunchedAttempt<Prepared>[]
  readonly startedMs: number
}

export interface CallResult {
  /** One for each attempt. */
  readonly results: readonly AttemptResult[]
  /** A random number in [0, 1). There is one for the call, so that what failed together is retried together. */
  readonly jitter: number
}

/** Whether the bus event was part of a request, to the target or to a pipe's enrichment. */
export const wasSent = ({ request, enrichment }: AttemptResult): boolean =>
  (request ?? enrichment?.request) !== undefined

/** Returns the `batch` member that each attempt records, or `undefined` unless several of them reached the target. */
export const batchOf = ({ attempts }: TargetCall<unknown>, { results }: CallResult): SucceededAttempt['batch'] => {
  let first: number | undefined
  let size = 0
  for (let index = 0; index < attempts.length; index++)
    if (wasSent(results[index]!) && ++size === 1) first = attempts[index]!.pending.delivery.sequence
  return size > 1 ? { first: first!, size } : undefined
}
