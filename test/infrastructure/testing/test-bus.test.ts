import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { randomUUID } from 'node:crypto'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { createTestBus, times } from '../../../infrastructure/testing/index.js'
import { dataFilter, DAY, jsonata, MINUTE, SECOND } from '../../support/scene.js'
import { openShop } from './shop.js'

describe('the ledger', () => {
  const ledgerOf = async (seed, between = async () => {}) => {
    const { bus, hook, v2, subscribe, publish } = await openShop({ seed })
    const SubscriberArn = await subscribe({ Transformer: jsonata('[$now(), $uuid(), $random()]') })
    bus.script(hook, times(2, 503), 'hang', async () => 200)
    bus.faults.refuse('UpdateSubscriber', 'Throttling')
    const [event] = await publish(1, 2)
    await between(bus, event)
    await v2.updateSubscriber({ SubscriberArn, Description: 'changed' })
    await bus.crash({ downMs: SECOND })
    await bus.clock.advance(MINUTE)
    expect(await bus.verify({})).toMatchObject({ ok: true })
    return bus.records()
  }

  test('is the same for the same seed, byte for byte, and differs for another', async () => {
    const [first, second, other] = await Promise.all([ledgerOf(7), ledgerOf(7), ledgerOf(8)])
    expect(first.map(({ type }) => type)).toContain('DeliveryAttemptsSucceeded')
    expect(second).toEqual(first)
    expect(other).not.toEqual(first)
  })

  test('is not changed by asking questions', async () => {
    expect(await ledgerOf(7, (bus, event) => bus.why(event))).toEqual(await ledgerOf(7))
  })

  test("is not changed by the runner's fake timers", async () => {
    const expected = await ledgerOf(7)
    onTestFinished(() => vi.useRealTimers())
    vi.useFakeTimers({ now: 0, toFake: ['setTimeout', 'setImmediate', 'setInterval', 'Date', 'performance'] })
    expect(await ledgerOf(7)).toEqual(expected)
  })
})

test('a repeated client token still makes nothing new', async () => {
  const { v2 } = await openShop()
  const request = { Name: 'twice', ClientToken: randomUUID() }
  expect((await v2.createEventBus(request)).EventBusArn).toBe((await v2.createEventBus(request)).EventBusArn)
})

test("an expression's time is counted in steps, whatever the machine's clock says", async () => {
  const evaluator = createInlineEvaluator({ timeLimitMs: 10, countsSteps: true })
  const resultOf = async (source) =>
    (await evaluator.evaluate({ expressions: [`{% ${source} %}`], input: '{}', nowMs: 0, seed: '' }))[0]
  let nowMs = 0
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (nowMs += DAY))
  onTestFinished(() => clock.mockRestore())
  expect(await resultOf('$sum([1..100].($ * 2))')).toMatchObject({ text: '10100' })
  expect(await resultOf('($f := function() { $f() }; $f())')).toMatchObject({
    message: expect.stringContaining('longer than 10 ms'),
  })
})

test('a day of retries ends as the policy says', async () => {
  const { bus, subscribe, publish } = await openShop()
  await subscribe({ RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 86_400 } })
  bus.script('*', 503)
  const [id] = await publish(1)
  await bus.clock.advance(DAY)
  expect(bus.attempts).toHaveLength(186)
  expect(await bus.why(id)).toContain('dropped')
})

test('after a crash, what was in flight is sent again', async () => {
  const { bus, subscribe, publish, outcomes } = await openShop()
  await subscribe()
  bus.script('*', { afterMs: SECOND })
  const [event] = await publish(1)
  await bus.crash()
  await bus.clock.advance(MINUTE)
  expect(outcomes()).toEqual([200, 200])
  expect((await bus.explain({ event })).subscribers).toMatchObject([{ maybeSentUnrecorded: true }])
})

describe("the service's own faults", () => {
  test('a propagation delay keeps an old filter in force', async () => {
    const { bus, v2, subscribe, publish } = await openShop({ propagationDelayMs: 10 * SECOND })
    const SubscriberArn = await subscribe()
    await bus.clock.advance(MINUTE)
    await v2.updateSubscriber({ SubscriberArn, FilterConfiguration: dataFilter({ never: [true] }) })
    await publish(1)
    await bus.clock.advance(MINUTE)
    await publish(2)
    expect(bus.attempts.map(({ body }) => body)).toEqual(['1'])
  })

  test('a failed resume leaves the subscriber stopped', async () => {
    const { bus, v2, subscribe } = await openShop()
    const SubscriberArn = await subscribe({ State: 'STOPPED' })
    const resume = () => v2.updateSubscriber({ SubscriberArn, State: 'RUNNING' })
    bus.faults.failResume(SubscriberArn, { times: 3 })
    await expect(resume()).rejects.toMatchObject({ name: 'InternalException' })
    expect(await v2.describeSubscriber({ SubscriberArn })).toMatchObject({ State: 'STOPPED' })
    expect(await resume()).toMatchObject({ State: 'RUNNING' })
  })

  test('a concurrent modification is retried as often as the client would', async () => {
    const { bus, v2 } = await openShop()
    bus.faults.refuse('CreateEventBus', 'ConcurrentModification', { times: 6 })
    const name = 'ConcurrentModificationException'
    const once = new EventBridgeV2({ ...bus.clientConfig, maxAttempts: 1 })
    await expect(once.createEventBus({ Name: 'a' })).rejects.toMatchObject({ name, $metadata: { attempts: 1 } })
    await expect(v2.createEventBus({ Name: 'a' })).rejects.toMatchObject({ name, $metadata: { attempts: 3 } })
    expect(await v2.createEventBus({ Name: 'a' })).toMatchObject({ $metadata: { attempts: 3 } })
    await expect(v2.createEventBus({ Name: 'a' })).rejects.toMatchObject({ $metadata: { attempts: 1 } })
  })
})

