import { combinations, countCombinations } from './combinations.js'
import type { Condition, Field } from './field.js'
import { anyAccepts } from './matchers/matcher.js'
import type { EventReader } from './reading/event-reader.js'
import { flatten, isLeaf, isList, Repeated, type EventObject } from './reading/event-value.js'

/**
 * `vacuous` means that the conditions hold only because their leaves are missing. Arrays need the distinction: one
 * element that is `met` speaks for the array, but a leaf is missing from an array only if every element lacks it.
 */
type Verdict = 'failed' | 'vacuous' | 'met'

/**
 * When an event repeats a path with an array each time, choosing an element from each to satisfy a pattern is as hard
 * as SAT. Past this many elements tried in combination, fields may be satisfied from different elements.
 */
const COMBINED_ELEMENTS_MAX = 1000

/** The verdict on what the reader shows now. It stands only if the reader then has nothing to correct. */
export function satisfiesAny(alternatives: readonly Field[], reader: EventReader): boolean {
  for (const tree of alternatives) {
    if (judge(tree, reader.root, reader, COMBINED_ELEMENTS_MAX) !== 'failed') return true
  }
  return false
}

export function satisfiesExactly(alternatives: readonly Field[], reader: EventReader): boolean {
  const verdict = satisfiesAny(alternatives, reader)
  return reader.correct() ? satisfiesAny(alternatives, reader) : verdict
}

function judge(field: Field, value: unknown, reader: EventReader, allowance: number): Verdict {
  if (value instanceof Repeated) return judgeRepeated(field, value, reader, allowance)
  if (isList(value)) return judgeElements(field, flatten(value), reader, allowance)
  return judgeTogether(field, value, reader, allowance)
}

/** All the conditions under an array must be satisfied from one element. */
function judgeElements(field: Field, elements: readonly unknown[], reader: EventReader, allowance: number): Verdict {
  if (elements.length === 0) return judgeTogether(field, undefined, reader, allowance)
  let verdict: Verdict = 'vacuous'
  for (const element of elements) {
    const own = judge(field, element, reader, allowance)
    if (own === 'met') return own
    if (own === 'failed') verdict = own
  }
  return verdict
}

function judgeRepeated(field: Field, repeated: Repeated, reader: EventReader, allowance: number): Verdict {
  const choices = repeated.values
    .map(flatten)
    .filter((options) => options.some((option) => concerns(field, option, reader)))
  if (choices.length === 1) return judgeElements(field, choices[0]!, reader, allowance)
  const count = countCombinations(choices)
  // A lone condition has no other to share an element with.
  if (count === 1 || field.conditionCount === 1 || count * choices.length > allowance) {
    return judgeTogether(field, new Repeated(choices.flat()), reader, allowance)
  }
  const selections = combinations(choices).map((values) => new Repeated(values))
  return judgeElements(field, selections, reader, allowance / count)
}

const concerns = (field: Field, value: unknown, reader: EventReader): boolean =>
  isLeaf(value)
    ? field.condition !== undefined
    : field.fields.some(({ key }) => memberOf(value, key, reader) !== undefined)

/** Judges a value that holds no choice of elements: nothing, a leaf, an object, or repeated leaves and objects. */
function judgeTogether(field: Field, value: unknown, reader: EventReader, allowance: number): Verdict {
  let verdict = field.condition ? judgeLeaves(field.condition, value, reader) : 'vacuous'
  for (let i = 0; i < field.fields.length && verdict !== 'failed'; i++) {
    const inner = field.fields[i]!
    const own = judge(inner, memberOf(value, inner.key, reader), reader, allowance)
    if (own !== 'vacuous') verdict = own
  }
  return verdict
}

function judgeLeaves(condition: Condition, value: unknown, reader: EventReader): Verdict {
  if (isLeaf(value)) return anyAccepts(condition.matchers, reader.leaf(value)) ? 'met' : 'failed'
  const leaves = value instanceof Repeated ? value.values.filter(isLeaf) : []
  if (leaves.length === 0) return condition.allowsAbsence ? 'vacuous' : 'failed'
  return leaves.some((leaf) => judgeLeaves(condition, leaf, reader) === 'met') ? 'met' : 'failed'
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
