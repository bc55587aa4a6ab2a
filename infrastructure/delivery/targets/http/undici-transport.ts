import { lookup } from 'node:dns/promises'
import { DEADLINE_MS, RESPONSE_BYTES_KEPT } from '../../../../domain/targets/http/exchange.js'
import type { Settings } from '../../../settings/settings.js'
import { ClientPool } from './client-pool.js'
import type { ResponseLimits } from './exchange.js'
import { createGuardedConnector, type Resolve } from './guarded-connector.js'
import { NO_PROXIES, type Proxies } from './proxies.js'
import type { HttpTransport } from './transport.js'

/** The chunks are enough for the part of a body that the ledger keeps, even if it arrives a byte at a time. */
const LIMITS: ResponseLimits = { deadlineMs: DEADLINE_MS, bodyBytesMax: RESPONSE_BYTES_KEPT, chunksMax: 2048 }

export interface TransportSettings extends Pick<Settings, 'allowLocalTargets' | 'keepAlive' | 'callsInFlightMax'> {
  readonly proxies?: Proxies
}

/** The parts that a test may replace. */
interface TestOverrides {
  readonly resolve?: Resolve
  /** A certificate authority to trust in place of the system's. */
  readonly ca?: string
}

export const createUndiciTransport = (
  { allowLocalTargets, keepAlive, callsInFlightMax, proxies = NO_PROXIES }: TransportSettings,
  { resolve = lookup, ca }: TestOverrides = {},
): HttpTransport => {
  // The exchange's deadline is the only one that a caller sees. This one just frees a socket that is still connecting.
  const connect = createGuardedConnector({ allowLocalTargets, resolve, proxies, ca, timeoutMs: DEADLINE_MS + 1000 })
  const pool = new ClientPool({ connect, limits: LIMITS, keepAlive, clientsMax: callsInFlightMax })
  return { exchange: (request, body) => pool.exchange(request, body), close: () => pool.close() }
}
