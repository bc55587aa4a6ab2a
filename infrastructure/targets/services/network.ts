import { NodeHttpHandler } from '@smithy/node-http-handler'
import type { IncomingMessage } from 'node:http'
import { Readable } from 'node:stream'
import { Agent } from 'undici'
import { RESPONSE_BYTES_MAX } from '../../../domain/api-destination/http/exchange.js'
import type { Answer } from '../../../domain/target/invocation.js'
import { Recalled, type Leash } from './carrier.js'

const SOCKETS_MAX = 512
/** Above the 6 MB that a Lambda function may return. */
export const SERVICE_RESPONSE_BYTES_MAX = 8 * 2 ** 20

export class Oversized extends Error {}

export interface PlainRequest {
  readonly method: string
  readonly headers: Readonly<Record<string, string>>
  readonly body: Uint8Array | undefined
}

/** Told of the headers of each request, once they have been signed. */
export interface Witness {
  readonly onSend?: (headers: PlainRequest['headers']) => void
}

type Handling = Parameters<NodeHttpHandler['handle']>

/** An SDK client reads the whole of any body. */
async function* bounded(body: IncomingMessage): AsyncGenerator<Buffer> {
  let size = 0
  for await (const chunk of body as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > SERVICE_RESPONSE_BYTES_MAX) throw new Oversized()
    yield chunk
  }
}

class LeashedHandler extends NodeHttpHandler {
  /** A client also sends its requests for credentials here, and those have no leash. */
  override async handle(request: Handling[0], options?: Handling[1] & Partial<Leash> & Witness) {
    options?.onSend?.(request.headers)
    if (options?.isWanted?.() === false) throw new Recalled()
    const { response } = await super.handle(request, options)
    response.body = Readable.from(bounded(response.body as IncomingMessage), { objectMode: false })
    return { response }
  }
}

/** Connections to the addresses that the operator named. No subscriber chose them, so no address guard applies. */
export class Network {
  /** For the SDK clients. It speaks HTTP/1.1, which every service and every stand-in does. */
  readonly handler: NodeHttpHandler = new LeashedHandler({
    httpAgent: { maxSockets: SOCKETS_MAX },
    httpsAgent: { maxSockets: SOCKETS_MAX },
  })
  readonly #agent = new Agent()

  /** Follows no redirect. */
  async exchange({ origin, pathname, search }: URL, request: PlainRequest, leash: Leash & Witness): Promise<Answer> {
    leash.onSend?.(request.headers)
    if (!leash.isWanted()) throw new Recalled()
    const { statusCode, headers, body } = await this.#agent.request({
      origin,
      path: pathname + search,
      ...request,
      signal: leash.abortSignal,
    })
    const chunks: Buffer[] = []
    let size = 0
    for await (const chunk of body as AsyncIterable<Buffer>) {
      chunks.push(chunk)
      if ((size += chunk.length) > RESPONSE_BYTES_MAX) break
    }
    const requestId = headers['x-amzn-requestid'] ?? headers['x-request-id']
    return { status: statusCode, response: Buffer.concat(chunks).toString(), requestId: requestId?.toString() }
  }

  async close(): Promise<void> {
    this.handler.destroy()
    await this.#agent.destroy()
  }
}
