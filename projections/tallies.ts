import { subscribersIn, type DeliveryEvent } from '../domain/delivery/events.js'
import type { Progress } from '../domain/delivery/progress.js'
import type { Recorded } from '../domain/recorded.js'
import { idOf, streams as streamNames } from '../domain/streams.js'
import type { Deliveries } from './deliveries.js'
import type { Streams } from './streams.js'
import { deleteOldest, valuesOf, type Tables } from './tables.js'

export interface Tally extends Pick<Progress, 'open' | 'failedAttempts' | 'redriven' | 'ends'> {
  /** When the oldest bus event with an open delivery was ingested. */
  readonly oldestMs?: number
}

/** A tally is saved for every record, so it is saved without its names. */
type Row = readonly [
  open: number,
  failedAttempts: number,
  redriven: number,
  ends: Tally['ends'],
  oldestMs: number | null,
]

/** Each subscriber's counts over time, so that "as of" need not fold the deliveries stream again. */
export const createTallies = (tables: Tables, streams: Streams, deliveries: Deliveries) => {
  /** How things stood just before each time at which they changed. */
  const before = (subscriberId: string) => tables.paged<number, Row>(`tallies/${subscriberId}`)
  const settledMs = (busId: string): number => streams.cutOf(streamNames.deliveries(busId)).settledMs

  const current = (subscriberId: string): Row => {
    const { open = 0, failedAttempts = 0, redriven = 0, ends = {} } = deliveries.progressIfAny(subscriberId) ?? {}
    const oldest = open > 0 ? deliveries.backlogOf(subscriberId).oldest(1)[0] : undefined
    return [open, failedAttempts, redriven, ends, oldest?.ingestedMs ?? null]
  }

  return {
    noteBefore({ event, stream, timeMs }: Recorded<DeliveryEvent>): void {
      if (event.type === 'SubscriberRevisionApplied' || timeMs <= settledMs(idOf(stream))) return
      for (const { subscriberId } of subscribersIn(event))
        if (!before(subscriberId).get(timeMs)) before(subscriberId).set(timeMs, current(subscriberId))
    },

    cut: (busId: string, subscriberId: string) => deleteOldest(before(subscriberId), { below: settledMs(busId) + 1 }),

    /** Absent for a time whose deliveries have aged out. */
    at(busId: string, subscriberId: string, timeMs: number): Tally | undefined {
      if (timeMs < settledMs(busId)) return undefined
      const [row = current(subscriberId)] = valuesOf(before(subscriberId), { from: timeMs + 1, limit: 1 })
      const [open, failedAttempts, redriven, ends, oldestMs] = row
      return { open, failedAttempts, redriven, ends, oldestMs: oldestMs ?? undefined }
    },
  }
}
