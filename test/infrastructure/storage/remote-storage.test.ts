import { randomBytes } from 'node:crypto'
import { cpSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { exportLedger, importInto, inspectLedger } from '../../../infrastructure/index.js'
import { startServer } from '../../support/server.js'
import { Projector } from '../../../infrastructure/storage/projector/projector.js'
import { closeStorage, openStorage } from '../../../infrastructure/storage/open-storage.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { Loader } from '../../../infrastructure/transfer/loading.js'
import { rebuildProjections } from '../../../infrastructure/transfer/rebuild.js'
import { freshLedgerUrl, hasPostgres, sql } from '../../support/postgres.js'
import { DAY, HOUR, startScene } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'
import { newLedgerAt, REAL_URL, startDouble } from './event-store/kurrentdb/servers.js'
import { temporaryFolder } from '../../support/sqlite-fixtures.js'

const newKey = () => randomBytes(32).toString('base64')
const secretsKey = newKey()

const onPostgres = async () => ({ ledger: freshLedgerUrl(), secretsKey })
const onKurrent = async () => ({
  ledger: newLedgerAt(REAL_URL ?? (await startDouble()).url),
  secrets: temporaryFolder(),
  secretsKey,
})

const open = async ({ ledger, ...options }) => {
  const storage = await openStorage(ledger, options)
  onTestFinished(() => closeStorage(storage))
  return storage
}

const serve = async (options) => {
  const server = await startServer({ ...options, port: 0 })
  onTestFinished(server.close)
  return server
}

/** A ledger that a server has been on. */
const begun = async (options) => (await (await serve(options)).close(), options)

const verify = async (location, digest?) => {
  const inspector = await inspectLedger(location)
  return inspector.verify({ digest }).finally(() => inspector.close())
}

/** Retention has cut its streams. */
const newBundle = async () => {
  const scene = await startScene()
  await scene.subscribe()
  for (const ageMs of [2 * DAY, DAY + 2 * HOUR, 0]) {
    await scene.publish({ ageMs })
    await scene.clock.advance(ageMs)
  }
  const bundle = await writeBundle(scene.ledger, join(temporaryFolder(), 'bundle'))
  expect(readFileSync(bundle.file, 'utf8')).toContain('{"cut":')
  return bundle
}

const spyOn = (object, method) => {
  const spy = vi.spyOn(object, method)
  onTestFinished(() => spy.mockRestore())
  return spy
}

const describeStore = (newStore) => {
  test('a ledger moves in and out with its digest, and only into an empty store', async () => {
    const [{ ledger }, { file, records, digest }] = [await newStore(), await newBundle()]
    expect(await importInto(ledger, [file])).toEqual({
      kind: 'bundle',
      records,
      digest,
      connections: ['partner'],
      webhooks: [],
    })
    expect(await verify(ledger, digest)).toMatchObject({ ok: true, digest })
    await expect(importInto(ledger, [file])).rejects.toThrow('is not empty')
    expect(await exportLedger(ledger, `${file}.again`)).toMatchObject({ records, digest })
    expect(await importInto(temporaryFolder(), [`${file}.again`])).toMatchObject({ records, digest })
  })

  test('a bad bundle leaves nothing, and an interrupted import opens to nothing but its repeat', async () => {
    const [store, { file, digest }] = [await newStore(), await newBundle()]
    writeFileSync(`${file}.cut`, readFileSync(file, 'utf8').replace(/\{"end".*\n/, ''))
    await expect(importInto(store.ledger, [`${file}.cut`])).rejects.toThrow('cut off')

    // Only on their way out of the draft do records have positions.
    const { add } = Loader.prototype
    const adding = spyOn(Loader.prototype, 'add').mockImplementation(async function (record) {
      await add.call(this, record)
      if (record.position === 12n) throw (await this.flush(), new Error('interrupted'))
    })
    await expect(importInto(store.ledger, [file])).rejects.toThrow('interrupted')
    adding.mockRestore()

    const uses = [open, ({ ledger }) => inspectLedger(ledger), ({ ledger }) => rebuildProjections(ledger, {})]
    for (const use of uses) await expect(use(store)).rejects.toThrow('is not whole')
    const scene = await startScene()
    await expect(importInto(store.ledger, [(await writeBundle(scene.ledger, `${file}.other`)).file])).rejects.toThrow(
      'unfinished import of another bundle',
    )
    await importInto(store.ledger, [file])
    expect(await verify(store.ledger, digest)).toMatchObject({ ok: true, digest })
  })

  test('import and rebuild refuse a ledger that a node on another machine has open', async () => {
    const [store, { file }] = [await newStore(), await newBundle()]
    await serve({ ...store, leaseMs: 500 })
    vi.stubEnv('LEDGERBUS_PROJECTIONS', temporaryFolder())
    onTestFinished(() => void vi.unstubAllEnvs())
    await expect(importInto(store.ledger, [file])).rejects.toThrow('in use')
    await expect(rebuildProjections(store.ledger, {})).rejects.toThrow('in use')
  })

  test('a restarted node projects only what is new', async () => {
    const storage = await open(await begun(await newStore()))
    const project = spyOn(Projector.prototype, 'project')
    const projector = new Projector(storage.ledger, storage.tables)
    await projector.catchUp()
    expect(projector.position).toBe(await storage.ledger.lastPosition())
    expect(project).not.toHaveBeenCalled()
  })

  test("nodes see each other's secrets, which are written once and can be erased", async () => {
    const store = await begun(await newStore())
    const [{ secrets: one }, { secrets: other }] = await Promise.all([open(store), open(store)])
    await Promise.all([one.put(new Map(Object.entries({ a: 'zoë 😀', b: '' }))), other.put(new Map([['c', 'doomed']]))])
    await expect(other.put(new Map([['a', 'changed']]))).rejects.toThrow()
    await one.erase(['c', 'unknown'])
    expect((await other.refs()).sort()).toEqual(['a', 'b'])
    expect(await Promise.all(['a', 'b', 'c'].map(other.get))).toEqual(['zoë 😀', '', undefined])
  })

  test('a key is needed, and of nodes that start together with different keys only one does', async () => {
    const store = await newStore()
    await expect(open({ ...store, secretsKey: undefined })).rejects.toThrow('needs LEDGERBUS_SECRETS_KEY')
    const keys = [newKey(), newKey(), newKey()]
    const outcomes = await Promise.allSettled(keys.map((secretsKey) => open({ ...store, secretsKey })))
    expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual(
      Array(2).fill(expect.stringContaining('LEDGERBUS_SECRETS_KEY is not the key of the secrets')),
    )
    await open({ ...store, secretsKey: keys[outcomes.findIndex(({ status }) => status === 'fulfilled')] })
  })
}

describe.skipIf(!hasPostgres)('PostgreSQL', () => {
  describeStore(onPostgres)

  test('secrets are encrypted, and a wrong key changes nothing even if its check is gone', async () => {
    const store = await onPostgres()
    await (await open(store)).secrets.put(new Map([['a', 'hunter2']]))
    const table = `${new URL(store.ledger).searchParams.get('schema')}.secrets`
    await sql(store.ledger, `DELETE FROM ${table} WHERE ref = 'key.check'`)
    await expect(open({ ...store, secretsKey: newKey() })).rejects.toThrow('is not the key')
    expect(await sql(store.ledger, `SELECT ref, position('hunter2' IN sealed) FROM ${table}`)).toEqual([
      { ref: 'a', position: 0 },
    ])
  })

  test('an import from AWS is added in place', async () => {
    const [{ ledger }, file] = [await begun(await onPostgres()), join(temporaryFolder(), 'events.json')]
    const SystemMetadata = { ContentType: 'application/json', 'aws:EventId': 'e', 'aws:IngestionTime': new Date() }
    writeFileSync(file, JSON.stringify({ Data: {}, Metadata: {}, SystemMetadata }))
    const bus = `arn:aws:events:eu-west-1:123456789012:event-busv2/orders/${'b'.repeat(25)}`
    expect(await importInto(ledger, [file], { bus })).toMatchObject({ events: { stored: 1 } })
    expect(await verify(ledger)).toMatchObject({ ok: true })
  })
})

describe('KurrentDB', () => {
  describeStore(onKurrent)

  test('it needs a folder for secrets, and no other store takes one', async () => {
    const store = await onKurrent()
    await expect(open({ ...store, secrets: undefined })).rejects.toThrow('Give --secrets FOLDER')
    await expect(open({ ...store, ledger: 'memory:' })).rejects.toThrow('only for a ledger in KurrentDB')
    writeFileSync(join(store.secrets, 'file'), '')
    await expect(open({ ...store, secrets: join(store.secrets, 'file') })).rejects.toThrow('Cannot keep secrets in')
  })

  test("a second ledger is refused the first one's folder, whose secrets it would erase", async () => {
    const store = await onKurrent()
    const classic = new EventBridge(clientConfig((await serve(store)).endpoint))
    onTestFinished(() => classic.destroy())
    const AuthParameters = { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open sesame' } }
    await classic.createConnection({ Name: 'shop', AuthorizationType: 'API_KEY', AuthParameters })
    const before = readdirSync(store.secrets)
    for (const second of [await onKurrent(), await begun(await onKurrent())])
      await expect(open({ ...second, secrets: store.secrets })).rejects.toThrow('secrets of another ledger')
    expect(readdirSync(store.secrets)).toEqual(before)
  })

  test("an imported copy is refused its original's folder, and takes a copy of it", async () => {
    const [original, copy] = [await begun(await onKurrent()), await onKurrent()]
    await (await open(original)).secrets.put(new Map([['a', 'hunter2']]))
    const { file } = await exportLedger(original.ledger, join(temporaryFolder(), 'bundle'))
    await importInto(copy.ledger, [file])
    await expect(open({ ...copy, secrets: original.secrets })).rejects.toThrow('another copy of this ledger')
    cpSync(original.secrets, copy.secrets, { recursive: true })
    for (const store of [copy, original]) expect(await (await open(store)).secrets.get('a')).toBe('hunter2')
  })

  test('a half-written secret is removed only when no node can still be writing it', async () => {
    const store = await onKurrent()
    for (const name of ['old', 'young']) writeFileSync(join(store.secrets, `${name}.unfinished`), 'x')
    utimesSync(join(store.secrets, 'old.unfinished'), 0, 0)
    await open(store)
    expect(readdirSync(store.secrets).sort()).toEqual(['key.check', 'young.unfinished'])
  })
})
