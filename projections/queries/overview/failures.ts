// The `failures` query groups the deliveries that went wrong by subscriber and cause.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import { isOfDelivery } from '../../../domain/catalogue.js'
import { sequencesIn } from '../../../domain/delivery/events.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ErrorCode } from '../../../domain/targets/attempt-result.js'
import { formatSequence } from '../../../domain/publishing/sequence.js'
import { FAILED_ENDS, type RedrivableDelivery } from '../../delivery/redrivable.js'
import { readBackwards, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext, Query } from '../context/query.js'
import { explain } from '../explain/explain.js'
import { busIdOf, fullNameOf, permanentNameOf, referenceTo, resolveSubscriber } from '../context/resolve-name.js'
import { isInPeriod, periodOf, type Period } from '../context/period.js'
import { moment, resourceName } from '../context/request-fields.js'
import { iso } from '../context/time.js'
import { redrivableFromMs } from '../undelivered/choosing.js'
import { formerTargetsOf, recipientOf, withReplaced } from '../undelivered/replacements.js'
import { lossesOf, undeliveredOf } from '../undelivered/summary.js'
import { flowIn, flowOf, settledMsOf, type Flow } from './flow.js'
import {
  currentSubscription,
  currentSubscriptions,
  type OwnedSubscription,
  identityOf,
  type SubscriptionIdentity,
} from '../readers/subscriptions.js'
import { RETURN_SHOWN_MS } from './status.js'

const PAGE = 2000
const GROUPS_MAX = 50
/** The search for a past group's oldest retry reads at most this many records, and then takes the oldest so far. */
const RECORDS_SEARCHED_MAX = 2000

const FailuresRequest = structure(
  {},
  {
    subscriber: resourceName,
    /** Bounds on when a delivery ended, as for a redrive. Retries are counted as they were at `until`. */
    since: moment,
    until: moment,
  },
)
type FailuresRequest = t.TypeOf<typeof FailuresRequest>

export interface FailureGroup extends SubscriptionIdentity {
  readonly subscriber: string
  readonly subscriberArn: string
  readonly reference: string
  readonly busArn?: string
  /** A name that stays this subscription's, even if it is replaced while the user decides what to do. */
  readonly permanentName: string
  /** The permanent name of the bus or the pipe that holds its events. */
  readonly log: string
  /**
   * `retrying` deliveries had not ended, and `gone` ones are no longer kept. `returned` ones failed, and were left in a
   * pipe's queue, which has not given them again. A redrive can send the others.
   */
  readonly verdict: RedrivableDelivery['end'] | 'retrying' | 'returned' | 'gone'
  readonly code?: ErrorCode
  readonly count: number
  /** When the first and the last ended. For retries, when the example was published and when they were counted. */
  readonly firstAt: string
  readonly lastAt: string
  /** The last of them to end, or the oldest that is still being retried, and what `explain` says of it. */
  readonly example?: { readonly eventId: string; readonly reason: string }
  /** Why they are `gone`, in the overview's words. */
  readonly message?: string
  /** Set if nothing can be sent to the subscriber again. If it was `replaced`, a redrive sends to its replacement. */
  readonly withdrawn?: OwnedSubscription['withdrawal']
}

export interface Failures {
  /** These count every group, listed or not. Without a period, the first two are the overview's. */
  readonly undelivered: number
  readonly retrying: number
  readonly skipped: number
  /** Without a period, it covers the last hour. */
  readonly returned: number
  /** What happened in the period, whatever was done about it since. Unlike the overview's, it covers replaced targets. */
  readonly total: Pick<Flow, 'failedAttempts' | 'lost'>
  /** The largest first, with the skipped ones after all the others. */
  readonly groups: readonly FailureGroup[]
  readonly moreGroups: number
  readonly notes: readonly string[]
}

interface Group extends Pick<FailureGroup, 'verdict' | 'code' | 'message'> {
  readonly resource: ResourceEntry
  count: number
  firstMs: number
  lastMs: number
  exampleSequence?: number
}

/** The saved counts answer for an earlier time, so a link to a past period keeps showing what was being retried. */
const retryGroups = ({ projections, nowMs }: QueryContext, resource: ResourceEntry, untilMs: number): Group[] => {
  const counts =
    untilMs === nowMs
      ? projections.deliveries.retryCountsOf(resource.id)
      : projections.countHistory.at(busIdOf(resource), resource.id, untilMs)?.retries
  return (Object.entries(counts ?? {}) as [ErrorCode, number][]).map(([code, count]) => {
    const oldest = projections.deliveries.oldestRetriedOf(resource.id, code)
    const example = oldest && oldest.ingestedMs <= untilMs ? oldest : undefined
    const times = { firstMs: example?.ingestedMs ?? untilMs, lastMs: untilMs }
    return { resource, verdict: 'retrying', code, count, ...times, exampleSequence: example?.sequence }
  })
}

