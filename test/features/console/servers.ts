// The servers that the console's tests open. CONSOLE_TEST_SETUP names one of SETUPS, and the default is `memory`.
import { writeFileSync } from 'node:fs'
import { globalAgent } from 'node:https'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { pino } from 'pino'
import { onTestFinished, vi } from 'vitest'
import { startReceiver } from '../../../infrastructure/cli/demo/receiver.js'
import { openShop } from '../../../infrastructure/cli/demo/shop.js'
import { serveEndpoints } from '../../../infrastructure/api/http/http-server.js'
import { endpointsOf } from '../../../infrastructure/server/endpoints.js'
import { scratchFolder } from '../../e2e/processes.js'
import { freshLedgerUrl, KEY_ENV } from '../../support/postgres.js'
import { startScene as startSceneOn } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'
import { openConsole } from './chromium.js'
import { CONSOLE_KEY_ID, certificate, SECRET } from './credentials.js'

// The built server, in this process, which is far cheaper than another. `require` spares it the test runner's transforms.
const { startServer } = createRequire(import.meta.url)('../../../dist/infrastructure/server/server.js')

// Only the built module has the console's files beside it.
const { consolePages } = createRequire(import.meta.url)('../../../dist/infrastructure/console/pages.js')

const CHOSEN = process.env.CONSOLE_TEST_SETUP || 'memory'

const secretsKey = KEY_ENV.LEDGERBUS_SECRETS_KEY

/** Each gives the options of its nodes. */
const SETUPS = {
  memory: async () => [{ ledger: 'memory:' }],

  async postgres() {
    const node = { ledger: freshLedgerUrl(), secretsKey }
    return [node, node]
  },

  async esdb() {
    const { newLedgerAt, startDouble } = await import('../../infrastructure/storage/event-store/kurrentdb/servers.js')
    return [{ ledger: newLedgerAt((await startDouble()).url), secrets: scratchFolder(), secretsKey }]
  },

  /** The keys have the ids that a server without keys would record, so the pages read the same. */
  async tls() {
    const { cert, private: key } = await certificate
    const folder = scratchFolder()
    const tls = { certFile: join(folder, 'cert.pem'), keyFile: join(folder, 'key.pem') }
    writeFileSync(tls.certFile, cert)
    writeFileSync(tls.keyFile, key)
    // The demo's shop calls through the global agent, and signs with the secret in the environment.
    globalAgent.options.ca = cert
    onTestFinished(() => void delete globalAgent.options.ca)
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'ledgerbus-cli')
    vi.stubEnv('AWS_SECRET_ACCESS_KEY', SECRET)
    const accessKeys = [CONSOLE_KEY_ID, 'ledgerbus-cli', 'tester'].map((id) => ({
      id,
      secret: SECRET,
      account: '000000000000',
      operator: true,
    }))
    return [{ ledger: 'memory:', tls, accessKeys }]
  },
}

/**
 * `endpoint` is for the browser. With two nodes, the clients and `apiEndpoint` use the other one. A test that needs a
 * particular `setup` names it, and any other option is a setting of the server.
 */
export const startBus = async ({ setup = CHOSEN, ...settings } = {}) => {
  if (!Object.hasOwn(SETUPS, setup)) throw new Error(`The setup must be one of ${Object.keys(SETUPS).join(', ')}.`)
  const common = { port: 0, allowLocalTargets: true, log: pino({ enabled: false }) }
  const nodeOptions = await SETUPS[setup]()
  const nodes = []
  const stop = async () => {
    for (const node of nodes) await node.close()
  }
  onTestFinished(stop)
  for (const options of nodeOptions) nodes.push(await startServer({ ...common, ...options, ...settings }))

  const [{ endpoint: apiEndpoint, inspector }] = nodes
  const config = { ...clientConfig(apiEndpoint), requestHandler: { httpsAgent: { ca: globalAgent.options.ca } } }
  const [v2, classic] = [new EventBridgeV2(config), new EventBridge(config)]
  onTestFinished(() => [v2, classic].forEach((client) => client.destroy()))
  return { endpoint: nodes.at(-1).endpoint, apiEndpoint, v2, classic, inspector, stop }
}

/** The demo's bus `orders`, whose subscriber `review` takes totals of 100 or more to a receiver on loopback. */
export const startShop = async (options = {}) => {
  const receiver = await startReceiver()
  onTestFinished(() => receiver.close())
  const server = await startBus(options)
  const shop = await openShop(server.apiEndpoint, receiver.url)
  const [{ EventBusArn }] = (await server.v2.listEventBuses({})).EventBuses
  const put = async (...Entries) => (await server.v2.putRawEvents({ EventBusArn, Entries })).Entries
  return {
    ...server,
    ...shop,
    EventBusArn,
    put,
    receiver,
    received: () => receiver.receipts.map(({ body }) => JSON.parse(body).review),
  }
}

const STORES = {
  async postgres() {
    const { openPostgresStore } = await import('../../../infrastructure/storage/event-store/postgres/postgres-store.js')
    const ledger = await openPostgresStore(freshLedgerUrl())
    onTestFinished(() => ledger.close())
    return ledger
  },

  async esdb() {
    const { startLedger } = await import('../../infrastructure/storage/event-store/kurrentdb/servers.js')
    return (await startLedger()).ledger
  },
}

/** A scene on the virtual clock. It has the chosen setup's store, but always one node and plain HTTP. */
export const startScene = async (options = {}) =>
  startSceneOn(Object.hasOwn(STORES, CHOSEN) ? { ledger: await STORES[CHOSEN](), ...options } : options)

/** Serves the console for a scene, and opens one of its views. */
export const openView = async ({ runtime }, view, mode = 'open') => {
  const endpoints = [consolePages(mode), ...endpointsOf(runtime)]
  const server = await serveEndpoints(runtime.context, endpoints, { host: '127.0.0.1', port: 0 })
  onTestFinished(() => server.close())
  const page = await openConsole(`${server.endpoint}/console/#/${view}`)
  return Object.assign(page, { go: (next) => page.goto(`${server.endpoint}/console/#/${next}`) })
}
