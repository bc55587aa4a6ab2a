// Guesses which common mistake made a condition fail, such as a wrong letter case or a missing `detail`.
import { readDocument } from '../../support/json/document.js'
import { IncomparableNumber } from '../../support/json/numbers.js'
import type { Condition } from '../field.js'
import { leafText } from '../grammar/matcher-text.js'
import { spellingsOf } from '../matchers/ignore-case.js'
import { anyAccepts, type Matcher } from '../matchers/matcher.js'
import { exactValue, isLeaf, type EventObject, type Leaf } from '../reading/event-value.js'
import type { FilterScope } from '../subject.js'
import { valuesAt, type Scopes } from './failed-conditions.js'

/** The event has the field, or the wanted value or one like it, at this path and not where the pattern looks. */
interface Misplaced {
  readonly type: 'misplaced'
  readonly scope: FilterScope
  readonly path: readonly string[]
}

/** The likely reason why a condition failed. */
export type LikelyCause =
  | Misplaced
  /** The event has a key that differs from the pattern's only in letter case. */
  | { readonly type: 'key-case'; readonly path: readonly string[] }
  /** The event has a string at that path, and the field is inside the JSON that the string holds. */
  | { readonly type: 'json-in-string'; readonly path: readonly string[] }
  | { readonly type: 'repeated-key'; readonly cancelled: Condition }
  | { readonly type: 'value-type' | 'value-case' | 'incomparable-number'; readonly found: Leaf }
  | { readonly type: 'object' }

/** The keys under which PutEvents and WITH_METADATA put what a publisher sent. */
const WRAPPERS = ['detail', 'Data']

const ignoringCase = (matcher: Matcher): Matcher[] => {
  const { type } = matcher
  const text = 'value' in matcher ? matcher.value : 'text' in matcher ? matcher.text : undefined
  if (typeof text !== 'string' || (type !== 'equals' && type !== 'prefix' && type !== 'suffix')) return []
  return [{ type: `${type}-ignore-case`, text, spellings: spellingsOf(text) }]
}

const parsed = (value: unknown): unknown =>
  typeof value === 'string' && readDocument(value) ? exactValue(value) : undefined

/** Converts between a string and the JSON that it spells: "5" becomes 5, and 5 becomes "5". */
const retyped = (leaf: Leaf): unknown => (typeof leaf === 'string' ? parsed(leaf) : leafText(leaf))

function hintFromValue({ matchers }: Condition, leaves: readonly Leaf[]): LikelyCause | undefined {
  // Any other value would satisfy `anything-but`, which says nothing of what was meant.
  const positive = matchers.filter(({ type }) => type !== 'anything-but')
  const caseless = positive.flatMap(ignoringCase)
  for (const found of leaves) {
    const other = retyped(found)
    if (isLeaf(other) && anyAccepts(positive, other)) return { type: 'value-type', found }
    if (anyAccepts(caseless, found)) return { type: 'value-case', found }
    if (found instanceof IncomparableNumber && anyAccepts(positive, Number(found.text)))
      return { type: 'incomparable-number', found }
  }
  return undefined
}

function nearbyFields(scopes: Scopes, scope: FilterScope, path: readonly string[]): Misplaced[] {
  const isWrapped = WRAPPERS.includes(path[0] ?? '')
  const paths = [['detail', ...path], ...(isWrapped ? [path.slice(1)] : [])]
  const others = (Object.keys(scopes) as FilterScope[]).filter((other) => other !== scope)
  return [...paths.map((moved) => ({ scope, path: moved })), ...others.map((other) => ({ scope: other, path }))]
    .filter((field) => valuesAt(scopes[field.scope], field.path).some(isLeaf))
    .map((field) => ({ type: 'misplaced', ...field }))
}

function hintFromPath(root: unknown, path: readonly string[]): LikelyCause | undefined {
  let spelled: string[] = []
  for (const [depth, key] of path.entries()) {
    const parents = valuesAt(root, spelled)
    if (parents.some((parent) => valuesAt(parsed(parent), path.slice(depth)).length > 0))
      return { type: 'json-in-string', path: spelled }
    const keys = parents.flatMap((parent) => (isLeaf(parent) ? [] : Object.keys(parent as EventObject)))
    const near = keys.includes(key) ? key : keys.find((each) => each.toLowerCase() === key.toLowerCase())
    if (near === undefined) return undefined
    spelled = [...spelled, near]
  }
  return spelled.some((key, depth) => key !== path[depth]) ? { type: 'key-case', path: spelled } : undefined
}

/**
 * Returns a hint for a failed condition, or `undefined` if there is none. `cancelled` lists the conditions in the
 * pattern's text that a later one on the same path overrides.
 */
export function findHint(
  condition: Condition,
  cancelled: readonly Condition[],
  scopes: Scopes,
  scope: FilterScope,
): LikelyCause | undefined {
  const { path } = condition
  const values = valuesAt(scopes[scope], path)
  const leaves = values.filter(isLeaf)
  const holds = ({ matchers, allowsAbsence }: Condition, among: readonly Leaf[]) =>
    among.length === 0 ? allowsAbsence : among.some((leaf) => anyAccepts(matchers, leaf))

  const earlier = cancelled.find((each) => each.path.join('.') === path.join('.') && holds(each, leaves))
  if (earlier) return { type: 'repeated-key', cancelled: earlier }

  const nearby = nearbyFields(scopes, scope, path)
  const likeliest = nearby.find((other) => {
    const there = valuesAt(scopes[other.scope], other.path).filter(isLeaf)
    return holds(condition, there) || hintFromValue(condition, there)
  })
  if (leaves.length > 0) return hintFromValue(condition, leaves) ?? likeliest
  if (values.length > 0) return { type: 'object' }
  return likeliest ?? hintFromPath(scopes[scope], path) ?? nearby[0]
}
