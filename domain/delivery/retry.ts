import type { Subscription } from './subscription.js'
import type { ErrorCode } from '../targets/attempt-result.js'
import type { UndeliveredEnd, Exhausted } from './events.js'

const FIRST_BACKOFF_MS = 1000
const BACKOFF_MAX_MS = 600_000

/**
 * Returns the exponential backoff, which doubles up to ten minutes. Jitter takes off up to half, so that retries spread
 * out. The 185 retries that a policy allows at most then take about 22 hours, so they all fit in its 24.
 */
export const backoffMs = (attemptsMade: number, jitter: number): number =>
  Math.round((Math.min(FIRST_BACKOFF_MS * 2 ** (attemptsMade - 1), BACKOFF_MAX_MS) * (1 + jitter)) / 2)

/** How long a delivery that fails is retried, and where it goes afterwards. */
export type RetrySettings = Pick<Subscription, 'retryPolicy' | 'onFailureArn'>

/** Returns the limit that forbids another attempt at that age, if any. When both do, it is the count. */
export const limitReached = (
  { retryPolicy }: RetrySettings,
  attemptsMade: number,
  ageMs: number,
): Exhausted | undefined => {
  if (attemptsMade > retryPolicy.MaxRetryAttempts) return 'MaximumRetryAttempts'
  return ageMs > retryPolicy.MaxEventAgeInSeconds * 1000 ? 'MaximumEventAgeInSeconds' : undefined
}

/** Ends a delivery that failed: it is dead-lettered if there is a queue, and otherwise dropped. */
export const giveUp = ({ onFailureArn }: RetrySettings, code: ErrorCode, exhausted?: Exhausted): UndeliveredEnd =>
  onFailureArn === undefined
    ? { end: 'dropped', code, exhausted }
    : { end: 'dead-lettered', code, exhausted, queueArn: onFailureArn }
