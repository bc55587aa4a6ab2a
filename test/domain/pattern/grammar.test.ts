import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { compilePattern } from '../../../domain/pattern/pattern.js'

const refusal = (words: string) => E.left(expect.stringContaining(words))

test.each([
  ['{"a":[1]} x', 'not valid JSON'],
  ['{"a":[1,]}', 'not valid JSON'],
  ['[1]', 'Filter is not an object'],
  ['null', 'Filter is not an object'],
  ['{"k":1}', '"k" must be an object or an array'],
  ['{}', 'Empty objects are not allowed'],
  ['{"a":{}}', 'Empty objects are not allowed'],
  ['{"a":[],"a":[1]}', 'Empty arrays are not allowed'],
  ['{"$or":{"a":[1]}}', '$or must be an array'],
  ['{"$or":[{"a":[1]}]}', 'at least 2'],
  ['{"$or":[{"a":[1]},1]}', 'Only JSON objects'],
  ['{"$or":[{"a":[1]},{"prefix":[1]}]}', 'prefix is a reserved word'],
  ['{"$or":[{"a":[1]},{"b":{"<":[1]}}]}', '< is a reserved word'],
])('the pattern %s is refused: %s', (pattern, reason) => {
  expect(compilePattern(pattern)).toEqual(refusal(reason))
})

test.each([
  ['[1]', 'Match value must be String, number, true, false, or null'],
  ['{}', 'Empty objects are not allowed'],
  ['{"exactly":"x"}', 'Unrecognized match type exactly'],
  ['{"prefix":"a","prefix":"b"}', 'Only one key allowed in match expression'],
  ['{"suffix":1}', 'suffix match pattern must be a string'],
  ['{"prefix":{"suffix":"a"}}', 'Unsupported prefix pattern'],
  ['{"prefix":{"equals-ignore-case":["a"]}}', 'equals-ignore-case match pattern must be a string'],
  ['{"exists":"true"}', 'either true or false'],
  ['{"numeric":1}', 'Value of numeric must be an array.'],
  ['{"numeric":[]}', 'Invalid member'],
  ['{"numeric":["!=",1]}', 'Unrecognized numeric range operator: !='],
  ['{"numeric":[">"]}', 'Value of > must be numeric'],
  ['{"numeric":[">",1,"<","2"]}', 'Value of < must be numeric'],
  ['{"numeric":[">",1,">",2]}', 'Bad numeric range operator: >'],
  ['{"numeric":["<",2,">",1]}', 'Too many elements'],
  ['{"numeric":[">",1,"<",2,3]}', 'Too many elements'],
  ['{"numeric":[">=",5,"<=",5]}', 'Bottom must be less than top'],
  ['{"numeric":["=",1e400]}', 'Cannot compare number : 1e400'],
  ['{"anything-but":[9007199254740993]}', 'Cannot compare number : 9007199254740993'],
  ['{"anything-but":true}', 'single string/number value'],
  ['{"anything-but":[]}', 'Empty arrays are not allowed'],
  ['{"anything-but":[1,"a"]}', 'mixed type'],
  ['{"anything-but":[["a"]]}', 'Inside anything but list'],
  ['{"anything-but":{"suffix":["a",""]}}', 'Null prefix/suffix not allowed'],
  ['{"anything-but":{"prefix":[]}}', 'Empty arrays are not allowed'],
  ['{"anything-but":{"cidr":"10.0.0.0/8"}}', 'Unsupported anything-but pattern: cidr'],
  ['{"cidr":"10.0.0.0/8/8"}', "one '/' required"],
  ['{"cidr":"10.0.0.0/"}', 'must be an integer'],
  ['{"cidr":"10.0.0.0/-1"}', 'must not be negative'],
  ['{"cidr":"10.0.0/8"}', 'Nonstandard IP address: 10.0.0'],
  ['{"cidr":"10.0.0.1/32"}', 'IPv4 mask bits must be < 32'],
  ['{"cidr":"::1/128"}', 'IPv6 mask bits must be < 128'],
  ['{"wildcard":"a**"}', 'Consecutive wildcard characters at pos 2'],
  [String.raw`{"wildcard":"a\\b"}`, 'Invalid escape character at pos 1'],
  [String.raw`{"wildcard":"a\\"}`, 'Invalid escape character at pos 1'],
  ['{"wildcard":"*a*a*a*a*a*"}', 'Rule is too complex'],
  ['{"wildcard":"*aaaaaaaaaa"}', 'Rule is too complex'],
])('the matcher %s is refused: %s', (matcher, reason) => {
  expect(compilePattern(`{"a":[${matcher}]}`)).toEqual(refusal(reason))
})

test('the lengths of the $or lists may multiply to 1,000 and no further', () => {
  const or = (length: number) => ({ $or: Array.from({ length }, (_, value) => ({ k: [value] })) })
  const pattern = (last: number) => JSON.stringify({ a: or(10), b: or(10), c: or(last) })
  expect(E.isRight(compilePattern(pattern(10)))).toBe(true)
  expect(compilePattern(pattern(11))).toEqual(refusal('1000 combinations'))
})
