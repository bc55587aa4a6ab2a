import type { Key } from '../../../../projections/tables/tables.js'
import type { SavedTable } from './saved-table.js'

/** Counted as JSON. Parsed, it takes about three times as much. */
const CACHED_BYTES_MAX = 4 * 2 ** 20
const ROW_BYTES = 64

/** What all the caches of one file hold between them. */
export interface Cached {
  bytes: number
  readonly caches: Set<RowCache>
}

/**
 * A saved table's rows that were read lately, with any changes to them. The file always has the right keys, so a scan
 * needs no merging, and a row that changes many times between commits is parsed and written once.
 */
export class RowCache {
  private readonly rows = new Map<Key, unknown>()
  private readonly changedKeys = new Set<Key>()

  constructor(
    private readonly saved: SavedTable,
    private readonly cached: Cached,
  ) {}

  get(key: Key): unknown {
    const value = this.rows.get(key)
    if (value !== undefined) return value
    this.makeRoom()
    return this.saved.get(key, this.parse)
  }

  scan(range: Parameters<SavedTable['scan']>[0]): [Key, unknown][] {
    this.makeRoom()
    return this.saved.scan(range, this.parse)
  }

  /** True if that leaves one more row to be written. */
  set(key: Key, value: unknown): boolean {
    if (!this.rows.has(key)) return (this.saved.set(key, value), false)
    this.rows.set(key, value)
    return this.noteEdited(key)
  }

  /** The same, for a row that has just been read and then changed in place. */
  noteEdited(key: Key): boolean {
    return this.changedKeys.size < this.changedKeys.add(key).size
  }

  delete(key: Key): void {
    this.rows.delete(key)
    this.changedKeys.delete(key)
    this.saved.delete(key)
  }

  save(): void {
    // A row may have grown since it was read, so it is counted again.
    for (const key of this.changedKeys) this.cached.bytes += this.saved.set(key, this.rows.get(key))
    this.changedKeys.clear()
  }

  forget(): void {
    this.rows.clear()
    this.changedKeys.clear()
  }

  private readonly parse = (json: string, key: Key): unknown => {
    let value = this.rows.get(key)
    if (value !== undefined) return value
    this.rows.set(key, (value = JSON.parse(json) as unknown))
    this.cached.bytes += json.length + ROW_BYTES
    this.cached.caches.add(this)
    return value
  }

  /** What is still wanted is soon read again, so everything goes at once. */
  private makeRoom(): void {
    if (this.cached.bytes <= CACHED_BYTES_MAX) return
    for (const cache of this.cached.caches) {
      cache.save()
      cache.forget()
    }
    this.cached.caches.clear()
    this.cached.bytes = 0
  }
}
