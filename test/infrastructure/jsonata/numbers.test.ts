import jsonata from 'jsonata'
import { describe, expect, test } from 'vitest'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { evaluationOf } from './evaluations.js'

const ID = '820982911946154508'
const NEXT = '820982911946154509'
const DECIMAL = '0.12345678901234567890123'
const ORDER =
  `{"id":${ID},"next":${NEXT},"odd":9007199254740993,"decimal":${DECIMAL},"latitude":51.50735091234567,` +
  `"huge":1e400,"tiny":-1e-400,"price":19.989999999999998,"digits":"${ID}","lines":[{"sku":${NEXT}},{"sku":${ID}}]}`
/** A double holds each of these. */
const ORDINARY = `{"ms":1700000000123,"us":1700000000123456,"zero":-0,"digits":"${ID}","a1e":1,"json":"[${ID}]"}`

const evaluator = createInlineEvaluator({ timeLimitMs: 30_000 })

const textOf = async (source: string, input: string) => {
  const [result] = await evaluator.evaluate(evaluationOf(`$events.(${source})`, { input }))
  return result?.kind === 'error' ? `Failed: ${result.message}` : result?.kind === 'nothing' ? undefined : result?.text
}

const examples = (input: string, rows: [source: string, expected: string][]) =>
  test.each(rows)('%s', async (source, expected) => {
    expect(await textOf(source, input)).toBe(expected)
  })

describe('a long number keeps its digits when it is', () => {
  describe('copied', () =>
    examples(ORDER, [
      ['$', ORDER],
      ['$ ~> |nothing|{}|', ORDER],
      ['$parse($string($))', ORDER],
      [
        '{"a": [odd, {"b": huge}], "c": "1e+290 \\" 1e+290"}',
        '{"a":[9007199254740993,{"b":1e400}],"c":"1e+290 \\" 1e+290"}',
      ],
      ['[$type(id), $boolean(tiny), $count(id), $number(id)]', `["number",true,1,${ID}]`],
    ]))

  describe('made text', () =>
    examples(ORDER, [
      ['$string(id)', ID],
      ['id & "/" & decimal & "/" & latitude', `${ID}/${DECIMAL}/51.50735091234567`],
      ['«/orders/{id}»', `/orders/${ID}`],
      ['$string({"id": id}, true)', `{\n  "id": ${ID}\n}`],
      ['$join($map(lines.sku, $string), " ")', `${NEXT} ${ID}`],
      ['lines{$string(sku): 1}', `{"${NEXT}":1,"${ID}":1}`],
      ['[$formatNumber(id, "0"), $formatInteger(-id, "0000000000000000000")]', `["${ID}","-0${ID}"]`],
      ['$formatNumber(price * 100, "#,##0.00")', '1,999.00'],
      ['$formatBase(id, 16)', BigInt(ID).toString(16)],
      ['$fromMillis(id / 1000000)', '1996-01-07T02:48:31.946Z'],
    ]))

  describe('compared', () =>
    examples(ORDER, [
      [`[id = next, id = ${ID}, id = ${ID}.0, id in [next], lines[0] = lines[1]]`, '[false,true,true,false,false]'],
      ['[id < next, id >= next, odd > 9007199254740992, tiny < 0, decimal < 1]', '[true,false,true,true,true]'],
      [`lines[sku > ${ID}].sku`, NEXT],
      ['lines^(sku).sku', `[${ID},${NEXT}]`],
      ['[0, -id, tiny, huge, -next]^(>$)', `[1e400,0,-1e-400,-${ID},-${NEXT}]`],
      ['$sort([next, 1, decimal, id])', `[${DECIMAL},1,${ID},${NEXT}]`],
      ['[$min(lines.sku), $max(lines.sku), $distinct([id, next, id])]', `[${ID},${NEXT},${ID},${NEXT}]`],
      ['lines[$events.decimal].sku', NEXT],
      ['$random(id) = $random(next)', 'false'],
    ]))

  describe('calculated with', () =>
    examples(ORDER, [
      ['[id + 1, next - id, id % 1000, id / 1000, -id, $abs(-id)]', `[${NEXT},1,508,820982911946154.508,-${ID},${ID}]`],
      ['[$sum(lines.sku), $average(lines.sku)]', `[1641965823892309017,${ID}.5]`],
      ['[$floor(price), $ceil(price), $round(price, 2), $map([price], $round(?, 1))]', '[19,20,19.99,20]'],
    ]))
})

