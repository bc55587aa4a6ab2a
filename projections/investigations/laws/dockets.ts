import type { Table } from '../../tables.js'
import type { Docket } from './career.js'

/** Of all subscribers together. */
const ON_HEAP_MAX = 20_000

/** One subscriber's open deliveries. Most end within a few records, and a map is much quicker for those than a table. */
export class Dockets {
  readonly #recent = new Map<number, Docket>()
  #hasOverflowed = false

  constructor(
    private readonly overflow: Table<number, Docket>,
    private readonly heap: { dockets: number },
  ) {}

  get anySequence(): number | undefined {
    const [sequence = this.overflow.scan({ limit: 1 })[0]?.[0]] = this.#recent.keys()
    return sequence
  }

  get(sequence: number): Docket | undefined {
    return this.#recent.get(sequence) ?? (this.#hasOverflowed ? this.overflow.get(sequence) : undefined)
  }

  /** It must not be there already. */
  add(sequence: number, docket: Docket): void {
    if (this.heap.dockets < ON_HEAP_MAX) {
      this.heap.dockets++
      this.#recent.set(sequence, docket)
    } else {
      this.#hasOverflowed = true
      this.overflow.set(sequence, docket)
    }
  }

  delete(sequence: number): void {
    if (this.#recent.delete(sequence)) this.heap.dockets--
    else this.overflow.delete(sequence)
  }
}
