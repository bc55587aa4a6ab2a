import type { UndeliveredEnd } from '../events.js'
import type { Backlog, Delivery } from '../view.js'
import type { Eligibility } from './eligibility.js'
import type { PrefetchBuffer } from './prefetch-buffer.js'
import { ERASED_END } from '../lifecycle.js'

const SWEEP_SIZE = 2048
/** What expires while it waits is recorded in batches, this far apart. */
export const SWEEP_INTERVAL_MS = 60_000

/** Ends one subscription's oldest deliveries, wherever they wait, if they can no longer be sent. */
export class Sweeper {
  dueMs = 0
  /** Set while a sweep is between two pages. */
  #fromSequence: number | undefined
  /** Whether a sweep has been through everything that the last resume at LATEST could have skipped. */
  #skipIsSwept = false
  #mayHaveErased = true

  constructor(
    private readonly eligibility: Eligibility,
    private readonly backlog: Backlog,
    private readonly buffer: PrefetchBuffer,
    private readonly end: (delivery: Delivery, end: UndeliveredEnd, nowMs: number) => void,
  ) {}

  startOver(): void {
    this.dueMs = 0
    this.#fromSequence = undefined
  }

  expectSkipped(): void {
    this.#skipIsSwept = false
  }

  expectErased(): void {
    this.#mayHaveErased = true
  }

  /** An erased delivery may be anywhere in the backlog. One that is taken is ended by its attempt, or by a later sweep. */
  #sweepErased(nowMs: number): void {
    const page = this.backlog.erased(SWEEP_SIZE)
    this.#mayHaveErased = page.length > 0
    for (const delivery of this.buffer.takeOutOfTurn(page)) this.end(delivery, ERASED_END, nowMs)
  }

  sweep(nowMs: number): void {
    if (this.#mayHaveErased) this.#sweepErased(nowMs)
    if (nowMs < this.dueMs) return
    const forcedEndOf = (delivery: Delivery) => this.eligibility.forcedEndOf(delivery, nowMs)
    const skipsBeforeSequence = this.#skipIsSwept ? 0 : this.eligibility.progress.skipsBeforeSequence
    const retainedMs = this.eligibility.retainedFromMs(nowMs)
    const isSpared = ({ redrive, ingestedMs }: Delivery) => redrive !== undefined && ingestedMs < retainedMs
    // The oldest deliveries end first, so a sweep stops at the first that may stay. The exception is a redriven
    // delivery, which may stay although later ones are skipped or expired.
    const mayPrecedeAnEnd = (last: Delivery | undefined): last is Delivery =>
      last !== undefined && (forcedEndOf(last) !== undefined || last.sequence < skipsBeforeSequence || isSpared(last))
    const [oldest] = this.backlog.oldest(1)
    const page = mayPrecedeAnEnd(oldest) ? this.backlog.oldest(SWEEP_SIZE, this.#fromSequence) : []
    const toEnd = this.buffer.takeOutOfTurn(page.filter(forcedEndOf))
    for (const delivery of toEnd) this.end(delivery, forcedEndOf(delivery)!, nowMs)

    const last = page[SWEEP_SIZE - 1]
    this.#fromSequence = mayPrecedeAnEnd(last) ? last.sequence + 1 : undefined
    // Recording this page's ends triggers the next step. If there are none to record, a timer must.
    if (this.#fromSequence !== undefined) return void (this.dueMs = toEnd.length > 0 ? 0 : nowMs + 1)
    this.#skipIsSwept = true
    const leftMs = page.length > 0 ? 0 : this.eligibility.retainedForMs(oldest?.ingestedMs ?? nowMs, nowMs)
    this.dueMs = nowMs + (Math.floor(leftMs / SWEEP_INTERVAL_MS) + 1) * SWEEP_INTERVAL_MS
  }
}
