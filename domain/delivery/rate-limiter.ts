import { SlidingWindow } from '../support/rate-limit.js'

/** At high rates requests go in bursts of this much time, because timers are not finer. */
const BURST_MS = 20

/** One destination's rate limit. Requests are spread evenly, and no second ever holds more than the rate. */
export class RateLimiter {
  readonly #sent = new SlidingWindow()
  /** In thousandths of a request, which keeps the arithmetic exact. */
  #credit = Infinity
  #creditedMs = 0

  /** When the next request may leave, which is `nowMs` if it may at once. */
  freeAtMs(ratePerSecond: number, nowMs: number): number {
    const burst = 1 + Math.floor((ratePerSecond * BURST_MS) / 1000)
    this.#credit = Math.min(1000 * burst, this.#credit + (nowMs - this.#creditedMs) * ratePerSecond)
    this.#creditedMs = nowMs
    if (this.#sent.total(nowMs) >= ratePerSecond) return this.#sent.fallsAtMs
    return nowMs + Math.ceil(Math.max(0, 1000 - this.#credit) / ratePerSecond)
  }

  /** After a second with no request, it is as good as new. */
  isIdle(nowMs: number): boolean {
    return this.#sent.total(nowMs) === 0
  }

  use(nowMs: number): void {
    this.#credit -= 1000
    this.#sent.add(nowMs)
  }
}
