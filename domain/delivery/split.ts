// A target can fail a whole call because of one bus event in it. The batch is then sent again in halves, until that
// event is alone. A call that is split uses no retry, so the other events lose nothing by having shared it. A part is
// never made larger again, so a target that fails every call gets only about two more calls for each event.
import type { TargetType } from '../targets/target-types.js'
import type { ErrorCode, Failure } from '../targets/attempt-result.js'

/** These codes mean that the target accepted nothing because of what the call contained. */
const REJECTIONS: readonly ErrorCode[] = ['CUSTOMER_VALIDATION', 'REQUEST_TOO_LARGE', 'INPUT_TRANSFORMATION_FAILURE']

/** A bus's policy can deny one event by its source or its detail type, which denies the call. */
const BUSES: readonly TargetType[] = ['custom-bus', 'classic-bus']

/** These codes mean that the target may have failed on one event, or may be unhealthy. */
const TARGET_ERRORS: readonly ErrorCode[] = [
  'COMPUTE_EXECUTION_ERROR',
  'EXECUTION_TIMEOUT',
  'INVOCATION_DEPENDENCY_INTERNAL',
  'RESOURCE_CONFLICT',
]

const UNAVAILABLE = 503

/**
 * Returns when to split a batch after that failure, or `undefined` if no single event could have caused it. A target
 * that had an error may succeed next time, so its batch is retried whole until the retry policy would give up. A target
 * that was not reached, or that says that it is unavailable or when to come back, has not looked at the events.
 */
export const whenToSplit = (
  { code, requestLeft, retryAfter }: Failure,
  status: number | undefined,
  targetType: TargetType,
): 'at-once' | 'before-giving-up' | undefined => {
  if (REJECTIONS.includes(code) || (code === 'ACCESS_DENIED' && BUSES.includes(targetType))) return 'at-once'
  if (!TARGET_ERRORS.includes(code) || requestLeft === false || retryAfter) return undefined
  return status === UNAVAILABLE ? undefined : 'before-giving-up'
}
