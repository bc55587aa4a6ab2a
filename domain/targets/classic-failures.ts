// Targets report failures with the Custom Event Bus's error codes. A classic rule has codes of its own, and does not
// retry a failure that would only happen again.
import type { AttemptResult, ErrorCode, Failure } from './attempt-result.js'
import { codeOfErrorName } from './error-names.js'
import { failed } from './http/failures.js'
import { shortened } from './http/mask.js'
import type { TargetType } from './target-types.js'

/** A code that is not listed is the same for a rule. */
const CLASSIC_CODES: Partial<Record<ErrorCode, ErrorCode>> = {
  ACCESS_DENIED: 'NO_PERMISSIONS',
  COMPUTE_EXECUTION_ERROR: 'UNKNOWN',
  CUSTOMER_VALIDATION: 'INVALID_PARAMETER',
  EXECUTION_TIMEOUT: 'TIMEOUT',
  INPUT_TRANSFORMATION_FAILURE: 'INVALID_PARAMETER',
  INTERNAL_SERVER_ERROR: 'UNKNOWN',
  INVOCATION_DEPENDENCY_INTERNAL: 'UNKNOWN',
  KMS_INVALID_STATE: 'NO_PERMISSIONS',
  PARTIAL_BATCH_FAILURE: 'UNKNOWN',
  REQUEST_TOO_LARGE: 'INVALID_PARAMETER',
  RESOURCE_CONFLICT: 'RESOURCE_ALREADY_EXISTS',
  RESOURCE_NOT_FOUND: 'NO_RESOURCE',
  SFN_TYPE_NOT_SUPPORTED: 'INVALID_PARAMETER',
}

const RETRIED: readonly ErrorCode[] = ['THROTTLING', 'TIMEOUT', 'UNKNOWN']

/** These say what is wrong with the request. From an API destination, they do not say that it is missing or taken. */
const OF_THE_REQUEST: readonly ErrorCode[] = ['RESOURCE_NOT_FOUND', 'RESOURCE_CONFLICT']

const classicCodeOf = (code: ErrorCode): ErrorCode => CLASSIC_CODES[code] ?? code

/** A batch API answers 200, and gives the reason for each refused entry as `ErrorName: message`. */
const failureOfEntry = (reason: string): Failure => {
  const name = /^\w+(?=:|$)/.exec(reason)?.[0] ?? ''
  const isInvalid = /Invalid|Malformed|Missing|Validation/.test(name)
  return failed(codeOfErrorName(name) ?? (isInvalid ? 'CUSTOMER_VALIDATION' : 'PARTIAL_BATCH_FAILURE'), reason)
}

/** An AWS service's response is `ErrorName: message`. This puts the name into a failure that has only the message. */
const withErrorName = (failure: Failure, response = ''): Failure => {
  const name = /^\w+(?=: )/.exec(response)?.[0]
  if (name === undefined || failure.message.includes(name)) return failure
  return { ...failure, message: shortened(`${failure.message} (Error Code: ${name})`) }
}

/** Returns a failure as a rule reports it. The second argument is the result that it is part of. */
export const classicFailureOf = (
  given: Failure,
  { status, response }: AttemptResult,
  targetType: TargetType,
): Failure => {
  // The status of an API destination's response has already decided whether it is retried.
  if (targetType === 'api-destination' && status !== undefined)
    return { ...given, code: OF_THE_REQUEST.includes(given.code) ? 'INVALID_PARAMETER' : classicCodeOf(given.code) }
  const failure =
    given.code === 'PARTIAL_BATCH_FAILURE' && response ? failureOfEntry(response) : withErrorName(given, response)
  // A bus of this ledger reports a conflict while it is being created or updated, which passes.
  const isPassing = failure.code === 'RESOURCE_CONFLICT' && targetType === 'custom-bus'
  const code = isPassing ? 'UNKNOWN' : classicCodeOf(failure.code)
  return RETRIED.includes(code) ? { ...failure, code } : { ...failure, code, final: true }
}
