import { plural } from './wording.js'

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const

/** Uses the largest unit that fits exactly or at least twice, and rounds to it. */
export const durationInWords = (durationMs: number): string => {
  const seconds = Math.round(durationMs / 1000)
  const [unit, size] = UNITS.find(([, size]) => seconds === size || seconds >= 2 * size) ?? ['second', 1]
  return plural(Math.round(seconds / size), unit)
}
