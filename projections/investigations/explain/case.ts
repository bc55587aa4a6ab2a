// All that explaining one bus event needs which is the same for every subscriber, so is read once.
import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import type { DeliveryEvent } from '../../../domain/delivery/events.js'
import type { BusEvent } from '../../../domain/publishing/bus-event.js'
import type { Recorded } from '../../../domain/recorded.js'
import type { ServerEvent } from '../../../domain/server/events.js'
import { streams } from '../../../domain/streams.js'
import type { Known } from '../../directory.js'
import type { Evidence } from '../evidence.js'
import type { Located } from '../locate.js'
import { queuesAt, type Queue } from '../queues.js'
import { readRange, retainedIn, revisionAtTime } from '../reading.js'
import { createBodies } from './bodies.js'
import { examinerOf } from './misses.js'
import { horizonOf, type Horizon } from './reach.js'
import { deliveriesIn, readDelivery } from './verdicts.js'

export interface Case {
  readonly evidence: Evidence
  readonly bus: Known
  readonly busEvent: BusEvent
  /** The record that holds it. */
  readonly published: Recorded<DomainEvent>
  readonly horizon: Horizon
  /** The records of each subscriber's delivery of it, in order. */
  readonly deliveries: ReadonlyMap<string, readonly Recorded<DeliveryEvent>[]>
  /** The tries at writing a dead letter, by any subscriber, that may tell of it. */
  readonly letterWrites: readonly Recorded<DeliveryEvent>[]
  /** What has happened to the server since it was published. */
  readonly outages: readonly Recorded<ServerEvent>[]
  readonly examine: ReturnType<typeof examinerOf>
  readonly bodies: ReturnType<typeof createBodies>
  /** The history of a destination or a connection, which many subscribers may share. */
  historyOf(known: Known): Promise<Recorded<DomainEvent>[]>
  queuesAt(destinationArn: string): readonly Queue[]
}

const deliveriesOf = async (evidence: Evidence, { bus, busEvent: { sequence } }: Located) => {
  const deliveries = new Map<string, Recorded<DeliveryEvent>[]>()
  const letterWrites: Recorded<DeliveryEvent>[] = []
  const revisions = evidence.projections.trail.deliveriesMentioning(bus.id, sequence)
  for (const [done, revision] of revisions.entries()) {
    evidence.progress(done, revisions.length)
    const recorded = await readDelivery(evidence, bus.id, revision)
    if (!recorded) continue
    if ('writes' in recorded.event) letterWrites.push(recorded)
    for (const { subscriberId, sequences } of deliveriesIn(recorded.event))
      if (sequences.includes(sequence))
        deliveries.set(subscriberId, [...(deliveries.get(subscriberId) ?? []), recorded])
  }
  return { deliveries, letterWrites }
}

export const openCase = async (
  evidence: Evidence,
  located: Located,
  published: Recorded<DomainEvent>,
): Promise<Case> => {
  const horizon = horizonOf(evidence, located.bus.id)
  const { deliveries, letterWrites } = await deliveriesOf(evidence, located)
  const server = retainedIn(evidence, streams.server)
  const from = await revisionAtTime(evidence, streams.server, server, published.timeMs)
  const outages = (await readRange(evidence, streams.server, { ...server, from })).filter((each) =>
    isIn('server', each),
  )
  const histories = new Map<string, Promise<Recorded<DomainEvent>[]>>()
  const queues = new Map<string, Queue[]>()
  return {
    evidence,
    ...located,
    published,
    horizon,
    deliveries,
    letterWrites,
    outages,
    examine: examinerOf(located.busEvent),
    bodies: createBodies(located.busEvent),
    historyOf({ id, stream, fromRevision, throughRevision = Infinity }) {
      const history =
        histories.get(id) ?? readRange(evidence, stream, { from: fromRevision, below: throughRevision + 1 })
      histories.set(id, history)
      return history
    },
    queuesAt(destinationArn) {
      const found = queues.get(destinationArn) ?? queuesAt(evidence, destinationArn)
      queues.set(destinationArn, found)
      return found
    },
  }
}
