/**
 * Reads a rule's `rate(…)` or `cron(…)`, and says when it is due. All times are UTC.
 *
 * croner finds the next instant. It accepts forms that AWS refuses and lacks some that AWS accepts, so each field is
 * validated here and written out as a plain list before croner sees it.
 */
import { Cron } from 'croner'
import * as E from 'fp-ts/lib/Either.js'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../support/time.js'

export type Schedule =
  | { readonly kind: 'rate'; readonly periodMs: number }
  /** Due whenever one of the patterns is. They are in croner's dialect. */
  | { readonly kind: 'cron'; readonly patterns: readonly string[] }

/** A `Left` says what is wrong with the expression. */
export function parseSchedule(text: string): E.Either<string, Schedule> {
  const [, form, body = ''] = /^(rate|cron)\((.*)\)$/.exec(text) ?? []
  if (form === undefined) return E.left('A schedule is rate(…) or cron(…).')
  return form === 'rate' ? parseRate(body) : parseCron(body)
}

/**
 * The first instant after `afterMs`, or undefined if the schedule is never due again. `sinceMs` is when the schedule
 * came into force: nothing is due until after it, and a rate counts its periods from it.
 */
export function nextInstant(schedule: Schedule, sinceMs: number, afterMs: number): number | undefined {
  const fromMs = Math.max(sinceMs, afterMs)
  if (schedule.kind === 'rate')
    return sinceMs + (Math.floor((fromMs - sinceMs) / schedule.periodMs) + 1) * schedule.periodMs
  const instants = cronsOf(schedule).flatMap((cron) => cron.nextRun(new Date(fromMs))?.getTime() ?? [])
  return instants.length === 0 ? undefined : Math.min(...instants)
}

/** The last instant after `afterMs` that is due at `nowMs`, if there is one. It halves the gap, however long that is. */
export function latestInstant(schedule: Schedule, sinceMs: number, afterMs: number, nowMs: number): number | undefined {
  const dueAfter = (ms: number) => {
    const instant = nextInstant(schedule, sinceMs, ms)
    return instant !== undefined && instant <= nowMs ? instant : undefined
  }
  let latest = dueAfter(afterMs)
  let noneAfterMs = nowMs
  while (latest !== undefined && noneAfterMs - latest >= MINUTE_MS) {
    const middleMs = Math.floor((latest + noneAfterMs) / 2)
    const later = dueAfter(middleMs)
    if (later === undefined) noneAfterMs = middleMs
    else latest = later
  }
  return latest
}

const UNIT_MS = { minute: MINUTE_MS, hour: HOUR_MS, day: DAY_MS }

function parseRate(body: string): E.Either<string, Schedule> {
  const [, digits, unit, plural] = /^(\d{1,10}) (minute|hour|day)(s?)$/.exec(body) ?? []
  const count = Number(digits)
  if (!(count >= 1)) return E.left('A rate is a positive whole number, one space, and minutes, hours or days.')
  if ((count === 1) === (plural === 's')) return E.left('The unit of a rate is singular for 1, and plural otherwise.')
  return E.right({ kind: 'rate', periodMs: count * UNIT_MS[unit as keyof typeof UNIT_MS] })
}

interface Field {
  readonly label: string
  readonly min: number
  readonly max: number
  readonly names?: readonly string[]
}

const MINUTE: Field = { label: 'minute', min: 0, max: 59 }
const HOUR: Field = { label: 'hour', min: 0, max: 23 }
const DAY: Field = { label: 'day of the month', min: 1, max: 31 }
const MONTH: Field = {
  label: 'month',
  min: 1,
  max: 12,
  names: 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' '),
}
const WEEKDAY: Field = { label: 'day of the week', min: 1, max: 7, names: 'SUN MON TUE WED THU FRI SAT'.split(' ') }
const YEAR: Field = { label: 'year', min: 1970, max: 2199 }

