import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { expect, test } from 'vitest'
import { inspectServer } from '../../infrastructure/client/server-inspector.js'
import { jsonLines, run, scratchFolder, serve, start } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

const RoleArn = 'arn:aws:iam::000000000000:role/test'
const filter = (pattern) => ({ Filters: [{ Scope: 'DATA', Pattern: JSON.stringify(pattern) }] })
const withoutMetadata = ({ $metadata, ...response }) => response

/** A server on a new folder with one subscriber, which delivers over TLS. */
const startShop = async (subscriber = {}, flags = [], options = {}) => {
  const folder = scratchFolder()
  const receiver = await startTlsReceiver()
  const serveFolder = () => serve(folder, ['--allow-local-targets', ...flags], { env: receiver.trust, ...options })
  let server = await serveFolder()
  const { EventBusArn } = await server.v2.createEventBus({ Name: 'orders' })
  const { ConnectionArn } = await server.classic.createConnection({
    Name: 'shop',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open sesame' } },
  })
  const { ApiDestinationArn: TargetArn } = await server.classic.createApiDestination({
    Name: 'shop',
    ConnectionArn,
    InvocationEndpoint: `${receiver.url}/orders`,
    HttpMethod: 'POST',
    InvocationRateLimitPerSecond: 100_000,
  })
  const InvokeConfiguration = { TargetArn, RoleArn }
  const { SubscriberArn } = await server.v2.createSubscriber({
    Name: 'shop',
    EventBusArn,
    InvokeConfiguration,
    ...subscriber,
  })
  const entry = (order) => ({
    Data: Buffer.from(JSON.stringify(order)),
    SystemMetadata: { ContentType: 'application/json', EventGroupId: 'all' },
  })
  return {
    folder,
    receiver,
    server: () => server,
    restart: async () => void (server = await serveFolder()),
    publish: (...orders) => server.v2.putRawEvents({ EventBusArn, Entries: orders.map(entry) }),
    update: (changes) => server.v2.updateSubscriber({ SubscriberArn, ...changes }),
    describe: async () => {
      const { StorageConfiguration, ...bus } = await server.v2.describeEventBus({ EventBusArn })
      const others = await Promise.all([
        server.v2.describeSubscriber({ SubscriberArn }),
        server.classic.describeConnection({ Name: 'shop' }),
        server.classic.describeApiDestination({ Name: 'shop' }),
      ])
      return [bus, ...others].map(withoutMetadata)
    },
    async recorded(isWanted) {
      for await (const entry of inspectServer(server.endpoint).log({ follow: true })) if (isWanted(entry)) return entry
    },
  }
}

test('an SDK program filters, transforms, updates, pauses and resumes, and kill -9 changes nothing', async () => {
  const shop = await startShop({
    Type: 'FIFO',
    FilterConfiguration: filter({ total: [{ numeric: ['>=', 100] }] }),
    Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: '{% {"order": $events.Data.id} %}' } },
  })
  const { receiver } = shop
  await shop.publish({ id: 1, total: 40 }, { id: 2, total: 250 })
  expect(await receiver.received(1)).toEqual(['{"order":2}'])

  await shop.update({ FilterConfiguration: filter({ total: [{ numeric: ['<', 100] }] }) })
  await shop.publish({ id: 3, total: 250 }, { id: 4, total: 40 })
  await shop.recorded(
    ({ type, payloads }) => type === 'DeliveryAttemptsSucceeded' && payloads[0].text === '{"order":4}',
  )

  await shop.update({ State: 'STOPPED' })
  await shop.publish({ id: 5, total: 40 })
  const before = await shop.describe()
  await shop.server().stop('SIGKILL')
  await shop.restart()
  expect(await shop.describe()).toEqual(before)
  expect(receiver.requests).toHaveLength(2)

  await shop.update({ State: 'RUNNING' })
  expect(await receiver.received(3)).toEqual(['{"order":2}', '{"order":4}', '{"order":5}'])
  expect(receiver.requests.map(({ path, headers }) => [path, headers['x-key']])).toEqual(
    Array(3).fill(['/orders', 'open sesame']),
  )
})

