import { lookup } from 'node:dns/promises'
import { Pool, type Dispatcher } from 'undici'
import {
  DEADLINE_MS,
  RESPONSE_BYTES_MAX,
  type HttpOutcome,
  type HttpResponse,
} from '../../domain/api-destination/http.js'
import type { Settings } from '../runtime/settings.js'
import { causeOf } from './carrier.js'
import { decompress, isCompressed } from './decompress.js'
import { createGuardedConnector, Forbidden, type Resolve } from './guarded-connector.js'
import type { HttpTransport } from './http-transport.js'

const NO_BYTES = new Uint8Array()

const ABANDONED = new Error('The exchange was abandoned')

/** Gathers one response. It is a class because one is made for every delivery. */
class Exchange implements Dispatcher.DispatchHandler {
  private readonly deadline: NodeJS.Timeout
  private controller: Dispatcher.DispatchController | undefined
  private status = 0
  private headers: HttpResponse['headers'] = {}
  private readonly chunks: Buffer[] = []
  private size = 0
  private isOver = false

  constructor(private readonly resolve: (outcome: HttpOutcome | Promise<HttpOutcome>) => void) {
    this.deadline = setTimeout(() => this.stop({ kind: 'timeout' }), DEADLINE_MS)
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller
    // The deadline passed while connecting, so the request must not go out after all.
    if (this.isOver) controller.abort(ABANDONED)
  }

  onResponseStart(_: unknown, status: number, headers: HttpResponse['headers']): void {
    this.status = status
    this.headers = headers
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.chunks.push(chunk)
    this.size += chunk.length
    if (this.size > RESPONSE_BYTES_MAX) this.stop(this.response(true))
  }

  onResponseEnd(): void {
    this.finish(this.response(false))
  }

  onResponseError(_: unknown, error: Error): void {
    if (error instanceof Forbidden) this.stop({ kind: 'forbidden', cause: error.message })
    else this.stop({ kind: 'network-error', cause: causeOf(error) })
  }

  /** Once a final status has come, it decides the outcome, whatever becomes of the body. */
  private stop(otherwise: HttpOutcome): void {
    if (this.isOver) return
    this.finish(this.status >= 200 ? this.response(true) : otherwise)
    this.controller?.abort(ABANDONED)
  }

  private response(isCut: boolean): HttpResponse {
    const body = this.size === 0 ? NO_BYTES : Buffer.concat(this.chunks, Math.min(this.size, RESPONSE_BYTES_MAX))
    return { kind: 'response', status: this.status, headers: this.headers, body, isCut }
  }

  private finish(outcome: HttpOutcome): void {
    this.isOver = true
    clearTimeout(this.deadline)
    this.resolve(outcome.kind === 'response' && isCompressed(outcome) ? decompress(outcome) : outcome)
  }
}

/** What a test may put in place of the real thing. */
interface Surroundings {
  readonly resolve?: Resolve
  /** Trusted in place of the system's certificate authorities. */
  readonly ca?: string
}

export const createUndiciTransport = (
  { allowLocalTargets, keepAlive }: Pick<Settings, 'allowLocalTargets' | 'keepAlive'>,
  { resolve = lookup, ca }: Surroundings = {},
): HttpTransport => {
  // Our deadline is the only one that a caller sees. This one just frees a socket that is still connecting.
  const connect = createGuardedConnector({ allowLocalTargets, resolve, ca, timeoutMs: 2 * DEADLINE_MS })

  // An Agent would discard an origin's pool whenever its last connection closed, which by default is all the time.
  const pools = new Map<string, Pool>()
  const poolFor = (origin: string): Pool => {
    const known = pools.get(origin)
    if (known) return known
    const pool = new Pool(origin, { connect, headersTimeout: 0, bodyTimeout: 0 })
    pools.set(origin, pool)
    return pool
  }

  return {
    exchange: ({ origin, path, method, headers }, body) =>
      new Promise((done) => {
        poolFor(origin).dispatch({ origin, path, method, headers, body, reset: !keepAlive }, new Exchange(done))
      }),
    async close() {
      await Promise.all([...pools.values()].map((pool) => pool.destroy()))
    },
  }
}
