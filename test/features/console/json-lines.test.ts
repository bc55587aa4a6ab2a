import fc from 'fast-check'
import { expect, test } from 'vitest'
import { jsonLines } from '../../../infrastructure/console/browser/parts/json-lines.js'

const textOf = ({ tokens }) => tokens.map(({ text }) => text).join('')
const marked = (text, ...marks) =>
  jsonLines(text, marks)
    .filter(({ isMarked }) => isMarked)
    .map(textOf)

test('the lines are the same JSON', () => {
  fc.assert(
    fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
      expect(JSON.parse(jsonLines(text).map(textOf).join('\n'))).toEqual(JSON.parse(text))
    }),
  )
})

test('numbers keep their spelling, and keys their order and repeats', () => {
  const lines = jsonLines('{"b":9007199254740993,"1":1.10,"b":1e400,"__proto__":-0}').map(textOf)
  expect(lines).toEqual(['{', '"b": 9007199254740993,', '"1": 1.10,', '"b": 1e400,', '"__proto__": -0', '}'])
  expect(jsonLines('{"cut')).toBeUndefined()
})

test('nesting is no danger', () => {
  const lines = jsonLines('{"a":'.repeat(20_000) + '1' + '}'.repeat(20_000))
  expect(lines.map(textOf).join('').match(/"a"/g)).toHaveLength(20_000)
  expect(Math.max(...lines.map(({ depth }) => depth))).toBe(40)
})

test('a path is found through lists, dotted keys and $or, and only in the alternative that is meant', () => {
  expect(marked('{"a":[{"b":1,"c":2},{"b":3}],"a.b":4,"b":5}', { path: 'a.b' })).toEqual([
    '"b": 1,',
    '"b": 3',
    '"a.b": 4,',
  ])
  expect(marked('{"$or":[{"a":[1],"b":[2]},{"a":[3,4]}]}', { path: 'a', json: '[3,4]' })).toEqual(['"a": [3, 4]'])
  expect(marked('{"a":[3.0],"b":[1]}', { path: 'a', json: '[3]' })).toEqual(['"a": [3.0],'])
})
