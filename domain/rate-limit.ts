const SECOND_MS = 1000

/** Counts what happened in the last second. */
export class LastSecond {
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

  /** When the total next falls. */
  get fallsAtMs(): number {
    return (this.#counts[0]?.timeMs ?? Infinity) + SECOND_MS
  }
}

/** Limits, one for each key, on how much may be taken in any one second. */
export class RateLimits {
  readonly #windows = new Map<string, LastSecond>()
  #tidiedMs = 0

  /** Takes all of `amount` or none. An absent limit admits everything. */
  admit(key: string, perSecond: number | undefined, amount: number, nowMs: number): boolean {
    if (perSecond === undefined) return true
    if (nowMs - this.#tidiedMs >= SECOND_MS) {
      this.#tidiedMs = nowMs
      for (const [each, window] of this.#windows) if (window.total(nowMs) === 0) this.#windows.delete(each)
    }
    const window = this.#windows.get(key) ?? new LastSecond()
    if (window.total(nowMs) + amount > perSecond) return false
    window.add(nowMs, amount)
    this.#windows.set(key, window)
    return true
  }

  /** Takes `amount` even beyond the limit, since it has been spent already. */
  count(key: string, perSecond: number | undefined, amount: number, nowMs: number): void {
    if (perSecond !== undefined) this.admit(key, Infinity, amount, nowMs)
  }
}
