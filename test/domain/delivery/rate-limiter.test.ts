import { expect, test } from 'vitest'
import { RateLimiter } from '../../../domain/delivery/rate-limiter.js'
import { sendAt } from './paced.js'
import { numbers } from './usual.js'

test.each([1, 3, 7, 300, 5000])('a rate of %i is reached, and spread over the second', (rate) => {
  const sent = sendAt(
    rate,
    Array.from({ length: 5000 }, (_, ms) => 10_000 + ms),
  )
  expect(sent.length).toBeGreaterThanOrEqual(5 * rate * 0.99)
  expect(sent.filter((atMs) => atMs < 10_100).length).toBeLessThanOrEqual(1 + rate * 0.12)
})

test('it says when the next request may leave, to the millisecond above', () => {
  const rateLimiter = new RateLimiter()
  rateLimiter.use(rateLimiter.freeAtMs(3, 10_000))
  expect([10_000, 10_100, 10_334].map((nowMs) => rateLimiter.freeAtMs(3, nowMs))).toEqual([10_334, 10_334, 10_334])
})

test('a burst at the start of a second is made up for at its end', () => {
  const sent = sendAt(100, numbers(1000, 10_000))
  expect(sent.filter((atMs) => atMs === 10_000).length).toBeGreaterThan(1)
  expect(sent).toHaveLength(100)
})
