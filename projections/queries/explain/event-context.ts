// Reads, once, the facts about a bus event that are the same for every subscriber.
import { isDismissal, isOfDelivery, type DomainEvent } from '../../../domain/catalogue.js'
import type { DeliveryEvent } from '../../../domain/delivery/events.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import type { DeliveriesDismissed } from '../../../domain/undelivered/events.js'
import type { ResourceEntry } from '../../resources/directory.js'
import type { QueryContext } from '../context/query.js'
import { outagesWith, serverRecordsSince, type Outage } from '../history/outages.js'
import type { Located } from '../readers/locate.js'
import { queuesAt, type Queue } from '../readers/target-queues.js'
import { readRange } from '../../ledger/read-stream.js'
import { createBodies } from './bodies.js'
import { createFilterExplainer } from './misses.js'
import { readPositionOf, type ReadPosition } from './why-not-matched.js'
import type { Moment } from './timeline.js'
import { deliveriesIn, factsAbout, type Fact } from './verdicts.js'

export type DeliveryRecord = Fact & RecordedEvent<DeliveryEvent>

export interface EventContext {
  readonly context: QueryContext
  readonly bus: ResourceEntry
  readonly busEvent: BusEvent
  /** The record that holds the bus event. */
  readonly published: RecordedEvent<DomainEvent> & Moment
  readonly readPosition: ReadPosition
  /** The records of the event's delivery, in order, by subscriber id. */
  readonly deliveries: ReadonlyMap<string, readonly DeliveryRecord[]>
  /** The attempts, by any subscriber, to write a dead letter that may include the event. */
  readonly deadLetterWrites: readonly DeliveryRecord[]
  /** The event's dismissals, for any subscriber. */
  readonly dismissals: readonly RecordedEvent<DeliveriesDismissed>[]
  /** The records of the server's stream since the event was published. */
  readonly serverRecords: readonly RecordedEvent<DomainEvent>[]
  readonly outages: readonly Outage[]
  readonly explainFilters: ReturnType<typeof createFilterExplainer>
  readonly bodies: ReturnType<typeof createBodies>
  /** Reads the history of a destination or a connection. It is cached, since many subscribers may share one. */
  historyOf(resource: ResourceEntry): Promise<RecordedEvent<DomainEvent>[]>
  queuesAt(destinationArn: string): readonly Queue[]
}

const deliveriesOf = async (context: QueryContext, { bus, busEvent: { sequence } }: Located) => {
  const deliveries = new Map<string, DeliveryRecord[]>()
  const deadLetterWrites: DeliveryRecord[] = []
  const facts = await factsAbout(context, bus.id, [sequence, sequence])
  const dismissals = facts.filter(isDismissal).filter(({ event }) => event.sequences.includes(sequence))
  for (const recorded of facts) {
    if (!isOfDelivery(recorded)) continue
    if ('writes' in recorded.event) deadLetterWrites.push(recorded)
    for (const { subscriberId, sequences } of deliveriesIn(recorded.event))
      if (sequences.includes(sequence))
        deliveries.set(subscriberId, [...(deliveries.get(subscriberId) ?? []), recorded])
  }
  return { deliveries, deadLetterWrites, dismissals, first: facts[0] }
}

export const readEventContext = async (
  context: QueryContext,
  located: Located,
  publish: EventContext['published'],
): Promise<EventContext> => {
  const readPosition = readPositionOf(context, located.bus.id)
  const { deliveries, deadLetterWrites, dismissals, first } = await deliveriesOf(context, located)
  // A copy of the publish may be later in the ledger than the match that followed it within the millisecond.
  const published = publish.isCopy && first ? { ...publish, position: first.position - 1n } : publish
  const serverRecords = await serverRecordsSince(context, published.timeMs)
  const histories = new Map<string, Promise<RecordedEvent<DomainEvent>[]>>()
  const queues = new Map<string, Queue[]>()
  return {
    context,
    ...located,
    published,
    readPosition,
    deliveries,
    deadLetterWrites,
    dismissals,
    serverRecords,
    outages: await outagesWith(context, serverRecords),
    explainFilters: createFilterExplainer(located.busEvent),
    bodies: createBodies(located.busEvent),
    historyOf({ id, stream, fromRevision, throughRevision = Infinity }) {
      const history =
        histories.get(id) ?? readRange(context, stream, { from: fromRevision, below: throughRevision + 1 })
      histories.set(id, history)
      return history
    },
    queuesAt(destinationArn) {
      const found = queues.get(destinationArn) ?? queuesAt(context, destinationArn)
      queues.set(destinationArn, found)
      return found
    },
  }
}
