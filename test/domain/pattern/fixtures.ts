import * as E from 'fp-ts/lib/Either.js'
import { expect } from 'vitest'
import { readDocument } from '../../../domain/support/json/document.js'
import { compileFilter, matchesFilters } from '../../../domain/pattern/filter.js'
import type { FilterScope, FilterSubject } from '../../../domain/pattern/subject.js'
import { FilterIndex } from '../../../domain/pattern/indexing/filter-index.js'
import { compilePattern } from '../../../domain/pattern/pattern.js'

export interface Scopes {
  data?: string
  metadata?: Record<string, string>
  systemMetadata?: Record<string, string>
}

function valid<A>(compiled: E.Either<string, A>): A {
  if (E.isLeft(compiled)) throw new Error(compiled.left)
  return compiled.right
}

/** `FUZZ=100` tries a hundred times as many cases. */
export const runs = (usual: number) => usual * Number(process.env.FUZZ ?? 1)

export const compiled = (pattern: string) => valid(compilePattern(pattern))

export const matches = (pattern: string, event: string) => compiled(pattern).matches(event)

export const filterOf = (Scope: FilterScope, Pattern: string) => valid(compileFilter({ Scope, Pattern }))

export function subjectOf({ data, metadata, systemMetadata = {} }: Scopes): FilterSubject {
  const document = data === undefined ? undefined : readDocument(data)
  return { data: () => document, metadata: () => metadata, systemMetadata: () => systemMetadata }
}

/** The filter's verdict, after checking that an index gives the same one. */
export function filterVerdict(scope: FilterScope, pattern: string, scopes: Scopes): boolean {
  const filters = [filterOf(scope, pattern)]
  const verdict = matchesFilters(filters, subjectOf(scopes))
  const index = new FilterIndex<string>()
  index.set('only', filters)
  expect(index.matching(subjectOf(scopes))).toEqual(verdict ? ['only'] : [])
  return verdict
}
