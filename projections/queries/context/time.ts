// Parses times as people type them. It imports next to nothing, because the command line loads it at start-up.
import { readIsoTime } from '../../../domain/support/iso-time.js'
import { DAY_MS } from '../../../domain/support/time.js'

/** The accepted forms, for an error message. */
export const TIME_FORMS =
  'an age such as 2h, a time of day such as 08:30 or yesterday 08:30, or an ISO 8601 time such as 2027-01-31T08:30. Times are UTC unless they have an offset'

const UNITS: readonly (readonly [spellings: RegExp, unitMs: number])[] = [
  [/^ms$/i, 1],
  [/^(s|secs?|seconds?)$/i, 1000],
  // Other tools take 1M for a month, so it is refused rather than guessed at.
  [/^m$/, 60_000],
  [/^(mins?|minutes?)$/i, 60_000],
  [/^(h|hrs?|hours?)$/i, 3_600_000],
  [/^(d|days?)$/i, DAY_MS],
  [/^(w|weeks?)$/i, 7 * DAY_MS],
]

const AGE = /^(\d+(?:\.\d+)?) ?([a-z]+)(?: ago)?$/i
const NAMED_DAY = /^(today|yesterday)(?: (.+))?$/i
const TIME_OF_DAY = /^\d\d?:\d\d/

export const iso = (timeMs: number): string => new Date(timeMs).toISOString()

export const isoIfAny = (timeMs: number | undefined): string | undefined =>
  timeMs === undefined ? undefined : iso(timeMs)

/** That time of day on the UTC date of `dayMs`. */
const onDayOf = (dayMs: number, timeOfDay: string): number =>
  readIsoTime(`${iso(dayMs).slice(0, 10)}T${timeOfDay.replace(/^\d:/, '0$&')}`)

/** Parses a time, or returns NaN. A day means its start, and a time of day alone means the last one that has passed. */
export const timeOf = (given: string, nowMs: number): number => {
  const text = given
    .trim()
    .replace(/\s+/g, ' ')
    .replace(/(?<=:\d\d(\.\d+)?) ?UTC$/i, 'Z')
  if (text.toLowerCase() === 'now') return nowMs

  const [, amount, unit = ''] = AGE.exec(text) ?? []
  if (amount !== undefined) {
    const unitMs = UNITS.find(([spellings]) => spellings.test(unit))?.[1] ?? NaN
    return Math.max(0, nowMs - Math.round(Number(amount) * unitMs))
  }

  const [, day, timeOfDay = '00:00'] = NAMED_DAY.exec(text) ?? []
  if (day !== undefined) return onDayOf(day.toLowerCase() === 'today' ? nowMs : nowMs - DAY_MS, timeOfDay)

  if (!TIME_OF_DAY.test(text)) return readIsoTime(text)
  const todayMs = onDayOf(nowMs, text)
  return todayMs + Math.floor((nowMs - todayMs) / DAY_MS) * DAY_MS
}

/** Like `timeOf`, but a time in the future becomes now, since the ledger knows nothing later. */
export const pastTimeOf = (given: string | undefined, nowMs: number): number =>
  Math.min(nowMs, timeOf(given ?? 'now', nowMs))
