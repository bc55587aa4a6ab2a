// Times as people type them. It imports next to nothing, because the command line needs it before anything else.
import { readIsoTime } from '../../domain/iso-time.js'

const AGE = /^(\d+(?:\.\d+)?)(ms|s|m|h|d|w)$/
const UNITS_MS: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 }

/** NaN for text that is not a time. */
export const timeOf = (given: string, nowMs: number): number => {
  if (given === 'now') return nowMs
  const [, amount, unit = ''] = AGE.exec(given) ?? []
  if (amount !== undefined) return Math.max(0, nowMs - Math.round(Number(amount) * (UNITS_MS[unit] ?? NaN)))
  return readIsoTime(given)
}

export const iso = (timeMs: number): string => new Date(timeMs).toISOString()

/** The ledger cannot speak for the future, so a later time is now. */
export const pastTimeOf = (given: string | undefined, nowMs: number): number =>
  Math.min(nowMs, timeOf(given ?? 'now', nowMs))
