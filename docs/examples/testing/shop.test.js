// node --test docs/examples/testing/shop.test.js
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createTestBus, times } from 'ledgerbus/testing'
import { filter, jsonata, openShop } from './shop.js'

const HOUR = 3600 * 1000

const open = async () => {
  const bus = await createTestBus({ seed: 1 })
  return { bus, shop: await openShop(bus.clientConfig) }
}

test('a paid order is shipped, though the partner stumbles', async () => {
  const { bus, shop } = await open()
  bus.script('partner', times(2, 503), 200)
  const id = await shop.publish({ id: 'A-1', status: 'paid' })
  await bus.clock.advance(HOUR)

  const statuses = bus.attempts.map(({ status }) => status)
  assert.deepEqual(statuses, [503, 503, 200], await bus.why(id))
  await bus.close()
})

test('the 25th filter change of a day is refused', async () => {
  const { bus, shop } = await open()
  const allow = (tenant = 0) => shop.update({ FilterConfiguration: filter({ detail: { tenant: [tenant] } }) })
  for (let tenant = 1; tenant <= 24; tenant++) await allow(tenant)

  await assert.rejects(allow(25), { name: 'LimitExceededException' })
  await allow(24) // The same filter again is free.
  await bus.clock.advance(24 * HOUR)
  await allow(25)
})

// The new events call it `state`, and keep the id under `order`.
const FilterConfiguration = filter({ detail: { state: ['PAID'] } })
const Transformer = jsonata('{ "order": $events.Data.detail.order.id }')

const bodiesAfter = async (updates = [{}]) => {
  const { bus, shop } = await open()
  await shop.update({ State: 'STOPPED' })
  await shop.publish({ id: 'old', status: 'paid' })
  for (const update of updates) await shop.update(update)
  await shop.publish({ order: { id: 'new' }, state: 'PAID' })
  await shop.update({ State: 'RUNNING' })
  await bus.clock.advance(HOUR)
  return bus.attempts.map(({ body }) => body)
}

test('changed together, each event gets the transformer that fits it', async () => {
  const bodies = await bodiesAfter([{ FilterConfiguration, Transformer }])
  assert.deepEqual(bodies, ['{"order":"old"}', '{"order":"new"}'])
})

test('changed first, the transformer spoils the waiting event', async () => {
  const bodies = await bodiesAfter([{ Transformer }, { FilterConfiguration }])
  assert.deepEqual(bodies, ['{}', '{"order":"new"}'])
})

test('an outage of an hour outlasts the default retry policy', async () => {
  const { bus, shop } = await open()
  const backAt = bus.clock.nowMs() + HOUR
  bus.script('partner', ({ at }) => (at < backAt ? 503 : 200))
  const id = await shop.publish({ id: 'A-1', status: 'paid' })
  await bus.clock.advance(2 * HOUR)

  const verdict = async () => (await bus.explain({ event: id })).subscribers[0]?.verdict
  assert.equal(await verdict(), 'dropped')

  await bus.redrive({ subscriber: 'ship' })
  await bus.settle()
  assert.equal(await verdict(), 'delivered')
})
