import { request as requestHttp, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http'
import { request as requestHttps } from 'node:https'
import { OperatorError } from '../operator-error.js'
import { Unanswered } from './failures.js'

interface Request {
  readonly method: 'GET' | 'POST'
  readonly path: string
  readonly headers?: OutgoingHttpHeaders
  readonly body?: Uint8Array
  readonly signal?: AbortSignal
}

export const lostContact = (endpoint: string, cause: Error): Unanswered =>
  new Unanswered(`Lost contact with the server at ${endpoint}: ${cause.message}.`, { cause })

export const notLedgerbus = (endpoint: string, { statusCode }: IncomingMessage): Unanswered =>
  new Unanswered(`The server at ${endpoint} does not answer as ledgerbus does (HTTP status ${statusCode}).`)

const noServer = (endpoint: string): OperatorError =>
  new OperatorError(`No server answers at ${endpoint}. Start one with "ledgerbus serve", or give its --endpoint.`)

/** Resolves as the response begins. It does not use `fetch`, which gives up on a follower that hears nothing. */
export const send = (endpoint: string, { path, body, ...options }: Request): Promise<IncomingMessage> =>
  new Promise((resolve, reject) => {
    const request = endpoint.startsWith('https:') ? requestHttps : requestHttp
    request(endpoint.replace(/\/+$/, '') + path, options, resolve)
      .on('error', (error: NodeJS.ErrnoException) => {
        const wasNeverSent = error.code === 'ECONNREFUSED' || error.syscall === 'getaddrinfo'
        reject(wasNeverSent ? noServer(endpoint) : lostContact(endpoint, error))
      })
      .end(body)
  })
