import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Pace } from '../../../domain/delivery/pace.js'

/** Sends all it may at each of those times. */
const sendAt = (rate, times) => {
  const pace = new Pace()
  const sent = []
  for (const nowMs of times)
    while (pace.freeAtMs(rate, nowMs) === nowMs) {
      pace.use(nowMs)
      sent.push(nowMs)
    }
  return sent
}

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

test.each([1, 3, 7, 300, 5000])('a rate of %i is reached, and spread over the second', (rate) => {
  const sent = sendAt(
    rate,
    Array.from({ length: 5000 }, (_, ms) => 10_000 + ms),
  )
  expect(sent.length).toBeGreaterThanOrEqual(5 * rate * 0.99)
  expect(sent.filter((atMs) => atMs < 10_100).length).toBeLessThanOrEqual(1 + rate * 0.12)
})
