import type { Key, Range } from '../../../projections/tables.js'
import { BufferedTable } from './buffered-table.js'

/** Answers from the heap, where it is loaded whole on first use. A commit writes only the keys that changed. */
export class ResidentTable extends BufferedTable {
  private loaded = false
  private readonly changedKeys = new Set<Key>()

  get(key: Key): unknown {
    return this.entries().get(key)
  }

  set(key: Key, value: unknown): void {
    this.entries().set(key, value)
    this.noteChanged(key)
  }

  delete(key: Key): void {
    if (this.entries().delete(key)) this.noteChanged(key)
  }

  scan(range?: Range<Key>): [Key, unknown][] {
    return this.entries().scan(range)
  }

  save(): void {
    for (const key of this.changedKeys) {
      const value = this.heap.get(key)
      if (value === undefined) this.saved.delete(key)
      else this.saved.set(key, value)
    }
    this.changedKeys.clear()
  }

  override forget(): void {
    super.forget()
    this.changedKeys.clear()
  }

  private entries() {
    this.file.assertUsable()
    if (!this.loaded) {
      for (const [key, value] of this.saved.scan()) this.heap.set(key, value)
      this.loaded = true
    }
    return this.heap
  }

  private noteChanged(key: Key): void {
    if (this.changedKeys.has(key)) return
    this.changedKeys.add(key)
    this.countUnsaved(1)
  }
}
