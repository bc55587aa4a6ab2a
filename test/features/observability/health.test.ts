import { mkdtempSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { openSqliteStore } from '../../../infrastructure/storage/event-store/sqlite/sqlite-store.js'
import { startServer } from '../../support/server.js'
import { logInto } from '../../../infrastructure/testing/fakes/ports.js'
import { startCluster } from '../cluster/cluster.js'
import { freshLedgerUrl, hasPostgres, KEY_ENV, sql } from '../../support/postgres.js'
import { held, numbers, SECOND, startScene } from '../../support/scene.js'

const statusOf = async ({ endpoint }) => (await fetch(`${endpoint}/health`)).status

/** With the writer's connection, on which a test can have SQLite refuse what a disk would. */
const startOnDisk = async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-health-'))
  const transaction = vi.spyOn(Database.prototype, 'transaction')
  const ledger = openSqliteStore(folder, { sync: async () => undefined })
  const db = transaction.mock.contexts.at(-1)
  transaction.mockRestore()
  onTestFinished(() => ledger.close().then(() => rmSync(folder, { recursive: true })))
  const scene = await startScene({ ledger })
  const later = () => scene.clock.advance(SECOND).then(() => statusOf(scene))
  return { scene, db, later, folder, pages: () => db.pragma('page_count', { simple: true }) }
}

test.each([
  ['full', 'max_page_count = 1', 'max_page_count = 100000'],
  ['read-only', 'query_only = on', 'query_only = off'],
])('an idle server whose ledger is %s fails, says why in its log once, and recovers', async (_, fault, repair) => {
  const { scene, db, later } = await startOnDisk()
  db.pragma(fault)
  expect([await later(), await later()]).toEqual([503, 503])
  expect(JSON.stringify(scene.logged).match(/health fails/g)).toHaveLength(1)
  db.pragma(repair)
  expect(await later()).toBe(200)
})

test('room for a probe is not enough while there is none for what was refused', async () => {
  const { scene, db, later, pages } = await startOnDisk()
  expect(await later()).toBe(200)
  db.pragma(`max_page_count = ${pages()}`)
  await expect(scene.put(`"${'x'.repeat(200_000)}"`)).rejects.toThrow()
  expect(await later()).toBe(503)
  db.pragma('max_page_count = 100000')
  expect(await later()).toBe(200)
})

test('probes leave no record and do not grow the ledger', async () => {
  const { scene, later, pages, folder } = await startOnDisk()
  await later()
  const [position, size] = [await scene.ledger.lastPosition(), pages()]
  for (let probe = 0; probe < 100; probe++) await scene.clock.advance(SECOND).then(scene.runtime.health)
  expect([await scene.ledger.lastPosition(), pages()]).toEqual([position, size])
  expect(statSync(join(folder, 'ledger.db-wal')).size).toBeLessThan(5 * 2 ** 20)
})

test('many callers share one probe, and a store that hangs is a failure', async () => {
  const { answer, release } = held()
  const probe = vi.fn(() => answer)
  const scene = await startScene({ ledger: { ...createMemoryStore(), probe } })
  const answers = Promise.all(numbers(10).map(scene.runtime.health))
  await scene.clock.advance(3 * SECOND)
  expect(new Set(await answers)).toEqual(new Set([false]))
  expect(probe).toHaveBeenCalledOnce()
  release()
  await scene.clock.advance(SECOND)
  expect(await statusOf(scene)).toBe(200)
})

test('a node fails while its store is away, and until it has a lease again', async () => {
  const { nodes, clock } = await startCluster(['a', 'b'])
  const healths = (ms) =>
    clock.advance(ms).then(() => Promise.all([nodes.a.runtime.health(), nodes.b.runtime.health()]))
  expect(await healths(SECOND)).toEqual([true, true])
  nodes.a.link.isAway = true
  expect(await healths(SECOND)).toEqual([false, true])
  await clock.advance(10 * SECOND)
  nodes.a.link.isAway = false
  expect(await healths(0)).toEqual([false, true])
  expect(await healths(5 * SECOND)).toEqual([true, true])
})

test.skipIf(!hasPostgres)('an idle node fails while PostgreSQL takes reads but no writes, and recovers', async () => {
  const ledger = freshLedgerUrl()
  const secretsKey = KEY_ENV.LEDGERBUS_SECRETS_KEY
  const server = await startServer({ ledger, secretsKey, port: 0, leaseMs: 1000, log: logInto([]) })
  onTestFinished(() => server.close())
  const becomes = (status) => expect.poll(() => statusOf(server), { timeout: 20 * SECOND }).toBe(status)
  const alter = (how) => sql(ledger, `ALTER TABLE ${new URL(ledger).searchParams.get('schema')}.records ${how}`)
  await becomes(200)
  await alter('ADD CONSTRAINT no_room CHECK (false) NOT VALID')
  await becomes(503)
  await alter('DROP CONSTRAINT no_room')
  await becomes(200)
})
