// A target can fail a whole call because of one bus event in it. The batch is then sent again in halves, until that
// event is alone. A call that is split uses no retry, so the other events lose nothing by having shared it.
import type { TargetType } from '../subscriber/target/target.js'
import type { ErrorCode } from './attempt.js'

/** With these the target took nothing, and the contents of the call are the reason. */
const REFUSALS: readonly ErrorCode[] = ['CUSTOMER_VALIDATION', 'REQUEST_TOO_LARGE', 'INPUT_TRANSFORMATION_FAILURE']

/** A bus's policy can deny one event by its source or its detail type, which denies the call. */
const BUSES: readonly TargetType[] = ['custom-bus', 'classic-bus']

/**
 * Whether a batch that failed with that code is split. A function that reports an error has run, and may succeed next
 * time, so its batch is retried whole until the retry policy would give it up.
 */
export const isSplit = (code: ErrorCode, targetType: TargetType, isLastAttempt: boolean): boolean =>
  REFUSALS.includes(code) ||
  (code === 'ACCESS_DENIED' && BUSES.includes(targetType)) ||
  (code === 'COMPUTE_EXECUTION_ERROR' && isLastAttempt)
