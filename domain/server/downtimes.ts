// Ages and retention count only uptime, the time during which a server was running. From the ledger, a clock that has
// leapt a year and a server that was off for a year look alike, so neither ages anything. A server that cannot reach
// its store can deliver nothing, so that time does not count either.
import type { ServerEvent } from './events.js'

interface Gap {
  readonly fromMs: number
  readonly toMs: number
  /** The length of this gap and all earlier ones. */
  readonly totalMs: number
}

/** The periods of downtime, oldest first. */
export type Downtimes = readonly Gap[]

const withGap = (timeline: Downtimes, sinceMs: number, toMs: number): Downtimes => {
  const last = timeline.at(-1)
  const fromMs = Math.max(sinceMs, last?.toMs ?? 0)
  return toMs > fromMs ? [...timeline, { fromMs, toMs, totalMs: (last?.totalMs ?? 0) + toMs - fromMs }] : timeline
}

export const evolveDowntimes = (timeline: Downtimes, event: ServerEvent, timeMs: number): Downtimes => {
  switch (event.type) {
    case 'ServerStarted':
      return withGap(timeline, event.lastSeenMs ?? timeMs, timeMs)
    case 'ClockLeapt':
    case 'StoreOutageEnded':
      return withGap(timeline, event.fromMs, event.toMs)
    case 'ServerStopped':
      return timeline
  }
}

/** Converts a time to uptime: the reading of a clock that stood still in every gap. */
export const uptimeMs = (timeline: Downtimes, timeMs: number): number => {
  const gap = timeline.findLast(({ fromMs }) => fromMs < timeMs)
  return gap ? Math.max(timeMs, gap.toMs) - gap.totalMs : timeMs
}

/** Returns the time that lies `spanMs` of uptime before `timeMs`. */
export const subtractUptime = (timeline: Downtimes, timeMs: number, spanMs: number): number => {
  const reading = uptimeMs(timeline, timeMs) - spanMs
  return reading + (timeline.findLast(({ toMs, totalMs }) => toMs - totalMs < reading)?.totalMs ?? 0)
}
