import type { ErrorCode } from './attempt-result.js'

const CODES: readonly (readonly [RegExp, ErrorCode])[] = [
  [/^StateMachineTypeNotSupported/, 'SFN_TYPE_NOT_SUPPORTED'],
  [/^kms.*(Disabled|InvalidState)/i, 'KMS_INVALID_STATE'],
  [/Throttl|TooManyRequests|ThroughputExceeded|LimitExceeded|OverLimit/, 'THROTTLING'],
  [/NotFound|DoesNotExist|NonExistent/, 'RESOURCE_NOT_FOUND'],
  [/AccessDenied|AuthorizationError|UnrecognizedClient|InvalidClientTokenId|ExpiredToken|Signature/, 'ACCESS_DENIED'],
  [/TooLarge|TooLong/, 'REQUEST_TOO_LARGE'],
  [/AlreadyExists|AlreadyStarted|Conflict/, 'RESOURCE_CONFLICT'],
]

/** Returns the code for an AWS service's error, if its name says more than its status. Services answer 400 for most. */
export const codeOfErrorName = (name: string): ErrorCode | undefined =>
  CODES.find(([pattern]) => pattern.test(name))?.[1]
