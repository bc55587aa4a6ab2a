import { lookup } from 'node:dns/promises'
import { Client } from 'undici'
import { DEADLINE_MS } from '../../../domain/api-destination/http/exchange.js'
import type { Settings } from '../../runtime/settings.js'
import { Exchange } from './exchange.js'
import { createGuardedConnector, type Resolve } from './guarded-connector.js'
import { IdleClients } from './idle-clients.js'
import type { HttpTransport } from './transport.js'

/** However long a target offers to keep an idle connection. */
const IDLE_MS_MAX = 60_000

export type TransportSettings = Pick<Settings, 'allowLocalTargets' | 'keepAlive' | 'callsInFlightMax'>

/** What a test may put in place of the real thing. */
interface Surroundings {
  readonly resolve?: Resolve
  /** Trusted in place of the system's certificate authorities. */
  readonly ca?: string
}

/** Gives each request a connection to itself. */
export const createUndiciTransport = (
  { allowLocalTargets, keepAlive, callsInFlightMax }: TransportSettings,
  { resolve = lookup, ca }: Surroundings = {},
): HttpTransport => {
  // The exchange's deadline is the only one that a caller sees. This one just frees a socket that is still connecting.
  const connect = createGuardedConnector({ allowLocalTargets, resolve, ca, timeoutMs: DEADLINE_MS + 1000 })
  const options = { connect, headersTimeout: 0, bodyTimeout: 0, keepAliveMaxTimeout: IDLE_MS_MAX }
  const idle = new IdleClients()
  const busy = new Set<Client>()

  /** Idle connections count towards the limit too, and give way. */
  const newClient = (origin: string): Client => {
    if (busy.size + idle.size >= callsInFlightMax) void idle.takeAny()?.destroy()
    return new Client(origin, options)
  }

  return {
    exchange: ({ origin, path, method, headers }, body) =>
      new Promise((resolve) => {
        const client = idle.take(origin) ?? newClient(origin)
        busy.add(client)
        const exchange = new Exchange((outcome, isWhole) => {
          busy.delete(client)
          if (isWhole) idle.giveBack(origin, client)
          else void client.destroy()
          resolve(outcome)
        })
        client.dispatch({ path, method, headers, body, reset: !keepAlive, blocking: false }, exchange)
      }),
    async close() {
      await Promise.all([...idle.close(), ...busy].map((client) => client.destroy()))
    },
  }
}
