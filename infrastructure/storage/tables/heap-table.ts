import type { Key, Range, Table } from '../../../projections/tables/tables.js'
import { createSortedMap } from '../../support/sorted-map.js'

/** A table held wholly on the heap. */
export class HeapTable<K extends Key = Key, Value = unknown> implements Table<K, Value> {
  constructor(private readonly entries = createSortedMap<K, Value>()) {}

  get size(): number {
    return this.entries.size
  }

  get(key: K): Value | undefined {
    return this.entries.get(key)
  }

  /** Returns true if the key is new. */
  set(key: K, value: Value): boolean {
    return this.entries.set(key, value)
  }

  /** Returns true if the key was there. */
  delete(key: K): boolean {
    return this.entries.delete(key)
  }

  scan({ from, below, limit = Infinity }: Range<K> = {}): [K, Value][] {
    const low = from ?? this.entries.minKey()
    const high = below ?? this.entries.maxKey()
    if (low === undefined || high === undefined || limit < 1) return []
    // `getRange` stops only once it has passed its maximum.
    return this.entries.getRange(low, high, below === undefined, limit - 1)
  }

  /** Copies the table in constant time, because the two share whatever neither changes. */
  clone(): HeapTable<K, Value> {
    return new HeapTable(this.entries.clone())
  }

  clear(): void {
    this.entries.clear()
  }
}
