import { Client, type buildConnector } from 'undici'
import type { HttpOutcome, HttpRequest } from '../../../../domain/targets/http/exchange.js'
import { Exchange, type ResponseLimits } from './exchange.js'

/** An idle connection is closed after this long, even if the target offers to keep it longer. */
const IDLE_MS_MAX = 60_000
const SWEEP_INTERVAL_MS = 60_000

interface PoolOptions {
  readonly connect: buildConnector.connector
  readonly limits: ResponseLimits
  readonly keepAlive: boolean
  /** Idle clients count towards this too, and are closed to make room. */
  readonly clientsMax: number
}

/** A client with one request at a time, whose exchange sees the socket before undici reads from it. */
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

/**
 * Holds idle clients by origin. The last one returned is the first reused, so a few connections stay warm and the rest
 * time out. undici's own pool is not used because it searches all of its clients for each request.
 */
class IdleClients {
  readonly #byOrigin = new Map<string, ExchangeClient[]>()
  readonly #sweeping = setInterval(() => this.#forgetDisconnected(), SWEEP_INTERVAL_MS).unref()
  size = 0

  take(origin: string): ExchangeClient | undefined {
    const client = this.#byOrigin.get(origin)?.pop()
    if (client) this.size--
    return client
  }

  /** Takes an idle client of any origin. */
  takeAny(): ExchangeClient | undefined {
    for (const [origin, clients] of this.#byOrigin) {
      if (clients.length > 0) return this.take(origin)
      this.#byOrigin.delete(origin)
    }
    return undefined
  }

  giveBack(origin: string, client: ExchangeClient): void {
    this.size++
    const clients = this.#byOrigin.get(origin)
    if (clients) clients.push(client)
    else this.#byOrigin.set(origin, [client])
  }

  /** Removes and returns every client. */
  close(): ExchangeClient[] {
    clearInterval(this.#sweeping)
    const clients = [...this.#byOrigin.values()].flat()
    this.#byOrigin.clear()
    return clients
  }

  #forgetDisconnected(): void {
    for (const [origin, clients] of this.#byOrigin) {
      const connected = clients.filter(({ stats }) => stats.connected)
      this.size -= clients.length - connected.length
      if (connected.length > 0) this.#byOrigin.set(origin, connected)
      else this.#byOrigin.delete(origin)
    }
  }
}

/** A large body may arrive in chunks as small as this. */
const CHUNK_BYTES_MIN = 128

/** A connection pool in which each request has a connection to itself. */
export class ClientPool {
  readonly #idle = new IdleClients()
  readonly #busy = new Set<ExchangeClient>()

  constructor(private readonly options: PoolOptions) {}

  /** Sends one request, follows no redirect, and never rejects. Aborting `signal` has the effect of a deadline. */
  exchange(request: HttpRequest, body: Uint8Array | undefined, signal?: AbortSignal): Promise<HttpOutcome> {
    const { origin, path, method, headers, responseBytesMax } = request
    const { limits: usual, keepAlive } = this.options
    const limits = responseBytesMax
      ? {
          ...usual,
          bodyBytesMax: responseBytesMax,
          chunksMax: Math.max(usual.chunksMax, responseBytesMax / CHUNK_BYTES_MIN),
        }
      : usual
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
