// The commands for webhooks: `subscribe --sign` and `rotate` for those that go out, and `receive` for those that come in.
import { createHmac } from 'node:crypto'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { DAY, HOUR, ROLE, SECOND } from '../../support/scene.js'
import { HOOK, startCommands } from './commands.js'

/** Publishes an event, and says for each request which of the secrets signed it. It fails on any other signature. */
const signersAmong = async (bus, secrets) => {
  const before = bus.requests.length
  await bus.publish({ n: 1 })
  await bus.clock.advance(SECOND)
  return bus.requests.slice(before).map(({ headers, body }) => {
    const message = [headers['webhook-id'], headers['webhook-timestamp'], body].join('.')
    const by = (secret) =>
      createHmac('sha256', Buffer.from(secret.slice(6), 'base64'))
        .update(message)
        .digest('base64')
    return (headers['webhook-signature']?.split(' ') ?? []).map((each) =>
      secrets.findIndex((secret) => each === 'v1,' + by(secret)),
    )
  })
}

describe('subscribe --sign', () => {
  const sign = (bus, name, url = HOOK) => bus.json('subscribe', 'orders', url, '--name', name, '--sign')

  test('gives each customer of one URL its own resources and secret, and prints that once', async () => {
    const bus = await startCommands()
    const secrets = [(await sign(bus, 'acme')).signingSecret, (await sign(bus, 'bolt')).signingSecret]
    const named = await collect(bus.inspector.resources({ named: 'acme' }))
    expect(named.map(({ kind }) => kind).sort()).toEqual(['api-destination', 'connection', 'subscriber'])
    expect(await sign(bus, 'acme')).not.toHaveProperty('signingSecret')
    expect((await bus.json('subscribe', 'orders', HOOK, '--name', 'acme', '--retries', '3')).changed).toEqual([
      'retries',
    ])
    expect((await signersAmong(bus, secrets)).sort()).toEqual([[0], [1]])
    expect(JSON.stringify((await bus.recorded()).map(({ event }) => event))).not.toContain(secrets[0].slice(6))
    await expect(sign(bus, 'acme', HOOK + '/other')).rejects.toThrow('calls another URL')
    expect((await bus.json('unsubscribe', 'acme')).removed).toHaveLength(3)
  })

  test("the customer's name gives the history of all that it has, and shows the subscriber", async () => {
    const bus = await startCommands()
    await sign(bus, 'acme')
    await bus.json('rotate', 'acme')
    const history = await collect(bus.inspector.history({ resource: 'acme' }))
    expect(history.map(({ kind }) => kind)).toEqual([
      'connection',
      'api-destination',
      'api-destination',
      'subscriber',
      'api-destination',
    ])
    expect(await bus.json('show', 'acme')).toMatchObject({ kind: 'subscriber' })
  })

  test('a rule or its target stands for its destination in a rotation', async () => {
    const bus = await startCommands({ owner: 'rule' })
    await bus.subscribe({ Name: 'ship' })
    const secrets = [(await bus.json('rotate', 'ship')).signingSecret]
    expect(await signersAmong(bus, secrets)).toEqual([[0]])
    const Arn = await bus.destination('other', '/other')
    await bus.classic.putTargets({ Rule: 'ship', EventBusName: 'orders', Targets: [{ Id: 't', Arn, RoleArn: ROLE }] })
    await expect(bus.json('rotate', 'ship')).rejects.toThrow('several API destinations')
    expect((await bus.json('rotate', 'orders/ship/t')).apiDestinationArn).toBe(Arn)
  })

  test("replaces the token in a customer's URL, and shares no secret with another subscriber", async () => {
    const bus = await startCommands()
    await sign(bus, 'acme', HOOK + '?token=1')
    expect((await sign(bus, 'acme', HOOK + '?token=2')).changed).toEqual(['secrets'])
    for (const name of ['a', 'b']) await bus.json('subscribe', 'orders', HOOK, '--name', name)
    await expect(sign(bus, 'a')).rejects.toThrow('shared with orders/b')
  })

  test('rotates with an overlap, which outlasts a restart and a second rotation', async () => {
    const bus = await startCommands()
    const secrets = [(await sign(bus, 'acme')).signingSecret]
    const rotate = async (...words) => secrets.push((await bus.json('rotate', 'acme', ...words)).signingSecret)
    await rotate()
    await bus.clock.advance(HOUR)
    await rotate()
    await bus.restart()
    expect(await signersAmong(bus, secrets)).toEqual([[2, 1, 0]])
    await bus.clock.advance(DAY - HOUR)
    expect(await signersAmong(bus, secrets)).toEqual([[2, 1]])
    await bus.clock.advance(HOUR)
    expect(await signersAmong(bus, secrets)).toEqual([[2]])
    await rotate('--overlap', '0')
    expect(await signersAmong(bus, secrets)).toEqual([[3]])
    // A secret that is missing, as after an import, must not keep the new one from signing.
    await bus.ports.secrets.erase((await bus.eventsOf('ApiDestinationSigningSet')).at(-1).secretRefs)
    await rotate()
    expect(await signersAmong(bus, secrets)).toEqual([[4]])
    expect(await bus.inspector.verify({})).toMatchObject({ ok: true })
  })
})

