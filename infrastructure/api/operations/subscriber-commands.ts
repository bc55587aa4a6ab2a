// The shell around the subscriber's decider, and the one command that the server gives by itself.
import { parseResourceArn } from '../../../domain/aws/arn.js'
import type { EventMetadata } from '../../../domain/event-sourcing/recorded.js'
import type { Result } from '../../../domain/event-sourcing/refusal.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { decide, type SubscriberCommand } from '../../../domain/aggregates/subscriber/decide.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { evolve, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Context } from '../../runtime/context.js'
import { execute, type Execution } from '../../runtime/execute.js'
import { runWhenDue } from './when-due.js'

export type SubscriberExecution = Execution<Subscriber, SubscriberChange>

/** All of an execution on an existing subscriber but the decision. With no caller, the server acts as its owner. */
export const onSubscriber = (
  context: Context,
  origin: EventMetadata,
  arn: string,
): Omit<SubscriberExecution, 'decide'> => ({
  stream: streams.subscriber(parseResourceArn(arn).id),
  load: () => context.projections.subscribers.byArn(arn, origin.caller ?? parseResourceArn(arn)),
  evolve,
})

export const commandSubscriber = (
  context: Context,
  origin: EventMetadata,
  arn: string,
  command: SubscriberCommand,
): Promise<Result<Subscriber>> =>
  execute(context, origin, {
    ...onSubscriber(context, origin, arn),
    decide: (subscriber) => decide(command, subscriber),
  })

/** There is no network to set up, so private connectivity to MSK takes as long as a bus's transitions do. */
export const finishProvisioning = async (context: Context, subscriber: Subscriber): Promise<void> => {
  if (!subscriber.provisioning) return
  await runWhenDue(
    context,
    subscriber.createdMs + context.settings.busTransitionMs,
    `provisioning ${subscriber.arn}`,
    () => commandSubscriber(context, { cause: 'Provisioning' }, subscriber.arn, { type: 'FinishProvisioning' }),
  )
}
