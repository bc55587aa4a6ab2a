import fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonicalPattern } from '../../../domain/pattern/grammar/canonical.js'
import { foldCase, spellingsOf } from '../../../domain/pattern/matchers/ignore-case.js'
import {
  ABSENT,
  eventStyle,
  eventTree,
  MATCHERS,
  patternTree,
  printEvent,
  printPattern,
  type EventTree,
  type PatternTree,
} from './arbitraries.js'
import { filterVerdict, matches, runs } from './fixtures.js'

// The reference shares nothing with the matcher: it lists every leaf with its array positions and tries every way of
// giving each condition a leaf.

interface Leaf {
  path: string
  text: string
  positions: Map<EventTree[], number>
}
type Conditions = Map<string, string[]>

function leavesOf(tree: EventTree, path = '', positions: Leaf['positions'] = new Map()): Leaf[] {
  if (typeof tree === 'string') return [{ path, text: tree, positions }]
  if (Array.isArray(tree)) return tree.flatMap((item, at) => leavesOf(item, path, new Map(positions).set(tree, at)))
  return tree.members.flatMap(([key, value]) => leavesOf(value, `${path}.${key}`, positions))
}

function expand(tree: PatternTree, path = '', start: Conditions = new Map()): Conditions[] {
  let all = [start]
  for (const [key, value] of tree.members) {
    all = all.flatMap((conditions) => {
      if ('members' in value) return expand(value, `${path}.${key}`, conditions)
      if ('branches' in value) return value.branches.flatMap((branch) => expand(branch, path, conditions))
      return [new Map(conditions).set(`${path}.${key}`, value.matchers)]
    })
  }
  return all
}

function satisfied([first, ...rest]: [string, string[]][], leaves: Leaf[], absent: string[]): boolean {
  if (first === undefined) return !leaves.some(({ path }) => absent.includes(path))
  const [path, matchers] = first
  const beside = (chosen: Leaf) =>
    leaves.filter((leaf) => [...leaf.positions].every(([array, at]) => (chosen.positions.get(array) ?? at) === at))
  const accepted = leaves.filter((leaf) => leaf.path === path && matchers.some((name) => MATCHERS[name]!(leaf.text)))
  return (
    accepted.some((leaf) => satisfied(rest, beside(leaf), absent)) ||
    (matchers.includes(ABSENT) && satisfied(rest, leaves, [...absent, path]))
  )
}

/** Whether an array shares its path with another value, where what counts as beside an absent leaf is undefined. */
function repeatsAnArray(values: EventTree[]): boolean {
  if (values.length > 1 && values.some(Array.isArray)) return true
  const byKey = new Map<string, EventTree[]>()
  for (const value of values) {
    if (Array.isArray(value)) return value.some((element) => repeatsAnArray([element]))
    for (const [key, member] of typeof value === 'string' ? [] : value.members) {
      const [step = '', rest] = key.split('.')
      byKey.set(step, [...(byKey.get(step) ?? []), rest ? { members: [[rest, member]] } : member])
    }
  }
  return [...byKey.values()].some(repeatsAnArray)
}

test('patterns and indexed filters agree with a naive reference', () => {
  const events = fc.array(fc.tuple(eventTree, eventStyle), { minLength: 5, maxLength: 5 })
  const seen = { true: 0, false: 0 }
  fc.assert(
    fc.property(patternTree, events, (pattern, samples) => {
      const text = printPattern(pattern)
      for (const [event, style] of samples) {
        if (text.includes(ABSENT) && repeatsAnArray([event])) continue
        const expected = expand(pattern).some((conditions) => satisfied([...conditions], leavesOf(event), []))
        const data = printEvent(event, style)
        expect(matches(text, data), `${text} on ${data}`).toBe(expected)
        expect(filterVerdict('DATA', text, { data })).toBe(expected)
        seen[`${expected}`]++
      }
    }),
    { numRuns: runs(1000) },
  )
  expect(Math.min(seen.true, seen.false)).toBeGreaterThan(200)
})

test('reordering keys keeps the canonical form exactly when it keeps the surviving lists', () => {
  const reversed = (tree: PatternTree): PatternTree => ({
    members: tree.members.toReversed().map(([key, value]) => [key, 'members' in value ? reversed(value) : value]),
  })
  const meaning = (tree: PatternTree) =>
    [...new Set(expand(tree).map((conditions) => JSON.stringify([...conditions].sort())))].sort().join()
  fc.assert(
    fc.property(patternTree, (pattern) => {
      const other = reversed(pattern)
      const isSame = canonicalPattern(printPattern(pattern)) === canonicalPattern(printPattern(other))
      expect(isSame).toBe(meaning(pattern) === meaning(other))
    }),
    { numRuns: 500 },
  )
})

test('wildcards agree with regular expressions', () => {
  const text = (maxLength: number) => fc.string({ unit: fc.constantFrom('a', 'b'), maxLength })
  const wildcard = fc
    .array(text(2), { minLength: 1, maxLength: 4 })
    .map((parts) => parts.join('*').replace(/\*+/g, '*'))
  fc.assert(
    fc.property(wildcard, text(6), (stars, value) => {
      const expected = new RegExp(`^${stars.replaceAll('*', '.*')}$`).test(value)
      expect(matches(`{"a":[{"wildcard":"${stars}"}]}`, `{"a":"${value}"}`)).toBe(expected)
    }),
    { numRuns: 500 },
  )
})

test("all of a character's spellings fold alike, and none begins or ends another", () => {
  const exceptions: string[] = []
  // No script beyond the first two planes has case.
  for (let code = 0; code < 0x20000; code++) {
    const [forms = []] = spellingsOf(String.fromCodePoint(code))
    const clash = (a: string, b: string) => foldCase(a) !== foldCase(b) || a.startsWith(b) || a.endsWith(b)
    if (forms.some((a) => forms.some((b) => a !== b && clash(a, b)))) exceptions.push(forms.join())
  }
  expect(exceptions).toEqual([])
})
