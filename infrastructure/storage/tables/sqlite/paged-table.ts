import type { Key, Range } from '../../../../projections/tables/tables.js'
import { BufferedTable, type Unsaved } from './buffered-table.js'
import type { TableFile } from './table-file.js'
import type { SavedTable } from './saved-table.js'

/** The size of the row caches, counted as JSON. Parsed rows take about three times as much. */
const CACHED_BYTES_MAX = 4 * 2 ** 20
const ROW_BYTES = 64

/** What all the caches of one file hold between them. */
export interface Cached {
  bytes: number
  readonly caches: Set<RowCache>
}

/**
 * A write-back cache of a saved table's recently read rows. The file always has the right keys, so a scan needs no
 * merging, and a row that changes many times between commits is parsed and written once.
 */
class RowCache {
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

  /** Sets a row. Returns true if that leaves one more row to be written. */
  set(key: Key, value: unknown): boolean {
    if (!this.rows.has(key)) return (this.saved.set(key, value), false)
    this.rows.set(key, value)
    return this.noteEdited(key)
  }

  /** Marks a row that was just read and then edited in place. Returns true if that leaves one more row to write. */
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

  /** Empties every cache once they are too large together. The rows that are still in use are soon read again. */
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

/**
 * A table that is read from the file on demand. Keys above the highest saved key wait on the heap for a commit, and the
 * rest are in the file. So a scan needs no merging, and a queue's entry that is gone by the next commit costs no SQL or
 * JSON.
 */
export class PagedTable extends BufferedTable {
  private madeCache: RowCache | undefined

  constructor(
    file: TableFile,
    name: string,
    unsaved: Unsaved,
    private readonly cached: Cached,
    isDense = false,
  ) {
    super(file, name, unsaved, isDense)
  }

  /** The cache is made on demand, because each subscriber has several tables, most of which never reach the file. */
  private get cache(): RowCache {
    return (this.madeCache ??= new RowCache(this.saved, this.cached))
  }

  get(key: Key): unknown {
    return this.isSaved(key) ? this.cache.get(key) : this.heap.get(key)
  }

  set(key: Key, value: unknown): void {
    if (this.isSaved(key) ? this.cache.set(key, value) : this.heap.set(key, value)) this.countUnsaved(1)
  }

  /** Marks a value that `get` has just returned and that was then changed in place. `growth` is counted in rows. */
  noteEdited(key: Key, growth: number): void {
    if (!this.isSaved(key)) this.countUnsaved(growth)
    else if (this.cache.noteEdited(key)) this.countUnsaved(1)
  }

  delete(key: Key): void {
    if (this.isSaved(key)) this.cache.delete(key)
    else if (this.heap.delete(key)) this.countUnsaved(-1)
  }

  scan(range: Range<Key> = {}): [Key, unknown][] {
    this.file.assertUsable()
    if (this.saved.isEmpty) return this.heap.scan(range)
    const saved = this.cache.scan(range)
    if (saved.length === 0) return this.heap.scan(range)
    return saved.concat(this.heap.scan({ ...range, limit: (range.limit ?? Infinity) - saved.length }))
  }

  save(): void {
    this.madeCache?.save()
    for (const [key, value] of this.heap.scan()) this.saved.set(key, value)
    this.heap.clear()
  }

  override forget(): void {
    super.forget()
    this.madeCache?.forget()
  }

  private isSaved(key: Key): boolean {
    this.file.assertUsable()
    return this.saved.reaches(key)
  }
}
