import * as E from 'fp-ts/lib/Either.js'
import { unescape } from 'node:querystring'
import { isSuccess, RESPONSE_BYTES_MAX } from '../../../../domain/targets/http/exchange.js'
import { createMask } from '../../../../domain/targets/http/mask.js'
import { readDocument } from '../../../../domain/support/json/document.js'
import { gatewayRequestOf } from '../../../../domain/targets/gateway.js'
import { unsent, type Invocation } from '../../../../domain/targets/invocation.js'
import { urlGetsBodyAlone } from '../../../../domain/targets/routes.js'
import { capabilitiesOf, type TargetType } from '../../../../domain/targets/target-types.js'
import { batchItemFailuresIn } from '../../../../domain/targets/results.js'
import { shown } from '../../../../projections/queries/context/payload.js'
import type { TargetAdapter } from './target-adapter.js'
import type { Network } from './network.js'

const POST = { method: 'POST', path: '', search: '', headers: { 'Content-Type': 'application/json' } }

/**
 * These types get their event ids in a header. Most others have them in the body, and a universal target's 500 ids
 * would not fit in a header.
 */
const NAMED_IN_HEADER: readonly TargetType[] = ['lambda', 'step-functions', 'api-gateway', 'api-destination']

/** A segment of a path this long may be a secret, which a 404 page would quote. */
const TOKEN_LENGTH_MIN = 16

const UNREAD_FAILURES = {
  code: 'INVOCATION_DEPENDENCY_INTERNAL',
  message: 'The answer was cut short, so its batchItemFailures could not be read.',
} as const

/** Returns whether a truncated answer may have listed failures. One at the size limit must name the list to count. */
const mayHideFailures = (start: string): boolean => {
  if (!/^\s*(\{|$)/.test(start) || readDocument(start)) return false
  return Buffer.byteLength(start) < RESPONSE_BYTES_MAX || start.includes('"batchItemFailures"')
}

const requestOf = (invocation: Invocation) => {
  const { targetArn, targetType, entries, body } = invocation
  if (targetType === 'api-gateway') return gatewayRequestOf(invocation)
  if (urlGetsBodyAlone(capabilitiesOf(targetArn))) return E.right({ ...POST, body })
  const listed = entries.map(({ eventId, payload, parameters }) => ({ eventId, ...shown(payload), parameters }))
  return E.right({ ...POST, body: Buffer.from(JSON.stringify({ entries: listed })) })
}

/**
 * Creates the adapter for a route that is a URL. Each invocation is one request, and the answer may list
 * `batchItemFailures` whatever the type of target.
 */
export const createUrlAdapter = (route: string, network: Network): TargetAdapter => {
  const { username, password, pathname, searchParams } = new URL(route)
  const basic = username + password && Buffer.from(unescape(`${username}:${password}`)).toString('base64')
  const tokens = pathname
    .split('/')
    .filter(({ length }) => length >= TOKEN_LENGTH_MIN)
    .map(unescape)
  const mask = createMask([unescape(password || username), basic, ...tokens, ...searchParams.values()])

  return async (invocation, callOptions) => {
    const request = requestOf(invocation)
    if (E.isLeft(request)) return unsent('CUSTOMER_VALIDATION', `No request was sent: ${request.left}.`)
    const { method, path, search, body } = request.right
    const url = new URL(route)
    if (path) url.pathname = url.pathname.replace(/\/$/, '') + path
    if (search) url.search = url.search ? `${url.search}&${search.slice(1)}` : search
    const headers = {
      ...request.right.headers,
      'ledgerbus-subscriber-arn': invocation.subscriberArn,
      'ledgerbus-target-arn': encodeURI(invocation.targetArn),
      ...(NAMED_IN_HEADER.includes(invocation.targetType) && { 'ledgerbus-event-ids': invocation.eventIds.join(',') }),
      ...(basic && { authorization: `Basic ${basic}` }),
    }
    const {
      status,
      response = '',
      requestId,
      isCut,
      output,
    } = await network.exchange(url, { method, headers, body }, callOptions)
    return {
      status,
      error: isCut && isSuccess(status) && mayHideFailures(response) ? UNREAD_FAILURES : undefined,
      failed: batchItemFailuresIn(response),
      response: mask(response, isCut),
      requestId: requestId && mask(requestId),
      output: output && { ...output, mask },
    }
  }
}
