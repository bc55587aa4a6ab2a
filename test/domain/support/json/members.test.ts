import { expect, test } from 'vitest'
import { writtenMembersOf, writtenValueOf } from '../../../../domain/support/json/members.js'

test('members keep their text, and the last of a key gives its value', () => {
  const json = ' { "a:\\"" : {"b":[1,"}"]} ,"c":1,"\\u0063": 9007199254740993 } '
  expect(writtenMembersOf(json).map(({ text }) => text)).toEqual([
    ' "a:\\"" : {"b":[1,"}"]} ',
    '"c":1',
    '"\\u0063": 9007199254740993 ',
  ])
  expect(['a:"', 'b', 'c'].map((key) => writtenValueOf(json, key))).toEqual([
    '{"b":[1,"}"]}',
    undefined,
    '9007199254740993',
  ])
  expect(writtenMembersOf('{ }')).toEqual([])
})

test('a string may be millions of escapes', () => {
  const value = `"${'\\n'.repeat(8_000_000)}"`
  expect(writtenValueOf(`{"a":${value}}`, 'a').length).toBe(value.length)
})
