import type { Preparation, TargetCall } from './call.js'
import type { Dispatcher } from './dispatcher/dispatcher.js'
import type { Effect } from './effects.js'
import { RateLimiter } from './rate-limiter.js'
import { firstCalledArn } from './subscription.js'

interface Limits {
  readonly ratePerSecond: number
  readonly callsMax: number
}

/**
 * The round-robin queue in which dispatchers with prepared calls wait for one target's rate limit. They take turns, so
 * that one subscription's long backlog cannot make another's bus events run out of time.
 */
export class TargetQueue<Prepared extends Preparation> {
  /** When a retry last used the target's rate. */
  lastRetryMs = 0
  readonly #rateLimiter = new RateLimiter()
  /** The calls that pipes have enriched. Together they take turns as one dispatcher does. */
  readonly #enriched: TargetCall<Prepared>[] = []
  readonly #queue = new Set<Dispatcher<Prepared> | TargetCall<Prepared>[]>()

  constructor(readonly targetArn: string) {}

  join(dispatcher: Dispatcher<Prepared>): void {
    this.#queue.add(dispatcher)
  }

  joinEnriched(call: TargetCall<Prepared>): void {
    this.#enriched.push(call)
    this.#queue.add(this.#enriched)
  }

  leave(dispatcher: Dispatcher<Prepared>): void {
    this.#queue.delete(dispatcher)
  }

  isIdle(nowMs: number): boolean {
    return this.#queue.size === 0 && this.#rateLimiter.isIdle(nowMs)
  }

  /** Counts a request that an earlier process made. */
  countEarlierRequest(startedMs: number): void {
    this.#rateLimiter.use(startedMs)
  }

  /**
   * Launches what the rate allows, up to `callsMax`, and adds each dispatcher that had a turn to `served`. Returns when
   * the rate will allow more, or Infinity if the rate is not what stopped it.
   */
  admit(
    { ratePerSecond, callsMax }: Limits,
    nowMs: number,
    effects: Effect<Prepared>[],
    served: Set<Dispatcher<Prepared>>,
  ): number {
    let calls = 0
    for (const next of this.#queue) {
      if (calls === callsMax) break
      const freeAtMs = this.#rateLimiter.freeAtMs(ratePerSecond, nowMs)
      if (freeAtMs > nowMs && this.#canLaunch(next)) {
        for (const waiting of this.#queue) if (!Array.isArray(waiting)) waiting.noteRateLimit(this, nowMs)
        return freeAtMs
      }
      this.#queue.delete(next)
      const isEnriched = Array.isArray(next)
      if (!isEnriched) served.add(next)
      const call = isEnriched ? next.shift() : this.#isTargetOf(next) && next.launch(nowMs)
      if (!call) continue
      calls++
      this.#rateLimiter.use(nowMs)
      if (call.attempts[0]!.pending.delivery.retry) this.lastRetryMs = nowMs
      effects.push(isEnriched ? { type: 'resume', call, atMs: nowMs } : { type: 'call', call })
      if (this.#canLaunch(next)) this.#queue.add(next)
    }
    return Infinity
  }

  #canLaunch(waiting: Dispatcher<Prepared> | TargetCall<Prepared>[]): boolean {
    return Array.isArray(waiting) ? waiting.length > 0 : waiting.canLaunch
  }

  /** A pipe may have been given another target since its dispatcher joined. */
  #isTargetOf({ subscription }: Dispatcher<Prepared>): boolean {
    return firstCalledArn(subscription) === this.targetArn
  }
}
