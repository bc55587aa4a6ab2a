import { once } from 'node:events'
import { chownSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { generate } from 'selfsigned'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { NO_STREAM } from '../../../../infrastructure/storage/event-store/event-store.js'
import { openPostgresStore } from '../../../../infrastructure/storage/event-store/postgres/postgres-store.js'
import { hasPgBouncer, pooled } from '../../../support/pgbouncer.js'
import { unprivileged } from '../../../support/postgres-cluster.js'
import { freshLedgerUrl, hasPostgres, ownCluster, sql } from '../../../support/postgres.js'
import { temporaryFolder } from '../../../support/sqlite-fixtures.js'
import { everything, follower, labels, records } from './contract.js'

const open = async (url) => {
  const ledger = await openPostgresStore(url, { heartbeatMs: 1e9, timeoutMs: 20_000 })
  onTestFinished(() => ledger.close())
  return ledger
}

/** The host and port of a server that ends every connection. */
const brokenHost = async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return `127.0.0.1:${server.address().port}`
}

describe.skipIf(!hasPostgres)('the URL of a ledger in PostgreSQL', () => {
  test('a server without TLS will do unless the URL demands it', async () => {
    const url = freshLedgerUrl()
    for (const mode of ['prefer', 'allow', 'disable']) await open(`${url}&sslmode=${mode}`)
    for (const demand of ['sslmode=require', 'sslrootcert=system', 'ssl=true'])
      await expect(open(`${url}&${demand}`)).rejects.toThrow(/does not offer TLS.*sslmode=prefer/)
    await expect(open(`${url}&sslmode=preferred`)).rejects.toThrow('must be one of disable, allow, prefer')
    vi.stubEnv('PGSSLMODE', 'require')
    await expect(open(url)).rejects.toThrow('does not offer TLS')
    vi.stubEnv('PGSSLMODE', 'prefer')
    await open(url)
  })

  test('TLS is used where it is offered, and of several hosts the primary is', async () => {
    const folder = temporaryFolder()
    const [certificate, key] = [join(folder, 'server.crt'), join(folder, 'server.key')]
    const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }]
    const pair = await generate([{ name: 'commonName', value: 'db' }], {
      keyType: 'ec',
      algorithm: 'sha256',
      extensions,
    })
    writeFileSync(certificate, pair.cert)
    writeFileSync(key, pair.private, { mode: 0o600 })
    const { uid, gid } = unprivileged()
    if (uid) for (const path of [folder, key]) chownSync(path, uid, gid)
    const cluster = await ownCluster({ fsync: 'off', ssl: 'on', ssl_cert_file: certificate, ssl_key_file: key })

    const isEncrypted = async (name, parameters) => {
      await open(`${cluster.url}?application_name=${name}${parameters}`)
      const text = 'SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = $1'
      return (await sql(cluster.url, text, [name]))[0].ssl
    }
    expect(await isEncrypted('unsaid', '')).toBe(true)
    expect(await isEncrypted('preferred', '&sslmode=prefer')).toBe(true)
    expect(await isEncrypted('verified', `&sslmode=require&sslrootcert=${certificate}`)).toBe(true)
    expect(await isEncrypted('disabled', '&sslmode=disable')).toBe(false)
    for (const demand of ['sslmode=require', 'sslrootcert=system'])
      await expect(open(`${cluster.url}?${demand}`)).rejects.toThrow(/self.signed.*sslrootcert=FILE/)

    await cluster.stop()
    writeFileSync(join(cluster.data, 'standby.signal'), '')
    await cluster.start()
    const url = freshLedgerUrl()
    const [primary, standby, broken] = [new URL(url).host, new URL(cluster.url).host, await brokenHost()]
    const ledger = await open(url.replace(primary, [broken, standby, primary].join()))
    await ledger.append('a', NO_STREAM, records(1))
    const ports = [standby, primary].map((host) => host.split(':')[1])
    expect(labels(await everything(await open(`${url}&host=127.0.0.1,127.0.0.1&port=${ports}`)))).toEqual([0])
    await expect(open(url.replace(primary, [broken, standby].join()))).rejects.toThrow(/; the server is a standby/)
  })
})

describe.skipIf(!hasPostgres || !hasPgBouncer)('behind PgBouncer', () => {
  test.each([
    { pool_mode: 'transaction' },
    { pool_mode: 'transaction', default_pool_size: 1 },
    { pool_mode: 'transaction', server_round_robin: 1 },
    { pool_mode: 'statement' },
  ])('a pool with %j is refused, and its connections are left as they were', async (settings) => {
    const direct = freshLedgerUrl()
    const url = await pooled(direct, settings)
    // These neighbours are all served at once, so they open, and later see, every server connection of the pool.
    const settingsSeen = () =>
      Promise.all([1, 2].map(() => sql(url, "SELECT current_setting('search_path'), pg_sleep(0.02)")))
    const before = await settingsSeen()
    await expect(open(url)).rejects.toThrow(/transaction mode.*pool_mode=session/)
    expect(await settingsSeen()).toEqual(before)
    const schema = new URL(url).searchParams.get('schema')
    expect(await sql(direct, 'SELECT FROM pg_namespace WHERE nspname = $1', [schema])).toEqual([])
  })

  test('a pool in session mode works, notifications included', async () => {
    const url = await pooled(freshLedgerUrl(), { pool_mode: 'session' })
    const [writer, reader] = [await open(url), await open(url)]
    const next = follower(reader).next()
    await writer.append('a', NO_STREAM, records(1))
    expect(labels((await next).value)).toEqual([0])
  })
})
