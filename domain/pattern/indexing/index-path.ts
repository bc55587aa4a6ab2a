import { combinations, countCombinations } from '../combinations.js'
import { conditionsOf, type Condition } from '../field.js'
import type { CompiledFilter } from '../filter.js'
import type { FilterScope } from '../subject.js'
import { estimatedMatches, indexKeyOf, isProvedByIndexKey, wildcardIndexKeys, type IndexKey } from './index-key.js'

/** These bound the memory that one subscriber takes in an index. What a path leaves out is evaluated afterwards. */
const PATHS_MAX = 1000
const CONDITIONS_MAX = 2000
const FORKS_MAX = 16

/** A condition as the index stores it. An event passes if its value at the path fits one of the index keys. */
export interface IndexedCondition {
  readonly scope: FilterScope
  readonly path: readonly string[]
  readonly indexKeys: readonly IndexKey[]
  /** The original condition, if passing the index keys does not prove that it holds. */
  readonly unproven: Condition | undefined
  readonly estimatedMatches: number
  /** Equal conditions have equal names, so that subscribers share their trie nodes. */
  readonly name: string
}

type Conditions = readonly IndexedCondition[]

interface IndexPath {
  readonly conditions: Conditions
  /** False if the path leaves some conditions out. */
  readonly isWhole: boolean
}

/** Converts filters to index paths. An event that matches the filters passes every condition of at least one path. */
export function indexPathsOf(filters: readonly CompiledFilter[]): IndexPath[] {
  const choices: Conditions[][] = []
  for (const filter of filters) {
    if (countCombinations(choices) * filter.alternatives.length <= PATHS_MAX) choices.push(pathsOfFilter(filter))
  }
  const count = countCombinations(choices)
  const conditionsMax = CONDITIONS_MAX / Math.max(count, FORKS_MAX)
  return combinations(choices).flatMap((parts) =>
    forksOf(parts.flat().sort(narrowestFirst), FORKS_MAX / count).map((conditions) => ({
      conditions: conditions.slice(0, conditionsMax),
      isWhole: conditions.length <= conditionsMax && choices.length === filters.length,
    })),
  )
}

/**
 * Splits a path so that each value of a short list has its own. Otherwise `["all", "mine"]` would be a different
 * condition for every subscriber, and an event for `"all"` would have to follow each of them.
 */
function forksOf(conditions: Conditions, forksMax: number): Conditions[] {
  let forks = 1
  const choices = conditions.map((condition, at) => {
    if (
      at === conditions.length - 1 ||
      condition.indexKeys.length === 1 ||
      forks * condition.indexKeys.length > forksMax
    )
      return [condition]
    forks *= condition.indexKeys.length
    return condition.indexKeys.map((indexKey) =>
      indexedCondition(condition.scope, condition.path, [indexKey], condition.unproven),
    )
  })
  return combinations(choices)
}

function pathsOfFilter({ scope, alternatives }: CompiledFilter): Conditions[] {
  const shared = new Map<Condition, Conditions>()
  return alternatives.map((tree) =>
    conditionsOf(tree).flatMap((condition) => {
      if (!shared.has(condition)) shared.set(condition, indexConditions(scope, condition))
      return shared.get(condition)!
    }),
  )
}

function indexConditions(scope: FilterScope, condition: Condition): Conditions {
  const { path, matchers } = condition
  const [only] = matchers
  // Any piece of a wildcard may be the one that tells it from its neighbours.
  const pieces = matchers.length === 1 && only?.type === 'wildcard' ? wildcardIndexKeys(only.pieces) : []
  const nonEmpty = pieces.filter(({ text }) => text !== '')
  if (nonEmpty.length > 0)
    return nonEmpty.map((indexKey, at) => indexedCondition(scope, path, [indexKey], at === 0 ? condition : undefined))
  return [
    indexedCondition(scope, path, matchers.map(indexKeyOf), matchers.every(isProvedByIndexKey) ? undefined : condition),
  ]
}

function indexedCondition(
  scope: FilterScope,
  path: readonly string[],
  keys: readonly IndexKey[],
  unproven?: Condition,
): IndexedCondition {
  const byName = new Map(keys.map((indexKey) => [JSON.stringify(indexKey), indexKey]))
  const indexKeys = [...byName.values()]
  return {
    scope,
    path,
    indexKeys,
    unproven,
    estimatedMatches: indexKeys.reduce((sum, indexKey) => sum + estimatedMatches(indexKey), 0),
    name: `${scope}${JSON.stringify(path)}${[...byName.keys()].sort().join()}`,
  }
}

// Ties go to shallow fields, such as a source. Many subscribers share those, so one lookup serves them all.
const narrowestFirst = (a: IndexedCondition, b: IndexedCondition): number =>
  a.estimatedMatches - b.estimatedMatches ||
  a.path.length - b.path.length ||
  (a.name < b.name ? -1 : a.name > b.name ? 1 : 0)
