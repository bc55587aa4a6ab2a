import * as E from 'fp-ts/lib/Either.js'
import { Cron } from 'croner'
import { expect, onTestFinished, test, vi } from 'vitest'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../domain/support/time.js'
import { Harness } from '../../../infrastructure/testing/bus/harness.js'
import { createVirtualClock } from '../../../infrastructure/testing/fakes/virtual-clock.js'
import { DEFAULT_SETTINGS } from '../../../infrastructure/settings/settings.js'
import { startCluster } from '../cluster/cluster.js'
import { ACCOUNT, arnOf, QUEUE, startRules } from './rule-scene.js'

/** The clock starts at midnight on Monday 1 February 2027. */
const startScheduled = async (ScheduleExpression, options = {}) => {
  const scene = await startRules(options)
  const put = (members) => scene.client.putRule({ Name: 'tick', ScheduleExpression, ...members })
  await put({})
  await scene.client.putTargets({ Rule: 'tick', Targets: [{ Id: 'queue', Arn: QUEUE }] })
  const times = () => scene.sentTo(QUEUE).map(({ body }) => JSON.parse(body).time.replace(/^2027-|(:00)?Z$/g, ''))
  return { ...scene, put, times, advance: scene.bus.clock.advance }
}

test("a firing is a Scheduled Event for the rule's own targets, and published events do not trigger the rule", async () => {
  const { bus, client, rule, publish, advance } = await startScheduled('rate(5 minutes)')
  await rule([{ Id: 'other', Arn: arnOf('sqs', 'other') }])
  await client.createArchive({ ArchiveName: 'all', EventSourceArn: arnOf('events', 'event-bus/default') })
  await advance(5 * MINUTE_MS)

  const [{ body, eventIds, at }] = bus.attempts
  expect(at).toBe(bus.clock.nowMs())
  expect(body).toBe(
    JSON.stringify({
      version: '0',
      id: eventIds[0],
      'detail-type': 'Scheduled Event',
      source: 'aws.events',
      account: ACCOUNT,
      time: '2027-02-01T00:05:00Z',
      region: 'us-east-1',
      resources: [arnOf('events', 'rule/tick')],
      detail: {},
    }),
  )
  expect((await client.describeArchive({ ArchiveName: 'all' })).EventCount).toBe(0)
  await publish()
  expect(bus.attempts.map(({ targetArn }) => targetArn)).toEqual([QUEUE, arnOf('sqs', 'other')])
})

test('a rule with a pattern too takes both its firings and what it matches', async () => {
  const { put, publish, advance, times } = await startScheduled('rate(1 hour)')
  await put({ EventPattern: '{"source":["shop"]}' })
  await publish()
  await advance(HOUR_MS)
  expect(times()).toEqual(['02-01T00:00', '02-01T01:00'])
})

test('a month of a cron schedule runs on the test bus', async () => {
  const { advance, times } = await startScheduled('cron(30 9 ? * MON-FRI *)')
  await advance(28 * DAY_MS)
  expect(times()).toHaveLength(20)
  expect(times().slice(4, 6)).toEqual(['02-05T09:30', '02-08T09:30'])
})

test('a rate counts from enabling or a new expression, but not from a PutRule that repeats it', async () => {
  const { client, put, advance, times } = await startScheduled('rate(10 minutes)')
  await advance(7 * MINUTE_MS + 500)
  await put({ Description: 'The same schedule' })
  await client.enableRule({ Name: 'tick' })
  await advance(7 * MINUTE_MS)
  await client.disableRule({ Name: 'tick' })
  await advance(HOUR_MS)
  await client.enableRule({ Name: 'tick' })
  await advance(12 * MINUTE_MS)
  await put({ ScheduleExpression: 'rate(3 minutes)' })
  await advance(6 * MINUTE_MS)
  await put({ ScheduleExpression: undefined, EventPattern: '{"source":["shop"]}' })
  await advance(HOUR_MS)
  expect(times()).toEqual(['02-01T00:10', '02-01T01:24', '02-01T01:29', '02-01T01:32'])
})

