import type { Subscription, SubscriptionSource } from '../../domain/delivery/subscription.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Tables } from '../tables/tables.js'
import type { Deliveries } from './deliveries.js'

/** The subscriptions of an aggregate, as of the last domain event that was told to delivery. */
interface Revised {
  readonly revision: number
  readonly ids: readonly string[]
}

/** The subscriptions of every kind of owner, as their latest revisions leave them, whether or not those have applied. */
export const createSubscriptions = (
  tables: Tables,
  deliveries: Deliveries,
  nextSequenceOf: (busId: string) => number,
) => {
  const revisedByStream = tables.paged<string, Revised>('revised-subscriptions')

  /** Returns `undefined` for a subscription that has been withdrawn. */
  const byId = (id: string): Subscription | undefined => {
    const latest = deliveries.pendingRevisionsOf(id).at(-1)?.subscription ?? deliveries.appliedSubscription(id)
    return latest?.state === 'withdrawn' ? undefined : latest
  }

  return {
    /** Tells delivery of a domain event of an aggregate that has subscriptions. `state` is the aggregate after it. */
    noteChange<State, Event>(source: SubscriptionSource<State, Event>, recorded: RecordedEvent<Event>, state: State) {
      deliveries.noteChange(source, recorded, state, nextSequenceOf)
      if (!recorded.endsAppend) return
      const ids = source.subscriptionsOf(state).map(({ id }) => id)
      revisedByStream.set(recorded.stream, { revision: recorded.revision, ids })
    },

    /** Returns the ids of the subscriptions that got a new revision from the append that this record ends. */
    revisedBy({ stream, revision }: RecordedEvent<unknown>): readonly string[] {
      const revised = revisedByStream.get(stream)
      return revised?.revision === revision ? revised.ids : []
    },

    byId,
    all: (): Subscription[] => deliveries.subscriberIds().flatMap((id) => byId(id) ?? []),
  }
}
