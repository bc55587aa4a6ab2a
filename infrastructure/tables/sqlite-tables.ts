import { renameSync } from 'node:fs'
import type { Key, Table } from '../../projections/tables.js'
import type { BufferedTable, Unsaved } from './sqlite/buffered-table.js'
import { PagedTable } from './sqlite/paged-table.js'
import { ResidentTable } from './sqlite/resident-table.js'
import { SavedTable } from './sqlite/saved-table.js'
import { openSnapshot, snapshotOf } from './sqlite/snapshot.js'
import { discard, openScratchFile, openTableFile, type TableFile } from './sqlite/table-file.js'
import { type Snapshot, type TableStore } from './table-store.js'

const tablesIn = (file: TableFile, snapshot: () => Snapshot, onClosed?: () => void): TableStore => {
  const tables = new Map<string, BufferedTable>()
  const unsaved: Unsaved = { entries: 0, tables: new Set() }

  const tablesOfKind =
    (Kind: typeof PagedTable | typeof ResidentTable) =>
    <K extends Key, Value>(name: string) => {
      file.assertUsable()
      let table = tables.get(name)
      if (!table) tables.set(name, (table = new Kind(file, name, unsaved)))
      if (!(table instanceof Kind)) throw new Error(`The table ${name} cannot be both resident and paged.`)
      return table as unknown as Table<K, Value>
    }

  const resetUnsaved = () => {
    unsaved.entries = 0
    unsaved.tables.clear()
  }

  return {
    resident: tablesOfKind(ResidentTable),
    paged: tablesOfKind(PagedTable),

    get uncommitted() {
      return unsaved.entries
    },

    commit() {
      file.commit(() => unsaved.tables.forEach((table) => table.save()))
      resetUnsaved()
    },

    clear() {
      file.use((sql) => [sql.clearEntries.run(), sql.clearNames.run()])
      tables.forEach((table) => table.forget())
      resetUnsaved()
    },

    dump() {
      const names = new Set([...file.use((sql) => sql.names.all()), ...tables.keys()])
      const contents = [...names].map(
        (name) => [name, (tables.get(name) ?? new SavedTable(file, name)).scan()] as const,
      )
      return Object.fromEntries(contents.filter(([, entries]) => entries.length > 0))
    },

    snapshot,
    scratch: openScratchTables,
    close() {
      file.close()
      onClosed?.()
    },
  }
}

/**
 * Tables in a SQLite file. One that is missing, damaged or of another layout is replaced by an empty one.
 * After any failure, every call but `close` throws: reopen the file to carry on from an earlier commit.
 */
export const openSqliteTables = (path: string, layoutVersion: number, onClosed?: () => void): TableStore =>
  tablesIn(openTableFile(path, layoutVersion), () => openSnapshot(path, layoutVersion), onClosed)

/** On disk, so that they may outgrow the heap. With one connection to it, a snapshot holds only until the next change. */
export const openScratchTables = (): TableStore => {
  const file = openScratchFile()
  return tablesIn(file, () => snapshotOf(file))
}

/** Fills new tables beside the file, which they replace only if that succeeds. Nothing else may be writing to it. */
export const replaceSqliteTables = async <A>(
  path: string,
  layoutVersion: number,
  fill: (tables: TableStore) => Promise<A>,
): Promise<A> => {
  const draft = `${path}.new`
  discard(draft)
  try {
    const tables = openSqliteTables(draft, layoutVersion)
    const result = await fill(tables).finally(() => tables.close())
    discard(path)
    renameSync(draft, path)
    return result
  } finally {
    discard(draft)
  }
}
