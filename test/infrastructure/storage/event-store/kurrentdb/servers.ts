import { randomBytes } from 'node:crypto'
import { onTestFinished } from 'vitest'
import {
  openKurrentStore,
  type KurrentStoreOptions,
} from '../../../../../infrastructure/storage/event-store/kurrentdb/kurrentdb-store.js'
import { Double, type Settings } from './double.js'

/** A real server to run the tests against. They write under prefixes of their own, and leave what they wrote. */
export const REAL_URL = process.env.KURRENTDB_URL

export const startDouble = async (settings?: Settings) => {
  const double = await new Double(settings).start()
  onTestFinished(() => double.stop())
  return double
}

/** The URL of a new, empty ledger on that server. */
export const newLedgerAt = (url: string) =>
  `${url}${url.includes('?') ? '&' : '?'}prefix=test_${randomBytes(8).toString('hex')}`

/** Closed with the test. It is patient, so that a busy machine does not look like a failing server. */
export const open = async (url: string, options: KurrentStoreOptions = {}) => {
  const ledger = await openKurrentStore(url, { timeoutMs: 20_000, ...options })
  onTestFinished(() => ledger.close())
  return ledger
}

/** For tests that wait for the adapter to give up on a call. */
export const SHORT_TIMEOUT = { timeoutMs: 250 }

export const startLedger = async (settings?: Settings, options?: KurrentStoreOptions) => {
  const double = await startDouble(settings)
  return { double, database: double.database, ledger: await open(double.url, options) }
}
