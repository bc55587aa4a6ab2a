import * as E from 'fp-ts/lib/Either.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { TooComplex, type OnValues } from '../../support/json-limits.js'
import { anyCredentials } from '../access/authentication.js'
import type { Endpoint } from '../endpoint.js'
import type { Service } from '../service.js'
import type { WireRequest, WireResponse } from '../wire.js'
import { protocolOf, STRICT_HANDLING, type Protocol } from './protocols.js'

const inputOf = (protocol: Protocol, body: Buffer, onValues?: OnValues): Result<unknown> => {
  try {
    return E.right(body.length === 0 ? {} : protocol.decode(body, onValues))
  } catch (error) {
    if (error instanceof TooComplex) return refuse('Serialization', error.message)
    // The parser's own message may quote the body, and with it a secret.
    return refuse('Serialization', `The request body is not valid ${protocol.headers['content-type']}`)
  }
}

const respond = (request: WireRequest, result: Result<object>, requestId: string): WireResponse => {
  const protocol = protocolOf(request)
  const { status, output } = E.isRight(result) ? { status: 200, output: result.right } : protocol.error(result.left)
  const body = protocol.encode(output)
  return {
    status,
    headers: { 'content-length': body.length, 'x-amzn-requestid': requestId, ...protocol.headers },
    body,
  }
}

const call = async (
  service: Service,
  request: WireRequest,
  body: Buffer,
  caller: Caller,
  onValues?: OnValues,
): Promise<Result<object>> => {
  const protocol = protocolOf(request)
  const operation = protocol.operationOf(request)
  if (E.isLeft(operation)) return operation
  const input = inputOf(protocol, body, onValues)
  const handling = String(request.headers.prefer).includes(STRICT_HANDLING.prefer) ? 'strict' : 'lenient'
  return E.isLeft(input) ? input : service(protocol.api, operation.right, input.right, caller, handling)
}

/** One request and its response, with no socket involved. */
export const exchange = async (
  service: Service,
  request: WireRequest,
  body: Buffer,
  requestId: string,
  authenticate = anyCredentials,
): Promise<WireResponse> => {
  const caller = authenticate(request, body, requestId)
  return respond(request, E.isLeft(caller) ? caller : await call(service, request, body, caller.right), requestId)
}

/** Both AWS protocols. Their paths may have any prefix, so it takes every request. */
export const awsEndpoint = (service: Service): Endpoint => ({
  takes: () => true,
  needsCaller: true,
  refusal: (refusal, request) => respond(request, E.left(refusal), request.requestId),
  answer: async (visit, caller) =>
    respond(visit, await call(service, visit, visit.body, caller, visit.onValues), visit.requestId),
})
