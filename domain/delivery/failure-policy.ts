// AWS treats the failures of subscribers, rules and pipes differently. Each subscription names one row of this table, and
// the rest of delivery is the same for all.
import type { AttemptResult, Failure } from '../targets/attempt-result.js'
import { classicFailureOf } from '../targets/classic-failures.js'
import type { TargetType } from '../targets/target-types.js'
import { payloadLetter, pointerLetter, summaryLetter, type DeadLetterFormat } from './dead-letter-message.js'
import type { Subscription } from './subscription.js'
import { whenToSplit } from './split.js'

export interface FailurePolicy {
  /** Gives a target's failure the code that is recorded, and marks it `final` if it is not to be retried. */
  classify(failure: Failure, result: AttemptResult, targetType: TargetType): Failure
  /**
   * Whether a delivery keeps every setting of the filter version that matched it, such as the retry policy and the
   * dead-letter queue. Otherwise it keeps only the transformer and parameters, and follows each update of the rest.
   */
  readonly keepsSettings: boolean
  readonly deadLetterOf: DeadLetterFormat
  readonly whenToSplit: typeof whenToSplit
  /** Set if a delivery that fails is returned to a pipe's queue, which shows the message again or dead-letters it. */
  readonly sourceRetries?: true
}

const STREAM: FailurePolicy = {
  classify: (failure) => failure,
  keepsSettings: false,
  deadLetterOf: pointerLetter,
  whenToSplit: () => undefined,
}

const FAILURE_POLICIES = {
  subscriber: { classify: (failure) => failure, keepsSettings: false, deadLetterOf: summaryLetter, whenToSplit },
  classic: { classify: classicFailureOf, keepsSettings: true, deadLetterOf: payloadLetter, whenToSplit },
  queue: { ...STREAM, sourceRetries: true },
  stream: STREAM,
  'bisected-stream': { ...STREAM, whenToSplit: () => 'at-once' },
} as const satisfies Record<string, FailurePolicy>

export type FailurePolicyName = keyof typeof FAILURE_POLICIES

export const failurePolicyOf = ({ failurePolicy = 'subscriber' }: Pick<Subscription, 'failurePolicy'>): FailurePolicy =>
  FAILURE_POLICIES[failurePolicy]
