// Exact replacements for the JSONata functions that read a number's size or digits, or that can make a long number.
import type { BigNumber } from 'bignumber.js'
import type jsonata from 'jsonata'
import { readNumber } from '../../../domain/support/json/numbers.js'
import { jsonOf, textOf } from '../values.js'
import { calculate, compare, exactly, negated, OPERATORS, power, SIXTEEN_DIGITS } from './arithmetic.js'
import { Decimal, isBeyondSafe, isLong, numbersOf, type LongNumbers } from './long-numbers.js'

interface FunctionCall {
  readonly name: string
  readonly numbers: LongNumbers
  /** Calls the function that is being replaced. */
  readonly standard: (...operands: unknown[]) => unknown
}

/**
 * An exact implementation. It returns `undefined` to defer to the standard function, which may then neither take nor
 * return a long number.
 */
type Exact = (call: FunctionCall, first: unknown, second: unknown, third: unknown) => unknown

/** A partly applied function is called without the check that makes a list of a single value. */
const numbersIn = (value: unknown): number[] | undefined =>
  Array.isArray(value) && value.length > 0 && value.every(Number.isFinite) ? (value as number[]) : undefined

const sumOf = (numbers: LongNumbers, values: number[]): number =>
  values.reduce((sum, value) => calculate(numbers, OPERATORS['+'], sum, value), 0)

const ofList =
  (exact: (numbers: LongNumbers, values: number[]) => unknown): Exact =>
  ({ numbers }, list) => {
    const values = numbersIn(list)
    return values && exact(numbers, values)
  }

const extreme = (sign: number): Exact =>
  ofList((numbers, values) => values.reduce((a, b) => (sign * compare(numbers, b, a) > 0 ? b : a)))

const whole = ({ name, numbers }: FunctionCall, value: number, mode: BigNumber.RoundingMode): number =>
  exactly(numbers, name, [value], (decimal) => decimal.integerValue(mode))

const rounded = ({ name, numbers }: FunctionCall, value: number, places: number): number =>
  exactly(numbers, name, [value], (decimal) => decimal.shiftedBy(places).integerValue().shiftedBy(-places))

const PLACES_ROUNDED_MAX = 1000

/** The standard function shifts the point in a double, which loses digits once the shifted number has over 15. */
const round: Exact = (call, value, places = 0) => {
  if (typeof value !== 'number' || typeof places !== 'number' || !Number.isFinite(value)) return undefined
  if (!Number.isInteger(places) || Math.abs(places) > PLACES_ROUNDED_MAX) return undefined
  return isLong(value) || Math.abs(value) * 10 ** places >= SIXTEEN_DIGITS ? rounded(call, value, places) : undefined
}

const raise: Exact = ({ name, numbers }, base, exponent) => {
  if (typeof base !== 'number' || typeof exponent !== 'number') return undefined
  const isNeeded = isLong(base) || isLong(exponent) || (base !== 0 && isBeyondSafe(base ** exponent))
  return isNeeded ? exactly(numbers, name, [base, exponent], power) : undefined
}

const DECIMAL = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i
const OTHER_BASE = /^0(x[\da-f]+|o[0-7]+|b[01]+)$/i

const readDecimal = (numbers: LongNumbers, text: string): number =>
  numbers.read(text.replace(/^(-?)0+(?=\d)/, '$1'), text)

const toNumber: Exact = ({ numbers }, value) => {
  if (typeof value !== 'string') return isLong(value) ? value : undefined
  if (DECIMAL.test(value)) return readDecimal(numbers, value)
  return OTHER_BASE.test(value) ? numbers.read(String(BigInt(value)), value) : undefined
}

const parseInteger: Exact = ({ numbers }, text, picture) =>
  typeof text === 'string' && /^\d+$/.test(text) && isDigitsOnly(picture) ? readDecimal(numbers, text) : undefined

