// The `activity` query gives the counts of a subscriber, a rule or a pipe over time, for a chart.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { structure } from '../../../domain/aws/shape.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../domain/support/time.js'
import type { QueryContext, Query } from '../context/query.js'
import { busIdOf, fullNameOf, resolveSubscriber, subscriptionsOf } from '../context/resolve-name.js'
import { periodOf } from '../context/period.js'
import { moment, resourceName } from '../context/request-fields.js'
import { iso, pastTimeOf } from '../context/time.js'
import { flowIn, intervalsIn, presentMsOf, settledMsOf, type Flow, type Interval } from './flow.js'

const INTERVALS_MAX = 120

const ROUND_STEPS_MS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND_MS, MINUTE_MS].flatMap((unitMs) => [1, 2, 5, 10, 15, 30].map((units) => units * unitMs)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR_MS),
]

const ActivityRequest = structure(
  { subscriber: resourceName },
  {
    since: moment,
    until: moment,
    /** Ends `total` at this time, and leaves the intervals as they are. */
    at: moment,
  },
)
type ActivityRequest = t.TypeOf<typeof ActivityRequest>

export interface Activity {
  readonly subscriber: string
  readonly subscriberArn: string
  /** The start of the first interval. It is a multiple of `stepMs`, so intervals stay put as time passes. */
  readonly since: string
  readonly until: string
  readonly stepMs: number
  readonly intervals: readonly Interval[]
  readonly total: Flow
  readonly notes: readonly string[]
}

const stepFor = (spanMs: number): number =>
  ROUND_STEPS_MS.find((stepMs) => spanMs <= stepMs * INTERVALS_MAX) ??
  Math.ceil(spanMs / INTERVALS_MAX / DAY_MS) * DAY_MS

const activityOf = (context: QueryContext, request: ActivityRequest): Result<Activity> => {
  const period = periodOf(request, context.nowMs)
  if (E.isLeft(period)) return period
  const found = resolveSubscriber(context.projections, request.subscriber)
  if (E.isLeft(found)) return found
  const [asked, resource] = [period.right, found.right]
  if (resource.imported)
    return refuse('InvalidState', `${fullNameOf(resource)} runs on AWS, so its deliveries were not seen.`)
  const settledMs = settledMsOf(context, resource)
  const presentMs = presentMsOf(context, [resource.stream, streams.deliveries(busIdOf(resource))])
  const lastMs = Math.min(asked.untilMs ?? (asked.sinceMs ? Infinity : presentMs), context.nowMs)
  const firstMs = Math.min(asked.sinceMs ?? Math.max(resource.createdMs, settledMs), lastMs)
  const stepMs = stepFor(lastMs - firstMs)
  const sinceMs = Math.floor(firstMs / stepMs) * stepMs
  const countedMs = Math.max(sinceMs - 1, Math.min(lastMs, pastTimeOf(request.at, context.nowMs)))
  return E.right({
    subscriber: fullNameOf(resource),
    subscriberArn: resource.arn,
    since: iso(sinceMs),
    until: iso(lastMs),
    stepMs,
    intervals: intervalsIn(context, resource, sinceMs, lastMs, stepMs),
    total: flowIn(context, resource, sinceMs, countedMs),
    notes: [
      ...(settledMs >= Math.max(sinceMs, resource.createdMs)
        ? [`Deliveries up to ${iso(settledMs)} have aged out.`]
        : []),
      ...(subscriptionsOf(context.projections, resource).length > 1
        ? ['An event is counted once for each target.']
        : []),
    ],
  })
}

/** Without `since` and `until`, it covers all that is retained of the subscriber's life. */
export const activity: Query<ActivityRequest, Activity> = {
  request: ActivityRequest,
  ask: (context, request) => Promise.resolve(activityOf(context, request)),
}
