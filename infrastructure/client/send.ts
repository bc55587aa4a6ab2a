import { request as requestHttp, type IncomingMessage } from 'node:http'
import { request as requestHttps } from 'node:https'
import { TLSSocket } from 'node:tls'
import { OperatorError } from '../support/operator-error.js'
import type { Signer } from './signer.js'

/** A request went out and no whole answer came back, so it may or may not have taken effect. */
export class Unanswered extends OperatorError {}

interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  readonly path: string
  readonly headers?: Readonly<Record<string, string>>
  readonly body?: Uint8Array
  readonly signal?: AbortSignal
}

export const lostContact = (endpoint: string, cause: Error): Unanswered =>
  new Unanswered(`Lost contact with the server at ${endpoint}: ${cause.message}.`, { cause })

export const notLedgerbus = (endpoint: string, { statusCode }: IncomingMessage): Unanswered =>
  new Unanswered(`The server at ${endpoint} does not answer as ledgerbus does (HTTP status ${statusCode}).`)

/** A port that speaks TLS hangs up on plain HTTP, and so does a server that dies. */
const hungUp = (endpoint: string, cause: Error): Unanswered =>
  new Unanswered(`${lostContact(endpoint, cause).message} If it serves TLS, give an endpoint with https://.`, { cause })

const noServer = (endpoint: string): OperatorError =>
  new OperatorError(`No server answers at ${endpoint}. Start one with "ledgerbus serve", or give its --endpoint.`)

const untrusted = (endpoint: string, cause: Error): OperatorError =>
  new OperatorError(
    `Nothing was sent to ${endpoint}, whose certificate is not trusted: ${cause.message}. To trust a private authority, set NODE_EXTRA_CA_CERTS.`,
    { cause },
  )

/** Sends a signed request, and resolves as the response begins. `fetch` would time out a quiet `--follow`. */
export const send = async (endpoint: string, sign: Signer, sent: Request): Promise<IncomingMessage> => {
  const { method, path, body, signal } = sent
  const url = new URL(endpoint.replace(/\/+$/, '') + path)
  // Credentials in the URL would not be sent, and every error would print them.
  if (url.username || url.password)
    throw new OperatorError('The endpoint must not hold a user name or password. Give an access key instead.')
  const headers = await sign(method, url, sent.headers ?? {}, body)
  const request = url.protocol === 'https:' ? requestHttps : requestHttp
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, signal }, resolve)
    outgoing
      .on('error', (error: NodeJS.ErrnoException) => {
        const { socket } = outgoing
        if (socket instanceof TLSSocket && socket.authorizationError) return reject(untrusted(endpoint, error))
        const wasNeverSent = error.code === 'ECONNREFUSED' || error.syscall === 'getaddrinfo'
        if (wasNeverSent) return reject(noServer(endpoint))
        const mayBeTls = url.protocol === 'http:' && error.code === 'ECONNRESET' && !outgoing.reusedSocket
        reject(mayBeTls ? hungUp(endpoint, error) : lostContact(endpoint, error))
      })
      .end(body)
  })
}
