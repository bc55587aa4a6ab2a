import * as E from 'fp-ts/lib/Either.js'
import { parseJsonText } from './json-text.js'

/** A pattern as written: members in order with their repeats, and numbers in their own spelling. */
export type Syntax = string | boolean | null | NumberSyntax | ObjectSyntax | readonly Syntax[]

export class NumberSyntax {
  constructor(readonly text: string) {}
}

export class ObjectSyntax {
  constructor(readonly members: readonly (readonly [key: string, value: Syntax])[]) {}
}

export const isListSyntax = (syntax: Syntax | undefined): syntax is readonly Syntax[] => Array.isArray(syntax)

export function readSyntax(text: string): E.Either<string, Syntax> {
  try {
    JSON.parse(text)
  } catch (error) {
    return E.left(`Filter pattern is not valid JSON: ${(error as SyntaxError).message}`)
  }
  return E.right(
    parseJsonText(text, {
      number: (written) => new NumberSyntax(written),
      object: (members) => new ObjectSyntax(members as [string, Syntax][]),
    }) as Syntax,
  )
}

class InvalidPattern extends Error {}

/** Leaves the grammar from any depth. `orReason` turns that into a `Left`, so callers never see it thrown. */
export function refuse(reason: string): never {
  throw new InvalidPattern(reason)
}

export function orReason<A>(read: () => A): E.Either<string, A> {
  try {
    return E.right(read())
  } catch (error) {
    if (error instanceof InvalidPattern) return E.left(error.message)
    throw error
  }
}
