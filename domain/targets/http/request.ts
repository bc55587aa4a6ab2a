// Plans the HTTP request to an API destination from its endpoint, its connection and the target parameters.
import * as E from 'fp-ts/lib/Either.js'
import type { Failure, SentRequest } from '../attempt-result.js'
import { withBodyParameters } from './body-parameters.js'
import { hasBody, RESPONSE_BYTES_MAX, type HttpRequest } from './exchange.js'
import { unsendable } from './failures.js'
import { overridden, plain, plainFields, type Field, type Fields } from './fields.js'
import { ACCEPT_ENCODING, distinctHeaders, headerRecord, validateHeaders, permitted, USER_AGENT } from './headers.js'
import { fillPath, queryString } from './url.js'

/** A subscriber's HTTP parameters, with their expressions evaluated. */
export interface ResolvedHttpParameters {
  readonly PathParameterValues?: readonly string[]
  readonly HeaderParameters?: Readonly<Record<string, string>>
  readonly QueryStringParameters?: Readonly<Record<string, string>>
}

/** The parts of a request to an API destination that do not depend on the payload. */
export interface RequestPlan {
  readonly request: HttpRequest
  /** The same request with its secrets masked, as it is recorded. */
  readonly sent: SentRequest
  readonly bodyFor: (payload: Uint8Array) => E.Either<Failure, Uint8Array | undefined>
}

const CONTENT_TYPE = plain('Content-Type', 'application/json; charset=utf-8')
const RANGE = plain('Range', `bytes=0-${RESPONSE_BYTES_MAX - 1}`)

const shownPairs = (fields: readonly Field[]) => fields.map(({ key, shown }) => [key, shown] as const)

/** Returns a function that makes a request's body from a payload and the connection's body parameters. */
export const bodyMakerOf = (method: string, parameters: readonly Field[]): RequestPlan['bodyFor'] => {
  if (!hasBody(method)) return () => E.right(undefined)
  if (parameters.length === 0) return E.right
  const merge = withBodyParameters(parameters.map(({ key, value }) => [key, value]))
  const toEither = E.fromNullable(
    unsendable('the connection has body parameters, but the payload is not a JSON object'),
  )
  return (payload) => toEither(merge(payload))
}

/** Plans a request. The connection's parameters override the subscriber's, and authorization overrides both. */
export const planRequest = (
  { endpoint, method }: { readonly endpoint: string; readonly method: string },
  { authorization, parameters }: { readonly authorization: Field; readonly parameters: Fields },
  given: ResolvedHttpParameters,
  keepAlive: boolean,
): E.Either<Failure, RequestPlan> => {
  const { origin, host, pathname, search } = new URL(endpoint)
  const path = fillPath(pathname, given.PathParameterValues ?? [])
  if (E.isLeft(path)) return E.left(unsendable(path.left))
  const usersHeaders = permitted([...plainFields(given.HeaderParameters), ...parameters.headers])
  const headers = distinctHeaders([CONTENT_TYPE, ...usersHeaders, authorization, USER_AGENT, RANGE, ACCEPT_ENCODING])
  if (!headers.includes(authorization))
    return E.left(unsendable(`an API key cannot go in the fixed header ${authorization.key}`))
  const problem = validateHeaders(headers)
  if (problem !== undefined) return E.left(unsendable(problem))
  const query = overridden(plainFields(given.QueryStringParameters), parameters.query)

  return E.right({
    request: {
      method,
      origin,
      path: path.right + queryString(search, query, 'value'),
      headers: headerRecord(headers),
    },
    sent: {
      method,
      url: origin + path.right + queryString(search, query, 'shown'),
      headers: [['Host', host], ['Connection', keepAlive ? 'keep-alive' : 'close'], ...shownPairs(headers)],
      ...(hasBody(method) && parameters.body.length > 0 && { bodyParameters: shownPairs(parameters.body) }),
    },
    bodyFor: bodyMakerOf(method, parameters.body),
  })
}

/** Adds headers to a plan, replacing any with the same names. */
export const withHeaders = ({ request, sent, bodyFor }: RequestPlan, added: readonly Field[]): RequestPlan => {
  const stays = ([name]: readonly [string, string]) =>
    !added.some(({ key }) => key.toLowerCase() === name.toLowerCase())
  const kept = Object.fromEntries(Object.entries(request.headers).filter(stays))
  return {
    request: { ...request, headers: { ...kept, ...headerRecord(added) } },
    sent: { ...sent, headers: [...sent.headers.filter(stays), ...shownPairs(added)] },
    bodyFor,
  }
}
