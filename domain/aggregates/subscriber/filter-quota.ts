// A subscriber's filters may change 24 times in any 24 hours. Those given at creation are free.
import * as E from 'fp-ts/lib/Either.js'
import type { Result } from '../../event-sourcing/refusal.js'
import { DAY_MS } from '../../support/time.js'

export const FILTER_CHANGES_MAX = 24
const FILTER_WINDOW_MS = DAY_MS

/** The times of the latest changes, oldest first. The list never outgrows the quota, however long the history is. */
export type FilterChangeTimes = readonly number[]

/** A change that is exactly 24 hours old no longer counts. */
const inWindow = (times: FilterChangeTimes, nowMs: number): FilterChangeTimes =>
  times.filter((timeMs) => nowMs - timeMs < FILTER_WINDOW_MS)

export const countFilterChange = (times: FilterChangeTimes, timeMs: number): FilterChangeTimes => [
  ...inWindow(times, timeMs),
  timeMs,
]

export interface FilterQuota {
  readonly used: number
  /** When the oldest change that counts stops counting. */
  readonly nextFreeMs?: number
}

/** Says how much of the quota is used at `nowMs`. */
export const filterQuota = (times: FilterChangeTimes, nowMs: number): FilterQuota => {
  const counted = inWindow(times, nowMs)
  const [oldestMs] = counted
  return oldestMs === undefined ? { used: 0 } : { used: counted.length, nextFreeMs: oldestMs + FILTER_WINDOW_MS }
}

/** Refuses the 25th change in 24 hours, and says when the next one is allowed. */
export const allowsFilterChange = (times: FilterChangeTimes, nowMs: number): Result<void> => {
  const { used, nextFreeMs = nowMs } = filterQuota(times, nowMs)
  if (used < FILTER_CHANGES_MAX) return E.right(undefined)
  return E.left({
    code: 'LimitExceeded',
    message:
      `FILTER_CHANGE_LIMIT_EXCEEDED: FilterConfiguration can change at most ${FILTER_CHANGES_MAX} times in 24 hours. ` +
      `The next change is allowed at ${new Date(nextFreeMs).toISOString()}`,
    allowedAtMs: nextFreeMs,
  })
}
