import fc from 'fast-check'
import * as t from 'io-ts'
import { expect, test } from 'vitest'
import { guardOf } from '../../../domain/support/fast-guard.js'
import { domainEvent } from '../../../domain/event-sourcing/recorded.js'

const Item = t.intersection([t.type({ n: t.number }), t.partial({ s: t.union([t.string, t.null]) })])
const Codec = t.union([
  domainEvent('A', { items: t.readonlyArray(Item) }, { n: t.number }),
  domainEvent('B', { n: t.number }),
  // A member that two parts name has to satisfy both.
  t.intersection([t.type({ type: t.literal('C'), n: t.unknown }), t.partial({ n: t.number })]),
])

const scalar = fc.constantFrom(1, 2, 'x', null, undefined, [])
const some = (members) => fc.record(members, { requiredKeys: [] })
const values = fc.oneof(
  { weight: 1, arbitrary: scalar },
  {
    weight: 9,
    arbitrary: some({
      type: fc.constantFrom('A', 'B', 'C', 'D'),
      n: scalar,
      constructor: scalar,
      items: fc.oneof(scalar, fc.array(fc.oneof(scalar, some({ n: scalar, s: scalar })), { maxLength: 2 })),
    }),
  },
)

test('a guard accepts exactly what its codec does', () => {
  const is = guardOf(Codec)
  const samples = fc.sample(values, 3000)
  expect(samples.filter((value) => is(value) !== Codec.is(value))).toEqual([])
  expect(new Set(samples.filter(is).map((value) => value.type))).toEqual(new Set(['A', 'B', 'C']))
})
