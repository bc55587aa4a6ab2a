import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { forecastOf } from '../../../infrastructure/cli/warnings.js'
import { Unanswerable } from '../../../infrastructure/queries/inspector.js'
import { OperatorError } from '../../../infrastructure/support/operator-error.js'
import { DAY, HOUR, MINUTE, numbers, SECOND } from '../../support/scene.js'
import { HOOK, startCommands } from './commands.js'

const codesOf = ({ warnings }) => warnings.map(({ code }) => code)
const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:orders'

describe('publish, resume and redrive', () => {
  const custody = (bus, type) => bus.runtime.context.transact('custody', { cause: 'import' }, () => E.right([{ type }]))

  test.each([
    ['deauthorized', /UpdateConnection/, (bus) => bus.call('DeauthorizeConnection', { Name: 'partner' })],
    ['no-connection', /UpdateApiDestination/, (bus) => bus.call('DeleteConnection', { Name: 'partner' })],
    ['no-destination', /make a new subscriber/, (bus) => bus.call('DeleteApiDestination', { Name: 'hook' })],
    ['held', /--release-imported/, (bus) => custody(bus, 'LedgerImported')],
    [
      'unreachable',
      /--allow-local-targets/,
      (bus) => bus.call('UpdateApiDestination', { Name: 'hook', InvocationEndpoint: 'https://localhost/hook' }),
    ],
  ])('each warn of %s, with the remedy', async (code, remedy, obstruct) => {
    const bus = await startCommands()
    await bus.subscribe({ Name: 'web' })
    bus.answer = () => 400
    await bus.publish({})
    await bus.ledgerbus('pause', 'web')
    await obstruct(bus)
    const warnings = [{ subscriber: 'orders/web', code, message: expect.stringMatching(remedy) }]
    expect(await bus.ledgerbus('resume', 'web')).toEqual({
      stdout: 'Resumed orders/web, with 0 waiting events. It cannot deliver now.\n',
      stderr: expect.stringMatching(remedy),
    })
    expect(await bus.json('resume', 'web')).toMatchObject({ warnings })
    expect(await bus.json('redrive', 'web', '--dry-run')).toMatchObject({ selected: 1, warnings })
    const redriven = await bus.ledgerbus('redrive', 'web')
    expect(redriven.stdout).not.toContain('will be delivered')
    expect(redriven.stderr).toMatch(remedy)
    expect(await bus.json('publish', 'orders', bus.lines(1))).toMatchObject({ published: 1, warnings })
  })
})

test('subscribe does not say that it delivers through a connection that was deauthorized', async () => {
  const { json, call, ledgerbus } = await startCommands()
  const { apiDestinationArn } = await json('subscribe', 'shop', HOOK, '--name', 'web')
  await call('DeauthorizeConnection', { Name: apiDestinationArn.split('/')[1] })
  expect(await ledgerbus('subscribe', 'shop', HOOK, '--name', 'web')).toEqual({
    stdout: expect.stringMatching(/^shop\/web cannot deliver now\./),
    stderr: expect.stringMatching(/^Warning: shop\/web: The connection .* UpdateConnection/),
  })
})

test('after a 401 subscribe warns, and still promises delivery because retries go on', async () => {
  const bus = await startCommands()
  await bus.ledgerbus('subscribe', 'shop', HOOK, '--name', 'web')
  bus.answer = () => 401
  await bus.ledgerbus('publish', 'shop', bus.lines(1))
  await bus.settle()
  expect(await bus.ledgerbus('subscribe', 'shop', HOOK, '--name', 'web')).toEqual({
    stdout: expect.stringMatching(/^shop\/web delivers/),
    stderr: expect.stringContaining('status 401'),
  })
})

test.each([
  [false, ['unreachable']],
  [true, []],
])('subscribe to a loopback address with allowLocalTargets %s warns of %j', async (allowLocalTargets, codes) => {
  const { json } = await startCommands({ settings: { allowLocalTargets } })
  expect(codesOf(await json('subscribe', 'shop', 'https://127.0.0.1/hook'))).toEqual(codes)
})