test.each(['restart', 'crash'])(
  'after a %s nothing fires again, and of what was missed only the latest',
  async (end) => {
    const { bus, advance, times } = await startScheduled('rate(1 hour)')
    await advance(HOUR_MS)
    await bus[end]()
    await bus[end]({ downMs: 3.5 * HOUR_MS })
    await advance(HOUR_MS)
    expect(times()).toEqual(['02-01T01:00', '02-01T04:00', '02-01T05:00'])
  },
)

test('an instant does not fire again once retention has dropped its event', async () => {
  const { bus, advance, times } = await startScheduled('cron(0 1 1 * ? *)', { classicRetentionDays: 2 })
  await advance(3 * DAY_MS)
  expect((await bus.records()).map(({ type }) => type)).not.toContain('BusEventsPublished')
  await bus.crash()
  await advance(HOUR_MS)
  expect(times()).toEqual(['02-01T01:00'])
})

test('more rules than one record holds can be due at once', async () => {
  const { nodes, clock, recorded } = await startCluster(['a'])
  for (let n = 0; n < 101; n++) await nodes.a.call('PutRule', { Name: `r${n}`, ScheduleExpression: 'rate(1 minute)' })
  await clock.advance(MINUTE_MS)
  expect((await recorded('BusEventsPublished')).map(({ event }) => event.entries.length)).toEqual([100, 1])
})

test('nodes that race, lag and die fire each instant once', async () => {
  const { nodes, clock, recorded } = await startCluster(['a', 'b', 'c'])
  await nodes.a.call('PutRule', { Name: 'tick', ScheduleExpression: 'cron(* * * * ? *)' })
  const startMs = clock.nowMs()
  for (const { link } of Object.values(nodes)) link.appendMs = 5
  nodes.c.link.readMs = 50
  await clock.advance(MINUTE_MS + 1000)
  expect(nodes.a.link.conflicts + nodes.b.link.conflicts).toBeGreaterThan(0)
  nodes.a.kill()
  await clock.advance(2 * MINUTE_MS)

  const fired = (await recorded('BusEventsPublished')).flatMap(({ event }) => event.entries)
  expect(fired.map(({ scheduled }) => (scheduled.dueMs - startMs) / MINUTE_MS)).toEqual([1, 2, 3])
})

test('an imported copy fires nothing until it is released', async () => {
  const harness = new Harness(createVirtualClock(), 1, DEFAULT_SETTINGS)
  await harness.start()
  const { service, context } = harness.runtime
  const caller = { account: ACCOUNT, region: 'us-east-1', keyLabel: 'tester', verified: false, requestId: 'r' }
  await service('classic', 'PutRule', { Name: 'tick', ScheduleExpression: 'rate(1 hour)' }, caller)
  await context.transact('custody', { cause: 'import' }, () => E.right([{ type: 'LedgerImported' }]))
  const firedAfterRestart = async () => {
    await harness.stop()
    await harness.startAgain(0)
    await harness.clock.advance(2.25 * HOUR_MS)
    return (await harness.ports.ledger.readAll(0n)).filter(({ type }) => type === 'BusEventsPublished').length
  }

  expect(await firedAfterRestart()).toBe(0)
  harness.settings = { ...DEFAULT_SETTINGS, releaseImported: true }
  expect(await firedAfterRestart()).toBe(3)
  await harness.stop()
})

test("a cron expression that is not due is not searched again when another rule's schedule fires", async () => {
  const { client, advance, times } = await startScheduled('rate(1 minute)')
  await client.putRule({ Name: 'monthly', ScheduleExpression: 'cron(0 3 L * ? *)' })
  const search = vi.spyOn(Cron.prototype, 'nextRun')
  onTestFinished(() => search.mockRestore())
  await advance(5 * MINUTE_MS)
  expect(times()).toHaveLength(5)
  expect(search).not.toHaveBeenCalled()
  await client.putRule({ Name: 'monthly', ScheduleExpression: 'cron(0 4 L * ? *)' })
  expect(search).toHaveBeenCalled()
})
