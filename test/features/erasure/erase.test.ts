import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { importInto, inspectLedger } from '../../../infrastructure/index.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { openPostgresStore } from '../../../infrastructure/storage/event-store/postgres/postgres-store.js'
import { contentsIn } from '../../../infrastructure/storage/event-store/record-format.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { freshLedgerUrl, hasPostgres } from '../../support/postgres.js'
import {
  dataFilter,
  DAY,
  held,
  HOUR,
  jsonata,
  MINUTE,
  rawEntry,
  ROLE,
  SECOND,
  startScene,
} from '../../support/scene.js'
import { temporaryFolder } from '../../support/sqlite-fixtures.js'
import { startTestBus } from '../../support/test-bus.js'
import { BILLING, startAccounts } from '../api/accounts-fixtures.js'
import { EVENTS, startRules } from '../investigations/rules.js'
import { echo, expectGone, MARK, marked, markedRecords, onDisk, OTHER, REASON } from './marked.js'

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:orders'
const LETTERS = 'arn:aws:sqs:us-east-1:000000000000:letters'
const NO_RETRIES = { RetryPolicy: { MaxRetryAttempts: 0 } }
const WHO = '{% $events.Data.who %}'
const COMPLETE = { isComplete: true, remains: [] }

const erase = async (scene, choice, bus = 'orders') => {
  const answer = await scene.inspector.erase({ bus, reason: REASON, ...choice })
  await scene.settle()
  return answer
}

const verdictsOf = async (scene, event) =>
  Object.fromEntries((await scene.inspector.explain({ event })).subscribers.map((each) => [each.name, each.verdict]))

test('nothing of an event is left in any file or answer, and the others keep everything', async () => {
  const { ports, markedFiles } = await onDisk()
  const routes = { [LETTERS]: ({ entries }) => Promise.reject(new Error(`No room for ${entries[0].payload}`)) }
  const scene = await startScene({ ...ports, settings: { routes } })
  const everywhere = {
    Type: 'FIFO',
    Transformer: jsonata('{ "to": $events.Data.who }'),
    HttpParameters: { HeaderParameters: { 'x-who': WHO }, QueryStringParameters: { who: WHO } },
    LogConfiguration: { Level: 'INFO', IncludePayload: 'FULL' },
  }
  const answering = async (Name, status, members = {}) =>
    scene.subscribe({ Name, target: await scene.destination(Name, `/${status}`), ...everywhere, ...members })
  await answering('delivered', 200)
  await answering('moved', 302, NO_RETRIES)
  await answering('retried', 503)
  await answering('lettered', 400, { ...NO_RETRIES, OnFailureConfiguration: { Arn: LETTERS } })
  await answering('stopped', 201, { State: 'STOPPED' })
  await answering('missed', 202, { FilterConfiguration: dataFilter({ who: ['nobody'] }) })
  const { EventBusArn: copies } = await scene.v2.createEventBus({ Name: 'copies' })
  await scene.subscribe({ Name: 'forward', target: copies })
  await scene.subscribe({ Name: 'downstream', EventBusArn: copies, Transformer: everywhere.Transformer })
  scene.answer = (request) => echo(Number(request.path.slice(1, 4)) || 200, request)
  const [{ EventId }, other] = await scene.publish(marked(MARK), marked(OTHER))
  const [large] = await scene.publish(rawEntry({ who: MARK, padding: `${MARK} `.repeat(3000) }), marked(MARK))
  await scene.runtime.subscriberLogs.drained()
  const { digest } = await scene.inspector.verify({})
  const before = await scene.inspector.explain({ event: other.EventId })
  expect(markedFiles()).toEqual(expect.arrayContaining(['chosen.jsonl', 'ledger.db-wal', 'projections.db-wal']))

  expect(await erase(scene, { contains: MARK, dryRun: true })).toMatchObject({ selected: 2, erased: 0, copies: 2 })
  expect(await markedRecords(scene.ledger)).toContain('DuplicatesSuppressed')
  expect(await erase(scene, { contains: MARK })).toMatchObject({ erased: 2, copies: 2, ...COMPLETE })
  expect(markedFiles()).toEqual([])

  const { event, notes } = await scene.inspector.explain({ event: EventId })
  expect(event).toMatchObject({ data: { text: '[erased]' }, erased: { reason: REASON } })
  expect(notes[0]).toMatch(/^Its contents were erased by .* at 20.*, for the reason "Request 4711"\.$/)
  expect((await collect(scene.inspector.events({ bus: 'copies' })))[0].erased).toMatchObject({ reason: REASON })
  expect(await verdictsOf(scene, EventId)).toEqual({
    delivered: 'delivered',
    forward: 'delivered',
    lettered: 'dead-lettered',
    missed: 'filtered-out',
    moved: 'dropped',
    retried: 'erased',
    stopped: 'erased',
  })
  expect(await scene.inspector.explain({ event: other.EventId })).toEqual(before)
  expect(await scene.inspector.redrive({ subscriber: 'moved', dryRun: true })).toMatchObject({ selected: 1 })
  expect(await scene.inspector.verify({ digest })).toMatchObject({ ok: true })

  scene.requests.length = 0
  await scene.clock.advance(MINUTE)
  expect(scene.bodies().join()).not.toContain(MARK)
  await expectGone(scene, [EventId, large.EventId, other.EventId])
  expect(markedFiles()).toEqual([])

  const [bundle, copy] = ['bundle', 'copy'].map((name) => join(temporaryFolder(), name))
  await writeBundle(scene.ledger, bundle)
  await importInto(copy, [bundle])
  const imported = await inspectLedger(copy)
  onTestFinished(imported.close)
  expect((await imported.explain({ event: EventId })).event.erased).toEqual(event.erased)
})

