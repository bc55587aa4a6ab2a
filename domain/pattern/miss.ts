import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { type Culprit, culpritsOf, type Scopes, valuesAt } from './culprits.js'
import { conditionsOf } from './field.js'
import { expandPattern } from './grammar.js'
import { type Slip, slipBehind } from './slips.js'
import type { FilterScope } from './subject.js'
import { readSyntax } from './syntax.js'

export interface Unmet extends Culprit {
  /** The leaves and objects at the condition's path. */
  readonly found: readonly unknown[]
  readonly slip?: Slip
}

export interface Miss {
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
