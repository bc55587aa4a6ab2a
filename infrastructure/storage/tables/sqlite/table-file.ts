import { dirname } from 'node:path'
import Database, { type Statement } from 'better-sqlite3'
import { causeOf } from '../../../support/errors.js'
import { makeFolder } from '../../../support/folders.js'
import { OperatorError } from '../../../support/operator-error.js'
import * as Sqlite from '../../sqlite.js'
import { ProjectionsFailed } from '../table-store.js'
import type { Key } from '../../../../projections/tables/tables.js'

/**
 * All tables share one SQL table, so an empty one costs nothing. Only those with entries have a row in `names`.
 * WITHOUT ROWID would give each value over 1,000 bytes a page to itself.
 */
const SCHEMA = `
CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, is_dense INTEGER NOT NULL) STRICT;
CREATE TABLE entries (id INTEGER, key ANY, value TEXT NOT NULL, PRIMARY KEY (id, key)) STRICT;
`

export interface Statements {
  readonly names: Statement<[], string>
  readonly idOf: Statement<[name: string], number>
  readonly isDense: Statement<[name: string], number>
  readonly addName: Statement<[name: string, isDense: number]>
  readonly deleteName: Statement<[id: number]>
  readonly clearNames: Statement<[]>
  readonly highestKey: Statement<[id: number], Key>
  readonly get: Statement<[id: number, key: Key], string>
  readonly set: Statement<[id: number, key: Key | bigint, json: string]>
  readonly delete: Statement<[id: number, key: Key]>
  readonly scan: Statement<[id: number, from: Key | undefined, below: Key | undefined, limit: number], [Key, string]>
  readonly clearEntries: Statement<[]>
}

export const prepareStatements = (db: Database.Database): Statements => ({
  names: db.prepare<[], string>('SELECT name FROM names').pluck(),
  idOf: db.prepare<[string], number>('SELECT id FROM names WHERE name = ?').pluck(),
  isDense: db.prepare<[string], number>('SELECT is_dense FROM names WHERE name = ?').pluck(),
  addName: db.prepare('REPLACE INTO names (name, is_dense) VALUES (?, ?)'),
  deleteName: db.prepare('DELETE FROM names WHERE id = ?'),
  clearNames: db.prepare('DELETE FROM names'),

  highestKey: db.prepare<[number], Key>('SELECT key FROM entries WHERE id = ? ORDER BY key DESC LIMIT 1').pluck(),
  get: db.prepare<[number, Key], string>('SELECT value FROM entries WHERE id = ? AND key = ?').pluck(),
  set: db.prepare('INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value'),
  delete: db.prepare('DELETE FROM entries WHERE id = ? AND key = ?'),
  // SQLite orders numbers before text and text before blobs, which gives both open ends.
  // A bare parameter as the limit would have it plan the query anew for each call.
  scan: db
    .prepare<unknown[], [Key, string]>(
      `SELECT key, value FROM entries WHERE id = ? AND key >= ifnull(?, -9e999) AND key < ifnull(?, x'')
       ORDER BY key LIMIT ? + 0`,
    )
    .raw(),
  clearEntries: db.prepare('DELETE FROM entries'),
})

const APPLICATION_ID = 0x4c_42_54_33 // "LBT3". A change to the schema takes a new one, which discards older files.
const PAGE_BYTES = 4096
/** SQLite's own cache is small, because rows in use are kept parsed and the system caches the file. */
const CACHED_BYTES = 4 * 1024 * 1024
const LOG_BYTES = 4 * 1024 * 1024
/** Returning space costs syncs, which a file this small is not worth. */
const SMALL_FILE_PAGES = 64

/** Checks the file's header and schema. Other damage is found on use, since looking for it would slow every start. */
export const isUsable = (db: Database.Database, version: number): boolean => {
  try {
    const stamp = Sqlite.stampOf(db)
    if (stamp.applicationId !== APPLICATION_ID || stamp.version !== version) return false
    prepareStatements(db)
    return true
  } catch (error) {
    if (Sqlite.isDamage(error) || Sqlite.hasCode(error, 'SQLITE_ERROR')) return false
    throw error
  }
}

