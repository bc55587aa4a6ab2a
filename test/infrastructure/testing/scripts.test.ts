import { readFile } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { times } from '../../../infrastructure/testing/index.js'
import { HOUR, MINUTE, SECOND } from '../../support/scene.js'
import { openShop } from './shop.js'

test('an attempt shows the request as its target saw it', async () => {
  const { bus, hook, subscribe, publish } = await openShop()
  const subscriberArn = await subscribe()
  const eventIds = await publish({ total: 7 })
  expect(bus.attempts).toMatchObject([
    {
      subscriberArn,
      targetArn: hook,
      eventIds,
      url: 'https://partner.test/hook',
      body: '{"total":7}',
      headers: { 'x-key': 'open-sesame' },
      outcome: 'succeeded',
      at: bus.clock.nowMs(),
    },
  ])
})

test.each([
  ['503 twice, then 200', [times(2, 503), 200], [503, 503, 200], 'delivered'],
  ['a hang', ['hang', 200], ['timed-out', 200], 'delivered'],
  ['an answer after the deadline', [{ afterMs: 5 * SECOND }, 204], ['timed-out', 204], 'delivered'],
  ['a refused connection', ['unreachable', 200], ['unreachable', 200], 'delivered'],
  ['Retry-After: -1', [{ status: 503, retryAfter: -1 }], [503], 'dropped'],
  ['the same as a header', [{ status: 503, headers: { 'Retry-After': '-1' } }], [503], 'dropped'],
  ['a last answer, which repeats', [500, 503], [500, ...times(5, 503)], 'dropped'],
  ['functions', [({ body }) => Number(body), async () => 'hang', () => {}], [502, 'timed-out', 200], 'delivered'],
])('a script can give %s', async (_, script, expected, verdict) => {
  const { bus, hook, subscribe, publish, outcomes } = await openShop()
  await subscribe({ RetryPolicy: { MaxRetryAttempts: 5 } })
  bus.script(hook, ...script)
  const [id] = await publish(502)
  await bus.clock.advance(HOUR)
  expect(outcomes()).toEqual(expected)
  expect(await bus.why(id)).toContain(`subscriber-1: ${verdict}.`)
})

test('a slow target takes the time of the bus, and holds up neither settle nor a restart', async () => {
  const { bus, hook, subscribe, publish, outcomes } = await openShop()
  await subscribe()
  bus.script(hook, { afterMs: 2 * SECOND })
  await publish(1)
  await bus.clock.advance(2 * SECOND - 1)
  expect(outcomes()).toEqual(['pending'])
  await bus.clock.advance(1)
  await publish(2)
  await bus.restart()
  await bus.clock.advance(MINUTE)
  expect(outcomes()).toEqual([200, 200])
})

test('the narrowest script answers', async () => {
  const { bus, hook, subscribe, publish, outcomes } = await openShop()
  const subscriber = await subscribe()
  for (const [index, address] of ['*', 'https://partner.test/hook', hook, subscriber].entries()) {
    bus.script(address, 201 + index)
    await publish(index)
    await bus.clock.advance(SECOND)
  }
  expect(outcomes()).toEqual([201, 202, 203, 204])
})

test('settle waits for a function that does real work or calls the bus', async () => {
  const { bus, v2, hook, subscribe, publish, outcomes } = await openShop()
  await subscribe()
  bus.script(hook, async () => {
    await readFile(new URL(import.meta.url))
    return 200 + (await v2.listSubscribers({})).Subscribers.length
  })
  await publish(1)
  expect(outcomes()).toEqual([201])
})

test.each([
  [() => expect(1).toBe(2), 'expected 1 to be 2'],
  [() => Promise.reject(new Error('later')), 'later'],
  [() => ({ code: 500 }), 'a reply has only status'],
])('what goes wrong in a function fails the test', async (answer, message) => {
  const { bus, hook, subscribe, publish } = await openShop()
  await subscribe()
  bus.script(hook, answer)
  await expect(publish(1)).rejects.toThrow(message)
})

