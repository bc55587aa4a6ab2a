import type { AttemptResult, ErrorCode, Failure } from '../attempt-result.js'
import { isSuccess, type HeaderRead, type HttpOutcome, type HttpResponse } from './exchange.js'
import { unanswered } from './failures.js'
import { EXCERPT_LENGTH_MAX, MASK, shortened, type Mask } from './mask.js'
import type { RequestPlan } from './request.js'

const CODES: Readonly<Record<number, ErrorCode>> = {
  401: 'ACCESS_DENIED',
  403: 'ACCESS_DENIED',
  404: 'RESOURCE_NOT_FOUND',
  407: 'ACCESS_DENIED',
  409: 'RESOURCE_CONFLICT',
  413: 'REQUEST_TOO_LARGE',
  429: 'THROTTLING',
}

export const codeOfStatus = (status: number): ErrorCode =>
  CODES[status] ?? (status >= 500 ? 'INVOCATION_DEPENDENCY_INTERNAL' : 'CUSTOMER_VALIDATION')

export const refusesCredentials = (status: number | undefined): boolean => status === 401 || status === 407

const isTransient = (status: number): boolean =>
  refusesCredentials(status) || status === 409 || status === 429 || status >= 500

const header = ({ headers }: HttpResponse, name: HeaderRead): string | undefined => {
  const value = headers[name]
  return Array.isArray(value) ? value[0] : value
}

/** This exceeds every retry policy's age limit, and can still be added to a time safely. */
const RETRY_AFTER_MS_MAX = 366 * 24 * 3600 * 1000

// Date.parse alone finds a date in almost any text.
const HTTP_DATE = /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? [\w -]+ \d\d:\d\d:\d\d (GMT|\d{4})$/

/** Parses `Retry-After`. The result is negative only if the header is, and NaN if the header is unusable. */
const retryAfterMs = (value: string, nowMs: number): number => {
  if (/^-?\d+$/.test(value)) return Number(value) * 1000
  // HTTP's oldest form of date names no zone, and would be read as local time.
  return HTTP_DATE.test(value) ? Math.max(0, Date.parse(`${value.replace(/ GMT$/, '')} GMT`) - nowMs) : NaN
}

/** No character takes more than three bytes for each unit of its length. */
const EXCERPT_BYTES_MAX = 4 * EXCERPT_LENGTH_MAX

const utf8 = new TextDecoder()

/** Returns the start of the body, with secrets masked. */
const excerpt = ({ body, isCut }: HttpResponse, mask: Mask): string | undefined => {
  if (body.length === 0) return undefined
  const text = utf8.decode(body.subarray(0, EXCERPT_BYTES_MAX))
  // Half a character at the end would hide that the text ends with the start of a secret.
  return mask(isCut ? text.replace(/\uFFFD$/, '') : text, isCut)
}

interface ClassifyOptions {
  readonly mask: Mask
  readonly nowMs: number
  readonly retryEveryStatus: boolean
}

/** A redirect may carry secrets that are not ours, such as a presigned URL's, so no password or query value is kept. */
const maskLocation = (location: string, mask: Mask): string =>
  mask(location.replace(/(?<=\/\/)[^/?#]*(?=@)/, MASK).replace(/[?#].*/, maskValues))

const maskValues = (query: string): string =>
  query.replace(/([?#&])([^#&=]*=)?[^#&]*/g, (_, mark: string, name: string | undefined) => mark + (name ?? '') + MASK)

const failureOf = (
  response: HttpResponse,
  payload: string,
  { mask, nowMs, retryEveryStatus }: ClassifyOptions,
): Failure => {
  const { status } = response
  const location = status < 400 ? header(response, 'location')?.trim() : undefined
  const failure = {
    code: codeOfStatus(status),
    message: shortened(`ApiDestination returned HTTP status ${status} with payload: ${payload}`),
    ...(location && { location: maskLocation(location, mask) }),
  }
  if (!retryEveryStatus && !isTransient(status)) return { ...failure, final: true }
  const value = header(response, 'retry-after')?.trim() ?? ''
  const waitMs = Math.max(-1, Math.min(retryAfterMs(value, nowMs), RETRY_AFTER_MS_MAX))
  if (!waitMs) return failure
  const retryAfter = { value: mask(value), waitMs }
  return waitMs < 0 ? { ...failure, retryAfter, final: true } : { ...failure, retryAfter }
}

/** Converts the outcome of a request to an API destination to an attempt's result. The status decides success. */
export const classifyResponse = (
  outcome: HttpOutcome,
  { request, sent }: RequestPlan,
  options: ClassifyOptions,
): AttemptResult => {
  const { mask } = options
  if (outcome.kind !== 'response') {
    const failure = unanswered(outcome, request.origin, mask)
    return outcome.kind === 'forbidden' ? { failure } : { failure, request: sent }
  }
  const response = excerpt(outcome, mask)
  const requestId = header(outcome, 'x-amzn-requestid') ?? header(outcome, 'x-request-id')
  return {
    failure: isSuccess(outcome.status) ? undefined : failureOf(outcome, response ?? '', options),
    request: sent,
    status: outcome.status,
    response,
    targetRequestId: requestId && mask(requestId),
  }
}
