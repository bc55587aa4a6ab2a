import type { Table } from '../../tables/tables.js'
import type { Docket } from './subscription-model.js'

/** Of all subscribers together. */
const ON_HEAP_MAX = 20_000

/** One subscriber's open deliveries. Most end within a few records, and a map is much quicker for those than a table. */
export class Dockets {
  readonly #recent = new Map<number, Docket>()
  #hasOverflowed = false

  constructor(
    /** These two take what the heap has no room for. Retries come in no order, so they are kept apart. */
    private readonly untried: Table<number, Docket>,
    private readonly failed: Table<number, Docket>,
    private readonly heap: { dockets: number },
  ) {}

  get anySequence(): number | undefined {
    const [sequence] = this.#recent.keys()
    return sequence ?? (this.untried.scan({ limit: 1 })[0] ?? this.failed.scan({ limit: 1 })[0])?.[0]
  }

  get(sequence: number): Docket | undefined {
    const docket = this.#recent.get(sequence)
    return docket || !this.#hasOverflowed ? docket : (this.untried.get(sequence) ?? this.failed.get(sequence))
  }

  /** It must not be there already. */
  add(sequence: number, docket: Docket): void {
    if (this.heap.dockets < ON_HEAP_MAX) {
      this.heap.dockets++
      this.#recent.set(sequence, docket)
    } else {
      this.#hasOverflowed = true
      const table = docket.failure ? this.failed : this.untried
      table.set(sequence, docket)
    }
  }

  delete(sequence: number): void {
    if (this.#recent.delete(sequence)) this.heap.dockets--
    else for (const table of [this.untried, this.failed]) table.delete(sequence)
  }
}
