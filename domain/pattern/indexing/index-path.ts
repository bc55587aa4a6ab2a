import { combinations, countCombinations } from '../combinations.js'
import { conditionsOf, type Condition } from '../field.js'
import type { CompiledFilter } from '../filter.js'
import type { FilterScope } from '../subject.js'
import { breadthOf, indexKeyOf, isProvedByIndexKey, wildcardIndexKeys, type IndexKey } from './index-key.js'

/** Bound the room that one subscriber takes in an index. What a route leaves out is still checked, only later. */
const ROUTES_MAX = 1000
const GATES_MAX = 2000
const FORKS_MAX = 16

/** A condition as an index sees it. An event passes if one of the clues is true of what it has at the path. */
export interface IndexedCondition {
  readonly scope: FilterScope
  readonly path: readonly string[]
  readonly indexKeys: readonly IndexKey[]
  /** The condition, unless passing the gate shows that it holds. */
  readonly unproven: Condition | undefined
  readonly breadth: number
  /** Equal for equal gates, so that subscribers share them. */
  readonly name: string
}

type Gates = readonly IndexedCondition[]

interface Route {
  readonly gates: Gates
  /** False if it leaves conditions out. */
  readonly isWhole: boolean
}

/** An event that matches the filters passes every gate of at least one of these routes. */
export function routesOf(filters: readonly CompiledFilter[]): Route[] {
  const choices: Gates[][] = []
  for (const filter of filters) {
    if (countCombinations(choices) * filter.alternatives.length <= ROUTES_MAX) choices.push(routesOfFilter(filter))
  }
  const count = countCombinations(choices)
  const gatesMax = GATES_MAX / Math.max(count, FORKS_MAX)
  return combinations(choices).flatMap((parts) =>
    forksOf(parts.flat().sort(narrowestFirst), FORKS_MAX / count).map((gates) => ({
      gates: gates.slice(0, gatesMax),
      isWhole: gates.length <= gatesMax && choices.length === filters.length,
    })),
  )
}

/**
 * Gives the values of a short list a route each. Otherwise `["all", "mine"]` would be a different gate for every
 * subscriber, and an event for `"all"` would go through each of them to try what comes next.
 */
function forksOf(route: Gates, forksMax: number): Gates[] {
  let forks = 1
  const choices = route.map((gate, place) => {
    if (place === route.length - 1 || gate.indexKeys.length === 1 || forks * gate.indexKeys.length > forksMax)
      return [gate]
    forks *= gate.indexKeys.length
    return gate.indexKeys.map((indexKey) => gateOf(gate.scope, gate.path, [indexKey], gate.unproven))
  })
  return combinations(choices)
}

function routesOfFilter({ scope, alternatives }: CompiledFilter): Gates[] {
  const shared = new Map<Condition, Gates>()
  return alternatives.map((tree) =>
    conditionsOf(tree).flatMap((condition) => {
      if (!shared.has(condition)) shared.set(condition, gatesOf(scope, condition))
      return shared.get(condition)!
    }),
  )
}

function gatesOf(scope: FilterScope, condition: Condition): Gates {
  const { path, matchers } = condition
  const [only] = matchers
  // Any piece of a wildcard may be the one that tells it from its neighbours.
  const pieces = matchers.length === 1 && only?.type === 'wildcard' ? wildcardIndexKeys(only.pieces) : []
  const telling = pieces.filter(({ text }) => text !== '')
  if (telling.length > 0)
    return telling.map((indexKey, at) => gateOf(scope, path, [indexKey], at === 0 ? condition : undefined))
  return [gateOf(scope, path, matchers.map(indexKeyOf), matchers.every(isProvedByIndexKey) ? undefined : condition)]
}

function gateOf(
  scope: FilterScope,
  path: readonly string[],
  allIndexKeys: readonly IndexKey[],
  unproven?: Condition,
): IndexedCondition {
  const byName = new Map(allIndexKeys.map((indexKey) => [JSON.stringify(indexKey), indexKey]))
  const indexKeys = [...byName.values()]
  const breadth = indexKeys.reduce((sum, indexKey) => sum + breadthOf(indexKey), 0)
  return {
    scope,
    path,
    indexKeys,
    unproven,
    breadth,
    name: `${scope}${JSON.stringify(path)}${[...byName.keys()].sort().join()}`,
  }
}

// Shallow fields, such as a source, tend to be common to many subscribers: put first, they are looked up once for all.
const narrowestFirst = (a: IndexedCondition, b: IndexedCondition): number =>
  a.breadth - b.breadth || a.path.length - b.path.length || (a.name < b.name ? -1 : a.name > b.name ? 1 : 0)
