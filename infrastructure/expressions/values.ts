import type { ExpressionResult } from '../../domain/transform/expression.js'
import { tooLarge } from './limits.js'

/** JSONata takes any object on which one of these is true for a function, and would run what it holds. */
const FUNCTION_MARKS = ['_jsonata_lambda', '_jsonata_function']

const refuseFunctionMarks = (key: string, value: unknown): unknown => {
  if (value === true && FUNCTION_MARKS.includes(key)) throw new Error(`The member name ${key} is reserved by JSONata`)
  return value
}

/** Reads JSON that can only ever be data. A reviver is slow, so it runs only if the text could spell a mark. */
export const parseData = (text: string): unknown =>
  JSON.parse(text, /_jsonata_|\\u00[5-7]/.test(text) ? refuseFunctionMarks : undefined)

export const toResult = (value: unknown, bytesMax: number): Exclude<ExpressionResult, { kind: 'error' }> => {
  if (value === undefined || value === null) return { kind: 'nothing' }
  checkSerialisable(value, bytesMax)
  const text = typeof value === 'string' ? value : JSON.stringify(value)
  if (Buffer.byteLength(text) > bytesMax) throw tooLarge()
  return { kind: typeof value === 'string' ? 'string' : 'json', text }
}

/** Gives up as soon as the text is sure to be too long: a value that shares its parts can be far larger written out. */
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
