// What a release wrote, every later one reads. The fixtures are never changed: see make-fixture.js.
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { describe, expect, onTestFinished, test } from 'vitest'
import { CATALOGUE } from '../../../domain/catalogue.js'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { exportLedger, importInto, inspectLedger, startServer } from '../../../infrastructure/index.js'
import { collect, createInspector } from '../../../infrastructure/queries/inspector.js'
import { hashOf } from '../../../infrastructure/storage/event-store/record-format.js'
import { closeStorage, openStorage } from '../../../infrastructure/storage/open-storage.js'
import { jsonLines } from '../processes.js'
import { preciousIn, runSql, temporaryFolder } from '../../support/sqlite-fixtures.js'
import { startTestBus } from '../../support/test-bus.js'

const FIXTURES = join(import.meta.dirname, 'fixtures')
const NAMES = readdirSync(FIXTURES).filter((name) => !name.startsWith('.'))

const bundleOf = (name) => join(FIXTURES, name, 'bundle.jsonl')
const linesOf = (bundle) => jsonLines(readFileSync(bundle, 'utf8'))

const copyOf = (name) => {
  const folder = temporaryFolder()
  cpSync(join(FIXTURES, name, 'folder'), folder, { recursive: true })
  return folder
}

const scopedOf = (name) => join(FIXTURES, name, 'scoped.jsonl')
const WITH_SCOPED = NAMES.filter((name) => existsSync(scopedOf(name)))

const scopedCopyOf = async (name) => {
  const folder = join(temporaryFolder(), 'copy')
  await importInto(folder, [scopedOf(name)])
  return folder
}

const inspect = async (folder) => {
  const { sources, close } = await inspectLedger(folder)
  onTestFinished(close)
  // The process that evaluates expressions exists only in a build.
  return createInspector({ ...sources, evaluate: createInlineEvaluator().evaluate })
}

const typesOf = (codec) =>
  codec.props ? (codec.props.type?.value ?? []) : (codec.types ?? [codec.type]).flatMap(typesOf)

test('every type of domain event is in some fixture', async () => {
  const folders = [...NAMES.map(copyOf), ...(await Promise.all(WITH_SCOPED.map(scopedCopyOf)))]
  const logs = await Promise.all(folders.map(async (folder) => collect((await inspect(folder)).log({}))))
  const held = new Set(logs.flat().map(({ type }) => type))
  expect([...held].sort()).toEqual(Object.values(CATALOGUE).flatMap(typesOf).sort())
})

test.each(NAMES)('%s verifies against its digest as a folder and as a bundle, and exports as it did', async (name) => {
  const lines = linesOf(bundleOf(name))
  const { end } = lines.at(-1)
  const imported = join(temporaryFolder(), 'copy')
  // The bundle's digest may be of an earlier version than the one that is made today.
  const { digest } = await importInto(imported, [bundleOf(name)])
  for (const folder of [copyOf(name), imported]) {
    expect(await (await inspect(folder)).verify({ digest: end.digest })).toMatchObject({ ok: true, digest })
    const { file } = await exportLedger(folder, join(temporaryFolder(), 'bundle'))
    expect(linesOf(file).slice(1)).toEqual([...lines.slice(1, -1), { end: { ...end, digest } }])
  }
})

test.each(WITH_SCOPED)("%s's scoped bundle verifies against the whole ledger's digest", async (name) => {
  const { digest } = linesOf(bundleOf(name)).at(-1).end
  expect(await (await inspect(await scopedCopyOf(name))).verify({ digest })).toMatchObject({ ok: true, digest })
})

describe('0.1.0', () => {
  test('answers what became of each event, and what each resource is', async () => {
    const inspector = await inspect(copyOf('0.1.0'))
    const events = (await collect(inspector.events({ bus: 'orders', since: '2026-12-01' }))).filter(
      (row) => row.eventId,
    )
    const verdictOf = async (event, subscriber) =>
      (await inspector.explain({ event, subscriber })).subscribers[0].verdict
    const fates = events.map(async ({ eventId, data }) => [data.text ?? data.base64, await verdictOf(eventId, 'ship')])
    expect(await Promise.all(fates)).toEqual([
      ['{"order":"A-1","total":250,"ref":9007199254740993}', 'delivered'],
      ['{"order":"A-2","total":40}', 'filtered-out'],
      ['/wDD', 'filtered-out'],
      ['{"order":"A-3","total":300}', 'delivered'],
      ['{"order":"A-4","total":400}', 'dead-lettered'],
      ['{"order":"A-5","total":500}', 'waiting'],
    ])
    expect(await verdictOf('seen-on-aws', 'remote')).toBe('matched')
    expect(await inspector.show({ resource: 'ship' })).toMatchObject({
      filterVersion: 2,
      resource: { Type: 'FIFO', State: 'STOPPED', Description: 'Large orders', RetryPolicy: { MaxRetryAttempts: 1 } },
    })
    expect((await collect(inspector.resources({}))).map(({ name }) => name).sort()).toEqual([
      'audit',
      'declared',
      'guest',
      'hook',
      'late',
      'orders',
      'partner',
      'returns',
      'ship',
      'stuck',
      'till',
    ])
  })

  test('is served: what was waiting is delivered, with the stored secret', async () => {
    const storage = await openStorage(copyOf('0.1.0'))
    const requests = []
    const exchange = async ({ method, path, headers }, body) => {
      requests.push({ method, path, key: headers['x-key'], body: Buffer.from(body).toString() })
      return { kind: 'response', status: 200, headers: {}, body: new Uint8Array() }
    }
    const bus = await startTestBus({ ...storage, transport: { exchange } })
    onTestFinished(() => bus.close().then(() => closeStorage(storage)))
    const { SubscriberArn } = (await bus.inspector.show({ resource: 'ship' })).resource
    await bus.v2.updateSubscriber({ SubscriberArn, State: 'RUNNING' })
    await bus.clock.advance(5000)
    expect(requests).toEqual([{ method: 'POST', path: '/hook?via=road', key: 'fixture-key', body: '{"ship":"A-5"}' }])
    expect(await bus.inspector.verify({})).toMatchObject({ ok: true })
  })
})

