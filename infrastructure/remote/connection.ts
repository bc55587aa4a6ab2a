import { request as requestHttp, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http'
import { request as requestHttps } from 'node:https'
import { DEFAULT_REGION, REGION } from '../../domain/api/arn.js'
import { OperatorError } from '../operator-error.js'

/** A request went out and no whole answer came back, so it may or may not have taken effect. */
export class Unanswered extends OperatorError {}

/** The server learns the caller and the region from a signature's scope, and checks nothing else of it. */
export const authorizationFor = (region = DEFAULT_REGION): string => {
  if (!new RegExp(`^${REGION}$`).test(region)) throw new OperatorError(`'${region}' is not the name of a region.`)
  const date = new Date().toISOString().slice(0, 10).replaceAll('-', '')
  const keyId = /^[\w.@+-]{1,128}$/.exec(process.env.AWS_ACCESS_KEY_ID ?? '')?.[0] ?? 'ledgerbus-cli'
  return `AWS4-HMAC-SHA256 Credential=${keyId}/${date}/${region}/events/aws4_request`
}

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
