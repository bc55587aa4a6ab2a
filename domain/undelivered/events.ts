// An event that was dropped, dead-lettered or expired outlives its bus's retention period. A store can only drop the
// start of a stream, so retention first copies such events, and later the records of their deliveries, to a stream of
// their own.
import * as t from 'io-ts'
import { Caller, domainEvent, Payloads } from '../recorded.js'

const Sequences = t.readonlyArray(t.number)

/** The record that was copied. Its position is left out, because an import gives records new positions. */
const Original = t.readonly(
  t.intersection([t.type({ revision: t.number, timeMs: t.number, cause: t.string }), t.partial({ caller: Caller })]),
)

/** The subscriber that these bus events are kept for. `isFifo` says that its deliveries have groups. */
const KeptFor = t.readonly(t.type({ subscriberId: t.string, sequences: Sequences, isFifo: t.boolean }))
export type KeptFor = t.TypeOf<typeof KeptFor>

/** A copy of the undelivered bus events of one publish. Each has two payloads: its entry as JSON, and its data. */
const BusEventsKept = domainEvent('BusEventsKept', {
  original: Original,
  account: t.string,
  sequences: Sequences,
  keptFor: t.readonlyArray(KeptFor),
  payloads: Payloads,
})
export type BusEventsKept = t.TypeOf<typeof BusEventsKept>

/**
 * A copy of what one record of the deliveries stream said about one subscriber's kept bus events. The first payload is
 * that domain event as JSON, and its own payloads follow.
 */
const DeliveryRecordKept = domainEvent('DeliveryRecordKept', {
  original: Original,
  subscriberId: t.string,
  /** The revision of the subscriber that was in force. The record that said so is dropped with the original. */
  subscriberRevision: t.number,
  sequences: Sequences,
  payloads: Payloads,
})
export type DeliveryRecordKept = t.TypeOf<typeof DeliveryRecordKept>

export const KeptEvent = t.union([BusEventsKept, DeliveryRecordKept])
export type KeptEvent = t.TypeOf<typeof KeptEvent>

/** Somebody let go of undelivered bus events, which can no longer be redriven. It is in the deliveries stream. */
export const DeliveriesDismissed = domainEvent('DeliveriesDismissed', { subscriberId: t.string, sequences: Sequences })
export type DeliveriesDismissed = t.TypeOf<typeof DeliveriesDismissed>

/** Records the two settings, so that every node, and every reader of the ledger, works with the same ones. */
export const UndeliveredLimitsSet = domainEvent('UndeliveredLimitsSet', { days: t.number, bytesMax: t.number })
export type UndeliveredLimits = Omit<t.TypeOf<typeof UndeliveredLimitsSet>, 'type'>

/** In force until other limits are recorded. */
export const DEFAULT_UNDELIVERED_LIMITS: UndeliveredLimits = { days: 30, bytesMax: 2 ** 30 }
