import * as E from 'fp-ts/lib/Either.js'
import { compileFilter } from '../../pattern/filter.js'
import { canonicalPattern } from '../../pattern/grammar/canonical.js'
import type { Filters } from './events.js'
import type { Blocks } from './requests.js'

const CONFIGURATION_BYTES_MAX = 4096

/** `{}` passes, because on an update it clears the filters. */
export const filtersProblem = (block: NonNullable<Blocks['FilterConfiguration']>): string | undefined => {
  const { Language, Filters: filters } = block
  if (filters === undefined) return Language && 'FilterConfiguration.Filters is required when Language is given'
  if (filters.length === 0) return 'FilterConfiguration.Filters must contain at least one filter'

  const repeated = filters.map(({ Scope }) => Scope).find((scope, index, scopes) => scopes.indexOf(scope) < index)
  if (repeated) return `Duplicate filter scope: ${repeated}`
  if (Buffer.byteLength(JSON.stringify(block)) > CONFIGURATION_BYTES_MAX)
    return `FilterConfiguration exceeds maximum size of ${CONFIGURATION_BYTES_MAX} bytes`
  return filters.map(patternProblem).find(Boolean)
}

const patternProblem = (filter: Filters[number]): string | undefined => {
  const compiled = compileFilter(filter)
  if (E.isRight(compiled)) return undefined
  const isWordedByAws = compiled.left.startsWith('Filter pattern ')
  return isWordedByAws ? compiled.left : `Filter pattern for scope ${filter.Scope} is not valid: ${compiled.left}`
}

const meaningOf = (filters: Filters): string =>
  JSON.stringify(filters.map(({ Scope, Pattern }) => `${Scope} ${canonicalPattern(Pattern)}`).sort())

/** Whether they are the same scopes with the same patterns, whatever their order, spacing and order of keys. */
export const sameFilters = (a: Filters, b: Filters): boolean => meaningOf(a) === meaningOf(b)
