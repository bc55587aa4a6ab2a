import type { Table } from '../../tables/tables.js'
import type { OpenDelivery } from './subscription-model.js'

/** Of all subscribers together. */
const ON_HEAP_MAX = 20_000

/** One subscriber's open deliveries. Most end within a few records, and a map is much quicker for those than a table. */
export class OpenDeliverys {
  readonly #recent = new Map<number, OpenDelivery>()
  #hasOverflowed = false

  constructor(
    /** These two take what the heap has no room for. Retries come in no order, so they are kept apart. */
    private readonly untried: Table<number, OpenDelivery>,
    private readonly failed: Table<number, OpenDelivery>,
    private readonly heap: { openDeliverys: number },
  ) {}

  get anySequence(): number | undefined {
    const [sequence] = this.#recent.keys()
    return sequence ?? (this.untried.scan({ limit: 1 })[0] ?? this.failed.scan({ limit: 1 })[0])?.[0]
  }

  get(sequence: number): OpenDelivery | undefined {
    const openDelivery = this.#recent.get(sequence)
    return openDelivery || !this.#hasOverflowed
      ? openDelivery
      : (this.untried.get(sequence) ?? this.failed.get(sequence))
  }

  /** It must not be there already. */
  add(sequence: number, openDelivery: OpenDelivery): void {
    if (this.heap.openDeliverys < ON_HEAP_MAX) {
      this.heap.openDeliverys++
      this.#recent.set(sequence, openDelivery)
    } else {
      this.#hasOverflowed = true
      const table = openDelivery.failure ? this.failed : this.untried
      table.set(sequence, openDelivery)
    }
  }

  delete(sequence: number): void {
    if (this.#recent.delete(sequence)) this.heap.openDeliverys--
    else for (const table of [this.untried, this.failed]) table.delete(sequence)
  }
}
