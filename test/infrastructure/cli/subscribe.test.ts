import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { maskedUrl } from '../../../infrastructure/cli/secret-arguments.js'
import { nameFor } from '../../../infrastructure/cli/provisioner.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { scratchFolder } from '../../e2e/processes.js'
import { DAY, HOUR, MINUTE, numbers, rawEntry, ROLE, SECOND } from '../../support/scene.js'
import { HOOK, startCommands } from './commands.js'

const endsOf = async (bus, named) => (await collect(bus.inspector.resources({ named })))[0].ends

const codesOf = ({ warnings }) => warnings.map(({ code }) => code)

/** Publishes one event, and gives the path and query of each request that it caused. */
const pathsAfterPublish = async (bus, name = 'shop') => {
  const before = bus.requests.length
  await bus.ledgerbus('publish', name, bus.lines(1))
  await bus.clock.advance(SECOND)
  return bus.requests
    .slice(before)
    .map(({ path }) => path)
    .sort()
}

/** What `subscribe` made in release 0.1.0: AWS's defaults, and the whole URL as the endpoint. */
const subscribeAsBefore = async ({ call }, url) => {
  const Name = nameFor(new URL(url))
  const { EventBusArn } = await call('CreateEventBus', { Name: 'shop' })
  const { ConnectionArn } = await call('CreateConnection', {
    Name,
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-ledgerbus-key', ApiKeyValue: 'earlier-key' } },
  })
  const destination = await call('CreateApiDestination', {
    Name,
    ConnectionArn,
    InvocationEndpoint: url,
    HttpMethod: 'POST',
  })
  const InvokeConfiguration = { TargetArn: destination.ApiDestinationArn, RoleArn: ROLE }
  return (await call('CreateSubscriber', { Name, EventBusArn, InvokeConfiguration })).SubscriberArn
}

describe('by default', () => {
  test('a burst that takes over ten minutes at the rate limit all arrives', async () => {
    // At the default rate, 200,000 events take as long as these do.
    const bus = await startCommands({ rate: 3, settings: { quotas: { invocationRatePerSecond: 3 } } })
    const { subscriberArn } = await bus.json('subscribe', 'shop', HOOK)
    expect(await bus.json('publish', 'shop', bus.lines(2000))).toMatchObject({ published: 2000, warnings: [] })
    await bus.clock.advance(12 * MINUTE)
    expect(new Set(bus.bodies()).size).toBe(2000)
    expect(await endsOf(bus, subscriberArn)).toEqual({ delivered: 2000 })
  })

  test.each([
    ['40 seconds', 40 * SECOND, 60],
    ['20 hours', 20 * HOUR, 10],
  ])('every event arrives after the receiver was away for %s', async (_, awayMs, count) => {
    const bus = await startCommands()
    const { subscriberArn, eventBusArn } = await bus.json('subscribe', 'shop', HOOK)
    const backMs = bus.clock.nowMs() + awayMs
    bus.answer = ({ atMs }) => (atMs < backMs ? 503 : 200)
    for (const n of numbers(count)) {
      await bus.call('PutRawEvents', { EventBusArn: eventBusArn, Entries: [rawEntry({ n })] })
      await bus.clock.advance(SECOND)
    }
    await bus.clock.advance(awayMs + 10 * MINUTE)
    expect(await endsOf(bus, subscriberArn)).toEqual({ delivered: count })
  })

  test('a pause of six days loses nothing', async () => {
    const bus = await startCommands()
    const { subscriberArn } = await bus.json('subscribe', 'shop', HOOK)
    await bus.ledgerbus('pause', subscriberArn)
    await bus.ledgerbus('publish', 'shop', bus.lines(3))
    await bus.clock.advance(6 * DAY)
    await bus.ledgerbus('resume', subscriberArn)
    await bus.clock.advance(SECOND)
    expect(await endsOf(bus, subscriberArn)).toEqual({ delivered: 3 })
  })
})

