// A real server with one subscriber, whose endpoint is a process of its own, and a publisher that uses the SDK.
import { fork, spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'

export const MAIN = fileURLToPath(new URL('../../dist/infrastructure/cli/main.js', import.meta.url))

/** About 1 KB. */
const orderOf = (n) => ({
  order: `A-${n}`,
  status: ['new', 'paid', 'sent'][n % 3],
  total: (n * 53) % 1000,
  customer: {
    id: `c-${n % 10_000}`,
    email: `buyer${n % 10_000}@example.com`,
    country: ['NL', 'FR', 'JP', 'BR'][n % 4],
  },
  lines: [1, 2, 3, 4, 5].map((line) => ({
    sku: `sku-${(n + line) % 700}`,
    title: `Article ${line}`,
    count: line,
    price: 4.25 * line,
  })),
  remarks: 'Leave it with the neighbour. '.repeat(20),
})

export const filterOf = (pattern) => ({ Filters: [{ Scope: 'DATA', Pattern: JSON.stringify(pattern) }] })

export const startNode = async (ledger) => {
  const flags = ['serve', '--json', '--ledger', ledger, '--port', '0', '--allow-local-targets', '--keep-alive']
  const server = spawn(process.execPath, [MAIN, ...flags], { stdio: ['ignore', 'pipe', 'ignore'] })
  process.on('exit', () => server.kill())
  const { endpoint } = JSON.parse((await once(server.stdout, 'data'))[0])
  const config = { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'bench', secretAccessKey: 'bench' } }
  const close = () => (server.kill(), once(server, 'exit'))
  return { endpoint, pid: server.pid, v2: new EventBridgeV2(config), classic: new EventBridge(config), close }
}

export const openShop = async (ledger) => {
  const sink = fork(new URL('sink.js', import.meta.url))
  process.on('exit', () => sink.kill())
  const [node, [url]] = await Promise.all([startNode(ledger), once(sink, 'message')])
  const { endpoint, pid, v2, classic } = node
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  const { ConnectionArn } = await classic.createConnection({
    Name: 'sink',
    AuthorizationType: 'BASIC',
    AuthParameters: { BasicAuthParameters: { Username: 'bench', Password: 'not-a-secret' } },
  })
  const { ApiDestinationArn: TargetArn } = await classic.createApiDestination({
    Name: 'sink',
    ConnectionArn,
    InvocationEndpoint: url,
    HttpMethod: 'POST',
    InvocationRateLimitPerSecond: 1_000_000,
  })
  const { SubscriberArn } = await v2.createSubscriber({
    Name: 'warehouse',
    EventBusArn,
    InvokeConfiguration: { TargetArn, RoleArn: 'arn:aws:iam::000000000000:role/bench' },
    FilterConfiguration: filterOf({ total: [{ numeric: ['>=', 0] }] }),
  })

  let published = 0
  return {
    endpoint,
    pid,
    update: (changes) => v2.updateSubscriber({ SubscriberArn, ...changes }),

    /** Publishes 100 at a time, four requests at once, and waits for the last delivery. Gives an id of each request. */
    async deliver(count, through = node) {
      const total = published + count
      const ids = []
      const entryOf = () => ({
        Data: Buffer.from(JSON.stringify(orderOf(published++))),
        SystemMetadata: { ContentType: 'application/json' },
      })
      const publisher = async () => {
        while (published < total) {
          const Entries = Array.from({ length: Math.min(100, total - published) }, entryOf)
          ids.push((await through.v2.putRawEvents({ EventBusArn, Entries })).Entries.at(-1).EventId)
        }
      }
      sink.send(total)
      await Promise.all([once(sink, 'message'), publisher(), publisher(), publisher(), publisher()])
      return ids
    },

    async close() {
      sink.kill()
      await node.close()
    },
  }
}
