// JSONata has no way to redefine an operator, so these functions change its syntax tree to call ours.
import jsonata from 'jsonata'
import type { SyntaxPart } from '../../../domain/targets/transform/expression.js'
import { textOf } from '../values.js'
import { calculate, compare, ifSmall, negated, OPERATORS, sortKeyOf } from './arithmetic.js'
import { Decimal, isLong, LongNumbers, numbersOf } from './long-numbers.js'

type Node = Partial<Record<string, unknown>>
type Implementation = (this: jsonata.Focus, a: unknown, b: unknown) => unknown

/** The members that make a node a call. No expression can rebind the function, since it has no name. */
const callTo = (implementation: Implementation, ...operands: unknown[]): Node => ({
  type: 'function',
  isOperator: true,
  procedure: { type: 'value', value: { _jsonata_function: true, implementation } },
  arguments: operands,
})

const isNumber = (value: unknown): value is number => Number.isFinite(value)

/** Returns JSONata's own operator, which supplies the result or the error for operands that are not numbers. */
const standard = (source: string) => {
  let expression: jsonata.Expression | undefined
  return (a: unknown, b?: unknown): Promise<unknown> => (expression ??= jsonata(source)).evaluate(null, { a, b })
}

const ARITHMETIC = new Map<unknown, Implementation>(
  Object.entries(OPERATORS).map(([symbol, operator]) => {
    const otherwise = standard(`$a ${symbol} $b`)
    function apply(this: jsonata.Focus, a: unknown, b: unknown) {
      if (isNumber(a) && isNumber(b)) return ifSmall(operator, a, b) ?? calculate(numbersOf(this), operator, a, b)
      return isNumber(a ?? b) && (a === undefined || b === undefined) ? undefined : otherwise(a, b)
    }
    return [symbol, apply]
  }),
)

const ORDERS: Record<string, (order: number) => boolean> = {
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
}

const COMPARISONS = new Map<unknown, Implementation>(
  Object.entries(ORDERS).map(([symbol, holds]) => {
    const otherwise = standard(`$a ${symbol} $b`)
    function apply(this: jsonata.Focus, a: unknown, b: unknown) {
      if (isNumber(a) && isNumber(b)) return holds(compare(numbersOf(this), a, b))
      if (!isLong(a) && !isLong(b)) return otherwise(a, b)
      // A division by zero gives no finite number, and any placeholder is compared with that as 0 would be.
      return typeof a === typeof b ? otherwise(isLong(a) ? 0 : a, isLong(b) ? 0 : b) : otherwise(a, b)
    }
    return [symbol, apply]
  }),
)

const standardNegation = standard('-$a')

function negate(this: jsonata.Focus, value: unknown) {
  return isNumber(value) ? negated(numbersOf(this), value) : standardNegation(value)
}

function asText(this: jsonata.Focus, value: unknown) {
  return value === undefined ? undefined : textOf(value, numbersOf(this))
}

function asRangeEnd(this: jsonata.Focus, value: unknown) {
  if (isLong(value)) throw numbersOf(this).inexact('A range', value)
  return value
}

/** A number in a filter is a position, and is rounded down. */
function asPositions(this: jsonata.Focus, value: unknown): unknown {
  const positionOf = (item: unknown) => {
    if (!isLong(item)) return item
    const decimal = numbersOf(this).decimalOf(item, 'A filter')
    return decimal.abs().isGreaterThan(Number.MAX_SAFE_INTEGER) ? item : +decimal.integerValue(Decimal.ROUND_FLOOR)
  }
  return Array.isArray(value) && value.every(isNumber) ? value.map(positionOf) : positionOf(value)
}

function asNearestDouble(this: jsonata.Focus, value: unknown) {
  return isLong(value) ? Number(numbersOf(this).textOf(value)) : value
}

function asSortKey(this: jsonata.Focus, value: unknown) {
  return isNumber(value) ? sortKeyOf(numbersOf(this).decimalOf(value, 'Sorting')) : undefined
}

/** The right side of `~>` is left out. An operator there is a mistake, and a call there would take the left side. */
const nodesIn = (parts: readonly SyntaxPart[]): Node[] => {
  const applied = new Set(parts.map(({ type, rhs }) => type === 'apply' && rhs))
  return parts.filter((part) => !applied.has(part))
}

/** A literal follows a space or an operator. Other digits are part of a name. */
const LITERALS = /(?<=[\s.[\](){},@#;:?+\-*/%|=<>^&!~])\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g

/** Rewrites literals and arithmetic. Every run needs this, since either can produce a long number. */
export const rewriteSourcesOfLongNumbers = (parts: readonly SyntaxPart[], source: string): void => {
  // The parser keeps only a literal's double, and the position of its end.
  const literals = new Map<unknown, string>()
  for (const { 0: text, index } of source.matchAll(LITERALS)) literals.set(index + text.length, text)

  for (const node of nodesIn(parts)) {
    const arithmetic = node.type === 'binary' && ARITHMETIC.get(node.value)
    if (arithmetic) Object.assign(node, callTo(arithmetic, node.lhs, node.rhs))
    if (node.type !== 'number') continue
    const isNegative = (node.value as number) < 0 || Object.is(node.value, -0)
    const text = `${isNegative ? '-' : ''}${literals.get(node.position)}`
    const trial = new LongNumbers()
    trial.read(text)
    function read(this: jsonata.Focus) {
      return numbersOf(this).read(text)
    }
    if (trial.affectText) Object.assign(node, callTo(read))
  }
}

export const concatenates = ({ type, value }: SyntaxPart): boolean =>
  type === 'template' || (type === 'binary' && value === '&')

/** Rewrites the operators that read a number. Only a run that has met a long number needs this and pays for it. */
export const rewriteUsesOfLongNumbers = (parts: readonly SyntaxPart[]): void => {
  const wrap = (node: Node, members: string[], implementation: Implementation) => {
    for (const member of members) node[member] = callTo(implementation, node[member])
  }
  for (const node of nodesIn(parts)) {
    const { type, value } = node
    const comparison = type === 'binary' && COMPARISONS.get(value)
    if (comparison) Object.assign(node, callTo(comparison, node.lhs, node.rhs))
    else if (type === 'binary' && value === '&') wrap(node, ['lhs', 'rhs'], asText)
    else if (type === 'binary' && value === '..') wrap(node, ['lhs', 'rhs'], asRangeEnd)
    else if (type === 'unary' && value === '-') Object.assign(node, callTo(negate, node.expression))
    else if (type === 'filter' && (node.expr as Node).type !== 'number') wrap(node, ['expr'], asPositions)
    else if (type === 'template') {
      for (const part of node.parts as (string | Node)[])
        if (typeof part !== 'string') wrap(part, ['expression'], asText)
    } else if (type === 'sort') {
      // The first of each pair leaves it to JSONata to refuse mixed types, and the second breaks ties between doubles.
      node.terms = (node.terms as Node[]).flatMap((term) =>
        [asNearestDouble, asSortKey].map((key) => ({ ...term, expression: callTo(key, term.expression) })),
      )
    }
  }
}
