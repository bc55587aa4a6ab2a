import type { Preparation } from './call.js'
import type { Dispatcher } from './dispatcher/dispatcher.js'
import type { Effect } from './effects.js'
import { RateLimiter } from './rate-limiter.js'

interface Allowance {
  readonly ratePerSecond: number
  readonly callsMax: number
}

/**
 * Where prepared calls wait for one target's rate limit. Subscribers take turns, so that one's long backlog cannot
 * make another's bus events run out of time.
 */
export class TargetQueue<Prepared extends Preparation> {
  lastRetryMs = 0
  readonly #pace = new RateLimiter()
  readonly #queue = new Set<Dispatcher<Prepared>>()

  constructor(readonly targetArn: string) {}

  join(dispatcher: Dispatcher<Prepared>): void {
    this.#queue.add(dispatcher)
  }

  leave(dispatcher: Dispatcher<Prepared>): void {
    this.#queue.delete(dispatcher)
  }

  isIdle(nowMs: number): boolean {
    return this.#queue.size === 0 && this.#pace.isIdle(nowMs)
  }

  /** Counts a request that an earlier process made. */
  remember(startedMs: number): void {
    this.#pace.use(startedMs)
  }

  /**
   * Launches what the rate allows, up to `callsMax`, adding to `served` each subscriber that had a turn. Says when the
   * rate will allow more, if that is what stopped it.
   */
  admit(
    { ratePerSecond, callsMax }: Allowance,
    nowMs: number,
    effects: Effect<Prepared>[],
    served: Set<Dispatcher<Prepared>>,
  ): number {
    let calls = 0
    for (const dispatcher of this.#queue) {
      if (calls === callsMax) break
      const freeAtMs = this.#pace.freeAtMs(ratePerSecond, nowMs)
      if (freeAtMs > nowMs && dispatcher.canLaunch) {
        for (const waiting of this.#queue) waiting.noteRateLimit(this, nowMs)
        return freeAtMs
      }
      this.#queue.delete(dispatcher)
      served.add(dispatcher)
      const call = dispatcher.launch(nowMs)
      if (!call) continue
      calls++
      this.#pace.use(nowMs)
      if (call.attempts[0]!.draft.delivery.retry) this.lastRetryMs = nowMs
      effects.push({ type: 'call', call })
      if (dispatcher.canLaunch) this.#queue.add(dispatcher)
    }
    return Infinity
  }
}
