import { randomBytes } from 'node:crypto'
import { onTestFinished } from 'vitest'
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
