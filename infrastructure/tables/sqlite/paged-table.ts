import type { Key, Range } from '../../../projections/tables.js'
import { BufferedTable } from './buffered-table.js'

/**
 * Keys above the highest saved key wait on the heap for a commit, and the rest go straight to the file. So each key
 * has one home and a scan needs no merging, and a queue's entry that is gone by the next commit costs no SQL or JSON.
 */
export class PagedTable extends BufferedTable {
  get(key: Key): unknown {
    return this.isSaved(key) ? this.saved.get(key) : this.heap.get(key)
  }

  set(key: Key, value: unknown): void {
    if (this.isSaved(key)) this.saved.set(key, value)
    else if (this.heap.set(key, value)) this.countUnsaved(1)
  }

  delete(key: Key): void {
    if (this.isSaved(key)) this.saved.delete(key)
    else if (this.heap.delete(key)) this.countUnsaved(-1)
  }

  scan(range: Range<Key> = {}): [Key, unknown][] {
    this.file.assertUsable()
    const saved = this.saved.scan(range)
    if (saved.length === 0) return this.heap.scan(range)
    return saved.concat(this.heap.scan({ ...range, limit: (range.limit ?? Infinity) - saved.length }))
  }

  save(): void {
    for (const [key, value] of this.heap.scan()) this.saved.set(key, value)
    this.heap.clear()
  }

  private isSaved(key: Key): boolean {
    this.file.assertUsable()
    return this.saved.reaches(key)
  }
}
