import type { ErrorCode } from '../domain/delivery/attempt.js'
import { sequencesIn, type DeliveriesEnded, type DeliveriesRedriven } from '../domain/delivery/events.js'
import type { Delivery } from '../domain/delivery/view.js'
import { revisionOf, sequenceAt } from '../domain/publishing/sequence.js'
import { streams as streamNames } from '../domain/streams.js'
import type { Streams } from './streams.js'
import { deleteOldest, valuesOf, type Tables } from './tables.js'

export const BAD_ENDS = ['dead-lettered', 'dropped', 'skipped'] as const

export interface BadEnd extends Pick<Delivery, 'sequence' | 'ingestedMs' | 'group'> {
  readonly end: (typeof BAD_ENDS)[number]
  readonly code?: ErrorCode
  readonly endedMs: number
}

/** The deliveries that a redrive could open again: their bus events are retained, and their last end was bad. */
export const createBadEnds = (tables: Tables, streams: Streams) => {
  const tableOf = (subscriberId: string) => tables.dense<BadEnd>(`bad-ends/${subscriberId}`)

  return {
    note(busId: string, delivery: Delivery, { subscriberId, end, code }: DeliveriesEnded, endedMs: number): void {
      const { sequence, ingestedMs, group } = delivery
      if (end === 'expired' || end === 'abandoned') return
      if (revisionOf(sequence) < streams.cutOf(streamNames.busEvents(busId)).beforeRevision) return
      tableOf(subscriberId).set(sequence, { sequence, ingestedMs, group, end, code, endedMs })
    },

    reopen(event: DeliveriesRedriven): void {
      for (const sequence of sequencesIn(event)) tableOf(event.subscriberId).delete(sequence)
    },

    cut: (subscriberId: string, beforeRevision: number) =>
      deleteOldest(tableOf(subscriberId), { below: sequenceAt(beforeRevision) }),
    of: (subscriberId: string, sequence: number) => tableOf(subscriberId).get(sequence),
    from: (subscriberId: string, from: number, limit: number) => valuesOf(tableOf(subscriberId), { from, limit }),
  }
}

export type BadEnds = ReturnType<typeof createBadEnds>
