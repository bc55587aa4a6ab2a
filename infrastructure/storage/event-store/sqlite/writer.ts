import { closeSync, fdatasyncSync, fstatSync, openSync } from 'node:fs'
import Database from 'better-sqlite3'
import { causeOf } from '../../../support/errors.js'
import { makeFolder, syncFolder } from '../../../support/folders.js'
import { OperatorError } from '../../../support/operator-error.js'
import { isFailedSync, returnSpace, stampOf, vacuum } from '../../sqlite.js'
import type { Access } from './access.js'
import { createCheckpointer } from './checkpointer.js'
import * as Folder from './folder.js'
import { FORMAT } from './format.js'
import { createGroupCommit, type Commit } from './group-commit.js'
import { prepareRecords } from './records.js'

/** Makes durable all that has been written to a file. */
export type Sync = (descriptor: number) => Promise<void>

/** With two syncs at once, a delivery's record need not wait for a publish's sync, nor the reverse. */
const SYNCS_AT_ONCE = 2
/** The cache need only hold the ends of the indexes, since payloads are written once and seldom read. */
const CACHE_KIB = 2048

/** Takes the lock and opens the files, or gives back whatever it had taken. */
const acquire = (folder: string) => {
  const held: (() => void)[] = []
  const release = () => held.splice(0).forEach((letGo) => letGo())
  try {
    makeFolder(folder)
    held.unshift(Folder.lockFolder(folder))
    Folder.createLedgerIfAbsent(folder)
    // A connection that may write folds the log into the file as it closes, even a file that it went on to refuse.
    Folder.connectToRead(folder).close()

    const db = new Database(Folder.ledgerFileIn(folder), { fileMustExist: true })
    held.unshift(() => db.close())
    db.pragma(`cache_size = -${CACHE_KIB}`)
    const records = prepareRecords(db)

    // The log stays the same file while this connection is open, and bears no lock that closing it could release.
    const openLog = () => {
      const log = openSync(Folder.logFileIn(folder), 'r+')
      held.unshift(() => closeSync(log))
      return log
    }
    // The kernel reports a failed write once to each descriptor, so syncs that overlap must not share one.
    const logs = Array.from({ length: SYNCS_AT_ONCE }, openLog)
    // A killed writer may have left records that it never synced, and they are about to be read.
    fdatasyncSync(logs[0]!)
    syncFolder(folder)
    return { db, records, logs, release, lastPosition: records.lastPosition() }
  } catch (error) {
    release()
    throw error
  }
}

/**
 * Opens the file for its one writer. With a write-ahead log, all that SQLite's `synchronous = FULL` adds to `NORMAL` is
 * a sync of the log after each commit. The writer makes that sync itself, off the event loop, and hides the commit from
 * readers until it returns.
 */
export const openWriter = (folder: string, sync: Sync, onChange: () => void): Access => {
  const { db, records, logs, release, lastPosition } = acquire(folder)
  let durablePosition = lastPosition
  let failure: OperatorError | undefined

  // The kernel may discard what it failed to write, so a later sync that succeeds would prove nothing.
  const giveUp = (cause: unknown) =>
    (failure ??= new OperatorError(
      `The ledger in ${folder} could not be synced (${causeOf(cause)}). Check the disk, then restart ledgerbus.`,
      { cause },
    ))

  /** Runs work unless a sync has failed. Any other error, such as a full disk, only rolls its transaction back. */
  const unlessFailed = <A>(work: () => A): A => {
    if (failure) throw failure
    try {
      return work()
    } catch (error) {
      throw isFailedSync(error) ? giveUp(error) : error
    }
  }

  /** Writes to a file that has been unlinked succeed, and are lost when it is closed. */
  const checkNotRemoved = (log: number) => {
    if (fstatSync(log).nlink > 0) return
    failure ??= new OperatorError(
      `The ledger in ${folder} was removed or replaced while it was in use. Restart ledgerbus to carry on from what is there.`,
    )
  }

  let hasOldFormat = stampOf(db).version < FORMAT.version
  const transaction = db.transaction((writes: readonly (() => unknown)[]) => {
    if (hasOldFormat) db.pragma(`user_version = ${FORMAT.version}`)
    return { results: writes.map((write) => write()), position: records.lastPosition() }
  })

  let lastSynced = Promise.resolve()

  const commitSyncing =
    (log: number): Commit =>
    async (writes) => {
      try {
        const { results, position } = unlessFailed(() => transaction.immediate(writes))
        hasOldFormat = false
        // Groups become visible in order, and none does if an earlier one's sync fails.
        await (lastSynced = Promise.all([lastSynced, sync(log).catch(giveUp)]).then(() => undefined))
        checkNotRemoved(log)
        if (failure) throw failure
        durablePosition = position
        checkpointer.afterCommit()
        return results
      } finally {
        onChange()
      }
    }

  const groups = createGroupCommit(logs.map(commitSyncing))
  const checkpointer = createCheckpointer(db, groups.holding, (cause) => {
    giveUp(cause)
    onChange()
  })

  /**
   * The last connection to close copies the rest of the log and deletes it, unless it can only read. The next writer
   * then copies all of the log again, which mends a file that could not be synced.
   */
  const releaseKeepingLog = () => {
    let last
    try {
      last = new Database(db.name, { readonly: true })
      stampOf(last)
    } finally {
      release()
      last?.close()
    }
  }

  return {
    read: (query) => unlessFailed(() => query(records, durablePosition)),
    write: (change) => groups.submit(() => change(records)),
    async returnSpace() {
      await checkpointer.idle()
      return unlessFailed(() => returnSpace(db))
    },
    async vacuum(atAnySize) {
      await checkpointer.idle()
      return unlessFailed(() => vacuum(db, atAnySize))
    },
    async close() {
      await groups.drained()
      await checkpointer.close()
      if (isFailedSync(failure?.cause)) releaseKeepingLog()
      else release()
    },
  }
}
