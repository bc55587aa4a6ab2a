import { EventBridge } from '@aws-sdk/client-eventbridge'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { listen } from '../../infrastructure/server/endpoints.js'
import { inspectServer } from '../../infrastructure/client/server-inspector.js'
import { collect } from '../../infrastructure/queries/inspector.js'
import { pagesAfter } from '../../infrastructure/storage/event-store/reading.js'
import { fromRecord } from '../../infrastructure/storage/event-store/record-format.js'
import { DEFAULT_SETTINGS } from '../../infrastructure/settings/settings.js'
import { createUndiciTransport } from '../../infrastructure/delivery/targets/http/undici-transport.js'
import { Harness } from '../../infrastructure/testing/bus/harness.js'
import { createVirtualClock } from '../../infrastructure/testing/fakes/virtual-clock.js'

export const clientConfig = (endpoint, region = 'us-east-1') => ({
  endpoint,
  region,
  credentials: { accessKeyId: 'tester', secretAccessKey: 'not-a-secret' },
  maxAttempts: 1,
})

/** Buses that share a ledger must not make the same ids. */
let nextSeed = 1

/**
 * The test kit's rig behind a real HTTP server, for tests that replace a port or look inside the runtime. Ports may
 * do real I/O, so `settle` and `clock.advance` wait for attempts in flight: do not call them while one is held.
 */
export const startTestBus = async ({ settings: chosen = {}, ...given } = {}) => {
  const settings = { ...DEFAULT_SETTINGS, ...chosen }
  const clock = createVirtualClock(() => harness.runtime?.idle())
  const transport = given.transport ?? createUndiciTransport(settings)
  const harness = new Harness(clock, nextSeed++, settings, { ...given, transport })
  let server

  const serve = async () => {
    server = await listen(harness.runtime, { host: '127.0.0.1', port: 0 })
    bus.runtime = harness.runtime
    bus.ports = harness.ports
    bus.endpoint = server.endpoint
    bus.inspector = inspectServer(server.endpoint)
    bus.v2 = new EventBridgeV2(clientConfig(server.endpoint))
    bus.classic = new EventBridge(clientConfig(server.endpoint))
  }

  const stop = async () => {
    bus.v2.destroy()
    bus.classic.destroy()
    await server.close()
    await harness.runtime.close()
    harness.throwFailure()
  }

  const bus = {
    clock,
    logged: harness.logged,
    ledger: harness.ports.ledger,
    secrets: harness.ports.secrets,
    sources: harness.sources.in({ account: settings.account, region: 'us-east-1' }, () => []),
    settle: () => clock.advance(0),

    /** Every domain event in the ledger, as recorded. */
    recorded: async () => (await collect(pagesAfter(harness.ports.ledger, 0n))).flat().map(fromRecord),

    /** Starts again from the ledger alone. The clients are new, so read `bus.v2` and `bus.classic` afresh. */
    async restart({ downMs = 0 } = {}) {
      await stop()
      await harness.startAgain(downMs)
      await serve()
    },

    async close() {
      await stop()
      await harness.ports.transport.close?.()
    },
  }
  await harness.start()
  await serve()
  return bus
}
