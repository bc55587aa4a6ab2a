// Finds what is to blame for a miss by putting parts of the pattern to the real matcher, so the two cannot disagree.
import { satisfiesAny } from '../evaluate.js'
import { conditionsOf, field, type Condition, type Field } from '../field.js'
import type { EventReader } from '../reading/event-reader.js'
import { exactObject, exactValue, flatten, isLeaf, type EventObject } from '../reading/event-value.js'
import type { FilterScope, FilterSubject } from '../subject.js'

/** The exact value of each scope. One that the event lacks is undefined. */
export type Scopes = Readonly<Record<FilterScope, unknown>>

export function scopesOf(subject: FilterSubject): Scopes {
  const [data, metadata] = [subject.data(), subject.metadata()]
  return {
    DATA: data && exactValue(data.text),
    METADATA: metadata && exactObject(Object.entries(metadata)),
    SYSTEM_METADATA: exactObject(Object.entries(subject.systemMetadata())),
  }
}

/** The leaves and objects at a path of an exact value, through any arrays and repeats. */
export const valuesAt = (root: unknown, path: readonly string[]): readonly unknown[] =>
  path.reduce<readonly unknown[]>(
    (values, key) =>
      values.flatMap((value) => {
        const member = isLeaf(value) ? undefined : (value as EventObject)[key]
        return member === undefined ? [] : flatten(member)
      }),
    root === undefined ? [] : flatten(root),
  )

export interface Culprit {
  readonly condition: Condition
  /** Set when it holds alone, but no one element of the array at this path satisfies it with its neighbours. */
  readonly apartAt?: readonly string[]
}

function culpritsIn(node: Field, path: readonly string[], fails: (replacement: Field) => boolean): readonly Culprit[] {
  const { key, condition, fields } = node
  const own = condition && fails(field(key, condition, [])) ? [{ condition }] : []
  const inner = fields.flatMap((child) => {
    const failsAlone = (replacement: Field) => fails(field(key, undefined, [replacement]))
    // An only child fails because its parent does.
    const isOnly = !condition && fields.length === 1
    return isOnly || failsAlone(child) ? culpritsIn(child, [...path, child.key], failsAlone) : []
  })
  const culprits = [...own, ...inner]
  return culprits.length > 0 ? culprits : conditionsOf(node).map((each) => ({ condition: each, apartAt: path }))
}

/** Those of the alternative that comes nearest to matching. Empty exactly when one matches. */
export function culpritsOf(alternatives: readonly Field[], root: unknown): readonly Culprit[] {
  const reader: EventReader = { root, member: (object, key) => object[key], leaf: (leaf) => leaf, correct: () => false }
  if (satisfiesAny(alternatives, reader)) return []
  return alternatives
    .map((tree) => culpritsIn(tree, [], (part) => !satisfiesAny([part], reader)))
    .reduce((nearest, culprits) => (culprits.length < nearest.length ? culprits : nearest))
}
