// Retention copies undelivered bus events, and the records of their deliveries, before it truncates a stream. This file
// reads those copies as though they were the original records.
import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { categoryOf, idOf, streams } from '../../../domain/event-sourcing/streams.js'
import {
  readCopiedFacts,
  readCopiedPublish,
  type Copied,
  type DeliveryFact,
} from '../../../domain/undelivered/copies.js'
import type { BusEventsKept } from '../../../domain/undelivered/events.js'
import type { QueryContext } from '../context/query.js'
import { readOne, readStream, retainedIn, type Revisions, type StreamReader } from '../../ledger/read-stream.js'

const PUBLISHES_PER_READ = 16

/** Yields the copies that were made before those truncations. A rebuild applies them right after the truncations. */
export async function* copiesAfter(
  reader: StreamReader,
  truncations: Iterable<StreamCut>,
): AsyncGenerator<RecordedEvent<BusEventsKept>> {
  const ends = new Map<string, number>()
  for (const { stream, copiesBefore } of truncations)
    if (copiesBefore) ends.set(idOf(stream), Math.max(copiesBefore, ends.get(idOf(stream)) ?? 0))
  for (const [busId, below] of ends)
    for await (const recorded of readStream(reader, streams.undelivered(busId), { below }))
      if (isIn('undelivered', recorded)) yield recorded
}

/** Reads the latest copy of a publish, if it has one. It tries again if compaction moves the copy during the read. */
const latestCopyOf = async (context: QueryContext, busId: string, revision: number) => {
  for (let tried; ;) {
    const [publish] = context.projections.kept.publishesFrom(busId, revision, 1)
    if (publish?.revision !== revision || publish.copyRevision === tried) return undefined
    tried = publish.copyRevision
    const copy = await readOne(context, streams.undelivered(busId), tried)
    if (copy?.revision === tried) return copy
  }
}

/** Reads a page of the publishes that exist only as copies. The page is empty only if there are none from `from` on. */
const readKeptPublishes = async (context: QueryContext, stream: string, from: number, limit: number) => {
  const busId = idOf(stream)
  const page: RecordedEvent<DomainEvent>[] = []
  while (page.length === 0) {
    const publishes = context.projections.kept
      .publishesFrom(busId, from, Math.min(limit, PUBLISHES_PER_READ))
      .filter(({ revision }) => revision < retainedIn(context, stream).from)
    if (publishes.length === 0) break
    for (const { revision, ingestedMs } of publishes) {
      from = revision + 1
      const copy = await latestCopyOf(context, busId, revision)
      if (!copy) continue
      const { event } = copy
      // A copy that the caller may not see is a placeholder, which must still have its original's revision and time.
      page.push(
        event.type === 'BusEventsKept'
          ? readCopiedPublish({ ...copy, event })
          : { ...copy, revision, timeMs: ingestedMs },
      )
    }
  }
  return page
}

/** Reads a bus's events stream as though its undelivered events had stayed in it. Other streams are unchanged. */
export const withKeptEvents = (context: QueryContext): StreamReader => ({
  async read(stream, from, limit) {
    if (categoryOf(stream) !== 'events') return context.read(stream, from, limit)
    for (;;) {
      const cutBefore = retainedIn(context, stream).from
      const kept = from < cutBefore ? await readKeptPublishes(context, stream, from, limit) : []
      if (kept.length > 0) return kept
      const page = await context.read(stream, Math.max(from, cutBefore), limit)
      // Retention may have moved some of them meanwhile.
      if (retainedIn(context, stream).from === cutBefore) return page
    }
  },
})

/** The range of revisions in which `withKeptEvents` can find records. */
export const storedIn = (context: QueryContext, stream: string): Revisions => {
  const retained = retainedIn(context, stream)
  const [first] = categoryOf(stream) === 'events' ? context.projections.kept.publishesFrom(idOf(stream), 0, 1) : []
  return { ...retained, from: Math.min(retained.from, first?.revision ?? Infinity) }
}

/** Reads the copied delivery records of a publish's kept bus events, as far as the caller may see them. */
export const copiedFactsOf = async (
  context: QueryContext,
  busId: string,
  revision: number,
): Promise<Copied<DeliveryFact>[]> => {
  const copy = await latestCopyOf(context, busId, revision)
  return copy && isIn('undelivered', copy) ? readCopiedFacts(copy) : []
}

/**
 * Whether the ledger still knows what became of a bus event for a subscriber. Once the record of its matches is
 * dropped, that is known only for the subscribers that it is kept for.
 */
export const isKnownFor = (
  { projections }: QueryContext,
  busId: string,
  subscriberId: string,
  sequence: number,
): boolean =>
  sequence >= projections.streams.truncationOf(streams.deliveries(busId)).matchedBeforeSequence ||
  projections.kept.deliveryOf(subscriberId, sequence) !== undefined
