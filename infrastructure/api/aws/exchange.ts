import * as E from 'fp-ts/lib/Either.js'
import type { Caller } from '../../../domain/event-sourcing/recorded.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import type { OnValues } from '../../support/json-limits.js'
import { anyCredentials } from '../access/authentication.js'
import type { Endpoint } from '../endpoint.js'
import type { Service } from '../service.js'
import type { WireRequest, WireResponse } from '../wire.js'
import { protocolOf, STRICT_HANDLING } from './protocols.js'

const respond = (request: WireRequest, result: Result<object>, requestId: string): WireResponse => {
  const protocol = protocolOf(request)
  const { status, output, headers } = E.isRight(result)
    ? { status: 200, output: result.right, headers: undefined }
    : protocol.error(result.left, request)
  const body = protocol.encode(output)
  return {
    status,
    headers: { 'content-length': body.length, 'x-amzn-requestid': requestId, ...protocol.headers, ...headers },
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
  const read = protocolOf(request).readCall(request, body, onValues)
  if (E.isLeft(read)) return read
  const { api, operation, input } = read.right
  const handling = String(request.headers.prefer).includes(STRICT_HANDLING.prefer) ? 'strict' : 'lenient'
  return service(api, operation, input, caller, handling)
}

/** Answers one request, with no socket involved. */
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

/** The endpoint of the AWS protocols. Their paths may have any prefix, so it takes every request. */
export const awsEndpoint = (service: Service): Endpoint => ({
  takes: () => true,
  needsCaller: true,
  refusal: (refusal, request) => respond(request, E.left(refusal), request.requestId),
  answer: async (request, caller) =>
    respond(request, await call(service, request, request.body, caller, request.onValues), request.requestId),
})