/** Events that are no longer kept still make a subscriber failing, so they are listed although nothing can be done. */
const goneGroups = (
  { projections, nowMs }: QueryContext,
  resource: ResourceEntry,
  period: Required<Period>,
): Group[] => {
  const { id } = resource
  const busId = busIdOf(resource)
  return lossesOf(projections, { id, busId }, undeliveredOf(projections, busId, id, nowMs), nowMs)
    .filter(({ firstMs, lastMs }) => firstMs <= period.untilMs && period.sinceMs <= lastMs)
    .map((loss) => ({ resource, verdict: 'gone', ...loss }))
}

type Ended = Pick<RedrivableDelivery, 'code' | 'sequence' | 'endedMs'> & { readonly end: Group['verdict'] }

/** Groups a subscription's ends by their kind and their code. */
const createGroups = (resource: ResourceEntry) => {
  const groups = new Map<string, Group>()
  const add = ({ end, code, sequence, endedMs }: Ended): void => {
    const key = `${end} ${code}`
    const group = groups.get(key) ?? { resource, verdict: end, code, count: 0, firstMs: endedMs, lastMs: endedMs }
    if (group.count++ === 0) groups.set(key, group)
    group.firstMs = Math.min(group.firstMs, endedMs)
    if (endedMs >= group.lastMs) [group.lastMs, group.exampleSequence] = [endedMs, sequence]
  }
  return { groups, add }
}

const returnedGroups = async (context: QueryContext, resource: ResourceEntry, period: Required<Period>) => {
  const { groups, add } = createGroups(resource)
  let count = 0
  for (const { failedMs, ...message } of context.projections.sourceReads.failedSince(resource.id, period.sinceMs)) {
    if (failedMs > period.untilMs) break
    add({ ...message, end: 'returned', endedMs: failedMs })
    if (++count % PAGE === 0) await context.pause()
  }
  return [...groups.values()]
}

const endedGroups = async (context: QueryContext, resource: ResourceEntry, period: Period): Promise<Group[]> => {
  const { projections } = context
  const { groups, add } = createGroups(resource)
  const fromMs = redrivableFromMs(context, busIdOf(resource), resource.id)
  const belowSequence = projections.deliveryView.publishedBeforeSequence(busIdOf(resource))
  for (let from = 0; from < belowSequence;) {
    const page = projections.redrivableDeliveries.from(resource.id, from, PAGE)
    for (const delivery of page)
      if (delivery.ingestedMs >= fromMs(delivery) && isInPeriod(period, delivery.endedMs)) add(delivery)
    from = (page.at(-1)?.sequence ?? belowSequence) + 1
    context.progress(Math.min(from, belowSequence), belowSequence)
    await context.pause()
  }
  return [...groups.values()]
}

/**
 * Finds the oldest event of a group that was being retried at a past time. The projections know only the deliveries
 * that are still open, so it reads the deliveries stream backwards from that time.
 */
const oldestRetriedThen = async (context: QueryContext, group: Group): Promise<number | undefined> => {
  const { resource, code, count, lastMs, exampleSequence } = group
  const stream = streams.deliveries(busIdOf(resource))
  const retained = retainedIn(context, stream)
  const below = await revisionAtTime(context, stream, retained, lastMs + 1)
  const from = Math.max(retained.from, below - RECORDS_SEARCHED_MAX)
  const seen = new Set<number>()
  let [found, oldest] = [0, Infinity]
  for await (const recorded of readBackwards(context, stream, { from, below })) {
    if (!isOfDelivery(recorded)) continue
    const { event } = recorded
    if (!('subscriberId' in event) || event.subscriberId !== resource.id) continue
    if (event.type === 'DeliveryAttemptsFailed')
      for (const attempt of event.attempts.toReversed()) {
        if (attempt.code === code && !seen.has(attempt.sequence))
          [found, oldest] = [found + 1, Math.min(oldest, attempt.sequence)]
        seen.add(attempt.sequence)
      }
    else if (event.type === 'DeliveryAttemptsSucceeded' || event.type === 'DeliveriesEnded')
      for (const sequence of sequencesIn(event)) seen.add(sequence)
    if (found >= count) return oldest
  }
  return found > 0 ? Math.min(oldest, exampleSequence ?? oldest) : exampleSequence
}

