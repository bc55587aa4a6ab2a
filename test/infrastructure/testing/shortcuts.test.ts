import { expect, onTestFinished, test } from 'vitest'
import { createTestBus, times } from '../../../infrastructure/testing/index.js'
import { DAY, HOUR } from '../../support/scene.js'

const HOOK = 'https://partner.test/hook'
const queue = (name) => `arn:aws:sqs:us-east-1:000000000000:${name}`
const order = (detail = {}, source = 'shop') => ({ source, 'detail-type': 'Order', detail })

const open = async () => {
  const bus = await createTestBus()
  onTestFinished(() => bus.close())
  return bus
}

test('subscribe makes the bus, and publish takes JSON or its text', async () => {
  const bus = await open()
  const arn = await bus.subscribe('orders', HOOK, { name: 'ship', filter: { status: ['paid'] } })
  await bus.publish('orders', { status: 'new' })
  const id = await bus.publish('orders', '{"status":"paid","n":9007199254740993}')
  await bus.settle()
  expect(bus.attempts).toMatchObject([
    { subscriberArn: arn, url: HOOK, eventIds: [id], body: '{"status":"paid","n":9007199254740993}' },
  ])
  await expect(bus.publish('order', {})).rejects.toThrow('Did you mean orders')
  await expect(bus.publish('orders', undefined)).rejects.toThrow('An event is JSON')
  await expect(bus.subscribe('orders', HOOK, { pattern: {} })).rejects.toThrow('name, filter')
})

test("on a classic bus they put a rule and an event, which may be a service's", async () => {
  const bus = await open()
  const arn = await bus.subscribe('default', queue('depot'), { name: 'all' })
  const ids = [await bus.publish('default', order()), await bus.publish('default', order({}, 'aws.s3'))]
  await bus.settle()
  expect(bus.attempts.map(({ body }) => JSON.parse(body).id)).toEqual(ids)
  expect(bus.attempts[0]).toMatchObject({ subscriberArn: arn, targetId: 'target' })
  await expect(bus.publish('default', { status: 'paid' })).rejects.toThrow('A classic bus takes')
  await expect(bus.publish('default', order({}, ''))).rejects.toThrow('Source is a required argument')
})

test.each([
  ['a Response', () => new Response('busy', { status: 429, headers: { 'Retry-After': '90' } })],
  ['a promised Response', async () => new Response('busy', { status: 429, headers: { 'Retry-After': '90' } })],
  [
    "a Lambda function's result",
    () => ({ statusCode: 429, headers: { 'Retry-After': 90 }, body: 'busy', cookies: [] }),
  ],
  [
    'one in Base64',
    () => ({ statusCode: 429, headers: { 'retry-after': '90' }, body: 'YnVzeQ==', isBase64Encoded: true }),
  ],
])('a handler may return %s', async (_, handler) => {
  const bus = await open()
  await bus.subscribe('orders', handler, { retries: 1 })
  const event = await bus.publish('orders', {})
  await bus.clock.advance(HOUR)
  expect(bus.attempts.map(({ status, at }) => [status, at - bus.attempts[0].at])).toEqual([
    [429, 0],
    [429, 90_000],
  ])
  expect((await bus.explain({ event })).subscribers[0].timeline).toContainEqual(
    expect.objectContaining({ response: 'busy' }),
  )
})

test('names stand for ARNs', async () => {
  const bus = await open()
  const arn = await bus.subscribe('orders', queue('depot'), { name: 'ship' })
  expect([bus.arn('ship'), bus.arn('orders/ship'), bus.arn('depot')]).toEqual([arn, arn, queue('depot')])
  expect(bus.arn('default')).toMatch(/:event-bus\/default$/)
  bus.script('depot', 503, 200)
  await bus.publish('orders', {})
  await bus.clock.advance(HOUR)
  expect(await bus.metrics('ship')).toMatchObject({ EventDeliveryAttempts: 2, EventsDelivered: 1 })

  await bus.call('UpdateSubscriber', { SubscriberArn: 'ship', State: 'STOPPED' })
  bus.faults.failResume('ship')
  await expect(bus.call('UpdateSubscriber', { SubscriberArn: 'ship', State: 'RUNNING' })).rejects.toThrow(
    'not be resumed',
  )

  await bus.subscribe('ship', HOOK)
  expect(() => bus.arn('ship')).toThrow('could be more than one')
  expect(bus.arn('ship', 'subscriber')).toBe(arn)
  expect(() => bus.script('orders', 200)).toThrow('Nothing that can be scripted')
})

