// The event pattern language. This file compiles all of it, and filter.ts the part that subscribers may use.
//
// grammar/   parses a pattern into trees of conditions (field.ts), one for each combination of its `$or` branches
// matchers/  test one value against one entry of a condition's list
// reading/   reads an event for evaluate.ts, which evaluates the trees, and corrects what JSON.parse loses
// indexing/  finds the few filters among thousands that an event matches
// mismatch/  explains why an event did not match
import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import type { Result } from '../event-sourcing/refusal.js'
import { readDocument } from '../support/json/document.js'
import { satisfiesExactly } from './evaluate.js'
import type { Field } from './field.js'
import { expandPattern } from './grammar/grammar.js'
import { readSyntax } from './grammar/syntax.js'
import { DocumentReader } from './reading/event-reader.js'

export interface Pattern {
  /** The compiled form: an event matches when it satisfies one of these. */
  readonly alternatives: readonly Field[]
  /** Text that is not JSON matches nothing. */
  matches(eventText: string): boolean
}

/** Compiles the whole event pattern language, wildcards included. A `Left` says why the pattern is invalid. */
export const compilePattern = (text: string): E.Either<string, Pattern> =>
  pipe(
    readSyntax(text),
    E.flatMap((syntax) => expandPattern(syntax, { wildcards: true, rootList: false })),
    E.map(({ alternatives }) => ({
      alternatives,
      matches(eventText: string) {
        const document = readDocument(eventText)
        return document !== undefined && satisfiesExactly(alternatives, new DocumentReader(document))
      },
    })),
  )

/** Compiles a pattern that a request of the classic API holds, and refuses a bad one in AWS's words. */
export const checkPattern = (text: string): Result<Pattern> =>
  pipe(
    compilePattern(text),
    E.mapLeft((reason) => ({ code: 'InvalidEventPattern', message: `Event pattern is not valid. Reason: ${reason}` })),
  )

/** Returns whether a valid pattern uses `wildcard`, alone or under `anything-but`. */
export const usesWildcard = (text: string): boolean =>
  E.isLeft(E.flatMap(readSyntax(text), (syntax) => expandPattern(syntax, { wildcards: false, rootList: false })))
