// Putting a wrong target right makes a new subscription, to which the old one's undelivered events can be redriven.
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createTestBus } from '../../../infrastructure/testing/index.js'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { BILLING, startAccounts } from '../api/accounts-fixtures.js'
import { DAY, held, HOUR, MINUTE, OWNERS, rawEntry, ROLE, startScene } from '../../support/scene.js'

const NO_RETRIES = { RetryPolicy: { MaxRetryAttempts: 0 } }

/** Two events have been dropped by `ship`, whose target refuses everything. */
const startMistyped = async (owner, events = [1, 2], options = {}) => {
  const scene = await startScene({ owner, retentionDays: null, ...options })
  const wrong = await scene.subscribe({ Name: 'ship', target: await scene.destination('typo', '/typo'), ...NO_RETRIES })
  scene.answer = ({ path }) => (path === '/typo' ? 404 : 200)
  const published = await scene.publish(...events)
  scene.requests.length = 0
  return Object.assign(scene, {
    wrong,
    published,
    async replace(members = {}, old = wrong) {
      await old.remove()
      const replacement = await scene.subscribe({ Name: 'ship', ...NO_RETRIES, ...members })
      await scene.settle()
      return replacement
    },
    async ask(query, request = {}) {
      const answer = await scene.inspector[query]({ subscriber: 'ship', ...request })
      await scene.clock.advance(MINUTE)
      return answer
    },
    expectSound: async () => expect(await scene.inspector.verify({})).toMatchObject({ ok: true }),
  })
}

describe.each(OWNERS)('a %s', (owner) => {
  test('is sent what its predecessor dropped, once', async () => {
    const scene = await startMistyped(owner)
    await scene.replace()
    expect(await scene.ask('redrive')).toMatchObject({ redriven: 2, inherited: 2 })
    expect(await scene.ask('redrive')).toMatchObject({ redriven: 0 })
    expect(scene.requests).toMatchObject([
      { path: '/hook', body: '1' },
      { path: '/hook', body: '2' },
    ])
    const { subscribers } = await scene.inspector.explain({ event: scene.published[0].EventId })
    expect(subscribers.find(({ targetArn }) => targetArn === scene.TargetArn)).toMatchObject({ verdict: 'delivered' })
    await scene.expectSound()
  })

  test('is named by explain as where a redrive would go', async () => {
    const scene = await startMistyped(owner)
    const dropped = async () => (await scene.inspector.explain({ event: scene.published[0].EventId })).subscribers[0]
    const replacement = await scene.replace()
    expect(await dropped()).toMatchObject({
      verdict: 'dropped',
      reason: expect.stringContaining('A redrive would send it to the new orders/ship'),
      redrivableUntil: expect.any(String),
    })
    await replacement.remove()
    expect((await dropped()).redrivableUntil).toBeUndefined()
  })

  test('inherits events that have outlived retention, and keeps them when they fail again', async () => {
    const scene = await startMistyped(owner)
    await scene.clock.advance(8 * DAY)
    expect(await scene.eventsOf('BusEventsPublished')).toEqual([])
    const second = await scene.replace({ target: await scene.destination('again', '/typo') })
    expect(await scene.ask('redrive')).toMatchObject({ redriven: 2 })
    await scene.expectSound()
    await scene.clock.advance(17 * DAY)
    expect(await scene.eventsOf('DeliveriesRedriven')).toEqual([])
    await scene.expectSound()

    await scene.restart()
    await scene.replace({}, second)
    expect(await scene.ask('dismiss', { ids: [scene.published[0].EventId] })).toMatchObject({ dismissed: 1 })
    expect(await scene.ask('redrive')).toMatchObject({ redriven: 1 })
    expect(scene.requests.filter(({ path }) => path === '/hook')).toMatchObject([{ body: '2' }])
    await scene.expectSound()
  })
})

test("a replacement that is FIFO keeps the order of each group, and one's own replay is not repeated", async () => {
  const scene = await startMistyped(
    'subscriber',
    [1, 2].map((n) => rawEntry(n, { EventGroupId: 'g' })),
  )
  const horizon = { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }
  const replaying = await scene.replace(horizon)
  expect(await scene.ask('redrive')).toMatchObject({ redriven: 0, replayed: 2 })

  await scene.replace({ Type: 'FIFO', RetryPolicy: { MaxRetryAttempts: 1 } }, replaying)
  scene.requests.length = 0
  scene.answer = () => (scene.requests.length === 1 ? 503 : 200)
  await scene.ask('redrive')
  expect(scene.bodies()).toEqual(['1', '1', '2'])
  await scene.expectSound()
})

