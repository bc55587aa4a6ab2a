// Runs SQLite's WAL checkpoints on another thread, because each copies megabytes and syncs three times. They have
// nothing to do with the projections' checkpoints.
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import Database from 'better-sqlite3'
import { checkpointSettings, isFailedSync } from '../../sqlite.js'
import { FORMAT } from './format.js'

const LOG_BYTES = 8 * 1024 * 1024
/** Automatic checkpoints are turned off, because they report no failed sync. */
const SETTINGS = checkpointSettings(0, 2 * LOG_BYTES)

const COPY = 'PRAGMA wal_checkpoint(PASSIVE)'
/** The first write after a complete copy starts the log over, which takes a sync. This one changes nothing. */
const START_OVER = `${COPY}; PRAGMA user_version = ${FORMAT.version}`

/** Runs each message as SQL, and answers with what went wrong, if anything did. */
const THREAD = `
const { parentPort, workerData: { driver, file } } = require('node:worker_threads')
const Database = require(driver)
parentPort.on('message', (sql) => {
  let db, failure
  try {
    db = new Database(file, { fileMustExist: true, timeout: 0 })
    db.exec(sql)
  } catch ({ message, code }) {
    failure = { message, code }
  }
  db?.close()
  parentPort.postMessage(failure)
})`

const startThread = (file: string): Worker => {
  const driver = createRequire(import.meta.url).resolve('better-sqlite3')
  return new Worker(THREAD, { eval: true, execArgv: [], env: {}, workerData: { driver, file } })
}

/**
 * Keeps the connection's log short. It must begin no write while `holdingWrites` runs its work.
 *
 * A checkpoint that fails is tried again, unless it was a sync that failed. SQLite never copies a page twice, so those
 * that an earlier try left unsynced may now be in the log alone, and the next success would discard them.
 */
export const createCheckpointer = (
  db: Database.Database,
  holdingWrites: (work: () => Promise<void>) => Promise<void>,
  onFailedSync: (cause: unknown) => void,
) => {
  const pageBytes = db.pragma('page_size', { simple: true }) as number
  const selectLog = db.exec(SETTINGS).prepare<[], { log: number }>('PRAGMA wal_checkpoint(NOOP)')
  const logBytes = () => (selectLog.get()?.log ?? 0) * pageBytes
  /** The log's size at the last try, until it starts over. A reader can prevent that for as long as it likes. */
  let leftBytes = 0
  let thread: Worker | undefined
  let running: Promise<void> | undefined

  const run = async (sql: string): Promise<void> => {
    const worker = (thread ??= startThread(db.name).on('error', () => (thread = undefined)))
    worker.ref()
    worker.postMessage(`${SETTINGS}; ${sql}`)
    const [failure] = (await once(worker, 'message')) as [{ message: string; code: string }?]
    worker.unref()
    if (failure) throw new Database.SqliteError(failure.message, String(failure.code))
  }

  const checkpoint = async (): Promise<void> => {
    // Writes carry on during the long copy, and wait only for the short one that catches up with them.
    await run(COPY)
    await holdingWrites(() => run(START_OVER))
  }

  return {
    afterCommit(): void {
      if (running) return
      const bytes = logBytes()
      leftBytes = Math.min(leftBytes, bytes)
      if (bytes - leftBytes < LOG_BYTES) return
      leftBytes = bytes
      running = checkpoint()
        .catch((error: unknown) => isFailedSync(error) && onFailedSync(error))
        .then(() => (running = undefined))
    },

    async idle(): Promise<void> {
      while (running) await running
    },

    async close(): Promise<void> {
      await running
      await thread?.terminate()
    },
  }
}
