import { WAIT_MIN_MS, type Delay, type DelayCause } from '../delays.js'
import { sequencesIn, type DeliveryEvent } from '../events.js'
import type { Delivery } from '../view.js'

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

  /** Returns the delays that overlap a past period. */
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

  /** Merges the two delays that ended first, so that one that is still growing keeps its cause. */
  #joinOldest(): void {
    const oldest = [...this.#delays].sort((a, b) => a.toMs - b.toMs).slice(0, 2)
    const fromMs = Math.min(...oldest.map((delay) => delay.fromMs))
    const rest = this.#delays.filter((delay) => !oldest.includes(delay))
    this.#delays = [{ cause: 'backlog', fromMs, toMs: oldest[1]!.toMs }, ...rest]
  }
}

/** Annotates one subscription's records of attempts and ends with what those deliveries waited for. */
export class Waits {
  readonly delays = new DelayLog()
  // These three cover the outcomes that are not yet recorded. The two times span all of their waits.
  #fromMs = Infinity
  #toMs = 0
  readonly #behindUntil = new Map<number, number>()

  /** Notes that a delivery's wait ended at `toMs`, in an attempt or an end. */
  note({ sequence, ingestedMs, releasedMs = 0, retry, redrive }: Delivery, toMs: number): void {
    const dueMs = retry?.dueMs ?? redrive?.atMs ?? ingestedMs
    if (releasedMs - dueMs >= WAIT_MIN_MS) this.#behindUntil.set(sequence, releasedMs)
    const fromMs = Math.max(dueMs, releasedMs)
    if (toMs - fromMs < WAIT_MIN_MS) return
    this.#fromMs = Math.min(this.#fromMs, fromMs)
    this.#toMs = Math.max(this.#toMs, toMs)
  }

  /** Returns the events with the waits added. Pass it the events for all that was noted since the last call. */
  addTo(events: DeliveryEvent[]): DeliveryEvent[] {
    if (this.#toMs === 0 && this.#behindUntil.size === 0) return events
    const delays = this.delays.between(this.#fromMs, this.#toMs)
    const added = events.map((event) => {
      if (!('attempts' in event) && event.type !== 'DeliveriesEnded') return event
      const behindUntil = this.#behindUntilOf(event)
      return { ...event, ...(delays.length > 0 && { delays }), ...(behindUntil.length > 0 && { behindUntil }) }
    })
    this.#fromMs = Infinity
    this.#toMs = 0
    this.#behindUntil.clear()
    return added
  }

  #behindUntilOf(event: DeliveryEvent): [number, number][] {
    if (this.#behindUntil.size === 0) return []
    const waited = sequencesIn(event).filter((sequence) => this.#behindUntil.has(sequence))
    return waited.map((sequence) => [sequence, this.#behindUntil.get(sequence)!])
  }
}
