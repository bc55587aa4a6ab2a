import type { Clock } from './clock.js'

const LEAP_MS = 60_000
/** How fast time runs while the machine's clock, which was set back, catches up with it. */
const SLOW_RATE = 0.9
const TIMEOUT_MAX_MS = 2 ** 31 - 1

interface TimeSources {
  readonly wallMs: () => number
  /** A monotonic clock, which measures elapsed time and cannot be set. */
  readonly steadyMs: () => number
}

/** Creates a clock that follows the machine's, but never backwards, and over a jump only once that is recorded. */
export const createSystemClock = (
  { wallMs, steadyMs }: TimeSources = { wallMs: Date.now, steadyMs: () => performance.now() },
): Clock => {
  let timeMs = wallMs()
  let readAtMs = steadyMs()
  let recordLeap: Parameters<Clock['onLeap']>[0] | undefined
  let isRecording = false

  const leap = (toMs: number): void => {
    if (isRecording || !recordLeap) return
    isRecording = true
    void recordLeap(Math.floor(timeMs), toMs)
      .then(() => clock.notBefore(toMs))
      .catch(() => undefined) // The next reading asks again.
      .finally(() => (isRecording = false))
  }

  const clock: Clock = {
    nowMs() {
      const spentMs = steadyMs() - readAtMs
      readAtMs += spentMs
      const wall = wallMs()
      const leaps = wall > timeMs + spentMs + LEAP_MS
      timeMs = leaps ? timeMs + spentMs : Math.max(wall, timeMs + spentMs * SLOW_RATE)
      if (leaps) leap(wall)
      return Math.floor(timeMs)
    },

    at(dueMs, action) {
      const arm = () => setTimeout(ring, Math.max(0, Math.min(dueMs - clock.nowMs(), TIMEOUT_MAX_MS)))
      const ring = () => (clock.nowMs() >= dueMs ? action() : void (timer = arm()))
      let timer = arm()
      return () => clearTimeout(timer)
    },

    soon: (action) => void setImmediate(action),

    notBefore(floorMs) {
      if (floorMs <= timeMs) return
      timeMs = floorMs
      readAtMs = steadyMs()
    },

    onLeap: (record) => void (recordLeap = record),
  }
  return clock
}
