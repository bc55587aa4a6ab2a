import { parseJsonText } from '../../domain/support/json/text.js'
import type { ExpressionResult } from '../../domain/targets/transform/expression.js'
import { tooLarge } from './evaluator.js'
import { findLongNumbers, jsonWithDigits } from './numbers/json.js'
import type { LongNumbers } from './numbers/long-numbers.js'

/** JSONata takes any object on which one of these is true for a function, and would run what it holds. */
const FUNCTION_MARKS = ['_jsonata_lambda', '_jsonata_function']

const refuseFunctionMarks = (key: string, value: unknown): unknown => {
  if (value === true && FUNCTION_MARKS.includes(key)) throw new Error(`The member name ${key} is reserved by JSONata`)
  return value
}

const maySpellMark = (text: string): boolean =>
  text.includes('_jsonata_') || (text.includes('\\') && /\\u00[5-7]/.test(text))

/**
 * Parses JSON as plain data, with placeholders for long numbers. Without `numbers`, it rounds them instead. `source` is
 * the text itself, if that is a value in the input.
 */
export const parseData = (text: string, numbers: LongNumbers | undefined, source?: string): unknown => {
  const hasLong = numbers && findLongNumbers(text, numbers)
  // This also checks the syntax for the parser below. A reviver is slow, so it runs only if it could find something.
  const value: unknown = JSON.parse(text, maySpellMark(text) ? refuseFunctionMarks : undefined)
  return hasLong
    ? parseJsonText(text, { number: (digits) => numbers.read(digits, source), object: Object.fromEntries })
    : value
}

/** Writes JSON as JSONata's `$string` does, except that written fractions keep their digits. Placeholders remain. */
export const jsonOf = (value: unknown, numbers: LongNumbers, isPretty = false): string => {
  const replacer = (_key: string, member: unknown): unknown => {
    if (typeof member !== 'number') return isFunction(member) ? '' : member
    if (!Number.isFinite(member)) throw new Error(`${member} cannot be made text`)
    return numbers.roundedForText(member)
  }
  return JSON.stringify(value, replacer, isPretty ? 2 : 0)
}

/** Returns the text that `$string` and `&` make of a value. */
export const textOf = (value: unknown, numbers: LongNumbers, isPretty = false): string => {
  if (typeof value === 'string') return value
  return isFunction(value) ? '' : jsonWithDigits(jsonOf(value, numbers, isPretty), numbers)
}

export const toResult = (
  value: unknown,
  numbers: LongNumbers,
  bytesMax: number,
): Exclude<ExpressionResult, { kind: 'error' }> => {
  if (value === undefined || value === null) return { kind: 'nothing' }
  checkSerialisable(value, bytesMax)
  const text = typeof value === 'string' ? value : jsonWithDigits(JSON.stringify(value), numbers)
  if (Buffer.byteLength(text) > bytesMax) throw tooLarge()
  return { kind: typeof value === 'string' ? 'string' : 'json', text }
}

/**
 * Throws if a result cannot be serialised. It stops as soon as the text is sure to be too long, because a value that
 * shares its parts can be far larger when written out.
 */
const checkSerialisable = (root: unknown, bytesMax: number): void => {
  let bytesAtLeast = 0
  const visit = (value: unknown): void => {
    bytesAtLeast += typeof value === 'string' ? value.length : 1
    if (bytesAtLeast > bytesMax) throw tooLarge()
    if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`The result holds ${value}, not a number`)
    if (isFunction(value)) throw new Error('The result is or holds a function')
    if (Array.isArray(value)) value.forEach(visit)
    else if (isObject(value)) {
      for (const key of Object.keys(value)) {
        bytesAtLeast += key.length
        visit(value[key])
      }
    }
  }
  visit(root)
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null

const isFunction = (value: unknown): boolean =>
  typeof value === 'function' || (isObject(value) && FUNCTION_MARKS.some((mark) => value[mark] === true))
