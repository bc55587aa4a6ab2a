// Erasure on several nodes, in pipes, in imported evidence, and in SQLite's own leftovers.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, onTestFinished, test } from 'vitest'
import { readDeadLetter } from '../../../domain/aws-import/bus-events.js'
import { erasedPayload } from '../../../domain/event-sourcing/erased.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { openSqliteStore } from '../../../infrastructure/storage/event-store/sqlite/sqlite-store.js'
import { record } from '../../infrastructure/storage/event-store/contract.js'
import { held, MINUTE, numbers, SECOND, startScene } from '../../support/scene.js'
import { temporaryFolder } from '../../support/sqlite-fixtures.js'
import { startTestBus } from '../../support/test-bus.js'
import { startCluster } from '../cluster/cluster.js'
import { busLog, deadLetter, envelope, logLine, startImports } from '../investigations/aws-evidence.js'
import { ENRICHER, FUNCTION, startPipeScene } from '../pipes/pipe-scene.js'
import { hasMark, MARK, marked, onDisk, OTHER, REASON } from './marked.js'

test('another node finishes the erasure of one that died, and neither sends nor keeps the event', async () => {
  const cluster = await startCluster(['a', 'b'])
  const { a, b } = cluster.nodes
  const { EventBusArn } = await cluster.bus('orders', { Type: 'FIFO' })
  cluster.answer(503)
  const [{ EventId }] = (await b.publish(EventBusArn, marked(MARK))).Entries
  await cluster.clock.advance(SECOND)
  const recorded = held()
  a.context.onRecorded(({ event }) => event.type === 'BusEventsErased' && (a.kill(), recorded.release()))
  void a.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON }).catch(() => undefined)
  await recorded.answer
  cluster.sent.length = 0
  await cluster.clock.advance(MINUTE)
  expect(cluster.sent).toEqual([])
  expect(await cluster.recorded('ErasureFinished')).toMatchObject([{ event: { remains: [] } }])
  expect((await cluster.recorded('BusEventsPublished'))[0].event.payloads[0].erased).toBeDefined()
  expect(hasMark(JSON.stringify(b.runtime.sourcesFor({}).savedTables().dump()))).toBe(false)
  expect(await b.inspector.verify({})).toMatchObject({ ok: true })
})

test("every read of a pipe's record goes, with what its enrichment was asked and answered", async () => {
  const { bus, create } = await startPipeScene()
  const queue = bus.queue('orders')
  bus.script(ENRICHER, ({ body }) => ({ status: 200, body }))
  bus.script(FUNCTION, 500)
  await create(queue, FUNCTION, { Enrichment: ENRICHER })
  const messageId = queue.send(JSON.stringify({ who: MARK }))
  await bus.clock.advance(2 * MINUTE)
  const stored = async () =>
    (await bus.records())
      .flatMap(({ body, payloads }) => [body, ...payloads.map((each) => Buffer.from(each).toString())])
      .join()
  const { selected } = await bus.erase({ bus: 'p', contains: MARK, reason: REASON, dryRun: true })
  expect([selected > 1, await stored()]).toEqual([true, expect.stringContaining(MARK)])
  const answer = await bus.erase({ bus: 'p', ids: [messageId], reason: REASON })
  expect(answer).toMatchObject({ erased: selected, isComplete: true })
  expect(answer.notes).toContainEqual(expect.stringContaining("pipe's source"))
  expect(await stored()).not.toContain(MARK)
  const answers = [await bus.explain({ event: messageId }), await collect(bus.events({ bus: 'p' }))]
  expect(JSON.stringify(answers)).not.toContain(MARK)
})

test('evidence from AWS is erased, even a dead letter that names no event', async () => {
  const { ledger, add } = startImports()
  const [ada, grace] = [MARK, OTHER].map((who, index) => envelope(`event-${index}`, JSON.stringify({ who })))
  const log = busLog('event-0', 'INVOCATION_FAILURE', { error_message: MARK, target_input: MARK })
  const events = [logLine(ada), logLine(grace), logLine(JSON.stringify(log))]
  await add(
    [{ events }, { Messages: [deadLetter('m-1', ada), deadLetter('m-2', JSON.stringify({ to: MARK }))] }],
    'shop',
  )
  const { ports, markedFiles } = await onDisk(ledger)
  const bus = await startTestBus(ports)
  onTestFinished(() => bus.close())
  expect(markedFiles()).toContain('ledger.db')
  expect(await bus.inspector.erase({ bus: 'shop', contains: MARK, reason: REASON })).toMatchObject({
    erased: 2,
    isComplete: true,
  })
  expect(markedFiles()).toEqual([])
  expect((await bus.inspector.explain({ event: 'event-0' })).event.erased).toMatchObject({ reason: REASON })
  expect((await bus.inspector.explain({ event: 'event-1' })).event.data.text).toContain(OTHER)
  await collect(bus.inspector.events({ bus: 'shop', subscriber: 'big-orders' }))
  await bus.inspector.show({ resource: 'big-orders' })
  expect((await bus.inspector.verify({})).firstBad).toBeUndefined()
})

