import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Pace } from '../../../domain/delivery/pace.js'

/** Takes every permit it can for five seconds, and uses each after a delay. Gives the times of use. */
const sendFlatOut = (rate, delays) => {
  const pace = new Pace()
  const sent = []
  const dueAt = new Map()
  for (let nowMs = 10_000, taken = 0; nowMs < 15_000; nowMs++) {
    while (pace.freeAtMs(rate, nowMs) === nowMs) {
      pace.take()
      const atMs = nowMs + delays[taken++ % delays.length]
      dueAt.set(atMs, (dueAt.get(atMs) ?? 0) + 1)
    }
    for (let left = dueAt.get(nowMs) ?? 0; left > 0; left--) {
      pace.use(nowMs)
      sent.push(nowMs)
    }
  }
  return sent
}

test('no second holds more than the rate, however long requests take to prepare', () =>
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 400 }), fc.array(fc.nat(1500), { minLength: 1 }), (rate, delays) => {
      const sent = sendFlatOut(rate, delays)
      expect(sent.filter((atMs, index) => sent[index + rate] - atMs < 1000)).toEqual([])
    }),
  ))

test.each([1, 3, 7, 300, 5000])('a rate of %i is reached, and spread over the second', (rate) => {
  const sent = sendFlatOut(rate, [0])
  expect(sent.length).toBeGreaterThanOrEqual(5 * rate * 0.99)
  expect(sent.filter((atMs) => atMs < 10_100).length).toBeLessThanOrEqual(1 + rate * 0.12)
})
