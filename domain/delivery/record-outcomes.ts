import type { Outcome } from '../pipes/shard-progress.js'
import { sequencesIn, type DeliveryEvent } from './events.js'

/**
 * Follows a pipe's deliveries stream, to tell its poller which records it may acknowledge. It sees only what is
 * recorded, which is why no record is acknowledged before its end is.
 */
export class RecordOutcomes {
  readonly #open = new Set<number>()
  readonly #returned = new Set<number>()
  #matchedBefore = 0
  /** What is appended after the pipe's deletion matches nothing, and must not pass for filtered. */
  #withdrawnFrom = Infinity

  /** Earlier records were read by an earlier poller. */
  constructor(private readonly fromSequence: number) {}

  observe(event: DeliveryEvent): void {
    switch (event.type) {
      case 'SubscriberRevisionApplied':
        if (event.state === 'withdrawn') this.#withdrawnFrom = event.fromSequence
        return
      case 'BusEventsMatched':
        this.#matchedBefore = event.beforeSequence
        for (const sequence of sequencesIn(event)) if (sequence >= this.fromSequence) this.#open.add(sequence)
        return
      case 'DeliveryAttemptsSucceeded':
      case 'DeliveriesEnded':
        for (const sequence of sequencesIn(event))
          if (this.#open.delete(sequence) && 'end' in event && event.end === 'returned') this.#returned.add(sequence)
        return
      default:
    }
  }

  /** Returns how a record has ended, or `undefined` if it has not. Once it gives an outcome, do not ask again. */
  take(sequence: number): Outcome | undefined {
    if (sequence >= this.#withdrawnFrom) return 'returned'
    if (sequence >= this.#matchedBefore || this.#open.has(sequence)) return undefined
    return this.#returned.delete(sequence) ? 'returned' : 'done'
  }
}