describe('an event without long numbers can give rise to one', () =>
  examples(ORDINARY, [
    ['$number(digits)', ID],
    ['$number("00" & digits) & ""', ID],
    ['$number("0xb64b79bd137620c")', ID],
    ['$parseInteger(digits, "0")', ID],
    ['$parse(json)', `[${ID}]`],
    [`[${ID}, -${ID}, 1e-400, 1000000000000000000000]`, `[${ID},-${ID},1e-400,1000000000000000000000]`],
    ['"" & 0.1234567890123456', '0.1234567890123456'],
    ['ms * 1000000 + 1', '1700000000123000001'],
    ['(9007199254740991 + 2) - 2', '9007199254740991'],
    ['$sum([9007199254740991, 2, -2])', '9007199254740991'],
    ['$power(2, 64)', '18446744073709551616'],
    ['$string(us / 1000)', '1700000000123.456'],
    ['$string(us)', '1700000000123456'],
    ['$round(9007199254740991, 2)', '9007199254740991'],
    ['[zero, zero = 0, $string(zero)]', '[0,true,"0"]'],
    ['a1e+400', '401'],
  ]))

describe('what cannot be exact fails, and names the field', () => {
  const failure = (operation: string, digits: string, fields: string) =>
    `Failed: ${operation} cannot give an exact result for ${digits}, from ${fields}`

  examples(ORDER, [
    ['odd / 7', failure('Division', '9007199254740993', '$events.odd')],
    ['(odd + 1) / 7', failure('Division', '9007199254740994', '$events.odd')],
    ['$sqrt(id)', failure('$sqrt', ID, '$events.id or $events.lines[1].sku')],
    ['$formatNumber(odd, "#,###")', failure('$formatNumber', '9007199254740993', '$events.odd')],
    ['[odd..odd]', failure('A range', '9007199254740993', '$events.odd')],
    ['$substring("abc", decimal)', failure('$substring', DECIMAL, '$events.decimal')],
    ['huge * huge', failure('Multiplication', '1e400', '$events.huge')],
  ])
  examples(ORDINARY, [
    ['$number(digits) / 7', failure('Division', ID, '$events.digits')],
    ['$power(ms, 1.5)', failure('$power', '1700000000123', '$events.ms')],
  ])
  examples('{"a b":1e99999999999}', [
    ['`a b`', '1e99999999999'],
    ['`a b` > 1', failure('Comparison', '1e99999999999', '$events."a b"')],
  ])

  test("JSONata's own failures quote the digits", async () => {
    expect(await textOf('{id: 1}', ORDER)).toContain(`got: ${ID}`)
  })

  test('a long number may not be copied past the memory limit', async () => {
    expect(await textOf('[1..2000].$events', '9'.repeat(10_000))).toContain('10 MiB')
  })
})

describe.each([
  ['without', '{"n":3,"list":[3,1,2]}'],
  ['with', `{"n":3,"list":[3,1,2],"id":${ID}}`],
])('in an event %s a long number, the others are as in JSONata as it comes', (_, input) => {
  test.each([
    '[0.1 + 0.2, $string(0.1 + 0.2), "" & 1 / n, $string([1 / n])]',
    '{"third": 1 / n} ~> |$|{}|',
    '[missing + 1, missing < 1, -missing, missing & n, "a" < "b", 1 / 0 > 1]',
    '[list[-1], list[[0, 1]], list[$ > 1], list[n - 2], list^(>$), [1..n], (n + 1)[0], $sum([]), $max([])]',
    'list#$at^($ % 2, >$at).($ * $at)',
    '($f := function($n) { $n = 1 ? 1 : 1 + (1 * (0 + $f($n - 1))) }; $f(100))',
    '$map(list, $power(?, 2)) & $sum',
    'n + "a"',
    'null * n',
    'n < "a"',
    '-"a"',
    '[1, "a"]^($)',
    '$sum(["a"])',
    'n ~> $string() & "a"',
  ])('%s', async (source) => {
    const expected = await jsonata(`   $events.(${source})`)
      .evaluate(undefined, { events: JSON.parse(input) })
      .then(
        (value) => (typeof value === 'string' ? value : JSON.stringify(value)),
        ({ message, code, position }) => `Failed: ${message} (${code} at character ${position})`,
      )
    expect(await textOf(source, input)).toBe(expected)
  })
})
