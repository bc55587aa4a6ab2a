import type { SubscriberObserved } from '../../../domain/aws-import/events.js'
import { isIn } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { SubscriberChange } from '../../../domain/aggregates/subscriber/events.js'
import { evolve, type Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { readStream } from '../../ledger/read-stream.js'

/** A subscriber as one call left it, or as one imported Describe showed it. */
export interface SubscriptionRevision {
  readonly subscriber: Subscriber
  /** The call's last record, whose revision is the one that the deliveries stream names. */
  readonly last: RecordedEvent<SubscriberChange | SubscriberObserved>
  readonly events: readonly (SubscriberChange | SubscriberObserved)[]
}

export const observedSubscriber = (observed: SubscriberObserved, importedMs: number): Subscriber => {
  const { described, revoked, createdMs = importedMs, modifiedMs = createdMs } = observed
  return { ...evolve(undefined, described, createdMs), revoked, modifiedMs }
}

/** Oldest first. */
export async function* subscriptionRevisionsOf(
  context: QueryContext,
  known: ResourceEntry,
): AsyncGenerator<SubscriptionRevision> {
  const below = context.projections.streams.headOf(known.stream).revision + 1
  let subscriber: Subscriber | undefined
  let events: SubscriptionRevision['events'][number][] = []
  for await (const recorded of readStream(context, known.stream, { below })) {
    if (isIn('subscriber', recorded)) subscriber = evolve(subscriber, recorded.event, recorded.timeMs)
    else if (isIn('observed', recorded)) subscriber = observedSubscriber(recorded.event, recorded.timeMs)
    else continue
    events.push(recorded.event)
    if (!recorded.endsAppend) continue
    yield { subscriber, last: recorded, events }
    events = []
  }
}

/** As it is now, or was when deleted or last described. */
export const latestOf = async (context: QueryContext, known: ResourceEntry): Promise<Subscriber> => {
  let latest = context.projections.subscribers.byId(known.id)
  if (!latest) for await (const { subscriber } of subscriptionRevisionsOf(context, known)) latest = subscriber
  if (!latest) throw new Error(`The stream ${known.stream} is empty`)
  return latest
}
