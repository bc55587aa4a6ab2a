import jsonata from 'jsonata'
import { RE2JS, RE2Set } from 're2js'
import { excerptOf } from '../../support/excerpt.js'

/** The expressions of one delivery attempt, with everything they may depend on. Equal evaluations give equal results. */
export interface Evaluation {
  /** The expressions, each with its `{% %}`. */
  readonly expressions: readonly string[]
  /** The JSON text bound to `$events`. */
  readonly input: string
  /** What `$now()` and `$millis()` report. */
  readonly nowMs: number
  /** Decides what `$uuid()`, `$random()` and `$shuffle()` give. */
  readonly seed: string
  /** This affects no result. It lets the evaluator track the cost of the same expressions separately for each bus. */
  readonly busId?: string
  /** Treats every number as a double, as 0.1.0 did. `verify` needs it for the bodies which that release made. */
  readonly roundsNumbers?: boolean
}

export type ExpressionResult =
  | { readonly kind: 'string'; readonly text: string }
  /** An object, array, number or boolean, serialised. */
  | { readonly kind: 'json'; readonly text: string }
  /** Null, or no value at all. */
  | { readonly kind: 'nothing' }
  | { readonly kind: 'error'; readonly message: string }

/** Only a whole string is an expression: `id-{% 1 %}` is a literal. */
export const isExpression = (text: string): boolean => text.length >= 4 && text.startsWith('{%') && text.endsWith('%}')

/** Returns why `text` is not a well-formed expression, or `undefined` if it is one. It evaluates nothing. */
export const expressionSyntaxError = (text: string): string | undefined => {
  try {
    parseExpression(text)
    return undefined
  } catch (failure) {
    return describeFailure(failure)
  }
}

/** Parses an expression, and throws if it could never be evaluated. Positions count from the opening `{%`. */
export const parseExpression = (text: string, options?: jsonata.JsonataOptions): jsonata.Expression => {
  if (!isExpression(text)) throw new Error('An expression must start with {% and end with %}')
  const source = `  ${text.slice(2, -2)}`
  checkDefaultOperators(source)
  const expression = jsonata(source, options)
  checkRegexes(expression.ast())
  return expression
}

const MESSAGE_LENGTH_MAX = 400

/** Describes an error from JSONata, which throws plain objects whose messages may quote a whole payload. */
export const describeFailure = (failure: unknown): string => {
  const { message = 'The expression failed', code, position } = failure as Partial<jsonata.JsonataError>
  if (failure instanceof RangeError && message.includes('call stack'))
    return 'The expression or its data nests too deeply'
  const shortened = excerptOf(message, MESSAGE_LENGTH_MAX)
  return code && position ? `${shortened} (${code} at character ${position})` : shortened
}

/** A node of a syntax tree, or one of the lists and records that hold nodes together. */
export type SyntaxPart = Readonly<Partial<Record<string, unknown>>>

const childrenOf = (part: SyntaxPart): SyntaxPart[] =>
  Object.values(part).filter((child): child is SyntaxPart => typeof child === 'object' && child !== null)

/** Lists every part of a syntax tree, each after its parent. */
export const partsOf = (tree: jsonata.ExprNode): SyntaxPart[] => {
  const parts = new Set<SyntaxPart>([tree as unknown as SyntaxPart])
  for (const part of parts) for (const child of childrenOf(part)) parts.add(child)
  return [...parts]
}

/** How much of RE2's optional syntax expressions may use. */
export const REGEX_FEATURES = RE2JS.LOOKBEHINDS

// Parsing a regex is slow, and it happens while a request waits.
const REGEX_CHARACTERS_MAX = 8192

/** Regexes run on RE2, in linear time, so those that need backtracking are refused. */
const checkRegexes = (tree: jsonata.ExprNode): void => {
  const sources = new Set(partsOf(tree).flatMap((part) => (part instanceof RegExp ? [part.source] : [])))
  if ([...sources].join('').length > REGEX_CHARACTERS_MAX) {
    throw new Error(`The regular expressions together exceed ${REGEX_CHARACTERS_MAX} characters`)
  }
  for (const source of sources) {
    try {
      // A set parses what it is given without compiling it, which costs far more.
      new RE2Set(RE2Set.UNANCHORED, REGEX_FEATURES).add(RE2JS.translateRegExp(source))
    } catch (cause) {
      throw new Error(`A regular expression is not supported by RE2: ${describeFailure(cause)}`, { cause })
    }
  }
}

const DEFAULT_OPERATOR = /\?\?|(?<!\()\?:/g
const PLACEHOLDER_VALUE = 7707707
const PLACEHOLDER = `?${PLACEHOLDER_VALUE}:`
const COPIED_PARTS_MAX = 100_000
const CHARACTERS_PER_PART = 64

/**
 * JSONata's parser copies the left side of `??` and `?:`, so `((a ?? b) ?? c) ?? d` doubles at each level and 200
 * characters can exhaust the heap. A conditional has the same grammar and copies nothing, so the copies are counted
 * on a tree in which one stands in for each such operator.
 */
const checkDefaultOperators = (source: string): void => {
  const operators = source.match(DEFAULT_OPERATOR)?.length ?? 0
  if (source.length * (2 ** operators - 1) <= COPIED_PARTS_MAX) return

  const copies = new Map<unknown, number>()
  let copiedParts = 0
  for (const part of partsOf(parseWithPlaceholders(source))) {
    const count = copies.get(part) ?? 0
    const characters = Object.values(part)
      .filter((value) => typeof value === 'string')
      .join('').length
    copiedParts += count * (1 + characters / CHARACTERS_PER_PART)
    for (const child of childrenOf(part)) copies.set(child, count)
    if ((part.then as SyntaxPart | undefined)?.value === PLACEHOLDER_VALUE) copies.set(part.condition, 2 * count + 1)
  }
  if (copiedParts > COPIED_PARTS_MAX) throw new Error('Too much is nested on the left side of ?? or ?:')
}

const parseWithPlaceholders = (source: string): jsonata.ExprNode => {
  const rewritten = source.replace(DEFAULT_OPERATOR, PLACEHOLDER)
  try {
    return jsonata(rewritten).ast()
  } catch (failure) {
    const error = failure as Partial<jsonata.JsonataError>
    error.position &&= rewritten.slice(0, error.position).replaceAll(PLACEHOLDER, '??').length
    throw failure
  }
}
