import { expect, test } from 'vitest'
import { CLAIM_LAPSES_AFTER_MS } from '../../../domain/aggregates/bus/claim.js'
import { waitUntil } from '../../../infrastructure/support/clock.js'
import { dataFilter, DAY, held, HOUR, numbers, rawEntry, SECOND } from '../../support/scene.js'
import { startCluster } from './cluster.js'

const othersThan = (nodes, name) => Object.entries(nodes).flatMap(([each, node]) => (each === name ? [] : [node]))
const codesOf = async (calls) => (await Promise.allSettled(calls)).map(({ reason }) => reason?.code ?? 'ok')
const verified = async ({ inspector }) => expect(await inspector.verify({})).toMatchObject({ ok: true })

test('buses are divided evenly, and one that moves to a new node is sent nothing twice', async () => {
  const cluster = await startCluster(['a'])
  const buses = [await cluster.bus('one'), await cluster.bus('two'), await cluster.bus('three')]
  cluster.answer({ status: 200, afterMs: 2 * SECOND })
  for (const [index, { EventBusArn }] of buses.entries()) await cluster.nodes.a.publish(EventBusArn, { index })
  await cluster.clock.advance(SECOND)
  await cluster.join('b')
  await cluster.join('c')
  expect(await cluster.recorded('DeliveryHandedBack')).toEqual([])

  await cluster.clock.advance(2 * SECOND)
  expect((await Promise.all(buses.map(({ holder }) => holder()))).sort()).toEqual(['a', 'b', 'c'])
  for (const [index, { EventBusArn }] of buses.entries())
    await cluster.nodes.c.publish(EventBusArn, { index: index + 3 })
  await cluster.clock.advance(5 * SECOND)
  expect(cluster.sent.map(({ body }) => JSON.parse(body).index).sort()).toEqual(numbers(6))
  await verified(cluster.nodes.b)
})

test('a caller reads its own write through a node that lags', async () => {
  const { nodes, clock } = await startCluster(['a', 'b'])
  const lag = held()
  nodes.b.link.lag = lag.answer
  const { EventBusArn } = await nodes.a.call('CreateEventBus', { Name: 'orders' })
  const asked = [nodes.b.call('DescribeEventBus', { EventBusArn }), nodes.b.inspector.show({ resource: 'orders' })]
  await clock.advance(0)
  lag.release()
  expect(await Promise.all(asked)).toMatchObject([{ Name: 'orders' }, { resource: { Name: 'orders' } }])
})

test('when the delivering node dies, another takes over within 8 seconds and keeps each group in order', async () => {
  const cluster = await startCluster(['a', 'b', 'c'])
  const { EventBusArn, holder } = await cluster.bus('orders', { Type: 'FIFO' })
  const first = await holder()
  const [survivor] = othersThan(cluster.nodes, first)
  cluster.answer(200, 'hang', 200)
  await survivor.publish(EventBusArn, ...numbers(4).map((n) => rawEntry({ n }, { EventGroupId: 'g' })))
  await cluster.clock.advance(SECOND)
  cluster.nodes[first].kill()
  await cluster.clock.advance(8 * SECOND)
  expect(cluster.sent.map(({ body }) => JSON.parse(body).n)).toEqual([0, 1, 1, 2, 3])
  expect((await cluster.recorded('DeliveryTakenOver')).at(-1).event).toMatchObject({ afterLapse: true })
  await verified(survivor)
})

test('a node that stops hands over at once, and keeps its lease while its attempts finish', async () => {
  const cluster = await startCluster(['a', 'b'], { leaseMs: SECOND })
  const { EventBusArn, holder } = await cluster.bus('orders')
  const first = await holder()
  const [other] = othersThan(cluster.nodes, first)
  cluster.answer({ status: 200, afterMs: 4 * SECOND }, 200)
  await other.publish(EventBusArn, { n: 0 })
  await cluster.clock.advance(0)
  await cluster.nodes[first].stop()
  await other.publish(EventBusArn, { n: 1 })
  await cluster.clock.advance(0)
  expect(cluster.sent.map(({ body }) => JSON.parse(body).n)).toEqual([0, 1])
  expect([await cluster.recorded('NodeLeaseLapsed'), await cluster.recorded('ServerStopped')]).toEqual([[], []])
  await other.stop()
  expect(await cluster.recorded('ServerStopped')).toHaveLength(1)
})