test('the rest of a FIFO group keeps its order', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Type: 'FIFO', State: 'STOPPED' })
  const ids = (await scene.publish(...[1, 2, 3, 4].map((n) => rawEntry(n, { EventGroupId: 'g' })))).map(
    (each) => each.EventId,
  )
  await erase(scene, { ids: [ids[0], ids[2]] })
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
  let failures = 2
  scene.answer = () => (failures-- > 0 ? 503 : 200)
  await subscriber.update({ State: 'RUNNING' })
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['2', '2', '2', '4'])
  await expectGone(scene, ids)
})

test.each([200, 503])('an attempt that is under way and gets %i brings nothing back', async (status) => {
  const scene = await startScene()
  await scene.subscribe({ Name: 'ship', Transformer: jsonata('$events.Data') })
  const { answer, release } = held()
  scene.answer = () => answer
  const [{ EventId }] = await scene.put(marked(MARK))
  await scene.requested(1)
  expect(await scene.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON })).toMatchObject(COMPLETE)
  release(echo(status, scene.requests[0]))
  await scene.clock.advance(MINUTE)
  expect([await verdictsOf(scene, EventId), scene.requests.length]).toEqual([
    { ship: status === 200 ? 'delivered' : 'erased' },
    1,
  ])
  await expectGone(scene, [EventId])
})

test('a record that overtakes the erasure is erased too', async () => {
  const store = createMemoryStore()
  const [reached, gate] = [held(), held()]
  const append = async (stream, revision, records) => {
    if (records[0].type === 'DeliveryAttemptsFailed') await (reached.release(), gate.answer)
    return store.append(stream, revision, records)
  }
  const scene = await startScene({ ledger: { ...store, append } })
  await scene.subscribe()
  scene.answer = (request) => echo(503, request)
  const [{ EventId }] = await scene.put(marked(MARK))
  await reached.answer
  await scene.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON })
  gate.release()
  await scene.settle()
  await expectGone(scene, [EventId])
})

