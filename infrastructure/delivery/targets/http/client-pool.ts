import { Client, type buildConnector } from 'undici'
import type { HttpOutcome, HttpRequest } from '../../../../domain/targets/http/exchange.js'
import { Exchange, type ResponseLimits } from './exchange.js'
import { IdleClients } from './idle-clients.js'

/** However long a target offers to keep an idle connection. */
const IDLE_MS_MAX = 60_000

interface PoolOptions {
  readonly connect: buildConnector.connector
  readonly limits: ResponseLimits
  readonly keepAlive: boolean
  /** Idle clients count towards this too, and are closed to make room. */
  readonly clientsMax: number
}

/** Has one request at a time, and lets that request's exchange see the socket before undici reads from it. */
class ExchangeClient extends Client {
  exchange: Exchange | undefined

  constructor(origin: string, connect: buildConnector.connector) {
    super(origin, {
      connect: (target, callback) =>
        connect(target, (...result) => {
          const [, socket] = result
          // Listeners run in the order in which they were added, and undici adds its own in the callback.
          socket?.on('readable', () => this.exchange?.onReadable(socket))
          callback(...result)
        }),
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveMaxTimeout: IDLE_MS_MAX,
    })
  }
}

/** Gives each request a connection to itself. */
export class ClientPool {
  readonly #idle = new IdleClients<ExchangeClient>()
  readonly #busy = new Set<ExchangeClient>()

  constructor(private readonly options: PoolOptions) {}

  /** Follows no redirect, and never rejects. Aborting `signal` has the effect of a deadline. */
  exchange(request: HttpRequest, body: Uint8Array | undefined, signal?: AbortSignal): Promise<HttpOutcome> {
    const { origin, path, method, headers } = request
    const { limits, keepAlive } = this.options
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve({ kind: 'timeout' })
      const client = this.#idle.take(origin) ?? this.#newClient(origin)
      this.#busy.add(client)
      const exchange = new Exchange(limits, (outcome, isWhole) => {
        this.#busy.delete(client)
        client.exchange = undefined
        if (isWhole) this.#idle.giveBack(origin, client)
        else void client.destroy()
        resolve(outcome)
      })
      client.exchange = exchange
      signal?.addEventListener('abort', () => exchange.stop({ kind: 'timeout' }))
      client.dispatch({ path, method, headers, body, reset: !keepAlive, blocking: false }, exchange)
    })
  }

  /** Abandons the exchanges in progress. */
  async close(): Promise<void> {
    await Promise.all([...this.#idle.close(), ...this.#busy].map((client) => client.destroy()))
  }

  #newClient(origin: string): ExchangeClient {
    if (this.#busy.size + this.#idle.size >= this.options.clientsMax) void this.#idle.takeAny()?.destroy()
    return new ExchangeClient(origin, this.options.connect)
  }
}