test.each([`${HOOK}s`, queue('depots')])('closing fails if nothing has the scripted address %s', async (address) => {
  const bus = await createTestBus()
  await bus.subscribe('orders', HOOK)
  bus.script(address, 503)
  await bus.publish('orders', {})
  await bus.settle()
  await expect(bus.close()).rejects.toThrow(`has its address: ${address}. It called ${HOOK}.`)
})

test('a script may come before its target, and may show that a target is never called', async () => {
  const bus = await createTestBus()
  for (const address of [HOOK, queue('depot'), '*']) bus.script(address, () => expect.unreachable())
  await bus.subscribe('orders', HOOK)
  await bus.subscribe('orders', queue('depot'))
  await expect(bus.close()).resolves.toBeUndefined()
})

test("one of a rule's targets has its own script, dead letters and metrics", async () => {
  const bus = await open()
  await bus.call('classic:CreateEventBus', { Name: 'shop' })
  await bus.call('PutRule', { Name: 'ship', EventBusName: 'shop', EventPattern: '{"source":["shop"]}' })
  const common = {
    Arn: queue('depot'),
    RetryPolicy: { MaximumRetryAttempts: 1 },
    DeadLetterConfig: { Arn: queue('dead') },
  }
  await bus.call('PutTargets', {
    Rule: 'ship',
    EventBusName: 'shop',
    Targets: ['a', 'b'].map((Id) => ({ Id, ...common })),
  })
  bus.script('ship', 201)
  bus.script('shop/ship/b', times(2, 503), 200)
  const id = await bus.publish('shop', order())
  await bus.clock.advance(HOUR)

  expect(bus.attempts.map(({ targetId, status, isDeadLetter }) => [targetId, status, isDeadLetter]).sort()).toEqual([
    ['a', 201, undefined],
    ['b', 200, true],
    ['b', 503, undefined],
    ['b', 503, undefined],
  ])
  expect(await bus.why(id)).toContain('ship/b: dead-lettered')
  expect(await bus.metrics('ship')).toMatchObject({ Invocations: 2, FailedInvocations: 1, InvocationsSentToDlq: 1 })
  expect(await bus.metrics('shop/ship/a')).toMatchObject({ Invocations: 1, FailedInvocations: 0 })
  expect(await bus.metrics('shop')).toEqual({ MatchedEvents: 1 })
  expect(await bus.redrive({ subscriber: 'shop/ship/b' })).toMatchObject({ redriven: 1 })
})

test('a fault of the service can be for one API', async () => {
  const bus = await open()
  bus.faults.refuse('classic:CreateEventBus', 'Throttling')
  await bus.call('CreateEventBus', { Name: 'orders' })
  await expect(bus.call('classic:CreateEventBus', { Name: 'orders' })).rejects.toThrow('Rate exceeded')
})

test('a month of a schedule runs', async () => {
  const bus = await open()
  await bus.call('PutRule', { Name: 'nightly', ScheduleExpression: 'cron(0 2 * * ? *)' })
  await bus.call('PutTargets', { Rule: 'nightly', Targets: [{ Id: 'a', Arn: queue('depot') }] })
  await bus.clock.advance(28 * DAY)
  expect(bus.attempts.map(({ at }) => new Date(at).getUTCDate())).toEqual(Array.from({ length: 28 }, (_, n) => n + 1))
})
