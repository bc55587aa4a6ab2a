// Target parameters in one form for every type of target, so that two sets can be compared.
import { NEVER_EVALUATED } from '../../../domain/subscriber/parameters.js'
import * as E from 'fp-ts/lib/Either.js'
import { isMap } from '../../../domain/api/shape.js'
import type { TargetParameters } from '../../../domain/subscriber/parameter-blocks.js'
import { isExpression, type ExpressionResult } from '../../../domain/transform/expression.js'
import { stepTo } from './differences.js'

/** A universal target's whole request, which stands in for a body. */
export const UNIVERSAL_INPUT = 'UniversalTargetParameters.Input'

const NOT_TEXT = /^\w+\.(DelaySeconds|InvocationTimeoutSeconds|Input)$/

/** These are resolved once for a batch, and `$events` is then a list. */
export const takesBatch = (parameters: TargetParameters): boolean =>
  Boolean(parameters.LambdaParameters ?? parameters.StepFunctionsParameters ?? parameters.UniversalTargetParameters)

type Resolve = (path: string, text: string) => string

const leavesOf = (value: unknown, path: string, resolve: Resolve): [path: string, text: string][] => {
  if (typeof value === 'string') return [[path, NEVER_EVALUATED.test(path) ? value : resolve(path, value)]]
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, `${path}[${index}]`, resolve))
  return Object.entries(isMap(value) ? value : {}).flatMap(([key, member]) =>
    leavesOf(member, path === '' ? key : path + stepTo(resolve(path, key)), resolve),
  )
}

/** Each value under its path, such as `SqsParameters.MessageGroupId`. */
export type FlatParameters = ReadonlyMap<string, string>

export const flattened = (parameters: TargetParameters, resolve: Resolve = (_, text) => text): FlatParameters =>
  new Map(leavesOf(parameters, '', resolve))

/** In names as well as values. */
export const expressionsIn = (parameters: TargetParameters): string[] => {
  const texts: string[] = []
  flattened(parameters, (_, text) => (texts.push(text), text))
  return texts.filter(isExpression)
}

/** For targets that the bus does not call itself. `results` are those of `expressionsIn`. */
export const resolved = (
  parameters: TargetParameters,
  results: readonly ExpressionResult[],
): E.Either<string, FlatParameters> => {
  let problem: string | undefined
  let taken = 0
  const flat = flattened(parameters, (path, text) => {
    if (!isExpression(text)) return text
    const result = results[taken++] ?? { kind: 'nothing' }
    if (result.kind === 'error') problem ??= `${path} failed: ${result.message}`
    if (result.kind === 'json' && !NOT_TEXT.test(path)) problem ??= `${path} must give a string; $string() makes one`
    if (result.kind === 'nothing' && path === UNIVERSAL_INPUT) problem ??= `${path} gave no value`
    return 'text' in result ? result.text : ''
  })
  return problem === undefined ? E.right(flat) : E.left(problem)
}
