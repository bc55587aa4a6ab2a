import { inspect } from 'node:util'
import pg from 'pg'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { NO_STREAM } from '../../../../infrastructure/storage/event-store/event-store.js'
import { openPostgresStore } from '../../../../infrastructure/storage/event-store/postgres/postgres-store.js'
import { relayTo } from '../../../support/postgres-relay.js'
import * as Postgres from '../../../support/postgres.js'
import * as Contract from './contract.js'

const { freshDatabaseUrl, freshLedgerUrl, freshName, hasPostgres, killConnections, ownCluster, sql } = Postgres
const { everything, follower, labels, record, records } = Contract

/** With no pulse, only a notification can wake a follower. */
const UNPOLLED = { heartbeatMs: 1e9, timeoutMs: 20_000 }
const BRISK = { heartbeatMs: 20, timeoutMs: 20_000 }

const open = async (url, options = UNPOLLED) => {
  const ledger = await openPostgresStore(url, options)
  onTestFinished(() => ledger.close())
  return ledger
}

const schemaOf = (url) => new URL(url).searchParams.get('schema')
const eventually = (work) => vi.waitFor(work, { timeout: 30_000, interval: 10 })

const refusalOf = async (url, options = UNPOLLED) => {
  const error = await open(url, options).catch((error) => error)
  expect(error.name).toBe('OperatorError')
  expect(inspect(error, { depth: null, showHidden: true })).not.toContain(new URL(url).password || Postgres.PASSWORD)
  return error.message
}

