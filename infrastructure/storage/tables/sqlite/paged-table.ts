import type { Key, Range } from '../../../../projections/tables/tables.js'
import { BufferedTable, type Unsaved } from './buffered-table.js'
import { RowCache, type Cached } from './row-cache.js'
import type { TableFile } from './table-file.js'

/**
 * Keys above the highest saved key wait on the heap for a commit, and the rest belong to the file. So each key has one
 * home and a scan needs no merging, and a queue's entry that is gone by the next commit costs no SQL or JSON.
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

  /** Each subscriber has several tables, most of which never reach the file. */
  private get cache(): RowCache {
    return (this.madeCache ??= new RowCache(this.saved, this.cached))
  }

  get(key: Key): unknown {
    return this.isSaved(key) ? this.cache.get(key) : this.heap.get(key)
  }

  set(key: Key, value: unknown): void {
    if (this.isSaved(key) ? this.cache.set(key, value) : this.heap.set(key, value)) this.countUnsaved(1)
  }

  /** For a value that `get` has just given and that was then changed in place, by which it grew that many rows' worth. */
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