test('misuse is refused with its cause', async () => {
  await expect(createTestBus({ sead: 1 })).rejects.toThrow('sead is unknown (did you mean seed?)')
  await expect(createTestBus({ seed: 0.5 })).rejects.toThrow('seed must be a whole number')
  await expect(createTestBus({ startAt: new Date('never') })).rejects.toThrow('startAt must be a date')
  const { bus, v2 } = await openShop()
  await expect(bus.clock.advance(-1)).rejects.toThrow('which -1 is not')
  for (const slip of ['createEventBus', 'CreateEventbus'])
    expect(() => bus.faults.refuse(slip, 'Throttling')).toThrow('as the API does')
  await bus.close()
  await expect(v2.listSubscribers({})).rejects.toThrow('The bus is not running')
  await expect(bus.restart()).rejects.toThrow('is closed')
})

test('a mistake that would make a test prove nothing is refused', async () => {
  const { bus, v2 } = await openShop()
  await expect(createTestBus(5)).rejects.toThrow('takes options such as { seed: 1 }, not 5')
  await expect(bus.clock.advance('10')).rejects.toThrow("which '10' is not")
  await expect(bus.restart(5000)).rejects.toThrow('such as { downMs }')
  await expect(bus.crash({ downMs: -1 })).rejects.toThrow('downMs must be a whole number')
  await expect(bus.checkLaws({ drain: true })).rejects.toThrow('such as { drained, laws }')
  await expect(bus.checkLaws({ laws: 'fifo-order-holds' })).rejects.toThrow('in a list')
  expect(() => times('2', 503)).toThrow('must be a whole number')
  expect(() => bus.faults.failResume('ship')).toThrow('Nothing has the name')
  expect(() => bus.faults.refuse('ListEventBuses', 'Throttling', 3)).toThrow('such as { times }')
  const answers = [new Error('down'), new Response(), { headers: new Headers() }, { headers: null }, { retryAfter: {} }]
  for (const answer of answers) expect(() => bus.script('*', answer)).toThrow('A target cannot answer')
  expect((await v2.listEventBuses({})).EventBuses).toHaveLength(1)
})

test('a header may be a number', async () => {
  const { bus, subscribe, publish } = await openShop()
  await subscribe()
  bus.script('*', { status: 429, headers: { 'Retry-After': 30 } }, 200)
  await publish(1)
  await bus.clock.advance(MINUTE)
  expect(bus.attempts[1].at - bus.attempts[0].at).toBeGreaterThanOrEqual(30 * SECOND)
})

test('calls that were not awaited take turns', async () => {
  const { bus, subscribe, publish } = await openShop()
  await subscribe()
  const startMs = bus.clock.nowMs()
  await Promise.all([bus.clock.advance(SECOND), bus.clock.advance(SECOND)])
  expect(bus.clock.nowMs() - startMs).toBe(2 * SECOND)
  await Promise.all([bus.crash(), bus.crash(), bus.restart()])
  await publish(1)
  await bus.clock.advance(MINUTE)
  expect(bus.attempts).toHaveLength(1)
})

test('a closed bus still answers questions, but records nothing', async () => {
  const { bus, subscribe, publish } = await openShop()
  const subscriber = await subscribe({ Transformer: jsonata('[1]') })
  bus.script('*', 400)
  const [id] = await publish(1)
  await bus.close()
  expect(await bus.why(id)).toContain('dropped')
  expect([(await bus.verify({})).ok, (await bus.checkLaws({ drained: true })).ok]).toEqual([true, true])
  await expect(bus.redrive({ subscriber })).rejects.toThrow('The bus is not running')
})

test("it takes the server's access keys, and signs with the first", async () => {
  const bus = await createTestBus({ accessKeys: [{ id: 'shop', secret: 'dummy', account: '111111111111' }] })
  onTestFinished(() => bus.close())
  expect((await new EventBridgeV2(bus.clientConfig).createEventBus({ Name: 'a' })).EventBusArn).toContain(
    '111111111111',
  )
  const stranger = new EventBridgeV2({ ...bus.clientConfig, credentials: { accessKeyId: 'x', secretAccessKey: 'y' } })
  await expect(stranger.listEventBuses({})).rejects.toMatchObject({ name: 'UnrecognizedClientException' })
})

test('it starts with declared resources, and its clients are in their region', async () => {
  const bus = await createTestBus({ resources: { region: 'eu-west-1', buses: [{ Name: 'declared' }] } })
  onTestFinished(() => bus.close())
  expect((await new EventBridgeV2(bus.clientConfig).listEventBuses({})).EventBuses).toMatchObject([
    { Name: 'declared' },
  ])
})
