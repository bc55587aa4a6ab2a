// Says which part of a bus's history was searched. An answer of "none" means nothing without it.
import type { ResourceEntry } from '../../resources/directory.js'
import { busEventsStreamOf, MATCHED_ONLY } from '../readers/bus-events.js'
import { storedIn } from '../readers/copies.js'
import type { QueryContext } from '../context/query.js'
import type { Period } from '../context/period.js'
import { readOne, retainedIn } from '../../ledger/read-stream.js'
import { iso } from '../context/time.js'
import { eventsInWords } from '../context/wording.js'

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

type Bounds = Omit<Window, 'events'>

/** Events stay on disk a little past their retention, and can be searched until they go. */
const keptFromMs = async (context: QueryContext, bus: ResourceEntry): Promise<number | undefined> => {
  const stream = busEventsStreamOf(bus)
  const { from } = retainedIn(context, stream)
  if (from === 0) return undefined
  const first = await readOne(context, stream, from)
  return Math.min(first?.timeMs ?? Infinity, context.projections.retentionWindowStartMs(bus.id, context.nowMs))
}

/** Narrows a period to the part for which the ledger can answer. */
export const boundsOf = async (
  context: QueryContext,
  bus: ResourceEntry,
  { sinceMs, untilMs }: Period,
): Promise<Bounds> => {
  if (bus.imported)
    return {
      ...(sinceMs !== undefined && { since: iso(sinceMs) }),
      ...(untilMs !== undefined && { until: iso(untilMs) }),
    }
  const keptMs = (await keptFromMs(context, bus)) ?? 0
  const endMs = untilMs ?? Math.max(context.nowMs, sinceMs ?? 0)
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

/** Words a window, as in "12 events published to orders from … to …". */
export const windowInWords = (
  { kind, name, imported, foreign }: ResourceEntry,
  { since, until, events }: Window,
): string =>
  [
    kind === 'pipe'
      ? `${eventsInWords(events, 'record')} read by ${name}`
      : `${eventsInWords(events)} ${imported ? 'imported from' : foreign ? 'that your subscribers matched on' : kind === 'archive' ? 'archived in' : 'published to'} ${name}`,
    ...(since ? [`from ${since}`] : []),
    ...(until ? [`${since ? 'to' : 'up to'} ${until}`] : []),
  ].join(' ')

export const hasKeptEvents = (context: QueryContext, bus: ResourceEntry): boolean =>
  storedIn(context, busEventsStreamOf(bus)).from < retainedIn(context, busEventsStreamOf(bus)).from

/** Says what the window leaves out. `sawKept` means that older events, kept as undelivered, were searched too. */
export const agedOutNotes = ({ agedOutBefore, matchedOnly }: Bounds, sawKept = false): string[] => [
  ...(agedOutBefore
    ? [
        `Events from before ${agedOutBefore} have aged out${sawKept ? ', apart from those kept as undelivered, which were searched too' : ''}.`,
      ]
    : []),
  ...(matchedOnly ? [MATCHED_ONLY] : []),
]
