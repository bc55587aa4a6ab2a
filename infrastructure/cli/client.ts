// Calls the AWS APIs over the wire as an SDK would, except that the server is asked to refuse unknown members.
import * as E from 'fp-ts/lib/Either.js'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { DEFAULT_REGION } from '../../domain/aws/arn.js'
import { apiOf, OPERATION_NAMES, withoutApi } from '../api/apis.js'
import { awsJson, restJson, rpcV2Cbor, STRICT_HANDLING, type Protocol } from '../api/aws/protocols.js'
import { lostContact, notLedgerbus, send } from '../client/send.js'
import { createSigner } from '../client/signer.js'
import { OperatorError } from '../support/operator-error.js'
import { Refused } from './failures.js'
import { routeTo } from '../api/aws/pipes-routes.js'

export interface ClientOptions {
  readonly endpoint: string
  readonly region?: string
}

/** Calls an operation, and rejects with `Refused` for an API error. The output's type is not checked. */
export type Client = <Output = object>(operation: string, input: object) => Promise<Output>

interface ApiResponse {
  readonly output: object
  readonly requestId: string
}

/** These errors change nothing, so they are retried. The pauses add up to more than a rate limit's one second. */
const TRANSIENT_ERRORS = ['ConcurrentModificationException', 'ThrottlingException']
const RETRY_PAUSES_MS = [25, 100, 400, 1000]

export const regionOf = ({ region }: Pick<ClientOptions, 'region'>): string =>
  region ?? (process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || DEFAULT_REGION)

interface Route {
  readonly protocol: Protocol
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  readonly path: string
  readonly naming?: Record<string, string>
  readonly body: object | undefined
}

const pipesRouteOf = (name: string, input: object): Route => {
  const operation = OPERATION_NAMES.pipes.find((each) => each === name)
  if (!operation) throw new OperatorError(`The Pipes API has no operation ${name}.`)
  const route = routeTo(operation, { ...input })
  if (E.isLeft(route)) throw new OperatorError(`${operation} needs ${route.left}, as text.`)
  return { protocol: restJson, ...route.right }
}

const routeOf = (operation: string, body: object): Route => {
  const name = withoutApi(operation)
  switch (apiOf(operation)) {
    case 'v2':
      return { protocol: rpcV2Cbor, method: 'POST', path: `/service/AWSEventsV2/operation/${name}`, body }
    case 'classic':
      return { protocol: awsJson, method: 'POST', path: '/', naming: { 'x-amz-target': `AWSEvents.${name}` }, body }
    case 'pipes':
      return pipesRouteOf(name, body)
  }
}

/** Creates a client that also returns the id under which the ledger recorded each request. */
export const createCaller = (endpoint: string, region: string) => {
  const [signEvents, signPipes] = [createSigner(region), createSigner(region, undefined, 'pipes')]

  const callOnce = async (operation: string, input: object): Promise<ApiResponse> => {
    const { protocol, method, path, naming, body: members } = routeOf(operation, input)
    const sign = protocol === restJson ? signPipes : signEvents
    const headers = { ...protocol.headers, ...naming, ...STRICT_HANDLING }
    const encoded = E.tryCatch(() => members && protocol.encode(members), String)
    if (E.isLeft(encoded)) throw new OperatorError(`The request cannot be encoded: ${encoded.left}.`)
    const response = await send(endpoint, sign, { method, path, headers, body: encoded.right })
    const body = await buffer(response).catch((error: Error) => Promise.reject(lostContact(endpoint, error)))
    const output = E.tryCatch(() => protocol.decode(body) as Record<string, string | undefined>, String)
    if (response.headers['content-type'] !== protocol.headers['content-type'] || E.isLeft(output))
      throw notLedgerbus(endpoint, response)
    if (response.statusCode === 200)
      return { output: output.right, requestId: String(response.headers['x-amzn-requestid']) }
    const { __type = String(response.headers['x-amzn-errortype'] ?? ''), Message, message } = output.right
    throw new Refused(__type.replace(/.*#/, ''), Message ?? message ?? '')
  }

  return async (operation: string, input: object): Promise<ApiResponse> => {
    for (const pauseMs of RETRY_PAUSES_MS) {
      try {
        return await callOnce(operation, input)
      } catch (error) {
        if (!(error instanceof Refused && TRANSIENT_ERRORS.includes(error.code))) throw error
        await sleep(pauseMs)
      }
    }
    return callOnce(operation, input)
  }
}

export const createClient = (endpoint: string, region: string): Client => {
  const call = createCaller(endpoint, region)
  return async <Output>(operation: string, input: object) => (await call(operation, input)).output as Output
}