const isDigitsOnly = (picture: unknown): boolean => typeof picture === 'string' && /^(#+0*|0+)$/.test(picture)

/** Formats an integer for a picture such as `0` or `#000`. */
const digitsOf = ({ name, numbers }: FunctionCall, integer: number, picture: string): string => {
  const decimal = numbers.decimalOf(integer, name)
  const digits = decimal.abs().toFixed().padStart(picture.replaceAll('#', '').length, '0')
  return decimal.isLessThan(0) ? `-${digits}` : digits
}

const formatInteger: Exact = (call, value, picture) => {
  if (!isLong(value)) return undefined
  const integer = whole(call, value, Decimal.ROUND_FLOOR)
  if (!isLong(integer)) return call.standard(integer, picture)
  return isDigitsOnly(picture) ? digitsOf(call, integer, String(picture)) : undefined
}

/** The standard function works on a double's shortest digits, so it serves if those are all that the picture shows. */
const formatNumber: Exact = (call, value, picture, options) => {
  if (!isLong(value) || typeof picture !== 'string' || options !== undefined || /[%‰]/.test(picture)) return undefined
  if (isDigitsOnly(picture)) return digitsOf(call, rounded(call, value, 0), picture)
  const places = picture.split('.')[1]?.match(/[\d#]/g)?.length ?? 0
  const shown = /;|[\d#.]e\d/.test(picture) ? value : rounded(call, value, places)
  const double = readNumber(call.numbers.textOf(shown))
  return typeof double === 'number' ? call.standard(double, picture) : undefined
}

const formatBase: Exact = (call, value, radix = 10) =>
  isLong(value) && typeof radix === 'number' && Number.isInteger(radix) && radix >= 2 && radix <= 36
    ? call.numbers.decimalOf(rounded(call, value, 0), call.name).toString(radix)
    : undefined

const fromMillis: Exact = (call, value, picture, timeZone) => {
  const ms = isLong(value) ? whole(call, value, Decimal.ROUND_DOWN) : undefined
  return ms === undefined || isLong(ms) ? undefined : call.standard(ms, picture, timeZone)
}

const ofLong =
  (exact: (call: FunctionCall, value: number) => unknown): Exact =>
  (call, value) =>
    isLong(value) ? exact(call, value) : undefined

const sort: Exact = ({ numbers }, list, comparator) =>
  numbers.hasLong && comparator === undefined ? numbersIn(list)?.toSorted((a, b) => compare(numbers, a, b)) : undefined

const string: Exact = ({ numbers }, value, isPretty) =>
  numbers.affectText && value !== undefined ? textOf(value, numbers, isPretty === true) : undefined

/** The transform operator copies with this, by way of text. */
const clone: Exact = ({ numbers }, value) =>
  numbers.affectText && value !== undefined ? (JSON.parse(jsonOf(value, numbers)) as unknown) : undefined

const standardOnly: Exact = () => undefined

const EXACT: Readonly<Record<string, Exact>> = {
  abs: ofLong(({ numbers }, value) => (numbers.textOf(value).startsWith('-') ? negated(numbers, value) : value)),
  average: ofList((numbers, values) => calculate(numbers, OPERATORS['/'], sumOf(numbers, values), values.length)),
  ceil: ofLong((call, value) => whole(call, value, Decimal.ROUND_CEIL)),
  clone,
  floor: ofLong((call, value) => whole(call, value, Decimal.ROUND_FLOOR)),
  formatBase,
  formatInteger,
  formatNumber,
  fromMillis,
  match: standardOnly,
  max: extreme(1),
  min: extreme(-1),
  number: toNumber,
  pad: standardOnly,
  parseInteger,
  partition: standardOnly,
  power: raise,
  random: ofLong(({ numbers, standard }, seed) => standard(numbers.textOf(seed))),
  range: standardOnly,
  replace: standardOnly,
  round,
  sort,
  split: standardOnly,
  sqrt: standardOnly,
  string,
  substring: standardOnly,
  sum: ofList(sumOf),
}

interface Definition {
  readonly implementation: (this: jsonata.Focus, ...operands: unknown[]) => unknown
}

const replacing = (name: string, exact: Exact, { implementation }: Definition): Definition['implementation'] => {
  function replacement(this: jsonata.Focus, ...operands: unknown[]): unknown {
    const numbers = numbersOf(this)
    const standard = (...given: unknown[]) => implementation.apply(this, given)
    const exactResult = exact({ name, numbers, standard }, operands[0], operands[1], operands[2])
    if (exactResult !== undefined) return exactResult
    const long = operands.find(isLong)
    if (long !== undefined) throw numbers.inexact(name, long)
    const result = implementation.apply(this, operands)
    if (isLong(result)) throw numbers.inexact(name, operands[0])
    return result
  }
  // JSONata reads the number of a function's parameters from its length, and their names from its source.
  return Object.defineProperties(replacement, {
    length: { value: implementation.length },
    toString: { value: () => implementation.toString() },
  })
}

/** Replaces those functions of an environment that the expression may call. They keep their signatures. */
export const makeFunctionsExact = (environment: jsonata.Environment, text: string): void => {
  for (const [name, exact] of Object.entries(EXACT)) {
    if (name !== 'clone' && !text.includes(`$${name}`)) continue
    const definition = environment.lookup(name) as Definition
    environment.bind(name, { ...definition, implementation: replacing(`$${name}`, exact, definition) })
  }
}
