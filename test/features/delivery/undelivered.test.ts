// An event that was not delivered outlives its bus's retention period, unless the bus's owner set that period.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { importInto, inspectLedger } from '../../../infrastructure/index.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { openPostgresStore } from '../../../infrastructure/storage/event-store/postgres/postgres-store.js'
import { openSqliteStore } from '../../../infrastructure/storage/event-store/sqlite/sqlite-store.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { BILLING, startAccounts } from '../api/accounts-fixtures.js'
import { Double } from '../../infrastructure/storage/event-store/kurrentdb/double.js'
import { newLedgerAt, open as openKurrentDb } from '../../infrastructure/storage/event-store/kurrentdb/servers.js'
import { freshLedgerUrl, hasPostgres } from '../../support/postgres.js'
import { dataFilter, DAY, HOUR, jsonata, MINUTE, numbers, OWNERS, rawEntry, startScene } from '../../support/scene.js'

const NO_RETRIES = { RetryPolicy: { MaxRetryAttempts: 0 } }

const scratch = () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-undelivered-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

/** A default bus, and one subscriber whose target is away for every event that has `bad`. */
const failing = async (members = {}, options = {}) => {
  const scene = await startScene({ retentionDays: null, ...options })
  const subscriber = await scene.subscribe({ Name: 'ship', ...members })
  scene.answer = ({ body }) => (body.includes('bad') ? 503 : 200)
  const ask = (name, request = {}) => scene.inspector[name]({ subscriber: 'ship', ...request })
  return Object.assign(scene, {
    subscriber,
    ask,
    fateOf: async ({ EventId }) => (await ask('explain', { event: EventId })).subscribers[0],
    standing: async () => (await scene.inspector.overview({})).subscribers.find(({ name }) => name === 'orders/ship'),
    expectSound: async () => expect(await scene.inspector.verify({})).toMatchObject({ ok: true }),
    async redriveAll(choices = {}) {
      scene.answer = () => 200
      scene.requests.length = 0
      await ask('redrive', choices)
      await scene.clock.advance(MINUTE)
      return scene.bodies()
    },
  })
}

const stored = async (scene) =>
  (await scene.recorded()).flatMap(({ event }) => event.payloads ?? []).map((bytes) => Buffer.from(bytes).toString())

test.each([27 * HOUR, 4 * DAY, 30 * DAY])(
  '%i ms on, a dropped event is explained, failing and redrivable',
  async (ms) => {
    const scene = await failing()
    const [good, bad] = await scene.publish({ good: 1 }, { bad: 1 })
    await scene.clock.advance(HOUR)
    const before = await scene.fateOf(bad)
    await scene.clock.advance(ms - HOUR)
    await scene.expectSound()

    for (const isRebuilt of [false, true]) {
      if (isRebuilt) await scene.restart()
      expect(await scene.fateOf(bad)).toEqual(before)
      expect(await scene.standing()).toMatchObject({
        health: 'failing',
        troubles: [{ message: expect.stringMatching(/^1 event ended/) }],
      })
    }
    expect(before).toMatchObject({ verdict: 'dropped', reason: expect.stringContaining('after 6 attempts') })
    await expect(scene.fateOf(good)).rejects.toThrow('not retained')
    expect(await stored(scene)).not.toContain('{"good":1}')
    expect(await scene.redriveAll()).toEqual(['{"bad":1}'])
    expect(await scene.fateOf(bad)).toMatchObject({ verdict: 'delivered' })
    expect(await scene.standing()).toMatchObject({ health: 'healthy' })
    await scene.expectSound()
  },
)

test('what expired during a pause can be redriven, in the order of its group', async () => {
  const scene = await failing({ State: 'STOPPED', Type: 'FIFO' })
  const inGroup = (n) => rawEntry(n, { EventGroupId: 'g' })
  const [first] = await scene.publish(inGroup(1), inGroup(2))
  await scene.publish(inGroup(3))
  await scene.clock.advance(4 * DAY)
  await scene.subscriber.update({ State: 'RUNNING' })
  await scene.restart()
  expect(await scene.fateOf(first)).toMatchObject({ verdict: 'expired' })
  expect(await scene.ask('failures')).toMatchObject({ groups: [{ verdict: 'expired', count: 3 }] })
  let failures = 1
  scene.answer = () => (failures-- > 0 ? 503 : 200)
  await scene.ask('redrive')
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['1', '1', '2', '3'])
  await scene.expectSound()
})

