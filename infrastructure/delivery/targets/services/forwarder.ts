import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../../../domain/aws/arn.js'
import type { PolicyResource } from '../../../../domain/policy/authorize.js'
import type { Submitted } from '../../../../domain/publishing/submission.js'
import type { Subscription } from '../../../../domain/delivery/subscription.js'
import { answerOfBus, authorizeForward } from '../../../../domain/targets/forwarding.js'
import type { Answer, FullAnswer, Invocation } from '../../../../domain/targets/invocation.js'
import { classicCommands } from '../../../runtime/classic-commands.js'
import type { Context } from '../../../runtime/context.js'
import type { Publisher } from '../../../runtime/publisher.js'

/** Observes forwarding. It is called as a call leaves, and the function that it returns receives the answer, if any. */
export type ForwardListener = (invocation: Invocation) => (answer: Answer) => void

/** The entries to publish on the target bus, and the subscription that sends them. */
export interface ForwardRequest {
  readonly subscription: Subscription
  readonly submitted: readonly Submitted[]
}

/** Publishes to other buses of this ledger. */
export interface Forwarder {
  /** Whether the ledger has recorded a classic bus of that ARN. A default bus is recorded at its first write. */
  hasClassicBus(arn: string): boolean
  /** Rejects if the ledger cannot be written. */
  forward(invocation: Invocation, forwardRequest: ForwardRequest): Promise<FullAnswer>
}

export const createForwarder = (context: Context, publisher: Publisher, listener?: ForwardListener): Forwarder => {
  const { recordedBus } = classicCommands(context)

  const publish = async ({ targetType, targetArn }: Invocation, { subscription, submitted }: ForwardRequest) => {
    const put = {
      origin: { cause: 'forwarding' } as const,
      account: parseArn(subscription.arn).account,
      region: parseArn(targetArn).region,
      submitted,
      authorize: (bus: PolicyResource) =>
        E.sequenceArray(submitted.map((each) => authorizeForward(bus, subscription, each))),
    }
    if (targetType === 'custom-bus') return publisher.put(targetArn, put)
    const bus = E.tap(await recordedBus(targetArn), put.authorize)
    return E.isLeft(bus) ? bus : publisher.append(bus.right.id, put)
  }

  return {
    hasClassicBus: (arn) => context.projections.classicBuses.byArn(arn) !== undefined,
    async forward(invocation, forwardRequest) {
      const onAnswer = listener?.(invocation)
      const answer = answerOfBus(invocation.eventIds, await publish(invocation, forwardRequest))
      onAnswer?.(answer)
      return answer
    },
  }
}
