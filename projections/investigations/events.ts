// Finds bus events. People know an order number and not an event id, so this is where an investigation begins.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { oneOf, structure, text } from '../../domain/api/shape.js'
import { compilePattern } from '../../domain/pattern/pattern.js'
import type { BusEvent } from '../../domain/publishing/bus-event.js'
import { BINARY_CONTENT, ENVELOPE_CONTENT } from '../../domain/publishing/events.js'
import { formatSequence, revisionOf } from '../../domain/publishing/sequence.js'
import { refuse, type Refusable } from '../../domain/refusal.js'
import type { Known } from '../directory.js'
import {
  busEventsIn,
  busEventsStreamOf,
  locate,
  locateOn,
  retainedIn,
  revisionsIn,
  type Period,
  OUR_ID,
} from './bus-events.js'
import type { Evidence, Search } from './evidence.js'
import { VERDICTS, type Verdict } from './explain/verdicts.js'
import { answeringTo, busIdOf, resolve } from './naming.js'
import { count, moment, resourceName, several, yesOrNo } from './parameters.js'
import { readStream } from './reading.js'
import { containing } from './search/containing.js'
import { judgeInTime, judgeNow, unjudged, type Judge } from './search/judging.js'
import { shownEvent, type ShownEvent } from './search/shown-event.js'
import { createSuppressed } from './search/suppressed.js'
import { agedOutNotes, boundsOf, eventsInWords, periodOf, windowInWords, type Window } from './search/window.js'
import { iso } from './time.js'

export const SEARCH_MEMBERS = {
  contains: text({ min: 1, max: 4096 }),
  /** An event pattern for the data, as text. It may have wildcards. */
  where: text({ min: 1, max: 4096 }),
  /** Bounds on the time of ingestion. */
  since: moment,
  until: moment,
  group: text({ min: 1, max: 1024 }),
  /** Adds each event's verdict for this subscriber. */
  subscriber: resourceName,
  verdict: several(oneOf(...VERDICTS), VERDICTS.length),
}

export const EventsRequest = structure(
  { bus: resourceName },
  {
    ...SEARCH_MEMBERS,
    /** An event id or a sequence number, such as the `next` of the page before. */
    after: text({ min: 1, max: 128 }),
    limit: count(1_000_000_000),
    /** Waits for more. With neither `since` nor `after`, it gives only what is published from now on. */
    follow: yesOrNo,
  },
)
export type EventsRequest = t.TypeOf<typeof EventsRequest>

export interface FoundEvent extends ShownEvent {
  readonly verdict?: Verdict
}

/** Comes once: after the last event, or when a follower has caught up. */
export interface Searched {
  readonly searched: Window & {
    readonly bus: string
    readonly found: number
    /** If the limit ended the search early, the `after` of the next page. */
    readonly next?: string
    readonly following: boolean
    readonly summary: string
    readonly notes: readonly string[]
  }
}

export type EventsRow = FoundEvent | Searched

export interface Plan {
  readonly bus: Known
  readonly period: Period
  readonly afterSequence: number
  readonly fits: (busEvent: BusEvent) => boolean
  readonly judge: Judge
  readonly follows: boolean
}

const utf8 = new TextDecoder()

const criteriaOf = ({ contains, where, group }: EventsRequest): Refusable<Plan['fits']> => {
  const pattern = where === undefined ? undefined : compilePattern(where)
  if (pattern && E.isLeft(pattern)) return refuse('InvalidInput', `The pattern cannot be used. ${pattern.left}`)
  const hasText = contains === undefined ? undefined : containing(contains)
  return E.right(
    (busEvent) =>
      (group === undefined || busEvent.entry.groupId === group) &&
      (!hasText || hasText(busEvent)) &&
      (!pattern ||
        (busEvent.entry.contentType !== BINARY_CONTENT && pattern.right.matches(utf8.decode(busEvent.payload)))),
  )
}

