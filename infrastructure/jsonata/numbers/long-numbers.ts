// JSONata computes with doubles. A long number is one that they would change: it has more digits than a double keeps,
// or it lies beyond 2^53, where doubles skip integers. JSONata gets a placeholder in its place, which is a double that
// stands for nothing else. So copying, equality and type checks need no help. operators.ts and functions.ts replace
// whatever looks at a number's size or digits, and json.ts puts the digits back.
import { BigNumber } from 'bignumber.js'
import type jsonata from 'jsonata'
import { readNumber } from '../../../domain/support/json/numbers.js'

/** Arithmetic takes and gives numbers with at most this many digits on each side of the point. */
export const PLACES_MAX = 500

export const Decimal = BigNumber.clone({
  RANGE: 1e9,
  DECIMAL_PLACES: PLACES_MAX,
  ROUNDING_MODE: BigNumber.ROUND_HALF_EVEN,
})

export const isBeyondSafe = (value: number): boolean => Math.abs(value) > Number.MAX_SAFE_INTEGER

/** Every finite double beyond 2^53 in an evaluation is a placeholder. */
export const isLong = (value: unknown): value is number =>
  typeof value === 'number' && isBeyondSafe(value) && Number.isFinite(value)

/** Placeholders are 1e290, 2e290 and so on. This finds them in text. */
export const PLACEHOLDERS = /\d(?:\.\d+)?e\+29\d/g

/** JSONata makes text of a fraction with this many digits, which hides the error in a result like 0.1 + 0.2. */
const TEXT_DIGITS = 15

const FIELDS_NAMED_MAX = 3
const DIGITS_QUOTED_MAX = 40

interface LongNumber {
  /** A JSON number, spelled as it was first seen. */
  readonly text: string
  /** Absent if its exponent is beyond a `Decimal`. */
  readonly decimal: BigNumber | undefined
  /** The value that it was made from, by which its field is found. */
  readonly source: unknown
}

/** Thrown when a run on JSONata's own operators meets a number that they would change. It is then rerun on ours. */
export const NEEDS_EXACT_OPERATORS = new Error('The expression needs exact operators')

/** The numbers that a run's operators keep intact. */
interface Kept {
  readonly long: boolean
  /** Fractions that a double holds, but that have more digits than JSONata makes text of. */
  readonly preciseFractions: boolean
}

/** The long numbers of one run of one expression. */
export class LongNumbers {
  /** The input. An error message searches it for the field that held the number. */
  events: unknown
  #long: { byPlaceholder: Map<number, LongNumber>; placeholders: Map<string, number> } | undefined
  #preciseFractions: Set<number> | undefined

  constructor(private readonly kept: Kept = { long: true, preciseFractions: true }) {}

  get hasLong(): boolean {
    return this.#long !== undefined
  }

  /** Whether JSONata's own way of making text would change any number read so far. */
  get affectText(): boolean {
    return this.hasLong || this.#preciseFractions !== undefined
  }

  /** Returns the double or the placeholder for a JSON number. Equal numbers get the same one. */
  read(text: string, source?: unknown): number {
    const value = readNumber(text)
    if (typeof value !== 'number') return this.#placeholderFor(text, source)
    if (isBeyondSafe(value)) return this.#placeholderFor(/e/i.test(text) ? String(value) : text, source)
    if (text.length > TEXT_DIGITS) this.noteWritten(value)
    return value
  }

  /** Makes sure that a double which was written out keeps its digits as text. */
  noteWritten(value: number): void {
    if (this.roundedForText(value) === value) return
    if (!this.kept.preciseFractions) throw NEEDS_EXACT_OPERATORS
    this.#preciseFractions = (this.#preciseFractions ?? new Set<number>()).add(Math.abs(value))
  }

  #placeholderFor(text: string, source: unknown): number {
    if (!this.kept.long) throw NEEDS_EXACT_OPERATORS
    this.#long ??= { byPlaceholder: new Map<number, LongNumber>(), placeholders: new Map<string, number>() }
    const { byPlaceholder, placeholders } = this.#long
    const parsed = new Decimal(text)
    const decimal = parsed.isFinite() && !parsed.isZero() ? parsed : undefined
    const key = decimal?.toExponential() ?? text
    let placeholder = placeholders.get(key)
    if (placeholder === undefined) {
      placeholders.set(key, (placeholder = Number(`${placeholders.size + 1}e290`)))
      byPlaceholder.set(placeholder, { text, decimal, source: source ?? placeholder })
    }
    return placeholder
  }

  /** Rounds a computed fraction as JSONata does for text. A fraction from the input or a literal keeps its digits. */
  roundedForText(value: number): number {
    const isKept =
      Number.isInteger(value) || Math.abs(value) >= 10 ** TEXT_DIGITS || this.#preciseFractions?.has(Math.abs(value))
    return isKept ? value : Number(value.toPrecision(TEXT_DIGITS))
  }

  textOf(value: number): string {
    return this.#long?.byPlaceholder.get(value)?.text ?? String(value)
  }

  /** Returns a number's exact value. `operation` is named in the error if there is none. */
  decimalOf(value: number, operation: string): BigNumber {
    if (!isLong(value)) return new Decimal(value)
    const decimal = this.#long?.byPlaceholder.get(value)?.decimal
    if (!decimal) throw this.inexact(operation, value)
    return decimal
  }

  sourceOf(value: unknown): unknown {
    return (isLong(value) ? this.#long?.byPlaceholder.get(value)?.source : undefined) ?? value
  }

  /** Builds the error for an operation that has no exact result for the operand. */
  inexact(operation: string, operand: unknown): Error {
    const text = typeof operand === 'number' ? this.textOf(operand) : String(operand)
    const quoted = text.length > DIGITS_QUOTED_MAX ? `${text.slice(0, DIGITS_QUOTED_MAX)}…` : text
    const fields = fieldsHolding(this.events, this.sourceOf(operand))
    const origin = fields.length === 0 ? '' : `, from ${fields.join(' or ')}`
    return new Error(`${operation} cannot give an exact result for ${quoted}${origin}`)
  }
}

/** Where an evaluation's environment keeps its `LongNumbers`. */
export const LONG_NUMBERS = Symbol('long numbers')

export const numbersOf = ({ environment }: jsonata.Focus): LongNumbers =>
  environment.lookup(LONG_NUMBERS) as LongNumbers

/** The first few paths in the input that lead to that value. */
const fieldsHolding = (events: unknown, wanted: unknown): string[] => {
  const fields: string[] = []
  const visit = (value: unknown, path: string): void => {
    if (fields.length === FIELDS_NAMED_MAX) return
    if (value === wanted) fields.push(path)
    else if (Array.isArray(value)) value.forEach((item, at) => visit(item, `${path}[${at}]`))
    else if (typeof value === 'object' && value !== null) {
      for (const [key, member] of Object.entries(value))
        visit(member, `${path}.${/^[a-z_]\w*$/i.test(key) ? key : JSON.stringify(key)}`)
    }
  }
  visit(events, '$events')
  return fields
}