describe('receive', () => {
  const BODY = '{"id":"evt_1"}'
  const WHSEC = 'whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3'

  const receive = (bus, from, secret) => {
    vi.stubEnv('PROVIDER_SECRET', secret)
    onTestFinished(() => void vi.unstubAllEnvs())
    return bus.json('receive', 'hooks', '--from', from, ...(secret ? ['--secret-from-env', 'PROVIDER_SECRET'] : []))
  }
  const post = async (url, headers, body = BODY) => (await fetch(url, { method: 'POST', headers, body })).status

  // The signatures were computed with Python's hmac module, for the time at which the virtual clock starts.
  test.each([
    [
      'github',
      '0123456789abcdef-github',
      { 'X-Hub-Signature-256': 'sha256=42d39326508941a4195774ca3eef0238b7a9f1493b359ca41c6d053407eed73f' },
    ],
    ['shopify', 'shpss_0123456789abcdef', { 'X-Shopify-Hmac-SHA256': 'aSGafNJkXiKk7tXIaA55z2eOy6xl30f4MmN4AOD5GSs=' }],
    [
      'stripe',
      WHSEC,
      {
        'Stripe-Signature':
          't=1801440000,v1=00,v1=7827dd95199c40ffe65f07b40b42ea5a34a957d9d8a5faf43d817e210ad973b6,v0=00',
      },
    ],
    [
      'standard-webhooks',
      WHSEC,
      {
        'webhook-id': 'msg_1',
        'webhook-timestamp': '1801440000',
        'webhook-signature': 'v1,asFq+MT79K/xtDoR86raJVYRBLDwDUjWcoa4UzvyeV8=',
      },
    ],
  ])('takes what %s signs, and nothing else', async (from, secret, headers) => {
    const bus = await startCommands()
    const made = await receive(bus, from, secret)
    expect(made.created).toEqual(['bus', 'event-source'])
    expect(JSON.stringify(made)).not.toContain(secret)
    expect([await post(made.url, headers), await post(made.url, headers, '{}'), await post(made.url, {})]).toEqual([
      200, 403, 403,
    ])
    expect(await receive(bus, from, secret)).toMatchObject({ url: made.url, created: [], secretChanged: false })
  })

  test('makes a secret for GitHub, takes one later for a provider that needs the URL first, and undoes a refusal', async () => {
    const bus = await startCommands()
    await expect(receive(bus, 'github', 'short')).rejects.toThrow('16')
    expect(await collect(bus.inspector.resources({ named: 'hooks' }))).toEqual([])
    const { url, secret } = await receive(bus, 'github')
    const signature = 'sha256=' + createHmac('sha256', secret).update(BODY).digest('hex')
    expect(await post(url, { 'X-Hub-Signature-256': signature })).toBe(200)
    const first = await receive(bus, 'stripe')
    expect([first.awaitsSecret, first.secret]).toEqual([true, undefined])
    expect(await receive(bus, 'stripe', WHSEC)).toMatchObject({ url: first.url, secretChanged: true })
    await expect(bus.json('receive', 'hooks', '--from', 'shopify', '--name', 'stripe')).rejects.toThrow(
      'another bus or provider',
    )
  })
})