test('a script that could only mislead is refused', async () => {
  const { bus, hook } = await openShop()
  expect(() => bus.script('hooks', 200)).toThrow('has the name or logical id hooks. Did you mean hook')
  expect(() => bus.script(hook)).toThrow('at least one answer')
  expect(() => bus.script(hook, 'hung')).toThrow("give a status, 'hang'")
  expect(() => bus.script(hook, 42)).toThrow('from 200 to 599')
  expect(() => bus.script(hook, { afterMs: -1 })).toThrow('at least 0')
})

test('an OAuth endpoint gives tokens until its own URL is scripted', async () => {
  const AuthorizationEndpoint = 'https://id.test/token'
  const ClientParameters = { ClientID: 'app', ClientSecret: 'secret' }
  const { bus, classic, subscribe, publish } = await openShop(
    {},
    {
      AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
      AuthParameters: { OAuthParameters: { AuthorizationEndpoint, HttpMethod: 'POST', ClientParameters } },
    },
  )
  await subscribe()
  bus.script('*', 204)
  await bus.clock.advance(2 * HOUR)
  await publish(1)
  expect(bus.attempts).toMatchObject([{ headers: { authorization: 'Bearer test-token' }, status: 204 }])

  bus.script(AuthorizationEndpoint, 400)
  await bus.clock.advance(2 * HOUR)
  await publish(2)
  expect(bus.tokenRequests.map(({ status }) => status)).toEqual([200, 200, 400])
  expect(await classic.describeConnection({ Name: 'partner' })).toMatchObject({ ConnectionState: 'DEAUTHORIZED' })
})

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:orders'
const DEAD_LETTERS = 'arn:aws:sqs:us-east-1:000000000000:dead-letters'

test('a batch can lose its second entry, which alone is tried again', async () => {
  const { bus, subscribe, publish } = await openShop()
  await subscribe({ TargetArn: QUEUE })
  bus.script(QUEUE, { failEntries: [1] }, 'hang', 'unreachable', 200)
  const ids = await publish(1, 2, 3)
  await bus.clock.advance(HOUR)
  expect(bus.attempts).toMatchObject([
    { eventIds: ids, entries: [{ body: '1' }, { body: '2' }, { body: '3' }], outcome: 'partly-failed' },
    ...['timed-out', 'unreachable', 'succeeded'].map((outcome) => ({ eventIds: [ids[1]], body: '2', outcome })),
  ])
})

test("a dead letter is captured, and only its queue's script answers it", async () => {
  const { bus, subscribe, publish, outcomes } = await openShop()
  await subscribe({ OnFailureConfiguration: { Arn: DEAD_LETTERS } })
  bus.script('*', 400)
  await publish(1)
  bus.script(DEAD_LETTERS, 503, 200)
  await bus.clock.advance(SECOND)
  const [id] = await publish(2)
  await bus.clock.advance(HOUR)
  expect(outcomes()).toEqual([400, 200, 400, 503, 200])
  expect(bus.attempts.at(-1)).toMatchObject({ targetArn: DEAD_LETTERS, isDeadLetter: true, eventIds: [id] })
})

test("a hop to another bus is made and noted, and a server's routes reach no network", async () => {
  const { bus, v2, subscribe, publish } = await openShop({ routes: { 'arn:aws:sqs:*': 'http://127.0.0.1:1/' } })
  const { EventBusArn } = await v2.createEventBus({ Name: 'audit' })
  await subscribe({ TargetArn: EventBusArn })
  await subscribe({ EventBusArn, TargetArn: QUEUE })
  await publish({ total: 7 })
  expect(bus.attempts).toMatchObject([EventBusArn, QUEUE].map((targetArn) => ({ targetArn, outcome: 'succeeded' })))
})
