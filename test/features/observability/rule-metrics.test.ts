import { expect, test } from 'vitest'
import { DAY, dataFilter, MINUTE, ROLE } from '../../support/scene.js'
import { FAILURES, QUEUE, startRouted } from '../delivery/routed.js'
import { scrape } from './scrape.js'

test("a rule's metrics count its targets together, and last through a removal, retention and a rebuild", async () => {
  const scene = await startRouted({ owner: 'rule' })
  const failing = { RetryPolicy: { MaxRetryAttempts: 2 }, OnFailureConfiguration: { Arn: FAILURES } }
  const ship = await scene.subscribe({ Name: 'ship', FilterConfiguration: dataFilter({ n: [1, 2] }), ...failing })
  const Targets = [{ Id: 'queue', Arn: QUEUE, RoleArn: ROLE }]
  await scene.classic.putTargets({ Rule: 'ship', EventBusName: 'orders', Targets })
  await scene.subscribe({ Name: 'bill', target: QUEUE, FilterConfiguration: dataFilter({ n: [2, 3] }) })
  scene.answer = ({ body }) => (body === '{"n":1}' || scene.requests.length <= 2 ? 503 : 200)
  await scene.publish({ n: 1 }, { n: 2 }, { n: 3 }, { n: 4 })
  await scene.clock.advance(MINUTE)

  const read = async () => {
    const { of } = await scrape(scene)
    return [undefined, 'ship', 'bill'].map((RuleName) => of({ EventBusName: 'orders', RuleName }))
  }
  const before = await read()
  const retriedAfterMs = scene.requests.findLast(({ body }) => body === '{"n":2}').atMs - scene.requests[0].atMs
  expect(before).toMatchObject([
    { MatchedEvents: 3 },
    {
      MatchedEvents: 2,
      TriggeredRules: 2,
      Invocations: 4,
      FailedInvocations: 1,
      InvocationAttempts: 7,
      SuccessfulInvocationAttempts: 3,
      RetryInvocationAttempts_count: 3,
      InvocationsSentToDlq: 1,
      InvocationsFailedToBeSentToDlq: 0,
      DeadLetterInvocations: 0,
      ThrottledRules: 0,
      IngestionToInvocationStartLatency_count: 4,
      IngestionToInvocationSuccessLatency_count: 3,
      EventsUndelivered: 1,
    },
    { MatchedEvents: 2, Invocations: 2, FailedInvocations: 0 },
  ])
  expect(before[1].IngestionToInvocationSuccessLatency_sum).toBeGreaterThanOrEqual(retriedAfterMs)
  expect(before[1].IngestionToInvocationStartLatency_sum).toBeLessThan(retriedAfterMs)

  await ship.remove()
  await scene.clock.advance(20 * DAY)
  expect(await scene.eventsOf('BusEventsMatched')).toEqual([])
  await scene.restart()
  expect(await read()).toEqual([before[0], { ...before[1], EventsUndelivered: 0 }, before[2]])
  const { text } = await scrape(scene)
  const families = text.match(/^# TYPE \w+/gm)
  expect(families).toEqual([...new Set(families)])
})

test('a second hop counts as a loop, and a letter that its queue refuses as lost', async () => {
  const scene = await startRouted({ owner: 'rule', settings: { routes: { [FAILURES]: () => ({ status: 500 }) } } })
  const { EventBusArn } = await scene.classic.createEventBus({ Name: 'audit' })
  const forward = async (EventBusName, Arn) => {
    await scene.classic.putRule({ Name: 'on', EventBusName, EventPattern: '{"source":["shop"]}' })
    const Targets = [{ Id: 'bus', Arn, RoleArn: ROLE, DeadLetterConfig: { Arn: FAILURES } }]
    await scene.classic.putTargets({ Rule: 'on', EventBusName, Targets })
  }
  await forward('orders', EventBusArn)
  await forward('audit', scene.EventBusArn)
  await scene.publish(1)
  await scene.clock.advance(MINUTE)
  expect((await scrape(scene)).of({ EventBusName: 'audit', RuleName: 'on' })).toMatchObject({
    DeadLetterInvocations: 1,
    FailedInvocations: 1,
    InvocationsFailedToBeSentToDlq: 1,
  })
})

test('a rule counts what it matches while it has no targets, and its bus counts each event once', async () => {
  const scene = await startRouted({ owner: 'rule' })
  const [EventBusName, Rule] = ['orders', 'count']
  await scene.subscribe({ Name: 'bill', target: QUEUE, FilterConfiguration: dataFilter({ n: [2, 3] }) })
  await scene.classic.putRule({ Name: Rule, EventBusName, EventPattern: '{"detail":{"data":{"n":[1,2]}}}' })
  const publish = async () => {
    await scene.publish({ n: 1 }, { n: 2 }, { n: 3 }, { n: 4 })
    await scene.clock.advance(MINUTE)
  }
  const read = async () => {
    const { of } = await scrape(scene)
    const { MatchedEvents, TriggeredRules } = of({ EventBusName, RuleName: Rule })
    return [of({ EventBusName, RuleName: undefined }).MatchedEvents, MatchedEvents, TriggeredRules]
  }
  await publish()
  expect(await read()).toEqual([3, 2, 2])
  await scene.classic.putTargets({ Rule, EventBusName, Targets: [{ Id: 'queue', Arn: QUEUE }] })
  await publish()
  await scene.classic.removeTargets({ Rule, EventBusName, Ids: ['queue'] })
  await publish()
  expect(await read()).toEqual([9, 6, 6])
  await scene.classic.disableRule({ Name: Rule, EventBusName })
  await publish()
  await scene.clock.advance(20 * DAY)
  await scene.restart()
  expect(await read()).toEqual([11, 6, 6])
})