test('a service needs an endpoint or a route, and a route needs no connection', async () => {
  const routes = { [`${QUEUE}-routed`]: () => undefined, '*:api-destination/hook/*': () => undefined }
  const bus = await startCommands({ settings: { routes } })
  await bus.subscribe({ Name: 'queue', target: QUEUE })
  await bus.subscribe({ target: `${QUEUE}-routed` })
  await bus.subscribe()
  await bus.call('DeleteConnection', { Name: 'partner' })
  expect((await bus.json('publish', 'orders', bus.lines(1))).warnings).toEqual([
    { subscriber: 'orders/queue', code: 'unreachable', message: expect.stringContaining('endpoints.sqs') },
  ])
})

test.each([
  [503, 'failing'],
  [404, 'dropping'],
])('a target that answers %i is reported as %s until it recovers', async (status, code) => {
  const bus = await startCommands()
  await bus.subscribe()
  bus.answer = () => status
  await bus.publish({})
  expect(codesOf(await bus.json('publish', 'orders', bus.lines(1)))).toEqual([code])
  await bus.settle()
  bus.answer = () => 200
  await bus.clock.advance(MINUTE)
  await bus.publish({})
  expect(codesOf(await bus.json('publish', 'orders', bus.lines(1)))).toEqual([])
})

describe('a backlog', () => {
  const start = async (...names) => {
    const bus = await startCommands({ rate: 2 })
    const subscribers = []
    for (const Name of names) subscribers.push(await bus.subscribe({ Name, RetryPolicy: { MaxEventAgeInSeconds: 60 } }))
    const dropsAny = async () => (await bus.clock.advance(10 * MINUTE), subscribers[0].progress().ends.dropped > 0)
    return { bus, dropsAny }
  }

  test.each([
    [110, ['web'], false],
    [130, ['web'], true],
    [70, ['web', 'rival'], true],
  ])('of %i for %j is said to outlast its age limit exactly if it does', async (count, names, outlasts) => {
    const { bus, dropsAny } = await start(...names)
    const published = await bus.json('publish', 'orders', bus.lines(count))
    expect(codesOf(published)).toEqual(outlasts ? names.map(() => 'outlasts-age') : [])
    expect(await dropsAny()).toBe(outlasts)
  })

  test('is saved by the pause and resume that the warning advises', async () => {
    const { bus, dropsAny } = await start('web')
    expect((await bus.ledgerbus('publish', 'orders', bus.lines(300))).stderr).toMatch(/2 a second.*pause and resume/)
    await bus.ledgerbus('pause', 'web')
    expect(codesOf(await bus.json('resume', 'web'))).toEqual([])
    expect(await dropsAny()).toBe(false)
  })

  test.each([
    [2 * MINUTE, false],
    [30 * SECOND, true],
  ])('resumed %i ms before its retention ends is said to expire exactly if it does', async (leftMs, expires) => {
    const bus = await startCommands({ rate: 1 })
    const { progress } = await bus.subscribe({ Name: 'web', State: 'STOPPED' })
    await bus.publish(...numbers(100))
    await bus.clock.advance(DAY - leftMs)
    await bus.publish({})
    expect(codesOf(await bus.json('resume', 'web'))).toEqual(expires ? ['outlasts-retention'] : [])
    await bus.clock.advance(HOUR)
    expect(progress().ends.expired > 0).toBe(expires)
  })

  test('that is about to be skipped is not said to expire', async () => {
    const bus = await startCommands({ rate: 1, settings: { propagationDelayMs: SECOND } })
    await bus.subscribe({ Name: 'web', State: 'STOPPED' })
    await bus.publish(...numbers(100))
    await bus.clock.advance(DAY - 30 * SECOND)
    expect(codesOf(await bus.json('resume', 'web', '--latest'))).toEqual([])
  })
})

