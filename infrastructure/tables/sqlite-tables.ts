import type { Key, Table } from '../../projections/tables.js'
import type { BufferedTable, Unsaved } from './sqlite/buffered-table.js'
import { PagedTable } from './sqlite/paged-table.js'
import { ResidentTable } from './sqlite/resident-table.js'
import { SavedTable } from './sqlite/saved-table.js'
import { openSnapshot } from './sqlite/snapshot.js'
import { openScratchFile, openTableFile, type TableFile } from './sqlite/table-file.js'
import { NO_TABLES, type Snapshot, type TableStore } from './table-store.js'

const tablesIn = (file: TableFile, snapshot: () => Snapshot): TableStore => {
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
    close: () => file.close(),
  }
}

/**
 * Tables in a SQLite file. One that is missing, damaged or of another layout is replaced by an empty one.
 * After any failure, every call but `close` throws: reopen the file to carry on from an earlier commit.
 */
export const openSqliteTables = (path: string, layoutVersion: number): TableStore =>
  tablesIn(openTableFile(path, layoutVersion), () => openSnapshot(path, layoutVersion))

/** On disk, so that they may outgrow the heap. Committing moves them there, and saves nothing. */
export const openScratchTables = (): TableStore => tablesIn(openScratchFile(), () => NO_TABLES)
