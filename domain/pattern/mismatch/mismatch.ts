import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { conditionsOf } from '../field.js'
import { expandPattern } from '../grammar/grammar.js'
import { readSyntax } from '../grammar/syntax.js'
import type { FilterScope } from '../subject.js'
import { culpritsOf, valuesAt, type Culprit, type Scopes } from './failed-conditions.js'
import { slipBehind, type Slip } from './hints.js'

export interface Unmet extends Culprit {
  /** The leaves and objects at the condition's path. */
  readonly found: readonly unknown[]
  readonly slip?: Slip
}

interface Miss {
  /** How many ways the pattern has of choosing its `$or` branches. `unmet` is of the nearest. */
  readonly alternatives: number
  /** The event has no such scope, so no pattern could match. */
  readonly lacksScope: boolean
  readonly unmet: readonly Unmet[]
}

/** Why an event fails a filter, or undefined if it passes. A `Left` says why the pattern is invalid. */
export const missOf = (
  { Scope: scope, Pattern }: { readonly Scope: FilterScope; readonly Pattern: string },
  scopes: Scopes,
): E.Either<string, Miss | undefined> =>
  pipe(
    readSyntax(Pattern),
    E.flatMap((syntax) => expandPattern(syntax, { wildcards: true, rootList: true })),
    E.map(({ alternatives, written }) => {
      const root = scopes[scope]
      const lacksScope = root === undefined
      const culprits = culpritsOf(alternatives, root)
      if (culprits.length === 0 && !lacksScope) return undefined
      const surviving = new Set(alternatives.flatMap(conditionsOf))
      const cancelled = written.filter((condition) => !surviving.has(condition))
      const unmet = culprits.map((culprit) => ({
        ...culprit,
        found: valuesAt(root, culprit.condition.path),
        slip: culprit.apartAt ? undefined : slipBehind(culprit.condition, cancelled, scopes, scope),
      }))
      return { alternatives: alternatives.length, lacksScope, unmet }
    }),
  )
