// The one definition of a subscriber's undelivered events, for the overview, `show` and the metrics.
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { DAY_MS } from '../../../domain/support/time.js'
import type { Projections } from '../../projections.js'
import { iso } from '../context/time.js'
import { eventsInWords } from '../context/wording.js'
import { formerTargetsOf } from './replacements.js'

const EXPIRY_SHOWN_MS = 3_600_000
/** How long a subscriber that has nothing left to redrive stays failing after the size limit took its events. */
const EVICTION_SHOWN_MS = 7 * DAY_MS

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
  const sinceMs = projections.undeliveredWindowStartMs(busId, nowMs)
  const count = [{ id: subscriberId }, ...formerTargetsOf(projections, subscriberId)].reduce(
    (sum, { id }) => sum + projections.redrivableDeliveries.failuresSince(id, sinceMs),
    0,
  )
  const evictions = projections.kept.evictionsOf(subscriberId)
  return {
    count,
    evicted: evictions && { count: evictions.count, lastAt: iso(evictions.lastMs), bytesMax: evictions.bytesMax },
  }
}

export const keptUndeliveredOf = (projections: Projections, busId: string) => ({
  days: projections.keptUndeliveredMs(busId) / DAY_MS,
  bytes: projections.kept.bytesOf(busId),
  bytesMax: projections.undeliveredLimits().bytesMax,
})

export const undeliveredInWords = (count: number, item?: string): string =>
  `${eventsInWords(count, item)} ended undelivered, with no redrive or dismissal since.`

export const evictedInWords = ({ count, lastAt, bytesMax }: NonNullable<Undelivered['evicted']>): string =>
  `${eventsInWords(count)} that had not been delivered could not be kept, most recently at ${lastAt}, because the bus reached undeliveredBytesMax (${bytesMax.toLocaleString('en-US')}).`

/** Events that were never delivered and are no longer kept, so that no redrive can send them. */
export interface Loss {
  readonly count: number
  /** This and `lastMs` bound the period that the message speaks of. */
  readonly firstMs: number
  readonly lastMs: number
  readonly message: string
}

/** A bus that keeps nothing past its period lets an event go as it expires, so it is never counted as undelivered. */
const recentExpiries = (projections: Projections, busId: string, id: string, nowMs: number): Loss[] => {
  const { expired } = projections.deliveries.progressIfAny(id)?.ends ?? {}
  if (!expired || projections.keptUndeliveredMs(busId) > 0) return []
  const firstMs = Math.max(
    nowMs - EXPIRY_SHOWN_MS,
    projections.streams.truncationOf(streams.deliveries(busId)).settledMs,
  )
  const count = expired - (projections.countHistory.at(busId, id, firstMs)?.ends.expired ?? 0)
  const message = `${eventsInWords(count)} expired in the last hour, and the bus keeps nothing past its retention period.`
  return count > 0 ? [{ count, firstMs, lastMs: nowMs, message }] : []
}

/** The losses that are recent enough to keep a subscriber failing. */
export const lossesOf = (
  projections: Projections,
  { id, busId }: Pick<Subscription, 'id' | 'busId'>,
  { count, evicted }: Undelivered,
  nowMs: number,
): Loss[] => {
  const expiries = recentExpiries(projections, busId, id, nowMs)
  if (!evicted) return expiries
  const lastMs = Date.parse(evicted.lastAt)
  if (count === 0 && nowMs - lastMs >= EVICTION_SHOWN_MS) return expiries
  return [{ count: evicted.count, firstMs: lastMs, lastMs, message: evictedInWords(evicted) }, ...expiries]
}
