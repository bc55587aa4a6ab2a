import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { compileFilter } from '../../../../domain/pattern/filter.js'
import { conditionsOf } from '../../../../domain/pattern/field.js'
import { compilePattern } from '../../../../domain/pattern/pattern.js'
import { submitClassicEvent } from '../../../../domain/publishing/classic-submission.js'
import { classicEntryOf } from '../../../../domain/targets/classic-entry.js'
import { eventMatching, nearMissOf, patternWithEvents } from '../../../../infrastructure/testing/arbitraries/events.js'
import { invalidPattern, validPattern } from '../../../../infrastructure/testing/arbitraries/patterns.js'
import { filterVerdict, matches } from '../../../domain/pattern/fixtures.js'
import { RUNS, shrunk } from './shrunk.js'

test('valid patterns compile, and between them use every kind of matcher', () => {
  const types = new Set()
  for (const text of fc.sample(validPattern(), 200)) {
    const { left, right } = compilePattern(text)
    expect(left, text).toBeUndefined()
    for (const { matchers } of conditionsOf(right.alternatives[0])) for (const { type } of matchers) types.add(type)
  }
  expect(fc.sample(validPattern(), 200).filter((text) => /\$or.*\$or/.test(text))).not.toEqual([])
  expect([...types].sort().join(' ')).toBe(
    'absent anything-but cidr equals equals-ignore-case exists incomparable-number numeric ' +
      'prefix prefix-ignore-case suffix suffix-ignore-case wildcard',
  )
})

test('invalid patterns are refused', () => {
  for (const Pattern of fc.sample(invalidPattern(), 100)) {
    expect(compilePattern(Pattern).left, Pattern).toBeDefined()
    expect(compileFilter({ Scope: 'DATA', Pattern }).left, Pattern).toBeDefined()
  }
})

test.each([
  ['the matcher', validPattern(), matches],
  ['the index', validPattern({ wildcards: false }), (pattern, data) => filterVerdict('DATA', pattern, { data })],
])('%s accepts the events built to match, and refuses the near misses', (_, patterns, verdict) => {
  fc.assert(
    fc.property(patternWithEvents(patterns), ({ pattern, match, nearMiss }) => {
      expect([verdict(pattern, match), verdict(pattern, nearMiss)]).toEqual([true, false])
    }),
    { numRuns: 200 * RUNS },
  )
})

describe("a user's own pattern", () => {
  const ORDERS = { source: ['shop'], detail: { total: [{ numeric: ['>', 100] }], coupon: [{ exists: false }] } }
  const branches = (key) => ({ $or: Array.from({ length: 10 }, (_, index) => ({ [key]: [index] })) })

  test.each([
    JSON.stringify(ORDERS),
    '{"a":[1],"$or":[{"a":[2]},{"b":[{"exists":false}]}]}',
    '{"a":[1],"a.b":[2],"":{"":[3]},"unrelated":[{"exists":false}]}',
    '{"a":[{"numeric":[">",0,"<",1e-300]}],"b":[{"numeric":["<",-1e308]}]}',
    '{"a":[{"anything-but":{"wildcard":"*"}}],"b":[{"cidr":"0.0.0.0/0"}],"c":[{"equals-ignore-case":"ǅİς"}]}',
    JSON.stringify({ x: branches('a'), y: branches('b'), z: branches('c') }),
  ])('%s has matches and near misses', (pattern) => {
    const verdict = compilePattern(pattern).right.matches
    expect(fc.sample(eventMatching(pattern), 20).filter((event) => !verdict(event))).toEqual([])
    expect(fc.sample(nearMissOf(pattern), 20).filter(verdict)).toEqual([])
  })

  test('is missed by one field at a time, each in turn, and as narrowly as can be', () => {
    const misses = fc.sample(nearMissOf(ORDERS), 300).map((text) => JSON.parse(text))
    const one = (value) => (Array.isArray(value) ? value[0] : value)
    const wrong = misses.map(({ source, detail }) => {
      const [total, coupon] = [one(one(detail)?.total), one(detail)?.coupon]
      const faults = {
        source: one(source) !== 'shop',
        total: !(typeof total === 'number' && total > 100),
        coupon: coupon !== undefined,
      }
      return Object.keys(faults)
        .filter((name) => faults[name])
        .join()
    })
    expect(new Set(wrong)).toEqual(new Set(['source', 'total', 'coupon']))
    expect(misses.map(({ detail }) => one(detail)?.total)).toContain(100)
  })

  test('is refused with the cause if there is nothing to generate', () => {
    expect(() => eventMatching({ a: 1 })).toThrow('"a" must be an object or an array')
    expect(() => eventMatching({ a: [{ numeric: ['>', 0, '<', 5e-324] }] })).toThrow('No event matches')
    expect(() => nearMissOf({ $or: [{ a: [{ exists: true }] }, { a: [{ exists: false }] }] })).toThrow('every event')
  })

  test('has events that shrink to the plainest', () => {
    const orders = { id: [{ prefix: 'A-' }], total: [{ numeric: ['>=', 100] }] }
    expect(shrunk(eventMatching(orders), () => true)).toEqual(Array(3).fill('{"id":"A-","total":100}'))
    const isLarge = (event) => JSON.parse(event).total > 150
    expect(shrunk(eventMatching(orders), isLarge)).toEqual(Array(3).fill('{"id":"A-","total":151}'))
  })
})

