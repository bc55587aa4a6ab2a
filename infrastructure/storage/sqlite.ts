import { constants, copyFileSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import Database from 'better-sqlite3'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { OperatorError } from '../support/operator-error.js'
import { causeOf, isSystemError } from '../support/errors.js'
import type { Purged } from './event-store/event-store.js'

/** Whether SQLite raised the error with one of these codes, or with a refinement of one. */
export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof Database.SqliteError && codes.some((code) => error.code.startsWith(code))

export const isDamage = (error: unknown): boolean => hasCode(error, 'SQLITE_CORRUPT', 'SQLITE_NOTADB')

export const isFailedSync = (error: unknown): boolean => hasCode(error, 'SQLITE_IOERR_FSYNC', 'SQLITE_IOERR_DIR_FSYNC')

/** Opens a database, creating it private to its owner. SQLite gives its side files the same permissions. */
export const openPrivately = (file: string, options?: Database.Options): Database.Database => {
  try {
    // An existing file must not be opened here: closing it would release every lock that this process has on it.
    writeFileSync(file, '', { flag: 'wx', mode: 0o600 })
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
  }
  return new Database(file, options)
}

/** A database and the side files that SQLite may keep for it, the database last. */
const filesOf = (file: string): string[] => ['-journal', '-wal', '-shm', ''].map((suffix) => file + suffix)

export const discardDatabase = (file: string): void => filesOf(file).forEach((each) => rmSync(each, { force: true }))

/** What a database's header says about who wrote it, and in which layout. */
export const stampOf = (db: Database.Database) => ({
  applicationId: db.pragma('application_id', { simple: true }) as number,
  version: db.pragma('user_version', { simple: true }) as number,
})

export interface Layout {
  readonly applicationId: number
  readonly version: number
  readonly pageBytes: number
  readonly schema: string
}

/** Sets up an empty database, with a write-ahead log, so that each commit gives up the pages that it freed. */
export const layOut = (db: Database.Database, { applicationId, version, pageBytes, schema }: Layout): void => {
  db.exec(`
    PRAGMA page_size = ${pageBytes};
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    ${schema}
    PRAGMA application_id = ${applicationId};
    PRAGMA user_version = ${version};
    COMMIT;
    PRAGMA journal_mode = WAL;
  `)
}

/**
 * Returns the pragmas that make SQLite sync at checkpoints and not at commits. A power cut then leaves some earlier
 * commit, never a broken file. Deleted rows are overwritten in pages that are being written anyway, so that retention
 * reaches them.
 */
export const checkpointSettings = (afterPages: number, keptLogBytes: number): string => `
  PRAGMA synchronous = NORMAL;
  PRAGMA secure_delete = FAST;
  PRAGMA checkpoint_fullfsync = ON;
  PRAGMA wal_autocheckpoint = ${Math.ceil(afterPages)};
  PRAGMA journal_size_limit = ${keptLogBytes};
`

export const syncAtCheckpoints = (db: Database.Database, logBytes: number): void => {
  const pageBytes = db.pragma('page_size', { simple: true }) as number
  db.exec(checkpointSettings(logBytes / pageBytes, 2 * logBytes))
}

/** Gives freed pages and the log's space back to the file system. Returns false if a reader held some of it up. */
export const returnSpace = (db: Database.Database): boolean => {
  const timeoutMs = db.pragma('busy_timeout', { simple: true }) as number
  db.pragma('busy_timeout = 0')
  try {
    return db.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) === 0
  } finally {
    db.pragma(`busy_timeout = ${timeoutMs}`)
  }
}

/** Writing a database anew blocks the thread for about 5 ms a megabyte. */
const VACUUMED_BYTES_MAX = 32 * 2 ** 20

/**
 * Writes a database anew if it is small or `atAnySize` is set, and returns whether it did. When SQLite rearranges a page,
 * it can leave a stray copy of a row in the page's unused part, and nothing else removes that.
 */