test('a node with a short lease waits out the longer one of another before it takes over', async () => {
  const cluster = await startCluster(['long'], { leaseMs: 20 * SECOND })
  const { holder } = await cluster.bus('orders')
  await cluster.clock.advance(5 * SECOND)
  const short = await cluster.join('short', { leaseMs: SECOND })
  await cluster.clock.advance(55 * SECOND)
  cluster.nodes.long.freeze()
  await cluster.clock.advance(20 * SECOND)
  expect([await holder(), await cluster.recorded('NodeLeaseLapsed')]).toEqual(['long', []])
  await cluster.clock.advance(10 * SECOND)
  expect(await holder()).toBe('short')
  expect(await cluster.recorded('ServerStarted')).toHaveLength(1)
  await verified(short)
})

test('a node that wakes after its lease sends and records nothing for the bus, and joins anew', async () => {
  const cluster = await startCluster(['a', 'b'])
  const { EventBusArn, holder } = await cluster.bus('orders', { Type: 'FIFO' })
  const sleeper = await holder()
  const [other] = othersThan(cluster.nodes, sleeper)
  cluster.answer({ status: 200, afterMs: SECOND }, 200)
  await other.publish(EventBusArn, ...numbers(2).map((n) => rawEntry({ n }, { EventGroupId: 'g' })))
  await cluster.clock.advance(0)
  cluster.nodes[sleeper].freeze()
  await cluster.clock.advance(10 * SECOND)
  cluster.nodes[sleeper].thaw()
  await cluster.clock.advance(10 * SECOND)

  expect(cluster.sent.map(({ node }) => node === sleeper)).toEqual([true, false, false])
  expect((await cluster.recorded('DeliveryAttemptsSucceeded')).flatMap(({ event }) => event.attempts)).toHaveLength(2)
  expect((await cluster.recorded('NodeJoined')).map(({ event }) => event.name)).toEqual(['a', 'b', sleeper])
  await verified(cluster.nodes[sleeper])
})

test.each([
  ['once that is noticed', 5000, SECOND],
  ['with the lease', 800, 0],
])('while the store is away calls fail, sending stops %s, and nobody lapses', async (_, leaseMs, lastSentMs) => {
  const cluster = await startCluster(['a', 'b'], { leaseMs })
  const { EventBusArn } = await cluster.bus('orders')
  await cluster.nodes.a.call('UpdateApiDestination', { Name: 'hook', InvocationRateLimitPerSecond: 1 })
  await cluster.nodes.a.publish(EventBusArn, ...numbers(20).map((n) => ({ n })))
  await cluster.clock.advance(0)
  const awayMs = cluster.clock.nowMs()
  for (const { link } of Object.values(cluster.nodes)) link.isAway = true
  expect(await codesOf([cluster.nodes.b.publish(EventBusArn, { n: 99 })])).toEqual(['Internal'])
  await cluster.clock.advance(60 * SECOND)
  expect(cluster.sent.at(-1).atMs - awayMs).toBe(lastSentMs)

  for (const { link } of Object.values(cluster.nodes)) link.isAway = false
  await cluster.clock.advance(30 * SECOND)
  expect(cluster.sent.map(({ body }) => JSON.parse(body).n)).toEqual(numbers(20))
  expect(await cluster.recorded('NodeLeaseLapsed')).toEqual([])
})

