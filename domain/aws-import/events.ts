// What was imported from a bus that runs on AWS. It is kept for ever, is never delivered, and holds only what was
// observed.
import * as t from 'io-ts'
import { Entry } from '../publishing/events.js'
import { domainEvent, Payloads } from '../event-sourcing/recorded.js'
import { SubscriberCreated } from '../aggregates/subscriber/events.js'

/** Opens the stream. All that is known of the bus is that something named it. */
const BusObserved = domainEvent('BusObserved', { arn: t.string })

/** Up to 100 bus events that a WITH_METADATA subscriber received. Each entry has `seen`. They are in no order. */
const BusEventsCaptured = domainEvent('BusEventsCaptured', {
  account: t.string,
  entries: t.readonlyArray(Entry),
  payloads: Payloads,
})

export const CaptureEvent = t.union([BusObserved, BusEventsCaptured])
export type CaptureEvent = t.TypeOf<typeof CaptureEvent>

/** One DescribeSubscriber, in the form of a creation. It says nothing of earlier configurations. */
export const SubscriberObserved = domainEvent(
  'SubscriberObserved',
  { described: SubscriberCreated, revoked: t.boolean },
  { createdMs: t.number, modifiedMs: t.number },
)
export type SubscriberObserved = t.TypeOf<typeof SubscriberObserved>

/** A bundle is being copied in, record by record. Until `LedgerImported` follows, the ledger is not whole. */
const ImportStarted = domainEvent('ImportStarted', { digest: t.string })

/**
 * This ledger is a copy. Until it is released, its server sends nothing and lets nothing age out. Its record bears the
 * latest time of the original, since the time from then to `importedMs` was no server's uptime.
 */
const LedgerImported = domainEvent('LedgerImported', {}, { importedMs: t.number })
const LedgerReleased = domainEvent('LedgerReleased', {})

/** The import state of one copy of a ledger. These events are neither exported nor part of its digest. */
export const ImportStateEvent = t.union([ImportStarted, LedgerImported, LedgerReleased])
export type ImportStateEvent = t.TypeOf<typeof ImportStateEvent>
