// Reads the copies that retention keeps of undelivered bus events and of their deliveries, as the records that they were.
import { isIn, type DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/cut.js'
import type { Recorded } from '../../domain/recorded.js'
import { categoryOf, idOf, streams } from '../../domain/streams.js'
import { readDeliveryCopy, readPublishCopy, type Copied, type DeliveryFact } from '../../domain/undelivered/copies.js'
import type { KeptEvent } from '../../domain/undelivered/events.js'
import type { Evidence } from './evidence.js'
import { readOne, readStream, retainedIn, type Revisions, type StreamReader } from './reading.js'

const PUBLISHES_PER_READ = 16

/** Every copy of the buses whose events have been cut. A rebuild starts from these, after the cuts themselves. */
export async function* copiesAfter(
  reader: StreamReader,
  cuts: Iterable<StreamCut>,
): AsyncGenerator<Recorded<KeptEvent>> {
  const busIds = new Set<string>()
  for (const { stream, copiedUndelivered } of cuts) if (copiedUndelivered) busIds.add(idOf(stream))
  for (const busId of busIds)
    for await (const recorded of readStream(reader, streams.undelivered(busId)))
      if (isIn('undelivered', recorded)) yield recorded
}

/** Absent if retention has dropped it. */
const readCopy = async (reader: StreamReader, busId: string, revision: number) => {
  const copy = await readOne(reader, streams.undelivered(busId), revision)
  return copy?.revision === revision ? copy : undefined
}

/** The publishes from that revision on that exist only as copies. It is empty only if there are none. */
const readKeptPublishes = async (evidence: Evidence, stream: string, from: number, limit: number) => {
  const busId = idOf(stream)
  const page: Recorded<DomainEvent>[] = []
  while (page.length === 0) {
    const publishes = evidence.projections.kept
      .publishesFrom(busId, from, Math.min(limit, PUBLISHES_PER_READ))
      .filter(({ revision }) => revision < retainedIn(evidence, stream).from)
    if (publishes.length === 0) break
    for (const { revision, ingestedMs, copyRevision } of publishes) {
      from = revision + 1
      const copy = await readCopy(evidence, busId, copyRevision)
      if (!copy) continue
      const { event } = copy
      // A copy that the caller may not see is a blank, which still has to be found by its original's revision and time.
      page.push(
        event.type === 'BusEventsKept'
          ? readPublishCopy({ ...copy, event })
          : { ...copy, revision, timeMs: ingestedMs },
      )
    }
  }
  return page
}

/** Reads a bus's events stream as though its undelivered events had stayed in it. Other streams are read as they are. */
export const withKeptEvents = (evidence: Evidence): StreamReader => ({
  async read(stream, from, limit) {
    if (categoryOf(stream) !== 'events') return evidence.read(stream, from, limit)
    for (;;) {
      const cutBefore = retainedIn(evidence, stream).from
      const kept = from < cutBefore ? await readKeptPublishes(evidence, stream, from, limit) : []
      if (kept.length > 0) return kept
      const page = await evidence.read(stream, Math.max(from, cutBefore), limit)
      // Retention may have moved some of them meanwhile.
      if (retainedIn(evidence, stream).from === cutBefore) return page
    }
  },
})

/** The revisions of a stream that `withKeptEvents` can have records for. */
export const storedIn = (evidence: Evidence, stream: string): Revisions => {
  const retained = retainedIn(evidence, stream)
  const [first] = categoryOf(stream) === 'events' ? evidence.projections.kept.publishesFrom(idOf(stream), 0, 1) : []
  return { ...retained, from: Math.min(retained.from, first?.revision ?? Infinity) }
}

/** Absent if retention has dropped the copy, or the caller may not see it. */
export const readKeptDelivery = async (
  evidence: Evidence,
  busId: string,
  revision: number,
): Promise<Copied<DeliveryFact> | undefined> => {
  const copy = await readCopy(evidence, busId, revision)
  return copy?.event.type === 'DeliveryRecordKept' ? readDeliveryCopy({ ...copy, event: copy.event }) : undefined
}

/** Once the record of a bus event's matches is dropped, only the subscribers that it is kept for can be spoken of. */
export const isKnownFor = ({ projections }: Evidence, busId: string, subscriberId: string, sequence: number): boolean =>
  sequence >= projections.streams.cutOf(streams.deliveries(busId)).matchedBeforeSequence ||
  projections.kept.deliveryOf(subscriberId, sequence) !== undefined
