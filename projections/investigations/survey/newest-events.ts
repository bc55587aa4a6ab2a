// The search of `events`, from the newest back and a page at a time.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/api/shape.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import { busEventsIn, busEventsStreamOf, revisionsIn } from '../bus-events.js'
import { storedIn, withKeptEvents } from '../copies.js'
import type { Evidence, Search } from '../evidence.js'
import { resolve } from '../naming.js'
import { readBackwards } from '../reading.js'
import { count, resourceName } from '../request-members.js'
import type { FoundEvent } from '../search/events.js'
import type { Judged } from '../search/judging.js'
import { planOf, SEARCH_MEMBERS, type Plan } from '../search/plan.js'
import { shownEvent } from '../search/shown-event.js'
import { agedOutNotes, boundsOf, hasKeptEvents } from '../search/window.js'
import { eventsInWords } from '../wording.js'

const PREVIEW_LENGTH = 240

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
  /** Rises in the order of publishing, or of importing. */
  readonly place: number
  readonly bytes: number
  /** The start of the data. Absent if that is not text. */
  readonly preview?: string
}

/** Comes once, after the last event. */
export interface PageEnd {
  readonly page: {
    /** How many events were looked at. */
    readonly events: number
    /** Present if the limit ended the search early. */
    readonly older?: number
    /** From this place on, events may yet arrive or get another verdict. */
    readonly unsettled: number
    readonly summary: string
    readonly notes: readonly string[]
  }
}

const listed = ({ busEvent, verdict }: Judged): ListedEvent => {
  const { data, metadata, ...shown } = shownEvent(busEvent)
  const preview = 'text' in data ? data.text.slice(0, PREVIEW_LENGTH) : undefined
  return { ...shown, verdict, place: busEvent.sequence, bytes: busEvent.payload.length, preview }
}

const unsettledOf = ({ projections }: Evidence, { bus }: Plan, subscriber: string | undefined): number => {
  const next = sequenceAt(projections.streams.headOf(busEventsStreamOf(bus)).revision + 1)
  if (subscriber === undefined || bus.imported) return next
  const { deliveries } = projections
  const found = resolve(projections, subscriber, { kinds: ['subscriber'], where: ({ busArn }) => busArn === bus.arn })
  const isWaiting = E.isRight(found) && deliveries.progressIfAny(found.right.id)?.open
  const [oldest] = isWaiting ? deliveries.backlogOf(found.right.id).oldest(1) : []
  return Math.min(next, deliveries.matchedBeforeSequence(bus.id), oldest?.sequence ?? Infinity)
}

async function* rowsOf(
  evidence: Evidence,
  request: NewestEventsRequest,
  plan: Plan,
): AsyncGenerator<ListedEvent | PageEnd> {
  const { bus, period, fits, judge } = plan
  const { before = Number.MAX_SAFE_INTEGER, from: earliest = 0, limit = 50 } = request
  const unsettled = unsettledOf(evidence, plan, request.subscriber)
  const stream = busEventsStreamOf(bus)
  const inPeriod = await revisionsIn(evidence, bus, period, storedIn(evidence, stream))
  const from = Math.max(inPeriod.from, revisionOf(earliest))
  const below = Math.min(inPeriod.below, revisionOf(before - 1) + 1)
  let [events, found] = [0, 0]
  let older: number | undefined

  for await (const recorded of limit > 0 ? readBackwards(withKeptEvents(evidence), stream, { from, below }) : []) {
    const busEvents = busEventsIn(recorded, period).filter(({ sequence }) => earliest <= sequence && sequence < before)
    const judged: Judged[] = []
    for await (const each of judge(busEvents.filter(fits))) judged.push(each)
    const taken = judged.reverse().slice(0, limit - found)
    yield* taken.map(listed)
    found += taken.length
    const last = found === limit ? taken.at(-1)?.busEvent : undefined
    events += busEvents.length - (last ? busEvents.indexOf(last) : 0)
    if (last) {
      if (last !== busEvents[0] || recorded.revision > from) older = last.sequence
      break
    }
    evidence.progress(below - recorded.revision, below - from)
  }

  const summary = `Found ${found || 'none'} among ${older === undefined ? '' : 'the newest '}${eventsInWords(events)}.`
  const notes =
    older === undefined ? agedOutNotes(await boundsOf(evidence, bus, period), hasKeptEvents(evidence, bus)) : []
  yield { page: { events, older, unsettled, summary, notes } }
}

export const newestEvents: Search<NewestEventsRequest, ListedEvent | PageEnd> = {
  request: NewestEventsRequest,
  async ask(evidence, request) {
    const plan = await planOf(evidence, request)
    return E.isLeft(plan) ? plan : E.right(rowsOf(evidence, request, plan.right))
  },
}
