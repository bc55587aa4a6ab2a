import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { conditionsOf } from '../../../domain/pattern/field.js'
import { matchesFilters, type CompiledFilter } from '../../../domain/pattern/filter.js'
import { FilterIndex } from '../../../domain/pattern/indexing/filter-index.js'
import { PatternIndex } from '../../../domain/pattern/indexing/pattern-index.js'
import { eventStyle, eventTree, patternTree, printEvent, printPattern } from './arbitraries.js'
import { compiled, filterOf, runs, subjectOf } from './fixtures.js'

const dataFilter = (pattern: unknown) => filterOf('DATA', JSON.stringify(pattern))
const dataSubject = (event: unknown) => subjectOf({ data: JSON.stringify(event) })

test('an empty filter list matches everything, and keys come in order whatever the history', () => {
  const index = new FilterIndex<string>()
  index.set('c', [])
  index.set('a', [dataFilter({ a: [1] })])
  index.set('b', [])
  expect(index.matching(dataSubject({ a: 1 }))).toEqual(['a', 'b', 'c'])
  expect(index.matching(subjectOf({}))).toEqual(['b', 'c'])
})

test('keys that have no order of their own come in the order first set', () => {
  const [first, second] = [{ name: 'z' }, { name: 'a' }]
  const index = new FilterIndex<object>()
  index.set(first, [])
  index.set(second, [])
  index.set(first, [dataFilter({ a: [1] })])
  expect(index.matching(dataSubject({ a: 1 }))).toEqual([first, second])
})

test('a scope is no longer asked for once its last filter has gone', () => {
  const index = new FilterIndex<string>()
  index.set('data', [dataFilter({ a: { b: [1, 2, { exists: false }] }, c: [{ prefix: 'x' }] })])
  index.set('metadata', [filterOf('METADATA', '{"m":["x"]}')])
  index.delete('data')
  const subject = { ...subjectOf({ metadata: { m: 'x' } }), data: vi.fn() }
  expect(index.matching(subject)).toEqual(['metadata'])
  expect(subject.data).not.toHaveBeenCalled()
})

test('two filters of 1,000 combinations each are both honoured', () => {
  const or = { $or: Array.from({ length: 10 }, (_, value) => ({ k: [`${value}`] })) }
  const pattern = JSON.stringify({ a: or, b: or, c: or })
  const index = new FilterIndex<string>()
  index.set('wide', [filterOf('DATA', pattern), filterOf('SYSTEM_METADATA', pattern)])
  const fields = { 'a.k': '1', 'b.k': '2', 'c.k': '9' }
  const data = JSON.stringify(fields)
  expect(index.matching(subjectOf({ data, systemMetadata: fields }))).toEqual(['wide'])
  expect(index.matching(subjectOf({ data }))).toEqual([])
})

test.each<[string, (i: number) => unknown, unknown]>([
  ['a value beside a common one', (i) => ({ source: ['s'], d: { id: [i] } }), { source: 's', d: { id: 777 } }],
  ['a pair of values', (i) => ({ x: [i % 100], y: [Math.floor(i / 100)] }), { x: 77, y: 7 }],
  ['a prefix after a list', (i) => ({ s: ['all', `s${i}`], f: [{ prefix: `${i}/` }] }), { s: 'all', f: '777/a' }],
  ['a suffix in any case', (i) => ({ f: [{ suffix: { 'equals-ignore-case': `.x${i}` } }] }), { f: 'a.X777' }],
  ['a range', (i) => ({ n: [{ numeric: ['>', i, '<', i + 1] }] }), { n: 777.5 }],
  ['a block', (i) => ({ ip: [{ cidr: `10.${i >> 8}.${i & 255}.0/24` }] }), { ip: '10.3.9.1' }],
  ['a key', (i) => ({ [`k${i}`]: { v: [{ exists: true }] } }), { 'k777.v': 0 }],
  ['a value that may be absent', (i) => ({ id: [i, { exists: false }] }), { id: 777 }],
  ['the start of a wildcard', (i) => ({ f: [{ wildcard: `${i}/*.picture` }] }), { f: '777/a.picture' }],
  ['the middle of a wildcard', (i) => ({ f: [{ wildcard: `bucket*/${i}/*` }] }), { f: 'bucket/a/777/b' }],
  ['either of two values', (i) => ({ $or: [{ from: [i] }, { to: [i] }] }), { from: 777, to: 777 }],
])('of many subscribers told apart by %s, none but the one that matches is evaluated', (_, patternOf, event) => {
  const index = new FilterIndex<number>()
  const evaluated = new Set<number>()
  for (let i = 0; i < 1000; i++) {
    const { alternatives } = compiled(JSON.stringify(patternOf(i)))
    for (const condition of alternatives.flatMap(conditionsOf)) {
      const { matchers } = condition
      Object.defineProperty(condition, 'matchers', { get: () => (evaluated.add(i), matchers) })
    }
    index.set(i, [{ scope: 'DATA', alternatives }])
  }
  evaluated.clear()
  expect(index.matching(dataSubject(event))).toEqual([777])
  expect([...evaluated].filter((i) => i !== 777)).toEqual([])
})

