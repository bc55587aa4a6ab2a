// Finds long numbers in JSON text, and writes their digits back in place of their placeholders.
import { isNumberCharacter, readNumber } from '../../../domain/support/json/numbers.js'
import { isEscaped } from '../../../domain/support/json/text.js'
import { BYTES_MAX, tooLarge } from '../evaluator.js'
import { isBeyondSafe, PLACEHOLDERS, type LongNumbers } from './long-numbers.js'

/** A number with fewer characters and no exponent is within 2^53, and keeps its digits as a double and as text. */
const CHARACTERS_MIN = 16

const EXPONENTS = /\d[eE][+-]?\d+(?![^\s,\]}])/g
const JSON_NUMBER = /^-?\d+(\.\d+)?([eE][+-]?\d+)?$/
const BEFORE_VALUE = ':,[ \t\r\n'

/**
 * Returns whether the text may hold a long number. If it does not, its precise fractions have been noted in `numbers`.
 * This is far quicker than parsing, but digits inside a string may give a false positive.
 */
export const findLongNumbers = (json: string, numbers: LongNumbers): boolean => {
  let isFound = false
  /** Gives the end of the run of number characters that covers `at`. */
  const readAround = (at: number): number => {
    let [start, end] = [at, at]
    while (start > 0 && isNumberCharacter(json.charCodeAt(start - 1))) start--
    while (end < json.length && isNumberCharacter(json.charCodeAt(end))) end++
    if (start > 0 && !BEFORE_VALUE.includes(json[start - 1]!)) return end
    const text = json.slice(start, end)
    const mayMatter = text.length >= CHARACTERS_MIN || text.includes('e') || text.includes('E')
    if (!mayMatter || !JSON_NUMBER.test(text)) return end
    const value = readNumber(text)
    if (typeof value !== 'number' || isBeyondSafe(value)) isFound = true
    else numbers.noteWritten(value)
    return end
  }
  // No run of that many characters fits between two strides.
  for (let at = CHARACTERS_MIN - 1; at < json.length && !isFound; at += CHARACTERS_MIN) {
    const code = json.charCodeAt(at)
    if (code <= 0x39 && isNumberCharacter(code)) at = readAround(at)
  }
  for (EXPONENTS.lastIndex = 0; !isFound && EXPONENTS.test(json);) readAround(EXPONENTS.lastIndex - 1)
  return isFound
}

/** Replaces the placeholders in plain text, such as an error message. */
export const withDigits = (text: string, numbers: LongNumbers): string =>
  text.replace(PLACEHOLDERS, (placeholder) => numbers.textOf(Number(placeholder)))

/** Replaces the placeholders in JSON text, and leaves its strings as they are. */
export const jsonWithDigits = (json: string, numbers: LongNumbers): string => {
  if (!numbers.hasLong) return json
  let written = ''
  let copiedTo = 0
  let opening = json.indexOf('"')
  let closing = -1
  for (const { 0: placeholder, index } of json.matchAll(PLACEHOLDERS)) {
    while (opening >= 0 && opening < index) {
      closing = opening
      do closing = json.indexOf('"', closing + 1)
      while (isEscaped(json, closing))
      opening = json.indexOf('"', closing + 1)
    }
    if (index < closing) continue
    written += json.slice(copiedTo, index) + numbers.textOf(Number(placeholder))
    copiedTo = index + placeholder.length
    if (written.length > BYTES_MAX) throw tooLarge()
  }
  return written + json.slice(copiedTo)
}
