import { existsSync, readdirSync, renameSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type Database from 'better-sqlite3'
import { causeOf } from '../../../support/errors.js'
import { OperatorError } from '../../../support/operator-error.js'
import { discardDatabase, isDamage, layOut, openInPlace, openPrivately, stampOf, tryLock } from '../../sqlite.js'
import { PROJECTIONS_FILE } from '../../tables/table-store.js'
import { FORMAT, OLDEST_VERSION } from './format.js'
import { prepareRecords } from './records.js'

export const ledgerFileIn = (folder: string): string => join(folder, 'ledger.db')
export const logFileIn = (folder: string): string => `${ledgerFileIn(folder)}-wal`

/** Puts what SQLite or the file system said in words that name the ledger. */
export const explain = (error: unknown, folder: string, action: 'open' | 'read' | 'write to'): OperatorError => {
  if (error instanceof OperatorError) return error
  const message = isDamage(error)
    ? `${ledgerFileIn(folder)} is damaged or is not a ledger: ${causeOf(error)}. Restore it from a backup.`
    : `Cannot ${action} the ledger in ${folder}: ${causeOf(error)}.`
  return new OperatorError(message, { cause: error })
}

export const lockFolder = (folder: string): (() => void) => {
  const release = tryLock(join(folder, 'ledger.lock'))
  if (release) return release
  throw new OperatorError(`The ledger in ${folder} is in use by another ledgerbus. Stop it, or use another folder.`)
}

const sizeOf = (file: string) => statSync(file, { throwIfNoEntry: false })?.size ?? 0

/** Finds a file that an earlier ledger left here. A key does not count, since it may be meant for a new ledger. */
const remnantIn = (folder: string): string | undefined => {
  const secrets = join(folder, 'secrets')
  if (existsSync(secrets) && readdirSync(secrets).some((name) => name.endsWith('.secret'))) return secrets
  return [join(folder, PROJECTIONS_FILE)].find(existsSync)
}

/** Builds the file under another name, so that a ledger is either whole or absent, and an empty file is damage. */
export const createLedgerIfAbsent = (folder: string): void => {
  const file = ledgerFileIn(folder)
  if (existsSync(file)) return
  if (sizeOf(logFileIn(folder)) > 0) {
    throw new OperatorError(`${file} is missing, but its log is there. Put it back, or remove ${logFileIn(folder)}.`)
  }
  // A server on a new ledger would erase the old one's secrets, as ones that nothing refers to.
  const remnant = remnantIn(folder)
  if (remnant) {
    throw new OperatorError(`${file} is missing, but ${remnant} is there. Put it back, or start with an empty folder.`)
  }
  const draft = `${file}.new`
  discardDatabase(draft)
  const db = openPrivately(draft)
  try {
    layOut(db, FORMAT)
  } finally {
    db.close()
  }
  renameSync(draft, file)
}

/** Opens the ledger read-only, and throws unless it is one that this release understands. */
export const connectToRead = (folder: string, open = openInPlace): Database.Database => {
  const file = ledgerFileIn(folder)
  if (!existsSync(file)) throw new OperatorError(`There is no ledger in ${folder}.`)
  if (sizeOf(file) === 0) throw new OperatorError(`${file} is damaged: it is empty. Restore it from a backup.`)
  const db = open(file)
  try {
    const { applicationId, version } = stampOf(db)
    if (applicationId !== FORMAT.applicationId) {
      throw new OperatorError(`${file} is not a ledger: it is another program's SQLite database.`)
    }
    if (version < OLDEST_VERSION || version > FORMAT.version) {
      const advice = version > FORMAT.version ? ' Upgrade ledgerbus.' : ''
      throw new OperatorError(
        `${file} has format ${version}, and this release reads format ${FORMAT.version}.${advice}`,
      )
    }
    // Checking every page would make start-up as long as history. Damage further in is reported when it is met.
    prepareRecords(db).lastPosition()
    // Reading in order starts after 0, so such a row would show in its stream and escape every check.
    if (db.prepare('SELECT 1 FROM records WHERE position < 1').get())
      throw new OperatorError(
        `${file} is damaged: it has a record at a position below 1, which ledgerbus never writes.`,
      )
    return db
  } catch (error) {
    db.close()
    throw error
  }
}