test("a batch's answer goes for all of its events, and their dead letter is written for the others", async () => {
  const letters = []
  let isQueueAway = true
  const routes = {
    [QUEUE]: ({ entries }) => Promise.reject(new Error(`Refused ${entries.map(({ payload }) => payload)}`)),
    [LETTERS]: ({ entries }) =>
      isQueueAway ? Promise.reject(new Error('Away')) : void letters.push(`${entries[0].payload}`),
  }
  const scene = await startScene({ settings: { routes } })
  await scene.subscribe({ Name: 'retried', target: QUEUE })
  await scene.subscribe({ Name: 'lettered', target: QUEUE, ...NO_RETRIES, OnFailureConfiguration: { Arn: LETTERS } })
  const [{ EventId }, other] = await scene.publish(marked(MARK), marked(OTHER))
  expect(JSON.stringify(await scene.inspector.explain({ event: other.EventId }))).toContain(MARK)
  expect(await erase(scene, { ids: [EventId] })).toMatchObject({ erased: 1, ...COMPLETE })
  isQueueAway = false
  await scene.clock.advance(5 * SECOND)
  expect(letters).toEqual([expect.stringContaining(other.EventId)])
  expect(letters[0]).not.toContain(MARK)
  await expectGone(scene, [EventId, other.EventId])
})

test('kept copies are erased, and the other events in them can still be redriven', async () => {
  const scene = await startScene({ retentionDays: null })
  await scene.subscribe({ Name: 'ship', Type: 'FIFO', Transformer: jsonata('$events.Data.who'), ...NO_RETRIES })
  scene.answer = (request) => echo(400, request)
  const [{ EventId }, other] = await scene.publish(marked(MARK), marked(OTHER))
  await scene.clock.advance(4 * DAY)
  expect(new Set(await markedRecords(scene.ledger))).toEqual(new Set(['BusEventsKept']))
  expect(await erase(scene, { where: JSON.stringify({ who: [MARK] }) })).toMatchObject({ erased: 1, ...COMPLETE })
  await expectGone(scene, [EventId, other.EventId])
  scene.requests.length = 0
  expect(await scene.inspector.redrive({ subscriber: 'ship' })).toMatchObject({ redriven: 1 })
  await scene.clock.advance(4 * DAY)
  expect(scene.bodies()).toEqual([expect.stringContaining(OTHER)])
  await expectGone(scene, [EventId, other.EventId])
})

test('a text also finds what deliveries hold of an event that has aged out', async () => {
  const scene = await startScene()
  await scene.subscribe({ Type: 'FIFO', Transformer: jsonata('$events.Data') })
  await scene.publish(marked(MARK), marked(OTHER))
  await scene.clock.advance(DAY + 2 * HOUR)
  expect(await markedRecords(scene.ledger)).toEqual(['BusEventsMatched', 'DeliveryAttemptsSucceeded'])
  expect((await erase(scene, { where: '{"x":[1]}' })).notes).toEqual([expect.stringContaining('Only a text')])
  expect(await erase(scene, { contains: MARK })).toMatchObject({ erased: 1, ...COMPLETE })
  await expectGone(scene, [])
})

test.each(['at once', 'after they aged out of the buses'])(
  'archived, replayed and forwarded copies go %s',
  async (when) => {
    const scene = await startRules()
    const [shop, next] = ['shop', 'next'].map((name) => `${EVENTS}:event-bus/${name}`)
    await scene.classic.createEventBus({ Name: 'next' })
    const { ArchiveArn } = await scene.classic.createArchive({ ArchiveName: 'first', EventSourceArn: shop })
    await scene.classic.createArchive({ ArchiveName: 'second', EventSourceArn: next })
    await scene.rule('untargeted', [])
    await scene.putRule('on')
    await scene.putTargets('on', [
      { Id: 'next', Arn: next, RoleArn: ROLE },
      scene.target('hook', { InputPath: '$.detail', HttpParameters: { HeaderParameters: { who: '$.detail.who' } } }),
    ])
    const [EventStartTime, EventEndTime] = [-HOUR, HOUR].map((offsetMs) => new Date(scene.clock.nowMs() + offsetMs))
    const replay = async (ReplayName) => {
      await scene.classic.startReplay({
        ReplayName,
        EventSourceArn: ArchiveArn,
        EventStartTime,
        EventEndTime,
        Destination: { Arn: shop },
      })
      await scene.clock.advance(MINUTE)
    }
    const [id] = [await scene.send({ status: 'paid', who: MARK }), await scene.send({ status: 'paid', who: OTHER })]
    await replay('before')
    if (when !== 'at once') await scene.clock.advance(30 * DAY)
    const sized = await scene.classic.describeArchive({ ArchiveName: 'first' })

    expect(await erase(scene, { ids: [id] }, 'shop')).toMatchObject({ erased: 1, ...COMPLETE })
    await expectGone(scene, when === 'at once' ? [id] : [])
    expect((await scene.classic.describeArchive({ ArchiveName: 'first' })).SizeBytes).toBe(sized.SizeBytes)
    scene.requests.length = 0
    await replay('after')
    expect(scene.bodies()).toEqual([expect.stringContaining(OTHER)])
    await expectGone(scene, [])
  },
)

