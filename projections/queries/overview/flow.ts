// What happened to a subscriber's deliveries between two times, as the difference of two tallies.
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { DeliveryTotals } from '../../delivery/count-history.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf } from '../context/resolve-name.js'

/** Totals over a time. They do not fall when an event is redriven or dismissed. */
export interface Flow {
  /** Let through by the filters. A redrive is not a match. */
  readonly matched: number
  readonly delivered: number
  readonly failedAttempts: number
  /** Deliveries that ended badly: they were dead-lettered, dropped or expired. */
  readonly lost: number
}

export interface Interval extends Flow {
  /** Open deliveries at its end. */
  readonly backlog: number
}

type Counts = Omit<DeliveryTotals, 'oldestMs' | 'retries'>

const NOTHING_YET: Counts = { open: 0, failedAttempts: 0, redriven: 0, ends: {} }

/** Every delivery is open or has ended, and a match opened it unless a redrive did. */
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

/** Up to this time the subscriber's deliveries have aged out. 0 if none have. */
export const settledMsOf = ({ projections }: QueryContext, resource: ResourceEntry): number =>
  projections.streams.cutOf(streams.deliveries(busIdOf(resource))).settledMs

export const tallyAt = (context: QueryContext, resource: ResourceEntry, timeMs: number): DeliveryTotals | undefined =>
  context.projections.countHistory.at(busIdOf(resource), resource.id, Math.max(timeMs, settledMsOf(context, resource)))

/** From `sinceMs` through `untilMs`. What has aged out is not counted. */
export const flowIn = (context: QueryContext, resource: ResourceEntry, sinceMs: number, untilMs: number): Flow =>
  flowBetween(flowOf(tallyAt(context, resource, sinceMs - 1)), flowOf(tallyAt(context, resource, untilMs)))

/** The same in steps, the last of which may be short. It costs one look-up a step, however many events there were. */
export const intervalsIn = (
  context: QueryContext,
  resource: ResourceEntry,
  sinceMs: number,
  untilMs: number,
  stepMs: number,
): Interval[] => {
  const intervals: Interval[] = []
  let earlier = flowOf(tallyAt(context, resource, sinceMs - 1))
  for (let startMs = sinceMs; startMs <= untilMs; startMs += stepMs) {
    const tally = tallyAt(context, resource, Math.min(startMs + stepMs - 1, untilMs))
    const later = flowOf(tally)
    intervals.push({ ...flowBetween(earlier, later), backlog: tally?.open ?? 0 })
    earlier = later
  }
  return intervals
}

/** Now, unless no server is delivering. Such a ledger is looked at as of the last thing done in those streams. */
export const presentMsOf = ({ projections, nowMs }: QueryContext, streamNames: readonly string[]): number => {
  if (projections.server().state === 'running' && !projections.isHeld()) return nowMs
  return streamNames.reduce((lastMs, name) => Math.max(lastMs, projections.streams.headOf(name).timeMs), 0) || nowMs
}
