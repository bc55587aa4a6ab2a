import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sendAt } from './paced.js'

test('no second holds more than the rate, however unevenly it is asked', () =>
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 400 }),
      fc.array(fc.nat(30), { minLength: 200, maxLength: 400 }),
      (rate, gaps) => {
        let nowMs = 10_000
        const sent = sendAt(
          rate,
          gaps.map((gapMs) => (nowMs += gapMs)),
        )
        expect(sent.filter((atMs, index) => sent[index + rate] - atMs < 1000)).toEqual([])
      },
    ),
  ))
