import * as E from 'fp-ts/lib/Either.js'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { refuse } from '../../domain/refusal.js'
import { OperatorError } from '../operator-error.js'
import type { Runtime } from '../runtime/runtime.js'
import { callerOf, exchange, respond, type WireResponse } from './exchange.js'
import { isLoopback } from './loopback.js'
import { answerQuery, isQuery } from './queries.js'
import type { AccessSettings } from './settings.js'

/** Well above the 1 MiB that a publish may hold. */
const BODY_BYTES_MAX = 4 * 2 ** 20
const TOO_LARGE = refuse('InvalidInput', `The request body exceeds the maximum of ${BODY_BYTES_MAX} bytes`)
/** Longer than the SDKs keep an idle connection, so that none is closed under a request. */
const KEEP_ALIVE_MS = 65_000
/** How long a request that is still arriving may hold up a shutdown. */
const SHUTDOWN_GRACE_MS = 5000

export interface Address {
  readonly host: string
  readonly port: number
}

export interface HttpServer {
  readonly endpoint: string
  /** Answers the requests in progress first. */
  close(): Promise<void>
}

/** Any credentials are accepted, so the only boundary is the machine. */
export const checkAddress = ({ host }: Address, _settings: AccessSettings): void => {
  if (!isLoopback(host))
    throw new OperatorError(
      `Refusing to listen on ${host || 'every address'}: ledgerbus accepts any credentials, so it serves only loopback addresses such as 127.0.0.1.`,
    )
}

/** A web page can reach a loopback port too, by a name of its own that it points there. */
const isFromAnotherSite = ({ headers }: IncomingMessage): boolean =>
  headers.origin !== undefined && !isLoopback(URL.parse(headers.origin)?.hostname ?? '')

/** Resolves with nothing if the body is too large, having read it to the end so that the client hears why. */
const readBody = (incoming: IncomingMessage): Promise<Buffer | undefined> =>
  new Promise((resolve, reject) => {
    const chunks: Buffer[] = []
    let bytes = 0
    incoming
      .on('data', (chunk: Buffer) => (bytes += chunk.length) <= BODY_BYTES_MAX && chunks.push(chunk))
      .on('end', () => resolve(bytes <= BODY_BYTES_MAX ? Buffer.concat(chunks, bytes) : undefined))
      .on('error', reject)
  })

export const listen = async ({ service, context, sourcesFor }: Runtime, address: Address): Promise<HttpServer> => {
  checkAddress(address, context.settings)
  const queries = new Set<ServerResponse>()

  /** Resolves with nothing for a query, which writes its own response as it goes. */
  const answer = async (incoming: IncomingMessage, response: ServerResponse): Promise<WireResponse | void> => {
    const request = { method: incoming.method ?? '', path: incoming.url ?? '', headers: incoming.headers }
    const requestId = context.chance.uuid()
    if (request.path === '/health')
      return { status: 200, headers: { 'content-type': 'text/plain' }, body: Buffer.from('ok\n') }
    if (isFromAnotherSite(incoming))
      return respond(request, refuse('AccessDenied', 'Pages of other sites may not call ledgerbus'), requestId)
    const body = await readBody(incoming)
    if (!body) return respond(request, TOO_LARGE, requestId)
    if (!isQuery(incoming)) return exchange(service, request, body, requestId)
    const caller = callerOf(request, requestId)
    if (E.isLeft(caller)) return respond(request, caller, requestId)
    queries.add(response)
    return answerQuery(sourcesFor(caller.right), incoming, body, response).finally(() => queries.delete(response))
  }

  const handle = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    try {
      const answered = await answer(incoming, response)
      if (!answered) return
      const { status, headers, body } = answered
      response.writeHead(status, server.listening ? headers : { ...headers, connection: 'close' }).end(body)
    } catch (err) {
      if (incoming.complete) context.log.error({ err }, 'A response could not be written')
      response.destroy()
    }
  }

  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS },
    (incoming, response) => void handle(incoming, response),
  )
  await once(server.listen(address.port, address.host), 'listening').catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === 'EADDRINUSE' ? 'the port is in use. Choose another with --port' : error.message
    throw new OperatorError(`Cannot listen on ${address.host}:${address.port}: ${cause}.`)
  })
  const { port } = server.address() as AddressInfo
  return {
    endpoint: `http://${address.host.includes(':') ? `[${address.host}]` : address.host}:${port}`,
    async close() {
      const impatience = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS)
      // A query can be asked again, and one that follows the ledger would never end.
      for (const response of queries) response.destroy()
      await once(server.close(), 'close')
      clearTimeout(impatience)
    },
  }
}
