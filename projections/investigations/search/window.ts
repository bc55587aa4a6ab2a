// Which stretch of a bus's history was looked at. An answer of "none" means nothing without it.
import * as E from 'fp-ts/lib/Either.js'
import { refuse, type Refusable } from '../../../domain/refusal.js'
import type { Known } from '../../directory.js'
import { busEventsStreamOf, MATCHED_ONLY, retainedIn, type Period } from '../bus-events.js'
import type { Evidence } from '../evidence.js'
import { readOne } from '../reading.js'
import { iso, timeOf } from '../time.js'

export interface Window {
  /** A bus that was imported has only the bounds that were asked for: what its capture covered is not known. */
  readonly since?: string
  readonly until?: string
  /** Present if the window was cut short because older events have aged out. */
  readonly agedOutBefore?: string
  /** The bus is another account's, so an event that none of the caller's subscribers matched was not looked at. */
  readonly matchedOnly?: true
  /** How many events were looked at. */
  readonly events: number
}

export type Bounds = Omit<Window, 'events'>

/** Refuses a period that ends before it begins. `names` are what the question calls its ends. */
export const forwards = (period: Period, names: readonly [string, string] = ['since', 'until']): Refusable<Period> => {
  const { sinceMs, untilMs } = period
  return sinceMs !== undefined && untilMs !== undefined && sinceMs > untilMs
    ? refuse(
        'InvalidInput',
        `The window is empty: ${names[0]} (${iso(sinceMs)}) is later than ${names[1]} (${iso(untilMs)}).`,
      )
    : E.right(period)
}

export const periodOf = (asked: { since?: string; until?: string }, nowMs: number): Refusable<Period> => {
  const [sinceMs, untilMs] = [asked.since, asked.until].map((time) => (time ? timeOf(time, nowMs) : undefined))
  return forwards({ sinceMs, untilMs })
}

/** Events stay on disk a little past their retention, and are evidence until they go. */
const keptFromMs = async (evidence: Evidence, bus: Known): Promise<number | undefined> => {
  const stream = busEventsStreamOf(bus)
  const { from } = retainedIn(evidence, stream)
  if (from === 0) return undefined
  const first = await readOne(evidence, stream, from)
  return Math.min(first?.timeMs ?? Infinity, evidence.projections.retentionWindowStartMs(bus.id, evidence.nowMs))
}

/** The part of a period for which the ledger can answer. */
export const boundsOf = async (evidence: Evidence, bus: Known, { sinceMs, untilMs }: Period): Promise<Bounds> => {
  if (bus.imported)
    return {
      ...(sinceMs !== undefined && { since: iso(sinceMs) }),
      ...(untilMs !== undefined && { until: iso(untilMs) }),
    }
  const keptMs = (await keptFromMs(evidence, bus)) ?? 0
  const endMs = untilMs ?? Math.max(evidence.nowMs, sinceMs ?? 0)
  const heldFromMs = Math.max(keptMs, bus.createdMs)
  // A period that lies wholly before what is held is shown as it was asked for.
  const startMs = heldFromMs <= endMs ? Math.max(heldFromMs, sinceMs ?? 0) : sinceMs
  return {
    ...(startMs !== undefined && { since: iso(startMs) }),
    until: iso(endMs),
    ...(keptMs > (sinceMs ?? 0) && { agedOutBefore: iso(keptMs) }),
    ...(bus.foreign && { matchedOnly: true }),
  }
}

export const eventsInWords = (count: number): string =>
  `${count.toLocaleString('en-US')} event${count === 1 ? '' : 's'}`

/** Such as "12 events published to orders from … to …". */
export const windowInWords = ({ name, imported, foreign }: Known, { since, until, events }: Window): string =>
  [
    `${eventsInWords(events)} ${imported ? 'imported from' : foreign ? 'that your subscribers matched on' : 'published to'} ${name}`,
    ...(since ? [`from ${since}`] : []),
    ...(until ? [`${since ? 'to' : 'up to'} ${until}`] : []),
  ].join(' ')

/** What the window leaves out. */
export const agedOutNotes = ({ agedOutBefore, matchedOnly }: Bounds): string[] => [
  ...(agedOutBefore ? [`Events from before ${agedOutBefore} have aged out.`] : []),
  ...(matchedOnly ? [MATCHED_ONLY] : []),
]