test('after kill -9 under publishing load, every acknowledged event is delivered', async () => {
  const shop = await startShop({}, ['--keep-alive'])
  const { receiver } = shop
  const acknowledged = []
  let nextId = 0
  const publishUntilRefused = async () => {
    for (;;) {
      const orders = Array.from({ length: 10 }, () => ({ id: nextId++ }))
      const response = await shop.publish(...orders).catch(() => undefined)
      if (!response) return
      expect(response.FailedEntryCount).toBe(0)
      acknowledged.push(...orders.map((order) => JSON.stringify(order)))
      // Enough to fill the window of attempts in flight, and leave a backlog behind it.
      if (acknowledged.length >= 1500 && receiver.requests.length > 100) void shop.server().stop('SIGKILL')
    }
  }
  // Only the first hundred get an answer, so that the crash is sure to find work unfinished.
  receiver.answer = () => (receiver.requests.length <= 100 ? 200 : new Promise(() => undefined))
  const before = await shop.describe()
  await Promise.all(Array.from({ length: 4 }, publishUntilRefused))
  expect((await shop.server().exited).signal).toBe('SIGKILL')

  receiver.requests.length = 100
  receiver.answer = () => 200
  const undelivered = new Set(acknowledged)
  for (const body of receiver.bodies()) undelivered.delete(body)
  expect(undelivered.size).toBeGreaterThanOrEqual(1400)
  await shop.restart()
  let seen = 100
  await receiver.until(() => {
    while (seen < receiver.requests.length) undelivered.delete(receiver.requests[seen++].body)
    return undelivered.size === 0
  })
  expect(await shop.describe()).toEqual(before)
})

test.each(['SIGTERM', 'SIGINT'])('%s lets an attempt in flight finish, and it is not sent again', async (signal) => {
  const shop = await startShop({ Type: 'FIFO' })
  const { receiver } = shop
  const answering = new Promise((resolve) => (receiver.answer = () => new Promise(resolve)))
  await shop.publish({ id: 1 })
  const answer = await answering
  const exited = shop.server().stop(signal)
  await shop.server().printed(/Stopping/, 'stderr')
  answer(200)
  const { status, stdout, stderr } = await exited
  expect(status).toBe(0)
  expect(stdout).toBe(`ledgerbus is listening on ${shop.server().endpoint}\n`)
  expect(jsonLines(stderr).at(-1)).toMatchObject({ signal })

  receiver.answer = () => 200
  await shop.restart()
  await shop.publish({ id: 2 })
  expect(await receiver.received(2)).toEqual(['{"id":1}', '{"id":2}'])
  await shop.recorded(({ type, data }) => type === 'ServerStarted' && data.after === 'shutdown')
})

test('Ctrl-C, which reaches the whole process group, is not taken for a fault of the transformers', async () => {
  const Expression = '{% $count([1..20000].($ + 1)) %}'
  const shop = await startShop({ Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression } } }, [], {
    detached: true,
  })
  await shop.publish(...Array.from({ length: 12 }, (_, id) => ({ id })))
  await shop.receiver.received(1)
  process.kill(-shop.server().child.pid, 'SIGINT')
  expect(await shop.server().exited).toMatchObject({ status: 0, stderr: expect.not.stringContaining('"level":50') })
  await shop.restart()
  await shop.receiver.received(12)
  await shop.server().stop()
  expect(shop.receiver.requests).toHaveLength(12)
})

