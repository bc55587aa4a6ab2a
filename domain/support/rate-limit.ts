import { SECOND_MS } from './time.js'

/** Counts what happened in the last second. */
export class SlidingWindow {
  #counts: { timeMs: number; count: number }[] = []
  #total = 0

  total(nowMs: number): number {
    while (this.#counts[0] && this.#counts[0].timeMs <= nowMs - SECOND_MS)
      this.#total -= this.#counts.shift()?.count ?? 0
    return this.#total
  }

  add(nowMs: number, count = 1): void {
    const last = this.#counts.at(-1)
    if (last?.timeMs === nowMs) last.count += count
    else this.#counts.push({ timeMs: nowMs, count })
    this.#total += count
  }

  /** Undoes an `add`, unless it is more than a second old and so has left the total. */
  remove(addedMs: number, count: number): void {
    const added = this.#counts.findLast(({ timeMs }) => timeMs === addedMs)
    if (!added) return
    added.count -= count
    this.#total -= count
  }

  /** The time at which the oldest count leaves the window. */
  get fallsAtMs(): number {
    return (this.#counts[0]?.timeMs ?? Infinity) + SECOND_MS
  }
}

/** Limits, one for each key, on how much may be taken in any one second. */
export class RateLimits {
  readonly #windows = new Map<string, SlidingWindow>()
  #tidiedMs = 0

  /** An absent limit has room for everything. */
  hasRoom(key: string, perSecond: number | undefined, amount: number, nowMs: number): boolean {
    return perSecond === undefined || (this.#windows.get(key)?.total(nowMs) ?? 0) + amount <= perSecond
  }

  /** Takes `amount` whether or not there is room. */
  count(key: string, perSecond: number | undefined, amount: number, nowMs: number): void {
    if (perSecond === undefined) return
    if (nowMs - this.#tidiedMs >= SECOND_MS) {
      this.#tidiedMs = nowMs
      for (const [each, window] of this.#windows) if (window.total(nowMs) === 0) this.#windows.delete(each)
    }
    const window = this.#windows.get(key) ?? new SlidingWindow()
    window.add(nowMs, amount)
    this.#windows.set(key, window)
  }

  /** Takes all of `amount` or none. */
  admit(key: string, perSecond: number | undefined, amount: number, nowMs: number): boolean {
    if (!this.hasRoom(key, perSecond, amount, nowMs)) return false
    this.count(key, perSecond, amount, nowMs)
    return true
  }

  /** Gives back what was taken at `takenMs` for a request that was then refused. */
  refund(key: string, amount: number, takenMs: number): void {
    this.#windows.get(key)?.remove(takenMs, amount)
  }
}