test("nothing that outlasts an erasure derives from a dead letter's body", () => {
  const read = (body) => readDeadLetter(deadLetter(undefined, body), body)
  const [ada, grace] = [MARK, OTHER].map((who) => read(envelope('event-0', JSON.stringify({ who }))).right.at(-1).step)
  expect(ada).toEqual(grace)
  expect(read(envelope('event-1', '{}')).right.at(-1).step.key).not.toBe(ada.key)
  expect(read(JSON.stringify({ to: MARK })).left).toContain('no MessageId')
})

test('an erasure from a large SQLite file is complete only once the file has been written anew', async () => {
  const { folder, ports, markedFiles } = await onDisk()
  const filler = new Database(join(folder, 'ledger.db'))
  filler.exec('CREATE TABLE filler AS SELECT zeroblob(33 << 20)')
  filler.close()
  const scene = await startScene(ports)
  await scene.publish(marked(MARK))
  const erase = (more = {}) => scene.inspector.erase({ bus: 'orders', contains: MARK, reason: REASON, ...more })
  const incomplete = { isComplete: false, remains: [expect.stringContaining('--vacuum')] }
  expect([await erase(), await erase()]).toMatchObject([incomplete, incomplete])
  expect([await erase({ vacuum: true }), await erase()]).toMatchObject([{ isComplete: true }, { isComplete: true }])
  expect(markedFiles()).toEqual([])
})

test('SQLite keeps no stray copy of a row that it moved, and says so if a reader holds its log', async () => {
  const folder = temporaryFolder()
  const store = openSqliteStore(folder)
  onTestFinished(() => store.close())
  const revisions = numbers(3000)
  const payloadOf = (text, n) => Buffer.from(text + 'x'.repeat((n * n * 7919) % 900))
  await Promise.all(
    revisions.flatMap((n) =>
      [OTHER, MARK].map((text, at) => store.append(`s${at}`, n - 1, [record(n, [payloadOf(text, n + at)])])),
    ),
  )
  await store.dropPrefix('s0', revisions.length)
  const reader = new Database(join(folder, 'ledger.db'), { readonly: true })
  reader.exec('BEGIN; SELECT 1 FROM records LIMIT 1')
  const erased = new Map([[0, erasedPayload('0'.repeat(64), 1)]])
  await store.erasePayloads(revisions.map((revision) => ({ stream: 's1', revision, erased })))
  expect((await store.purge()).remains).toEqual([expect.stringContaining('something is reading them')])
  reader.close()
  expect(await store.purge()).toEqual({ remains: [], caveats: [] })
  expect(['ledger.db', 'ledger.db-wal'].filter((file) => hasMark(readFileSync(join(folder, file))))).toEqual([])
})

test('a record that overtakes an erasure goes even if its node dies as it is written', async () => {
  const cluster = await startCluster(['a'])
  const { a } = cluster.nodes
  const { EventBusArn } = await cluster.bus('orders')
  const [reached, gate, died] = [held(), held(), held()]
  cluster.answer({ status: 400, body: MARK })
  a.link.gate = (stream) =>
    stream.startsWith('deliveries') && cluster.sent.length > 0 ? (reached.release(), gate.answer) : undefined
  a.context.onRecorded(({ event }) => event.type === 'DeliveryAttemptsFailed' && (a.kill(), died.release()))
  const [{ EventId }] = (await a.publish(EventBusArn, marked(MARK))).Entries
  await reached.answer
  await a.inspector.erase({ bus: 'orders', ids: [EventId], reason: REASON })
  gate.release()
  await died.answer
  const failures = async () =>
    JSON.stringify((await cluster.recorded('DeliveryAttemptsFailed')).map(({ event }) => event))
  expect(await failures()).toContain(MARK)
  await cluster.join('b')
  await cluster.clock.advance(MINUTE)
  expect(await failures()).not.toContain(MARK)
})
