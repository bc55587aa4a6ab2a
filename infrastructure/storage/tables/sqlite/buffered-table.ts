import type { Key, Range, Table } from '../../../../projections/tables/tables.js'
import { HeapTable } from '../heap-table.js'
import { SavedTable } from './saved-table.js'
import type { TableFile } from './table-file.js'

/** What the next commit has to write, kept up to date so that neither it nor the count visits idle tables. */
export interface Unsaved {
  entries: number
  readonly tables: Set<BufferedTable>
}

/** A table that is partly on the heap and partly in the file. */
export abstract class BufferedTable implements Table<Key, unknown> {
  protected readonly heap = new HeapTable()
  protected readonly saved: SavedTable

  constructor(
    protected readonly file: TableFile,
    name: string,
    private readonly unsaved: Unsaved,
    isDense = false,
  ) {
    this.saved = new SavedTable(file, name, isDense)
  }

  abstract get(key: Key): unknown
  abstract set(key: Key, value: unknown): void
  abstract delete(key: Key): void
  abstract scan(range?: Range<Key>): [Key, unknown][]
  /** Writes to the file whatever it lacks. */
  abstract save(): void

  /** Resets the table after the whole file has been emptied. */
  forget(): void {
    this.heap.clear()
    this.saved.forget()
  }

  protected countUnsaved(entries: number): void {
    this.unsaved.entries += entries
    this.unsaved.tables.add(this)
  }
}