test('thirty filter changes raced across the nodes yield exactly 24', async () => {
  const cluster = await startCluster(['a', 'b', 'c'])
  const { SubscriberArn } = await cluster.bus('orders')
  const nodes = Object.values(cluster.nodes)
  const change = (n) =>
    nodes[n % 3].call('UpdateSubscriber', { SubscriberArn, FilterConfiguration: dataFilter({ n: [n] }) })
  const codes = await codesOf(numbers(30).map(change))
  expect(codes.filter((code) => code === 'ok')).toHaveLength(24)
  expect(new Set(codes).size).toBe(2)
})

test('quotas, client tokens and deduplication hold across nodes', async () => {
  const cluster = await startCluster(['a', 'b', 'c'], { quotas: { buses: 2 } })
  const { EventBusArn } = await cluster.bus('orders')
  const nodes = Object.values(cluster.nodes)
  const creates = nodes.map(({ call }, index) => call('CreateEventBus', { Name: `bus${index}` }))
  expect((await codesOf(creates)).sort()).toEqual(['LimitExceeded', 'LimitExceeded', 'ok'])

  const request = { ...cluster.subscriberOn(EventBusArn, 'twin'), ClientToken: 'once' }
  const twins = await Promise.all(nodes.map(({ call }) => call('CreateSubscriber', request)))
  expect(new Set(twins.map(({ SubscriberArn }) => SubscriberArn)).size).toBe(1)

  const entry = rawEntry({}, { DeduplicationId: 'same' })
  const results = await Promise.all(nodes.map(({ publish }) => publish(EventBusArn, entry)))
  expect(results.filter(({ Entries }) => Entries[0].SuccessCode === 'DEDUPLICATED')).toHaveLength(2)
})

test.each([
  ['accountEventsPerSecond', 3],
  ['busEventsPerSecond', 3],
  ['groupUnitsPerSecond', 4],
])('%s counts what every node has admitted', async (quota, perSecond) => {
  const cluster = await startCluster(['a', 'b'], { quotas: { [quota]: perSecond } })
  const { EventBusArn } = await cluster.bus('orders')
  const admitted = []
  for (const name of 'ababa')
    admitted.push(
      await cluster.nodes[name].publish(EventBusArn, rawEntry({}, { EventGroupId: 'g' })).then(
        ({ FailedEntryCount }) => FailedEntryCount === 0,
        () => false,
      ),
    )
  expect(admitted).toEqual([true, true, true, false, false])
})

test('the rate of creating subscribers counts those of every node', async () => {
  const cluster = await startCluster(['a', 'b'], { quotas: { subscriberChangesPerSecond: 2 } })
  const { EventBusArn } = await cluster.bus('orders')
  const create = (name) => codesOf([cluster.nodes.b.call('CreateSubscriber', cluster.subscriberOn(EventBusArn, name))])
  expect([await create('second'), await create('third')]).toEqual([['ok'], ['Throttling']])
})

test('nodes that share a destination split its rate', async () => {
  const cluster = await startCluster(['a', 'b'])
  const buses = [await cluster.bus('one'), await cluster.bus('two')]
  await cluster.nodes.a.call('UpdateApiDestination', { Name: 'hook', InvocationRateLimitPerSecond: 10 })
  for (const { EventBusArn } of buses) await cluster.nodes.a.publish(EventBusArn, ...numbers(30).map((n) => ({ n })))
  await cluster.clock.advance(7 * SECOND)
  const { sent } = cluster
  expect([sent.length, new Set(sent.map(({ node }) => node)).size]).toEqual([60, 2])
  expect(Math.min(...sent.slice(10).map(({ atMs }, index) => atMs - sent[index].atMs))).toBeGreaterThanOrEqual(SECOND)
})

test('a node that starts after retention has truncated the leases still knows who delivers', async () => {
  const cluster = await startCluster(['a'], { leaseMs: HOUR })
  const { EventBusArn } = await cluster.bus('orders')
  await cluster.nodes.a.publish(EventBusArn, { n: 0 })
  await cluster.clock.advance(3 * DAY)
  expect([await cluster.recorded('NodeJoined'), await cluster.recorded('DeliveryTakenOver')]).toEqual([[], []])

  const b = await cluster.join('b')
  await b.publish(EventBusArn, { n: 1 })
  await cluster.clock.advance(HOUR)
  expect(cluster.sent.map(({ node }) => node)).toEqual(['a', 'a'])
  expect(await cluster.recorded('DeliveryTakenOver')).toEqual([])
  await verified(cluster.nodes.a)
})