const openOrReplace = (file: string, version: number): Database.Database => {
  let db: Database.Database | undefined
  try {
    makeFolder(dirname(file))
    db = Sqlite.openPrivately(file)
    if (!isUsable(db, version)) {
      db.close()
      Sqlite.discardDatabase(file)
      db = Sqlite.openPrivately(file)
      Sqlite.layOut(db, { applicationId: APPLICATION_ID, version, pageBytes: PAGE_BYTES, schema: SCHEMA })
    }
    Sqlite.syncAtCheckpoints(db, LOG_BYTES)
    db.pragma(`cache_size = ${CACHED_BYTES / PAGE_BYTES}`)
    return db
  } catch (cause) {
    db?.close()
    throw new OperatorError(`Cannot open the projections in ${file}: ${causeOf(cause)}.`, { cause })
  }
}

/** The file behind the tables, always inside a transaction that lasts until the next commit. */
const tableFileOf = (db: Database.Database, failureOf: (cause: unknown) => Error) => {
  const statements = prepareStatements(db)
  const pageCount = () => db.pragma('page_count', { simple: true }) as number
  let mostPages = pageCount()
  let fatalError: Error | undefined
  let announce: (failure: Error) => void
  const failure = new Promise<Error>((resolve) => (announce = resolve))
  db.exec('BEGIN')

  const assertUsable = () => {
    if (fatalError) throw fatalError
  }

  const close = () => {
    fatalError ??= new Error('The tables are closed.')
    db.close()
  }

  /** Runs SQL on the file. Any error is final, because SQLite may have rolled back, leaving file and heap at odds. */
  const use = <A>(work: (statements: Statements) => A): A => {
    assertUsable()
    try {
      return work(statements)
    } catch (cause) {
      assertUsable()
      db.close()
      announce((fatalError = failureOf(cause)))
      throw fatalError
    }
  }

  const commit = (saveChanges: () => void) =>
    use(() => {
      saveChanges()
      db.exec('COMMIT')
      const pages = pageCount()
      mostPages = Math.max(mostPages, pages)
      if (mostPages > 2 * pages + SMALL_FILE_PAGES) {
        Sqlite.returnSpace(db)
        mostPages = pages
      }
      db.exec('BEGIN')
    })

  const betweenTransactions = (work: (db: Database.Database) => boolean) =>
    use(() => {
      db.exec('COMMIT')
      const isDone = work(db)
      db.exec('BEGIN')
      return isDone
    })
  const returnSpace = () => betweenTransactions(Sqlite.returnSpace)
  const vacuum = (atAnySize?: boolean) => betweenTransactions((db) => Sqlite.vacuum(db, atAnySize))

  return { name: db.name, assertUsable, use, commit, returnSpace, vacuum, close, failure }
}

export type TableFile = ReturnType<typeof tableFileOf>

export const openTableFile = (file: string, layoutVersion: number): TableFile =>
  tableFileOf(openOrReplace(file, layoutVersion), (cause) => {
    const damaged = Sqlite.isDamage(cause) || cause instanceof SyntaxError
    if (damaged) Sqlite.discardDatabase(file)
    const outlook = damaged ? ' The next start will rebuild them.' : ''
    return new ProjectionsFailed(`The projections in ${file} failed: ${causeOf(cause)}.${outlook}`, cause, damaged)
  })

/** Opens a temporary file. SQLite unlinks a nameless database as it makes it, so not even a kill leaves it behind. */
export const openScratchFile = (): TableFile =>
  tableFileOf(
    new Database('').exec(SCHEMA),
    (cause) =>
      new OperatorError(`A temporary index failed: ${causeOf(cause)}. Set TMPDIR to a folder with room.`, {
        cause,
      }),
  )