test.each([
  [[], 7, 'redrive can for 30 days more'],
  [['--retention', '2'], 2, 'An expired event is lost'],
])('pause says how long events wait on a bus made with %j, and what happens then', async (option, days, after) => {
  const bus = await startCommands()
  await bus.ledgerbus('subscribe', 'shop', HOOK, '--name', 'web', ...option)
  const { stdout } = await bus.ledgerbus('pause', 'web')
  expect(stdout).toContain(`up to ${days} days after it was published or redriven`)
  expect(stdout).toContain(after)
  const firstExpiresAt = new Date(bus.clock.nowMs() + days * DAY).toISOString()
  expect(codesOf(await bus.json('publish', 'shop', bus.lines(2)))).toEqual(['stopped'])
  await bus.clock.advance(HOUR)
  expect((await bus.json('pause', 'web')).waiting).toMatchObject({ count: 2, retentionDays: days, firstExpiresAt })
})

test('what expired during a pause is redriven as pause promised, with no warning', async () => {
  const bus = await startCommands()
  await bus.ledgerbus('subscribe', 'shop', HOOK, '--name', 'web', '--rate', '1')
  await bus.ledgerbus('pause', 'web')
  await bus.ledgerbus('publish', 'shop', bus.lines(5))
  await bus.clock.advance(8 * DAY)
  await bus.ledgerbus('resume', 'web')
  expect(await bus.json('redrive', 'web')).toMatchObject({ redriven: 5, warnings: [] })
  await bus.clock.advance(MINUTE)
  expect(bus.requests).toHaveLength(5)
})

test('a fault is listed before any number of paused subscribers', async () => {
  const bus = await startCommands()
  for (const n of numbers(22)) await bus.subscribe({ Name: `paused-${n}`, State: 'STOPPED' })
  await bus.subscribe({ target: QUEUE })
  const published = await bus.json('publish', 'orders', bus.lines(1))
  expect([codesOf(published)[0], published.warnings.length, published.moreWarnings]).toEqual(['unreachable', 20, 3])
})

test.each([
  [new Unanswerable('AccessDenied', 'No.'), []],
  [new OperatorError('Lost contact.'), ['unchecked']],
])('a forecast that fails with "%s" does not fail the command', async (error, codes) => {
  expect(codesOf(await forecastOf({ forecast: () => Promise.reject(error) }, { bus: 'orders' }))).toEqual(codes)
})

test('publish warns of a bus that has no subscriber', async () => {
  const bus = await startCommands()
  expect((await bus.ledgerbus('publish', 'orders', bus.lines(1))).stderr).toMatch(
    /^Warning: The bus orders has no subscriber/,
  )
  await bus.subscribe()
  expect(codesOf(await bus.json('publish', 'orders', bus.lines(1)))).toEqual([])
})

test('redrive says that what it queues for a stopped subscriber expires a period after the redrive', async () => {
  const bus = await startCommands()
  await bus.subscribe({ Name: 'web', State: 'STOPPED' })
  expect((await bus.ledgerbus('redrive', 'web')).stderr).toContain('after they were published or redriven')
})

describe('a replay that is created stopped', () => {
  const REPLAY = {
    Name: 'web',
    State: 'STOPPED',
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'HORIZON' },
  }

  test('is told by pause, show and the forecast when its history ages out', async () => {
    const bus = await startCommands()
    await bus.publish(1)
    const warning = `starts to age out at ${new Date(bus.clock.nowMs() + DAY).toISOString()}`
    await bus.clock.advance(HOUR)
    await bus.subscribe(REPLAY)
    for (const command of ['pause', 'show']) expect((await bus.ledgerbus(command, 'web')).stdout).toContain(warning)
    expect((await bus.inspector.forecast({})).warnings[0].message).toContain(warning)
  })

  test.each([
    [1, 1, 0],
    [23, 1.01, 1],
    [1, 30, 1],
    [30, 1, 0],
  ])('%i hours after an event, and resumed %d hours later, logs %i losses', async (before, stopped, losses) => {
    const bus = await startCommands()
    await bus.publish(1)
    await bus.clock.advance(before * HOUR)
    const replay = await bus.subscribe(REPLAY)
    await bus.clock.advance(stopped * HOUR)
    await replay.update({ State: 'RUNNING' })
    await bus.settle()
    expect(bus.logged.filter(({ publishedUntil }) => publishedUntil)).toHaveLength(losses)
  })
})
