import * as fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { compileDynamicParameters } from '../../../../domain/targets/transform/dynamic-parameters.js'
import { parsePath, PathSubject } from '../../../../domain/targets/transform/path.js'
import { compileTemplate, isWellFormed, parseTemplate } from '../../../../domain/targets/transform/template.js'

const EVENT = String.raw`{ "big": 9007199254740993, "price": 1.50, "nil": null, "say": "a \"b\", c\\", "0": "zero",
  "map": { "b": 1, "2": [ ], "a": "x y" }, "rows": [ {"id": "p"}, {}, {"id": [1, 2]} ], "twice": 1, "tw\u0069ce": 2 }`

describe('a path', () => {
  test.each([
    ['$.big', '9007199254740993'],
    ['$.price', '1.50'],
    ['$.nil', 'null'],
    ['$.map', '{"b":1,"2":[],"a":"x y"}'],
    ['$.0', '"zero"'],
    ['$.twice', '2'],
    ['$.rows[2].id[1]', '2'],
    ['$.rows[*].id', '["p",[1,2]]'],
    ['$.map.*', '[1,[],"x y"]'],
    ['$.absent[*]', '[]'],
    ['$.rows[3]', undefined],
    ['$.rows.0', undefined],
    ['$.map[2]', undefined],
    ['$.map.2[0]', undefined],
    ['$.say.length', undefined],
    ['$.constructor', undefined],
  ])('%s selects %s', (path, expected) => expect(new PathSubject(EVENT).select(parsePath(path)!)).toBe(expected))

  test.each(['', 'a', '$.', '$..a', '$[0]', "$.a['b']", '$.a[-1]', '$.a b', '$.a\n'])('%j is not one', (text) =>
    expect(parsePath(text)).toBeUndefined(),
  )

  test('finds any value, however the document is laid out', () =>
    fc.assert(
      fc.property(fc.jsonValue(), fc.jsonValue(), fc.nat(2), (other, value, indent) => {
        const subject = new PathSubject(JSON.stringify({ other, list: [other, { value }] }, null, indent))
        expect(subject.select(parsePath('$.list[1].value')!)).toBe(JSON.stringify(value))
      }),
    ))
})

describe('a template', () => {
  const fill = (text: string, event = EVENT) => {
    const dialect = { isPlaceholder: (name: string) => /^\w+$/.test(name), isText: (first: string) => first !== '{' }
    const compiled = compileTemplate<PathSubject>(parseTemplate(text, dialect), (name) => (at) => at.select([name]))
    return compiled(new PathSubject(event))
  }

  test.each([
    [
      '{"v": [<say>, <big>, <map>, <no>]}',
      String.raw`{"v": ["a \"b\", c\\", 9007199254740993, {"b":1,"2":[],"a":"x y"}, ""]}`,
    ],
    ['{"v": "<say> <nil> <no>."}', String.raw`{"v": "a \"b\", c\\ null ."}`],
    [String.raw`{"a": "\"<0>\\", "b": <0>}`, String.raw`{"a": "\"zero\\", "b": "zero"}`],
    ['{"v": "1 < 2 <a b> <<0>>"}', '{"v": "1 < 2 <a b> <zero>"}'],
    ['<say> <map> <no>.', String.raw`a "b", c\ {b:1,2:[],a:x y} .`],
  ])('%s gives %s', (template, expected) => expect(fill(template)).toBe(expected))

  test('does not look for placeholders in values', () => expect(fill('<a>', '{"a":"<b>","b":1}')).toBe('<b>'))

  test('gives up on a result that no target would take', () =>
    expect(fill('<a>'.repeat(2000), JSON.stringify({ a: 'x'.repeat(1_000_000) }))).toBeUndefined())

  test.each([
    [' {"a": [1, 2]} ', true],
    ['"one \\" line"\n"another"\n', true],
    ['', false],
    [' ', false],
    ['"a""b"', false],
    ['"a" b', false],
    ['"a\nb"', false],
    ['{null: 1}', false],
    ['[1, 2', false],
  ])('%j is well formed: %s', (text, expected) => expect(isWellFormed(text)).toBe(expected))
})

describe('dynamic parameters', () => {
  const resolve = (parameters: object) => compileDynamicParameters(parameters)?.(new PathSubject(EVENT))

  test('are only those whose whole value is a path', () =>
    expect(resolve({ Id: 'id-$.big', HeaderParameters: { '$.0': '$ 5' } })).toBeUndefined())

  test('are read from the event, and left out if it lacks them', () =>
    expect(
      resolve({
        PathParameterValues: ['$.0', 'fixed'],
        HeaderParameters: { Big: '$.big', PartitionKey: '$.no' },
        QueryStringParameters: { '$.0': '$.map', '$.no': 'x' },
        Stream: { PartitionKey: '$.no', Group: '$.no' },
      }),
    ).toEqual(
      E.right({
        PathParameterValues: ['zero', 'fixed'],
        HeaderParameters: { Big: '9007199254740993' },
        QueryStringParameters: { zero: '{"b":1,"2":[],"a":"x y"}' },
        Stream: { PartitionKey: '{}' },
      }),
    ))

  test('fail if the URL would lack a part of its path', () =>
    expect(resolve({ PathParameterValues: ['$.no'] })).toEqual(E.left('PathParameterValues: $.no found nothing')))
})
