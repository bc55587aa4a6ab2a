import type { ErrorCode } from '../../domain/targets/attempt-result.js'
import type { DeliveriesEnded } from '../../domain/delivery/events.js'
import type { Delivery } from '../../domain/delivery/view.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import { idOf, streams as streamNames } from '../../domain/event-sourcing/streams.js'
import { readCopiedFacts, sequencesOfFact } from '../../domain/undelivered/copies.js'
import type { Erasures } from './erasures.js'
import type { Kept } from './kept.js'
import type { StreamHeads } from '../ledger/stream-heads.js'
import { entriesOf, valuesOf, type Range, type Tables } from '../tables/tables.js'
import { createCounter } from '../tables/counter.js'
import type { Directory } from '../resources/directory.js'
import { projection } from '../projection.js'

/** The ends that nobody chose. They leave a bus event undelivered, and its subscriber failing. */
export const FAILED_ENDS = ['dead-lettered', 'dropped', 'expired'] as const
export const REDRIVABLE_ENDS = [...FAILED_ENDS, 'skipped'] as const

export interface RedrivableDelivery extends Pick<Delivery, 'sequence' | 'ingestedMs' | 'group'> {
  readonly end: (typeof REDRIVABLE_ENDS)[number]
  readonly code?: ErrorCode
  readonly endedMs: number
}

export const isFailure = ({ end }: Pick<RedrivableDelivery, 'end'>): boolean => end !== 'skipped'

/**
 * Tracks the deliveries that a redrive could open again: they failed or were skipped, and their bus events are
 * retained.
 */
export const createRedrivableDeliveries = (
  tables: Tables,
  streams: StreamHeads,
  directory: Directory,
  kept: Kept,
  erasures: Erasures,
) => {
  const tableOf = (subscriberId: string) => tables.dense<RedrivableDelivery>(`bad-ends/${subscriberId}`)
  const failures = createCounter(tables.resident('failure-counts'))

  /** Removes deliveries that were redriven or dismissed, or whose bus events have gone. */
  const remove = (subscriberId: string, sequences: readonly number[]): void => {
    for (const sequence of sequences) {
      const redrivable = tableOf(subscriberId).get(sequence)
      if (!redrivable) continue
      tableOf(subscriberId).delete(sequence)
      if (isFailure(redrivable)) failures.add(subscriberId, -1)
    }
  }

  /** Adds a delivery that has ended. `delivery` is absent in a rebuild if retention has dropped its match. */
  const note = (
    busId: string,
    sequence: number,
    delivery: Delivery | undefined,
    ended: DeliveriesEnded,
    endedMs: number,
  ): void => {
    const { subscriberId, end, code } = ended
    const isDropped = revisionOf(sequence) < streams.truncationOf(streamNames.busEvents(busId)).beforeRevision
    const known = isDropped ? kept.deliveryOf(subscriberId, sequence) : delivery
    if (!known || end === 'abandoned' || end === 'returned' || end === 'erased') return
    if (erasures.isErased(busId, sequence)) return
    const { ingestedMs, group } = known
    tableOf(subscriberId).set(sequence, { sequence, ingestedMs, group, end, code, endedMs })
    if (isFailure({ end })) failures.add(subscriberId, 1)
  }

  /** Removes the deliveries of the publishes in that range of revisions, unless their bus events have a copy. */
  const forgetPublishes = (subscriberId: string, from: number, below: number): void => {
    for (const [sequence] of entriesOf(tableOf(subscriberId), { from: sequenceAt(from), below: sequenceAt(below) }))
      if (!kept.deliveryOf(subscriberId, sequence)) remove(subscriberId, [sequence])
  }

  return projection({
    name: 'redrivable-deliveries',

    on: {
      deliveries({ event }) {
        if (event.type === 'DeliveriesDismissed') remove(event.subscriberId, event.sequences)
      },
      erasures({ event, stream }) {
        if (event.type !== 'BusEventsErased') return
        for (const { id } of directory.subscribersOf(idOf(stream))) remove(id, event.sequences)
      },
    },

    truncate({ stream, category, fromRevision, beforeRevision }) {
      if (category !== 'events') return
      for (const { id } of directory.subscribersOf(idOf(stream))) forgetPublishes(id, fromRevision, beforeRevision)
    },

    startFromCopy(copy) {
      const busId = idOf(copy.stream)
      for (const { subscriberId, sequences } of copy.event.keptFor) remove(subscriberId, sequences)
      for (const { event, revision, timeMs, subscriberId } of readCopiedFacts(copy)) {
        // The rebuild will read the records that are still in the deliveries stream.
        if (revision >= streams.truncationOf(streamNames.deliveries(busId)).beforeRevision) break
        if (event.type === 'DeliveriesEnded')
          for (const sequence of event.sequences) note(busId, sequence, undefined, event, timeMs)
        else if (event.type === 'DeliveriesRedriven')
          remove(event.inheritedFrom ?? subscriberId, sequencesOfFact(event))
        else if (event.type === 'DeliveriesDismissed') remove(subscriberId, event.sequences)
      }
    },

    note,
    remove,
    forgetPublishes,

    of: (subscriberId: string, sequence: number) => tableOf(subscriberId).get(sequence),
    from: (subscriberId: string, from: number, limit: number) => valuesOf(tableOf(subscriberId), { from, limit }),
    /** Yields them in order of publishing. */
    within: (subscriberId: string, range?: Range<number>) => entriesOf(tableOf(subscriberId), range),

    /** Counts the failed deliveries of bus events that were ingested at or after that time. */
    failuresSince(subscriberId: string, sinceMs: number): number {
      let count = failures.of(subscriberId)
      if (count === 0) return 0
      // Those that are older are few, since retention removes them within the hour.
      for (const [, redrivable] of entriesOf(tableOf(subscriberId))) {
        if (redrivable.ingestedMs >= sinceMs) break
        if (isFailure(redrivable)) count--
      }
      return count
    },
  })
}

export type RedrivableDeliveries = ReturnType<typeof createRedrivableDeliveries>
