// The three AWS wire protocols, each reduced to: which operation, with what input, and how to write the answer.
import * as E from 'fp-ts/lib/Either.js'
import { startOf } from '../../../domain/support/excerpt.js'
import { refuse, type Result, type Refusal, type RefusalCode } from '../../../domain/event-sourcing/refusal.js'
import { readJsonBody, TooComplex, type OnValues } from '../../support/json-limits.js'
import type { Api } from '../apis.js'
import type { WireRequest } from '../wire.js'
import { readCbor } from './read-cbor.js'
import { writeCbor } from './write-cbor.js'
import { isMap } from '../../../domain/aws/shape.js'
import { isPipesPath, matchRoute } from './pipes-routes.js'

export interface ApiCall {
  readonly api: Api
  readonly operation: string
  readonly input: unknown
}

export interface Protocol {
  readonly headers: Readonly<Record<string, string>>
  /** Reads a call from the whole request, since a protocol may put members in the path or the query. */
  readCall(request: WireRequest, body: Buffer, onValues?: OnValues): Result<ApiCall>
  /** Throws for a body that is not in the protocol's format, or is too complex. */
  decode(body: Buffer, onValues?: OnValues): unknown
  encode(output: object): Uint8Array
  error(refusal: Refusal, request: WireRequest): { status: number; output: object; headers?: Record<string, string> }
}

/** With this header (RFC 7240), a request that has an unknown member is refused. Our commands send it, and no SDK does. */
export const STRICT_HANDLING = { prefer: 'handling=strict' }

type Statuses = Partial<Record<RefusalCode, number>>

/** These statuses are the same in either protocol. */
const COMMON_STATUSES: Statuses = {
  IncompleteSignature: 403,
  InvalidSignature: 403,
  MissingAuthenticationToken: 403,
  UnrecognizedClient: 403,
  Internal: 500,
}

const STATUSES: Statuses = {
  ...COMMON_STATUSES,
  AccessDenied: 403,
  ResourceNotFound: 404,
  UnknownOperation: 404,
  ConcurrentModification: 409,
  Conflict: 409,
  IdempotentParameterMismatch: 409,
  InvalidState: 409,
  ResourceAlreadyExists: 409,
  ResourceInUse: 409,
  Throttling: 429,
}

export const statusOf = (code: RefusalCode): number => STATUSES[code] ?? 400

const OPERATION_PATH = /\/service\/AWSEventsV2\/operation\/([^/?]+)(\?|$)/

const noSuchPath = ({ method, path }: WireRequest) =>
  refuse(
    'UnknownOperation',
    `ledgerbus has no operation at ${method} ${startOf(path, 256)}. It serves the EventBridge and Pipes SDK clients.`,
  )

const inputOf = (protocol: Protocol, body: Buffer, onValues?: OnValues): Result<unknown> => {
  try {
    return E.right(body.length === 0 ? {} : protocol.decode(body, onValues))
  } catch (error) {
    if (error instanceof TooComplex) return refuse('Serialization', error.message)
    // The parser's own message may quote the body, and with it a secret.
    return refuse('Serialization', `The request body is not valid ${protocol.headers['content-type']}`)
  }
}

/** Smithy RPC v2 CBOR, which the Custom Event Bus client speaks. */
export const rpcV2Cbor: Protocol = {
  headers: { 'content-type': 'application/cbor', 'smithy-protocol': 'rpc-v2-cbor' },
  readCall(request, body, onValues) {
    const operation = request.method === 'POST' ? OPERATION_PATH.exec(request.path)?.[1] : undefined
    if (operation === undefined) return noSuchPath(request)
    return request.headers['smithy-protocol'] === 'rpc-v2-cbor'
      ? E.map((input): ApiCall => ({ api: 'v2', operation, input }))(inputOf(rpcV2Cbor, body, onValues))
      : refuse('Serialization', 'The smithy-protocol header must be rpc-v2-cbor')
  },
  decode: readCbor,
  encode: writeCbor,
  error: ({ code, message }) => ({
    status: statusOf(code),
    output: { __type: `com.amazonaws.eventbridgev2#${code}Exception`, Message: message },
  }),
}

function datesAsSeconds(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const member = this[key]
  return member instanceof Date ? member.getTime() / 1000 : value
}

/** AWS JSON 1.1, which the classic client speaks. */
export const awsJson: Protocol = {
  headers: { 'content-type': 'application/x-amz-json-1.1' },
  readCall(request, body, onValues) {
    const target = request.method === 'POST' ? request.headers['x-amz-target'] : undefined
    if (typeof target !== 'string') return noSuchPath(request)
    const operation = target.slice('AWSEvents.'.length)
    return target.startsWith('AWSEvents.')
      ? E.map((input): ApiCall => ({ api: 'classic', operation, input }))(inputOf(awsJson, body, onValues))
      : refuse(
          'UnknownOperation',
          `ledgerbus has no operation ${startOf(target, 128)} in JSON. Buses and subscribers use CBOR.`,
        )
  },
  decode: readJsonBody,
  encode: (output) => Buffer.from(JSON.stringify(output, datesAsSeconds)),
  error: ({ code, message }) => ({
    status: COMMON_STATUSES[code] ?? 400,
    output: { __type: `${code}Exception`, message },
  }),
}

/** The Pipes API has names and statuses of its own for these. */
const PIPES_ERRORS: Partial<Record<RefusalCode, readonly [name: string, status: number]>> = {
  InvalidInput: ['Validation', 400],
  Serialization: ['Validation', 400],
  LimitExceeded: ['ServiceQuotaExceeded', 402],
  ResourceNotFound: ['NotFound', 404],
  ConcurrentModification: ['Conflict', 409],
}

/** REST with JSON bodies, which the Pipes client speaks. */
export const restJson: Protocol = {
  headers: { 'content-type': 'application/json' },
  readCall(request, body, onValues) {
    const route = matchRoute(request)
    if (!route) return noSuchPath(request)
    const { operation, hasBody, members } = route
    return E.map((input): ApiCall => ({
      api: 'pipes',
      operation,
      input: isMap(input) ? { ...input, ...members } : input,
    }))(hasBody ? inputOf(restJson, body, onValues) : E.right({}))
  },
  decode: readJsonBody,
  encode: (output) => awsJson.encode(output),
  error({ code, message }, request) {
    const [name, status] = PIPES_ERRORS[code] ?? [code, statusOf(code)]
    const { Name, resourceArn } = matchRoute(request)?.members ?? {}
    const conflicting = name === 'Conflict' && { resourceId: Name ?? resourceArn, resourceType: 'Pipe' }
    return { status, output: { message, ...conflicting }, headers: { 'x-amzn-errortype': `${name}Exception` } }
  },
}

/** Picks the protocol. A request that is in none is answered in JSON, which a person or another AWS client can read. */
export const protocolOf = ({ path, headers }: WireRequest): Protocol => {
  if ('smithy-protocol' in headers) return rpcV2Cbor
  if (!('x-amz-target' in headers) && isPipesPath(path)) return restJson
  return path.includes('/service/') ? rpcV2Cbor : awsJson
}

/** Returns the service for which a request must be signed. */
export const signingNameOf = (request: WireRequest): string => (protocolOf(request) === restJson ? 'pipes' : 'events')
