// The life of one delivery, which is one bus event on its way to one subscription.
//
//     matched, or redriven
//              │         ┌───────── retry after a backoff, or split the batch ─────────┐
//              ▼         ▼                                                             │
//            ┌─────────────┐    beforeAttempt    ┌───────────┐    afterFailedAttempt   │
//            │   waiting   │ ──────────────────▶ │ in flight │ ───────────┬────────────┘
//            └──────┬──────┘                     └─────┬─────┘            │
//                   │                                  ▼                  │
//                   │                              delivered              │
//                   └────────────────────────┬────────────────────────────┘
//             ┌───────────┬───────────┬──────┴────┬──────────────┐
//             ▼           ▼           ▼           ▼              ▼
//         abandoned    skipped     expired     dropped     dead-lettered
//         └───────── forcedEnd ──────────┘                       │  afterDeadLetterAttempt
//                                                                ▼
//                                                    written, retrying or lost
//
// A pipe's delivery is `returned` to its source in place of any forced end, and after a queue's one attempt. Any
// delivery ends as `erased` once its bus event is.
//
// These functions are pure, and only decide. The dispatcher chooses when to ask them, and records what they answer.
import { DAY_MS } from '../support/time.js'
import type { AttemptResult, Failure } from '../targets/attempt-result.js'
import type { TargetType } from '../targets/target-types.js'
import { failurePolicyOf } from './failure-policy.js'
import type { Subscription } from './subscription.js'
import type { DeadLetterAttempt, UndeliveredEnd } from './events.js'
import type { SubscriptionProgress } from './progress.js'
import { backoffMs, giveUp, limitReached, type RetrySettings } from './retry.js'
import type { Delivery } from './view.js'
import { ERASED } from '../event-sourcing/erased.js'

/** Returns how a delivery must end whatever its target would answer, or `undefined` if nothing forces it to. */
export const forcedEnd = (
  { state, drains, skipsBeforeSequence, skipsBeforeRevision }: SubscriptionProgress,
  { sequence, redrive }: Delivery,
  isPastRetention: boolean,
): UndeliveredEnd | undefined => {
  if (state === 'withdrawn' && !drains) return { end: 'abandoned' }
  // A resume at LATEST skips what was published, or redriven, before it.
  if (redrive ? redrive.revision < skipsBeforeRevision : sequence < skipsBeforeSequence) return { end: 'skipped' }
  return isPastRetention ? { end: 'expired' } : undefined
}

export const ERASED_END: UndeliveredEnd = { end: 'erased' }
export const RETURNED: UndeliveredEnd = { end: 'returned' }

/**
 * Works like `forcedEnd` for a record that a pipe's source still has. The source keeps it while the pipe is stopped.
 * One that was read before this node took the log has no poller left to acknowledge it.
 */
export const forcedReturn = (
  { state }: SubscriptionProgress,
  { sequence }: Delivery,
  isPastRetention: boolean,
  takenAtSequence: number,
): UndeliveredEnd | undefined =>
  state !== 'running' || isPastRetention || sequence < takenAtSequence ? RETURNED : undefined

/** Returns how a stream's record ends if it has been in the stream too long to be sent, even for a first attempt. */
export const beforeSendingRecord = (
  policy: RetrySettings,
  { retry }: Delivery,
  ageMs: number,
): UndeliveredEnd | undefined => {
  const exhausted = limitReached(policy, 0, ageMs)
  return exhausted && giveUp(policy, retry?.lastCode ?? 'RECORD_AGE_EXCEEDED', exhausted)
}

/** What is known of a delivery whose attempt is about to be made. */
interface DueAttempt {
  readonly forcedEnd: UndeliveredEnd | undefined
  readonly ageMs: number
  /** How long the target's rate limit, and nothing else, has held the subscription back. */
  readonly throttledMs: number
  /** When delivery was enabled in this ledger, if it is an imported copy. */
  readonly enabledMs?: number
}

