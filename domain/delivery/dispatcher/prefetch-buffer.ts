import type { Backlog, Delivery } from '../view.js'
import type { Turn } from './turns.js'

const PREFETCH_COUNT = 256

/** The part of a subscription's backlog that is on the heap: what is being worked on, and what comes next. */
export class PrefetchBuffer {
  /** The deliveries that are taken and have no recorded outcome yet, so that the backlog still lists them. */
  readonly #taken = new Set<number>()
  // Both are in reverse, so that the next to take is popped off the end.
  #retries: Delivery[] = []
  #ready: Delivery[] = []
  #mayHaveReady = true
  #probedSequence = Infinity
  /** No retry outside the buffer is due before this. */
  retryAtMs = 0

  constructor(private readonly backlog: Backlog) {}

  get takenCount(): number {
    return this.#taken.size
  }

  /** Takes the delivery whose turn it is, or one of the other kind if there is none. It takes nothing unless that `fits`. */
  take(beforeSequence: number, nowMs: number, turn: Turn, fits: (delivery: Delivery) => boolean): Delivery | undefined {
    const probe = turn === 'newest' || turn === 'next-newest' ? this.#findProbe(beforeSequence, turn) : undefined
    if (probe) return fits(probe) ? this.#takeProbe(probe) : undefined
    this.#refill(beforeSequence, nowMs)
    const isRetry = turn === 'retry' ? this.#retries.length > 0 : this.#ready.length === 0
    const deliveries = isRetry ? this.#retries : this.#ready
    const delivery = deliveries.at(-1)
    if (!delivery || !fits(delivery)) return undefined
    this.#taken.add(delivery.sequence)
    return deliveries.pop()
  }

  #findProbe(beforeSequence: number, turn: Turn): Delivery | undefined {
    let probe = this.backlog.lastReady(Math.min(beforeSequence, turn === 'newest' ? Infinity : this.#probedSequence))
    while (probe && this.#taken.has(probe.sequence)) probe = this.backlog.lastReady(probe.sequence)
    return probe ?? (turn === 'newest' ? undefined : this.#findProbe(beforeSequence, 'newest'))
  }

  #takeProbe(probe: Delivery): Delivery {
    this.#probedSequence = probe.sequence
    this.#taken.add(probe.sequence)
    this.#ready = this.#free(this.#ready)
    return probe
  }

  #refill(beforeSequence: number, nowMs: number): void {
    const limit = this.#taken.size + PREFETCH_COUNT
    if (this.#retries.length === 0 && this.retryAtMs <= nowMs) {
      const due = this.backlog.retriesDue(nowMs, limit)
      this.#retries = this.#free(due).reverse()
      if (due.length < limit) this.retryAtMs = this.backlog.nextRetryMs(nowMs)
    }
    if (this.#ready.length === 0 && this.#mayHaveReady) {
      const ready = this.backlog.ready(beforeSequence, limit)
      this.#ready = this.#free(ready).reverse()
      this.#mayHaveReady = ready.length === limit
    }
  }

  /** Takes those of `deliveries` that are free, wherever they wait. */
  takeOutOfTurn(deliveries: readonly Delivery[]): Delivery[] {
    const free = this.#free(deliveries)
    for (const { sequence } of free) this.#taken.add(sequence)
    if (free.length > 0) this.forget()
    return free
  }

  /** Takes the delivery behind one that is taken, if it is free and `fits`. */
  takeBehind(previous: Delivery, fits: (delivery: Delivery) => boolean): Delivery | undefined {
    const delivery = this.backlog.behind(previous)
    if (!delivery || this.#taken.has(delivery.sequence) || !fits(delivery)) return undefined
    this.#taken.add(delivery.sequence)
    return delivery
  }

  release(sequence: number): void {
    this.#taken.delete(sequence)
  }

  expectReady(): void {
    this.#mayHaveReady = true
  }

  expectRetry(dueMs: number): void {
    this.retryAtMs = Math.min(this.retryAtMs, dueMs)
  }

  /** Empties the buffer, so that what comes next is read again from the backlog. */
  forget(): void {
    this.#retries = []
    this.#ready = []
    this.#mayHaveReady = true
    this.retryAtMs = 0
  }

  #free(deliveries: readonly Delivery[]): Delivery[] {
    return deliveries.filter(({ sequence }) => !this.#taken.has(sequence))
  }
}
