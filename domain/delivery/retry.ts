import type { Subscriber } from '../aggregates/subscriber/state.js'
import type { ErrorCode, Failure } from '../targets/attempt-result.js'
import type { UndeliveredEnd, Exhausted } from './events.js'

const FIRST_BACKOFF_MS = 1000
const BACKOFF_MAX_MS = 600_000

/** Doubles up to ten minutes, and is between half and all of that, so that failures do not return together. */
export const backoffMs = (attemptsMade: number, jitter: number): number =>
  Math.round((Math.min(FIRST_BACKOFF_MS * 2 ** (attemptsMade - 1), BACKOFF_MAX_MS) * (1 + jitter)) / 2)

type Policy = Pick<Subscriber, 'retryPolicy' | 'onFailureArn'>

/** Which limit forbids another attempt at that age, if any. When both do, it is the count. */
export const limitReached = ({ retryPolicy }: Policy, attemptsMade: number, ageMs: number): Exhausted | undefined => {
  if (attemptsMade > retryPolicy.MaxRetryAttempts) return 'MaximumRetryAttempts'
  return ageMs > retryPolicy.MaxEventAgeInSeconds * 1000 ? 'MaximumEventAgeInSeconds' : undefined
}

export const giveUp = ({ onFailureArn }: Policy, code: ErrorCode, exhausted?: Exhausted): UndeliveredEnd =>
  onFailureArn === undefined
    ? { end: 'dropped', code, exhausted }
    : { end: 'dead-lettered', code, exhausted, queueArn: onFailureArn }

interface Failed {
  readonly failure: Failure
  readonly attemptsMade: number
  readonly ageMs: number
  /** In [0, 1). */
  readonly jitter: number
}

/** How long to wait for the next attempt, or how the delivery ends. A retry that would come too late is not waited for. */
export const afterFailure = (
  policy: Policy,
  { failure, attemptsMade, ageMs, jitter }: Failed,
): number | UndeliveredEnd => {
  if (failure.final) return giveUp(policy, failure.code)
  const waitMs = Math.max(backoffMs(attemptsMade, jitter), failure.retryAfter?.waitMs ?? 0)
  const exhausted = limitReached(policy, attemptsMade, ageMs + waitMs)
  return exhausted ? giveUp(policy, failure.code, exhausted) : waitMs
}
