import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { newLedgerAt, REAL_URL, startDouble } from '../infrastructure/storage/event-store/kurrentdb/servers.js'
import { jsonLines, run, scratchFolder, serve } from './processes.js'
import { startTlsReceiver } from './tls-receiver.js'

const LEDGERBUS_SECRETS_KEY = randomBytes(32).toString('base64')

/** One subscriber that delivers over TLS, and a way to start nodes. */
const startShop = async (url: string) => {
  const [cwd, receiver] = [scratchFolder(), await startTlsReceiver()]
  const options = { cwd, env: { LEDGERBUS_SECRETS_KEY, LEDGERBUS_PROJECTIONS: undefined, ...receiver.trust } }
  writeFileSync(join(cwd, 'config.json'), JSON.stringify({ leaseMs: 1000 }))
  const flags = ['--secrets', 'secrets', '--allow-local-targets', '--config', 'config.json']
  const startNode = () => serve(url, flags, options)
  const node = await startNode()

  const { EventBusArn } = await node.v2.createEventBus({ Name: 'orders' })
  const { ConnectionArn } = await node.classic.createConnection({
    Name: 'shop',
    AuthorizationType: 'API_KEY',
    AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'open sesame' } },
  })
  const destination = { Name: 'shop', ConnectionArn, InvocationEndpoint: receiver.url, HttpMethod: 'POST' }
  const { ApiDestinationArn: TargetArn } = await node.classic.createApiDestination(destination)
  const InvokeConfiguration = { TargetArn, RoleArn: 'arn:aws:iam::000000000000:role/test' }
  const { SubscriberArn } = await node.v2.createSubscriber({ Name: 'shop', EventBusArn, InvokeConfiguration })

  return {
    node,
    startNode,
    receiver,
    setState: ({ v2 }, State) => v2.updateSubscriber({ SubscriberArn, State }),
    async publish({ v2 }, texts) {
      const Entries = texts.map((text) => ({
        Data: Buffer.from(text),
        SystemMetadata: { ContentType: 'application/json' },
      }))
      expect(await v2.putRawEvents({ EventBusArn, Entries })).toMatchObject({ FailedEntryCount: 0 })
    },
    delivered: (texts) => receiver.until(() => texts.every((text) => receiver.bodies().includes(text))),
    async command(...words) {
      const outcome = await run([...words, '--json'], options)
      expect(outcome).toMatchObject({ status: 0, stderr: '' })
      return jsonLines(outcome.stdout)[0]
    },
  }
}

const story = async (serverUrl: string) => {
  const url = newLedgerAt(serverUrl)
  const shop = await startShop(url)
  const small = ['{"order":1}', '{ "order": 2.0 }']
  // Just under the API's 1 MiB, and more than one append can hold.
  const large = [JSON.stringify({ order: 3, note: 'é'.repeat(523_000) })]
  await shop.publish(shop.node, small)
  await shop.delivered(small)

  await shop.setState(shop.node, 'STOPPED')
  await shop.publish(shop.node, large)
  await shop.node.stop('SIGKILL')
  const restarted = await shop.startNode()
  await shop.setState(restarted, 'RUNNING')
  await shop.delivered(large)
  expect(shop.receiver.requests.at(-1).headers['x-key']).toBe('open sesame')
  expect(await restarted.stop()).toMatchObject({ status: 0 })

  const [verified, { digest }] = await Promise.all([
    shop.command('verify', '--ledger', url),
    shop.command('export', 'out.bundle', '--ledger', url),
  ])
  expect(verified).toMatchObject({ ok: true, digest })
  await shop.command('import', 'out.bundle', '--ledger', 'sqlite')
  expect(await shop.command('export', 'back.bundle', '--ledger', 'sqlite')).toMatchObject({ digest })
  const copy = newLedgerAt(serverUrl)
  await shop.command('import', 'back.bundle', '--ledger', copy)
  expect(await shop.command('verify', '--ledger', copy)).toMatchObject({ ok: true, digest })
}

const STORY = 'events up to 1 MiB outlast kill -9, and the ledger moves to SQLite and back with the same digest'

test(`on the double, ${STORY}`, async () => story((await startDouble()).url))

test.runIf(REAL_URL)(`on the server at KURRENTDB_URL, ${STORY}`, () => story(REAL_URL!))
