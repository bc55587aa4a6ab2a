import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Webhook } from 'standardwebhooks'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { closeLedger, openLedger } from '../../../infrastructure/storage/open-ledger.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { createTestBus, times } from '../../../infrastructure/testing/index.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { importInto } from '../../../infrastructure/transfer/import.js'
import { startCluster } from '../cluster/cluster.js'
import { scratchFolder } from '../../e2e/processes.js'
import { DAY, HOUR, MINUTE, rawEntry, SECOND, startScene } from '../../support/scene.js'
import { startTestBus } from '../../support/test-bus.js'

const EXAMPLE = JSON.parse(readFileSync(new URL('../../../docs/examples/webhooks.json', import.meta.url), 'utf8'))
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

test('each target of a rule has its own id, so a receiver takes none for a repeat of another', async () => {
  const { bus } = await start()
  const client = new EventBridge(bus.clientConfig)
  const { ApiDestinationArn: Arn } = await client.describeApiDestination({ Name: 'acme' })
  await client.putRule({ Name: 'all', EventPattern: '{"source":["shop"]}' })
  const RoleArn = 'arn:aws:iam::000000000000:role/deliver'
  await client.putTargets({ Rule: 'all', Targets: ['a', 'b'].map((Id) => ({ Id, Arn, RoleArn, Input: `"${Id}"` })) })
  await client.putEvents({ Entries: [{ Source: 'shop', DetailType: 'Placed', Detail: '{}' }] })
  await bus.clock.advance(1000)
  expect(bus.attempts.map((attempt) => verify(OLD, attempt)).sort()).toEqual(['a', 'b'])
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
  [undefined, 'signing[0] must have either secrets or "unsigned": true.'],
  [[OLD, NEW, OLD], 'less than or equal to 2'],
])('bad secrets stop the start: %#', (secrets, message) =>
  expect(start({ signing: [{ destination: 'acme', secrets }] })).rejects.toThrow(message),
)

const signedBy = (...secrets) => [{ destination: 'hook', secrets }]

/** Which of the two secrets verify a request. */
const signersOf = ({ headers, body }) => {
  const [id, at] = [headers['webhook-id'], new Date(1000 * headers['webhook-timestamp'])]
  const signatures = headers['webhook-signature']?.split(' ') ?? []
  return [OLD, NEW].filter((secret) => signatures.includes(new Webhook(secret).sign(id, at, body)))
}

