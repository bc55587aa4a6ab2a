import { SlidingWindow } from '../support/rate-limit.js'

/** At high rates requests go in bursts of this much time, because timers are not finer. */
const BURST_MS = 20

/**
 * A token bucket for one target's rate limit. Requests are spread evenly, and no second ever holds more than the rate.
 */
export class RateLimiter {
  readonly #sent = new SlidingWindow()
  /** The tokens, in thousandths of a request, which keeps the arithmetic exact. */
  #credit = Infinity
  #creditedMs = 0

  /** Returns when the next request may be sent, which is `nowMs` if it may be at once. */
  freeAtMs(ratePerSecond: number, nowMs: number): number {
    const burst = 1 + Math.floor((ratePerSecond * BURST_MS) / 1000)
    this.#credit = Math.min(1000 * burst, this.#credit + (nowMs - this.#creditedMs) * ratePerSecond)
    this.#creditedMs = nowMs
    if (this.#sent.total(nowMs) >= ratePerSecond) return this.#sent.fallsAtMs
    return nowMs + Math.ceil(Math.max(0, 1000 - this.#credit) / ratePerSecond)
  }

  /** After a second with no request, it can be replaced by a new one. */
  isIdle(nowMs: number): boolean {
    return this.#sent.total(nowMs) === 0
  }

  use(nowMs: number): void {
    this.#credit -= 1000
    this.#sent.add(nowMs)
  }
}