describe('statuses that AWS does not retry', () => {
  test.each([302, 403, 404])('%i is retried, also after a restart and a change of the retries', async (status) => {
    const bus = await startCommands()
    const { subscriberArn } = await bus.json('subscribe', 'shop', HOOK)
    await bus.json('subscribe', 'shop', HOOK, '--retries', '20')
    bus.answer = () => status
    await bus.ledgerbus('publish', 'shop', bus.lines(1))
    await bus.restart()
    await bus.clock.advance(MINUTE)
    bus.answer = () => 200
    await bus.clock.advance(HOUR)
    expect(await endsOf(bus, subscriberArn)).toEqual({ delivered: 1 })
  })

  test('--no-retry-every-status gives the event up at once', async () => {
    const bus = await startCommands()
    const { subscriberArn } = await bus.json('subscribe', 'shop', HOOK)
    const { stdout } = await bus.ledgerbus('subscribe', 'shop', HOOK, '--no-retry-every-status')
    expect(stdout).toContain('It does not retry')
    bus.answer = () => 404
    await bus.ledgerbus('publish', 'shop', bus.lines(1))
    await bus.settle()
    expect(await endsOf(bus, subscriberArn)).toEqual({ dropped: 1 })
  })
})

describe('--retention on a bus that keeps undelivered events', () => {
  /** One event was dropped that many days ago. */
  const startWithDropped = async (days) => {
    const bus = await startCommands()
    const subscribe = (...options) => bus.ledgerbus('subscribe', 'shop', HOOK, '--name', 'web', ...options)
    await subscribe('--retries', '0', '--retention', '2', '--keep-undelivered')
    bus.answer = () => 500
    await bus.ledgerbus('publish', 'shop', bus.lines(1))
    await bus.clock.advance(days * DAY)
    const redrivable = async () => (await bus.json('redrive', 'web', '--dry-run')).selected
    return { bus, subscribe, redrivable }
  }

  test('a period that is not shorter leaves the keeping as it is', async () => {
    const { subscribe, redrivable } = await startWithDropped(3.5)
    for (const days of ['2', '3']) expect((await subscribe('--retention', days)).stderr).toBe('')
    expect(await redrivable()).toBe(1)
  })

  test.each([[['--retention', '1']], [['--no-keep-undelivered']]])(
    '%j deletes an undelivered event only with --force',
    async (options) => {
      const { subscribe, redrivable } = await startWithDropped(2.5)
      await expect(subscribe(...options)).rejects.toThrow(/includes 1 undelivered event\. Nothing was changed/)
      expect(await redrivable()).toBe(1)
      expect((await subscribe(...options, '--force')).stderr).toContain('includes 1 undelivered event')
      expect(await redrivable()).toBe(0)
    },
  )

  test('a shorter period can keep undelivered events, and is refused while it would expire waiting ones', async () => {
    const { bus, subscribe, redrivable } = await startWithDropped(0)
    await bus.ledgerbus('pause', 'web')
    await bus.ledgerbus('publish', 'shop', bus.lines(2))
    await bus.clock.advance(1.5 * DAY)
    const shorten = () => subscribe('--retention', '1', '--keep-undelivered')
    await expect(shorten()).rejects.toThrow('includes 2 waiting events.')
    await bus.ledgerbus('resume', 'web')
    await bus.settle()
    expect((await shorten()).stderr).toContain('This deletes the events of shop that were published before')
    expect(await redrivable()).toBe(3)
  })
})

describe('options', () => {
  test('each applies to what is new, and to what exists without resetting the others', async () => {
    const { json, call } = await startCommands()
    const chosen = ['--retries', '9', '--max-age', '2h', '--retention', '30d', '--rate', '5', '--filter', '{"a":[1]}']
    let terms = { retries: 9, maxAgeSeconds: 7200, retentionDays: 30, ratePerSecond: 5 }
    const { subscriberArn: SubscriberArn, ...made } = await json('subscribe', 'shop', HOOK, ...chosen)
    expect(made).toMatchObject({ ...terms, changed: [] })
    await call('UpdateSubscriber', { SubscriberArn, Transformer: { Type: 'WITH_METADATA' } })
    for (const [option, term, value] of [
      ['--retries', 'retries', 0],
      ['--max-age', 'maxAgeSeconds', 90],
      ['--rate', 'ratePerSecond', 7],
      ['--retention', 'retentionDays', 3],
    ]) {
      terms = { ...terms, [term]: value }
      expect(await json('subscribe', 'shop', HOOK, option, `${value}`)).toMatchObject({ changed: [term] })
      expect(await json('subscribe', 'shop', HOOK)).toMatchObject({ ...terms, created: [], changed: [] })
    }
    expect(await call('DescribeSubscriber', { SubscriberArn })).toMatchObject({
      Transformer: { Type: 'WITH_METADATA' },
      FilterConfiguration: { Filters: [{ Pattern: '{"a":[1]}' }] },
    })
  })

  test.each([
    ['--retries', '186'],
    ['--max-age', '59'],
    ['--max-age', '2d'],
    ['--retention', '36h'],
    ['--retention', 'week'],
    ['--rate', '0'],
  ])('%s %s is refused', async (...option) => {
    const { ledgerbus } = await startCommands()
    await expect(ledgerbus('subscribe', 'shop', HOOK, ...option)).rejects.toThrow(/is invalid. Give a/)
  })

  test('a subscriber from release 0.1.0 keeps its retries, and is told how to get more', async () => {
    const bus = await startCommands()
    const subscriberArn = await subscribeAsBefore(bus, HOOK)
    const again = await bus.json('subscribe', 'shop', HOOK)
    expect(again).toMatchObject({ subscriberArn, created: [], retries: 5, maxAgeSeconds: 300, retentionDays: 1 })
    const remedy = /Add (.*)\.$/.exec(again.warnings[0].message)[1].split(' ')
    expect(await bus.json('subscribe', 'shop', HOOK, ...remedy)).toMatchObject({
      subscriberArn,
      retries: 185,
      maxAgeSeconds: 86_400,
      warnings: [],
    })
  })

  test('a second subscriber of a URL keeps its rate, and is told that it shares it', async () => {
    const { json, ledgerbus } = await startCommands()
    await json('subscribe', 'shop', HOOK, '--name', 'first', '--rate', '5')
    expect(await json('subscribe', 'returns', HOOK)).toMatchObject({ ratePerSecond: 5, sharedWith: ['shop/first'] })
    expect((await ledgerbus('subscribe', 'returns', HOOK, '--rate', '9')).stdout).toContain(
      'It shares its destination, and so that rate, with shop/first.\nChanged: rate.',
    )
  })
})