describe('a destination that was signed', () => {
  const startSigned = async () => {
    const scene = await startScene()
    await scene.subscribe()
    const restartWith = async (signing) => {
      Object.assign(scene.runtime.context.settings, { signing })
      await scene.restart()
    }
    const signersOfNext = async () => (await scene.publish({}), signersOf(scene.requests.at(-1)))
    const stored = async () =>
      (await Promise.all((await scene.secrets.refs()).map(scene.secrets.get))).filter((each) => each !== 'open-sesame')
    const makeAgain = async () => {
      await scene.classic.deleteApiDestination({ Name: 'hook' })
      expect(await stored()).toEqual([])
      await scene.subscribe({ target: await scene.destination('hook', '/hook') })
    }
    await restartWith(signedBy(OLD))
    return { scene, restartWith, signersOfNext, stored, makeAgain }
  }

  test('stays signed without the setting, is rotated by it, and is unsigned only when it says so', async () => {
    const { scene, restartWith, signersOfNext, stored } = await startSigned()
    for (const [signing, signers] of [
      [signedBy(OLD), [OLD]],
      [[], [OLD]],
      [signedBy(OLD, NEW), [OLD, NEW]],
      [signedBy(NEW), [NEW]],
      [[{ destination: 'hook', unsigned: true }], []],
      [[], []],
    ]) {
      await restartWith(signing)
      expect([await signersOfNext(), await stored()]).toEqual([signers, signers])
      expect((await scene.inspector.show({ resource: 'hook' })).signing?.secrets ?? 0).toBe(signers.length)
    }
    expect(scene.requests.at(-1).headers).not.toHaveProperty('webhook-signature')
    expect(scene.logged.filter(({ message }) => message.includes('stay signed'))).toMatchObject([{ names: ['hook'] }])

    const history = (await collect(scene.inspector.history({ resource: 'hook' }))).slice(1)
    const set = 'configuration set the signing secrets of api-destination hook.'
    expect(history.map(({ summary, changes: [{ path, to }] }) => [summary, path, to])).toEqual([
      [set, 'SigningSecrets', ['***']],
      [set, 'SigningSecrets', ['***', '***']],
      [set, 'SigningSecrets', ['***']],
      ['configuration stopped signing the requests to api-destination hook.', 'SigningSecrets', undefined],
    ])
    expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
  })

  test('is sent nothing while its secret is missing, and the setting gives it again', async () => {
    const { scene, restartWith } = await startSigned()
    const [{ secretRefs }] = await scene.eventsOf('ApiDestinationSigningSet')
    await scene.secrets.erase(secretRefs)
    await restartWith([])
    const [{ EventId }] = await scene.publish({})
    const [{ reason }] = (await scene.inspector.explain({ event: EventId })).subscribers
    expect([scene.requests, reason]).toEqual([[], expect.stringContaining('its signing secret is missing')])

    await restartWith(signedBy(OLD))
    await scene.clock.advance(MINUTE)
    expect(scene.requests.map(signersOf)).toEqual([[OLD]])
  })

  test('is sent nothing by a released copy, which says what it lacks', async () => {
    const { scene } = await startSigned()
    const folder = scratchFolder()
    const { file } = await writeBundle(scene.ledger, join(folder, 'bundle'))
    expect(await importInto(join(folder, 'copy'), [file])).toMatchObject({ signedDestinations: ['hook'] })

    const [books, exchange] = [await openLedger(join(folder, 'copy')), vi.fn()]
    const copy = await startTestBus({ ...books, transport: { exchange }, settings: { releaseImported: true } })
    onTestFinished(() => copy.close().then(() => closeLedger(books)))
    const AuthParameters = { ApiKeyAuthParameters: { ApiKeyValue: 'again' } }
    await copy.classic.updateConnection({ Name: 'partner', AuthorizationType: 'API_KEY', AuthParameters })
    await copy.v2.putRawEvents({ EventBusArn: scene.EventBusArn, Entries: [rawEntry(1)] })
    await copy.settle()
    expect(exchange).not.toHaveBeenCalled()
    expect((await copy.inspector.show({ resource: 'hook' })).obstacles).toEqual([
      { code: 'no-secrets', message: expect.stringContaining('until the signing setting gives them') },
    ])
  })

  test('is signed when it is made again, and a refused create leaves no secret', async () => {
    const { scene, signersOfNext, stored, makeAgain } = await startSigned()
    await makeAgain()
    await expect(scene.destination('hook', '/hook')).rejects.toThrow('already exists')
    expect([await signersOfNext(), await stored()]).toEqual([[OLD], [OLD]])
  })

  test('waits for its secrets when it is made again by a server without the setting', async () => {
    const { scene, restartWith, makeAgain } = await startSigned()
    await restartWith([])
    await makeAgain()
    await scene.publish({})
    expect(scene.requests).toEqual([])
    expect((await scene.inspector.show({ resource: 'hook' })).obstacles).toMatchObject([{ code: 'no-secrets' }])

    await restartWith(signedBy(NEW))
    await scene.clock.advance(MINUTE)
    expect(scene.requests.map(signersOf)).toEqual([[NEW]])
  })

  test('leaves its name free once both it and its item are gone', async () => {
    const { scene, restartWith, signersOfNext } = await startSigned()
    await scene.classic.deleteApiDestination({ Name: 'hook' })
    await restartWith([])
    await scene.subscribe({ target: await scene.destination('hook', '/hook') })
    expect(await signersOfNext()).toEqual([])
  })

  test('is signed by a node without the setting, which gets the secrets of one that it makes again', async () => {
    const cluster = await startCluster(['a'])
    const { a } = cluster.nodes
    const { EventBusArn, holder } = await cluster.bus('orders')
    await cluster.join('b', { signing: signedBy(OLD) })
    const signatures = async () => {
      await a.publish(EventBusArn, {})
      await cluster.clock.advance(SECOND)
      const requests = (await cluster.recorded('DeliveryAttemptsSucceeded')).flatMap(({ event }) => event.requests)
      return requests.map(({ headers }) => new Map(headers).get('webhook-signature'))
    }
    expect(await signatures()).toEqual(['***'])

    const { ConnectionArn, HttpMethod, InvocationEndpoint } = await a.call('DescribeApiDestination', { Name: 'hook' })
    await a.call('DeleteApiDestination', { Name: 'hook' })
    const made = await a.call('CreateApiDestination', { Name: 'hook', ConnectionArn, HttpMethod, InvocationEndpoint })
    const again = cluster.subscriberOn(EventBusArn, 'again')
    await a.call('CreateSubscriber', {
      ...again,
      InvokeConfiguration: { ...again.InvokeConfiguration, TargetArn: made.ApiDestinationArn },
    })
    expect([await signatures(), await holder()]).toEqual([['***', '***'], 'a'])
  })
})
