// The `events` query finds bus events. People know an order number and not an event id, so investigations begin here.
import * as E from 'fp-ts/lib/Either.js'
import { ENVELOPE_CONTENT } from '../../../domain/publishing/events.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import type { ResourceEntry } from '../../resources/directory.js'
import { busEventsIn, busEventsStreamOf, revisionsIn } from '../readers/bus-events.js'
import { storedIn, withKeptEvents } from '../readers/copies.js'
import { damageMember, type HashChecks, type Damage } from '../readers/damage.js'
import type { QueryContext, Search } from '../context/query.js'
import type { Verdict } from '../explain/verdicts.js'
import { locate, LOCAL_EVENT_ID } from '../readers/locate.js'
import { resourcesNamed, permanentNameOf } from '../context/resolve-name.js'
import { readStream } from '../../ledger/read-stream.js'
import { iso } from '../context/time.js'
import { eventsInWords } from '../context/wording.js'
import { itemOf } from '../context/terms.js'
import { EventsRequest, type Plan, plannedSearch } from './plan.js'
import { shownEvent, type ShownEvent } from './shown-event.js'
import { createSuppressed } from './suppressed.js'
import { agedOutNotes, boundsOf, hasKeptEvents, windowInWords, type Window } from './window.js'
import { captureNotes } from '../on-aws/capture.js'
import { shownErasure, type ShownErasure } from '../erasure/shown.js'

export interface FoundEvent extends ShownEvent {
  readonly verdict?: Verdict
  /** Set if its contents have been erased. */
  readonly erased?: ShownErasure
  /** The damage to the record that holds it. */
  readonly damage?: Damage
}

/** The row that sums up a search. It comes once: after the last event, or when `follow` has caught up. */
export interface Searched {
  readonly searched: Window & {
    readonly bus: string
    readonly found: number
    /** If the limit ended the search early, the `after` of the next page. */
    readonly next?: string
    readonly following: boolean
    readonly summary: string
    readonly notes: readonly string[]
    /** The damaged records among those that were searched, if there are any. */
    readonly damage?: readonly Damage[]
  }
}

type EventsRow = FoundEvent | Searched

/** When a search for an event id finds nothing, this says where that event is, or that it is gone. */
const whereabouts = async (context: QueryContext, { contains = '' }: EventsRequest): Promise<string[]> => {
  if (!LOCAL_EVENT_ID.test(contains.toLowerCase())) return []
  const located = await locate(context, contains)
  if (E.isLeft(located)) return [located.left.message]
  const { bus, busEvent } = located.right
  return [
    `Event ${contains} is outside this search. It was published to ${busEvent.entry.missingBus ?? bus.name} at ${iso(busEvent.ingestedMs)}.`,
  ]
}

/** A bus that is created again starts empty, while its predecessor's events are kept until they age out. */
const earlierBusNotes = (context: QueryContext, given: string, bus: ResourceEntry): string[] =>
  resourcesNamed(context.projections, given, bus).flatMap((other) => {
    const { from, below } = storedIn(context, busEventsStreamOf(other))
    return other.id === bus.id || other.deletedMs === undefined || from >= below
      ? []
      : `An earlier ${bus.kind === 'classic-bus' ? 'bus' : bus.kind} named ${bus.name}, deleted at ${iso(other.deletedMs)}, still has retained events. Search it as ${permanentNameOf(other)}.`
  })

/** A later page's count is not the total, and says so. */
const foundInWords = (found: number, isLaterPage: boolean): string => {
  const count = found.toLocaleString('en-US')
  if (isLaterPage) return `${found === 0 ? 'no' : count} more`
  return found === 0 ? 'none' : count
}

interface SearchCounts {
  events: number
  found: number
  sawEnvelope: boolean
  readonly suppressed: ReturnType<typeof createSuppressed>
  next?: string
}

