import * as E from 'fp-ts/lib/Either.js'
import { DEFAULT_REGION, REGION } from '../../domain/api/arn.js'
import type { Caller } from '../../domain/recorded.js'
import { refuse, type Refusable } from '../../domain/refusal.js'
import { protocolOf, type Protocol, type WireRequest } from './protocols.js'
import type { Service } from './service.js'

/** Until there are access keys, everyone is this account. */
export const LOCAL_ACCOUNT = '000000000000'

export interface WireResponse {
  readonly status: number
  readonly headers: Readonly<Record<string, string | number>>
  readonly body: Uint8Array
}

const CREDENTIAL = /Credential=([^,\s]{0,128}?)\/\d{8}\/([^/,\s]{0,64})\//
const IS_REGION = new RegExp(`^${REGION}$`)

/** The signature's scope is the only statement of who is calling and in which region. It is not verified. */
export const callerOf = ({ headers }: WireRequest, requestId: string): Refusable<Caller> => {
  const [, keyLabel = 'anonymous', region = DEFAULT_REGION] = CREDENTIAL.exec(String(headers.authorization)) ?? []
  return IS_REGION.test(region)
    ? E.right({ account: LOCAL_ACCOUNT, region, keyLabel, verified: false, requestId })
    : refuse('InvalidInput', `The request was signed for '${region}', which is not the name of a region`)
}

const inputOf = (protocol: Protocol, body: Buffer): Refusable<unknown> => {
  try {
    return E.right(body.length === 0 ? {} : protocol.decode(body))
  } catch {
    // The parser's own message may quote the body, and with it a secret.
    return refuse('Serialization', `The request body is not valid ${protocol.headers['content-type']}`)
  }
}

export const respond = (request: WireRequest, result: Refusable<object>, requestId: string): WireResponse => {
  const protocol = protocolOf(request)
  const { status, output } = E.isRight(result) ? { status: 200, output: result.right } : protocol.error(result.left)
  const body = protocol.encode(output)
  return {
    status,
    headers: { ...protocol.headers, 'content-length': body.length, 'x-amzn-requestid': requestId },
    body,
  }
}

/** One request and its response, with no socket involved. */
export const exchange = async (
  service: Service,
  request: WireRequest,
  body: Buffer,
  requestId: string,
): Promise<WireResponse> => {
  const protocol = protocolOf(request)
  const answer = async (): Promise<Refusable<object>> => {
    const operation = protocol.operationOf(request)
    if (E.isLeft(operation)) return operation
    const caller = callerOf(request, requestId)
    if (E.isLeft(caller)) return caller
    const input = inputOf(protocol, body)
    return E.isLeft(input) ? input : service(protocol.api, operation.right, input.right, caller.right)
  }
  return respond(request, await answer(), requestId)
}