test('it goes after thirty days more, and leaves nothing behind', async () => {
  const scene = await failing()
  const [bad] = await scene.publish({ bad: 1 })
  await scene.clock.advance(MINUTE)
  expect((await scene.fateOf(bad)).redrivableUntil).toBe(
    new Date(scene.clock.nowMs() - MINUTE + 31 * DAY).toISOString(),
  )
  await scene.clock.advance(31 * DAY - MINUTE + 1)
  expect(await scene.ask('redrive')).toMatchObject({ redriven: 0 })
  expect(await scene.standing()).toMatchObject({ health: 'healthy' })
  await scene.clock.advance(HOUR)
  expect(await stored(scene)).toEqual([])
  await scene.expectSound()
})

test('a dismissed event leaves its subscriber healthy, says who let it go, and is soon dropped', async () => {
  const scene = await failing(NO_RETRIES)
  const [first, second] = await scene.publish({ bad: 1 }, { bad: 2 })
  await scene.clock.advance(3 * DAY)
  expect(await scene.ask('dismiss', { dryRun: true })).toMatchObject({ selected: 2, dismissed: 0 })
  expect(await scene.ask('dismiss', { ids: [first.EventId] })).toMatchObject({ dismissed: 1 })
  await scene.clock.advance(3 * DAY)
  await scene.restart()
  const fate = await scene.fateOf(first)
  expect(fate).toMatchObject({ verdict: 'dropped', reason: expect.stringContaining('Dismissed by') })
  expect(fate.redrivableUntil).toBeUndefined()
  expect(await scene.ask('redrive', { dryRun: true })).toMatchObject({ examples: [{ eventId: second.EventId }] })

  expect(await scene.ask('dismiss')).toMatchObject({ dismissed: 1 })
  expect(await scene.standing()).toMatchObject({ health: 'healthy' })
  expect((await collect(scene.inspector.history({ resource: 'ship' }))).at(-1)).toMatchObject({
    operation: 'Dismiss',
    dismissed: 1,
  })
  await scene.expectSound()
  await scene.clock.advance(3 * DAY)
  expect(await stored(scene)).toEqual([])
  await scene.expectSound()
})

describe("a period that the bus's owner set", () => {
  const retain = (scene, days) =>
    scene.v2.updateEventBus({ EventBusArn: scene.EventBusArn, StorageConfiguration: { RetentionPeriodInDays: days } })

  test('is obeyed', async () => {
    const scene = await failing(NO_RETRIES, { retentionDays: 1 })
    await scene.publish({ bad: 1 })
    await scene.clock.advance(26 * HOUR)
    expect(await stored(scene)).toEqual([])
  })

  test('drops what was kept at once, also if it is the default period', async () => {
    const scene = await failing(NO_RETRIES)
    await scene.publish({ bad: 1 })
    await scene.clock.advance(3 * DAY)
    await retain(scene, 1)
    await scene.settle()
    expect(await stored(scene)).toEqual([])
    await scene.expectSound()
  })

  test('spares what was kept and is younger than it', async () => {
    const scene = await failing(NO_RETRIES)
    await scene.publish({ bad: 1 })
    await scene.clock.advance(3 * DAY)
    await retain(scene, 7)
    await scene.clock.advance(3 * DAY)
    expect(await scene.ask('redrive', { dryRun: true })).toMatchObject({ selected: 1 })
    await scene.clock.advance(DAY + HOUR)
    expect(await stored(scene)).toEqual([])
  })
})

test.each([
  [0, 0],
  [2, 1],
])('with keepUndeliveredDays %i, %i is left after two days and none after three', async (keepUndeliveredDays, left) => {
  const scene = await failing(NO_RETRIES, { settings: { keepUndeliveredDays } })
  await scene.publish({ bad: 1 })
  await scene.clock.advance(2 * DAY)
  expect(await scene.ask('redrive', { dryRun: true })).toMatchObject({ selected: left })
  await scene.clock.advance(DAY + HOUR + 1)
  expect(await stored(scene)).toEqual([])
  await scene.expectSound()
})

test('at the size limit the oldest go, which is logged, counted and shown', async () => {
  const scene = await failing(NO_RETRIES, { settings: { undeliveredBytesMax: 350_000 } })
  for (const n of numbers(5)) await scene.publish({ bad: n, filler: 'x'.repeat(100_000) })
  await scene.clock.advance(3 * DAY)
  expect(scene.logged).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('undeliveredBytesMax') }),
  )
  await scene.restart()
  expect((await scene.inspector.show({ resource: 'ship' })).undelivered).toMatchObject({
    count: 3,
    evicted: { count: 2 },
  })
  expect((await scene.inspector.show({ resource: 'orders' })).keptUndelivered.bytes).toBeLessThanOrEqual(350_000)
  const metrics = await (await fetch(`${scene.endpoint}/metrics`)).text()
  expect(metrics).toMatch(/EventsUndelivered\{.*\} 3\n/)
  expect(metrics).toMatch(/UndeliveredEventsEvicted\w*\{.*\} 2\n/)
  expect((await scene.redriveAll()).map((body) => JSON.parse(body).bad).sort()).toEqual([2, 3, 4])
  expect(await scene.standing()).toMatchObject({
    health: 'failing',
    troubles: [{ message: expect.stringMatching(/^2 events .* could not be kept/) }],
  })
  await scene.expectSound()
})

