// An event that was dropped, dead-lettered or expired outlives its bus's retention period. A store can only drop the
// start of a stream, so retention first copies such events to a stream of their own. When the records of their deliveries
// are to be dropped, it copies the events again, with those.
import * as t from 'io-ts'
import { Caller, domainEvent, Payloads } from '../event-sourcing/recorded.js'

const Sequences = t.readonlyArray(t.number)

/** The record that was copied. Its position is left out, because an import gives records new positions. */
export const Original = t.readonly(
  t.intersection([t.type({ revision: t.number, timeMs: t.number, cause: t.string }), t.partial({ caller: Caller })]),
)

/** The subscriber that these bus events are kept for. `isFifo` says that its deliveries have groups. */
const KeptFor = t.readonly(t.type({ subscriberId: t.string, sequences: Sequences, isFifo: t.boolean }))
export type KeptFor = t.TypeOf<typeof KeptFor>

/**
 * A copy of the undelivered bus events of one publish, which replaces any earlier copy of them. Each has two payloads:
 * its entry as JSON, and its data. The next payload lists, as JSON, what dropped deliveries records said of them, and
 * the payloads of those records follow.
 */
export const BusEventsKept = domainEvent(
  'BusEventsKept',
  {
    original: Original,
    account: t.string,
    sequences: Sequences,
    keptFor: t.readonlyArray(KeptFor),
    /** The copy includes what the deliveries records before this revision said. */
    deliveriesBefore: t.number,
    payloads: Payloads,
  },
  {
    /** The size of the payloads when the copy was made. The ledger sets it, since an erasure changes them. */
    bytes: t.number,
  },
)
export type BusEventsKept = t.TypeOf<typeof BusEventsKept>

/** An operator dismissed undelivered bus events, which can no longer be redriven. It is in the deliveries stream. */
export const DeliveriesDismissed = domainEvent('DeliveriesDismissed', { subscriberId: t.string, sequences: Sequences })
export type DeliveriesDismissed = t.TypeOf<typeof DeliveriesDismissed>

/** Records the two settings, so that every node, and every reader of the ledger, works with the same ones. */
export const UndeliveredLimitsSet = domainEvent('UndeliveredLimitsSet', { days: t.number, bytesMax: t.number })
export type UndeliveredLimits = Omit<t.TypeOf<typeof UndeliveredLimitsSet>, 'type'>

/** These apply until other limits are recorded. */
export const DEFAULT_UNDELIVERED_LIMITS: UndeliveredLimits = { days: 30, bytesMax: 2 ** 30 }
