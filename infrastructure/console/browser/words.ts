import { escapeControls } from '../../support/escape-controls.js'

/** Escapes control characters in text that may be untrusted, and keeps its line breaks. */
export const escapeLines = (text: string): string => text.split('\n').map(escapeControls).join('\n')

export const number = (count: number): string => count.toLocaleString('en-US')

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`

const UNITS: readonly (readonly [string, number])[] = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
]

export const duration = (ms: number): string => {
  const [unit, unitMs] = UNITS.find(([, eachMs]) => ms >= eachMs) ?? ['ms', 1]
  return `${Number((ms / unitMs).toFixed(ms < 10 * unitMs ? 1 : 0))} ${unit}`
}

export const capitalized = (words: string): string => words.replace(/^./, (first) => first.toUpperCase())

export const sentenceCase = (name: string): string =>
  name
    .toLowerCase()
    .replace(/(?<!dead)[-_]/g, ' ')
    .replace(/^api\b|^./, (start) => start.toUpperCase())

/** Text is left unquoted, so that a pattern reads as it was written. */
export const valueInWords = (value: unknown): string =>
  typeof value === 'string' && value !== '' ? value : JSON.stringify(value)
