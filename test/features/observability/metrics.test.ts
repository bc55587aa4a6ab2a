import { expect, test } from 'vitest'
import { BILLING, outcomeOf, startAccounts } from '../api/accounts-fixtures.js'
import { batching, FAILURES, QUEUE, refusing, startRouted } from '../delivery/routed.js'
import { dataFilter, DAY, jsonata, MINUTE, numbers, rawEntry, ROLE, SECOND, startScene } from '../../support/scene.js'
import { busLabelOf, scrape } from './scrape.js'

const metricsOf = async (scene, { SubscriberArn }) => (await scrape(scene)).of({ Subscriber: SubscriberArn })

test('every subscriber metric, for a batch of which one event is refused until it is dead-lettered', async () => {
  const scene = await startRouted()
  await scene.publish({ n: 0 })
  const subscriber = await scene.to(QUEUE, {
    ...batching(10, 2),
    FilterConfiguration: dataFilter({ n: [1, 2, 3] }),
    Transformer: jsonata('$events.Data.n'),
    RetryPolicy: { MaxRetryAttempts: 2 },
    OnFailureConfiguration: { Arn: FAILURES },
  })
  scene.reply = refusing(2)
  await scene.publish(...numbers(5).map((n) => ({ n })))
  const ingestedMs = scene.clock.nowMs()
  await scene.clock.advance(SECOND)
  expect(await metricsOf(scene, subscriber)).toMatchObject({ ApproximateBacklogAge: SECOND, TargetInvocations: 0 })

  await scene.clock.advance(MINUTE)
  const waitedMs = scene.calls.reduce((sum, { atMs, payloads }) => sum + (atMs - ingestedMs) * payloads.length, 0)
  const { of, response } = await scrape(scene)
  expect(response.headers.get('content-type')).toMatch(/^text\/plain; version=0.0.4/)
  expect(of({ EventBus: scene.EventBusArn, Subscriber: subscriber.SubscriberArn })).toEqual({
    EventsInBacklog: 0,
    EventsRetrying: 0,
    EventsUndelivered: 1,
    UndeliveredEventsEvicted: 0,
    FilterEvaluated: 5,
    FilterMatched: 3,
    EventDeliveryAttempts: 5,
    TargetInvocations: 3,
    RetryInvocationAttempts_sum: 3,
    RetryInvocationAttempts_count: 2,
    EventsDelivered: 2,
    EgressBytes: 2,
    EventTransformationFailures: 0,
    IngestionToInvocationStartTime_sum: waitedMs,
    IngestionToInvocationStartTime_count: 5,
    IngestionToInvocationEndTime_sum: waitedMs,
    IngestionToInvocationEndTime_count: 5,
    OnFailureDestinationDelivered: 1,
    OnFailureDestinationFailed: 0,
    EventsDropped: 0,
    ApproximateBacklogAge: 0,
    SubscriberLogRecordsDropped: 0,
  })
})

test('a failed transformation is an attempt and no call, and a redrive is no match', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Transformer: jsonata('nothing'), RetryPolicy: { MaxRetryAttempts: 0 } })
  await scene.publish(1)
  await scene.inspector.redrive({ subscriber: subscriber.SubscriberArn })
  await scene.settle()
  expect(await metricsOf(scene, subscriber)).toMatchObject({
    ...{ FilterMatched: 1, EventDeliveryAttempts: 2, EventTransformationFailures: 2, EventsDropped: 2 },
    ...{ TargetInvocations: 0, IngestionToInvocationStartTime_count: 0 },
  })
})

test('a replay counts the history that it tests, and a deleted resource has no series', async () => {
  const scene = await startScene()
  await scene.publish(1, 2)
  const replay = { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }
  const subscriber = await scene.subscribe(replay)
  await scene.publish(3)
  expect(await metricsOf(scene, subscriber)).toMatchObject({ FilterEvaluated: 3, EventsDelivered: 3 })

  await scene.v2.deleteSubscriber({ SubscriberArn: subscriber.SubscriberArn })
  await scene.v2.deleteEventBus({ EventBusArn: scene.EventBusArn })
  await scene.settle()
  expect((await scrape(scene)).text).not.toContain(scene.busId)
})

test('nothing is evaluated past the end of a replay, whatever updates and restarts follow', async () => {
  const scene = await startScene()
  await scene.publish(1)
  const PointInTimeConfiguration = { PointType: 'HORIZON', EndPoint: new Date(scene.clock.nowMs() + MINUTE) }
  const replay = await scene.subscribe({ StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration })
  const live = await scene.subscribe()
  await scene.publish(2, 3)
  await scene.clock.advance(2 * MINUTE)
  for (const between of [() => undefined, () => replay.update({ State: 'STOPPED' }), () => scene.restart()]) {
    await between()
    await scene.publish(4)
    expect(await metricsOf(scene, replay)).toMatchObject({ FilterEvaluated: 3, FilterMatched: 3 })
  }
  expect(await metricsOf(scene, live)).toMatchObject({ FilterEvaluated: 5 })
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
})