describe('the size limit', () => {
  const LIMITED = { settings: { undeliveredBytesMax: 250_000 } }
  const large = (members) => ({ bad: 'large', filler: 'x'.repeat(100_000), ...members })
  const undeliveredOf = async (scene, resource) => (await scene.inspector.show({ resource })).undelivered

  test('takes only what the records of attempts push over it', async () => {
    const scene = await failing({}, LIMITED)
    for (const n of numbers(80)) await scene.publish({ bad: n })
    await scene.clock.advance(4 * DAY)
    const { count, evicted } = await undeliveredOf(scene, 'ship')
    expect([count > 30, count + evicted.count]).toEqual([true, 80])
    expect((await scene.redriveAll()).map((body) => JSON.parse(body).bad).sort()).toEqual(numbers(count, 80 - count))
    await scene.expectSound()
  })

  test('takes dismissed events before an older one that is still wanted', async () => {
    const scene = await failing(NO_RETRIES, LIMITED)
    await scene.publish({ bad: 'small' })
    for (let count = 0; count < 3; count++) {
      const [{ EventId }] = await scene.publish(large())
      await scene.clock.advance(2 * DAY)
      await scene.ask('dismiss', { ids: [EventId] })
    }
    await scene.restart()
    expect(await undeliveredOf(scene, 'ship')).toEqual({ count: 1 })
    expect((await scene.inspector.show({ resource: 'orders' })).keptUndelivered.bytes).toBeLessThan(250_000)
    expect(await scene.redriveAll()).toEqual(['{"bad":"small"}'])
    await scene.expectSound()
  })

  test('takes from the subscriber that has most, and first from one that is gone', async () => {
    const only = (name) => ({ ...NO_RETRIES, FilterConfiguration: dataFilter({ for: [name] }) })
    const scene = await failing(only('ship'), LIMITED)
    await scene.subscribe({ Name: 'bulk', ...only('bulk') })
    const gone = await scene.subscribe({ Name: 'gone', ...only('gone') })
    await scene.publish({ bad: 'small', for: 'ship' })
    for (const name of ['bulk', 'bulk', 'bulk', 'gone']) await scene.publish(large({ for: name }))
    await scene.v2.deleteSubscriber(gone)
    await scene.clock.advance(3 * DAY)
    const counts = await Promise.all(['ship', 'bulk'].map((name) => undeliveredOf(scene, name)))
    expect(counts).toMatchObject([{ count: 1 }, { count: 2, evicted: { count: 1 } }])
    await scene.expectSound()
  })
})

test('a start without the setting keeps what the setting kept, and the end of that time is logged', async () => {
  const scene = await failing(NO_RETRIES, { settings: { keepUndeliveredDays: 40 } })
  await scene.publish({ bad: 1 })
  await scene.clock.advance(35 * DAY)
  delete scene.runtime.context.settings.keepUndeliveredDays
  await scene.restart()
  await scene.clock.advance(DAY)
  expect(await scene.ask('redrive', { dryRun: true })).toMatchObject({ selected: 1 })
  await scene.clock.advance(5 * DAY + 2 * HOUR)
  expect(scene.logged.at(-1)).toMatchObject({ message: expect.stringContaining('can no longer be redriven') })
})

test('a kept event that a resume skipped after its redrive can be redriven again', async () => {
  const scene = await failing(NO_RETRIES)
  await scene.publish({ bad: 1 })
  await scene.clock.advance(3 * DAY)
  await scene.subscriber.update({ State: 'STOPPED' })
  await scene.ask('redrive')
  await scene.subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await scene.settle()
  expect(await scene.redriveAll({ ends: ['skipped'] })).toEqual(['{"bad":1}'])
})

