import type { ErrorCode } from '../../domain/targets/attempt-result.js'
import type { DeliveriesEnded } from '../../domain/delivery/events.js'
import type { Delivery } from '../../domain/delivery/view.js'
import { revisionOf } from '../../domain/publishing/sequence.js'
import { streams as streamNames } from '../../domain/event-sourcing/streams.js'
import type { Kept } from './kept.js'
import type { Streams } from '../ledger/stream-heads.js'
import { entriesOf, valuesOf, type Range, type Tables } from '../tables/tables.js'
import { createCounter } from '../tables/counter.js'

/** The ends that nobody chose. They leave a bus event undelivered, and its subscriber failing. */
export const FAILED_ENDS = ['dead-lettered', 'dropped', 'expired'] as const
export const REDRIVABLE_ENDS = [...FAILED_ENDS, 'skipped'] as const

export interface RedrivableDelivery extends Pick<Delivery, 'sequence' | 'ingestedMs' | 'group'> {
  readonly end: (typeof REDRIVABLE_ENDS)[number]
  readonly code?: ErrorCode
  readonly endedMs: number
}

export const isFailure = ({ end }: Pick<RedrivableDelivery, 'end'>): boolean => end !== 'skipped'

/** The deliveries that a redrive could open again: their bus events are on disk, and their last end was bad. */
export const createRedrivableDeliveries = (tables: Tables, streams: Streams, kept: Kept) => {
  const tableOf = (subscriberId: string) => tables.dense<RedrivableDelivery>(`bad-ends/${subscriberId}`)
  const failures = createCounter(tables.resident('failure-counts'))

  const remove = (subscriberId: string, sequence: number): void => {
    const redrivableDelivery = tableOf(subscriberId).get(sequence)
    if (!redrivableDelivery) return
    tableOf(subscriberId).delete(sequence)
    if (isFailure(redrivableDelivery)) failures.add(subscriberId, -1)
  }

  return {
    /** `delivery` is absent in a rebuild, if retention has dropped the record that opened it. */
    note(
      busId: string,
      sequence: number,
      delivery: Delivery | undefined,
      ended: DeliveriesEnded,
      endedMs: number,
    ): void {
      const { subscriberId, end, code } = ended
      const isCut = revisionOf(sequence) < streams.cutOf(streamNames.busEvents(busId)).beforeRevision
      const known = isCut ? kept.deliveryOf(subscriberId, sequence) : delivery
      if (!known || end === 'abandoned') return
      tableOf(subscriberId).set(sequence, {
        sequence,
        ingestedMs: known.ingestedMs,
        group: known.group,
        end,
        code,
        endedMs,
      })
      if (isFailure({ end })) failures.add(subscriberId, 1)
    },

    /** For deliveries that were redriven or dismissed. */
    remove(subscriberId: string, sequences: readonly number[]): void {
      for (const sequence of sequences) remove(subscriberId, sequence)
    },

    /** Forgets those in the range whose bus events have no copy. */
    cut(subscriberId: string, range: Range<number>): void {
      for (const [sequence] of entriesOf(tableOf(subscriberId), range))
        if (!kept.deliveryOf(subscriberId, sequence)) remove(subscriberId, sequence)
    },

    of: (subscriberId: string, sequence: number) => tableOf(subscriberId).get(sequence),
    from: (subscriberId: string, from: number, limit: number) => valuesOf(tableOf(subscriberId), { from, limit }),
    /** In order of publishing. */
    within: (subscriberId: string, range?: Range<number>) => entriesOf(tableOf(subscriberId), range),

    /** How many failed deliveries there are of bus events that were ingested at or after that time. */
    failuresSince(subscriberId: string, sinceMs: number): number {
      let count = failures.of(subscriberId)
      if (count === 0) return 0
      // Those that are older are few, since retention removes them within the hour.
      for (const [, redrivableDelivery] of entriesOf(tableOf(subscriberId))) {
        if (redrivableDelivery.ingestedMs >= sinceMs) break
        if (isFailure(redrivableDelivery)) count--
      }
      return count
    },
  }
}

export type RedrivableDeliveries = ReturnType<typeof createRedrivableDeliveries>
