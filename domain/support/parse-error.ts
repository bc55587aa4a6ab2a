// Patterns and policies are read by recursive descent, which stops at the first thing wrong.
import * as E from 'fp-ts/lib/Either.js'

class ParseError extends Error {}

/** Stops parsing, from any depth. `tryParse` turns that into a `Left`, so callers never see it thrown. */
export function parseError(reason: string): never {
  throw new ParseError(reason)
}

export function tryParse<A>(read: () => A): E.Either<string, A> {
  try {
    return E.right(read())
  } catch (error) {
    if (error instanceof ParseError) return E.left(error.message)
    throw error
  }
}