test.each(['a', 'b'])('node %s, which has not heard that retention was extended, drops nothing', async (stale) => {
  const cluster = await startCluster(['a', 'b'], { leaseMs: HOUR })
  const { EventBusArn } = await cluster.bus('orders')
  const [other] = othersThan(cluster.nodes, stale)
  await other.publish(EventBusArn, { n: 0 })
  await cluster.clock.advance(23 * HOUR)
  cluster.nodes[stale].link.lag = held().answer
  await other.call('UpdateEventBus', { EventBusArn, StorageConfiguration: { RetentionPeriodInDays: 30 } })
  await cluster.clock.advance(6 * HOUR)
  expect(await cluster.recorded('BusEventsPublished')).toHaveLength(1)
  expect((await cluster.recorded('StreamCut')).filter(({ event }) => event.stream !== 'nodes')).toEqual([])
})

test('idle nodes leave one truncation a day, and keep a day of their records', async () => {
  const cluster = await startCluster(['a'], { leaseMs: 2 * HOUR })
  await cluster.clock.advance(4.5 * 24 * HOUR)
  expect(await cluster.recorded('StreamCut')).toHaveLength(3)
  const [oldest] = await cluster.recorded('NodeLeaseRenewed')
  expect(Math.floor((cluster.clock.nowMs() - oldest.timeMs) / (24 * HOUR))).toBe(1)
  await verified(cluster.nodes.a)
})

test('a secret that nothing refers to is erased only once no other node can still be about to', async () => {
  const cluster = await startCluster(['a'])
  await cluster.secrets.put(new Map([['orphan', 'open-sesame']]))
  await cluster.join('b')
  await cluster.clock.advance(599 * SECOND)
  expect(await cluster.secrets.refs()).toHaveLength(2)
  await cluster.clock.advance(SECOND)
  expect(await cluster.secrets.refs()).toEqual([expect.not.stringContaining('orphan')])
})

test('a node that publishes without a pause lets another have the bus too', async () => {
  const cluster = await startCluster(['a', 'b'])
  const { nodes, clock } = cluster
  const { EventBusArn } = await nodes.a.call('CreateEventBus', { Name: 'orders' })
  // A node knows its own records at once, and has to read another's.
  nodes.a.link.appendMs = nodes.b.link.appendMs = 2
  nodes.b.link.readMs = 1
  let isBusy = true
  const busy = (async () => {
    while (isBusy) await nodes.a.publish(EventBusArn, {})
  })()
  await clock.advance(5)
  const codes = await clock.runUntil(codesOf([nodes.b.publish(EventBusArn, {})]))
  isBusy = false
  await clock.runUntil(busy)
  expect(codes).toEqual(['ok'])
  expect(nodes.b.link.conflicts).toBeLessThan(10)
})

test('a node that dies holding a stream lock holds others up only briefly', async () => {
  const { nodes, clock } = await startCluster(['a', 'b'])
  const { EventBusArn } = await nodes.a.call('CreateEventBus', { Name: 'orders' })
  void nodes.b.context.withLock(`way-events-${EventBusArn.slice(-25)}`, () => held().answer)
  await clock.advance(0)
  nodes.b.kill()
  const startedMs = clock.nowMs()
  await clock.runUntil(nodes.a.publish(EventBusArn, {}))
  expect(clock.nowMs() - startedMs).toBe(250)
})

test.each(['dies', 'is slow'])('a node starts although the one that is applying declarations %s', async (fate) => {
  const { nodes, clock, join } = await startCluster(['a'])
  const work = held()
  void nodes.a.context.withLock('declarations', () => work.answer)
  await clock.advance(0)
  if (fate === 'dies') nodes.a.kill()
  clock.at(clock.nowMs() + 20 * SECOND, () => work.release())
  const b = await clock.runUntil(join('b', { resources: { buses: [{ Name: 'declared' }] } }))
  expect(await b.call('ListEventBuses', {})).toMatchObject({ EventBuses: [{ Name: 'declared' }] })
})

