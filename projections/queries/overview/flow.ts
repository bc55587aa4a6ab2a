// Counts what happened to a subscriber's deliveries between two times, as the difference of two running totals.
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { DeliveryTotals } from '../../delivery/count-history.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf, subscriptionsOf } from '../context/resolve-name.js'

/** Totals over a period. They do not fall when an event is redriven or dismissed. */
export interface Flow {
  /** Events that passed the filters. A redrive is not a match. */
  readonly matched: number
  readonly delivered: number
  readonly failedAttempts: number
  /** Deliveries that were dead-lettered, dropped or expired. */
  readonly lost: number
}

export interface Interval extends Flow {
  /** How many deliveries were open at the end of the interval. */
  readonly backlog: number
}

type Counts = Omit<DeliveryTotals, 'oldestMs' | 'retries'>

const NOTHING_YET: Counts = { open: 0, failedAttempts: 0, redriven: 0, ends: {} }

/** Derives the flow from running totals. Every delivery is open or has ended, and a match or a redrive opened it. */
export const flowOf = ({ open, ends, redriven, failedAttempts }: Counts = NOTHING_YET): Flow => ({
  matched: Object.values(ends).reduce((sum, ended) => sum + ended, open - redriven),
  delivered: ends.delivered ?? 0,
  failedAttempts,
  lost: (ends['dead-lettered'] ?? 0) + (ends.dropped ?? 0) + (ends.expired ?? 0),
})

const flowBetween = (earlier: Flow, later: Flow): Flow => ({
  matched: later.matched - earlier.matched,
  delivered: later.delivered - earlier.delivered,
  failedAttempts: later.failedAttempts - earlier.failedAttempts,
  lost: later.lost - earlier.lost,
})

export const sumOf = (flows: readonly Flow[]): Flow => {
  const total = (name: keyof Flow) => flows.reduce((sum, flow) => sum + flow[name], 0)
  return {
    matched: total('matched'),
    delivered: total('delivered'),
    failedAttempts: total('failedAttempts'),
    lost: total('lost'),
  }
}

/** The time up to which the subscriber's deliveries have aged out, or 0 if none have. */
export const settledMsOf = ({ projections }: QueryContext, resource: ResourceEntry): number =>
  projections.streams.truncationOf(streams.deliveries(busIdOf(resource))).settledMs

/** Returns a function that gives the running totals at a time. A rule's are those of every target that it has had. */
const totalsOf = (context: QueryContext, resource: ResourceEntry) => {
  const { projections } = context
  const subscriptions = subscriptionsOf(projections, resource)
  const settledMs = settledMsOf(context, resource)
  return (timeMs: number): Interval => {
    const all = subscriptions.map(({ id }) =>
      projections.countHistory.at(busIdOf(resource), id, Math.max(timeMs, settledMs)),
    )
    return { ...sumOf(all.map((each) => flowOf(each))), backlog: all.reduce((sum, each) => sum + (each?.open ?? 0), 0) }
  }
}

/** The flow from `sinceMs` through `untilMs`. What has aged out is not counted. */
export const flowIn = (context: QueryContext, resource: ResourceEntry, sinceMs: number, untilMs: number): Flow => {
  const totalsAt = totalsOf(context, resource)
  return flowBetween(totalsAt(sinceMs - 1), totalsAt(untilMs))
}

/** The flow in steps, the last of which may be short. It costs one look-up a step, however many events there were. */
export const intervalsIn = (
  context: QueryContext,
  resource: ResourceEntry,
  sinceMs: number,
  untilMs: number,
  stepMs: number,
): Interval[] => {
  const intervals: Interval[] = []
  const totalsAt = totalsOf(context, resource)
  let earlier = totalsAt(sinceMs - 1)
  for (let startMs = sinceMs; startMs <= untilMs; startMs += stepMs) {
    const later = totalsAt(Math.min(startMs + stepMs - 1, untilMs))
    intervals.push({ ...flowBetween(earlier, later), backlog: later.backlog })
    earlier = later
  }
  return intervals
}

/** The time at which a chart ends: now, or the last record in those streams if no server is delivering. */
export const presentMsOf = ({ projections, nowMs }: QueryContext, streamNames: readonly string[]): number => {
  if (projections.server().state === 'running' && !projections.isHeld()) return nowMs
  return streamNames.reduce((lastMs, name) => Math.max(lastMs, projections.streams.headOf(name).timeMs), 0) || nowMs
}
