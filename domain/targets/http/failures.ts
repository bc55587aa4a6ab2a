// These are the failures of attempts that got no response. All are retried, because an update can fix any of them.
import type { ErrorCode, Failure } from '../attempt-result.js'
import { DEADLINE_MS, type HttpOutcome, type HttpResponse } from './exchange.js'
import { shortened, type Mask } from './mask.js'

export const failed = (code: ErrorCode, cause: string): Failure => ({
  code,
  message: shortened(`The delivery failed. ${cause}`),
})

export const noAccess = (code: ErrorCode, arn: string, cause: string): Failure => ({
  code,
  message: shortened(`EventBridge could not access ${arn}. ${cause}`),
})

export const unsendable = (reason: string): Failure => failed('CUSTOMER_VALIDATION', `No request was sent: ${reason}.`)

export const noDestination = (arn: string): Failure =>
  noAccess('RESOURCE_NOT_FOUND', arn, 'The API destination does not exist.')

export const noConnection = (arn: string): Failure =>
  noAccess('RESOURCE_NOT_FOUND', arn, "The API destination's connection does not exist.")

export const noSigningSecret = (arn: string): Failure =>
  noAccess(
    'ACCESS_DENIED',
    arn,
    'Nothing was sent, because its requests are signed and its signing secret is missing. ' +
      'Give the secret again in the signing setting, or declare the destination unsigned there.',
  )

interface ConnectionStatus {
  readonly arn: string
  readonly status: string
  readonly reason?: string
}

export const notAuthorized = ({ arn, status, reason }: ConnectionStatus): Failure =>
  noAccess('ACCESS_DENIED', arn, `The connection is ${status}.${reason === undefined ? '' : ` ${reason}`}`)

export const tokenRefused = ({ arn }: ConnectionStatus, reason: string): Failure =>
  noAccess('ACCESS_DENIED', arn, `The connection got no OAuth token. ${reason}`)

type NoResponse = Exclude<HttpOutcome, HttpResponse>

/** Describes why there was no response, as the end of a sentence whose subject is the endpoint. */
export const describeNoResponse = (outcome: NoResponse, mask: Mask): string => {
  switch (outcome.kind) {
    case 'timeout':
      return `did not answer within ${DEADLINE_MS / 1000} seconds.`
    case 'network-error':
      return `${outcome.requestLeft ? 'gave no answer' : 'could not be reached'}: ${mask(outcome.cause)}.`
    case 'forbidden':
      return `was not called: ${outcome.cause}.`
  }
}

const NO_RESPONSE_CODES = {
  timeout: 'EXECUTION_TIMEOUT',
  'network-error': 'INVOCATION_DEPENDENCY_INTERNAL',
  forbidden: 'ACCESS_DENIED',
} as const

export const unanswered = (outcome: NoResponse, origin: string, mask: Mask): Failure => {
  const description = describeNoResponse(outcome, mask)
  if (outcome.kind === 'forbidden') return noAccess(NO_RESPONSE_CODES.forbidden, origin, `It ${description}`)
  const failure = failed(NO_RESPONSE_CODES[outcome.kind], `${origin} ${description}`)
  return outcome.kind === 'timeout' ? failure : { ...failure, requestLeft: outcome.requestLeft ?? false }
}

export const noToken = (outcome: HttpOutcome, reason: string): Failure => {
  if (outcome.kind !== 'response') return failed(NO_RESPONSE_CODES[outcome.kind], reason)
  return failed(outcome.status === 429 ? 'THROTTLING' : 'INVOCATION_DEPENDENCY_INTERNAL', reason)
}
