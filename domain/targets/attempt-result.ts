// The result of one attempt to deliver a bus event, whatever the type of target.
import * as t from 'io-ts'
import type { Mask } from './http/mask.js'

export const ErrorCode = t.keyof({
  ACCESS_DENIED: null,
  COMPUTE_EXECUTION_ERROR: null,
  CUSTOMER_VALIDATION: null,
  EXECUTION_TIMEOUT: null,
  INPUT_TRANSFORMATION_FAILURE: null,
  INTERNAL_SERVER_ERROR: null,
  INVOCATION_DEPENDENCY_INTERNAL: null,
  KMS_INVALID_STATE: null,
  LOOP_DETECTED: null,
  PARTIAL_BATCH_FAILURE: null,
  REQUEST_TOO_LARGE: null,
  RESOURCE_CONFLICT: null,
  RESOURCE_NOT_FOUND: null,
  SFN_TYPE_NOT_SUPPORTED: null,
  THROTTLING: null,
  // These are a classic rule's, which also has THROTTLING and LOOP_DETECTED.
  INVALID_JSON: null,
  INVALID_PARAMETER: null,
  NO_PERMISSIONS: null,
  NO_RESOURCE: null,
  RESOURCE_ALREADY_EXISTS: null,
  THIRD_ACCOUNT_HOP_DETECTED: null,
  THIRD_REGION_HOP_DETECTED: null,
  TIMEOUT: null,
  UNKNOWN: null,
  // A pipe gives this to a stream's record that it never tried.
  RECORD_AGE_EXCEEDED: null,
})
export type ErrorCode = t.TypeOf<typeof ErrorCode>

const Pairs = t.readonlyArray(t.readonly(t.tuple([t.string, t.string])))

/**
 * A request as it was sent, with secrets masked and without its body or the body's length. For any target but an API
 * destination, `method` is the service's operation, `url` is the target's ARN, and `via` names a route that took it.
 */
export const SentRequest = t.readonly(
  t.intersection([
    t.type({ method: t.string, url: t.string, headers: Pairs }),
    t.partial({ bodyParameters: Pairs, via: t.string }),
  ]),
)
export type SentRequest = t.TypeOf<typeof SentRequest>

/** The bus event that a forwarded event became on the target bus, or the one that it duplicated. */
export const Forward = t.readonly(
  t.intersection([t.type({ eventId: t.string }), t.partial({ isDuplicate: t.literal(true) })]),
)
export type Forward = t.TypeOf<typeof Forward>

export const Period = t.readonly(t.type({ fromMs: t.number, toMs: t.number }))
export type Period = t.TypeOf<typeof Period>

/** A `Retry-After` header as received, and the wait that it asked for. A negative wait means "do not retry". */
export const RetryAfter = t.readonly(t.type({ value: t.string, waitMs: t.number }))
export type RetryAfter = t.TypeOf<typeof RetryAfter>

/** Why an attempt failed. */
export interface Failure {
  readonly code: ErrorCode
  /** The message has its secrets masked, and at most 1,024 characters. */
  readonly message: string
  /** The attempt must not be retried, whatever the retry policy allows. */
  readonly final?: boolean
  readonly retryAfter?: RetryAfter
  /** The masked `Location` of a redirect, which is never followed. */
  readonly location?: string
  /**
   * Whether the request had left this server ("left" as in departed), even in part, when its connection failed. If so,
   * the target may have acted on it.
   */
  readonly requestLeft?: boolean
}

/** The whole body of an answer, for a caller that asked for it. It is not masked, so it is never recorded as it is. */
export interface Output {
  readonly bytes: Uint8Array
  readonly isCut?: boolean
  /** Masks the credentials that the call was made with. */
  readonly mask?: Mask
}

/** A pipe's call to its enrichment, as it is to be recorded. delivery/events.ts describes the members. */
export interface EnrichmentResult {
  readonly durationMs: number
  readonly request?: SentRequest
  readonly body?: Uint8Array
  readonly parameters?: Uint8Array
  readonly answer?: Uint8Array
  readonly status?: number
  readonly recordCount?: number
  readonly waitMs?: number
}

/** The result of one attempt, which succeeded if there is no `failure`. */
export interface AttemptResult {
  readonly failure?: Failure
  /** Absent when the target was not called. */
  readonly request?: SentRequest
  readonly status?: number
  /** The start of the response's body, masked, and at most 1,024 characters. Absent when it was empty. */
  readonly response?: string
  readonly targetRequestId?: string
  /** The target's parameters as JSON, if expressions resolved them and the request does not show them. */
  readonly parameters?: Uint8Array
  readonly forward?: Forward
  /** This bus event's share of the bytes sent, if its payload was not what was sent. */
  readonly bytes?: number
  /** The time spent waiting for an OAuth token. */
  readonly tokenWait?: Period
  readonly output?: Output
  /** What the target was sent, if that was not known when the attempt was prepared. */
  readonly body?: Uint8Array
  readonly enrichment?: EnrichmentResult
}
