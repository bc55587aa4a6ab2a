import jsonata from 'jsonata'
import { afterEach, describe, expect, test, vi } from 'vitest'
import type { Evaluation } from '../../../domain/targets/transform/expression.js'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { ENDLESS_LOOP, evaluationOf, json, string } from './evaluations.js'

// Generous, so that on a busy machine time is never the first limit reached.
const evaluator = createInlineEvaluator({ timeLimitMs: 30_000 })
const resultsOf = (sources: string[], rest?: Partial<Evaluation>) => evaluator.evaluate(evaluationOf(sources, rest))
const resultOf = async (source: string, rest?: Partial<Evaluation>) => (await resultsOf([source], rest))[0]
const error = (words: string) => ({ kind: 'error', message: expect.stringContaining(words) })
const nothing = { kind: 'nothing' }

const examples = (rows: [source: string, expected: object][]) =>
  test.each(rows)('%s', async (source, expected) => {
    expect(await resultOf(source)).toEqual(expected)
  })

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllEnvs()
})

describe('results', () => {
  examples([
    ['$events.Data.parcel', string('P7')],
    ['""', string('')],
    ['$events.Data.kg > 20', json(false)],
    ['{"a": $events.Data.none, "b": $events.Data.missing}', json({ a: null })],
    ['$events.Data.none', nothing],
    ['$events.Data.missing', nothing],
    ['Data', nothing],
    ['$sum', error('function')],
    ['{"a": [function() { 1 }]}', error('function')],
    ['{"toJSON": /a/}', error('function')],
    ['[1 / 0]', error('Infinity')],
    ['$error("no such parcel")', error('no such parcel')],
    ['1 + "a"', error('T2002')],
    ['(', error('S0203')],
  ])

  test('one expression neither fails nor changes the input of the next', async () => {
    const results = await resultsOf(['$events.Data()', '($e := $events.Data.empty; $e{"a": 1})', '$events.Data'])
    expect(results).toEqual([error('non-function'), json({ a: 1 }), json(JSON.parse(evaluationOf([]).input).Data)])
  })

  test('a message that quotes a payload is shortened', async () => {
    expect(JSON.stringify(await resultOf('$number($pad("x", 100000))')).length).toBeLessThan(500)
  })

  test('a closed evaluator rejects', async () => {
    const closed = createInlineEvaluator()
    await closed.close()
    await expect(closed.evaluate(evaluationOf('1'))).rejects.toThrow('closed')
  })
})

describe('added functions', () => {
  examples([
    ['$hash("abc", "MD5")', string('900150983cd24fb0d6963f7d28e17f72')],
    ['$hash("abc", "SHA-1")', string('a9993e364706816aba3e25717850c26c9cd0d89d')],
    ['["SHA-256", "SHA-384", "SHA-512"].$substring($hash("abc", $), 0, 4)', json(['ba78', 'cb00', 'ddaf'])],
    ['$map(["abc"], $hash(?, "MD5"))', string('900150983cd24fb0d6963f7d28e17f72')],
    ['$hash("abc", "sha-256")', error('$hash takes one of')],
    ['$hash($events.missing, "MD5")', nothing],
    [`$parse('{"a": [1, null]}')`, json({ a: [1, null] })],
    ['$parse("{a}")', error('$parse')],
    ['$partition([1..5], 2)', json([[1, 2], [3, 4], [5]])],
    ['$partition([1, 2], 5)', json([[1, 2]])],
    ['$partition([], 2)', json([])],
    ['$partition([1], 0)', error('at least 1')],
    ['$range(0, 9, 3)', json([0, 3, 6, 9])],
    ['$range(5, 0, -2)', json([5, 3, 1])],
    ['$range(5, 0, 1)', json([])],
    ['$count($range(0, 0.3, 0.1))', json(4)],
    ['$range(0, 9, 0)', error('other than 0')],
    ['$range(0, 9)', error('T0410')],
    ['$eval("1")', error('$eval is not available')],
    ['$map(["1"], $eval)', error('$eval is not available')],
  ])
})

