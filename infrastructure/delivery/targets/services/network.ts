import { NodeHttpHandler } from '@smithy/node-http-handler'
import { Agent as HttpAgent, type IncomingMessage } from 'node:http'
import { Agent as HttpsAgent } from 'node:https'
import { Readable } from 'node:stream'
import type { buildConnector } from 'undici'
import { RESPONSE_BYTES_MAX } from '../../../../domain/targets/http/exchange.js'
import type { FullAnswer } from '../../../../domain/targets/invocation.js'
import { ClientPool } from '../http/client-pool.js'
import { authorityOf, createConnector } from '../http/connector.js'
import type { ResponseLimits } from '../http/exchange.js'
import { proxiesIn, proxyFor, type Proxies } from '../http/proxies.js'
import { NotConnected, Cancelled, type CallOptions } from './target-adapter.js'

const SOCKETS_MAX = 512
const CONNECT_TIMEOUT_MS = 10_000
/** The chunks are enough for a full batch's `batchItemFailures` from an encoder that writes each token by itself. */
const LIMITS: ResponseLimits = { bodyBytesMax: RESPONSE_BYTES_MAX, chunksMax: 8192 }
/** This is above the 6 MB that a Lambda function may return. */
export const SERVICE_RESPONSE_BYTES_MAX = 8 * 2 ** 20

export class ResponseTooLarge extends Error {}

export interface PlainRequest {
  readonly method: string
  readonly headers: Readonly<Record<string, string>>
  readonly body: Uint8Array | undefined
}

export interface PlainAnswer extends FullAnswer {
  readonly status: number
  /** The response is truncated, because it was too long or broken. */
  readonly isCut?: boolean
}

/** Receives the headers of each request, once they have been signed. */
export interface SendListener {
  readonly onSend?: (headers: PlainRequest['headers']) => void
}

/** Makes an agent use `connect` for connections through a proxy. The SDK clients use Node's agents, which ignore proxies. */
const withProxies = (agent: HttpAgent, protocol: string, proxies: Proxies, connect: buildConnector.connector) => {
  const connectDirectly = agent.createConnection.bind(agent)
  agent.createConnection = (options, callback) => {
    const peer = { protocol, hostname: String(options.host), port: String(options.port) }
    if (!proxyFor(proxies, peer)) return connectDirectly(options, callback)
    return void connect({ ...peer, host: authorityOf(peer.hostname, peer.port) }, callback as buildConnector.Callback)
  }
  return agent
}

type Handling = Parameters<NodeHttpHandler['handle']>

/** Limits the size of a body, which an SDK client would otherwise read in full. */
async function* bounded(body: IncomingMessage, bytesMax: number): AsyncGenerator<Buffer> {
  let size = 0
  for await (const chunk of body as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > bytesMax) throw new ResponseTooLarge()
    yield chunk
  }
}

class CancellableHandler extends NodeHttpHandler {
  /** A client also sends its requests for credentials here, and those come without `CallOptions`. */
  override async handle(request: Handling[0], options?: Handling[1] & Partial<CallOptions> & SendListener) {
    options?.onSend?.(request.headers)
    if (options?.isWanted?.() === false) throw new Cancelled()
    const { response } = await super.handle(request, options)
    const bytesMax = Math.max(SERVICE_RESPONSE_BYTES_MAX, options?.responseBytesMax ?? 0)
    response.body = Readable.from(bounded(response.body as IncomingMessage, bytesMax), { objectMode: false })
    return { response }
  }
}

/** Connects to addresses that the operator configured. No subscriber chose them, so no address guard applies. */
export class Network {
  /** The SDK clients' request handler. It speaks HTTP/1.1, as every service and every emulator does. */
  readonly handler: NodeHttpHandler
  readonly #pool: ClientPool

  constructor() {
    const proxies = proxiesIn(process.env)
    const connect = createConnector({ proxies, timeoutMs: CONNECT_TIMEOUT_MS })
    const pooling = { keepAlive: true, maxSockets: SOCKETS_MAX }
    this.handler = new CancellableHandler({
      httpAgent: withProxies(new HttpAgent(pooling), 'http:', proxies, connect),
      httpsAgent: withProxies(new HttpsAgent(pooling), 'https:', proxies, connect),
    })
    this.#pool = new ClientPool({ connect, limits: LIMITS, keepAlive: true, clientsMax: Infinity })
  }

  /** Sends one request, and follows no redirect. It rejects if no status arrives. */
  async exchange(
    url: URL,
    { method, headers, body }: PlainRequest,
    callOptions: CallOptions & SendListener,
  ): Promise<PlainAnswer> {
    callOptions.onSend?.(headers)
    if (!callOptions.isWanted()) throw new Cancelled()
    const { responseBytesMax } = callOptions
    const request = { method, origin: url.origin, path: url.pathname + url.search, headers, responseBytesMax }
    const outcome = await this.#pool.exchange(request, body, callOptions.abortSignal)
    if (outcome.kind === 'network-error' && !outcome.requestLeft) throw new NotConnected(outcome.cause)
    if (outcome.kind !== 'response') throw new Error(outcome.kind === 'timeout' ? 'The deadline passed' : outcome.cause)
    const { status, isCut } = outcome
    const requestId = outcome.headers['x-amzn-requestid'] ?? outcome.headers['x-request-id']
    const output = responseBytesMax ? { bytes: outcome.body, isCut } : undefined
    return { status, response: Buffer.from(outcome.body).toString(), requestId: requestId?.toString(), isCut, output }
  }

  async close(): Promise<void> {
    this.handler.destroy()
    await this.#pool.close()
  }
}
