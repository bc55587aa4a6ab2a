import { groupOf } from '../../domain/publishing/bus-event.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { readCopiedPublish } from '../../domain/undelivered/copies.js'
import type { BusEventsKept, KeptFor } from '../../domain/undelivered/events.js'
import { entriesOf, valuesOf, type Tables } from '../tables/tables.js'
import { createCounter } from '../tables/counter.js'
import { projection } from '../projection.js'

/** One record of an undelivered stream. A later copy of the same publish replaces it. */
export interface Copy {
  readonly publishRevision: number
  readonly bytes: number
}

/** A publish that has undelivered bus events, and its latest copy. */
export interface KeptPublish {
  readonly revision: number
  readonly ingestedMs: number
  readonly keptFor: readonly KeptFor[]
  readonly deliveriesBefore: number
  readonly copyRevision: number
  readonly bytes: number
}

/** What a redrive needs to know of a kept bus event. */
export interface KeptDelivery {
  readonly ingestedMs: number
  readonly group?: string
}

/** How many of a subscriber's undelivered bus events the size limit has taken, and when it last did. */
export interface Evictions {
  readonly count: number
  readonly lastMs: number
  readonly bytesMax: number
}

/** An allowance for a record's body, hash and indexes, whose sizes depend on the store. */
const BYTES_PER_RECORD = 700

/**
 * Indexes each bus's undelivered stream, where retention keeps copies of undelivered bus events. `onReleased` is called
 * for each publish whose latest copy a truncation drops.
 */
export const createKept = (tables: Tables, onReleased: (busId: string, publish: KeptPublish) => void) => {
  const copies = (busId: string) => tables.dense<Copy>(`copies/${busId}`)
  const publishes = (busId: string) => tables.paged<number, KeptPublish>(`kept-publishes/${busId}`)
  const deliveries = (subscriberId: string) => tables.dense<KeptDelivery>(`kept-for/${subscriberId}`)
  const storedBytes = createCounter(tables.resident('stored-copy-bytes'))
  const latestBytes = createCounter(tables.resident('latest-copy-bytes'))
  const evictions = tables.resident<string, Evictions>('evictions')

  const keepDeliveries = (recorded: RecordedEvent<BusEventsKept>): void => {
    const { original, account, sequences, keptFor } = recorded.event
    const entries = keptFor.some(({ isFifo }) => isFifo) ? readCopiedPublish(recorded).event.entries : []
    for (const each of keptFor)
      for (const sequence of each.sequences) {
        const entry = each.isFifo ? entries[sequences.indexOf(sequence)] : undefined
        const group = (entry && groupOf({ account, entry })) ?? undefined
        deliveries(each.subscriberId).set(sequence, { ingestedMs: original.timeMs, group })
      }
  }

  const addCopy = (recorded: RecordedEvent<BusEventsKept>): void => {
    const { original, keptFor, deliveriesBefore, payloads } = recorded.event
    const [busId, copyRevision] = [idOf(recorded.stream), recorded.revision]
    // A rebuild starts from the copies, and then reads them again in their place.
    if (copies(busId).get(copyRevision)) return
    const { revision, timeMs: ingestedMs } = original
    const bytes = payloads.reduce((sum, { length }) => sum + length, BYTES_PER_RECORD)
    const replaced = publishes(busId).get(revision)
    copies(busId).set(copyRevision, { publishRevision: revision, bytes })
    publishes(busId).set(revision, { revision, ingestedMs, keptFor, deliveriesBefore, copyRevision, bytes })
    storedBytes.add(busId, bytes)
    latestBytes.add(busId, bytes - (replaced?.bytes ?? 0))
    if (!replaced) keepDeliveries(recorded)
  }

  return projection({
    name: 'kept',

    on: { undelivered: addCopy },
    startFromCopy: addCopy,

    truncate({ stream, category, beforeRevision, evicted }) {
      if (category !== 'undelivered') return
      const busId = idOf(stream)
      for (const [revision, { publishRevision, bytes }] of entriesOf(copies(busId), { below: beforeRevision })) {
        copies(busId).delete(revision)
        storedBytes.add(busId, -bytes)
        const publish = publishes(busId).get(publishRevision)
        if (publish?.copyRevision !== revision) continue
        publishes(busId).delete(publishRevision)
        latestBytes.add(busId, -bytes)
        for (const { subscriberId, sequences } of publish.keptFor)
          for (const sequence of sequences) deliveries(subscriberId).delete(sequence)
        onReleased(busId, publish)
      }
      if (!evicted) return
      const { atMs: lastMs, bytesMax, counts } = evicted
      for (const [id, count] of counts)
        evictions.set(id, { count: count + (evictions.get(id)?.count ?? 0), lastMs, bytesMax })
    },

    /** Yields a bus's copies in order of revision. */
    copiesOf: (busId: string) => entriesOf(copies(busId)),
    publishAt: (busId: string, revision: number) => publishes(busId).get(revision),
    publishesFrom: (busId: string, from: number, limit: number) => valuesOf(publishes(busId), { from, limit }),
    /** Returns `undefined` unless the bus event is kept for that subscriber. */
    deliveryOf: (subscriberId: string, sequence: number) => deliveries(subscriberId).get(sequence),
    /** These return the size of all the copies in the stream, and of those that have not been replaced. */
    bytesOf: storedBytes.of,
    latestBytesOf: latestBytes.of,
    evictionsOf: (subscriberId: string) => evictions.get(subscriberId),
  })
}

export type Kept = ReturnType<typeof createKept>
