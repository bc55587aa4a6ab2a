import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { evolve, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { subscriberSource } from '../../../domain/aggregates/subscriber/subscriptions.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'

/** One accepted call on a subscriber, which is what the laws in `subscriber/` check. */
export interface AcceptedCall {
  readonly before?: Subscriber
  readonly subscriber: Subscriber
  readonly events: readonly SubscriberChange[]
}

/** Returns a fold of subscribers' streams into calls. It is the only part of the model that knows an aggregate. */
export const createSubscriberCalls = () => {
  const subscribers = new Map<string, Subscriber>()
  let begun: { stream: string; before?: Subscriber; events: SubscriberChange[] } | undefined

  return ({ stream, event, timeMs, endsAppend }: RecordedEvent<SubscriberChange>) => {
    // A damaged ledger may hold only the start of an append.
    if (begun?.stream !== stream) begun = { stream, before: subscribers.get(stream), events: [] }
    const { before, events } = begun
    const subscriber = evolve(subscribers.get(stream), event, timeMs)
    subscribers.set(stream, subscriber)
    events.push(event)
    if (endsAppend) begun = undefined
    return {
      call: { before, subscriber, events } satisfies AcceptedCall,
      subscriptions: subscriberSource.subscriptionsOf(subscriber),
      creates: !before,
      resumesAtLatest: events.some((each) => each.type === 'SubscriberResumed' && each.position === 'LATEST'),
    }
  }
}