test('a restart finishes an erasure that was cut off, and until then the contents are hidden', async () => {
  const store = createMemoryStore()
  const failed = held()
  let isBroken = true
  const erasePayloads = (erasures) =>
    isBroken ? (failed.release(), Promise.reject(new Error('No room'))) : store.erasePayloads(erasures)
  const scene = await startScene({ ledger: { ...store, erasePayloads } })
  await scene.subscribe()
  const [{ EventId }] = await scene.publish(marked(MARK))
  const leaving = new AbortController()
  const asked = scene.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON }, { signal: leaving.signal })
  await failed.answer
  leaving.abort()
  await expect(asked).rejects.toThrow()
  expect(JSON.stringify(await scene.inspector.explain({ event: EventId }))).not.toContain(MARK)
  expect(await markedRecords(store)).toEqual(['BusEventsPublished'])
  isBroken = false
  await scene.restart()
  await scene.settle()
  await expectGone(scene, [EventId])
})

test('a payload that is replaced by its hash without an erasure breaks a law', async () => {
  const scene = await startScene()
  const [{ EventId }] = await scene.publish(marked(MARK), marked(OTHER))
  await erase(scene, { ids: [EventId] })
  const [record] = await scene.ledger.read(`events-${scene.busId}`, 0, 1)
  await scene.ledger.erasePayloads([{ ...record, erased: new Map([[1, contentsIn(record).parts[1].erased()]]) }])
  expect((await scene.inspector.verify({})).firstBad).toMatchObject({ law: 'erasures-are-recorded', revision: 0 })
})

test.each([
  [{}, 'exactly one way'],
  [{ contains: 'a', where: '{"a":[1]}' }, 'exactly one way'],
  [{ contains: ' ' }, 'blank'],
  [{ contains: 'request 47' }, 'kept for ever'],
  [{ where: '{"a":["request 47"]}' }, 'kept for ever'],
  [{ where: '{' }, 'pattern cannot be used'],
  [{ ids: ['nonesuch'] }, 'No retained event'],
])('%j is refused, and records nothing', async (choice, message) => {
  const scene = await startScene()
  await scene.publish(marked(MARK))
  await expect(erase(scene, choice)).rejects.toThrow(message)
  expect(await scene.eventsOf('BusEventsErased')).toEqual([])
})

