import {
  countFilterChange,
  filterQuota,
  type FilterChangeTimes,
} from '../../domain/aggregates/subscriber/filter-quota.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { projection } from '../projection.js'
import type { Tables } from '../tables/tables.js'

/**
 * Counts each subscriber's filter changes against the quota of 24 in any 24 hours.
 *
 * This projection only reports the count. The decider refuses the 25th change from the times in its own state, so that
 * its rule depends on nothing but its own stream. Both fold with `countFilterChange`, so they cannot count differently.
 */
export const createFilterChanges = (tables: Tables) => {
  // A deleted subscriber can still be investigated, so its row stays, and the table is kept off the heap.
  const times = tables.paged<string, FilterChangeTimes>('filter-changes')
  const timesOf = (subscriberId: string): FilterChangeTimes => times.get(subscriberId) ?? []

  return projection({
    name: 'filter-changes',

    on: {
      subscriber({ stream, event, timeMs }) {
        if (event.type !== 'SubscriberFiltersChanged') return
        const subscriberId = idOf(stream)
        times.set(subscriberId, countFilterChange(timesOf(subscriberId), timeMs))
      },
    },

    /** Returns how much of the quota is used. No domain event marks a change's expiry, so the caller gives the time. */
    quotaOf: (subscriberId: string, nowMs: number) => filterQuota(timesOf(subscriberId), nowMs),
  })
}
