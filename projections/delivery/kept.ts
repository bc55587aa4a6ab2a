import type { DeliveriesRedriven } from '../../domain/delivery/events.js'
import { sizeOf } from '../../domain/event-sourcing/erased.js'
import { groupOf } from '../../domain/publishing/bus-event.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { revisionOf } from '../../domain/publishing/sequence.js'
import { readCopiedPublish } from '../../domain/undelivered/copies.js'
import type { BusEventsKept, KeptFor } from '../../domain/undelivered/events.js'
import { deleteOldest, entriesOf, valuesOf, type Tables } from '../tables/tables.js'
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

/** A bus event that a redrive gave to the replacement of the subscriber that it had failed for. */
interface Inherited extends KeptDelivery {
  readonly subscriberId: string
  readonly sequence: number
}

/** Merges the entries of each subscriber, and sorts them, so that the order in which they came makes no difference. */
const merged = (all: readonly KeptFor[]): KeptFor[] => {
  const bySubscriber = new Map<string, KeptFor>()
  for (const { subscriberId, sequences, isFifo } of all) {
    const known = bySubscriber.get(subscriberId)
    bySubscriber.set(subscriberId, {
      subscriberId,
      sequences: [...new Set([...(known?.sequences ?? []), ...sequences])].sort((a, b) => a - b),
      isFifo: isFifo || known?.isFifo === true,
    })
  }
  return [...bySubscriber.values()].sort((a, b) => (a.subscriberId < b.subscriberId ? -1 : 1))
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
  /** By publish, until it leaves its stream. Retention may be writing a copy that does not know of the redrive. */
  const inherited = (busId: string) => tables.paged<number, readonly Inherited[]>(`inherited/${busId}`)
  const retainedFrom = tables.resident<string, number>('kept-retained-from')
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

  /** Keeps for their new subscribers those of the inherited bus events that the publish's copy holds. */
  const keepInherited = (busId: string, revision: number, all: readonly Inherited[]): void => {
    const publish = publishes(busId).get(revision)
    if (!publish || all.length === 0) return
    const held = new Set(publish.keptFor.flatMap(({ sequences }) => sequences))
    const keptFor = [...publish.keptFor]
    for (const { subscriberId, sequence, ingestedMs, group } of all.filter(({ sequence }) => held.has(sequence))) {
      deliveries(subscriberId).set(sequence, { ingestedMs, group })
      keptFor.push({ subscriberId, sequences: [sequence], isFifo: group !== undefined })
    }
    publishes(busId).set(revision, { ...publish, keptFor: merged(keptFor) })
  }

  const inherit = (busId: string, { subscriberId, matches }: DeliveriesRedriven): void => {
    const byPublish = new Map<number, Inherited[]>()
    for (const { sequences, groups, ingestedMs } of matches)
      sequences.forEach((sequence, index) => {
        const one = { subscriberId, sequence, ingestedMs, group: groups?.[index] ?? undefined }
        if (!byPublish.get(revisionOf(sequence))?.push(one)) byPublish.set(revisionOf(sequence), [one])
      })
    for (const [revision, all] of byPublish) {
      keepInherited(busId, revision, all)
      if (revision >= (retainedFrom.get(busId) ?? 0))
        inherited(busId).set(revision, [...(inherited(busId).get(revision) ?? []), ...all])
    }
  }

  const addCopy = (recorded: RecordedEvent<BusEventsKept>): void => {
    const { original, deliveriesBefore, payloads } = recorded.event
    const [busId, copyRevision] = [idOf(recorded.stream), recorded.revision]
    // A rebuild starts from the copies, and then reads them again in their place.
    if (copies(busId).get(copyRevision)) return
    const { revision, timeMs: ingestedMs } = original
    const bytes = BYTES_PER_RECORD + (recorded.event.bytes ?? payloads.reduce((sum, each) => sum + sizeOf(each), 0))
    const replaced = publishes(busId).get(revision)
    const keptFor = merged([...(replaced?.keptFor ?? []), ...recorded.event.keptFor])
    copies(busId).set(copyRevision, { publishRevision: revision, bytes })
    publishes(busId).set(revision, { revision, ingestedMs, keptFor, deliveriesBefore, copyRevision, bytes })
    storedBytes.add(busId, bytes)
    latestBytes.add(busId, bytes - (replaced?.bytes ?? 0))
    keepDeliveries(recorded)
    keepInherited(busId, revision, inherited(busId).get(revision) ?? [])
  }

  const eraseGroup = (busId: string, sequence: number): void => {
    for (const { subscriberId } of publishes(busId).get(revisionOf(sequence))?.keptFor ?? []) {
      const delivery = deliveries(subscriberId).get(sequence)
      if (delivery?.group !== undefined) deliveries(subscriberId).set(sequence, { ingestedMs: delivery.ingestedMs })
    }
    const all = inherited(busId).get(revisionOf(sequence))
    const withoutGroup = (one: Inherited) => (one.sequence === sequence ? { ...one, group: undefined } : one)
    if (all) inherited(busId).set(revisionOf(sequence), all.map(withoutGroup))
  }

  return projection({
    name: 'kept',

    on: {
      undelivered: addCopy,
      erasures({ event, stream }) {
        if (event.type === 'BusEventsErased') for (const sequence of event.sequences) eraseGroup(idOf(stream), sequence)
      },
      deliveries({ event, stream }) {
        if (event.type === 'DeliveriesRedriven' && event.inheritedFrom !== undefined) inherit(idOf(stream), event)
      },
    },
    startFromCopy: addCopy,

    truncate({ stream, category, beforeRevision, evicted }) {
      const busId = idOf(stream)
      if (category === 'events') {
        retainedFrom.set(busId, beforeRevision)
        deleteOldest(inherited(busId), { below: beforeRevision })
      }
      if (category !== 'undelivered') return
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
