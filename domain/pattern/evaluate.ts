import { combinations, countCombinations } from './combinations.js'
import type { Condition, Field } from './field.js'
import { anyAccepts } from './matchers/matcher.js'
import type { EventReader } from './reading/event-reader.js'
import { flatten, isLeaf, isList, Repeated, type EventObject } from './reading/event-value.js'

/**
 * The result of evaluating a tree of conditions. `vacuous` means that the conditions hold only because their leaves are
 * missing. Arrays need the distinction: one element that is `met` satisfies the array, but a leaf is missing from an
 * array only if every element lacks it.
 */
type Verdict = 'failed' | 'vacuous' | 'met'

/**
 * When an event repeats a path with an array each time, choosing an element from each to satisfy a pattern is as hard
 * as SAT. Past this many elements tried in combination, fields may be satisfied from different elements.
 */
const COMBINED_ELEMENTS_MAX = 1000

/** Returns whether the event satisfies any alternative. That is final only if `reader.correct()` is then false. */
export function satisfiesAny(alternatives: readonly Field[], reader: EventReader): boolean {
  for (const tree of alternatives) {
    if (evaluate(tree, reader.root, reader, COMBINED_ELEMENTS_MAX) !== 'failed') return true
  }
  return false
}

/** Returns whether the event satisfies any alternative, and evaluates again if `JSON.parse` lost something it read. */
export function satisfiesExactly(alternatives: readonly Field[], reader: EventReader): boolean {
  const verdict = satisfiesAny(alternatives, reader)
  return reader.correct() ? satisfiesAny(alternatives, reader) : verdict
}

function evaluate(field: Field, value: unknown, reader: EventReader, budget: number): Verdict {
  if (value instanceof Repeated) return evaluateRepeated(field, value, reader, budget)
  if (isList(value)) return evaluateElements(field, flatten(value), reader, budget)
  return evaluateTogether(field, value, reader, budget)
}

/** All the conditions under an array must be satisfied from one element. */
function evaluateElements(field: Field, elements: readonly unknown[], reader: EventReader, budget: number): Verdict {
  if (elements.length === 0) return evaluateTogether(field, undefined, reader, budget)
  let verdict: Verdict = 'vacuous'
  for (const element of elements) {
    const own = evaluate(field, element, reader, budget)
    if (own === 'met') return own
    if (own === 'failed') verdict = own
  }
  return verdict
}

function evaluateRepeated(field: Field, repeated: Repeated, reader: EventReader, budget: number): Verdict {
  const choices = repeated.values
    .map(flatten)
    .filter((options) => options.some((option) => concerns(field, option, reader)))
  if (choices.length === 1) return evaluateElements(field, choices[0]!, reader, budget)
  const count = countCombinations(choices)
  // A single condition need not share its element with any other, so there is nothing to combine.
  if (count === 1 || field.conditionCount === 1 || count * choices.length > budget) {
    return evaluateTogether(field, new Repeated(choices.flat()), reader, budget)
  }
  const selections = combinations(choices).map((values) => new Repeated(values))
  return evaluateElements(field, selections, reader, budget / count)
}

const concerns = (field: Field, value: unknown, reader: EventReader): boolean =>
  isLeaf(value)
    ? field.condition !== undefined
    : field.fields.some(({ key }) => memberOf(value, key, reader) !== undefined)

/** Evaluates a value that is not an array: `undefined`, a leaf, an object, or repeated leaves and objects. */
function evaluateTogether(field: Field, value: unknown, reader: EventReader, budget: number): Verdict {
  let verdict = field.condition ? evaluateLeaves(field.condition, value, reader) : 'vacuous'
  for (let i = 0; i < field.fields.length && verdict !== 'failed'; i++) {
    const inner = field.fields[i]!
    const own = evaluate(inner, memberOf(value, inner.key, reader), reader, budget)
    if (own !== 'vacuous') verdict = own
  }
  return verdict
}

function evaluateLeaves(condition: Condition, value: unknown, reader: EventReader): Verdict {
  if (isLeaf(value)) return anyAccepts(condition.matchers, reader.leaf(value)) ? 'met' : 'failed'
  const leaves = value instanceof Repeated ? value.values.filter(isLeaf) : []
  if (leaves.length === 0) return condition.allowsAbsence ? 'vacuous' : 'failed'
  return leaves.some((leaf) => evaluateLeaves(condition, leaf, reader) === 'met') ? 'met' : 'failed'
}

function memberOf(value: unknown, key: string, reader: EventReader): unknown {
  if (value === undefined || isLeaf(value)) return undefined
  if (!(value instanceof Repeated)) return reader.member(value as EventObject, key)
  const members = value.values.flatMap((one) => {
    const member = memberOf(one, key, reader)
    return member instanceof Repeated ? member.values : member === undefined ? [] : [member]
  })
  return members.length > 1 ? new Repeated(members) : members[0]
}
