// What can befall a ledger's folder, met by a whole server.
import { copyFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import Database from 'better-sqlite3'
import { expect, onTestFinished, test, vi } from 'vitest'
import { startServer } from '../../support/server.js'
import { rebuildProjections } from '../../../infrastructure/transfer/rebuild.js'
import { rawEntry, ROLE } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'
import { overwrite, preciousIn, runSql, temporaryFolder } from '../../support/sqlite-fixtures.js'

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:orders'

const serve = async (ledger) => {
  const [logged, received] = [[], []]
  const note = (details, message) => logged.push([message, details.cause ?? details.err?.message].join(': '))
  const route = ({ entries }) => void received.push(...entries.map(({ payload }) => Buffer.from(payload).toString()))
  const log = { info: note, warn: note, error: note }
  const server = await startServer({ ledger, port: 0, log, routes: { [QUEUE]: route } })
  const [v2, classic] = [EventBridgeV2, EventBridge].map((Client) => new Client(clientConfig(server.endpoint)))
  onTestFinished(() => server.close())
  const logs = (text) => expect.poll(() => logged.join('\n'), { timeout: 30_000 }).toContain(text)
  const receives = (...bodies) => expect.poll(() => received.toSorted(), { timeout: 30_000 }).toEqual(bodies)
  return { ...server, v2, classic, logs, receives, received }
}

/** A folder with a secret, and with two events that wait for a stopped subscriber. Its server has stopped. */
const savedShop = async () => {
  const folder = temporaryFolder()
  const { v2, classic, inspector, close } = await serve(folder)
  const AuthParameters = { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open sesame' } }
  await classic.createConnection({ Name: 'shop', AuthorizationType: 'API_KEY', AuthParameters })
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  const InvokeConfiguration = { TargetArn: QUEUE, RoleArn: ROLE }
  const { SubscriberArn } = await v2.createSubscriber({
    Name: 'ship',
    EventBusArn,
    InvokeConfiguration,
    State: 'STOPPED',
  })
  for (const data of ['"one"', '"two"']) await v2.putRawEvents({ EventBusArn, Entries: [rawEntry(data)] })
  for await (const { data } of inspector.log({ stream: 'deliveries', follow: true }))
    if (data.beforeSequence > 100) break
  await close()
  const resume = (server) => server.v2.updateSubscriber({ SubscriberArn, State: 'RUNNING' })
  return { folder, path: (name) => join(folder, name), resume, EventBusArn }
}

const expectRefused = async (folder, cause) => {
  const before = preciousIn(folder)
  await expect(serve(folder)).rejects.toThrow(cause)
  expect(preciousIn(folder)).toEqual(before)
}

const spoil = (table) => `UPDATE entries SET value = '{' WHERE id IN (SELECT id FROM names WHERE name LIKE '${table}')`

test('projections that are missing are rebuilt, and the log says why the start is slow', async () => {
  const { folder, path, resume } = await savedShop()
  rmSync(path('projections.db'))
  const server = await serve(folder)
  await server.logs('being built from the ledger')
  await resume(server)
  await server.receives('"one"', '"two"')
})

test('projections that are found damaged during start-up are rebuilt', async () => {
  const { folder, path, resume } = await savedShop()
  runSql(path('projections.db'), spoil('heads'))
  const server = await serve(folder)
  await server.logs('will rebuild them')
  await resume(server)
  await server.receives('"one"', '"two"')
})

test('projections that are found damaged while it runs are rebuilt, on the same port', async () => {
  const { folder, path, resume } = await savedShop()
  runSql(path('projections.db'), spoil('ready/%'))
  const server = await serve(folder)
  // Delivery meets the damage as it reads the backlog, so this call may get no answer.
  await resume(server).catch(() => undefined)
  await server.logs('The bus has started again')
  await resume(server)
  await server.receives('"one"', '"two"')
  expect(await server.inspector.verify({})).toMatchObject({ ok: true })
})

test('a server whose projections have no room waits for some, and loses nothing', async () => {
  const { folder, resume, EventBusArn } = await savedShop()
  const server = await serve(folder)
  const { exec } = Database.prototype
  let refusals = 0
  const fullDisk = vi.spyOn(Database.prototype, 'exec').mockImplementation(function (sql) {
    if (sql !== 'COMMIT' || !this.name.endsWith('projections.db')) return exec.call(this, sql)
    refusals++
    throw new Database.SqliteError('database or disk is full', 'SQLITE_FULL')
  })
  await server.v2.putRawEvents({ EventBusArn, Entries: [rawEntry('"three"')] })
  // Verifying saves the projections first.
  await server.inspector.verify({}).catch(() => undefined)
  await server.logs('disk is full')
  await expect.poll(() => refusals, { timeout: 30_000 }).toBeGreaterThan(1)
  fullDisk.mockRestore()
  await server.logs('The bus has started again')
  await resume(server)
  await server.receives('"one"', '"three"', '"two"')
})

test('an event whose bytes changed on the disk is named, and is not delivered', async () => {
  const { folder, path, resume } = await savedShop()
  const db = new Database(path('ledger.db'))
  db.function('rot', (bytes) => Buffer.from(bytes.toString('latin1').replace('two', 'owt'), 'latin1'))
  db.exec('UPDATE records SET payloads = rot(payloads)').close()
  const server = await serve(folder)
  await resume(server)
  await server.logs('does not match its hash')
  await server.close()
  expect(server.received).not.toContain('"owt"')
})

test('a ledger that is damaged or gone, or whose key is, is refused with nothing overwritten', async () => {
  const { folder, path } = await savedShop()
  const spare = join(temporaryFolder(), 'spare')
  const mishaps = [
    ['ledger.db', (file) => overwrite(file, 0, 100), 'is damaged or is not a ledger'],
    ['ledger.db', rmSync, 'ledger.db is missing, but'],
    ['secrets/secrets.key', rmSync, 'The key to the secrets'],
  ]
  for (const [name, befall, cause] of mishaps) {
    copyFileSync(path(name), spare)
    befall(path(name))
    await expectRefused(folder, cause)
    copyFileSync(spare, path(name))
  }
  await serve(folder)
})

test('a ledger that has lost its last records is refused until a rebuild accepts that', async () => {
  const { folder, path } = await savedShop()
  runSql(path('ledger.db'), 'DELETE FROM records WHERE position = (SELECT max(position) FROM records)')
  await expectRefused(folder, 'has lost records')
  await rebuildProjections(folder, {})
  await serve(folder)
})
