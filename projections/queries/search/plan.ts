// Validates a search for bus events, and turns it into a plan before anything is read.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { oneOf, structure, text, type Shape } from '../../../domain/aws/shape.js'
import { compilePattern } from '../../../domain/pattern/pattern.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import { BINARY_CONTENT } from '../../../domain/publishing/events.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext, Search } from '../context/query.js'
import { VERDICTS } from '../explain/verdicts.js'
import { locateOn } from '../readers/locate.js'
import { resolveSubscriber, isLive, resolveBusOrArchive } from '../context/resolve-name.js'
import { periodOf, type Period } from '../context/period.js'
import { count, moment, resourceName, several, yesOrNo } from '../context/request-fields.js'
import { containing } from './containing.js'
import { byVerdict, noVerdictFilter, type VerdictFilter } from './verdict-filter.js'
import { withHashChecks, type HashChecks } from '../readers/damage.js'
import { identityOf } from '../readers/subscriptions.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'

export const SEARCH_MEMBERS = {
  contains: text({ min: 1, max: 4096 }),
  /** An event pattern for the data, as text. It may have wildcards. */
  where: text({ min: 1, max: 4096 }),
  /** Bounds on the time of ingestion. */
  since: moment,
  until: moment,
  group: text({ min: 1, max: 1024 }),
  /** Adds each event's verdict for this subscriber. A pipe's records have theirs anyway. */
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

export interface Plan {
  readonly bus: ResourceEntry
  readonly period: Period
  readonly afterSequence: number
  readonly fits: (busEvent: BusEvent) => boolean
  readonly filterByVerdict: VerdictFilter
  readonly follows: boolean
}

const utf8 = new TextDecoder()

export const criteriaOf = ({
  contains,
  where,
  group,
}: Pick<EventsRequest, 'contains' | 'where' | 'group'>): Result<Plan['fits']> => {
  const pattern = where === undefined ? undefined : compilePattern(where)
  if (pattern && E.isLeft(pattern)) return refuse('InvalidInput', `The pattern cannot be used. ${pattern.left}`)
  const hasText = contains === undefined ? undefined : containing(contains)
  return E.right(
    (busEvent) =>
      (group === undefined || busEvent.entry.groupId === group) &&
      (!hasText || hasText(busEvent)) &&
      (!pattern ||
        (busEvent.entry.contentType !== BINARY_CONTENT &&
          !isErased(busEvent.payload) &&
          pattern.right.matches(utf8.decode(busEvent.payload)))),
  )
}

/** A local sequence number encodes a revision, so it still marks a place when its event has aged out. */
const sequenceOf = async (context: QueryContext, bus: ResourceEntry, given: string): Promise<Result<number>> => {
  const sequence = Number(given.slice(1))
  if (!bus.imported && formatSequence(sequence) === given) return E.right(sequence)
  const located = await locateOn(context, given, bus)
  return E.isLeft(located) ? located : E.right(located.right.busEvent.sequence)
}

const verdictFilterOf = (
  context: QueryContext,
  bus: ResourceEntry,
  { subscriber = bus.kind === 'pipe' ? bus.id : undefined, verdict }: EventsRequest,
  follows: boolean,
): Result<VerdictFilter> => {
  if (subscriber === undefined)
    return verdict
      ? refuse('InvalidInput', 'A verdict belongs to a subscriber, so name one.')
      : E.right(noVerdictFilter)
  const { projections } = context
  const found = resolveSubscriber(projections, subscriber, bus.id)
  if (E.isRight(found))
    return E.right(byVerdict(context, { given: subscriber, resource: found.right }, follows, verdict))
  const elsewhere = resolveSubscriber(projections, subscriber)
  return E.isRight(elsewhere)
    ? refuse(
        'InvalidInput',
        `${elsewhere.right.arn} ${elsewhere.right.kind === 'pipe' ? 'does not read' : `is not a ${identityOf(elsewhere.right).kind} of`} ${bus.arn}.`,
      )
    : found
}

const planOf = async (context: QueryContext, request: EventsRequest): Promise<Result<Plan>> => {
  const { projections, nowMs } = context
  const asked = periodOf(request, nowMs)
  if (E.isLeft(asked)) return asked
  const found = resolveBusOrArchive(projections, request.bus)
  if (E.isLeft(found)) return found
  const bus = found.right
  const fits = criteriaOf(request)
  if (E.isLeft(fits)) return fits
  const after = request.after === undefined ? E.right(-1) : await sequenceOf(context, bus, request.after)
  if (E.isLeft(after)) return after

  const canGrow = isLive(bus) && (asked.right.untilMs ?? Infinity) > nowMs
  const follows = request.follow === true && canGrow
  const filterByVerdict = verdictFilterOf(context, bus, request, follows)
  if (E.isLeft(filterByVerdict)) return filterByVerdict
  const startsNow = follows && request.since === undefined && request.after === undefined
  const afterSequence = startsNow ? projections.deliveryView.publishedBeforeSequence(bus.id) - 1 : after.right
  return E.right({
    bus,
    period: asked.right,
    afterSequence,
    fits: fits.right,
    filterByVerdict: filterByVerdict.right,
    follows,
  })
}

/** Makes a search of a bus's events. It plans the request, and then yields rows from reads that mark damaged records. */
export const plannedSearch = <Request extends EventsRequest, Row>(
  shape: Shape<Request>,
  rowsOf: (checks: HashChecks, request: Request, plan: Plan) => AsyncIterable<Row>,
): Search<Request, Row> => ({
  request: shape,
  async ask(context, request) {
    const plan = await planOf(context, request)
    return E.isLeft(plan)
      ? plan
      : E.right(rowsOf(withHashChecks(context, { givesUnreadable: true }), request, plan.right))
  },
})