test('nothing is evaluated for a subscriber that waits for private connectivity', async () => {
  const scene = await startScene({ settings: { busTransitionMs: MINUTE } })
  const MskParameters = { TopicName: 'orders', Connectivity: 'PRIVATE' }
  const TargetArn = 'arn:aws:kafka:us-east-1:000000000000:cluster/main/0f5c1d2e-3a4b-4c5d-8e6f-7a8b9c0d1e2f-2'
  const InvokeConfiguration = { TargetArn, RoleArn: ROLE, MskParameters }
  const subscriber = await scene.subscribe({ State: 'STOPPED', InvokeConfiguration })
  await scene.publish(1, 2)
  await scene.clock.advance(MINUTE)
  await scene.publish(3)
  expect(await metricsOf(scene, subscriber)).toMatchObject({ FilterEvaluated: 1, FilterMatched: 1 })
})

test('publish calls are counted by their answers, also when refusals come too fast to record', async () => {
  const scene = await startScene({ settings: { quotas: { busEventsPerSecond: 4 } } })
  const bus = busLabelOf(scene.EventBusArn)
  expect((await scrape(scene)).of(bus)).not.toHaveProperty('PublishEventsIngressBytes')
  const [once, bad] = [rawEntry('12', { DeduplicationId: 'd' }), rawEntry('{')]
  await scene.put(once, once, bad)
  await scene.put(once)
  await scene.put(bad, bad)
  await scene.put(345)
  await outcomeOf(scene.put(...numbers(101)))
  await outcomeOf(scene.v2.putRawEvents({ EventBusArn: scene.EventBusArn.replace('orders', 'x'), Entries: [once] }))
  for (let call = 0; call < 30; call++) expect(await outcomeOf(scene.put(1))).toBe('Throttling')
  await scene.clock.advance(SECOND)

  const { of } = await scrape(scene)
  expect(of(bus)).toEqual({
    PublishEventsApproximateCallCount: 35,
    PublishEventsApproximateSuccessCallCount: 4,
    PublishEventsApproximateThrottledCallCount: 30,
    PublishEventsApproximateFailedCallCount: 1,
    PublishEventsEntryCount: 138,
    PublishEventsFailedEntriesCount: 134,
    PublishEventsIngressBytes: 5,
  })
  expect(of({ ...bus, PublisherAccount: '000000000000' })).toEqual({ PublishEventsIngressBytes: 5 })
  expect(await scene.eventsOf('CallRefused')).toHaveLength(21)
})

test('a rebuild gives the same metrics, however much retention has dropped', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe()
  scene.answer = () => (scene.requests.length % 3 === 0 ? 503 : 200)
  for (const days of [1.25, 1.25, 31]) {
    await scene.publish(1, 2, rawEntry('{'))
    await scene.clock.advance(days * DAY)
    await scene.publish(3)
    await scene.clock.advance(MINUTE)
    const { text } = await scrape(scene)
    expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
    await scene.restart()
    expect((await scrape(scene)).text).toBe(text)
  }
  expect(await scene.eventsOf('CallRefused')).toEqual([])
  expect(await metricsOf(scene, subscriber)).toMatchObject({ FilterEvaluated: 9, EgressBytes: 9 })
})

test("a bus's owner sees another account's subscribers only as a total, and a stranger sees nothing", async () => {
  const bus = await startAccounts()
  const { EventBusArn, orders, billing } = bus
  await bus.share(BILLING, 'FullAccess')
  const own = await orders.subscribe(EventBusArn, 'own')
  const [guest, gone] = [await billing.subscribe(EventBusArn, 'guest'), await billing.subscribe(EventBusArn, 'gone')]
  const publish = () => orders.v2.putRawEvents({ EventBusArn, Entries: [rawEntry(1)] }).then(bus.settle)
  await publish()
  await billing.v2.deleteSubscriber({ SubscriberArn: gone })
  await publish()

  const seenBy = async (id) => {
    const { of } = await scrape(bus, { authorization: `Basic ${btoa(`${id}:secret-of-${id}`)}` })
    const series = [{ Subscriber: own }, { Subscriber: guest }, { SubscriberAccount: BILLING }]
    return [...series.map((labels) => of(labels).FilterEvaluated), of({}).PublishEventsEntryCount]
  }
  expect(await seenBy('orders')).toEqual([2, undefined, 3, 2])
  expect(await seenBy('billing')).toEqual([undefined, 2, 3, undefined])
  expect(await seenBy('operator')).toEqual([2, 2, 3, 2])
  expect((await scrape(bus, { authorization: `Basic ${btoa('marketing:secret-of-marketing')}` })).of({})).toEqual({})
  expect((await scrape(bus)).response.ok).toBe(false)
})