describe('time and chance', () => {
  examples([
    ['$now()', string('2001-02-03T04:05:06.000Z')],
    ['(($now("[Y]")))', string('2001')],
    ['function() { $millis() }()', json(Date.UTC(2001, 1, 3, 4, 5, 6))],
    ['$fromMillis($toMillis("13:45", "[H]:[m]"))', string('2001-02-03T13:45:00.000Z')],
  ])

  test('a time with no offset is UTC on any machine', async () => {
    vi.stubEnv('TZ', 'Asia/Tokyo')
    expect(await resultOf('$toMillis("1970-01-01T00:00:01")')).toEqual(json(1000))
  })

  test.each(['$uuid()', '$random()', '$shuffle([1..30])'])('%s depends on the seed alone', async (source) => {
    const [first, again, other] = await Promise.all(['a', 'a', 'b'].map((seed) => resultOf(source, { seed })))
    expect(again).toEqual(first)
    expect(other).not.toEqual(first)
  })

  test('UUIDs are version 4, and differ within and between expressions', async () => {
    const results = await resultsOf(['$join([1..100].$uuid(), " ")', '$uuid()'])
    const uuids = results.flatMap((result) => (result.kind === 'string' ? result.text.split(' ') : []))
    expect(new Set(uuids).size).toBe(101)
    for (const uuid of uuids) expect(uuid).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/)
  })

  test('$random with a seed of its own ignores that of the evaluation', async () => {
    expect(await resultOf('$random(7)', { seed: 'a' })).toEqual(await resultOf('$random(7)', { seed: 'b' }))
    expect(await resultOf('$random(7)')).not.toEqual(await resultOf('$random(8)'))
  })

  examples([
    ['($r := [1..500].$random(); [$min($r), $max($r)].$floor($ * 10))', json([0, 9])],
    ['$sort($shuffle([1..30])) = [1..30]', json(true)],
  ])
})

describe('agreement with JSONata as it comes', () => {
  test.each([
    String.raw`$match("ab12 CD3", /([a-z]+)(x)?(\d+)/i)`,
    String.raw`$replace("John Smith", /(\w+)\s(\w+)/, "$2, $1")`,
    String.raw`$split("a😀b, c,d", /,\s*/)`,
    String.raw`$match("a\nb", /^b$/m)`,
    '$replace("xa ya xa", /(?<=x)a/, function($m) { $uppercase($m.match) })',
    '($r := /a/; ["ba", "b", "ba"].$contains($, $r))',
    '($f := function($n) { $n = 0 ? 0 : {"l": $f($n - 1), "r": [$n, [$f($n - 1)], $n]} }; $f(3))',
    '($x := [1..9]; $x^(>$){$string($ % 3): [$sum($), {"n": $count($)}]})',
    '{"a": {"b": 1}} ~> |a|{"c": [b, b + 1]}, "b"|',
  ])('%s', async (source) => {
    const expected: unknown = await jsonata(source).evaluate(undefined)
    expect(await resultOf(source)).toEqual(typeof expected === 'string' ? string(expected) : json(expected))
  })
})