const searchedOf = async (
  checks: HashChecks,
  request: EventsRequest,
  plan: Plan,
  counts: SearchCounts,
): Promise<Searched> => {
  const { context } = checks
  const { bus, period } = plan
  const { events, found, next, sawEnvelope } = counts
  const following = plan.follows && found !== request.limit
  const isFromNow = plan.follows && request.after === undefined && period.sinceMs === undefined
  const bounds = await boundsOf(context, bus, isFromNow ? { sinceMs: context.nowMs } : period)
  const window = { ...bounds, events }
  const among = windowInWords(bus, window) + (request.after === undefined ? '' : `, after ${request.after}`)
  const item = itemOf(bus)
  const outcome =
    next || request.limit === 0
      ? `Stopped at the limit of ${eventsInWords(found, item)}. Later ${item}s were not searched.`
      : `Found ${foundInWords(found, request.after !== undefined)} among ${among}.`
  // A later page that is empty does not mean that the search was mistaken.
  const foundNothing = found === 0 && request.after === undefined
  const mayLackDetail = sawEnvelope && request.where?.includes('"detail') === false
  const notes = [
    ...(found === 0 ? await whereabouts(context, request) : []),
    ...(foundNothing && mayLackDetail ? ['The fields of a PutEvents event are under "detail".'] : []),
    ...(found === 0 ? counts.suppressed.notes() : []),
    ...agedOutNotes(bounds, hasKeptEvents(context, bus)),
    ...(await captureNotes(context, bus)),
    ...earlierBusNotes(context, request.bus, bus),
    ...(bus.deletedMs === undefined ? [] : [`${bus.name} was deleted at ${iso(bus.deletedMs)}.`]),
    ...(request.follow && !plan.follows
      ? [`No more ${item}s can arrive in this window, so there is nothing to follow.`]
      : []),
  ]
  const summary = following ? `${isFromNow ? '' : `${outcome} `}Waiting for new ${item}s on ${bus.name}.` : outcome
  return {
    searched: {
      bus: bus.name,
      ...window,
      found,
      next,
      following,
      summary,
      notes,
      ...damageMember(checks.found()),
    },
  }
}

async function* rowsOf(checks: HashChecks, request: EventsRequest, plan: Plan): AsyncGenerator<EventsRow> {
  const { context, damageOf } = checks
  const { bus, period, afterSequence, fits, filterByVerdict, follows } = plan
  const stream = busEventsStreamOf(bus)
  const counts: SearchCounts = { events: 0, found: 0, sawEnvelope: false, suppressed: createSuppressed() }
  let readToMs = 0
  const isFull = () => counts.found === request.limit

  async function* search(from: number, below: number): AsyncGenerator<FoundEvent> {
    let done = 0
    for await (const recorded of readStream(withKeptEvents(context), stream, { from, below })) {
      if (isFull()) return
      readToMs = recorded.timeMs
      counts.suppressed.add(recorded.event)
      const busEvents = busEventsIn(recorded, period).filter(({ sequence }) => sequence > afterSequence)
      const fitting = busEvents.filter(fits)
      counts.sawEnvelope ||= busEvents.some(({ entry }) => entry.contentType === ENVELOPE_CONTENT)
      for await (const { busEvent, verdict } of fitting.length > 0 ? filterByVerdict(fitting) : []) {
        const erased = shownErasure(context.projections.erasures.of(bus.id, busEvent.sequence))
        const row = { ...shownEvent(busEvent), verdict, erased, damage: damageOf(recorded) }
        counts.found++
        yield row
        if (!isFull()) continue
        counts.events += busEvents.indexOf(busEvent) + 1
        const isLast = busEvent === busEvents.at(-1) && revisionOf(busEvent.sequence) === below - 1
        // An imported event cannot be found by the sequence number that AWS gave it.
        if (follows || !isLast) counts.next = bus.imported ? row.eventId : row.sequenceNumber
        return
      }
      counts.events += busEvents.length
      context.progress(++done, below - from)
    }
    context.progress(below - from, below - from)
  }

  const revisions = await revisionsIn(context, bus, period, storedIn(context, stream))
  yield* search(Math.max(revisions.from, revisionOf(afterSequence + 1)), revisions.below)
  yield await searchedOf(checks, request, plan, counts)

  for (let from = revisions.below; follows && !isFull();) {
    await context.waitFor(stream, from)
    const { revision } = context.projections.streams.headOf(stream)
    yield* search(from, revision + 1)
    if (readToMs > (period.untilMs ?? Infinity)) return
    from = revision + 1
  }
}

/** Yields events in the order of publishing, or of importing. */
export const events: Search<EventsRequest, EventsRow> = plannedSearch(EventsRequest, rowsOf)
