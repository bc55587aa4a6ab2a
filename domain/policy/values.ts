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

/** Fills in the one policy variable that is supported, which AWS's cross-account policies use. */
export const withAccount = (text: string, account: string): string =>
  text.replace(/\$\{aws:PrincipalAccount\}/gi, account)

/** Only the values of a condition may have the variable. */
export const textsOf = (value: unknown, path: string, { takesVariable = false } = {}): string[] =>
  oneOrMore(value, path).map((item) => {
    if (typeof item !== 'string') return parseError(`${path} must be a string or a list of strings`)
    if (item.length > TEXT_LENGTH_MAX)
      return parseError(`${path} has a value longer than ${TEXT_LENGTH_MAX} characters`)
    return (takesVariable ? withAccount(item, '') : item).includes('${')
      ? parseError(`${path} has a policy variable. Only \${aws:PrincipalAccount} is supported, in a condition's value`)
      : item
  })
