// Arithmetic and order for finite doubles and placeholders. Doubles are used while the operands and the result are
// small, and exact decimals otherwise.
import type { BigNumber } from 'bignumber.js'
import { isBeyondSafe, isLong, PLACES_MAX, type LongNumbers } from './long-numbers.js'

/** A calculation on decimals. It returns `undefined` if there is no exact result. */
type Calculation = (...operands: BigNumber[]) => BigNumber | undefined

const fits = (decimal: BigNumber): boolean =>
  decimal.isFinite() && decimal.e! < PLACES_MAX && decimal.decimalPlaces()! <= PLACES_MAX

/** The operand that a failure names: the first long one, or else the largest. */
const largestOf = (operands: number[]): number =>
  operands.find(isLong) ?? operands.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a))

const ifExact = (numbers: LongNumbers, name: string, operands: number[], calculation: Calculation) => {
  const decimals = operands.map((operand) => numbers.decimalOf(operand, name))
  const result = decimals.every(fits) ? calculation(...decimals) : undefined
  return result && fits(result) ? numbers.read(result.toFixed(), numbers.sourceOf(largestOf(operands))) : undefined
}

/** Calculates with decimals, and throws if the result is not exact. */
export const exactly = (numbers: LongNumbers, name: string, operands: number[], calculation: Calculation): number => {
  const result = ifExact(numbers, name, operands, calculation)
  if (result === undefined) throw numbers.inexact(name, largestOf(operands))
  return result
}

const quotient = (a: BigNumber, b: BigNumber): BigNumber | undefined => {
  const result = a.dividedBy(b)
  return result.times(b).isEqualTo(a) ? result : undefined
}

export const power = (base: BigNumber, exponent: BigNumber): BigNumber | undefined => {
  const times = exponent.abs()
  // The result has up to that many digits, and working them out takes time.
  const digits = times.times(Math.max(base.precision(true), base.decimalPlaces()!))
  if (!times.isInteger() || digits.isGreaterThan(4 * PLACES_MAX)) return undefined
  return exponent.isNegative() ? quotient(base.pow(0), base.pow(times)) : base.pow(times)
}

export interface Operator {
  readonly name: string
  readonly ofDoubles: (a: number, b: number) => number
  readonly ofDecimals: Calculation
}

export const OPERATORS = {
  '+': { name: 'Addition', ofDoubles: (a, b) => a + b, ofDecimals: (a, b) => a.plus(b) },
  '-': { name: 'Subtraction', ofDoubles: (a, b) => a - b, ofDecimals: (a, b) => a.minus(b) },
  '*': { name: 'Multiplication', ofDoubles: (a, b) => a * b, ofDecimals: (a, b) => a.times(b) },
  '/': { name: 'Division', ofDoubles: (a, b) => a / b, ofDecimals: quotient },
  '%': { name: 'The remainder', ofDoubles: (a, b) => a % b, ofDecimals: (a, b) => a.modulo(b) },
} satisfies Record<string, Operator>

/** From here on a double has no digit left for a fraction. */
export const SIXTEEN_DIGITS = 1e15

/** Calculates with doubles. Returns `undefined` if the result or an operand has over 15 digits before the point. */
export const ifSmall = ({ ofDoubles }: Operator, a: number, b: number): number | undefined => {
  const result = ofDoubles(a, b)
  return Math.max(Math.abs(a), Math.abs(b), Math.abs(result)) < SIXTEEN_DIGITS ? result : undefined
}

export const calculate = (numbers: LongNumbers, operator: Operator, a: number, b: number): number => {
  const { name, ofDoubles, ofDecimals } = operator
  const result = ifSmall(operator, a, b) ?? ifExact(numbers, name, [a, b], ofDecimals)
  if (result !== undefined) return result
  // Within 2^53 a quotient that never ends is a fraction like any other, and dividing by zero is as in JSONata.
  const nearest = ofDoubles(a, b)
  if (isLong(a) || isLong(b) || (isBeyondSafe(nearest) && b !== 0)) throw numbers.inexact(name, largestOf([a, b]))
  return nearest
}

/** Negates a number. A long one is negated as text, so that any size works. */
export const negated = (numbers: LongNumbers, value: number): number => {
  if (!isLong(value)) return -value
  const text = numbers.textOf(value)
  return numbers.read(text.startsWith('-') ? text.slice(1) : `-${text}`, numbers.sourceOf(value))
}

/** Returns a negative number if `a` is less than `b`, zero if they are equal, and a positive number otherwise. */
export const compare = (numbers: LongNumbers, a: number, b: number): number =>
  isLong(a) || isLong(b) ? numbers.decimalOf(a, 'Comparison').comparedTo(numbers.decimalOf(b, 'Comparison'))! : a - b

/** Adding this to an exponent always gives a number of ten digits. */
const EXPONENT_BIAS = 3e9

/** Returns text that sorts as the numbers do: the sign, exponent and digits, inverted for a negative number. */
export const sortKeyOf = (decimal: BigNumber): string => {
  if (decimal.isZero()) return '1'
  const size = `${EXPONENT_BIAS + decimal.e!}${decimal.toExponential().replace(/e.*|\D/g, '')}`
  return decimal.isPositive() ? `2${size}` : `0${size.replace(/\d/g, (digit) => String(9 - Number(digit)))}:`
}
