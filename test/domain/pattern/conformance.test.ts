import * as E from 'fp-ts/lib/Either.js'
import { existsSync, readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { compileFilter } from '../../../domain/pattern/filter.js'
import { compilePattern } from '../../../domain/pattern/pattern.js'
import { filterVerdict, matches } from './fixtures.js'

interface Recording {
  name: string
  pattern: string
  event: string
  expect: 'match' | 'no-match' | 'invalid'
  usesWildcard?: true
  reason?: string
}

// The recordings are under another licence, so they are kept outside the repository.
const file = new URL('../../../../shared/conformance/patterns.jsonl', import.meta.url)
const lines = existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []
const recordings = lines.map((line) => JSON.parse(line) as Recording)

describe.skipIf(recordings.length === 0)('verdicts recorded from AWS', () => {
  test.each(recordings)('$name as a pattern', ({ pattern, event, expect: verdict, reason }) => {
    if (verdict !== 'invalid') return expect(matches(pattern, event)).toBe(verdict === 'match')
    // The wording of a JSON syntax error is the parser's own.
    const expected = reason?.startsWith('Unrecognized token') ? expect.stringContaining('not valid JSON') : reason
    expect(compilePattern(pattern)).toEqual(E.left(expected))
  })

  test.each(recordings)('$name as a DATA filter', ({ pattern, event, expect: verdict, usesWildcard }) => {
    const filter = compileFilter({ Scope: 'DATA', Pattern: pattern })
    if (usesWildcard) expect(filter).toEqual(E.left(expect.stringContaining('must not contain wildcard matchers')))
    else if (verdict === 'invalid') expect(E.isLeft(filter)).toBe(true)
    else expect(filterVerdict('DATA', pattern, { data: event })).toBe(verdict === 'match')
  })
})
