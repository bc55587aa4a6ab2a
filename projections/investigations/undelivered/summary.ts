// The one definition of a subscriber's undelivered events, for the overview, `show` and the metrics.
import type { Projections } from '../../projections.js'
import { iso } from '../time.js'
import { eventsInWords } from '../wording.js'

export interface Undelivered {
  /** Events that were dropped, dead-lettered or expired, are still kept, and have been neither redriven nor dismissed. */
  readonly count: number
  /** Present once the bus's size limit has taken some before their time. */
  readonly evicted?: { readonly count: number; readonly lastAt: string; readonly bytesMax: number }
}

export const undeliveredOf = (
  projections: Projections,
  busId: string,
  subscriberId: string,
  nowMs: number,
): Undelivered => {
  const count = projections.badEnds.failuresSince(subscriberId, projections.undeliveredWindowStartMs(busId, nowMs))
  const evictions = projections.kept.evictionsOf(subscriberId)
  return {
    count,
    evicted: evictions && { count: evictions.count, lastAt: iso(evictions.lastMs), bytesMax: evictions.bytesMax },
  }
}

export const keptUndeliveredOf = (projections: Projections, busId: string) => ({
  days: projections.keptUndeliveredMs(busId) / 86_400_000,
  bytes: projections.kept.bytesOf(busId),
  bytesMax: projections.undeliveredLimits().bytesMax,
})

export const undeliveredInWords = (count: number): string =>
  `${eventsInWords(count)} ended undelivered, with no redrive or dismissal since.`

export const evictedInWords = ({ count, lastAt, bytesMax }: NonNullable<Undelivered['evicted']>): string =>
  `${eventsInWords(count)} that had not been delivered could not be kept, most recently at ${lastAt}, because the bus reached undeliveredBytesMax (${bytesMax.toLocaleString('en-US')}).`