test('a damaged record costs only itself', async () => {
  const scene = await failing(NO_RETRIES)
  for (const n of numbers(3)) await scene.publish({ bad: n })
  const [record] = await scene.ledger.read(`events-${scene.busId}`, 1, 1)
  record.payloads = [Buffer.from('{"bad":9}')]
  await scene.clock.advance(3 * DAY)
  expect(scene.logged).toContainEqual(expect.objectContaining({ message: expect.stringContaining('is damaged') }))
  expect(await scene.eventsOf('BusEventsPublished')).toEqual([])
  expect((await scene.redriveAll()).sort()).toEqual(['{"bad":0}', '{"bad":2}'])
})

test('a redrive that fails again, or waits out a pause, loses nothing and holds back no other event', async () => {
  const scene = await failing(NO_RETRIES)
  const [bad] = await scene.publish({ bad: 1 }, { good: 1 })
  await scene.clock.advance(23 * HOUR)
  await scene.subscriber.update({ State: 'STOPPED' })
  await scene.ask('redrive')
  await scene.clock.advance(3 * HOUR)
  expect(await scene.fateOf(bad)).toMatchObject({ verdict: 'waiting' })
  expect(await stored(scene)).not.toContain('{"good":1}')
  await scene.expectSound()

  // This one expires behind the redriven one, which is older and has been spared.
  const [later] = await scene.publish({ bad: 2 })
  await scene.clock.advance(22 * HOUR)
  await scene.ask('redrive')
  await scene.clock.advance(2 * HOUR + 2 * MINUTE)
  expect([await scene.fateOf(bad), await scene.fateOf(later)]).toMatchObject([
    { verdict: 'waiting' },
    { verdict: 'expired' },
  ])

  await scene.subscriber.update({ State: 'RUNNING' })
  await scene.clock.advance(5 * DAY)
  await scene.expectSound()
  await scene.restart()
  const { timeline } = await scene.fateOf(bad)
  expect(timeline.map(({ type, end }) => end ?? type).filter((type) => type !== 'changed')).toEqual(
    'published matched attempt dropped wait redriven wait expired wait redriven wait attempt dropped'.split(' '),
  )
  expect((await scene.redriveAll()).sort()).toEqual(['{"bad":1}', '{"bad":2}'])
})

test('of a day of retries the first and the last are kept, under the configuration of their time', async () => {
  const RetryPolicy = { MaxRetryAttempts: 20, MaxEventAgeInSeconds: 86_400 }
  const scene = await failing({ RetryPolicy, Transformer: jsonata('{"made": $events.Data}') })
  const [bad] = await scene.publish({ bad: 1 })
  await scene.clock.advance(5 * HOUR)
  await scene.subscriber.update(NO_RETRIES)
  await scene.clock.advance(4 * DAY)
  const { subscribers, bodies } = await scene.ask('explain', { event: bad.SequenceNumber })
  const attempts = subscribers[0].timeline.filter(({ type }) => type === 'attempt')
  expect(attempts.map(({ number }) => number)).toEqual([1, 2, 3, 4, 5, 6, 21])
  expect(attempts[6].text).toContain('Attempts 7 to 20 failed before it')
  expect(subscribers[0].reason).toContain('after 21 attempts, because its retries ran out (MaxRetryAttempts 20)')
  expect(bodies).toEqual([expect.objectContaining({ text: '{"made":{"bad":1}}' })])
})

test('nothing is said of a subscriber whose records have gone', async () => {
  const scene = await failing(NO_RETRIES)
  await scene.subscribe({ Name: 'audit', Transformer: jsonata('"fine"') })
  const [{ EventId: event }] = await scene.publish({ bad: 1 })
  await scene.clock.advance(27 * HOUR)
  expect((await scene.inspector.explain({ event })).counts).toEqual({ dropped: 1, delivered: 1 })
  await scene.clock.advance(2 * DAY)
  expect((await scene.inspector.explain({ event })).counts).toEqual({ dropped: 1 })
  await expect(scene.inspector.explain({ event, subscriber: 'audit' })).rejects.toThrow('for audit has aged out')
  expect(await collect(scene.inspector.events({ bus: 'orders', subscriber: 'audit' }))).toHaveLength(1)
})

test('a search finds kept events among retained ones, forwards, backwards and by time', async () => {
  const scene = await failing(NO_RETRIES)
  const times = []
  for (const n of numbers(120)) {
    times.push(new Date(scene.clock.nowMs()).toISOString())
    await scene.publish({ n }, n % 50 === 3 ? { bad: n } : {})
    await scene.clock.advance(1000)
  }
  await scene.clock.advance(3 * DAY)
  await scene.publish({ bad: 'new' })
  const found = async (name, request) =>
    (await collect(scene.inspector[name]({ bus: 'orders', ...request }))).flatMap((row) =>
      row.eventId ? JSON.parse(row.preview ?? row.data.text).bad : [],
    )
  expect(await found('events', {})).toEqual([3, 53, 103, 'new'])
  expect(await found('newestEvents', { subscriber: 'ship', verdict: ['dropped'] })).toEqual(['new', 103, 53, 3])
  expect(await found('events', { since: times[4], until: times[103] })).toEqual([53, 103])
  expect(await found('events', { since: times[53], until: times[102] })).toEqual([53])
})

