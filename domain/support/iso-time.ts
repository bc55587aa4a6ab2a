const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i

/** NaN for text that is not a date or a time. One with no offset is UTC, so that it means the same on every machine. */
export const readIsoTime = (text: string, { needsOffset = false } = {}): number => {
  const [, date, time = '00:00', offset = needsOffset ? undefined : 'Z'] = ISO_8601.exec(text) ?? []
  if (date === undefined || offset === undefined) return NaN
  // Date would take the 30th of February for a day in March.
  const isRealDay = new Date(date).getUTCDate() === Number(date.slice(-2))
  return isRealDay ? Date.parse(`${date}T${time}${offset.toUpperCase()}`) : NaN
}

const NAMES_ZONE = /\b(GMT|UTC?|[ECMP][SD]T)\b|\d ?Z\b|:\d\d(\.\d+)?( ?[AP]M)? ?[+-]\d/i

/** Like `readIsoTime`, and also takes the other forms that `Date` does, such as an email's. Those too default to UTC. */
export const readTime = (text: string): number => {
  if (ISO_8601.test(text)) return readIsoTime(text)
  return Date.parse(NAMES_ZONE.test(text) ? text : `${text} UTC`)
}

/** Without the fraction of a second, as AWS writes a time. */
export const isoSeconds = (time: Date): string => time.toISOString().replace(/\.\d+Z$/, 'Z')