export const vacuum = (db: Database.Database, atAnySize = false): boolean => {
  const [pages, pageBytes] = ['page_count', 'page_size'].map((name) => db.pragma(name, { simple: true }) as number)
  if (!atAnySize && pages! * pageBytes! > VACUUMED_BYTES_MAX) return false
  try {
    db.exec('VACUUM')
    return true
  } catch (error) {
    if (hasCode(error, 'SQLITE_FULL', 'SQLITE_CANTOPEN', 'SQLITE_BUSY')) return false
    throw error
  }
}

const PURGE_TRIES = 20
const PURGE_PAUSE_MS = 50

/**
 * Removes old copies of erased rows from a database and its write-ahead log. It waits a while for readers that keep the
 * log from being emptied. There are no freed pages to clear, since each commit gives those up.
 */
export const purgeDatabase = async (
  file: string,
  writeAnew: () => boolean | Promise<boolean>,
  emptyLog: () => boolean | Promise<boolean>,
): Promise<Purged> => {
  const stray = `${file} may hold a stray copy where SQLite rearranged a page. To rule that out, erase again with --vacuum, which pauses the server for about 5 s a gigabyte and needs twice the file's size in free space.`
  const caveats = (await writeAnew()) ? [] : [stray]
  for (let tries = 0; tries < PURGE_TRIES; tries++) {
    if (await emptyLog()) return { remains: [], caveats }
    await setTimeout(PURGE_PAUSE_MS)
  }
  const held = `${file} and its write-ahead log may hold old copies, because something is reading them. End it, and erase again.`
  return { remains: [held], caveats }
}

/** Locks the file until the returned function is called or the process dies. Returns `undefined` if it is taken. */
export const tryLock = (file: string): (() => void) | undefined => {
  const lock = openPrivately(file, { timeout: 0 })
  try {
    // IMMEDIATE admits exactly one of two rivals, where EXCLUSIVE could refuse both.
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE')
    return () => void lock.close()
  } catch (error) {
    lock.close()
    if (isDamage(error)) throw new OperatorError(`${file} should be empty, and is not. Remove it.`)
    if (!hasCode(error, 'SQLITE_BUSY')) throw error
    return undefined
  }
}

/** Opens a database read-only and reads its header, because SQLite opens the side files only at the first read. */
export const openInPlace = (file: string): Database.Database => {
  const db = new Database(file, { readonly: true })
  try {
    stampOf(db)
    return db
  } catch (error) {
    db.close()
    throw error
  }
}

/** Opens a temporary copy. The copy is unlinked as soon as it is open, so it does not outlast the process. */
const openCopy = (file: string): Database.Database => {
  let folder: string | undefined
  try {
    folder = mkdtempSync(join(tmpdir(), 'ledgerbus-reading-'))
    for (const each of [file, `${file}-wal`].filter((path) => existsSync(path)))
      copyFileSync(each, join(folder, basename(each)), constants.COPYFILE_FICLONE)
    return openInPlace(join(folder, basename(file)))
  } catch (cause) {
    if (!isSystemError(cause)) throw cause
    throw new OperatorError(
      `${file} cannot be opened in place, and no copy could be made: ${causeOf(cause)}. Check that it can be read, and that TMPDIR has room.`,
      { cause },
    )
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true })
  }
}

/**
 * Opens a database read-only, or a copy of it if its folder is write-protected. Even a reader needs the write-ahead log
 * and its index, and creates them if they are absent. SQLite's `immutable` would need no copy, but it ignores the log,
 * which holds the latest records if the server was killed.
 */
export const openToRead = (file: string): Database.Database => {
  try {
    return openInPlace(file)
  } catch (error) {
    if (!hasCode(error, 'SQLITE_READONLY', 'SQLITE_CANTOPEN') || !existsSync(file)) throw error
    return openCopy(file)
  }
}
