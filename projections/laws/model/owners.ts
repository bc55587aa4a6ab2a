// This is the only part of the reference model that knows an aggregate. A new owner of subscriptions needs a row here.
import type { PipeChange } from '../../../domain/aggregates/pipe/events.js'
import { evolve as evolvePipe, type Pipe } from '../../../domain/aggregates/pipe/state.js'
import { pipeSource } from '../../../domain/aggregates/pipe/subscriptions.js'
import type { RuleChange } from '../../../domain/aggregates/rule/events.js'
import { evolve as evolveRule, type Rule } from '../../../domain/aggregates/rule/state.js'
import { ruleSource } from '../../../domain/aggregates/rule/subscriptions.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { evolve as evolveSubscriber, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import { subscriberSource } from '../../../domain/aggregates/subscriber/subscriptions.js'
import { isIn, type Category, type DomainEvent } from '../../../domain/catalogue.js'
import type { Subscription, SubscriptionSource } from '../../../domain/delivery/subscription.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf } from '../../../domain/event-sourcing/streams.js'

interface Owner<State, Event> {
  /** Returns `undefined` once the owner is gone. */
  evolve(state: State | undefined, event: Event, timeMs: number): State | undefined
  readonly source: SubscriptionSource<State, Event>
}

/** By the category of its streams, each aggregate that has subscriptions. */
const OWNERS: Partial<Record<Category, Owner<unknown, DomainEvent>>> = {
  subscriber: { evolve: evolveSubscriber, source: subscriberSource } satisfies Owner<Subscriber, SubscriberChange>,
  rule: { evolve: evolveRule, source: ruleSource } satisfies Owner<Rule, RuleChange>,
  pipe: { evolve: evolvePipe, source: pipeSource } satisfies Owner<Pipe, PipeChange>,
}

/** One accepted call on an owner, which is what the laws in `subscriber/` and `rule/` check. */
export interface AcceptedCall<State = unknown, Event = DomainEvent> {
  readonly before?: State
  readonly after: State
  readonly events: readonly Event[]
}

export type SubscriberCall = AcceptedCall<Subscriber, SubscriberChange>

/** Makes a hook for the calls on subscribers alone. */
export const onSubscriberCall =
  (check: (call: SubscriberCall) => string | undefined) =>
  (call: AcceptedCall, recorded: RecordedEvent<DomainEvent>): string | undefined =>
    isIn('subscriber', recorded) ? check(call as SubscriberCall) : undefined

/** What a call has done so far to one of its owner's subscriptions. */
export interface SubscriptionChange {
  readonly subscription: Subscription
  readonly creates: boolean
  readonly resumesAtLatest: boolean
}

/** Returns a fold of the owners' streams into calls. It gives `undefined` for a record of any other stream. */
export const createOwnerCalls = () => {
  const states = new Map<string, unknown>()
  let begun: { stream: string; before: unknown; events: DomainEvent[]; changed: Map<string, Subscription> } | undefined

  return ({ stream, event, timeMs, endsAppend }: RecordedEvent<DomainEvent>) => {
    const owner = OWNERS[categoryOf(stream) as Category]
    if (!owner) return undefined
    // A damaged ledger may hold only the start of an append.
    if (begun?.stream !== stream) begun = { stream, before: states.get(stream), events: [], changed: new Map() }
    const { before, events, changed } = begun
    if (endsAppend) begun = undefined
    const after = owner.evolve(states.get(stream), event, timeMs)
    states.set(stream, after)
    events.push(event)
    const { source } = owner
    for (const subscription of after ? source.subscriptionsOf(after) : []) changed.set(subscription.id, subscription)
    const changes = [...changed].map(([id, subscription]): SubscriptionChange => ({
      subscription,
      creates: events.some((each) => source.creates(each, id)),
      resumesAtLatest: events.some((each) => source.skipsBacklog(each, id)),
    }))
    return { call: { before, after, events } satisfies AcceptedCall, changes }
  }
}
