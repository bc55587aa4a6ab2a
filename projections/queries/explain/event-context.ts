// All that explaining one bus event needs which is the same for every subscriber, so is read once.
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
import { examinerOf } from './misses.js'
import { horizonOf, type ReadPosition } from './why-not-matched.js'
import type { Moment } from './timeline.js'
import { deliveriesIn, factsAbout, type Fact } from './verdicts.js'

export type DeliveryRecord = Fact & RecordedEvent<DeliveryEvent>

export interface EventContext {
  readonly context: QueryContext
  readonly bus: ResourceEntry
  readonly busEvent: BusEvent
  /** The record that holds it. */
  readonly published: RecordedEvent<DomainEvent> & Moment
  readonly horizon: ReadPosition
  /** The records of each subscriber's delivery of it, in order. */
  readonly deliveries: ReadonlyMap<string, readonly DeliveryRecord[]>
  /** The tries at writing a dead letter, by any subscriber, that may tell of it. */
  readonly letterWrites: readonly DeliveryRecord[]
  /** The dismissals of it, for any subscriber. */
  readonly dismissals: readonly RecordedEvent<DeliveriesDismissed>[]
  /** What has happened to the server since it was published. */
  readonly serverRecords: readonly RecordedEvent<DomainEvent>[]
  readonly outages: readonly Outage[]
  readonly examine: ReturnType<typeof examinerOf>
  readonly bodies: ReturnType<typeof createBodies>
  /** The history of a destination or a connection, which many subscribers may share. */
  historyOf(resource: ResourceEntry): Promise<RecordedEvent<DomainEvent>[]>
  queuesAt(destinationArn: string): readonly Queue[]
}

const deliveriesOf = async (context: QueryContext, { bus, busEvent: { sequence } }: Located) => {
  const deliveries = new Map<string, DeliveryRecord[]>()
  const letterWrites: DeliveryRecord[] = []
  const facts = await factsAbout(context, bus.id, [sequence, sequence])
  const dismissals = facts.filter(isDismissal).filter(({ event }) => event.sequences.includes(sequence))
  for (const recorded of facts) {
    if (!isOfDelivery(recorded)) continue
    if ('writes' in recorded.event) letterWrites.push(recorded)
    for (const { subscriberId, sequences } of deliveriesIn(recorded.event))
      if (sequences.includes(sequence))
        deliveries.set(subscriberId, [...(deliveries.get(subscriberId) ?? []), recorded])
  }
  return { deliveries, letterWrites, dismissals, first: facts[0] }
}

export const readEventContext = async (
  context: QueryContext,
  located: Located,
  publish: EventContext['published'],
): Promise<EventContext> => {
  const horizon = horizonOf(context, located.bus.id)
  const { deliveries, letterWrites, dismissals, first } = await deliveriesOf(context, located)
  // A copy of the publish may be later in the ledger than the match that followed it within the millisecond.
  const published = publish.isCopy && first ? { ...publish, position: first.position - 1n } : publish
  const serverRecords = await serverRecordsSince(context, published.timeMs)
  const histories = new Map<string, Promise<RecordedEvent<DomainEvent>[]>>()
  const queues = new Map<string, Queue[]>()
  return {
    context,
    ...located,
    published,
    horizon,
    deliveries,
    letterWrites,
    dismissals,
    serverRecords,
    outages: await outagesWith(context, serverRecords),
    examine: examinerOf(located.busEvent),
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