test('conditions that a long index path leaves out still count', () => {
  const keys = Array.from({ length: 130 }, (_, i) => `k${i}`)
  const index = new FilterIndex<string>()
  index.set('long', [dataFilter(Object.fromEntries(keys.map((key) => [key, [1]])))])
  const event = Object.fromEntries(keys.map((key) => [key, 1]))
  expect(index.matching(dataSubject(event))).toEqual(['long'])
  for (const key of keys) expect(index.matching(dataSubject({ ...event, [key]: 2 }))).toEqual([])
})

test('a pattern index takes the whole language, and text', () => {
  const index = new PatternIndex()
  index.set('picture', compiled('{"file":[{"wildcard":"*.png"}]}'))
  index.set('no size', compiled('{"size":[{"exists":false}]}'))
  expect(index.matching('{"file":"cat.png"}')).toEqual(['no size', 'picture'])
  expect(index.matching('{"file":')).toEqual([])
  index.delete('no size')
  expect(index.matching('{"file":"cat.gif"}')).toEqual([])
})

/** Applies the changes one by one, and after each compares the index with a loop over its entries. */
function agreesWithALoop(changes: [number, CompiledFilter[] | undefined][], scopes: Parameters<typeof subjectOf>[0][]) {
  const index = new FilterIndex<number>()
  const entries = new Map<number, CompiledFilter[]>()
  for (const [key, filters] of changes) {
    if (filters) {
      index.set(key, filters)
      entries.set(key, filters)
    } else {
      index.delete(key)
      entries.delete(key)
    }
    for (const scope of scopes) {
      const expected = [...entries].filter(([, all]) => matchesFilters(all, subjectOf(scope))).map(([one]) => one)
      expect(index.matching(subjectOf(scope))).toEqual(expected.sort((a, b) => a - b))
    }
  }
}

const changesOf = (filters: fc.Arbitrary<CompiledFilter[]>) =>
  fc.array(fc.tuple(fc.nat(11), fc.option(filters, { nil: undefined, freq: 4 })), { maxLength: 30, size: 'max' })

test('the index agrees with a loop through any sets and deletes', () => {
  const filters = fc
    .tuple(
      patternTree.map((tree) => filterOf('DATA', printPattern(tree))),
      fc.constantFrom('{"a":["x"]}', '{"a":["x","xy"],"b":["x"]}').map((text) => filterOf('METADATA', text)),
      patternTree.map((tree) => filterOf('SYSTEM_METADATA', printPattern(tree))),
    )
    .chain((all) => fc.oneof(fc.constant(all.slice(0, 1)), fc.subarray(all)))
  const record = fc.dictionary(fc.constantFrom('a', 'b', 'a.b'), fc.constantFrom('x', 'xy'))
  const data = fc.tuple(eventTree, eventStyle).map(([tree, style]) => printEvent(tree, style))
  const scopes = fc.record({ data, metadata: record, systemMetadata: record }, { requiredKeys: [] })
  fc.assert(fc.property(changesOf(filters), fc.array(scopes, { minLength: 4, maxLength: 4 }), agreesWithALoop), {
    numRuns: runs(100),
  })
})

test('the index agrees with a loop on overlapping ranges, affixes and wildcards', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b'), maxLength: 3 })
  const matcher = fc.oneof(
    fc.tuple(fc.nat(9), fc.nat(5)).map(([low, width]) => ({ numeric: ['>=', low, '<=', low + width + 1] })),
    fc.tuple(fc.constantFrom('<', '>', '='), fc.nat(9)).map((numeric) => ({ numeric })),
    text.map((prefix) => ({ prefix })),
    text.map((suffix) => ({ suffix })),
    fc.array(text, { minLength: 1, maxLength: 3 }).map((pieces) => ({ wildcard: pieces.join('*').replace('**', '*') })),
  )
  const filters = fc
    .array(matcher, { minLength: 1, maxLength: 2 })
    .map((a) => [{ scope: 'DATA' as const, ...compiled(JSON.stringify({ a })) }])
  const scopes = fc.oneof(fc.nat(15), text).map((a) => ({ data: JSON.stringify({ a }) }))
  fc.assert(fc.property(changesOf(filters), fc.array(scopes, { minLength: 4, maxLength: 4 }), agreesWithALoop))
})

test('the index agrees with a loop where it has too many paths to try each', () => {
  const others = Array.from({ length: 20 }, (_, i): [number, CompiledFilter[]] => [
    100 + i,
    [dataFilter(i % 2 ? { [`k${i}`]: [1] } : { a: { [`k${i}`]: [{ exists: true }] } })],
  ])
  const filters = patternTree.map((tree) => [filterOf('DATA', printPattern(tree))])
  const scopes = fc.tuple(eventTree, eventStyle).map(([tree, style]) => ({ data: printEvent(tree, style) }))
  fc.assert(
    fc.property(changesOf(filters), fc.array(scopes, { minLength: 2, maxLength: 2 }), (changes, events) =>
      agreesWithALoop([...others, ...changes], events),
    ),
    { numRuns: runs(20) },
  )
})
