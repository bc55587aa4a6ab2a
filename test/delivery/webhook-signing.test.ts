import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { readFileSync } from 'node:fs'
import { Webhook } from 'standardwebhooks'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createTestBus, times } from '../../infrastructure/testing/index.js'
import { DAY, HOUR, rawEntry } from '../support/scene.js'

const EXAMPLE = JSON.parse(readFileSync(new URL('../../docs/examples/webhooks.json', import.meta.url), 'utf8'))
const [OLD, NEW] = [1, 2].map((byte) => `whsec_${Buffer.alloc(32, byte).toString('base64')}`)

const start = async (overrides = {}) => {
  vi.stubEnv('ACME_WEBHOOK_SECRET', OLD).stubEnv('ACME_API_KEY', 'open-sesame')
  onTestFinished(() => void vi.unstubAllEnvs().useRealTimers())
  const bus = await createTestBus({ ...EXAMPLE, ...overrides })
  onTestFinished(() => bus.close())
  const client = new EventBridgeV2(bus.clientConfig)
  const [{ EventBusArn }] = (await client.listEventBuses({})).EventBuses
  const publish = async (data) => {
    const { Entries } = await client.putRawEvents({ EventBusArn, Entries: [rawEntry(data)] })
    await bus.settle()
    return Entries[0].EventId
  }
  return { bus, publish }
}

/** As the receiver would, at the moment of the request. */
const verify = (secret, { body, headers, at }) => {
  vi.setSystemTime(at)
  return new Webhook(secret).verify(body, headers)
}

test('the example retries through an outage under one id, signing each attempt afresh', async () => {
  const { bus, publish } = await start()
  const data = { customer: 'acme', note: 'café ☕' }
  bus.script('*', times(100, 404), 200)
  const event = await publish(data)
  await publish({ customer: 'another' })
  await bus.clock.advance(DAY)

  const { attempts } = bus
  expect([attempts.length, attempts.at(-1).outcome]).toEqual([101, 'succeeded'])
  expect(attempts.at(-1).at - attempts[0].at).toBeGreaterThan(8 * HOUR)
  expect(attempts.map((attempt) => verify(OLD, attempt))).toEqual(attempts.map(() => data))
  expect(new Set(attempts.map(({ headers }) => headers['webhook-id'])).size).toBe(1)

  await bus.clock.advance(28 * DAY)
  const explained = JSON.stringify(await bus.explain({ event }))
  expect(explained).toContain(attempts[0].headers['webhook-id'])
  const stored = (await bus.records()).map(({ body }) => body).join()
  for (const secret of [attempts[0].headers['webhook-signature'], OLD.slice(6)]) expect(stored).not.toContain(secret)
})

test('during a rotation either secret verifies, and each subscriber has its own id', async () => {
  const [subscriber] = EXAMPLE.resources.subscribers
  const HttpParameters = { HeaderParameters: { 'Webhook-Id': 'mine' } }
  const twin = {
    ...subscriber,
    Name: 'twin',
    InvokeConfiguration: { ...subscriber.InvokeConfiguration, HttpParameters },
  }
  const { bus, publish } = await start({
    signing: [{ destination: 'acme', secrets: [NEW, OLD] }],
    resources: { ...EXAMPLE.resources, subscribers: [subscriber, twin] },
  })
  await publish({ customer: 'acme' })
  await bus.clock.advance(1000)
  for (const attempt of bus.attempts)
    for (const secret of [OLD, NEW]) expect(verify(secret, attempt)).toEqual({ customer: 'acme' })
  expect(new Set(bus.attempts.map(({ headers }) => headers['webhook-id'])).size).toBe(2)
})

test.each([
  [{ destination: 'acne' }, "signing[0].destination is 'acne', and account 000000000000 has no such API destination"],
  [{ destination: 'webhooks' }, 'has no such API destination'],
  [{ destination: 'acme', account: '111111111111' }, 'account 111111111111 has no such API destination'],
])('a destination that there has never been stops the start, so that nothing goes unsigned: %j', (item, message) =>
  expect(start({ signing: [{ ...item, secrets: [OLD] }] })).rejects.toThrow(message),
)

test('one that has been deleted does not stop a restart', async () => {
  const { bus } = await start()
  await new EventBridge(bus.clientConfig).deleteApiDestination({ Name: 'acme' })
  await expect(bus.restart()).resolves.toBeUndefined()
})

test.each([
  [['whsec_c2hvcnQ='], 'signing[0].secrets[0] must be whsec_ and 24 to 64 bytes in Base64.'],
  [[OLD, `${NEW}!`], 'signing[0].secrets[1] must be whsec_ and 24 to 64 bytes in Base64.'],
  [
    [{ fromEnv: 'UNSET_SECRET' }],
    'signing[0].secrets[0] needs the environment variable UNSET_SECRET, which is not set.',
  ],
  [[OLD, NEW, OLD], 'less than or equal to 2'],
])('bad secrets stop the start: %#', (secrets, message) =>
  expect(start({ signing: [{ destination: 'acme', secrets }] })).rejects.toThrow(message),
)
