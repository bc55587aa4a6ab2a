import type { Attempt, Draft } from './dispatcher.js'
import type { DeliveryEvent } from './events.js'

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

/** Make the request, and hand it to `draftPrepared`. After a fault of ours, call `draftDiscarded`. */
export interface Prepare {
  readonly type: 'prepare'
  readonly draft: Draft
}

/** Send the request at once, and report to `attemptFinished`. */
export interface SendRequest<Prepared> {
  readonly type: 'send'
  readonly attempt: Attempt<Prepared>
}

/** A part of the process manager that waits for a time. */
export interface Sleeper {
  readonly kind: 'bus' | 'subscriber' | 'target'
  readonly id: string
}

/** Call `wake` at that time, in place of any time that this sleeper asked for before. */
export interface SetAlarm extends Sleeper {
  readonly type: 'alarm'
  readonly atMs: number
}

/** The bus that it was asked to release has nothing under way, and is forgotten. Another node may have it. */
export interface ReleaseBus {
  readonly type: 'release'
  readonly busId: string
}

export type Effect<Prepared = unknown> =
  RecordEvents | ReleaseBus | ReadBusEvents | Prepare | SendRequest<Prepared> | SetAlarm
