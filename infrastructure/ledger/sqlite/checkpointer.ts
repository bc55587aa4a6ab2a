// Folding the log into the file copies megabytes and syncs three times, so another thread does it.
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import type { Database } from 'better-sqlite3'
import { checkpointSettings } from '../../sqlite.js'
import { FORMAT } from './format.js'

const LOG_BYTES = 8 * 1024 * 1024
/** Where the other thread has not kept up, a commit checkpoints by itself. */
const LOG_BYTES_MAX = 8 * LOG_BYTES

const COPY = 'PRAGMA wal_checkpoint(PASSIVE)'
/** The first write after a complete copy starts the log over, which takes a sync. This one changes nothing. */
const START_OVER = `${COPY}; PRAGMA user_version = ${FORMAT.version}`

/** Runs each message as SQL. A checkpoint that fails loses nothing, because the log stays, so it is only tried again. */
const THREAD = `
const { parentPort, workerData: { driver, file } } = require('node:worker_threads')
const Database = require(driver)
parentPort.on('message', (sql) => {
  let db
  try {
    db = new Database(file, { fileMustExist: true, timeout: 0 })
    db.exec(sql)
  } catch {}
  db?.close()
  parentPort.postMessage('done')
})`

const startThread = (file: string): Worker => {
  const driver = createRequire(import.meta.url).resolve('better-sqlite3')
  return new Worker(THREAD, { eval: true, execArgv: [], env: {}, workerData: { driver, file } })
}

/** Keeps the connection's log short. It must begin no write while `holdingWrites` runs its work. */
export const createCheckpointer = (db: Database, holdingWrites: (work: () => Promise<void>) => Promise<void>) => {
  const pageBytes = db.pragma('page_size', { simple: true }) as number
  const settings = checkpointSettings(LOG_BYTES_MAX / pageBytes, 2 * LOG_BYTES)
  const selectLog = db.exec(settings).prepare<[], { log: number }>('PRAGMA wal_checkpoint(NOOP)')
  const logBytes = () => (selectLog.get()?.log ?? 0) * pageBytes
  /** The log's size at the last try, until it starts over. A reader can prevent that for as long as it likes. */
  let leftBytes = 0
  let thread: Worker | undefined
  let running: Promise<void> | undefined

  const run = async (sql: string): Promise<void> => {
    const worker = (thread ??= startThread(db.name))
    worker.ref()
    worker.postMessage(`${settings}; ${sql}`)
    await once(worker, 'message')
    worker.unref()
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
        .catch(() => (thread = undefined))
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