test("an account sees only its own of what is kept on another's bus", async () => {
  const bus = await startAccounts()
  const { EventBusArn, orders, billing } = bus
  await bus.share(BILLING, 'FullAccess')
  await orders.subscribe(EventBusArn, 'mine', { FilterConfiguration: dataFilter({ for: ['orders'] }) }, '/fail/mine')
  await billing.subscribe(
    EventBusArn,
    'theirs',
    { FilterConfiguration: dataFilter({ for: ['billing'] }) },
    '/fail/theirs',
  )
  const { Entries } = await orders.v2.putRawEvents({
    EventBusArn,
    Entries: ['orders', 'billing'].map((who) => rawEntry({ for: who })),
  })
  await bus.clock.advance(4 * DAY)

  const seen = await collect(billing.inspector.events({ bus: EventBusArn }))
  expect(seen.flatMap(({ eventId }) => eventId ?? [])).toEqual([Entries[1].EventId])
  await expect(billing.inspector.explain({ event: Entries[0].EventId })).rejects.toThrow()
  const explained = await billing.inspector.explain({ event: Entries[1].EventId })
  expect(explained.counts).toEqual({ dropped: 1 })
  expect(JSON.stringify(explained)).not.toMatch(/orders-label|mine/)
  const ofOwner = await orders.inspector.explain({ event: Entries[1].EventId }).catch(String)
  expect(JSON.stringify(ofOwner)).not.toContain('theirs')
  expect(await billing.inspector.redrive({ subscriber: 'theirs' })).toMatchObject({ redriven: 1 })
  await expect(bus.as('auditor').inspector.dismiss({ subscriber: 'theirs' })).rejects.toThrow('Dismiss')
})

test('a pass that fails between the copy and the cut copies nothing twice', async () => {
  const scene = await failing(NO_RETRIES)
  await scene.publish({ bad: 1 })
  const append = scene.ledger.append
  const failed = new Set()
  scene.ledger.append = (stream, revision, records) =>
    stream === 'retention' && failed.size < failed.add(revision).size
      ? Promise.reject(new Error('The disk is full'))
      : append(stream, revision, records)
  await scene.clock.advance(4 * DAY)
  expect(failed.size).toBeGreaterThan(1)
  const copies = (await scene.recorded()).filter(({ event }) => event.type === 'BusEventsKept')
  expect(copies.map(({ revision }) => revision)).toEqual([1])
  await scene.expectSound()
})

const STORES = {
  SQLite: () => openSqliteStore(scratch()),
  ...(hasPostgres && { PostgreSQL: () => openPostgresStore(freshLedgerUrl()) }),
  async KurrentDB() {
    const double = new Double({ batchAppend: true })
    await double.start()
    onTestFinished(() => double.stop())
    return openKurrentDb(newLedgerAt(double.url))
  },
}

const ON_EACH_STORE = Object.keys(STORES).flatMap((store) => OWNERS.map((owner) => [store, owner]))

test.each(ON_EACH_STORE)("on %s a %s's lasts through a rebuild, an export and an import", async (store, owner) => {
  const ledger = await STORES[store]()
  onTestFinished(() => ledger.close())
  const scene = await failing(NO_RETRIES, { ledger, owner, settings: { classicRetentionDays: 2 } })
  const [, bad] = await scene.publish({ good: 1 }, { bad: 1 })
  await scene.clock.advance(MINUTE)
  const { redrivableUntil, ...before } = await scene.fateOf(bad)
  await scene.clock.advance((owner === 'rule' ? 2 : 1) * (2 * DAY + 8 * HOUR))
  expect(await scene.eventsOf('DeliveriesEnded')).toEqual([])
  await scene.restart()
  await scene.expectSound()

  const folder = scratch()
  const { file, digest } = await writeBundle(ledger, join(folder, 'bundle'))
  await importInto(join(folder, 'copy'), [file])
  const copy = await inspectLedger(join(folder, 'copy'))
  onTestFinished(() => copy.close())
  expect(await copy.verify({ digest })).toMatchObject({ ok: true })
  expect((await copy.explain({ event: bad.EventId })).subscribers).toMatchObject([JSON.parse(JSON.stringify(before))])
  expect(await scene.redriveAll()).toEqual(['{"bad":1}'])
})
