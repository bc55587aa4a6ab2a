import * as t from 'io-ts'
import { domainEvent } from '../event-sourcing/recorded.js'
import { DAY_MS } from '../support/time.js'

/**
 * The time since `lastSeenMs` was downtime. After a crash, any delivery still open at this place in the ledger may
 * already have been sent.
 */
const ServerStarted = domainEvent(
  'ServerStarted',
  { after: t.keyof({ nothing: null, shutdown: null, crash: null }) },
  { lastSeenMs: t.number, propagationDelayMs: t.number },
)

/** The server stopped cleanly, so every attempt that it made is recorded. */
const ServerStopped = domainEvent('ServerStopped', {})

const ClockLeapt = domainEvent('ClockLeapt', { fromMs: t.number, toMs: t.number })

/** No node could write to the store between these times, and so none could deliver. */
const StoreOutageEnded = domainEvent('StoreOutageEnded', { fromMs: t.number, toMs: t.number })
export type StoreOutageEnded = t.TypeOf<typeof StoreOutageEnded>

export const ServerEvent = t.union([ServerStarted, ServerStopped, ClockLeapt, StoreOutageEnded])
export type ServerEvent = t.TypeOf<typeof ServerEvent>

/** Counts the publish calls on one bus that left no trace in its events stream. */
const UnstoredPublishes = t.readonly(
  t.type({
    /** It may also be the id of an event source, under which that source's calls are counted again. */
    busId: t.string,
    /** Calls that were answered with 200, although every entry failed. */
    accepted: t.number,
    throttled: t.number,
    refused: t.number,
    failedEntries: t.number,
  }),
)
export type UnstoredPublishes = t.TypeOf<typeof UnstoredPublishes>

export const CallRefused = domainEvent(
  'CallRefused',
  { code: t.string, message: t.string },
  {
    resource: t.string,
    /** The bus that a subscriber was to be created on. */
    busArn: t.string,
    /** Set when a publish was accepted but this many of its entries were not. The reason is the first one's. */
    entries: t.number,
    /** These two are as in a `Refusal`. The laws read them and never the message. 0.1.0 recorded neither. */
    allowedAtMs: t.number,
    changedNothing: t.literal(true),
    /** Refusals since the previous record that came too fast to be kept. */
    unrecorded: t.number,
    /** The publishes among this refusal and the unrecorded ones, for the publish metrics. */
    publishes: t.readonlyArray(UnstoredPublishes),
  },
)
export type CallRefused = t.TypeOf<typeof CallRefused>

export const REFUSALS_KEPT_MS = 30 * DAY_MS
