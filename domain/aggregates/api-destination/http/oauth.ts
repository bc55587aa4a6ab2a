// The client credentials grant, as AWS performs it.
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../../../aws/shape.js'
import type { OAuthCredentials } from '../../connection/credentials.js'
import type { Failure } from '../../../targets/attempt-result.js'
import { readDocument } from '../../../support/json/document.js'
import { hasBody, isSuccess, type HttpOutcome, type HttpRequest } from '../../../targets/http/exchange.js'
import { describeNoResponse, noToken } from '../../../targets/http/failures.js'
import { hidden, overridden, plain, revealed, type Reveal } from '../../../targets/http/fields.js'
import { ACCEPT_ENCODING, distinctHeaders, headerRecord, permitted, USER_AGENT } from '../../../targets/http/headers.js'
import type { Mask } from '../../../targets/http/mask.js'
import { queryString } from '../../../targets/http/url.js'

export interface Token {
  readonly value: string
  /** From then on, a delivery fetches a new token first. */
  readonly staleAtMs: number
}

export interface TokenDenial {
  readonly reason: string
  /** It is set if the failure may be temporary, in which case the credentials may be good. */
  readonly passing?: Failure
}

const REFRESH_MARGIN_MS = 60_000

const FORM = plain('Content-Type', 'application/x-www-form-urlencoded')

/**
 * Builds the request for a token. As on AWS, `grant_type` is not added: users give it as a body parameter. An
 * `Authorization` header replaces the form's credentials, because OAuth forbids a client to authenticate in two ways at
 * once.
 */
export const tokenRequest = (credentials: OAuthCredentials, reveal: Reveal): [HttpRequest, Uint8Array | undefined] => {
  const { endpoint, method, clientId, secretRef } = credentials
  const { origin, pathname, search } = new URL(endpoint)
  const parameters = revealed(credentials.parameters, reveal)
  const form = parameters.headers.some(({ key }) => key.toLowerCase() === 'authorization')
    ? parameters.body
    : overridden(parameters.body, [plain('client_id', clientId), hidden('client_secret', reveal(secretRef))])
  const query = hasBody(method) ? parameters.query : overridden(parameters.query, form)
  const headers = distinctHeaders([...permitted(parameters.headers), FORM, USER_AGENT, ACCEPT_ENCODING])
  const body = new URLSearchParams(form.map(({ key, value }): [string, string] => [key, value]))
  return [
    { method, origin, path: pathname + queryString(search, query, 'value'), headers: headerRecord(headers) },
    hasBody(method) ? Buffer.from(body.toString()) : undefined,
  ]
}

/** A token is refreshed a minute before it expires, but always serves for half its life. */
const servesForMs = (lifeMs: number): number => Math.max(lifeMs - REFRESH_MARGIN_MS, lifeMs / 2)

const membersOf = (body: Uint8Array): Record<string, unknown> => {
  const value = readDocument(new TextDecoder().decode(body))?.value
  return isMap(value) ? value : {}
}

/**
 * Reads a token endpoint's response. A denial quotes only the standard error members, since the rest could hold a token
 * that we cannot recognise.
 */
export const readToken = (outcome: HttpOutcome, requestedMs: number, mask: Mask): E.Either<TokenDenial, Token> => {
  const denied = (what: string, mayPass: boolean) => {
    const reason = `The authorization endpoint ${what}`
    return E.left(mayPass ? { reason, passing: noToken(outcome, reason) } : { reason })
  }
  if (outcome.kind !== 'response') return denied(describeNoResponse(outcome, mask), true)

  const { status, isCut = false } = outcome
  const { access_token: value, expires_in: lifetime, error, error_description } = membersOf(outcome.body)
  if (!isSuccess(status)) {
    const said = [error, error_description].filter((each) => typeof each === 'string').join(': ')
    return denied(`returned HTTP status ${status}${said && ` (${mask(said)})`}.`, status === 429 || status >= 500)
  }
  if (typeof value !== 'string' || !/^[\x20-\x7E]+$/.test(value))
    return denied(`returned HTTP status ${status}, but no JSON with a usable access_token.`, isCut)

  // Some servers send the lifetime as text.
  const seconds = typeof lifetime === 'number' || typeof lifetime === 'string' ? parseFloat(`${lifetime}`) : NaN
  return E.right({
    value,
    staleAtMs: Number.isNaN(seconds) ? Infinity : requestedMs + servesForMs(seconds * 1000),
  })
}
