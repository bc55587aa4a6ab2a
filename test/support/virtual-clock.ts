/** A clock that moves only when told to. `idle` says when the work that a timer started has finished. */
export const createVirtualClock = (idle, startMs = Date.UTC(2027, 1, 1)) => {
  let timeMs = startMs
  let recordLeap
  const timers = new Set<{ dueMs: number; action: () => void }>()

  const advance = async (spanMs) => {
    const endMs = timeMs + spanMs
    for (;;) {
      await idle()
      const [next] = [...timers].filter(({ dueMs }) => dueMs <= endMs).sort((a, b) => a.dueMs - b.dueMs)
      if (!next) break
      timers.delete(next)
      timeMs = Math.max(timeMs, next.dueMs)
      next.action()
    }
    timeMs = endMs
  }

  return {
    nowMs: () => timeMs,
    at(dueMs, action) {
      const timer = { dueMs, action }
      timers.add(timer)
      return () => void timers.delete(timer)
    },
    soon: (action) => void setImmediate(action),
    notBefore: (floorMs) => void (timeMs = Math.max(timeMs, floorMs)),
    onLeap: (record) => void (recordLeap = record),

    /** Runs everything that falls due on the way. */
    advance,
    /** As when the machine's clock is set forward. */
    async leap(spanMs) {
      await recordLeap(timeMs, timeMs + spanMs)
      timeMs += spanMs
      await advance(0)
    },
  }
}
