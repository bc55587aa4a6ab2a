import { constants, copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import Database from 'better-sqlite3'
import { causeOf, isSystemError } from '../support/errors.js'
import { OperatorError } from '../support/operator-error.js'
import { hasCode, stampOf } from './sqlite.js'

/** SQLite opens the side files only at the first read, so this makes one. */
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

/** The copy is unlinked as soon as it is open, so it does not outlast the process. */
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
 * Even a reader needs a database's log and its index, and makes them if they are absent. Where it may not, as in a
 * write-protected backup, a copy is read. SQLite's `immutable` would need no copy, but it ignores the log, which holds
 * the latest records if the server was killed.
 */
export const openToRead = (file: string): Database.Database => {
  try {
    return openInPlace(file)
  } catch (error) {
    if (!hasCode(error, 'SQLITE_READONLY', 'SQLITE_CANTOPEN') || !existsSync(file)) throw error
    return openCopy(file)
  }
}
