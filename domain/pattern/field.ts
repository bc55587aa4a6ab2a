import type { Matcher } from './matchers/matcher.js'

/** What a pattern requires at one path: a leaf that some matcher accepts or, if `allowsAbsence`, no leaf at all. */
export interface Condition {
  readonly path: readonly string[]
  readonly matchers: readonly Matcher[]
  readonly allowsAbsence: boolean
}

/** A tree of conditions that must all hold. A pattern is one such tree for each way of choosing its `$or` branches. */
export interface Field {
  /** One step of a path, so it never holds a dot. The root's key is unused. */
  readonly key: string
  readonly condition: Condition | undefined
  readonly fields: readonly Field[]
  readonly conditionCount: number
}

export function field(key: string, condition: Condition | undefined, fields: readonly Field[]): Field {
  const conditionCount = fields.reduce((count, inner) => count + inner.conditionCount, condition ? 1 : 0)
  return { key, condition, fields, conditionCount }
}

/** Joins trees for the same path, and the last condition on a path wins. Untouched subtrees are shared, not copied. */
export function mergeFields(trees: readonly Field[]): Field {
  const first = trees[0]!
  if (trees.length === 1) return first
  const byKey = new Map<string, Field[]>()
  for (const tree of trees) {
    for (const inner of tree.fields) {
      const sameKey = byKey.get(inner.key)
      if (sameKey) sameKey.push(inner)
      else byKey.set(inner.key, [inner])
    }
  }
  return field(first.key, trees.findLast((tree) => tree.condition)?.condition, [...byKey.values()].map(mergeFields))
}

export function conditionsOf(tree: Field): Condition[] {
  const fields = [tree]
  for (const next of fields) for (const inner of next.fields) fields.push(inner)
  return fields.flatMap(({ condition }) => condition ?? [])
}