test("a rule's redrive covers its targets, and leaves the events of one that is gone", async () => {
  const scene = await startMistyped('rule', [])
  const rule = { Rule: 'ship', EventBusName: 'orders' }
  const Targets = ['b', 'c'].map((Id) => ({ Id, Arn: scene.TargetArn, RoleArn: ROLE, Input: `"${Id}"` }))
  await scene.classic.putTargets({ ...rule, Targets })
  scene.answer = () => 400
  await scene.publish(1)
  await scene.wrong.remove()
  await scene.classic.disableRule({ Name: 'ship', EventBusName: 'orders' })
  await scene.clock.advance(HOUR)
  scene.answer = () => 200
  scene.requests.length = 0

  const choice = { codes: ['INVALID_PARAMETER'], dryRun: true }
  expect(await scene.ask('redrive', choice)).toMatchObject({ selected: 2, withoutTarget: 1 })
  expect(await scene.ask('redrive', { subscriber: 'orders/ship/c' })).toMatchObject({ redriven: 1 })
  expect(await scene.ask('redrive', { subscriber: scene.wrong.SubscriberArn })).toMatchObject({ redriven: 1 })
  expect(scene.bodies()).toEqual(['"c"', '"b"'])
  await expect(scene.ask('redrive', { subscriber: 'orders/ship/target' })).rejects.toThrow('nothing can be sent')
  expect(await scene.ask('dismiss')).toMatchObject({ dismissed: 1 })
  await scene.expectSound()
})

test('a redrive that overtakes the copying of its events does not lose them', async () => {
  const store = createMemoryStore()
  const [copying, allowed] = [held(), held()]
  const append = async (stream, ...rest) => {
    if (stream.startsWith('undelivered')) await (copying.release(), allowed.answer)
    return store.append(stream, ...rest)
  }
  const scene = await startMistyped('subscriber', [1], { ledger: { ...store, append } })
  const replacement = await scene.replace({ State: 'STOPPED' })
  const aged = scene.clock.advance(26 * HOUR)
  await copying.answer
  expect(await scene.inspector.redrive({ subscriber: 'ship' })).toMatchObject({ redriven: 1, stopped: true })
  allowed.release()
  await aged
  expect(await scene.eventsOf('BusEventsKept')).toMatchObject([{ keptFor: [{ subscriberId: scene.wrong.id }] }])
  await replacement.update({ State: 'RUNNING' })
  await scene.settle()
  expect(scene.bodies()).toEqual(['1'])
  await scene.expectSound()
})

test("nothing is inherited from a revoked subscriber, or from another account's", async () => {
  const bus = await startAccounts()
  const { EventBusArn, orders, billing } = bus
  await bus.share(BILLING, 'FullAccess')
  const SubscriberArn = await billing.subscribe(EventBusArn, 'ship', {}, '/fail')
  const { InvokeConfiguration } = await billing.v2.describeSubscriber({ SubscriberArn })
  await orders.v2.putRawEvents({ EventBusArn, Entries: [rawEntry(1)] })
  await bus.settle()
  expect(await billing.inspector.redrive({ subscriber: 'ship', dryRun: true })).toMatchObject({ selected: 1 })
  await orders.v2.revokeResource({ Arn: SubscriberArn })
  await billing.v2.deleteSubscriber({ SubscriberArn })
  await billing.v2.createSubscriber({ Name: 'ship', EventBusArn, InvokeConfiguration })
  const subscriber = await orders.subscribe(EventBusArn, 'ship')
  await bus.settle()
  expect(await billing.inspector.redrive({ subscriber: 'ship' })).toMatchObject({ redriven: 0 })
  expect(await bus.as('operator').inspector.redrive({ subscriber })).toMatchObject({ redriven: 0 })
})

test('on the test bus, a redrive may follow the PutTargets that puts a target right', async () => {
  const bus = await createTestBus()
  onTestFinished(() => bus.close())
  const events = new EventBridge(bus.clientConfig)
  const putTarget = (queue) =>
    events.putTargets({ Rule: 'ship', Targets: [{ Id: 'a', Arn: `arn:aws:sqs:us-east-1:000000000000:${queue}` }] })
  await events.putRule({ Name: 'ship', EventPattern: '{"source":["shop"]}' })
  await putTarget('typo')
  bus.script('*', 404, 200)
  await events.putEvents({ Entries: [{ Source: 'shop', DetailType: 'Order', Detail: '{}' }] })
  await bus.clock.advance(MINUTE)
  await putTarget('depot')
  expect(await bus.redrive({ subscriber: 'ship' })).toMatchObject({ redriven: 1 })
})
