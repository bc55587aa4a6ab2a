import { dirname } from 'node:path'
import Database from 'better-sqlite3'
import { causeOf } from '../../../support/errors.js'
import { makeFolder } from '../../../support/folders.js'
import { OperatorError } from '../../../support/operator-error.js'
import * as Sqlite from '../../sqlite.js'
import { ProjectionsFailed } from '../table-store.js'
import { prepareStatements, SCHEMA, type Statements } from './statements.js'

const APPLICATION_ID = 0x4c_42_54_33 // "LBT3". A change to the schema takes a new one, which discards older files.
const PAGE_BYTES = 4096
/** Rows in use are kept parsed, and the system caches the file. */
const CACHED_BYTES = 4 * 1024 * 1024
const LOG_BYTES = 4 * 1024 * 1024
/** Returning space costs syncs, which a file this small is not worth. */
const TRIFLING_PAGES = 64

/** Damage further in than the header and the schema is found on use: looking for it would slow every start. */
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
  let refusal: Error | undefined
  let announce: (failure: Error) => void
  const failure = new Promise<Error>((resolve) => (announce = resolve))
  db.exec('BEGIN')

  const assertUsable = () => {
    if (refusal) throw refusal
  }

  const close = () => {
    refusal ??= new Error('The tables are closed.')
    db.close()
  }

  /** SQLite may answer an error by rolling back, after which file and heap disagree. So any error is final. */
  const use = <A>(work: (statements: Statements) => A): A => {
    assertUsable()
    try {
      return work(statements)
    } catch (cause) {
      assertUsable()
      db.close()
      announce((refusal = failureOf(cause)))
      throw refusal
    }
  }

  const commit = (saveChanges: () => void) =>
    use(() => {
      saveChanges()
      db.exec('COMMIT')
      const pages = pageCount()
      mostPages = Math.max(mostPages, pages)
      if (mostPages > 2 * pages + TRIFLING_PAGES) {
        Sqlite.returnSpace(db)
        mostPages = pages
      }
      db.exec('BEGIN')
    })

  const returnSpace = () =>
    use(() => {
      db.exec('COMMIT')
      Sqlite.returnSpace(db)
      db.exec('BEGIN')
    })

  return { assertUsable, use, commit, returnSpace, close, failure }
}

export type TableFile = ReturnType<typeof tableFileOf>

export const openTableFile = (file: string, layoutVersion: number): TableFile =>
  tableFileOf(openOrReplace(file, layoutVersion), (cause) => {
    const damaged = Sqlite.isDamage(cause) || cause instanceof SyntaxError
    if (damaged) Sqlite.discardDatabase(file)
    const outlook = damaged ? ' The next start will rebuild them.' : ''
    return new ProjectionsFailed(`The projections in ${file} failed: ${causeOf(cause)}.${outlook}`, cause, damaged)
  })

/** SQLite unlinks a nameless database as it makes it, so not even a kill leaves it behind. */
export const openScratchFile = (): TableFile =>
  tableFileOf(
    new Database('').exec(SCHEMA),
    (cause) =>
      new OperatorError(`A temporary index failed: ${causeOf(cause)}. Set TMPDIR to a folder with room.`, {
        cause,
      }),
  )
