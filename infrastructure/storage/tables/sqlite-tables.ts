import { renameSync } from 'node:fs'
import type { Key, Table } from '../../../projections/tables/tables.js'
import { discardDatabase, purgeDatabase } from '../sqlite.js'
import type { BufferedTable, Unsaved } from './sqlite/buffered-table.js'
import { DenseTable } from './sqlite/dense-table.js'
import { PagedTable, type Cached } from './sqlite/paged-table.js'
import { ResidentTable } from './sqlite/resident-table.js'
import { openSnapshot, snapshotOf } from './sqlite/snapshot.js'
import { openScratchFile, openTableFile, type TableFile } from './sqlite/table-file.js'
import type { Kind, Snapshot, TableStore } from './table-store.js'

interface Opened {
  readonly kind: Kind
  readonly table: WeakRef<BufferedTable>
}

/**
 * Keeps one table object for each name. Each subscriber has a dozen tables, so an unused one may be garbage-collected
 * and is reopened on demand. One with changes stays referenced until the next commit.
 */
class OpenTables {
  private readonly byName = new Map<string, Opened>()
  private readonly residents: BufferedTable[] = []
  private readonly collected = new FinalizationRegistry<string>((name) => this.find(name) ?? this.byName.delete(name))

  constructor(private readonly open: (kind: Kind, name: string) => BufferedTable) {}

  named(kind: Kind, name: string): BufferedTable {
    const opened = this.byName.get(name)
    if (opened && opened.kind !== kind) throw new Error(`The table ${name} cannot be both ${kind} and ${opened.kind}.`)
    let table = opened?.table.deref()
    if (table) return table
    table = this.open(kind, name)
    this.byName.set(name, { kind, table: new WeakRef(table) })
    if (kind === 'resident') this.residents.push(table)
    else this.collected.register(table, name)
    return table
  }

  all(): { name: string; kind: Kind; table: BufferedTable }[] {
    return [...this.byName].flatMap(([name, { kind }]) => {
      const table = this.find(name)
      return table ? [{ name, kind, table }] : []
    })
  }

  private find(name: string): BufferedTable | undefined {
    return this.byName.get(name)?.table.deref()
  }
}

const tablesIn = (file: TableFile, snapshot: () => Snapshot, onClosed?: () => void): TableStore => {
  const unsaved: Unsaved = { entries: 0, tables: new Set() }
  const cached: Cached = { bytes: 0, caches: new Set() }
  const opened = new OpenTables((kind, name) =>
    kind === 'resident'
      ? new ResidentTable(file, name, unsaved)
      : new PagedTable(file, name, unsaved, cached, kind === 'dense'),
  )

  const tablesOfKind =
    (kind: Kind) =>
    <K extends Key, Value>(name: string) => {
      file.assertUsable()
      const table = opened.named(kind, name)
      return (kind === 'dense' ? new DenseTable(table as PagedTable) : table) as Table<Key, unknown> as Table<K, Value>
    }

  const resetUnsaved = () => {
    unsaved.entries = 0
    unsaved.tables.clear()
  }

  return {
    resident: tablesOfKind('resident'),
    paged: tablesOfKind('paged'),
    dense: tablesOfKind('dense'),

    get uncommitted() {
      return unsaved.entries
    },

    commit() {
      file.commit(() => unsaved.tables.forEach((table) => table.save()))
      resetUnsaved()
    },

    returnSpace: file.returnSpace,
    purge: (save, atAnySize) =>
      purgeDatabase(
        file.name,
        () => (save(), file.vacuum(atAnySize)),
        () => (save(), file.returnSpace()),
      ),

    clear() {
      file.use((sql) => [sql.clearEntries.run(), sql.clearNames.run()])
      for (const { table } of opened.all()) table.forget()
      resetUnsaved()
    },

    dump() {
      const saved = snapshotOf(file)
      const tables = new Map(saved.names().map((name) => [name, saved.table(name)]))
      for (const { kind, name } of opened.all()) tables.set(name, tablesOfKind(kind)(name))
      const contents = [...tables].map(([name, table]) => [name, table.scan()] as const)
      return Object.fromEntries(contents.filter(([, entries]) => entries.length > 0))
    },

    snapshot,
    scratch: openScratchTables,
    failure: file.failure,
    close() {
      file.close()
      onClosed?.()
    },
  }
}

/**
 * Opens tables in a SQLite file. A file that is missing, damaged or of another layout is replaced by an empty one.
 * After any failure, every call but `close` throws: reopen the file to carry on from an earlier commit.
 */
export const openSqliteTables = (path: string, layoutVersion: number, onClosed?: () => void): TableStore =>
  tablesIn(openTableFile(path, layoutVersion), () => openSnapshot(path, layoutVersion), onClosed)

/** Opens temporary tables on disk, so they may outgrow the heap. A snapshot holds only until the next change. */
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
  discardDatabase(draft)
  try {
    const tables = openSqliteTables(draft, layoutVersion)
    const result = await fill(tables).finally(() => tables.close())
    discardDatabase(path)
    renameSync(draft, path)
    return result
  } finally {
    discardDatabase(draft)
  }
}
