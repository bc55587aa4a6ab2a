import { expect, test } from 'vitest'
import { integer, list, map, oneOf, sensitive, structure, text } from '../../../domain/aws/shape.js'
import { decodeRequest } from '../../../domain/aws/violations.js'

const Request = structure(
  { Name: text({ max: 3, pattern: '[^!]*' }) },
  {
    Items: list(structure({ Size: integer({ max: 5 }) }), { max: 2 }),
    Kind: oneOf('A', 'B'),
    Password: sensitive(text({ max: 2 })),
    Tags: map(text(), text(), { max: 2 }),
  },
)
const decode = (input) => decodeRequest(Request, input, 'InvalidInput')

test('every violation is reported in one message, in the words of AWS', () => {
  expect(decode({ Items: [{ Size: 1 }, { Size: 6 }], Kind: 'C', Password: 'hunter2' }).left.message).toBe(
    '4 validation errors detected: ' +
      "Value null at 'name' failed to satisfy constraint: Member must not be null; " +
      "Value '6' at 'items.2.member.size' failed to satisfy constraint: Member must have value less than or equal to 5; " +
      "Value 'C' at 'kind' failed to satisfy constraint: Member must satisfy enum value set: [A, B]; " +
      "Value at 'password' failed to satisfy constraint: Member must have length less than or equal to 2",
  )
})

test('unknown and null members are dropped, and empty ones kept', () => {
  expect(decode({ Name: '', Other: 1, Kind: null, Tags: {}, Items: [] }).right).toStrictEqual({
    Name: '',
    Tags: {},
    Items: [],
  })
})

test('length counts characters, not UTF-16 units', () => {
  expect([decode({ Name: '📦📦📦' })._tag, decode({ Name: '📦📦ab' })._tag]).toEqual(['Right', 'Left'])
})

test('__proto__ is an ordinary key of a map', () => {
  expect(Object.entries(decode(JSON.parse('{"Name":"a","Tags":{"__proto__":"x"}}')).right.Tags)).toEqual([
    ['__proto__', 'x'],
  ])
})
