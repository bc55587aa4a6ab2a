import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { listen } from '../../infrastructure/api/http-server.js'
import { createInlineEvaluator } from '../../infrastructure/expressions/inline-evaluator.js'
import { createMemoryLedger } from '../../infrastructure/ledger/memory-ledger.js'
import { fromRecord } from '../../infrastructure/ledger/record-format.js'
import { createRemoteInspector } from '../../infrastructure/remote/remote-inspector.js'
import { systemChance } from '../../infrastructure/runtime/chance.js'
import { startRuntime } from '../../infrastructure/runtime/runtime.js'
import { DEFAULT_SETTINGS } from '../../infrastructure/runtime/settings.js'
import { createMemorySecretStore } from '../../infrastructure/secrets/memory-secret-store.js'
import { createMemoryTables } from '../../infrastructure/tables/memory-tables.js'
import { createUndiciTransport } from '../../infrastructure/targets/undici-transport.js'
import { createVirtualClock } from './virtual-clock.js'

export const clientConfig = (endpoint, region = 'us-east-1') => ({
  endpoint,
  region,
  credentials: { accessKeyId: 'tester', secretAccessKey: 'not-a-secret' },
  maxAttempts: 1,
})

/**
 * The real runtime behind the real SDK clients, on a virtual clock and in memory. Any port can be given in place of
 * its default. `settle` and `clock.advance` wait for attempts in flight, so do not call them while one is held.
 */
export const startTestBus = async ({ settings: chosen = {}, ...given } = {}) => {
  const settings = { ...DEFAULT_SETTINGS, ...chosen }
  const logged = []
  const logAt = (level) => (details, message) => logged.push({ level, message, ...details })
  const clock = createVirtualClock(() => bus.runtime?.idle())
  const ports = {
    ledger: createMemoryLedger(),
    tables: createMemoryTables(),
    secrets: createMemorySecretStore(),
    transport: given.transport ?? createUndiciTransport(settings),
    evaluator: createInlineEvaluator(),
    chance: systemChance,
    log: { info: logAt('info'), warn: logAt('warn'), error: logAt('error') },
    clock,
    ...given,
  }
  let server
  let failure

  const start = async () => {
    bus.runtime = await startRuntime(ports, settings)
    bus.runtime.failure.then((error) => (failure = error))
    server = await listen(bus.runtime, { host: '127.0.0.1', port: 0 })
    bus.endpoint = server.endpoint
    bus.inspector = createRemoteInspector(server.endpoint)
    bus.v2 = new EventBridgeV2(clientConfig(server.endpoint))
    bus.classic = new EventBridge(clientConfig(server.endpoint))
  }

  const stop = async () => {
    bus.v2.destroy()
    bus.classic.destroy()
    await server.close()
    await bus.runtime.close()
    if (failure) throw failure
  }

  const bus = {
    clock,
    logged,
    ports,
    ledger: ports.ledger,
    secrets: ports.secrets,
    settle: () => clock.advance(0),

    /** Every domain event in the ledger, as recorded. */
    async recorded() {
      const all = []
      for (let page; (page = await ports.ledger.readAll(all.at(-1)?.position ?? 0n)).length > 0;)
        all.push(...page.map(fromRecord))
      return all
    },

    /** Starts again from the ledger alone. The clients are new, so read `bus.v2` and `bus.classic` afresh. */
    async restart({ downMs = 0 } = {}) {
      await stop()
      await clock.advance(downMs)
      ports.tables = createMemoryTables()
      await start()
    },

    async close() {
      await stop()
      await ports.transport.close?.()
    },
  }
  await start()
  return bus
}
