// The same search as `events`, but newest first and a page at a time, for the console.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import { isMatchingReplay } from '../../../domain/delivery/progress.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import { busEventsIn, busEventsStreamOf, revisionsIn } from '../readers/bus-events.js'
import { storedIn, withKeptEvents } from '../readers/copies.js'
import type { HashChecks, Damage } from '../readers/damage.js'
import type { QueryContext, Search } from '../context/query.js'
import { resolveSubscriber, subscriptionsOf } from '../context/resolve-name.js'
import { readBackwards } from '../../ledger/read-stream.js'
import { count, resourceName } from '../context/request-fields.js'
import type { FoundEvent } from '../search/events.js'
import type { WithVerdict } from '../search/verdict-filter.js'
import { SEARCH_MEMBERS, type Plan, plannedSearch } from '../search/plan.js'
import { previewOf } from '../search/preview.js'
import { shownEvent } from '../search/shown-event.js'
import { agedOutNotes, boundsOf, hasKeptEvents } from '../search/window.js'
import { itemOf } from '../context/terms.js'
import { eventsInWords } from '../context/wording.js'

const place = count(Number.MAX_SAFE_INTEGER)

export const NewestEventsRequest = structure(
  { bus: resourceName },
  {
    ...SEARCH_MEMBERS,
    /** The `older` of the page before. */
    before: place,
    /** The `unsettled` of an earlier answer, to look only at what may have changed since. */
    from: place,
    limit: count(1000),
  },
)
export type NewestEventsRequest = t.TypeOf<typeof NewestEventsRequest>

export interface ListedEvent extends Omit<FoundEvent, 'data' | 'metadata'> {
  /** The event's sequence, which rises in the order of publishing or of importing. */
  readonly place: number
  readonly bytes: number
  /** The text around the match, or the start of the data or of its `detail`. Absent if the data is not text. */
  readonly preview?: string
}

/** The last row of a page. */
export interface PageEnd {
  readonly page: {
    /** How many events were looked at. */
    readonly events: number
    /** The `before` of the next page. It is present if more events fit than the limit allows. */
    readonly older?: number
    /** From this place on, events may yet arrive or get another verdict. */
    readonly unsettled: number
    /** It changes when events before `unsettled` may have changed after all, as with a redrive or retention. */
    readonly generation: string
    readonly summary: string
    readonly notes: readonly string[]
    /** The damaged records among those that were searched. */
    readonly damage: readonly Damage[]
  }
}

const listed = ({ busEvent, verdict }: WithVerdict, contains: string | undefined, damage?: Damage): ListedEvent => {
  const event = shownEvent(busEvent)
  const { data, metadata, ...rest } = event
  const { sequence: place, payload } = busEvent
  return { ...rest, verdict, place, bytes: payload.length, preview: previewOf(event, contains), damage }
}

type Settled = Pick<PageEnd['page'], 'unsettled' | 'generation'>

const settledOf = ({ projections }: QueryContext, { bus }: Plan, given: string | undefined): Settled => {
  const { deliveries, streams } = projections
  const stream = busEventsStreamOf(bus)
  const next = sequenceAt(streams.headOf(stream).revision + 1)
  const cutBefore = streams.truncationOf(stream).beforeRevision
  if (given === undefined || bus.imported) return { unsettled: next, generation: String(cutBefore) }

  const found = resolveSubscriber(projections, given, bus.id)
  const states = (E.isRight(found) ? subscriptionsOf(projections, found.right) : []).map(({ id }) => {
    const progress = deliveries.progressIfAny(id)
    const [oldest] = progress?.open ? deliveries.backlogOf(id).oldest(1) : []
    const replayed = progress && isMatchingReplay(progress) ? progress.replayedBeforeSequence : Infinity
    return { from: Math.min(oldest?.sequence ?? Infinity, replayed), key: [id, progress?.revision, progress?.redriven] }
  })
  return {
    unsettled: states.reduce(
      (first, { from }) => Math.min(first, from),
      Math.min(next, deliveries.matchedBeforeSequence(bus.id)),
    ),
    generation: [cutBefore, ...states.flatMap(({ key }) => key)].join(' '),
  }
}

/** The summary says "Found" only for the count of a whole search. Any other count is said to be of this page. */
const summaryOf = (found: number, events: number, isFirst: boolean, hasOlder: boolean, item: string): string => {
  if (isFirst && !hasOlder) return `Found ${found || 'none'} among ${eventsInWords(events, item)}.`
  if (isFirst) return `Showing the newest ${found} found. There are older ones.`
  if (hasOlder) return `Showing ${found} more. There are older ones.`
  return `${found > 0 ? `Showing the oldest ${found} found. ` : ''}No older ${item}s fit.`
}

async function* rowsOf(
  { context, damageOf, found: damageFound }: HashChecks,
  request: NewestEventsRequest,
  plan: Plan,
): AsyncGenerator<ListedEvent | PageEnd> {
  const { bus, period, fits, filterByVerdict } = plan
  const { before = Number.MAX_SAFE_INTEGER, from: earliest = 0, limit = 50 } = request
  const settled = settledOf(context, plan, request.subscriber ?? (bus.kind === 'pipe' ? bus.id : undefined))
  const stream = busEventsStreamOf(bus)
  const inPeriod = await revisionsIn(context, bus, period, storedIn(context, stream))
  const from = Math.max(inPeriod.from, revisionOf(earliest))
  const below = Math.min(inPeriod.below, revisionOf(before - 1) + 1)
  let [events, found] = [0, 0]
  let lastPlace: number | undefined
  let older: number | undefined

  for await (const recorded of limit > 0 ? readBackwards(withKeptEvents(context), stream, { from, below }) : []) {
    const busEvents = busEventsIn(recorded, period).filter(({ sequence }) => earliest <= sequence && sequence < before)
    const kept: WithVerdict[] = []
    for await (const each of filterByVerdict(busEvents.filter(fits))) kept.push(each)
    const taken = kept.reverse().slice(0, limit - found)
    yield* taken.map((each) => listed(each, request.contains, damageOf(recorded)))
    found += taken.length
    events += busEvents.length
    lastPlace = taken.at(-1)?.busEvent.sequence ?? lastPlace
    // The search goes on past a full page until one more event fits, so that it never offers an empty page.
    if (kept.length > taken.length) {
      older = lastPlace
      break
    }
    context.progress(below - recorded.revision, below - from)
  }

  const summary = summaryOf(found, events, request.before === undefined, older !== undefined, itemOf(bus))
  const notes =
    older === undefined ? agedOutNotes(await boundsOf(context, bus, period), hasKeptEvents(context, bus)) : []
  yield { page: { events, older, ...settled, summary, notes, damage: damageFound() } }
}

export const newestEvents: Search<NewestEventsRequest, ListedEvent | PageEnd> = plannedSearch(
  NewestEventsRequest,
  rowsOf,
)
