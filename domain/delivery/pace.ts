import { LastSecond } from '../rate-limit.js'

/** At high rates requests go in bursts of this much time, because timers are not finer. */
const BURST_MS = 20

/**
 * One destination's rate limit. Permits are spread evenly, and no second ever holds more requests than the rate:
 * a permit counts from when it is taken until a second after its request leaves, however long that takes.
 */
export class Pace {
  readonly #sent = new LastSecond()
  #unused = 0
  #credit = Infinity
  #creditedMs = 0

  /** `nowMs` if a permit is free, and Infinity if none will be until one is used or returned. */
  freeAtMs(ratePerSecond: number, nowMs: number): number {
    const burst = 1 + Math.floor((ratePerSecond * BURST_MS) / 1000)
    // Credit is in thousandths of a permit, which keeps the arithmetic exact.
    this.#credit = Math.min(1000 * burst, this.#credit + (nowMs - this.#creditedMs) * ratePerSecond)
    this.#creditedMs = nowMs
    if (this.#unused + this.#sent.total(nowMs) >= ratePerSecond) return this.#sent.fallsAtMs
    return nowMs + Math.ceil(Math.max(0, 1000 - this.#credit) / ratePerSecond)
  }

  take(): void {
    this.#credit -= 1000
    this.#unused++
  }

  use(nowMs: number): void {
    this.#unused--
    this.#sent.add(nowMs)
  }

  giveBack(): void {
    this.#unused--
  }
}