/** Returns a group's example, and for a past group of retries the time at which that event was published. */
const exampleOf = async (context: QueryContext, group: Group): Promise<Partial<FailureGroup>> => {
  const isPastRetry = group.verdict === 'retrying' && group.lastMs < context.nowMs
  const sequence = isPastRetry ? await oldestRetriedThen(context, group) : group.exampleSequence
  if (sequence === undefined) return {}
  const explained = await explain.ask(context, { event: formatSequence(sequence), subscriber: group.resource.id })
  const { event, subscribers: [outcome] = [] } = E.isRight(explained) ? explained.right : {}
  if (!event || !outcome) return {}
  if (!isPastRetry) return { example: { eventId: event.id, reason: outcome.reason } }
  // `explain` gives the present reason, which may no longer mention the failure.
  const attempt = outcome.timeline.findLast(({ type, time }) => type === 'attempt' && Date.parse(time) <= group.lastMs)
  const reason =
    attempt && outcome.verdict !== 'retrying' ? `${attempt.text} Since then: ${outcome.reason}` : outcome.reason
  return { firstAt: event.time, example: { eventId: event.id, reason } }
}

const withdrawalOf = ({ projections }: QueryContext, resource: ResourceEntry): FailureGroup['withdrawn'] => {
  if (resource.deletedMs === undefined) return currentSubscription(projections, resource)?.withdrawal
  return recipientOf(projections, resource) ? 'replaced' : resource.ownerId ? 'removed' : 'deleted'
}

const shownGroup = async (context: QueryContext, group: Group): Promise<FailureGroup> => {
  const { resource, firstMs, lastMs, exampleSequence, ...cause } = group
  return {
    subscriber: fullNameOf(resource),
    ...identityOf(resource),
    subscriberArn: resource.arn,
    reference: referenceTo(context.projections, resource),
    busArn: resource.busArn,
    permanentName: permanentNameOf(resource),
    log: permanentNameOf(context.projections.directory.byId(busIdOf(resource))!),
    ...cause,
    firstAt: iso(firstMs),
    lastAt: iso(lastMs),
    ...(await exampleOf(context, group)),
    withdrawn: withdrawalOf(context, resource),
  }
}

const inOrder = (a: Group, b: Group): number =>
  Number(a.verdict === 'skipped') - Number(b.verdict === 'skipped') || b.count - a.count

/** Lists what a redrive would choose from, and whatever else makes a subscriber failing or retrying. */
export const failures: Query<FailuresRequest, Failures> = {
  request: FailuresRequest,
  async ask(context, request) {
    const { projections, nowMs } = context
    const asked = periodOf(request, nowMs)
    if (E.isLeft(asked)) return asked
    const period = { sinceMs: asked.right.sinceMs ?? 0, untilMs: Math.min(asked.right.untilMs ?? nowMs, nowMs) }
    const hasPeriod = request.since !== undefined || request.until !== undefined
    const named = request.subscriber && resolveSubscriber(projections, request.subscriber)
    if (named && E.isLeft(named)) return named
    const current = named ? [] : currentSubscriptions(projections)
    const chosen = named
      ? withReplaced(projections, named.right)
      : [...current, ...current.flatMap(({ id }) => formerTargetsOf(projections, id))]

    const all: Group[] = []
    const total = { failedAttempts: 0, lost: 0 }
    let agedOutMs = 0
    for (const { id } of chosen) {
      await context.pause()
      const resource = projections.directory.byId(id)
      const progress = projections.deliveries.progressIfAny(id)
      if (!resource || !progress) continue
      const sinceCreation = flowOf(progress)
      const hasRedrivableEnds = sinceCreation.lost > 0 || progress.ends.skipped !== undefined
      if (!hasRedrivableEnds && sinceCreation.failedAttempts === 0) continue
      const flow = hasPeriod ? flowIn(context, resource, period.sinceMs, period.untilMs) : sinceCreation
      total.failedAttempts += flow.failedAttempts
      total.lost += flow.lost
      const settledMs = settledMsOf(context, resource)
      if (hasPeriod && settledMs >= Math.max(period.sinceMs, resource.createdMs))
        agedOutMs = Math.max(agedOutMs, settledMs)
      all.push(...retryGroups(context, resource, period.untilMs), ...goneGroups(context, resource, period))
      const returnPeriod = hasPeriod ? period : { ...period, sinceMs: nowMs - RETURN_SHOWN_MS }
      if (progress.ends.returned) all.push(...(await returnedGroups(context, resource, returnPeriod)))
      if (hasRedrivableEnds) all.push(...(await endedGroups(context, resource, period)))
    }

    const countOf = (...verdicts: Group['verdict'][]): number =>
      all.reduce((sum, { verdict, count }) => sum + (verdicts.includes(verdict) ? count : 0), 0)
    const groups: FailureGroup[] = []
    for (const group of all.sort(inOrder).slice(0, GROUPS_MAX)) groups.push(await shownGroup(context, group))
    return E.right({
      undelivered: countOf(...FAILED_ENDS),
      retrying: countOf('retrying'),
      skipped: countOf('skipped'),
      returned: countOf('returned'),
      total,
      groups,
      moreGroups: all.length - groups.length,
      notes:
        agedOutMs > 0
          ? [`Deliveries up to ${iso(agedOutMs)} have aged out. Of that time, only undelivered events are counted.`]
          : [],
    })
  },
}
