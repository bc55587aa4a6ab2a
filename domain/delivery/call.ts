// A delivery is picked as a draft, prepared by the shell, and attempted in a call that it may share with others.
import type { DeliveryType } from '../publishing/bus-event.js'
import type { Subscription } from './subscription.js'
import type { TransformConfig } from '../targets/transform/rendering.js'
import type { AttemptResult, Failure } from '../targets/attempt-result.js'
import type { SucceededAttempt } from './events.js'
import type { Delivery } from './view.js'

export interface PendingAttempt {
  readonly subscription: Subscription
  readonly pinned: TransformConfig
  readonly delivery: Delivery
  readonly deliveryType: DeliveryType
  /** What it holds of the node's budget, which is an estimate until it is prepared. */
  heldBytes: number
}

/** What the process manager needs to know of whatever the shell made of a draft. */
export interface Preparation {
  /** Set when there is nothing to send, so that the attempt fails without the target. */
  readonly failure?: Failure
  /** Of the payload. */
  readonly bytes: number
  /** Of everything else that the target counts against its limit, such as attributes. */
  readonly extraBytes: number
  /** Of what it keeps in memory besides the payload, such as the bus event that the payload was made from. */
  readonly keptBytes?: number
  /** The payload, if an expression made it. */
  readonly madeBody?: Uint8Array
}

export interface LaunchedAttempt<Prepared> {
  readonly pending: PendingAttempt
  readonly prepared: Prepared
  /** The subscription's running time when the delivery's age was zero. */
  readonly ageOriginMs: number
  /** Set when that was the end of a wait for the node's memory. */
  readonly waitedForMemory: true | undefined
}

/** The attempts of one batch, in publish order. They share a filter version. */
export interface TargetCall<Prepared> {
  readonly subscription: Subscription
  /** Of the subscription. */
  readonly revision: number
  readonly attempts: readonly LaunchedAttempt<Prepared>[]
  readonly startedMs: number
}

export interface CallResult {
  /** One for each attempt. */
  readonly results: readonly AttemptResult[]
  /** In [0, 1). There is one for the call, so that what failed together is retried together. */
  readonly jitter: number
}

/** What the attempts that reached the target record of having shared the call, if several did. */
export const batchOf = ({ attempts }: TargetCall<unknown>, { results }: CallResult): SucceededAttempt['batch'] => {
  let first: number | undefined
  let size = 0
  for (let index = 0; index < attempts.length; index++)
    if (results[index]!.request && ++size === 1) first = attempts[index]!.pending.delivery.sequence
  return size > 1 ? { first: first!, size } : undefined
}
