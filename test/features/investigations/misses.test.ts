import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compileFilter, matchesFilters } from '../../../domain/pattern/filter.js'
import { readMatcher } from '../../../domain/pattern/grammar/matcher-grammar.js'
import { matcherText } from '../../../domain/pattern/grammar/matcher-text.js'
import { readSyntax } from '../../../domain/pattern/grammar/syntax.js'
import { subjectOf } from '../../../domain/publishing/bus-event.js'
import { createFilterExplainer } from '../../../projections/queries/explain/misses.js'
import {
  eventStyle,
  eventTree,
  MATCHERS,
  patternTree,
  printEvent,
  printPattern,
} from '../../domain/pattern/arbitraries.js'

const eventOf = (text, entry = {}) => ({
  sequence: 0,
  ingestedMs: 0,
  account: '000000000000',
  entry: { id: 'e', contentType: 'application/json', ...entry },
  payload: Buffer.from(text),
})
const envelope = (detail) =>
  eventOf(`{"source":"shop","detail":${detail}}`, { contentType: 'application/eventbridge+json', source: 'shop' })
const filtersOf = (patterns) => Object.entries(patterns).map(([Scope, Pattern]) => ({ Scope, Pattern }))
const examine = (patterns, busEvent) => createFilterExplainer(busEvent)(filtersOf(patterns), 'LIVE')
const passes = (Pattern, busEvent) =>
  matchesFilters([compileFilter({ Scope: 'DATA', Pattern }).right], subjectOf(busEvent, 'LIVE'))

test.each([
  ['under-detail', { DATA: '{"n":[5]}' }, envelope('{"n":5}')],
  ['under-detail', { DATA: '{"source":["5"]}' }, envelope('{"source":5}')],
  ['not-under-detail', { DATA: '{"detail":{"n":[5]}}' }, eventOf('{"n":5}')],
  ['not-under-detail', { DATA: '{"detail":{"source":["shop"]}}' }, envelope('{}')],
  ['other-scope', { DATA: '{"tenant":["a"]}' }, eventOf('{}', { metadata: { tenant: 'a' } })],
  ['value-type', { DATA: '{"n":["5"]}' }, eventOf('{"n":5}')],
  ['value-type', { DATA: '{"n":[{"numeric":[">",1]}]}' }, eventOf('{"n":"5"}')],
  ['value-type', { METADATA: '{"rush":[true]}' }, eventOf('{}', { metadata: { rush: 'true' } })],
  ['value-case', { DATA: '{"s":[{"prefix":"PA"}]}' }, eventOf('{"s":"paid"}')],
  ['key-case', { DATA: '{"order":{"id":[1]}}' }, eventOf('{"Order":{"ID":1}}')],
  ['repeated-key', { DATA: '{"a":{"s":["x"]},"a.s":["y"]}' }, eventOf('{"a":{"s":"x"}}')],
  ['json-in-string', { DATA: '{"body":{"n":[1]}}' }, eventOf('{"body":"{\\"n\\":1}"}')],
  ['incomparable-number', { DATA: '{"n":[{"numeric":[">",1]}]}' }, eventOf('{"n":9007199254740993}')],
  ['object', { DATA: '{"a":[{"exists":true}]}' }, eventOf('{"a":{"b":1}}')],
  ['different-elements', { DATA: '{"l":{"a":[1],"b":[2]}}' }, eventOf('{"l":[{"a":1},{"b":2}]}')],
  ['other-publish-api', { SYSTEM_METADATA: '{"aws:Source":["shop"]}' }, eventOf('{}')],
  ['other-publish-api', { DATA: '{"detail-type":["Paid"]}' }, eventOf('{}')],
  ['scope-never-matches', { METADATA: '{"a":["b"]}' }, envelope('{}')],
  [
    'scope-never-matches',
    { DATA: '{"a":[{"exists":false}]}' },
    eventOf('{}', { contentType: 'application/octet-stream' }),
  ],
  ['filters-conflict', { METADATA: '{"a":["b"]}', SYSTEM_METADATA: '{"aws:Source":["shop"]}' }, envelope('{}')],
  [
    'filters-conflict',
    { DATA: '{"a":[1]}', SYSTEM_METADATA: '{"ContentType":[{"suffix":"stream"}]}' },
    eventOf('{"a":1}'),
  ],
  [undefined, { DATA: '{"n":["6"],"n":["7"]}' }, eventOf('{"n":5}')],
  [undefined, { DATA: '{"n":[{"anything-but":5}]}' }, eventOf('{"n":5}')],
  [undefined, { DATA: '{"a":[1]}', SYSTEM_METADATA: '{"aws:Source":["other"]}' }, eventOf('{"a":2}')],
])('the cause is %s for %j', (cause, patterns, busEvent) => {
  const [{ hint, conditions }] = examine(patterns, busEvent)
  expect((hint ?? conditions[0].hint)?.cause).toBe(cause)
})

test('only the failing conditions of the nearest alternative are blamed, with exact values', () => {
  const DATA = '{"ok":[1],"$or":[{"a":[1],"b":[1]},{"id":[1,{"prefix":"x"}]}]}'
  expect(examine({ DATA }, eventOf('{"ok":1,"id":[9007199254740993,{}]}'))).toMatchObject([
    {
      alternatives: 2,
      conditions: [{ path: ['id'], matchers: ['1', '{"prefix":"x"}'], found: ['9007199254740993', '{…}'] }],
    },
  ])
})

test('a matcher is shown as text that means the same', () => {
  const read = (text) => readMatcher(readSyntax(text).right)
  const more = [
    '{"anything-but":["a","b"]}',
    '{"numeric":["=",3]}',
    '{"numeric":["<=",3]}',
    '{"suffix":{"equals-ignore-case":"x"}}',
  ]
  for (const text of [...Object.keys(MATCHERS), ...more]) expect(matcherText(read(text))).toBe(text)
})

test('a miss is reported exactly when the matcher says no, and what it blames does fail', () => {
  const patternOf = (conditions) => `{${conditions.map(({ path, matchers }) => `"${path.join('.')}":[${matchers}]`)}}`
  fc.assert(
    fc.property(patternTree, eventTree, eventStyle, (pattern, event, style) => {
      const [DATA, busEvent] = [printPattern(pattern), eventOf(printEvent(event, style))]
      const [failed] = examine({ DATA }, busEvent)
      expect(failed === undefined).toBe(passes(DATA, busEvent))
      if (!failed) return
      expect(failed.conditions).not.toEqual([])
      const isApart = ({ hint }) => hint?.cause === 'different-elements'
      for (const condition of failed.conditions)
        expect(passes(patternOf([condition]), busEvent)).toBe(isApart(condition))
    }),
    { numRuns: 2000 },
  )
})