describe.skipIf(!hasPostgres)('PostgreSQL', () => {
  Contract.describeLedgerContract('contract', () => openPostgresStore(freshLedgerUrl(), UNPOLLED))
  Contract.describeSharedLedgerContract('contract', () => openPostgresStore.bind(null, freshLedgerUrl(), UNPOLLED))

  describe('opening', () => {
    test('a server that cannot be used is refused with the cause, and without the password', async () => {
      const url = freshLedgerUrl()
      expect(await refusalOf(url.replace(Postgres.PASSWORD, 'wrong-pony'))).toMatch(/password authentication failed/)
      expect(await refusalOf(url.replace('/postgres?', '/absent?'))).toMatch(/"absent" does not exist. Create the/)
      expect(await refusalOf(url, { readOnly: true })).toMatch(/There is no ledger in the schema test_/)
      expect(await refusalOf(url.replace('schema=', 'schema=a%22b'))).toMatch(/schema .* must be 1 to 63/)
      expect(await refusalOf(await freshDatabaseUrl("ENCODING 'LATIN1' TEMPLATE template0"))).toMatch(/in LATIN1/)
    })

    test('a role needs only to own the schema, and a reader only to select', async () => {
      const url = freshLedgerUrl()
      const [schema, owner, reader] = [schemaOf(url), freshName(), freshName()]
      const as = (role) => url.replace('//postgres', `//${role}`)
      for (const role of [owner, reader]) await sql(url, `CREATE ROLE ${role} LOGIN PASSWORD '${Postgres.PASSWORD}'`)
      expect(await refusalOf(as(owner))).toMatch(/permission denied for database.*CREATE on the database/)

      await sql(url, `CREATE SCHEMA ${schema} AUTHORIZATION ${owner}`)
      await (await open(as(owner))).append('a', NO_STREAM, records(1))
      expect(await refusalOf(as(reader), { readOnly: true })).toMatch(/permission denied for schema/)

      await sql(url, `GRANT USAGE ON SCHEMA ${schema} TO ${reader}`)
      await sql(url, `GRANT SELECT ON ${schema}.ledgerbus, ${schema}.records, ${schema}.last_dropped TO ${reader}`)
      const reading = await open(as(reader), { readOnly: true })
      expect(await everything(reading)).toHaveLength(1)
      await expect(reading.append('a', 0, records(1))).rejects.toThrow('read-only')
    })

    test.each([
      ['ledgerbus (format) AS SELECT 3', /has format 3.*Upgrade ledgerbus/],
      ['records (own) AS SELECT 1', /holds something else/],
    ])('a schema with the table %s is refused untouched', async (table, message) => {
      const url = freshLedgerUrl()
      await sql(url, `CREATE SCHEMA ${schemaOf(url)}; CREATE TABLE ${schemaOf(url)}.${table}`)
      expect(await refusalOf(url)).toMatch(message)
      expect(await sql(url, 'SELECT FROM pg_tables WHERE schemaname = $1', [schemaOf(url)])).toHaveLength(1)
    })

    test('one that must be alone and other writers keep each other out, but not readers', async () => {
      const url = freshLedgerUrl()
      const node = await open(url)
      expect(await refusalOf(url, { alone: true })).toMatch(/in use by another ledgerbus/)
      await node.close()
      await open(url, { alone: true })
      expect(await refusalOf(url)).toMatch(/in use by an import or a rebuild/)
      expect(await everything(await open(url, { readOnly: true }))).toEqual([])
    })
  })

  test('a name with a NUL is that of no stream', async () => {
    expect(await (await open(freshLedgerUrl())).read('a\0', 0, 1)).toEqual([])
  })

  test('a follower is not sent what its own process has just written', async () => {
    const relay = await relayTo(freshLedgerUrl())
    const ledger = await open(relay.url)
    const pages = follower(ledger)
    let received = 0
    relay.toClient = (bytes) => ((received += bytes.length), bytes)
    for (const [revision, each] of records(10, 100_000).entries()) {
      const [page] = await Promise.all([pages.next(), ledger.append('a', revision - 1, [each]), ledger.lastPosition()])
      expect(labels(page.value)).toEqual([revision])
    }
    expect(received).toBeLessThan(100_000)
  })

  test('a record that commits late is not overtaken, whatever isolation the server defaults to', async () => {
    const url = `${freshLedgerUrl()}&options=-c%20default_transaction_isolation%3Dserializable`
    const schema = schemaOf(url)
    const [slow, quick, reader] = [await open(url), await open(url), await open(url)]
    // The trigger stalls an append after its record has a position, for as long as the gate is locked.
    await sql(
      url,
      `CREATE TABLE ${schema}.gate ();
       CREATE FUNCTION ${schema}.stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN LOCK gate; RETURN NULL; END';
       CREATE TRIGGER stall AFTER INSERT ON ${schema}.records FOR EACH ROW WHEN (NEW.stream = 'slow')
       EXECUTE FUNCTION ${schema}.stall()`,
    )
    const gate = await new pg.Client(url).connect()
    await gate.query(`BEGIN; LOCK ${schema}.gate`)
    const waiters = "SELECT FROM pg_stat_activity WHERE application_name = $1 AND wait_event_type = 'Lock'"
    const stalled = (count) => eventually(async () => expect(await sql(url, waiters, [schema])).toHaveLength(count))

    const first = follower(reader).next()
    const appends = [slow.append('slow', NO_STREAM, [record('late')])]
    await stalled(1)
    appends.push(quick.append('quick', NO_STREAM, [record('early')]))
    await stalled(2)
    expect([await reader.lastPosition(), await reader.readAll(0n)]).toEqual([0n, []])

    await gate.end()
    await Promise.all(appends)
    expect(labels((await first).value)[0]).toBe('late')
    expect(labels(await everything(reader))).toEqual(['late', 'early'])
  })

  test.each([
    ['just before the last message of an append', 5, ['frozen', 'other']],
    ['half-way through an append', 5000, ['other']],
  ])('a node that freezes %s holds up nobody', async (_, unsentBytes, expected) => {
    const url = freshLedgerUrl()
    const relay = await relayTo(url)
    const [frozen, other] = [await open(relay.url), await open(url)]
    await new Promise((resolve) => {
      relay.toServer = (bytes) => (resolve(relay.silence()), bytes.subarray(0, -unsentBytes))
      frozen.append('a', NO_STREAM, [record('frozen', [Buffer.alloc(10_000)])]).catch(() => undefined)
    })
    await eventually(async () => expect(await everything(other)).toHaveLength(expected.length - 1))
    await other.append('b', NO_STREAM, [record('other')])
    expect(labels(await everything(other))).toEqual(expected)
    relay.cut()
  })

  test('while the server is silent calls are refused, queued ones too, and then all carries on', async () => {
    const url = freshLedgerUrl()
    const relay = await relayTo(url)
    const other = await open(url)
    const log = { info: vi.fn(), warn: vi.fn() }
    const ledger = await eventually(() => open(relay.url, { heartbeatMs: 20, timeoutMs: 300, log }))
    const next = follower(ledger).next()
    relay.silence()
    const calls = [...records(4, 1_000_000).map((each) => ledger.append('a', NO_STREAM, [each])), ledger.lastPosition()]
    const outcomes = await Promise.allSettled(calls)
    for (const { reason } of outcomes) expect(reason.message).toMatch(/no answer/)
    expect(outcomes[3].reason).toBe(outcomes[0].reason)
    await eventually(() => expect(log.warn).toHaveBeenCalled())

    await other.append('b', NO_STREAM, [record('meanwhile')])
    relay.mend()
    expect(labels((await next).value)).toEqual(['meanwhile'])
    await eventually(() => expect(log.info).toHaveBeenCalled())
  })

  test('an append whose answer was lost reaches its own follower, and a repeat conflicts', async () => {
    const relay = await relayTo(freshLedgerUrl())
    const ledger = await open(relay.url, BRISK)
    const next = follower(ledger).next()
    relay.toClient = (bytes) => (bytes.includes('CALL') ? (relay.mend(), relay.cut()) : bytes)
    await expect(ledger.append('a', NO_STREAM, records(1))).rejects.toThrow('Cannot use the ledger')
    expect(labels((await next).value)).toEqual([0])
    expect(await ledger.append('a', NO_STREAM, records(1))).toEqual({ kind: 'conflict', actualRevision: 0 })
  })

  test('followers miss nothing when connections are killed, and the claim is taken again', async () => {
    const url = freshLedgerUrl()
    const [writer, reader] = [await open(url, BRISK), await open(url, { ...BRISK, readOnly: true })]
    const pages = follower(reader)
    for (const [revision, each] of records(3).entries()) {
      const next = pages.next()
      expect((await killConnections(url)).length).toBeGreaterThan(0)
      await eventually(() => writer.append('a', revision - 1, [each]))
      expect(labels((await next).value)).toEqual([revision])
    }
    expect(await refusalOf(url, { alone: true })).toMatch(/in use/)
  })

  test.each([
    ['is shorter', 'DELETE FROM $.records WHERE revision = 1'],
    ['went another way', "UPDATE $.records SET hash = 'other' WHERE revision = 1"],
  ])('a ledger that %s after a reconnection is neither followed nor written', async (_, change) => {
    const url = freshLedgerUrl()
    const ledger = await open(url, BRISK)
    const { position } = await ledger.append('a', NO_STREAM, records(2))
    const ended = expect(follower(ledger, position).next()).rejects.toThrow('has lost records')
    await sql(url, change.replace('$', schemaOf(url)))
    await killConnections(url)
    await ended
    await expect(ledger.append('b', NO_STREAM, records(1))).rejects.toThrow('has lost records')
  })

  describe.each([
    ['is shorter', 0],
    ['has grown past it again', 3],
  ])('a ledger that is restored under a connected node, and %s,', (_, laterRecords) => {
    test.each([
      ['append', (ledger) => ledger.append('new', NO_STREAM, records(1))],
      ['startAt', (ledger) => ledger.startAt('new', 5)],
      ['dropPrefix', (ledger) => ledger.dropPrefix('a', 1)],
      ['readAll', (ledger) => ledger.readAll(2n)],
      ['lastPosition', (ledger) => ledger.lastPosition()],
    ])('refuses its %s and all that follows', async (_, call) => {
      const url = freshLedgerUrl()
      const ledger = await open(url)
      await ledger.append('a', NO_STREAM, [record('backed up'), record('lost')])
      await ledger.readAll(0n)
      await ledger.lastPosition()
      await sql(url, `DELETE FROM ${schemaOf(url)}.records WHERE revision = 1`)
      const restarted = await open(url)
      if (laterRecords) await restarted.append('b', NO_STREAM, records(laterRecords))
      const restored = await everything(restarted)

      await expect(call(ledger)).rejects.toThrow('has lost records')
      await expect(ledger.read('a', 0, 1)).rejects.toThrow('has lost records')
      await expect(follower(ledger).next()).rejects.toThrow('has lost records')
      expect(await everything(restarted)).toEqual(restored)
      expect(await restarted.append('new', NO_STREAM, records(1))).toMatchObject({ kind: 'appended' })
    })
  })

  test("an earlier release's ledger is read as it is, and gets this release's routines from a writer", async () => {
    const url = freshLedgerUrl()
    await (await open(url)).append('a', NO_STREAM, [record('earlier')])
    await sql(url, `DROP FUNCTION ${schemaOf(url)}.if_history_kept`)
    const reader = await open(url, { ...UNPOLLED, readOnly: true })
    expect(labels(await everything(reader))).toEqual(['earlier'])
    const [writer] = await Promise.all([open(url), open(url)])
    await writer.append('a', 0, [record('later')])
    expect(labels(await everything(reader))).toEqual(['earlier', 'later'])
  })

  test("a ledger does not wait for the commit of another in the server's cluster", async () => {
    const { url } = await ownCluster({ fsync: 'off', synchronous_commit: 'local', synchronous_standby_names: 'absent' })
    await open(`${url}?schema=slow`)
    const quick = await open(`${url}?schema=quick`)
    // Only this one's commits wait for the standby, which never comes.
    const slow = await open(`${url}?schema=slow&options=-c%20synchronous_commit%3Don`)
    const committing = slow.append('a', NO_STREAM, records(1))
    const waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    await eventually(async () => expect(await sql(url, `SELECT ${waiting}`)).toHaveLength(1))

    expect(await quick.append('a', NO_STREAM, records(1))).toMatchObject({ kind: 'appended' })
    await sql(url, `SELECT pg_cancel_backend(pid) ${waiting}`)
    await committing
  })

  test('what was acknowledged outlasts a crash of a server that does not sync commits by default', async () => {
    const cluster = await ownCluster({ synchronous_commit: 'off', wal_writer_delay: '10s' })
    const ledger = await open(cluster.url, BRISK)
    for (const [revision, each] of records(5).entries()) await ledger.append('a', revision - 1, [each])
    const next = follower(ledger, await ledger.lastPosition()).next()

    await cluster.stop('immediate')
    await expect(ledger.append('a', 4, records(1))).rejects.toThrow('Cannot use the ledger')
    await expect(ledger.lastPosition()).rejects.toThrow('Cannot use the ledger')
    expect(await refusalOf(cluster.url)).toMatch(/ECONNREFUSED.*Check that PostgreSQL is running/)

    await cluster.start()
    expect(await (await open(cluster.url)).append('a', 4, [record('after')])).toMatchObject({ kind: 'appended' })
    expect(labels((await next).value)).toEqual(['after'])
    expect(labels(await everything(ledger))).toEqual([0, 1, 2, 3, 4, 'after'])
  })
})
