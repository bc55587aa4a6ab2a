import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { readDocument } from './document.js'
import { satisfiesExactly } from './evaluate.js'
import { DocumentReader } from './event-reader.js'
import type { Field } from './field.js'
import { expandPattern } from './grammar.js'
import { readSyntax } from './syntax.js'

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
