import * as E from 'fp-ts/lib/Either.js'
import { parseJsonText } from '../../support/json/text.js'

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