function parseCron(body: string): E.Either<string, Schedule> {
  const fields = body.toUpperCase().split(' ')
  if (fields.length !== 6 || /[^ -~]/.test(body)) return E.left('A cron expression has six fields, one space apart.')
  const [minute, hour, day, month, weekday, year] = fields as [string, string, string, string, string, string]
  if ((day === '?') === (weekday === '?')) return E.left('Exactly one of the two day fields must be ?.')

  const invalid = (field: Field, text: string) => E.left(`'${text}' is not a valid ${field.label}.`)
  const [minutes, hours] = [valuesOf(MINUTE, minute), valuesOf(HOUR, hour)]
  const [months, years] = [valuesOf(MONTH, month), valuesOf(YEAR, year)]
  const [daysOfMonth, weekdays] = [daysOf(day), weekdaysOf(weekday)]
  if (!minutes) return invalid(MINUTE, minute)
  if (!hours) return invalid(HOUR, hour)
  if (!daysOfMonth) return invalid(DAY, day)
  if (!months) return invalid(MONTH, month)
  if (!weekdays) return invalid(WEEKDAY, weekday)
  if (!years) return invalid(YEAR, year)

  // Which day `L-2` is depends on the month's length, so months of each length get a pattern of their own.
  const patterns = MONTH_LENGTHS.flatMap((kind) => {
    const lists = [
      minutes,
      hours,
      daysOfMonth(kind.days),
      months.filter((value) => kind.months.includes(value)),
      [weekdays],
      years.filter((value) => kind.isLeap === undefined || kind.isLeap === isLeapYear(value)),
    ]
    return lists.some((list) => list.length === 0) ? [] : `0 ${lists.map((list) => list.join(',')).join(' ')}`
  })
  return E.right({ kind: 'cron', patterns })
}

const MONTH_LENGTHS = [
  { days: 31, months: [1, 3, 5, 7, 8, 10, 12] },
  { days: 30, months: [4, 6, 9, 11] },
  { days: 29, months: [2], isLeap: true },
  { days: 28, months: [2], isLeap: false },
]

const isLeapYear = (year: number) => new Date(Date.UTC(year, 1, 29)).getUTCMonth() === 1

/** The days that the field selects in a month of a given length. */
function daysOf(text: string): ((length: number) => readonly (number | string)[]) | undefined {
  if (text === '?') return () => ['*']
  if (text === 'LW') return () => ['LW']
  const fromEnd = /^L(?:-([12]?\d|30))?$/.exec(text)
  if (fromEnd) return (length) => [length - Number(fromEnd[1] ?? 0)].filter((day) => day >= 1)
  const nearest = text.endsWith('W') ? valueOf(DAY, text.slice(0, -1)) : undefined
  if (nearest !== undefined) return (length) => (nearest <= length ? [`${nearest}W`] : [])
  const days = valuesOf(DAY, text)
  return days && ((length) => days.filter((day) => day <= length))
}

function weekdaysOf(text: string): string | undefined {
  if (text === '?') return '*'
  if (text === 'L') return String(WEEKDAY.max)
  const [, name, which] = /^(\w+?)(?:L|#([1-5]))$/.exec(text) ?? []
  if (name === undefined) return valuesOf(WEEKDAY, text)?.join(',')
  const weekday = valueOf(WEEKDAY, name)
  return weekday === undefined ? undefined : `${weekday}#${which ?? 'L'}`
}

/** Every value that a list of values, ranges and steps selects. A falling range wraps within its field. */
function valuesOf(field: Field, text: string): number[] | undefined {
  const size = field.max - field.min + 1
  const values = new Set<number>()
  for (const item of text.split(',')) {
    const [isWellFormed, from, to, step] = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(item) ?? []
    const first = from === undefined ? field.min : valueOf(field, from)
    const isOpenEnded = from === undefined || step !== undefined
    const last = to !== undefined ? valueOf(field, to) : isOpenEnded ? field.max : first
    const stride = Number(step ?? 1)
    if (!isWellFormed || first === undefined || last === undefined || stride < 1) return undefined
    for (let offset = 0; offset <= (last - first + size) % size; offset += stride)
      values.add(field.min + ((first - field.min + offset) % size))
  }
  return [...values]
}

function valueOf(field: Field, text: string): number | undefined {
  const value = /^\d+$/.test(text) ? Number(text) : field.min + (field.names?.indexOf(text) ?? -1)
  return value >= field.min && value <= field.max ? value : undefined
}

const crons = new WeakMap<Schedule, readonly Cron[]>()

/** A `Cron` that is given no callback sets no timer. Making one costs far more than asking it, so they are kept. */
function cronsOf(schedule: Schedule & { kind: 'cron' }): readonly Cron[] {
  const made =
    crons.get(schedule) ??
    schedule.patterns.map((pattern) => new Cron(pattern, { mode: '7-part', utcOffset: 0, alternativeWeekdays: true }))
  crons.set(schedule, made)
  return made
}
