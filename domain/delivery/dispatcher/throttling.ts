/**
 * The slowest rate allows a call every second, so a longer gap means that something else held the subscription back.
 */
const GAP_MS = 2000

/** What a subscription needs to know of its target's queue. */
export interface RetryTimes {
  /** When a retry of any subscription last used the target's rate. */
  readonly lastRetryMs: number
}

/**
 * Measures how long a target's rate limit alone has held one subscription back, which is the only wait that can cost a
 * delivery its first attempt. The measure starts again whenever a retry uses the rate, or anything else causes a wait.
 */
export class Throttling {
  #sinceMs = 0
  #lastMs = 0
  #queue: RetryTimes = { lastRetryMs: 0 }

  /** Notes that a prepared call is waiting for the rate limit. */
  note(queue: RetryTimes, nowMs: number): void {
    if (nowMs - this.#lastMs > GAP_MS) this.#sinceMs = nowMs
    this.#lastMs = nowMs
    this.#queue = queue
  }

  restart(nowMs: number): void {
    this.#sinceMs = nowMs
  }

  elapsedMs(nowMs: number): number {
    return nowMs - this.#lastMs > GAP_MS ? 0 : nowMs - Math.max(this.#sinceMs, this.#queue.lastRetryMs)
  }
}
