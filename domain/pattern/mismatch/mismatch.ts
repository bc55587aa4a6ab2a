import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { conditionsOf } from '../field.js'
import { expandPattern } from '../grammar/grammar.js'
import { readSyntax } from '../grammar/syntax.js'
import type { FilterScope } from '../subject.js'
import { findFailedConditions, valuesAt, type FailedCondition, type Scopes } from './failed-conditions.js'
import { findHint, type LikelyCause } from './hints.js'

/** A failed condition, with what the event has instead and a hint at why. */
export interface UnmetCondition extends FailedCondition {
  /** The leaves and objects at the condition's path. */
  readonly found: readonly unknown[]
  readonly likelyCause?: LikelyCause
}

interface Mismatch {
  /** How many combinations of `$or` branches the pattern has. `unmet` describes the one nearest to matching. */
  readonly alternatives: number
  /** The event has no such scope, so no pattern could match. */
  readonly lacksScope: boolean
  readonly unmet: readonly UnmetCondition[]
}

/**
 * Explains why an event fails a filter, or returns `undefined` if it matches. A `Left` says why the pattern is invalid.
 */
export const findMismatch = (
  { Scope: scope, Pattern }: { readonly Scope: FilterScope; readonly Pattern: string },
  scopes: Scopes,
): E.Either<string, Mismatch | undefined> =>
  pipe(
    readSyntax(Pattern),
    E.flatMap((syntax) => expandPattern(syntax, { wildcards: true, rootList: true })),
    E.map(({ alternatives, written }) => {
      const root = scopes[scope]
      const lacksScope = root === undefined
      const failures = findFailedConditions(alternatives, root)
      if (failures.length === 0 && !lacksScope) return undefined
      const surviving = new Set(alternatives.flatMap(conditionsOf))
      const cancelled = written.filter((condition) => !surviving.has(condition))
      const unmet = failures.map((failure) => ({
        ...failure,
        found: valuesAt(root, failure.condition.path),
        likelyCause: failure.apartAt ? undefined : findHint(failure.condition, cancelled, scopes, scope),
      }))
      return { alternatives: alternatives.length, lacksScope, unmet }
    }),
  )
