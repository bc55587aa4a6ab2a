// What `show` says of a local subscriber beyond Describe: its filter versions, filter quota, backlog and counts.
import type { DeliveryEnd } from '../../../domain/delivery/events.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import type { Filters } from '../../../domain/aggregates/subscriber/events.js'
import { FILTER_CHANGES_MAX, filterQuota } from '../../../domain/aggregates/subscriber/filter-quota.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Projections } from '../../projections.js'
import { totalOf } from '../../delivery/retries.js'
import type { QueryContext } from '../context/query.js'
import { iso, isoIfAny } from '../context/time.js'
import { actorOf, type ResourceVersion } from '../readers/versions.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'

export interface FilterVersion {
  readonly version: number
  /** When the call that started it was accepted. */
  readonly since: string
  readonly by: string
  readonly caller?: Caller
  /** The latest wording. Rewriting the filters without changing their meaning makes no new version. */
  readonly filters: Filters
}

export interface DeliveryStatus {
  readonly filterVersion: number
  readonly filterVersions: readonly FilterVersion[]
  /** The changes in the 24 hours before. `nextFreeAt` is when the oldest of them stops counting. */
  readonly filterChanges: { readonly used: number; readonly limit: number; readonly nextFreeAt: string | null }
  /** This and `counts` are absent for a time whose deliveries have aged out. */
  readonly backlog?: {
    readonly size: number
    /** How many of them have failed and will be tried again. */
    readonly retrying: number
    readonly ageMs: number
    readonly oldestPublishedAt?: string
  }
  /** The totals since the subscriber's creation. A redriven event is counted again when it ends again. */
  readonly counts?: Readonly<Record<DeliveryEnd | 'failedAttempts' | 'redriven', number>>
}

const NO_ENDS: Record<DeliveryEnd, 0> = {
  delivered: 0,
  'dead-lettered': 0,
  dropped: 0,
  skipped: 0,
  expired: 0,
  abandoned: 0,
  returned: 0,
  erased: 0,
}

const filterVersionsIn = (versions: readonly ResourceVersion<Subscriber>[]): FilterVersion[] => {
  const byNumber = new Map<number, FilterVersion>()
  for (const { state, sinceMs, last } of versions) {
    const { filterVersion: version, filters } = state
    byNumber.set(version, {
      version,
      since: iso(sinceMs),
      by: actorOf(last),
      caller: last.caller,
      ...byNumber.get(version),
      filters,
    })
  }
  return [...byNumber.values()]
}

/** The projection knows only the present. For a past moment, the stream was folded in the same way up to then. */
export const filterQuotaOf = ({ projections, nowMs }: QueryContext, subscriber: Subscriber, atMs = nowMs) => {
  const { id, filterChangeTimes } = subscriber
  const { used, nextFreeMs } =
    atMs === nowMs ? projections.filterChanges.quotaOf(id, nowMs) : filterQuota(filterChangeTimes, atMs)
  return { used, nextFreeAt: isoIfAny(nextFreeMs) ?? null }
}

export const filteringOf = (context: QueryContext, versions: readonly ResourceVersion<Subscriber>[], atMs: number) => ({
  filterVersion: versions.at(-1)!.state.filterVersion,
  filterVersions: filterVersionsIn(versions),
  filterChanges: { ...filterQuotaOf(context, versions.at(-1)!.state, atMs), limit: FILTER_CHANGES_MAX },
})

export const countsAt = (
  { countHistory }: Projections,
  { id, busId }: Subscription,
  atMs: number,
): Pick<DeliveryStatus, 'backlog' | 'counts'> => {
  const totals = countHistory.at(busId, id, atMs)
  if (!totals) return {}
  const { open, oldestMs, ends, failedAttempts, redriven, retries } = totals
  const age = oldestMs === undefined ? { ageMs: 0 } : { ageMs: atMs - oldestMs, oldestPublishedAt: iso(oldestMs) }
  return {
    backlog: { size: open, retrying: totalOf(retries), ...age },
    counts: { ...NO_ENDS, ...ends, failedAttempts, redriven },
  }
}

/** Returns the revision that delivery had applied by `atMs`. A propagation delay puts it behind Describe. */
export const appliedRevisionAt = ({ recordIndex, streams }: Projections, { id, state }: Subscription, atMs: number) => {
  const applied = recordIndex.appliedTo(id).findLast(({ timeMs }) => timeMs <= atMs) ?? streams.snapshotProgressOf(id)
  return !applied || state === 'withdrawn' ? Infinity : applied.revision
}