/** A sequence number of ours is an address, so it still marks a place when its event has aged out. */
const sequenceOf = async (evidence: Evidence, bus: Known, given: string): Promise<Refusable<number>> => {
  const sequence = Number(given.slice(1))
  if (!bus.imported && formatSequence(sequence) === given) return E.right(sequence)
  const located = await locateOn(evidence, given, bus)
  return E.isLeft(located) ? located : E.right(located.right.busEvent.sequence)
}

const judgeOf = (
  evidence: Evidence,
  bus: Known,
  { subscriber, verdict }: EventsRequest,
  follows: boolean,
): Refusable<Judge> => {
  if (subscriber === undefined)
    return verdict ? refuse('InvalidInput', 'A verdict belongs to a subscriber, so name one.') : E.right(unjudged)
  const { projections } = evidence
  const found = resolve(projections, subscriber, { kinds: ['subscriber'], where: (each) => busIdOf(each) === bus.id })
  if (E.isRight(found))
    return E.right((follows ? judgeInTime : judgeNow)(evidence, { given: subscriber, known: found.right }, verdict))
  const elsewhere = resolve(projections, subscriber, { kinds: ['subscriber'] })
  return E.isRight(elsewhere)
    ? refuse('InvalidInput', `${elsewhere.right.arn} is not a subscriber of ${bus.arn}.`)
    : found
}

export const planOf = async (evidence: Evidence, request: EventsRequest): Promise<Refusable<Plan>> => {
  const { projections, nowMs } = evidence
  const asked = periodOf(request, nowMs)
  if (E.isLeft(asked)) return asked
  const found = resolve(projections, request.bus, { kinds: ['bus'] })
  if (E.isLeft(found)) return found
  const bus = found.right
  const fits = criteriaOf(request)
  if (E.isLeft(fits)) return fits
  const after = request.after === undefined ? E.right(-1) : await sequenceOf(evidence, bus, request.after)
  if (E.isLeft(after)) return after

  const canGrow = !bus.imported && bus.deletedMs === undefined && (asked.right.untilMs ?? Infinity) > nowMs
  const follows = request.follow === true && canGrow
  const judge = judgeOf(evidence, bus, request, follows)
  if (E.isLeft(judge)) return judge
  const startsNow = follows && request.since === undefined && request.after === undefined
  const afterSequence = startsNow ? projections.deliveryView.publishedBeforeSequence(bus.id) - 1 : after.right
  return E.right({ bus, period: asked.right, afterSequence, fits: fits.right, judge: judge.right, follows })
}

/** Someone who searches for an event's id in vain needs to know where that event is, or that it is gone. */
const whereabouts = async (evidence: Evidence, { contains = '' }: EventsRequest): Promise<string[]> => {
  if (!OUR_ID.test(contains.toLowerCase())) return []
  const located = await locate(evidence, contains)
  if (E.isLeft(located)) return [located.left.message]
  const { bus, busEvent } = located.right
  return [`Event ${contains} is outside this search. It was published to ${bus.name} at ${iso(busEvent.ingestedMs)}.`]
}

/** A bus that is created again starts empty, while its predecessor's events are kept until they age out. */
const earlierBusNotes = (evidence: Evidence, given: string, bus: Known): string[] =>
  answeringTo(evidence.projections, given, bus).flatMap((other) => {
    const { from, below } = retainedIn(evidence, busEventsStreamOf(other))
    return other.id === bus.id || other.deletedMs === undefined || from >= below
      ? []
      : `An earlier bus named ${bus.name}, deleted at ${iso(other.deletedMs)}, still has retained events. Search it as ${other.arn}.`
  })

interface Tally {
  events: number
  found: number
  sawEnvelope: boolean
  readonly suppressed: ReturnType<typeof createSuppressed>
  next?: string
}

