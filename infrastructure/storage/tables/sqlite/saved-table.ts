import type { Key, Range, Table } from '../../../../projections/tables/tables.js'
import type { TableFile } from './table-file.js'

/** Numbers are bound as 8-byte floats unless they come as bigints. */
const compact = (key: Key) => (Number.isSafeInteger(key) ? BigInt(key) : key)

type Parse = (json: string, key: Key) => unknown

const parseAnew: Parse = (json) => JSON.parse(json)

/** The part of a table that is in the file. It knows where it ends, so it needs no SQL for keys beyond that. */
export class SavedTable implements Table<Key, unknown> {
  /** The table's id in the file and its highest key. It is absent while the table is empty. */
  private extent: { readonly id: number; highestKey: Key } | undefined

  constructor(
    private readonly file: Pick<TableFile, 'use'>,
    private readonly name: string,
    private readonly isDense = false,
  ) {
    const id = file.use((sql) => sql.idOf.get(name))
    if (id !== undefined) this.measure(id)
  }

  get isEmpty(): boolean {
    return !this.extent
  }

  /** Whether the key is no higher than the highest that is saved. */
  reaches(key: Key): boolean {
    return this.idIfReaching(key) !== undefined
  }

  get(key: Key, parse = parseAnew): unknown {
    const id = this.idIfReaching(key)
    if (id === undefined) return undefined
    return this.file.use((sql): unknown => {
      const json = sql.get.get(id, key)
      return json === undefined ? undefined : parse(json, key)
    })
  }

  /** Writes a row, and returns the length of its JSON. */
  set(key: Key, value: unknown): number {
    return this.file.use((sql) => {
      this.extent ??= { id: Number(sql.addName.run(this.name, Number(this.isDense)).lastInsertRowid), highestKey: key }
      const json = JSON.stringify(value)
      sql.set.run(this.extent.id, compact(key), json)
      if (key > this.extent.highestKey) this.extent.highestKey = key
      return json.length
    })
  }

  delete(key: Key): void {
    const id = this.idIfReaching(key)
    if (id === undefined) return
    this.file.use((sql) => sql.delete.run(id, key))
    if (key === this.extent?.highestKey) this.measure(id)
    if (!this.extent) this.file.use((sql) => sql.deleteName.run(id))
  }

  scan({ from, below, limit = Infinity }: Range<Key> = {}, parse = parseAnew): [Key, unknown][] {
    const id = from === undefined ? this.extent?.id : this.idIfReaching(from)
    if (id === undefined || limit < 1) return []
    return this.file.use((sql) =>
      sql.scan
        .all(id, from, below, Math.min(limit, Number.MAX_SAFE_INTEGER))
        .map(([key, json]): [Key, unknown] => [key, parse(json, key)]),
    )
  }

  /** Resets the table after the whole file has been emptied. */
  forget(): void {
    this.extent = undefined
  }

  private idIfReaching(key: Key): number | undefined {
    return this.extent && key <= this.extent.highestKey ? this.extent.id : undefined
  }

  private measure(id: number): void {
    const highestKey = this.file.use((sql) => sql.highestKey.get(id))
    this.extent = highestKey === undefined ? undefined : { id, highestKey }
  }
}
