// Reads the values that a policy's statements and conditions are both made of.
import { startOf } from '../support/excerpt.js'
import { parseError } from '../support/parse-error.js'

export const quoted = (text: string): string => `'${startOf(text, 128)}'`

/** Wherever the language takes a list, it takes one item too. */
export const oneOrMore = (value: unknown, path: string): readonly unknown[] => {
  if (value === undefined) return parseError(`${path} is required`)
  if (!Array.isArray(value)) return [value]
  return value.length > 0 ? value : parseError(`${path} must not be empty`)
}

const TEXT_LENGTH_MAX = 2048

export const textsOf = (value: unknown, path: string): string[] =>
  oneOrMore(value, path).map((item) => {
    if (typeof item !== 'string') return parseError(`${path} must be a string or a list of strings`)
    if (item.length > TEXT_LENGTH_MAX)
      return parseError(`${path} has a value longer than ${TEXT_LENGTH_MAX} characters`)
    return item.includes('${') ? parseError(`${path} has a policy variable, which is not supported`) : item
  })
