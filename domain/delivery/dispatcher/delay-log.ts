import { WAIT_MIN_MS, type Delay, type DelayCause } from '../delays.js'

const DELAYS_MAX = 8

const isLong = ({ fromMs, toMs }: Delay): boolean => toMs - fromMs >= WAIT_MIN_MS

/**
 * Remembers what has lately held one subscription back. A cause that returns within a moment continues its last delay, so
 * an hour at the rate limit is one entry.
 */
export class DelayLog {
  cause: DelayCause | undefined
  #sinceMs = 0
  /** In the order in which they began. Delays of different causes may overlap. */
  #delays: { cause: DelayCause; fromMs: number; toMs: number }[] = []

  /** Notes what holds the subscription back from now on, if anything does. */
  note(cause: DelayCause | undefined, nowMs: number): void {
    if (cause === this.cause) return
    this.#catchUp(nowMs)
    this.cause = cause
  }

  /** Adds a delay that has just ended. */
  add(cause: DelayCause, fromMs: number, nowMs: number): void {
    if (nowMs <= fromMs) return
    const last = this.#delays.findLast((delay) => delay.cause === cause)
    if (last && fromMs - last.toMs < WAIT_MIN_MS) {
      last.fromMs = Math.min(last.fromMs, fromMs)
      last.toMs = nowMs
      return
    }
    this.#delays = this.#delays.filter((delay) => isLong(delay) || nowMs - delay.toMs < WAIT_MIN_MS)
    this.#delays.push({ cause, fromMs, toMs: nowMs })
    if (this.#delays.length > DELAYS_MAX) this.#joinOldest()
  }

  /** The delays that overlap a period that is over. */
  between(fromMs: number, toMs: number): Delay[] {
    this.#catchUp(toMs)
    return this.#delays
      .filter((delay) => isLong(delay) && delay.toMs > fromMs && delay.fromMs < toMs)
      .map((delay) => ({ ...delay }))
  }

  #catchUp(nowMs: number): void {
    if (nowMs <= this.#sinceMs) return
    if (this.cause) this.add(this.cause, this.#sinceMs, nowMs)
    this.#sinceMs = nowMs
  }

  /** It joins the two that ended first, so a delay that is still growing keeps its cause. */
  #joinOldest(): void {
    const oldest = [...this.#delays].sort((a, b) => a.toMs - b.toMs).slice(0, 2)
    const fromMs = Math.min(...oldest.map((delay) => delay.fromMs))
    const rest = this.#delays.filter((delay) => !oldest.includes(delay))
    this.#delays = [{ cause: 'backlog', fromMs, toMs: oldest[1]!.toMs }, ...rest]
  }
}
