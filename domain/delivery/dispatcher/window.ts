import type { Backlog, Delivery } from '../view.js'

const SIZE = 256

/** The part of a subscriber's backlog that is on the heap: what is being worked on, and what comes next. */
export class Window {
  /** Taken, and with no recorded outcome yet, so the backlog still lists them. */
  readonly #taken = new Set<number>()
  // Both are in reverse, so that the next to take is popped off the end.
  #retries: Delivery[] = []
  #ready: Delivery[] = []
  #mayHaveReady = true
  /** No retry outside the window is due before this. */
  retryAtMs = 0

  constructor(private readonly backlog: Backlog) {}

  get takenCount(): number {
    return this.#taken.size
  }

  /** Retries go first, but for a probe: they are the older bus events, and their time is running out. */
  take(beforeSequence: number, nowMs: number, isProbe: boolean): Delivery | undefined {
    const limit = this.#taken.size + SIZE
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
    const delivery = (isProbe ? this.#ready.pop() : undefined) ?? this.#retries.pop() ?? this.#ready.pop()
    if (delivery) this.#taken.add(delivery.sequence)
    return delivery
  }

  /** Takes those of `deliveries` that are free, wherever they wait. */
  takeOutOfTurn(deliveries: readonly Delivery[]): Delivery[] {
    const free = this.#free(deliveries)
    for (const { sequence } of free) this.#taken.add(sequence)
    if (free.length > 0) this.forget()
    return free
  }

  /** Takes the delivery behind one that is taken, if it is free and `fits`. */
  takeBehind(leader: Delivery, fits: (delivery: Delivery) => boolean): Delivery | undefined {
    const delivery = this.backlog.behind(leader)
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

  /** Reads what comes next afresh. */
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