test('a node that fails to start leaves no bus waiting for it', async () => {
  const cluster = await startCluster(['a'])
  const buses = [await cluster.bus('one'), await cluster.bus('two')]
  const resources = { subscribers: [cluster.subscriberOn('missing')] }
  await expect(cluster.join('b', { resources })).rejects.toThrow('does not exist')
  for (const { EventBusArn } of buses) await cluster.nodes.a.publish(EventBusArn, {})
  await cluster.clock.advance(0)
  expect(cluster.sent).toHaveLength(2)
})

test('when all nodes die, one that starts carries on with every bus', async () => {
  const cluster = await startCluster(['a', 'b'])
  const buses = [await cluster.bus('one'), await cluster.bus('two')]
  cluster.answer('hang', 'hang', 200)
  for (const { EventBusArn } of buses) await cluster.nodes.a.publish(EventBusArn, {})
  await cluster.clock.advance(0)
  for (const node of Object.values(cluster.nodes)) node.kill()
  await cluster.clock.advance(2 * DAY)
  const c = await cluster.join('c')
  await cluster.clock.advance(6 * SECOND)
  expect(cluster.sent.slice(2).map(({ node }) => node)).toEqual(['c', 'c'])
  await verified(c)
})

test('when many buses move at once to nodes of different speeds, each moves once', async () => {
  const cluster = await startCluster(['a', 'b', 'c'], { quotas: { buses: 201 } })
  const { nodes, clock } = cluster
  for (const n of numbers(201)) await nodes.a.call('CreateEventBus', { Name: `bus${n}` })
  await clock.advance(0)
  // As in KurrentDB, a node makes one append at a time.
  for (const [name, spanMs] of Object.entries({ a: 100, b: 30 })) {
    let freeMs = 0
    nodes[name].link.conflicts = 0
    nodes[name].link.gate = (stream) =>
      stream !== 'nodes' && waitUntil(clock, (freeMs = Math.max(freeMs, clock.nowMs()) + spanMs))
  }
  nodes.c.kill()
  await clock.advance(30 * SECOND)
  expect(await cluster.recorded('DeliveryTakenOver')).toHaveLength(201 + 67)
  expect([nodes.a.link.conflicts, nodes.b.link.conflicts]).toEqual([0, 0])
})

test('a create that was given up on is refused as soon as its append arrives', async () => {
  const cluster = await startCluster(['a', 'b'])
  const { nodes, clock } = cluster
  const { EventBusArn } = await cluster.bus('orders')
  const late = held()
  nodes.b.link.gate = (stream) => stream.startsWith('subscriber-') && late.answer
  const codes = codesOf([nodes.b.call('CreateSubscriber', cluster.subscriberOn(EventBusArn, 'late'))])
  await clock.advance(CLAIM_LAPSES_AFTER_MS)
  await nodes.a.call('CreateSubscriber', cluster.subscriberOn(EventBusArn, 'late'))
  late.release()
  expect(await clock.runUntil(codes)).toEqual(['ConcurrentModification'])
  await verified(nodes.b)
})

test("a node that takes locks without a pause does not crowd out another's lease", async () => {
  const cluster = await startCluster(['a', 'b'], { leaseMs: SECOND })
  const { nodes, clock } = cluster
  nodes.a.link.appendMs = nodes.b.link.appendMs = 10
  nodes.b.link.readMs = 5
  let isBusy = true
  const busy = (async () => {
    while (isBusy) await nodes.a.context.withLock('quota', async () => undefined)
  })()
  await clock.advance(3 * SECOND)
  isBusy = false
  await clock.runUntil(busy)
  expect(await cluster.recorded('NodeLeaseLapsed')).toEqual([])
})