describe("a URL's secrets", () => {
  const LONG = `jwt=${'hush'.repeat(200)}`

  test.each(
    [
      'token=hush-abc',
      'a=hush1&b=hush2&a=hush3',
      'empty=&=hush&flag&hush-bare&hushBase64==',
      'sig=hush+a%2Bb%20c/d:e%2f&bytes=hush%FF&broken=hush%zz',
      '$filter=hush*[1]|x&a%5B%5D=hush',
      LONG,
    ].map((query) => [query.slice(0, 60), query]),
  )('%s arrives as given, and is in no output or export', async (_, query) => {
    const bus = await startCommands()
    bus.answer = ({ path }) => ({ status: 400, body: Buffer.from(`No route for ${path}`) })
    const url = `${HOOK}?${query}`
    const outputs = [
      await bus.ledgerbus('subscribe', 'shop', url, '--retries', '0'),
      await bus.json('subscribe', 'shop', url),
    ]
    expect(outputs[1]).toMatchObject({ created: [], changed: [] })
    expect(await pathsAfterPublish(bus)).toEqual([`/events?${query}`])
    const { file } = await writeBundle(bus.ledger, join(scratchFolder(), 'bundle'))
    const records = await collect(bus.inspector.log({}))
    expect(JSON.stringify(records)).toContain('No route for')
    expect(JSON.stringify([outputs, records, bus.logged]) + readFileSync(file, 'utf8')).not.toContain('hush')
  })

  test('are secret parameters of the connection, and do not affect any name', async () => {
    const names = []
    for (const token of ['abc', 'xyz']) {
      const { json, call } = await startCommands()
      const Name = (await json('subscribe', 'shop', `${HOOK}?token=${token}`)).apiDestinationArn.split('/')[1]
      expect((await call('DescribeConnection', { Name })).AuthParameters.InvocationHttpParameters).toEqual({
        QueryStringParameters: [{ Key: 'token', IsValueSecret: true }],
      })
      names.push(Name)
    }
    expect(names[0]).toBe(names[1])
  })

  test('a user name and password become a header, and neither is recorded', async () => {
    const bus = await startCommands()
    bus.answer = () => ({ status: 400, body: Buffer.from('hush-user may not use hush@word') })
    const printed = await bus.ledgerbus('subscribe', 'shop', HOOK.replace('//', '//hush-user:hush%40word@'))
    await pathsAfterPublish(bus)
    expect(new Headers(bus.requests[0].headers).get('authorization')).toBe(`Basic ${btoa('hush-user:hush@word')}`)
    expect(JSON.stringify([printed, await collect(bus.inspector.log({}))])).not.toContain('hush')
  })

  test('URLs that differ only in their query are different subscriptions', async () => {
    const bus = await startCommands()
    const subscribe = (query) => bus.json('subscribe', 'shop', HOOK + query)
    const [first, second] = [await subscribe('?tenant=a'), await subscribe('?tenant=b'), await subscribe('')]
    expect([codesOf(first), codesOf(second)]).toEqual([[], ['same-endpoint']])
    expect(await subscribe('?tenant=b')).toMatchObject({ subscriberArn: second.subscriberArn, created: [] })
    expect(await pathsAfterPublish(bus)).toEqual(['/events', '/events?tenant=a', '/events?tenant=b'])
    await expect(bus.json('subscribe', 'shop', `${HOOK}?tenant=c`, '--replace-secrets')).rejects.toThrow('--name')
  })

  test.each([[['--name', 'web']], [['--replace-secrets']]])('%j gives waiting events a new token', async (option) => {
    const bus = await startCommands()
    const { subscriberArn } = await bus.json('subscribe', 'shop', `${HOOK}?token=old`, '--name', 'web')
    bus.answer = ({ path }) => (path.endsWith('new') ? 200 : 401)
    await pathsAfterPublish(bus)
    const renew = () => bus.json('subscribe', 'shop', `${HOOK}?token=new`, ...option)
    expect(await renew()).toMatchObject({ subscriberArn, created: [], changed: ['secrets'] })
    expect(await renew()).toMatchObject({ subscriberArn, changed: [] })
    await bus.clock.advance(MINUTE)
    expect(await endsOf(bus, subscriberArn)).toEqual({ delivered: 1 })
    expect(new Set(bus.requests.map(({ headers }) => headers['x-ledgerbus-key'])).size).toBe(1)
  })

  test('naming one subscriber does not change the secrets of another', async () => {
    const bus = await startCommands()
    for (const name of ['one', 'two']) await bus.json('subscribe', 'shop', `${HOOK}?token=old`, '--name', name)
    const renew = (...more) => bus.json('subscribe', 'shop', `${HOOK}?token=new`, '--name', 'one', ...more)
    await expect(renew()).rejects.toThrow('one shares its destination with shop/two')
    expect(await pathsAfterPublish(bus)).toEqual(['/events?token=old', '/events?token=old'])
    await renew('--replace-secrets')
    expect(await pathsAfterPublish(bus)).toEqual(['/events?token=new', '/events?token=new'])
  })

  test.each(['DeauthorizeConnection', 'DeleteConnection'])('can be given again after %s', async (operation) => {
    const bus = await startCommands()
    const subscribe = () => bus.json('subscribe', 'shop', `${HOOK}?token=abc`, '--name', 'web')
    await bus.call(operation, { Name: (await subscribe()).apiDestinationArn.split('/')[1] })
    expect(await subscribe()).toMatchObject({ changed: ['secrets'], warnings: [] })
    expect(await pathsAfterPublish(bus)).toEqual(['/events?token=abc'])
  })

  test('a subscription from release 0.1.0 is recognised, and its next token stays out of the ledger', async () => {
    const bus = await startCommands()
    const subscriberArn = await subscribeAsBefore(bus, `${HOOK}?token=old`)
    const again = await bus.json('subscribe', 'shop', `${HOOK}?token=old`)
    expect([again.subscriberArn, codesOf(again)]).toEqual([subscriberArn, ['few-retries', 'query-in-ledger']])
    await bus.json('subscribe', 'shop', `${HOOK}?key=hush`, '--replace-secrets')
    expect(await bus.json('subscribe', 'shop', `${HOOK}?key=hush`)).toMatchObject({ subscriberArn, changed: [] })
    expect(await pathsAfterPublish(bus)).toEqual(['/events?key=hush'])
    expect(JSON.stringify(await collect(bus.inspector.log({})))).not.toContain('hush')
  })

  test('a token in the path is not printed, and the user is told that the ledger has it', async () => {
    const { ledgerbus } = await startCommands()
    const { stdout, stderr } = await ledgerbus('subscribe', 'shop', `${HOOK}/T0/hushXq7Lm2Zp9Rt4Vw8Yb3Nc`)
    expect(stdout).toContain(`to ${HOOK}/T0/***\n`)
    expect(stderr).toContain('The ledger and its exports record the path')
    expect(stdout + stderr).not.toContain('hush')
  })

  test.each([
    'partner.test/a?token=hush',
    `${HOOK}?token=a#hush`,
    'https://me:hush/x@partner.test/',
    `${HOOK}*?a=hush`,
  ])('the refusal of %s does not quote it', async (url) => {
    const { ledgerbus } = await startCommands()
    await expect(ledgerbus('subscribe', 'shop', url)).rejects.toThrow(/^The URL (?!.*hush)/)
    expect(maskedUrl(url)).not.toContain('hush')
  })
})