describe('what cannot be erased is reported', () => {
  test('in a store that cannot rewrite, where the server still hides it and sends it nowhere', async () => {
    const scene = await startScene({ ledger: { ...createMemoryStore(), erasePayloads: undefined } })
    await scene.subscribe({ Name: 'ship', State: 'STOPPED', Type: 'FIFO' })
    const [{ EventId }] = await scene.publish(marked(MARK))
    expect(await erase(scene, { ids: [EventId] })).toMatchObject({
      isComplete: false,
      remains: [expect.stringMatching(/cannot rewrite a record, so the contents stay in 2 records \(0 of events-/)],
    })
    expect(await erase(scene, { contains: MARK })).toMatchObject({ erased: 0, isComplete: false })
    await scene.restart()
    await scene.settle()
    expect(JSON.stringify([await collect(scene.inspector.log({})), scene.requests])).not.toContain(MARK)
    expect(await verdictsOf(scene, EventId)).toMatchObject({ ship: 'erased' })
    expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
  })

  test.runIf(hasPostgres)("in PostgreSQL's files", async () => {
    const ledger = await openPostgresStore(freshLedgerUrl())
    onTestFinished(() => ledger.close())
    const scene = await startScene({ ledger })
    await scene.subscribe({ Transformer: jsonata('$events.Data') })
    const [{ EventId }] = await scene.publish(marked(MARK), marked(OTHER))
    expect(await erase(scene, { ids: [EventId] })).toMatchObject({
      isComplete: false,
      remains: [expect.stringContaining('VACUUM FULL')],
    })
    await expectGone(scene, [EventId])
  })

  test("in release 0.1.0's records, whose data does go", async () => {
    const folder = temporaryFolder()
    cpSync(join(import.meta.dirname, '../../e2e/stored/fixtures/0.1.0/folder'), folder, { recursive: true })
    const bus = await startTestBus((await onDisk(folder)).ports)
    onTestFinished(() => bus.close())
    const { digest } = await bus.inspector.verify({})
    expect(await erase(bus, { contains: '"A-' })).toMatchObject({
      erased: 5,
      isComplete: false,
      remains: [expect.stringMatching(/in the hashed body, .*: .*groupId/), expect.stringContaining('without salt')],
    })
    const { payloads } = (await collect(bus.inspector.log({}))).find(({ type }) => type === 'BusEventsPublished')
    expect(payloads[0]).toEqual({ text: '[erased]' })
    expect((await bus.inspector.verify({ digest })).firstBad).toBeUndefined()
  })

  test("on another account's bus, and only the bus's owner can erase, with a key that can write", async () => {
    const bus = await startAccounts()
    const { EventBusArn, orders, billing } = bus
    await bus.share(BILLING, 'FullAccess')
    const theirs = (await billing.v2.createEventBus({ Name: 'theirs' })).EventBusArn
    const InvokeConfiguration = { TargetArn: theirs, RoleArn: `arn:aws:iam::${BILLING}:role/app` }
    await billing.v2.createSubscriber({ Name: 'copy', EventBusArn, InvokeConfiguration })
    const [{ EventId }] = (await orders.v2.putRawEvents({ EventBusArn, Entries: [marked(MARK)] })).Entries
    await bus.settle()
    const request = { bus: EventBusArn, contains: MARK, reason: REASON }
    await expect(billing.inspector.erase(request)).rejects.toThrow('Only the account that owns')
    await expect(bus.as('auditor').inspector.erase({ ...request, bus: theirs })).rejects.toThrow('read-only')
    expect(await orders.inspector.erase(request)).toMatchObject({
      copies: 0,
      isComplete: false,
      remains: [expect.stringContaining("Other accounts' buses hold 1 forwarded event")],
    })
    expect((await orders.inspector.explain({ event: EventId })).event.erased.caller.keyLabel).toBe('orders-label')
    expect((await billing.inspector.explain({ event: EventId })).event.erased).toEqual({ time: expect.any(String) })
    expect(await billing.inspector.erase({ ...request, bus: theirs })).toMatchObject({ erased: 1, ...COMPLETE })
    expect(await markedRecords(bus.ledger)).toEqual([])
    expect(await orders.inspector.erase(request)).toMatchObject({ erased: 0, ...COMPLETE })
  })

  test('on the bus that an event was forwarded from', async () => {
    const scene = await startScene()
    await scene.subscribe({ target: (await scene.v2.createEventBus({ Name: 'copies' })).EventBusArn })
    const [{ EventId }] = await scene.publish(marked(MARK))
    expect((await erase(scene, { contains: MARK }, 'copies')).remains).toEqual([
      `1 event came from orders, which still has what was forwarded, such as event ${EventId}. Erase there too.`,
    ])
  })
})
