import type Database from 'better-sqlite3'
import { causeOf } from '../../../support/errors.js'
import { openToRead } from '../../sqlite.js'
import { NO_TABLES, UnreadableSnapshot, type Snapshot } from '../table-store.js'
import { DenseReader } from './dense-table.js'
import { SavedTable } from './saved-table.js'
import { isUsable, prepareStatements, type Statements, type TableFile } from './table-file.js'

/** Starts a read transaction. Saved tables only spare a rebuild, so a file that cannot be opened counts as absent. */
const beginReading = (file: string, layoutVersion: number): Database.Database | undefined => {
  let db: Database.Database | undefined
  try {
    db = openToRead(file)
    // The transaction's first read fixes what all the others see.
    db.exec('BEGIN; SELECT 1 FROM names LIMIT 1')
    if (isUsable(db, layoutVersion)) return db
  } catch {
    // Whoever writes the file will report it or replace it.
  }
  return void db?.close()
}

export const snapshotOf = (file: Pick<TableFile, 'use'>): Snapshot => ({
  names: () => file.use((sql) => sql.names.all()),
  table(name) {
    const rows = new SavedTable(file, name)
    return file.use((sql) => sql.isDense.get(name)) ? new DenseReader(rows) : rows
  },
  close() {},
})

/** Opens a snapshot of a file's last commit, even while another process writes to it. */
export const openSnapshot = (file: string, layoutVersion: number): Snapshot => {
  const db = beginReading(file, layoutVersion)
  if (!db) return NO_TABLES
  const statements = prepareStatements(db)

  const use = <A>(work: (statements: Statements) => A): A => {
    try {
      return work(statements)
    } catch (cause) {
      throw new UnreadableSnapshot(
        `The projections in ${file} cannot be read: ${causeOf(cause)}. "ledgerbus rebuild" makes them anew.`,
        { cause },
      )
    }
  }

  return { ...snapshotOf({ use }), close: () => void db.close() }
}
