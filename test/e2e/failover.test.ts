// FAILOVER_LEASE_MS=5000 runs it with the default lease, prints how long each takeover took, and adds
// the KurrentDB double, which is too slow for every run.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { inspectServer } from '../../infrastructure/client/server-inspector.js'
import { startDouble } from '../infrastructure/storage/event-store/kurrentdb/servers.js'
import { hasPostgres, KEY_ENV, ownCluster } from '../support/postgres.js'
import { dataFilter, numbers, rawEntry, ROLE } from '../support/scene.js'
import { run, scratchFolder, serve } from './processes.js'

const { FAILOVER_LEASE_MS } = process.env
const GROUPS = 8

/** Keeps the first arrival of each event, by group. */
const startReceiver = async () => {
  const firsts = numbers(GROUPS).map(() => new Set())
  const server = createServer(async (request, response) => {
    const { group, n } = JSON.parse(Buffer.concat(await request.toArray()))
    firsts[group].add(n)
    response.end()
    server.emit('received')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const until = async (isMet) => {
    while (!isMet()) await once(server, 'received')
  }
  return { url: `http://127.0.0.1:${server.address().port}/hook`, firsts, until }
}

const configFor = (url) => ({
  leaseMs: Number(FAILOVER_LEASE_MS ?? 1000),
  allowLocalTargets: true,
  keepAlive: true,
  resources: {
    buses: [{ Name: 'orders' }],
    connections: [
      {
        Name: 'partner',
        AuthorizationType: 'API_KEY',
        AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open-sesame' } },
      },
    ],
    apiDestinations: [
      {
        Name: 'hook',
        ConnectionArn: 'partner',
        InvocationEndpoint: url,
        HttpMethod: 'POST',
        InvocationRateLimitPerSecond: 100_000,
      },
    ],
    subscribers: [
      { Name: 'ship', EventBusArn: 'orders', Type: 'FIFO', InvokeConfiguration: { TargetArn: 'hook', RoleArn: ROLE } },
    ],
  },
})

const story = async (database, flags, eventsPerStage) => {
  const [receiver, cwd] = [await startReceiver(), scratchFolder()]
  const config = join(cwd, 'config.json')
  writeFileSync(config, JSON.stringify(configFor(receiver.url)))
  const nodes = await Promise.all(
    numbers(3).map(() => serve(database.url, ['--config', config, ...flags], { cwd, env: KEY_ENV })),
  )
  const [{ SubscriberArn, EventBusArn }] = (await nodes[0].v2.listSubscribers({})).Subscribers

  const change = (n) => ({ SubscriberArn, FilterConfiguration: dataFilter({ n: [{ 'anything-but': -1 - n }] }) })
  const raced = await Promise.allSettled(numbers(30).map((n) => nodes[n % 3].v2.updateSubscriber(change(n))))
  expect(raced.filter(({ status }) => status === 'fulfilled')).toHaveLength(24)

  // Each group has a publisher, which moves on to another node when one fails it, and keeps a little ahead.
  const acknowledged = numbers(GROUPS).map(() => [])
  const failures = new Set()
  const awake = new Set(nodes)
  let isPublishing = true
  const publishers = numbers(GROUPS).map(async (group) => {
    for (let n = 0, turn = group; isPublishing; n += 10) {
      await receiver.until(() => receiver.firsts[group].size >= acknowledged[group].length - 50)
      const Entries = numbers(10, n).map((each) => rawEntry({ group, n: each }, { EventGroupId: `g${group}` }))
      const node = [...awake][turn % awake.size]
      await node.v2.putRawEvents({ EventBusArn, Entries }).then(
        () => acknowledged[group].push(...numbers(10, n)),
        (error) => (turn++, failures.add(error.$metadata?.httpStatusCode)),
      )
    }
  })
  const received = () => receiver.firsts.reduce((sum, { size }) => sum + size, 0)
  const deliveryGoesOn = (from = received()) => receiver.until(() => received() >= from + eventsPerStage)

  const holder = async () => {
    let name
    for await (const { type, data } of inspectServer([...awake][0].endpoint).log({ stream: 'deliveries' }))
      if (type === 'DeliveryTakenOver') name = data.name
    return nodes.find(({ child }) => name.endsWith(`:${child.pid}`))
  }
  const failOver = async (signal) => {
    await deliveryGoesOn()
    const victim = await holder()
    awake.delete(victim)
    const takenOver = Promise.any([...awake].map(({ printsNext }) => printsNext(/now delivers the bus/, 'stderr')))
    const startedMs = performance.now()
    victim.child.kill(signal)
    await takenOver
    if (FAILOVER_LEASE_MS) console.log(`${signal}: taken over in ${Math.round(performance.now() - startedMs)} ms`)
    return victim
  }

  await failOver('SIGKILL')
  const frozen = await failOver('SIGSTOP')
  frozen.child.kill('SIGCONT')
  await frozen.printed(/lease lapsed/, 'stderr')
  awake.add(frozen)
  await deliveryGoesOn()

  await database.stop('immediate')
  const refused = frozen.v2.putRawEvents({ EventBusArn, Entries: [rawEntry({})] })
  await expect(refused).rejects.toMatchObject({ $metadata: { httpStatusCode: 500 } })
  await database.start()
  await deliveryGoesOn()

  isPublishing = false
  await Promise.all(publishers)
  await receiver.until(() => acknowledged.every((all, group) => receiver.firsts[group].has(all.at(-1))))
  acknowledged.forEach((all, group) => {
    const arrived = [...receiver.firsts[group]]
    expect(all.filter((n) => !receiver.firsts[group].has(n))).toEqual([])
    // A publish that got no answer may take effect late, so only the acknowledged have a known order.
    const known = new Set(all)
    expect(arrived.filter((n) => known.has(n))).toEqual(all)
  })
  expect([...failures].filter((status) => status !== undefined && status !== 500)).toEqual([])
  if (FAILOVER_LEASE_MS) console.log(`${acknowledged.flat().length} events were acknowledged`)

  expect(await Promise.all([...awake].map(({ stop }) => stop()))).toMatchObject([{ status: 0 }, { status: 0 }])
  expect(await run(['verify', '--ledger', database.url], { cwd })).toMatchObject({ status: 0 })
}

const STORY = 'lose nothing under load to a kill, a freeze and a restart of the database'

test.skipIf(!hasPostgres)(`three nodes on PostgreSQL ${STORY}`, async () => story(await ownCluster(), [], 600), 120_000)

test.runIf(FAILOVER_LEASE_MS)(
  `three nodes on the KurrentDB double ${STORY}`,
  async () => story(await startDouble(), ['--secrets', 'secrets'], 50),
  120_000,
)
