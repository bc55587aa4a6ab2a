// `update`, the redrive of missed events and the rotation of signing secrets, with access keys and on several nodes.
import { expect, test } from 'vitest'
import { dataFilter, HOUR, rawEntry, SECOND } from '../../support/scene.js'
import { startCluster } from '../cluster/cluster.js'
import { allow, BILLING, startAccounts } from './accounts-fixtures.js'

const NARROW = { FilterConfiguration: dataFilter({ n: [1] }) }
const WIDEN = { set: { filter: { n: [1, 2] } } }

test("a key updates only its own subscriber, and is sent nothing that it cannot see on another's bus", async () => {
  const bus = await startAccounts()
  const { orders, billing, EventBusArn } = bus
  await bus.setPolicy(allow(BILLING, 'events:*'))
  await orders.subscribe(EventBusArn, 'own', NARROW)
  await billing.subscribe(EventBusArn, 'guest', NARROW)
  await orders.v2.putRawEvents({ EventBusArn, Entries: [rawEntry({ n: 1 }), rawEntry({ n: 2 })] })
  await bus.settle()

  const refusal = (code) => expect.objectContaining({ code })
  await expect(billing.inspector.update({ subscriber: 'own', ...WIDEN })).rejects.toEqual(refusal('ResourceNotFound'))
  await expect(bus.as('auditor').inspector.update({ subscriber: 'guest', ...WIDEN })).rejects.toEqual(
    refusal('AccessDenied'),
  )
  expect((await billing.inspector.update({ subscriber: 'guest', ...WIDEN })).applied).toBe(true)
  await expect(billing.inspector.redrive({ subscriber: 'guest', missed: true })).rejects.toEqual(
    refusal('AccessDenied'),
  )

  const { etag } = await orders.inspector.update({ subscriber: 'own', ...WIDEN, dryRun: true })
  await orders.inspector.update({ subscriber: 'own', ...WIDEN, ifMatch: etag })
  for (const redriven of [1, 0])
    expect(await orders.inspector.redrive({ subscriber: 'own', missed: true })).toMatchObject({ redriven })
})

test('of two nodes that race, one updates, and each missed event is sent once', async () => {
  const cluster = await startCluster(['a', 'b'])
  const { EventBusArn } = await cluster.bus('orders', NARROW)
  const nodes = Object.values(cluster.nodes)
  await nodes[0].publish(EventBusArn, { n: 1 }, { n: 2 })
  await cluster.clock.advance(SECOND)
  // Both decide before either has appended.
  const race = (ask) => {
    let arrived = 0
    let open
    const opened = new Promise((resolve) => (open = resolve))
    for (const { link } of nodes) link.gate = () => (++arrived >= nodes.length && open(), opened)
    return Promise.allSettled(nodes.map(({ inspector }) => ask(inspector)))
  }
  const updates = await race((inspector) => inspector.update({ subscriber: 'ship', ...WIDEN }))
  expect(updates.map(({ value, reason }) => value?.applied ?? reason.code).sort()).toEqual([
    'ConcurrentModification',
    true,
  ])
  await cluster.clock.advance(SECOND)
  const redrives = await race((inspector) => inspector.redrive({ subscriber: 'ship', missed: true }))
  expect(redrives.map(({ value }) => value.redriven).sort()).toEqual([0, 1])
  await cluster.clock.advance(SECOND)
  expect(cluster.sent.map(({ body }) => body)).toEqual(['{"n":1}', '{"n":2}'])
})

test('another node ends an overlap that a lost node began, and erases the old secret', async () => {
  const { nodes, clock, secrets, recorded } = await startCluster(['a', 'b'])
  await nodes.a.call('StartSigning', { Name: 'hook' })
  await nodes.a.call('RotateSigningSecret', { Name: 'hook', OverlapInSeconds: 600 })
  nodes.a.kill()
  const stored = async () => {
    const { secretRefs } = (await recorded('ApiDestinationSigningSet')).at(-1).event
    return Promise.all(secretRefs.map(async (ref) => (await secrets.get(ref)) !== undefined))
  }
  expect(await stored()).toEqual([true, true])
  await clock.advance(HOUR / 4)
  expect(await stored()).toEqual([true, false])
})
