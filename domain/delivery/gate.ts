import type { Preparation } from './call.js'
import type { Dispatcher } from './dispatcher.js'
import type { Effect } from './effects.js'
import { Pace } from './pace.js'

/**
 * Where prepared calls wait for one target's rate limit. Subscribers take turns, so that one's long backlog cannot
 * make another's bus events run out of time.
 */
export class Gate<Prepared extends Preparation> {
  readonly #pace = new Pace()
  readonly #queue = new Set<Dispatcher<Prepared>>()

  constructor(readonly targetArn: string) {}

  join(dispatcher: Dispatcher<Prepared>): void {
    this.#queue.add(dispatcher)
  }

  leave(dispatcher: Dispatcher<Prepared>): void {
    this.#queue.delete(dispatcher)
  }

  /** Counts a request that an earlier process made. */
  remember(startedMs: number): void {
    this.#pace.use(startedMs)
  }

  /** Sends what the rate allows, adding to `served` each subscriber that had a turn. Says when it next will. */
  admit(ratePerSecond: number, nowMs: number, effects: Effect<Prepared>[], served: Set<Dispatcher<Prepared>>): number {
    for (const dispatcher of this.#queue) {
      const freeAtMs = this.#pace.freeAtMs(ratePerSecond, nowMs)
      if (freeAtMs > nowMs && dispatcher.canLaunch) {
        for (const waiting of this.#queue) waiting.throttle(nowMs)
        return freeAtMs
      }
      this.#queue.delete(dispatcher)
      served.add(dispatcher)
      const call = dispatcher.launch(nowMs)
      if (!call) continue
      this.#pace.use(nowMs)
      effects.push({ type: 'call', call })
      if (dispatcher.canLaunch) this.#queue.add(dispatcher)
    }
    return Infinity
  }
}
