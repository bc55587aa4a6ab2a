import { expect, test } from 'vitest'
import { held, HOUR, numbers, SECOND } from '../../support/scene.js'
import { startCluster } from './cluster.js'

/** Fifty events have failed, and each is to be retried in half a minute, with a minute to live. */
const startRetrying = async (settings = {}) => {
  const cluster = await startCluster(['a', 'b'], settings)
  const bus = await cluster.bus('orders', { RetryPolicy: { MaxEventAgeInSeconds: 60 } })
  cluster.answer({ status: 503, retryAfter: 30 })
  await cluster.nodes.a.publish(bus.EventBusArn, ...numbers(50).map((n) => ({ n })))
  await cluster.clock.advance(SECOND)
  cluster.answer(200)
  return { cluster, bus, links: Object.values(cluster.nodes).map(({ link }) => link) }
}

const expectAllDelivered = async (cluster) => {
  await cluster.clock.advance(60 * SECOND)
  expect(await cluster.recorded('DeliveriesEnded')).toEqual([])
  expect((await cluster.recorded('DeliveryAttemptsSucceeded')).flatMap(({ event }) => event.attempts)).toHaveLength(50)
  expect(await cluster.nodes.b.inspector.verify({})).toMatchObject({ ok: true })
}

const outageMs = async (cluster) =>
  (await cluster.recorded('StoreOutageEnded')).reduce((sum, { event }) => sum + event.toMs - event.fromMs, 0)

test('a store that refuses every node ages nothing, and one node records the outage', async () => {
  const { cluster, links } = await startRetrying()
  for (const link of links) link.isAway = true
  await cluster.clock.advance(70 * SECOND)
  for (const link of links) link.isAway = false
  await expectAllDelivered(cluster)
  expect(await cluster.recorded('StoreOutageEnded')).toHaveLength(1)
  expect(await outageMs(cluster)).toBeGreaterThan(65 * SECOND)
  expect(await outageMs(cluster)).toBeLessThan(72 * SECOND)
})

test('a store that answers no node ages nothing', async () => {
  const { cluster, links } = await startRetrying()
  const silence = held()
  for (const link of links) link.gate = () => silence.answer
  await cluster.clock.advance(70 * SECOND)
  silence.release()
  await expectAllDelivered(cluster)
  expect(await outageMs(cluster)).toBeGreaterThan(60 * SECOND)
})

test('a node that alone is cut off records no outage, because the other took its bus over', async () => {
  const { cluster, bus } = await startRetrying()
  const { link } = cluster.nodes[await bus.holder()]
  link.isAway = true
  await cluster.clock.advance(HOUR / 30)
  link.isAway = false
  await expectAllDelivered(cluster)
  expect(await cluster.recorded('StoreOutageEnded')).toEqual([])
})
