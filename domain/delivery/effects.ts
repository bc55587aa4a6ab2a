// The effects that the process manager asks its shell for, and the inputs that the shell gives it.
import type { RecordedEvent } from '../event-sourcing/recorded.js'
import type { PublishedRecord } from '../publishing/bus-event.js'
import type { CallResult, Preparation, TargetCall } from './call.js'
import type { BatchEntry } from './dispatcher/batch.js'
import type { DeadLetterResult } from './dispatcher/dead-letter-sender.js'
import type { DeliveryEvent } from './events.js'
import type { Subscription } from './subscription.js'
import type { PendingDeadLetter } from './view.js'

/** Append these to the bus's deliveries stream. Each comes back as a `recorded` input. */
export interface RecordEvents {
  readonly type: 'record'
  readonly busId: string
  readonly events: readonly DeliveryEvent[]
}

/** Fetch the first few records in this range of the bus's events, and answer with `busEventsRead`. */
export interface ReadBusEvents {
  readonly type: 'read'
  readonly busId: string
  readonly fromSequence: number
  readonly beforeSequence: number
  /** Set for a replay, which passes over what is older than `notBeforeMs`. */
  readonly replay?: { readonly subscriberId: string; readonly notBeforeMs: number }
}

/** Send the dead letter to its queue, and answer with `writeFinished` or `writeCancelled`. */
export interface SendDeadLetter {
  readonly type: 'write'
  readonly subscription: Subscription
  readonly letter: PendingDeadLetter
}

/** Names the part of the process manager that a timer is for. */
export interface TimerKey {
  readonly kind: 'bus' | 'subscription' | 'target'
  readonly id: string
}

/** Answer with `timerFired` at that time. It replaces any earlier timer with the same key. */
export interface SetTimer extends TimerKey {
  readonly type: 'timer'
  readonly atMs: number
}

export type Effect<Prepared extends Preparation = Preparation> =
  | RecordEvents
  | ReadBusEvents
  | SendDeadLetter
  | SetTimer
  /** Make one bus event ready to send, and answer with `prepared`. */
  | { readonly type: 'prepare'; readonly pending: BatchEntry<Prepared> }
  /** Call the target at once, and answer with `callFinished` or `callCancelled`. */
  | { readonly type: 'call'; readonly call: TargetCall<Prepared> }
  /** Let an enriched call go on to its target. This follows `callEnriched`, when the target's rate allows. */
  | { readonly type: 'resume'; readonly call: TargetCall<Prepared>; readonly atMs: number }
  /** Hand the bus to another node. This follows `releaseBus`, once none of the bus's work is under way. */
  | { readonly type: 'release'; readonly busId: string }

/** The answer to an effect. What was cancelled did not reach its target, and does not count as an attempt. */
type EffectResult<Prepared extends Preparation> =
  | { type: 'busEventsRead'; read: ReadBusEvents; records: readonly PublishedRecord[] }
  /** `prepared` is `undefined` after an internal error, and the delivery is then picked again. */
  | { type: 'prepared'; pending: BatchEntry<Prepared>; prepared: Prepared | undefined }
  /** A pipe's call has the answer of its enrichment, and waits for `resume`. */
  | { type: 'callEnriched'; call: TargetCall<Prepared> }
  | { type: 'callFinished'; call: TargetCall<Prepared>; result: CallResult; nowMs: number }
  | { type: 'callCancelled'; call: TargetCall<Prepared>; nowMs: number }
  | { type: 'writeFinished'; write: SendDeadLetter; result: DeadLetterResult; nowMs: number }
  | { type: 'writeCancelled'; write: SendDeadLetter }
  | { type: 'timerFired'; timer: TimerKey }

/** Something that the ledger has recorded, and that the view already shows. */
type LedgerChange =
  | { type: 'recorded'; busId: string; recorded: RecordedEvent<DeliveryEvent> }
  | { type: 'busEventsPublished'; busId: string }
  | { type: 'subscriptionChanged'; subscriptionId: string }
  | { type: 'retentionChanged' | 'busEventsErased'; busId: string }

/** A change in what this node may do. */
type NodeChange =
  | { type: 'takeBuses'; busIds: readonly string[] }
  /** Nothing more is started for the bus, and it is released once what is under way is recorded. */
  | { type: 'releaseBus'; busId: string }
  /** A request of an earlier process counts against the target's rate. Give these oldest first, before any step. */
  | { type: 'earlierRequest'; targetArn: string; startedMs: number }
  /** From `untilMs` nothing is sent, unless the lease is extended. */
  | { type: 'leased'; untilMs: number }
  /** Until the store is back, nothing is sent and no delivery is ended for its age. */
  | { type: 'storeWentAway' }
  /** Give this once the view's timeline has the outage. */
  | { type: 'storeCameBack' }
  /** From now on nothing is started, and only what is already under way is recorded. */
  | { type: 'drain' }

export type Input<Prepared extends Preparation> = Readonly<EffectResult<Prepared> | LedgerChange | NodeChange>
