import type { Subscriber } from '../aggregates/subscriber/state.js'
import type { TargetCall, Preparation } from './call.js'
import type { BatchEntry } from './dispatcher/batch.js'
import type { DeliveryEvent } from './events.js'
import type { PendingDeadLetter } from './view.js'

/** Append these to the bus's deliveries stream. The process manager sees them when they are recorded. */
export interface RecordEvents {
  readonly type: 'record'
  readonly busId: string
  readonly events: readonly DeliveryEvent[]
}

/** Fetch the first few records in this range of the bus's events, and hand them to `busEventsRead`. */
export interface ReadBusEvents {
  readonly type: 'read'
  readonly busId: string
  readonly fromSequence: number
  readonly beforeSequence: number
  /** Set for a replay, which passes over what is older than `notBeforeMs`. */
  readonly history?: { readonly subscriberId: string; readonly notBeforeMs: number }
}

/** Make one bus event ready to send, and hand it to `draftPrepared`. */
interface Prepare<Prepared extends Preparation> {
  readonly type: 'prepare'
  readonly draft: BatchEntry<Prepared>
}

/** Call the target at once, and report to `callFinished`. */
interface MakeCall<Prepared> {
  readonly type: 'call'
  readonly call: TargetCall<Prepared>
}

/** Send the letter to its on-failure queue, and report to `letterTried`. */
export interface SendDeadLetter {
  readonly type: 'write'
  readonly subscriber: Subscriber
  readonly letter: PendingDeadLetter
}

/** A part of the process manager that waits for a time. */
export interface TimerKey {
  readonly kind: 'bus' | 'subscriber' | 'target'
  readonly id: string
}

/** Call `wake` at that time, in place of any time that this sleeper asked for before. */
export interface SetTimer extends TimerKey {
  readonly type: 'alarm'
  readonly atMs: number
}

/** The bus that it was asked to release has nothing under way, and is forgotten. Another node may have it. */
interface ReleaseBus {
  readonly type: 'release'
  readonly busId: string
}

export type Effect<Prepared extends Preparation = Preparation> =
  RecordEvents | ReleaseBus | ReadBusEvents | Prepare<Prepared> | MakeCall<Prepared> | SendDeadLetter | SetTimer
