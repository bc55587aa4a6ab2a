import { cbor } from '@smithy/core/cbor'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readCbor } from '../../../infrastructure/api/aws/read-cbor.js'
import { writeCbor } from '../../../infrastructure/api/aws/write-cbor.js'

const read = (hex) => readCbor(Buffer.from(hex, 'hex'))

const valuesWith = (key) =>
  fc.letrec((again) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(
        fc.maxSafeInteger(),
        fc.double({ min: -1e9, max: 1e9, noNaN: true, noInteger: true }),
        fc.boolean(),
        fc.constant(null),
      ),
      fc.string({ unit: 'grapheme' }),
      fc.uint8Array({ maxLength: 300 }).map((bytes) => Buffer.from(bytes)),
      fc.array(again('value')),
      fc.dictionary(key, again('value'), { noNullPrototype: true }),
    ),
  })).value

test("it reads whatever the SDK's encoder writes", () => {
  fc.assert(
    fc.property(
      valuesWith(fc.string()),
      (sent) => void expect(readCbor(Buffer.from(cbor.serialize(sent)))).toEqual(sent),
    ),
    { numRuns: 500 },
  )
})

test("the SDK's decoder reads whatever we write", () => {
  const values = valuesWith(fc.string({ unit: 'grapheme' }))
  fc.assert(
    fc.property(values, (sent) => void expect(cbor.deserialize(writeCbor(sent))).toEqual(sent)),
    { numRuns: 300 },
  )
})

test('dates, long text and edge numbers are written, and undefined members are not', () => {
  const sent = {
    At: new Date(1_700_000_000_123),
    Text: 'é'.repeat(70_000),
    Edges: [23, 24, 255, 256, 2 ** 16, 2 ** 32],
  }
  expect(readCbor(writeCbor({ ...sent, Absent: undefined }))).toStrictEqual(sent)
})

test.each([
  ['8463616263636162646361626362c3a9', ['abc', 'abd', 'abc', 'é']],
  ['826361c3a96261e9', ['aé', 'a\ufffd']],
  ['1b0000000000000005', 5],
  ['3863', -100],
  ['f93e00', 1.5],
  ['f98001', -(2 ** -24)],
  ['f97c00', Infinity],
  ['fa47c35000', 100_000],
  ['f7', null],
  ['7f61616062c3a9ff', 'aé'],
  ['5f41014102ff', Buffer.of(1, 2)],
  ['9f01bf616102ffff', [1, { a: 2 }]],
  ['c11a6553f100', new Date(1_700_000_000_000)],
  ['c1fb41d954fc4007df3b', new Date(1_700_000_000_123)],
])('%s is %j', (hex, value) => expect(read(hex)).toEqual(value))

test.each([
  ['lists that claim more than there is', '9a01ffffff'.repeat(20)],
  ['bytes that claim more than there is', '5b7fffffffffffffff'],
  ['a list with no end', '9f01'],
  ['a stray break', 'ff'],
  ['a reserved length', '1c'],
  ['a string of mixed chunks', '7f4101ff'],
  ['a key that is a number', 'a10101'],
  ['more after the end', 'a000'],
])('it refuses %s', (_, hex) => expect(() => read(hex)).toThrow(/^The CBOR/))

test('it reads up to its limits of nesting and of values', () => {
  expect(read(`${'81'.repeat(32)}01`).flat(32)).toEqual([1])
  expect(read(`9f${'01'.repeat(99_999)}ff`)).toHaveLength(99_999)
  for (const hex of [`${'81'.repeat(33)}01`, 'c1'.repeat(1000)]) expect(() => read(hex)).toThrow('more than 32 levels')
  for (const hex of [`9f${'01'.repeat(100_000)}ff`, `5f${'4101'.repeat(100_000)}ff`])
    expect(() => read(hex)).toThrow('more than 100000 keys and values')
})

test('a big integer is stepped over, not computed', () => {
  expect(read(`a16158c25a00300000${'ff'.repeat(0x300000)}`)).toEqual({ X: NaN })
})

test('arbitrary bytes are read or refused, and nothing else goes wrong', () =>
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 40 }), (bytes) => {
      try {
        readCbor(Buffer.from(bytes))
      } catch (error) {
        expect(error.message).toMatch(/^The CBOR|nests more than/)
      }
    }),
    { numRuns: 5000 },
  ))
