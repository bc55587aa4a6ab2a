// The usual mistakes behind a failed condition.
import { readDocument } from '../../support/json/document.js'
import { IncomparableNumber } from '../../support/json/numbers.js'
import type { Condition } from '../field.js'
import { leafText } from '../grammar/matcher-text.js'
import { spellingsOf } from '../matchers/ignore-case.js'
import { anyAccepts, type Matcher } from '../matchers/matcher.js'
import { exactValue, isLeaf, type EventObject, type Leaf } from '../reading/event-value.js'
import type { FilterScope } from '../subject.js'
import { valuesAt, type Scopes } from './failed-conditions.js'

/** The value that is wanted, or nearly that, is at this place, or else the field is here and not where the pattern looks. */
interface Misplaced {
  readonly type: 'misplaced'
  readonly scope: FilterScope
  readonly path: readonly string[]
}

export type Slip =
  | Misplaced
  /** The event has a key that differs from the pattern's only in letter case. */
  | { readonly type: 'key-case'; readonly path: readonly string[] }
  /** The event has a string at that path, and the field is inside the JSON that the string holds. */
  | { readonly type: 'json-in-string'; readonly path: readonly string[] }
  | { readonly type: 'repeated-key'; readonly cancelled: Condition }
  | { readonly type: 'value-type' | 'value-case' | 'incomparable-number'; readonly found: Leaf }
  | { readonly type: 'object' }

/** Where PutEvents and WITH_METADATA put what a publisher sent. */
const WRAPPERS = ['detail', 'Data']

const ignoringCase = (matcher: Matcher): Matcher[] => {
  const { type } = matcher
  const text = 'value' in matcher ? matcher.value : 'text' in matcher ? matcher.text : undefined
  if (typeof text !== 'string' || (type !== 'equals' && type !== 'prefix' && type !== 'suffix')) return []
  return [{ type: `${type}-ignore-case`, text, spellings: spellingsOf(text) }]
}

const parsed = (value: unknown): unknown =>
  typeof value === 'string' && readDocument(value) ? exactValue(value) : undefined

/** 5 for "5", and "5" for 5. */
const retyped = (leaf: Leaf): unknown => (typeof leaf === 'string' ? parsed(leaf) : leafText(leaf))

function slipInValue({ matchers }: Condition, leaves: readonly Leaf[]): Slip | undefined {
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

function placesNear(scopes: Scopes, scope: FilterScope, path: readonly string[]): Misplaced[] {
  const isWrapped = WRAPPERS.includes(path[0] ?? '')
  const paths = [['detail', ...path], ...(isWrapped ? [path.slice(1)] : [])]
  const others = (Object.keys(scopes) as FilterScope[]).filter((other) => other !== scope)
  return [...paths.map((moved) => ({ scope, path: moved })), ...others.map((other) => ({ scope: other, path }))]
    .filter((place) => valuesAt(scopes[place.scope], place.path).some(isLeaf))
    .map((place) => ({ type: 'misplaced', ...place }))
}

function slipInPath(root: unknown, path: readonly string[]): Slip | undefined {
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

/** `cancelled` is the conditions of the pattern's text that a later one on the same path overrides. */
export function slipBehind(
  condition: Condition,
  cancelled: readonly Condition[],
  scopes: Scopes,
  scope: FilterScope,
): Slip | undefined {
  const { path } = condition
  const values = valuesAt(scopes[scope], path)
  const leaves = values.filter(isLeaf)
  const holds = ({ matchers, allowsAbsence }: Condition, among: readonly Leaf[]) =>
    among.length === 0 ? allowsAbsence : among.some((leaf) => anyAccepts(matchers, leaf))

  const earlier = cancelled.find((each) => each.path.join('.') === path.join('.') && holds(each, leaves))
  if (earlier) return { type: 'repeated-key', cancelled: earlier }

  const places = placesNear(scopes, scope, path)
  const promising = places.find((place) => {
    const there = valuesAt(scopes[place.scope], place.path).filter(isLeaf)
    return holds(condition, there) || slipInValue(condition, there)
  })
  if (leaves.length > 0) return slipInValue(condition, leaves) ?? promising
  if (values.length > 0) return { type: 'object' }
  return promising ?? slipInPath(scopes[scope], path) ?? places[0]
}
