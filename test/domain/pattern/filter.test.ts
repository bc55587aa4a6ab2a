import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test, vi } from 'vitest'
import { compileFilter, matchesFilters } from '../../../domain/pattern/filter.js'
import { canonicalPattern } from '../../../domain/pattern/grammar/canonical.js'
import type { FilterScope } from '../../../domain/pattern/subject.js'
import { filterOf, filterVerdict, subjectOf } from './fixtures.js'

describe('compiling', () => {
  const wildcards = 'Filter pattern must not contain wildcard matchers (wildcard, anything-but wildcard)'
  const exactOnly = 'METADATA filter pattern must map each key to an array of exact values'

  test.each<[FilterScope, string, string]>([
    ['DATA', '', 'Filter pattern must not be empty'],
    ['DATA', '{}', 'Empty objects are not allowed'],
    ['DATA', '[]', 'Empty arrays are not allowed'],
    ['DATA', '"a"', 'Filter is not an object'],
    ['DATA', '{"a":[{"wildcard":"*"}],"a":[1]}', wildcards],
    ['SYSTEM_METADATA', '{"a":[{"anything-but":{"wildcard":"*"}}]}', wildcards],
    ['SYSTEM_METADATA', '["a"]', 'Filter is not an object'],
    ['METADATA', '["a"]', 'Filter is not an object'],
    ['METADATA', '{}', 'Empty objects are not allowed'],
    ['METADATA', '{"a":[]}', 'Empty arrays are not allowed'],
    ['METADATA', '{"a":[{"wildcard":"*"}]}', wildcards],
    ['METADATA', '{"a":[{"prefix":"x"}]}', exactOnly],
    ['METADATA', '{"a":{"b":["x"]}}', exactOnly],
    ['METADATA', '{"$or":[{"a":["x"]},{"b":["x"]}]}', exactOnly],
  ])('%s refuses %s', (Scope, Pattern, reason) => {
    expect(compileFilter({ Scope, Pattern })).toEqual(E.left(reason))
  })

  test('a key or value may be called wildcard', () => {
    expect(filterVerdict('DATA', '{"wildcard":["wildcard"]}', { data: '{"wildcard":"wildcard"}' })).toBe(true)
  })
})

describe('matching', () => {
  test('every filter must match, and no filters match everything', () => {
    const filters = [filterOf('DATA', '{"a":[1]}'), filterOf('METADATA', '{"m":["x"]}')]
    expect(matchesFilters(filters, subjectOf({ data: '{"a":1}', metadata: { m: 'x' } }))).toBe(true)
    expect(matchesFilters(filters, subjectOf({ data: '{"a":1}', metadata: { m: 'y' } }))).toBe(false)
    expect(matchesFilters([], subjectOf({}))).toBe(true)
  })

  test('a scope that the event lacks never matches, even by absence', () => {
    expect(filterVerdict('DATA', '{"a":[{"exists":false}]}', {})).toBe(false)
    expect(filterVerdict('METADATA', '{"a":["x"]}', { systemMetadata: { a: 'x' } })).toBe(false)
  })

  test('a list at the root applies to the payload itself', () => {
    const verdicts = ['"abc"', '["x","ab"]', 'null', '"b"', '{"":"abc"}', '1.00000000000000000001'].map((data) =>
      filterVerdict('DATA', '[{"prefix":"a"},null,1]', { data }),
    )
    expect(verdicts).toEqual([true, true, true, false, false, false])
  })

  test('metadata values are strings, and keys may be dotted', () => {
    const record = { 'a.b': '1', a: 'x' }
    expect(filterVerdict('METADATA', '{"a.b":["1"],"a":["x"]}', { metadata: record })).toBe(true)
    expect(filterVerdict('METADATA', '{"a.b":[1]}', { metadata: record })).toBe(false)
    expect(filterVerdict('SYSTEM_METADATA', '{"a":[{"prefix":"x"}]}', { systemMetadata: record })).toBe(true)
    expect(filterVerdict('SYSTEM_METADATA', '{"a.b":[{"numeric":["=",1]}]}', { systemMetadata: record })).toBe(false)
  })

  test('only the scopes in use are asked for', () => {
    const subject = { ...subjectOf({ metadata: { m: 'x' } }), data: vi.fn() }
    expect(matchesFilters([filterOf('METADATA', '{"m":["x"]}')], subject)).toBe(true)
    expect(subject.data).not.toHaveBeenCalled()
  })

  test('an event is parsed exactly only once, however many filters need it', () => {
    const subject = subjectOf({ data: String.raw`{"a":1,"a":"\n"}` })
    const filters = [filterOf('DATA', '{"a":[1]}')]
    // Each exact parse calls JSON.parse for the one escape.
    const parse = vi.spyOn(JSON, 'parse')
    const verdicts = [1, 2, 3].map(() => matchesFilters(filters, subject))
    const parses = parse.mock.calls.length
    parse.mockRestore()
    expect({ verdicts, parses }).toEqual({ verdicts: [true, true, true], parses: 1 })
  })
})

describe('comparing patterns', () => {
  test.each([
    ['whitespace', '{"a":[1, 2]}', ' {\n"a" : [1,2] }'],
    ['key order', '{"a":{"x":[1],"y":[2]},"b":[3]}', '{"b":[3],"a":{"y":[2],"x":[1]}}'],
    ['the spelling of numbers', '{"a":[300,0]}', '{"a":[3.0e2,-0.0]}'],
    ['escapes', '{"a/":["é"]}', String.raw`{"\u0061\/":["\u00E9"]}`],
    ['the order of repeated parents', '{"a":{"b":[1]},"a":{"c":[2]}}', '{"a":{"c":[2]},"a":{"b":[1]}}'],
    ['the place of an unrelated key', '{"a":[1],"a":[2],"b":[3]}', '{"a":[1],"b":[3],"a":[2]}'],
    ['the place of an unrelated $or', '{"b":[3],"$or":[{"a":[1]},{"a":[2]}]}', '{"$or":[{"a":[1]},{"a":[2]}],"b":[3]}'],
  ])('ignores %s', (_, one, other) => {
    expect(canonicalPattern(one)).toBe(canonicalPattern(other))
  })

  test.each([
    ['large integers', '{"a":[9007199254740993]}', '{"a":[9007199254740992]}'],
    ['types', '{"a":[1]}', '{"a":["1"]}'],
    ['the order of a list', '{"a":[1,2]}', '{"a":[2,1]}'],
    ['which repeated key is last', '{"a":[1],"a":[2]}', '{"a":[2],"a":[1]}'],
    ['which spelling of a path is last', '{"a.b":[1],"a":{"b":[2]}}', '{"a":{"b":[2]},"a.b":[1]}'],
    ['what $or overrides', '{"a":[1],"$or":[{"a":[2]},{"b":[3]}]}', '{"$or":[{"a":[2]},{"b":[3]}],"a":[1]}'],
    ['invalid patterns', '{', '{}'],
  ])('tells apart %s', (_, one, other) => {
    expect(canonicalPattern(one)).not.toBe(canonicalPattern(other))
  })
})