const searchedOf = async (evidence: Evidence, request: EventsRequest, plan: Plan, tally: Tally): Promise<Searched> => {
  const { bus, period } = plan
  const { events, found, next, sawEnvelope } = tally
  const following = plan.follows && found !== request.limit
  const isFromNow = plan.follows && request.after === undefined && period.sinceMs === undefined
  const bounds = await boundsOf(evidence, bus, isFromNow ? { sinceMs: evidence.nowMs } : period)
  const window = { ...bounds, events }
  const among = windowInWords(bus, window) + (request.after === undefined ? '' : `, after ${request.after}`)
  const outcome =
    next || request.limit === 0
      ? `Stopped at the limit of ${eventsInWords(found)}.`
      : `Found ${found === 0 ? 'none' : found.toLocaleString('en-US')} among ${among}.`
  const mayLackDetail = sawEnvelope && request.where?.includes('"detail') === false
  const notes = [
    ...(found === 0 ? await whereabouts(evidence, request) : []),
    ...(found === 0 && mayLackDetail ? ['The fields of a PutEvents event are under "detail".'] : []),
    ...(found === 0 ? tally.suppressed.notes() : []),
    ...agedOutNotes(bounds),
    ...earlierBusNotes(evidence, request.bus, bus),
    ...(bus.deletedMs === undefined ? [] : [`${bus.name} was deleted at ${iso(bus.deletedMs)}.`]),
    ...(request.follow && !plan.follows
      ? ['No more events can arrive in this window, so there is nothing to follow.']
      : []),
  ]
  const summary = following ? `${isFromNow ? '' : `${outcome} `}Waiting for new events on ${bus.name}.` : outcome
  return { searched: { bus: bus.name, ...window, found, next, following, summary, notes } }
}

async function* rowsOf(evidence: Evidence, request: EventsRequest, plan: Plan): AsyncGenerator<EventsRow> {
  const { bus, period, afterSequence, fits, judge, follows } = plan
  const stream = busEventsStreamOf(bus)
  const tally: Tally = { events: 0, found: 0, sawEnvelope: false, suppressed: createSuppressed() }
  let readToMs = 0
  const isFull = () => tally.found === request.limit

  async function* search(from: number, below: number): AsyncGenerator<FoundEvent> {
    let done = 0
    for await (const recorded of readStream(evidence, stream, { from, below })) {
      if (isFull()) return
      readToMs = recorded.timeMs
      tally.suppressed.add(recorded.event)
      const busEvents = busEventsIn(recorded, period).filter(({ sequence }) => sequence > afterSequence)
      const fitting = busEvents.filter(fits)
      tally.sawEnvelope ||= busEvents.some(({ entry }) => entry.contentType === ENVELOPE_CONTENT)
      for await (const { busEvent, verdict } of fitting.length > 0 ? judge(fitting) : []) {
        const row = { ...shownEvent(busEvent), verdict }
        tally.found++
        yield row
        if (!isFull()) continue
        tally.events += busEvents.indexOf(busEvent) + 1
        const isLast = busEvent === busEvents.at(-1) && revisionOf(busEvent.sequence) === below - 1
        // AWS's sequence numbers are no addresses here.
        if (follows || !isLast) tally.next = bus.imported ? row.eventId : row.sequenceNumber
        return
      }
      tally.events += busEvents.length
      evidence.progress(++done, below - from)
    }
    evidence.progress(below - from, below - from)
  }

  const revisions = await revisionsIn(evidence, bus, period)
  yield* search(Math.max(revisions.from, revisionOf(afterSequence + 1)), revisions.below)
  yield await searchedOf(evidence, request, plan, tally)

  for (let from = revisions.below; follows && !isFull();) {
    await evidence.waitFor(stream, from)
    const { revision } = evidence.projections.streams.headOf(stream)
    yield* search(from, revision + 1)
    if (readToMs > (period.untilMs ?? Infinity)) return
    from = revision + 1
  }
}

/** In the order of publishing, or of importing. */
export const events: Search<EventsRequest, EventsRow> = {
  request: EventsRequest,
  async ask(evidence, request) {
    const plan = await planOf(evidence, request)
    return E.isLeft(plan) ? plan : E.right(rowsOf(evidence, request, plan.right))
  },
}
