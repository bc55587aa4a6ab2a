// Finds the conditions that an event fails. It runs parts of the pattern through the real evaluator, so the explanation
// cannot disagree with matching.
import { satisfiesAny } from '../evaluate.js'
import { conditionsOf, field, type Condition, type Field } from '../field.js'
import type { EventReader } from '../reading/event-reader.js'
import { exactObject, exactValue, flatten, isLeaf, type EventObject } from '../reading/event-value.js'
import type { FilterScope, FilterSubject } from '../subject.js'

/** The exact value of each scope, or `undefined` for a scope that the event lacks. */
export type Scopes = Readonly<Record<FilterScope, unknown>>

export function scopesOf(subject: FilterSubject): Scopes {
  const [data, metadata] = [subject.data(), subject.metadata()]
  return {
    DATA: data && exactValue(data.text),
    METADATA: metadata && exactObject(Object.entries(metadata)),
    SYSTEM_METADATA: exactObject(Object.entries(subject.systemMetadata())),
  }
}

/** Lists the leaves and objects at a path of an exact value, through any arrays and repeated keys. */
export const valuesAt = (root: unknown, path: readonly string[]): readonly unknown[] =>
  path.reduce<readonly unknown[]>(
    (values, key) =>
      values.flatMap((value) => {
        const member = isLeaf(value) ? undefined : (value as EventObject)[key]
        return member === undefined ? [] : flatten(member)
      }),
    root === undefined ? [] : flatten(root),
  )

export interface FailedCondition {
  readonly condition: Condition
  /** The path of an array, if the condition holds alone but no single element satisfies it and its siblings. */
  readonly apartAt?: readonly string[]
}

function failuresIn(
  node: Field,
  path: readonly string[],
  fails: (replacement: Field) => boolean,
): readonly FailedCondition[] {
  const { key, condition, fields } = node
  const own = condition && fails(field(key, condition, [])) ? [{ condition }] : []
  const inner = fields.flatMap((child) => {
    const failsAlone = (replacement: Field) => fails(field(key, undefined, [replacement]))
    // An only child fails because its parent does.
    const isOnly = !condition && fields.length === 1
    return isOnly || failsAlone(child) ? failuresIn(child, [...path, child.key], failsAlone) : []
  })
  const failures = [...own, ...inner]
  return failures.length > 0 ? failures : conditionsOf(node).map((each) => ({ condition: each, apartAt: path }))
}

/** Returns the failed conditions of the alternative that is nearest to matching, or none if one matches. */
export function findFailedConditions(alternatives: readonly Field[], root: unknown): readonly FailedCondition[] {
  const reader: EventReader = { root, member: (object, key) => object[key], leaf: (leaf) => leaf, correct: () => false }
  if (satisfiesAny(alternatives, reader)) return []
  return alternatives
    .map((tree) => failuresIn(tree, [], (part) => !satisfiesAny([part], reader)))
    .reduce((nearest, failures) => (failures.length < nearest.length ? failures : nearest))
}
