import { plural } from './wording.js'

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const

/** Rounds a duration to the largest unit that fits exactly or at least twice. */
export const durationInWords = (durationMs: number): string => {
  const seconds = Math.round(durationMs / 1000)
  const [unit, size] = UNITS.find(([, size]) => seconds === size || seconds >= 2 * size) ?? ['second', 1]
  return plural(Math.round(seconds / size), unit)
}

const PARTS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const

/** Formats a duration to the millisecond below a minute and to the second above, so that a timeline's waits add up. */
export const exactDuration = (durationMs: number): string => {
  if (durationMs < 1000) return `${durationMs} ms`
  if (durationMs < 60_000) return `${durationMs / 1000} s`
  let seconds = Math.round(durationMs / 1000)
  return PARTS.flatMap(([unit, size]) => {
    const count = Math.floor(seconds / size)
    seconds %= size
    return count > 0 ? `${count} ${unit}` : []
  }).join(' ')
}
