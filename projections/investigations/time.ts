// Times as people type them. It imports nothing, because the command line needs it before anything else.

const AGE = /^(\d+(?:\.\d+)?)(ms|s|m|h|d|w)$/
const UNITS_MS: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 }
const INSTANT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i

/** NaN for text that is not a time. One with no offset is UTC, so that it means the same on every machine. */
export const timeOf = (given: string, nowMs: number): number => {
  if (given === 'now') return nowMs
  const [, amount, unit = ''] = AGE.exec(given) ?? []
  if (amount !== undefined) return Math.max(0, nowMs - Math.round(Number(amount) * (UNITS_MS[unit] ?? NaN)))
  const [, date, time = '00:00', offset = 'Z'] = INSTANT.exec(given) ?? []
  // Date would take the 30th of February for a day in March.
  const isRealDay = new Date(`${date}T00:00Z`).toJSON()?.slice(0, 10) === date
  return date !== undefined && isRealDay ? Date.parse(`${date}T${time}${offset.toUpperCase()}`) : NaN
}

export const iso = (timeMs: number): string => new Date(timeMs).toISOString()
