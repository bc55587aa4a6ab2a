import * as E from 'fp-ts/lib/Either.js'
import { pipe } from 'fp-ts/lib/function.js'
import { satisfiesExactly } from './evaluate.js'
import type { Field } from './field.js'
import { expandPattern } from './grammar/grammar.js'
import { isListSyntax, ObjectSyntax, readSyntax, type Syntax } from './grammar/syntax.js'
import { openScope, type FilterScope, type FilterSubject } from './subject.js'

export interface CompiledFilter {
  readonly scope: FilterScope
  /** The scope must satisfy one of these. */
  readonly alternatives: readonly Field[]
}

export interface WrittenFilter {
  readonly Scope: FilterScope
  readonly Pattern: string
  /** Set on a rule's pattern. A subscriber's filter may not use `wildcard`. */
  readonly allowsWildcards?: true
  /** Set on a pipe's filter, whose `Pattern` is a list of patterns. It is enough that one of them matches. */
  readonly isAnyOf?: true
}

/** Compiles one filter. A `Left` says why it is refused. */
export function compileFilter(filter: WrittenFilter): E.Either<string, CompiledFilter> {
  const scope = filter.Scope
  if (filter.Pattern.trim() === '') return E.left('Filter pattern must not be empty')
  return pipe(
    readSyntax(filter.Pattern),
    E.flatMap((syntax) =>
      pipe(
        filter.isAnyOf && isListSyntax(syntax) ? syntax : [syntax],
        E.traverseArray((each) =>
          expandPattern(each, { wildcards: !!filter.allowsWildcards, rootList: scope === 'DATA' }),
        ),
        E.filterOrElse(
          () => scope !== 'METADATA' || hasOnlyExactValues(syntax),
          () => 'METADATA filter pattern must map each key to an array of exact values',
        ),
      ),
    ),
    E.map((expansions) => ({ scope, alternatives: expansions.flatMap(({ alternatives }) => alternatives) })),
  )
}

/** Returns whether a bus event matches every filter. `FilterIndex` does the same for many subscribers at once. */
export function matchesFilters(filters: readonly CompiledFilter[], subject: FilterSubject): boolean {
  for (const { scope, alternatives } of filters) {
    const reader = openScope(subject, scope)
    if (reader === undefined || !satisfiesExactly(alternatives, reader)) return false
  }
  return true
}

const hasOnlyExactValues = (syntax: Syntax): boolean =>
  syntax instanceof ObjectSyntax &&
  syntax.members.every(([, list]) => isListSyntax(list) && !list.some((value) => value instanceof ObjectSyntax))
