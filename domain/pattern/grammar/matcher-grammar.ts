import { readNumber } from '../../support/json/numbers.js'
import { parseError } from '../../support/parse-error.js'
import { readBlockBits } from '../matchers/cidr.js'
import { spellingsOf } from '../matchers/ignore-case.js'
import type { Matcher, NumericRange } from '../matchers/matcher.js'
import { readWildcard } from '../matchers/wildcard.js'
import { isListSyntax, NumberSyntax, ObjectSyntax, type Syntax } from './syntax.js'

export const COMPARISONS: readonly string[] = ['=', '<', '<=', '>', '>=']

const NOT_EXCLUDABLE = 'Value of anything-but must be an array or single string/number value.'

/** Parses one entry of a pattern's list, and throws if it is invalid. */
export function readMatcher(syntax: Syntax): Matcher {
  if (isListSyntax(syntax)) parseError('Match value must be String, number, true, false, or null')
  if (syntax instanceof ObjectSyntax) return readOperator(...onlyMember(syntax))
  if (!(syntax instanceof NumberSyntax)) return { type: 'equals', value: syntax }
  const value = readNumber(syntax.text)
  return typeof value === 'number' ? { type: 'equals', value } : { type: 'incomparable-number', text: value.text }
}

/** Returns whether a list entry names `wildcard`, alone or under `anything-but`, whatever its operand. */
export const isWildcard = (syntax: Syntax): boolean =>
  operandOf('wildcard', operandOf('anything-but', syntax) ?? syntax) !== undefined

const operandOf = (name: string, syntax: Syntax): Syntax | undefined =>
  syntax instanceof ObjectSyntax ? syntax.members.find(([key]) => key === name)?.[1] : undefined

function onlyMember({ members }: ObjectSyntax): readonly [string, Syntax] {
  if (members.length > 1) parseError('Only one key allowed in match expression')
  return members[0] ?? parseError('Empty objects are not allowed')
}

function readOperator(name: string, operand: Syntax): Matcher {
  switch (name) {
    case 'prefix':
    case 'suffix': {
      if (!(operand instanceof ObjectSyntax)) return { type: name, text: stringOperand(name, operand) }
      const [inner, innerOperand] = onlyMember(operand)
      if (inner !== 'equals-ignore-case') parseError(`Unsupported ${name} pattern: ${inner}`)
      const text = stringOperand(inner, innerOperand)
      return { type: `${name}-ignore-case`, text, spellings: spellingsOf(text) }
    }
    case 'equals-ignore-case': {
      const text = stringOperand(name, operand)
      return { type: name, text, spellings: spellingsOf(text) }
    }
    case 'wildcard': {
      const text = stringOperand(name, operand)
      return { type: name, text, pieces: readWildcard(text) }
    }
    case 'cidr': {
      // AWS does name the wrong operator in this refusal.
      const text = stringOperand('prefix', operand)
      return { type: name, text, blockBits: readBlockBits(text) }
    }
    case 'exists':
      if (typeof operand !== 'boolean') parseError('exists match pattern must be either true or false.')
      return { type: operand ? 'exists' : 'absent' }
    case 'numeric':
      return { type: name, ...readRange(operand) }
    case 'anything-but':
      return {
        type: name,
        excluded: operand instanceof ObjectSyntax ? excludedBy(...onlyMember(operand)) : excludedValues(operand),
      }
    default:
      return parseError(`Unrecognized match type ${name}`)
  }
}

const stringOperand = (name: string, operand: Syntax): string =>
  typeof operand === 'string' ? operand : parseError(`${name} match pattern must be a string`)

function comparable({ text }: NumberSyntax): number {
  const value = readNumber(text)
  return typeof value === 'number' ? value : parseError(`Cannot compare number : ${text}`)
}

function readRange(terms: Syntax): NumericRange {
  if (!isListSyntax(terms)) parseError('Value of numeric must be an array.')
  const [first, firstBound, second, secondBound] = terms
  if (typeof first !== 'string') parseError('Invalid member in numeric match')
  if (!COMPARISONS.includes(first)) parseError(`Unrecognized numeric range operator: ${first}`)
  const bound = readBound(first, firstBound)
  const isLower = first.startsWith('>')
  if (terms.length > (isLower ? 4 : 2)) parseError('Too many elements in numeric expression')
  if (first === '=') return { low: bound, includesLow: true, high: bound, includesHigh: true }
  if (!isLower) return { low: -Infinity, includesLow: false, high: bound, includesHigh: first === '<=' }

  const from = { low: bound, includesLow: first === '>=' }
  if (second === undefined) return { ...from, high: Infinity, includesHigh: false }
  if (typeof second !== 'string') parseError('Bad value in numeric range')
  if (second !== '<' && second !== '<=') parseError(`Bad numeric range operator: ${second}`)
  const high = readBound(second, secondBound)
  if (bound >= high) parseError('Bottom must be less than top')
  return { ...from, high, includesHigh: second === '<=' }
}

const readBound = (comparison: string, bound: Syntax | undefined): number =>
  bound instanceof NumberSyntax ? comparable(bound) : parseError(`Value of ${comparison} must be numeric`)

function oneOrMore(operand: Syntax): readonly Syntax[] {
  if (!isListSyntax(operand)) return [operand]
  return operand.length > 0 ? operand : parseError('Empty arrays are not allowed')
}

function excludedValues(operand: Syntax): Matcher[] {
  const values = oneOrMore(operand).map((value) => {
    if (typeof value === 'string') return value
    if (value instanceof NumberSyntax) return comparable(value)
    return parseError(
      isListSyntax(operand) ? 'Inside anything but list, start|null|boolean is not supported.' : NOT_EXCLUDABLE,
    )
  })
  if (values.some((value) => typeof value !== typeof values[0])) {
    parseError('Inside anything but list, either all values are number or string, mixed type is not supported')
  }
  return values.map((value) => ({ type: 'equals', value }))
}

function excludedBy(name: string, operands: Syntax): Matcher[] {
  const isAffix = name === 'prefix' || name === 'suffix'
  if (!isAffix && name !== 'equals-ignore-case' && name !== 'wildcard') {
    parseError(`Unsupported anything-but pattern: ${name}`)
  }
  if (operands instanceof ObjectSyntax) parseError(NOT_EXCLUDABLE)
  return oneOrMore(operands).map((operand) => {
    if (name === 'equals-ignore-case' && typeof operand !== 'string') {
      parseError('Inside anything-but/equals-ignore-case list, number|start|null|boolean is not supported.')
    }
    if (isAffix && stringOperand('prefix/suffix', operand) === '') parseError('Null prefix/suffix not allowed')
    return readOperator(name, operand)
  })
}
