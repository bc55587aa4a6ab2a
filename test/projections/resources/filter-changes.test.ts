import { expect, test } from 'vitest'
import { filterQuota } from '../../../domain/aggregates/subscriber/filter-quota.js'
import { evolve } from '../../../domain/aggregates/subscriber/state.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { createFilterChanges } from '../../../projections/resources/filter-changes.js'
import { create, HOUR_MS } from '../../domain/aggregates/subscriber/given.js'

const recorded = (event, hour, id = 'orders') => ({ stream: streams.subscriber(id), event, timeMs: hour * HOUR_MS })
const created = (hour) => recorded(create().right[0], hour)
const changed = (hour, id) => recorded({ type: 'SubscriberFiltersChanged' }, hour, id)

/** Gives each domain event to a new projection on the same tables, so that no state can be kept outside them. */
const project = (...history) => {
  const tables = createMemoryTables()
  for (const each of history) createFilterChanges(tables).on.subscriber(each)
  return createFilterChanges(tables)
}

test('a filter change counts for 24 hours', () => {
  const { quotaOf } = project(created(0), changed(1), changed(2))
  expect(quotaOf('orders', 25 * HOUR_MS - 1)).toEqual({ used: 2, nextFreeMs: 25 * HOUR_MS })
  expect(quotaOf('orders', 25 * HOUR_MS)).toEqual({ used: 1, nextFreeMs: 26 * HOUR_MS })
  expect(quotaOf('orders', 26 * HOUR_MS)).toEqual({ used: 0 })
})

test('creating a subscriber and rewording its filters are free', () => {
  const { quotaOf } = project(created(0), recorded({ type: 'SubscriberFiltersReworded' }, 1))
  expect(quotaOf('orders', HOUR_MS)).toEqual({ used: 0 })
})

test('each subscriber has its own count', () => {
  const { quotaOf } = project(changed(1, 'orders'), changed(2, 'refunds'), changed(3, 'orders'))
  expect(['orders', 'refunds', 'audit'].map((id) => quotaOf(id, 3 * HOUR_MS).used)).toEqual([2, 1, 0])
})

test('a deleted subscriber keeps its count', () => {
  const { quotaOf } = project(created(0), changed(1), recorded({ type: 'SubscriberDeleted' }, 2))
  expect(quotaOf('orders', 3 * HOUR_MS).used).toBe(1)
})

test('the projection and the aggregate agree after every domain event', () => {
  const history = [created(0), ...Array.from({ length: 40 }, (_, index) => changed(index + 1))]
  let subscriber
  for (const [index, { event, timeMs }] of history.entries()) {
    subscriber = evolve(subscriber, event, timeMs)
    const { quotaOf } = project(...history.slice(0, index + 1))
    expect(quotaOf('orders', timeMs)).toEqual(filterQuota(subscriber.filterChangeTimes, timeMs))
  }
})