test('an endpoint whose certificate is not trusted is sent nothing', async () => {
  const shop = await startShop({ RetryPolicy: { MaxRetryAttempts: 0 } })
  await shop.server().stop()
  delete shop.receiver.trust.NODE_EXTRA_CA_CERTS
  await shop.restart()
  await shop.publish({ id: 1 })
  const { data } = await shop.recorded(({ type }) => type === 'DeliveryAttemptsFailed')
  expect(data.attempts[0].message).toMatch(/certificate/i)
  expect(shop.receiver.requests).toEqual([])
})

test('deleted projections are rebuilt, backlog included', async () => {
  const shop = await startShop({ State: 'STOPPED' })
  await shop.publish({ id: 1 })
  const before = await shop.describe()
  await shop.server().stop()
  rmSync(join(shop.folder, 'projections.db'))
  await shop.restart()
  expect(await shop.describe()).toEqual(before)
  await shop.update({ State: 'RUNNING' })
  expect(await shop.receiver.received(1)).toEqual(['{"id":1}'])
})

test('a second server on the same folder is refused, and the first carries on', async () => {
  const folder = scratchFolder()
  const { v2 } = await serve(folder)
  expect(await run(['serve', '--ledger', folder, '--port', '0'])).toMatchObject({
    status: 1,
    stdout: '',
    stderr: `The ledger in ${folder} is in use by another ledgerbus. Stop it, or use another folder.\n`,
  })
  await v2.createEventBus({ Name: 'orders' })
})

test('an address beyond loopback is refused before the ledger is even made', async () => {
  const folder = join(scratchFolder(), 'ledger')
  const { status, stdout, stderr } = await run(['serve', '--ledger', folder, '--port', '0', '--host', '0.0.0.0'])
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' })
  expect(stderr).toMatch(/^Refusing to listen on 0\.0\.0\.0: .*\n$/)
  expect(existsSync(folder)).toBe(false)
})

test('the config file applies together with the flags, and a mistake in it stops start-up', async () => {
  const cwd = scratchFolder()
  writeFileSync(join(cwd, 'good.json'), '{"quotas": {"buses": 1}, "allowLocalTargets": false}')
  const { endpoint, v2 } = await serve('memory:', ['--config', 'good.json', '--allow-local-targets'], { cwd })
  expect((await run(['subscribe', 'orders', endpoint, '--endpoint', endpoint])).status).toBe(0)
  await expect(v2.createEventBus({ Name: 'another' })).rejects.toMatchObject({ name: 'LimitExceededException' })

  writeFileSync(join(cwd, 'bad.json'), '{"quotas": {"buses": -1}}')
  expect(await run(['serve', '--port', '0', '--config', 'bad.json'], { cwd })).toMatchObject({
    status: 1,
    stderr: 'bad.json: quotas.buses must have value greater than or equal to 0.\n',
  })
  expect(readdirSync(cwd).sort()).toEqual(['bad.json', 'good.json'])
})

test('a server outlives whoever was reading its output', async () => {
  const folder = scratchFolder()
  await (await serve(folder)).stop()
  const follower = start(['log', '--ledger', folder, '--follow'])
  const server = start(['serve', '--ledger', folder, '--port', '0'])
  server.child.stdout.destroy()
  server.child.stderr.destroy()
  await follower.printed(/"after":"shutdown"/)
  expect(await server.stop()).toMatchObject({ status: 0 })
  await follower.printed(/ServerStopped[^]*ServerStopped/)
})

test('a server that can no longer work logs why and exits with 1', async () => {
  const folder = scratchFolder()
  const server = await serve(folder)
  const db = new Database(join(folder, 'ledger.db'))
  db.exec(`INSERT INTO records SELECT max(position) + 1, 'stray', 0, type, 'bad', body, payloads FROM records`)
  db.close()
  await server.v2.createEventBus({ Name: 'orders' }).catch(() => undefined)
  const { status, stderr } = await server.exited
  expect(status).toBe(1)
  expect(jsonLines(stderr)).toContainEqual(
    expect.objectContaining({ cause: expect.stringContaining('does not match its hash') }),
  )
})
