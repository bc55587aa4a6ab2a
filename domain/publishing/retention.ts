import { subtractUptime, type Downtimes } from '../server/downtimes.js'
import { DAY_MS } from '../support/time.js'

export interface Retention {
  readonly periodMs: number
  /** Nothing older is retained, whatever the period. */
  readonly floorMs: number
  /** When the period was set. */
  readonly sinceMs: number
}

/** Bus events ingested before this have expired. */
export const windowStartMs = ({ periodMs, floorMs }: Retention, timeline: Downtimes, nowMs: number): number =>
  Math.max(floorMs, subtractUptime(timeline, nowMs, periodMs))

/**
 * Records of deliveries from before this may go. They outlive their bus events by one period, also when it has just
 * been shortened, so that the end of an expired event can still be explained.
 */
export const deliveriesKeptFromMs = ({ periodMs, sinceMs }: Retention, timeline: Downtimes, nowMs: number): number =>
  subtractUptime(timeline, nowMs, periodMs) > sinceMs ? subtractUptime(timeline, nowMs, 2 * periodMs) : 0

/** Sets the retention period. A shorter period expires bus events at once, and a longer one revives none. */
export const retainFor = (
  days: number,
  previous: Retention | undefined,
  timeline: Downtimes,
  nowMs: number,
): Retention => ({
  periodMs: days * DAY_MS,
  floorMs: previous ? windowStartMs(previous, timeline, nowMs) : nowMs,
  sinceMs: nowMs,
})
