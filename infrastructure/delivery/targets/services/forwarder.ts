import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../../../domain/aws/arn.js'
import type { Submitted } from '../../../../domain/publishing/submission.js'
import type { Subscription } from '../../../../domain/delivery/subscription.js'
import { answerOfBus, authorizeForward } from '../../../../domain/targets/forwarding.js'
import type { Answer, FullAnswer, Invocation } from '../../../../domain/targets/invocation.js'
import type { Publisher } from '../../../runtime/publisher.js'

/** Observes forwarding. It is called as a call leaves, and the function that it returns receives the answer, if any. */
export type ForwardListener = (invocation: Invocation) => (answer: Answer) => void

/** The entries to publish on the target bus, and the subscription that sends them. */
export interface ForwardRequest {
  readonly subscription: Subscription
  readonly submitted: readonly Submitted[]
}

/** Publishes to another bus of this ledger. Rejects if the ledger cannot be written. */
export type Forwarder = (invocation: Invocation, forwardRequest: ForwardRequest) => Promise<FullAnswer>

export const createForwarder =
  (publisher: Publisher, listener?: ForwardListener): Forwarder =>
  async (invocation, { subscription, submitted }) => {
    const onAnswer = listener?.(invocation)
    const results = await publisher.put(subscription.targetArn, {
      origin: { cause: 'forwarding' },
      account: parseArn(subscription.arn).account,
      region: parseArn(subscription.targetArn).region,
      submitted,
      authorize: (bus) => E.sequenceArray(submitted.map((each) => authorizeForward(bus, subscription, each))),
    })
    const answer = answerOfBus(invocation.eventIds, results)
    onAnswer?.(answer)
    return answer
  }
