// An index of each bus's undelivered stream, where retention keeps copies of undelivered events and of their records.
import type { StreamCut } from '../domain/cut.js'
import { groupOf } from '../domain/publishing/bus-event.js'
import type { Recorded } from '../domain/recorded.js'
import { idOf } from '../domain/streams.js'
import { readPublishCopy } from '../domain/undelivered/copies.js'
import type { BusEventsKept, KeptEvent } from '../domain/undelivered/events.js'
import { deleteOldest, entriesOf, valuesOf, type Tables } from './tables.js'
import { createTally } from './tally.js'

/** One record of an undelivered stream. */
export interface Copy {
  readonly revision: number
  readonly type: KeptEvent['type']
  readonly originalRevision: number
  readonly bytes: number
}

/** Where the copy of a publish is. */
export interface KeptPublish {
  readonly revision: number
  readonly ingestedMs: number
  readonly copyRevision: number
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

/** Stands for a record's body, hash and indexes, whose sizes depend on the store. */
const BYTES_PER_RECORD = 700

export const createKept = (tables: Tables) => {
  const copies = (busId: string) => tables.dense<Copy>(`copies/${busId}`)
  const publishes = (busId: string) => tables.paged<number, KeptPublish>(`kept-publishes/${busId}`)
  const keptFor = (subscriberId: string) => tables.dense<KeptDelivery>(`kept-for/${subscriberId}`)
  /** By bus and type of copy. */
  const lastCopies = tables.resident<string, Copy>('last-copies')
  const bytes = createTally(tables.resident('kept-bytes'))
  const evictions = tables.resident<string, Evictions>('evictions')

  const keepPublish = (recorded: Recorded<BusEventsKept>): void => {
    const { original, account, sequences } = recorded.event
    const { revision, timeMs: ingestedMs } = original
    publishes(idOf(recorded.stream)).set(revision, { revision, ingestedMs, copyRevision: recorded.revision })
    const entries = recorded.event.keptFor.some(({ isFifo }) => isFifo) ? readPublishCopy(recorded).event.entries : []
    for (const each of recorded.event.keptFor)
      for (const sequence of each.sequences) {
        const entry = each.isFifo ? entries[sequences.indexOf(sequence)] : undefined
        keptFor(each.subscriberId).set(sequence, {
          ingestedMs,
          group: (entry && groupOf({ account, entry })) ?? undefined,
        })
      }
  }

  return {
    /** Returns false if the record has been applied before, as a rebuild does with those that it starts from. */
    apply(recorded: Recorded<KeptEvent>): boolean {
      const { event, revision } = recorded
      const busId = idOf(recorded.stream)
      if (copies(busId).get(revision)) return false
      const copy = {
        revision,
        type: event.type,
        originalRevision: event.original.revision,
        bytes: event.payloads.reduce((sum, { length }) => sum + length, BYTES_PER_RECORD),
      }
      copies(busId).set(revision, copy)
      const key = `${busId} ${event.type}`
      if (revision > (lastCopies.get(key)?.revision ?? -1)) lastCopies.set(key, copy)
      bytes.add(busId, copy.bytes)
      if (event.type === 'BusEventsKept') keepPublish({ ...recorded, event })
      return true
    },

    cut({ stream, beforeRevision, released }: StreamCut, subscriberIds: readonly string[]): void {
      const busId = idOf(stream)
      for (const [revision, copy] of entriesOf(copies(busId), { below: beforeRevision })) {
        copies(busId).delete(revision)
        bytes.add(busId, -copy.bytes)
        if (copy.type === 'BusEventsKept') publishes(busId).delete(copy.originalRevision)
        if (lastCopies.get(`${busId} ${copy.type}`)?.revision === revision) lastCopies.delete(`${busId} ${copy.type}`)
      }
      const { beforeSequence = 0, evicted } = released ?? {}
      for (const id of subscriberIds) deleteOldest(keptFor(id), { below: beforeSequence })
      if (!evicted) return
      const { atMs: lastMs, bytesMax, counts } = evicted
      for (const [id, count] of counts)
        evictions.set(id, { count: count + (evictions.get(id)?.count ?? 0), lastMs, bytesMax })
    },

    /** Oldest first. */
    copiesOf: (busId: string) => entriesOf(copies(busId)),
    /** Records of the original stream before this revision have been copied, if they were to be. */
    copiedBeforeRevision: (busId: string, type: KeptEvent['type']): number =>
      (lastCopies.get(`${busId} ${type}`)?.originalRevision ?? -1) + 1,
    publishAt: (busId: string, revision: number) => publishes(busId).get(revision),
    publishesFrom: (busId: string, from: number, limit: number) => valuesOf(publishes(busId), { from, limit }),
    /** Absent unless the bus event is kept for that subscriber. */
    deliveryOf: (subscriberId: string, sequence: number) => keptFor(subscriberId).get(sequence),
    bytesOf: bytes.of,
    evictionsOf: (subscriberId: string) => evictions.get(subscriberId),
  }
}

export type Kept = ReturnType<typeof createKept>
