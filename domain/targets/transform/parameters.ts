// Finds and resolves the expressions in any parameter block. One walk does both, so their order is the same.
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../../aws/shape.js'
import { NEVER_EVALUATED, UNIVERSAL_INPUT, type TargetParameters } from '../parameter-blocks.js'
import { isJsonObject } from '../universal.js'
import { isExpression, type ExpressionResult } from './expression.js'

const NUMERIC = /^\w+\.(DelaySeconds|InvocationTimeoutSeconds)$/
/** The maps whose keys the user chooses. A member with no value is empty in these, and is left out anywhere else. */
const USERS_MAP = /^\w+\.(HeaderParameters|QueryStringParameters|Metadata)$/

interface Visitor {
  resolve(member: string, expression: string): string | undefined
  report(problem: string): void
}

const walk = (value: unknown, path: string, visitor: Visitor): unknown => {
  if (typeof value === 'string')
    return isExpression(value) && !NEVER_EVALUATED.test(path) ? visitor.resolve(path, value) : value
  if (Array.isArray(value)) return value.map((item) => walk(item, path, visitor) ?? '')
  if (!isMap(value)) return value
  const members = new Map<string, unknown>()
  for (const [key, member] of Object.entries(value)) {
    const name = isExpression(key) ? visitor.resolve(path, key) || undefined : key
    if (name === undefined) visitor.report(`${path}: the name ${key} gave no value`)
    else if (members.has(name)) visitor.report(`${path}: ${key} gave the same name as another parameter`)
    const resolved = walk(member, path === '' ? key : `${path}.${key}`, visitor)
    members.set(name ?? key, resolved ?? (USERS_MAP.test(path) ? '' : undefined))
  }
  return Object.fromEntries([...members].filter(([, member]) => member !== undefined))
}

/** Lists the expressions in the parameters, in keys as well as values. */
export const expressionsIn = (parameters: TargetParameters): string[] => {
  const expressions: string[] = []
  walk(parameters, '', { resolve: (_, expression) => void expressions.push(expression), report: () => undefined })
  return expressions
}

const validateResult = (member: string, result: ExpressionResult): string | undefined => {
  if (result.kind === 'error') return `failed: ${result.message}`
  if (result.kind === 'nothing') return member === UNIVERSAL_INPUT ? 'gave no value' : undefined
  if (member === UNIVERSAL_INPUT) return isJsonObject(result.text) ? undefined : 'must give an object'
  if (NUMERIC.test(member)) return /^-?\d+(\.\d+)?$/.test(result.text) ? undefined : 'must give a number'
  return result.kind === 'json' ? 'must give a string; $string() makes one' : undefined
}

/** Replaces each expression that `expressionsIn` listed with its result. A `Left` says why that failed. */
export const resolveParameters = (
  parameters: TargetParameters,
  results: readonly ExpressionResult[],
): E.Either<string, TargetParameters> => {
  let problem: string | undefined
  let taken = 0
  const resolved = walk(parameters, '', {
    report: (text) => void (problem ??= text),
    resolve(member, expression) {
      const result = results[taken++]!
      const invalid = validateResult(member, result)
      // An input may be far longer than a message.
      if (invalid) problem ??= `${member}${member === UNIVERSAL_INPUT ? '' : `: ${expression}`} ${invalid}`
      return 'text' in result ? result.text : undefined
    },
  })
  return problem === undefined ? E.right(resolved as TargetParameters) : E.left(problem)
}