describe('limits', () => {
  const recursion = (depth: number) => `($f := function($n) { $n = 1 ? 1 : 1 + $f($n - 1) }; $f(${depth}))`
  const doubled = (seed: string, step: string, times: number) => `$a := ${seed}; ${`$a := ${step}; `.repeat(times)}`

  examples([
    [recursion(100), json(100)],
    [recursion(101), error('stack depth of 100')],
    ['($f := function($n) { $n = 0 ? "done" : $f($n - 1) }; $f(1000))', string('done')],
    ['$count($keys($map([1..500], function($n) { $n }){$string($): $abs($abs($))}))', json(500)],
    ['$contains($pad("", 5000, "a") & "!", /^(a+)+$/)', json(false)],
    ['$count([1..9999999])', error('maximum sequence length')],
    ['$count($range(1, 1e15, 1))', error('10 MiB')],
    ['$length($pad("", 9e6) & $pad("", 9e6))', error('10 MiB')],
    ['$pad("", 6e6, "é")', error('10 MiB')],
  ])

  test('a string may not be doubled past the memory limit', async () => {
    expect(await resultOf(`(${doubled('"x"', '$a & $a', 28)} 1)`)).toEqual(error('10 MiB'))
  })

  test('a small value that would be huge written out is refused', async () => {
    expect(await resultOf(`(${doubled('$pad("", 1000)', '{"l": $a, "r": $a}', 40)} $a)`)).toEqual(error('10 MiB'))
  })

  test('the results of one evaluation share the memory limit', async () => {
    const results = await resultsOf(['$pad("", 6e6)', '$pad("", 6e6)'])
    expect(results.map(({ kind }) => kind)).toEqual(['string', 'error'])
  })

  test('a loop is stopped even under fake timers, at no cost to the evaluation behind it', async () => {
    vi.useFakeTimers()
    const hasty = createInlineEvaluator({ timeLimitMs: 200 })
    const results = await Promise.all([ENDLESS_LOOP, '1'].map((source) => hasty.evaluate(evaluationOf(source))))
    expect(results).toEqual([[error('longer than 200 ms')], [json(1)]])
  })

  test.each(['$events.($events.($events.($events.($ + 1))[false])[false])', ENDLESS_LOOP])(
    'a failure stops the rest of its expression: %s',
    async (endless) => {
      const patient = createInlineEvaluator({ timeLimitMs: Infinity })
      const input = JSON.stringify(Array.from({ length: 1000 }, () => 0))
      const results = await patient.evaluate(evaluationOf(`[$error("first"), ${endless}]`, { input }))
      // The event loop would never turn again if the second member were still running.
      await new Promise((resolve) => setImmediate(resolve))
      expect(results).toEqual([error('first')])
    },
  )

  test('an object that passes for a promise does not hang the evaluator', async () => {
    expect(await resultOf('{"then": /a/("a").next}')).toEqual(error('"then"'))
  })

  test('input nested deeper than the stack is an error', async () => {
    const input = '['.repeat(100_000) + ']'.repeat(100_000)
    expect(await resultOf('$events', { input })).toEqual(error('nests too deeply'))
  })
})

describe('data stays data', () => {
  const input = '{"__proto__":{"polluted":true}}'

  test.each([
    '$events',
    '{"__proto__": $events.__proto__}',
    '$merge([$events])',
    '{} ~> |$|$events|',
    '$parse($string($events))',
  ])('__proto__ is an ordinary name in %s', async (source) => {
    expect(await resultOf(source, { input })).toEqual({ kind: 'json', text: input })
    expect({}).not.toHaveProperty('polluted')
  })

  test.each(['__proto__', 'constructor', 'toString', 'hasOwnProperty'])('%s is like any other name', async (name) => {
    const answers = async (key: string) => {
      const sources = [
        '$events.list{KEY: n}',
        '$events.list{"KEY": n}',
        '$events.list{name: n}',
        '$keys($events.list)',
        '$spread($events.list[0])',
        '$each($events.list[0], function($value, $key) { $key })',
        '$sift($events.list[0], function($value) { $value = "x" })',
        '$events.list.*',
        '$events.**.KEY',
        '$events.list[KEY = "x"].n',
        '$events.list^(>KEY).n',
        '$events ~> |list|{}, ["KEY"]|',
        '$events ~> |list|{"KEY": 5}|',
        '$events ~> |KEY|{"a": 5}|',
        '$distinct([{"KEY": 1}, {"KEY": 2}, {}])',
        '{"KEY": {}} = {"other": {}}',
        '$exists($events.KEY) or $exists($KEY)',
        '($KEY := 7; $KEY)',
        'function($KEY) { $KEY }(7)',
        '$events.list@$KEY.$KEY.n',
      ]
      const list = `[{"${key}":"x","name":"${key}","n":1},{"${key}":"y","name":"b","n":2}]`
      const results = sources.map((source) => resultOf(source.replaceAll('KEY', key), { input: `{"list":${list}}` }))
      return JSON.stringify(await Promise.all(results), null, 1)
    }
    expect(await answers(name)).toBe((await answers('plainName')).replaceAll('plainName', name))
  })

  examples([
    ['$events.constructor', nothing],
    ['$lookup($events, "__proto__")', nothing],
    ['$uuid.implementation', nothing],
    ['function() { 1 }.environment', nothing],
    [`$parse('{"_jsonata_function": true}')`, error('reserved')],
  ])

  test.each(['_jsonata_lambda', String.raw`_jsonat\u0061_lambda`])('input cannot pose as code with %s', async (key) => {
    expect(await resultOf('$events()', { input: `{"${key}":true}` })).toEqual(error('reserved'))
  })
})