test('a pattern and its events shrink together, to the operator at fault', () => {
  const isAtFault = ({ pattern }) => pattern.includes('numeric')
  for (const { pattern, match, nearMiss } of shrunk(patternWithEvents(), isAtFault)) {
    expect(pattern).toMatch(/^\{"a":\[\{"numeric":\[[^\]]+\]\}\]\}$/)
    expect(`${match} ${nearMiss}`).toMatch(/^\{"a":\d\} \{"a":\d\}$/)
  }
})

describe('events for a pattern of envelopes', () => {
  const pattern = {
    source: [{ prefix: 'shop' }],
    'detail-type': [{ 'anything-but': 'Test' }],
    account: [{ exists: true }],
    detail: { items: { price: [{ numeric: ['>', 10] }] }, coupon: [{ exists: false }] },
  }
  const compiled = compilePattern(JSON.stringify(pattern)).right
  const detail = { customer: 'Ann', items: [{ sku: 'a', price: 20 }] }
  const sample = { source: 'shop.web', 'detail-type': 'Order', detail }

  test.each([undefined, { sample }])('are what PutEvents could send, given %j', (options) => {
    const property = fc.property(eventMatching(pattern, options), nearMissOf(pattern, options), (match, miss) => {
      expect([compiled.matches(match), compiled.matches(miss)]).toEqual([true, false])
      for (const text of [match, miss]) {
        const entry = classicEntryOf(Buffer.from(text))
        expect(submitClassicEvent(entry, { account: '0', region: 'r', nowMs: 0 }).left).toBeUndefined()
        expect(JSON.parse(text).account).toMatch(/^\d{12}$/)
      }
    })
    fc.assert(property, { numRuns: 100 * RUNS })
  })

  test('keep the rest of a sample, and shrink to it', () => {
    const events = eventMatching(pattern, { sample })
    for (const text of fc.sample(events, 20))
      expect(JSON.parse(text).detail).toEqual({ customer: 'Ann', items: [{ sku: 'a', price: expect.any(Number) }] })
    for (const text of shrunk(events, () => true)) expect(JSON.parse(text)).toMatchObject(sample)
  })
})

test("a near miss allows for the sample's own values, which another branch may match", () => {
  const misses = nearMissOf({ $or: [{ a: [1] }, { b: [2] }] }, { sample: { a: 1, b: [2, 3], c: 4 } })
  for (const { a, b, c } of fc.sample(misses, 30).map((text) => JSON.parse(text)))
    expect([a === 1, b.includes(2), c]).toEqual([false, false, 4])
})