/** Returns how a delivery ends without the attempt that is due, or `undefined` if the attempt is to be made. */
export const beforeAttempt = (
  policy: RetrySettings,
  { retry }: Delivery,
  { forcedEnd, ageMs, throttledMs, enabledMs = 0 }: DueAttempt,
): UndeliveredEnd | undefined => {
  if (forcedEnd) return forcedEnd
  if (!retry) {
    // Only time spent waiting for the rate limit can cost a delivery its first attempt.
    const exhausted = limitReached(policy, 0, Math.min(ageMs, throttledMs))
    return exhausted && giveUp(policy, 'THROTTLING', exhausted)
  }
  // The policy may have changed since this retry was planned, so it is checked again. Age is ignored if another event
  // of the batch may have caused the failure, or if the delivery may have waited for its secrets since an import.
  const ignoresAge = retry.failedAsBatch || retry.failedMs <= enabledMs
  const exhausted = limitReached(policy, retry.attemptsMade, ignoresAge ? 0 : ageMs)
  return exhausted && giveUp(policy, retry.lastCode, exhausted)
}

/** What is known of a delivery whose attempt has just failed. */
interface AttemptFailure {
  readonly forcedEnd?: UndeliveredEnd
  readonly failure: Failure
  readonly attemptsMade: number
  readonly ageMs: number
  /** A random number in [0, 1). */
  readonly jitter: number
  /** Set if other bus events shared the call, so that one of them may have caused the failure. */
  readonly batch?: { readonly size: number; readonly status: number | undefined; readonly targetType: TargetType }
}

type NextStep =
  | { readonly type: 'retry'; readonly waitMs: number; readonly awaitsSplit?: true }
  | { readonly type: 'split'; readonly batchSize: number }
  | { readonly type: 'end'; readonly end: UndeliveredEnd }

/** Decides what follows a failed attempt. A successful one needs no decision: it ends the delivery as delivered. */
export const afterFailedAttempt = (
  policy: RetrySettings & Pick<Subscription, 'failurePolicy'>,
  { forcedEnd, failure, attemptsMade, ageMs, jitter, batch }: AttemptFailure,
): NextStep => {
  if (forcedEnd) return { type: 'end', end: forcedEnd }
  const { sourceRetries, whenToSplit } = failurePolicyOf(policy)
  if (sourceRetries) return { type: 'end', end: RETURNED }
  const waitMs = Math.max(backoffMs(attemptsMade, jitter), failure.retryAfter?.waitMs ?? 0)
  // A retry that would come too late is not waited for.
  const exhausted = failure.final ? undefined : limitReached(policy, attemptsMade, ageMs + waitMs)
  const mayRetry = !failure.final && !exhausted
  const split = batch && whenToSplit(failure, batch.status, batch.targetType)
  if (split && (split === 'at-once' || !mayRetry)) return { type: 'split', batchSize: Math.ceil(batch.size / 2) }
  if (mayRetry) return { type: 'retry', waitMs, awaitsSplit: split && true }
  return { type: 'end', end: giveUp(policy, failure.code, exhausted) }
}

const DEAD_LETTER_ATTEMPTS_MAX = 3
/** A pending dead letter holds back retention, so a queue that is slower than the failures may not keep it for ever. */
const DEAD_LETTER_WAIT_MAX_MS = DAY_MS

export type DeadLetterOutcome = Pick<DeadLetterAttempt, 'outcome' | 'retryAtMs' | 'code' | 'message'>

/** The outcome for the erased bus events of a dead letter. The letter is still written for its others. */
export const ERASED_LETTER: DeadLetterOutcome = { outcome: 'lost', code: 'RESOURCE_NOT_FOUND', message: ERASED }

/** Returns the outcome of a dead letter that has waited too long, or `undefined` if it is to be sent. */
export const beforeDeadLetterAttempt = (waitedMs: number): DeadLetterOutcome | undefined =>
  waitedMs < DEAD_LETTER_WAIT_MAX_MS
    ? undefined
    : { outcome: 'lost', code: 'THROTTLING', message: 'The letter waited a day for its turn.' }

/** Decides what follows an attempt to send a dead letter. The delivery itself has ended, whatever the outcome. */
export const afterDeadLetterAttempt = (
  { failure }: AttemptResult,
  attemptsMade: number,
  jitter: number,
  nowMs: number,
): DeadLetterOutcome => {
  if (!failure) return { outcome: 'written' }
  const { code, message } = failure
  if (attemptsMade >= DEAD_LETTER_ATTEMPTS_MAX) return { outcome: 'lost', code, message }
  return { outcome: 'retrying', retryAtMs: nowMs + backoffMs(attemptsMade, jitter), code, message }
}
