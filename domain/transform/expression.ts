import jsonata from 'jsonata'

/** The expressions of one delivery attempt, with everything they may depend on. Equal evaluations give equal results. */
export interface Evaluation {
  /** Each with its `{% %}`. */
  readonly expressions: readonly string[]
  /** The JSON text bound to `$events`. */
  readonly input: string
  /** What `$now()` and `$millis()` report. */
  readonly nowMs: number
  /** Decides what `$uuid()`, `$random()` and `$shuffle()` give. */
  readonly seed: string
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

/** Why `text` is not a well-formed expression, if it is not. Nothing is evaluated. */
export const expressionSyntaxError = (text: string): string | undefined => {
  if (!isExpression(text)) return 'An expression must start with {% and end with %}'
  try {
    jsonata(text.slice(2, -2))
    return undefined
  } catch (error) {
    return (error as jsonata.JsonataError).message
  }
}