test('0.2.0 is served: a kept event is redriven, a dismissed one is not, and requests are still signed', async () => {
  const storage = await openStorage(copyOf('0.2.0'))
  const [signatures, queued] = [[], []]
  const exchange = async ({ headers }) => {
    signatures.push(headers['webhook-signature'])
    return { kind: 'response', status: 200, headers: {}, body: new Uint8Array() }
  }
  const routes = { '*:neglected': ({ entries }) => void queued.push(...entries.map(({ payload }) => `${payload}`)) }
  const bus = await startTestBus({ ...storage, transport: { exchange }, settings: { routes } })
  onTestFinished(() => bus.close().then(() => closeStorage(storage)))
  const { SubscriberArn } = (await bus.inspector.show({ resource: 'ship' })).resource
  await bus.v2.updateSubscriber({ SubscriberArn, State: 'RUNNING' })
  await bus.inspector.redrive({ subscriber: 'neglected/neglected' })
  await bus.clock.advance(5000)
  expect([signatures, queued]).toEqual([[expect.stringMatching(/^v1,/)], ['{"order":"N-1"}']])
  expect(await bus.inspector.verify({})).toMatchObject({ ok: true })
})

describe('what a newer release wrote', () => {
  const lastOfServer = linesOf(bundleOf('0.1.0')).findLast(({ stream }) => stream === 'server')

  /** A record whose hash is sound, so that only its novelty can be held against it. */
  const nextRecord = ({ stream = 'server', type = lastOfServer.type, version = 1 }) => {
    const previous = stream === 'server' ? lastOfServer : { revision: -1, hash: '' }
    const body = JSON.stringify({ ...JSON.parse(lastOfServer.body), version })
    const record = { stream, revision: previous.revision + 1, type, body, payloads: [] }
    return { ...record, hash: hashOf(record, previous.hash) }
  }
  const NOVELTIES = {
    'a newer version of a domain event': { version: 3 },
    'an unknown type of domain event': { type: 'ServerHibernated' },
    'an unknown kind of stream': { stream: 'weather' },
  }

  const expectRefused = async (folder, cause) => {
    const before = preciousIn(folder)
    await expect(startServer({ ledger: folder, port: 0 })).rejects.toThrow(cause)
    await expect(exportLedger(folder, join(temporaryFolder(), 'bundle'))).rejects.toThrow(cause)
    expect(preciousIn(folder)).toEqual(before)
  }

  const expectNotImported = async (lines, cause) => {
    const [bundle, folder] = ['bundle', 'copy'].map((name) => join(temporaryFolder(), name))
    const text = lines.map((line) => JSON.stringify(line)).join('\n')
    writeFileSync(bundle, text)
    await expect(importInto(folder, [bundle])).rejects.toThrow(cause)
    expect([readFileSync(bundle, 'utf8'), existsSync(folder)]).toEqual([text, false])
  }

  test('a newer format is refused untouched', async () => {
    const folder = copyOf('0.1.0')
    runSql(join(folder, 'ledger.db'), 'PRAGMA user_version = 3')
    await expectRefused(folder, 'has format 3, and this release reads format 2. Upgrade ledgerbus.')
    const [header, ...rest] = linesOf(bundleOf('0.1.0'))
    await expectNotImported([{ ...header, version: 3 }, ...rest], 'Upgrade ledgerbus')
  })

  test.each(Object.entries(NOVELTIES))('%s is refused untouched', async (_, novelty) => {
    const record = nextRecord(novelty)
    const folder = copyOf('0.1.0')
    const db = new Database(join(folder, 'ledger.db'))
    db.prepare("INSERT INTO records VALUES (NULL, :stream, :revision, :type, :hash, :body, x'')").run(record)
    db.close()
    await expectRefused(folder, 'newer ledgerbus')
    await expectNotImported(linesOf(bundleOf('0.1.0')).toSpliced(-1, 0, record), 'newer ledgerbus')
  })
})
