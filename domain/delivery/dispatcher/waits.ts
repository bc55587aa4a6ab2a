import { WAIT_MIN_MS } from '../delays.js'
import { sequencesIn, type DeliveryEvent } from '../events.js'
import type { Delivery } from '../view.js'
import { DelayLog } from './delay-log.js'

/** Adds to one subscription's records of attempts and ends what those deliveries waited for. */
export class Waits {
  readonly delays = new DelayLog()
  // These are about the outcomes that have yet to be taken. The times span all of their waits.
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

  /** Call it with the records of all that was noted since the last call. Where nothing waited, it adds nothing. */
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
