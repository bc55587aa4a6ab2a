import { expect, test } from 'vitest'
import { afterFailedAttempt } from '../../../domain/delivery/lifecycle.js'
import { backoffMs } from '../../../domain/delivery/retry.js'

const policy = { retryPolicy: { MaxRetryAttempts: 2, MaxEventAgeInSeconds: 60 } }
const after = (attemptsMade, ageMs, failure = {}) => {
  const next = afterFailedAttempt(policy, {
    failure: { code: 'THROTTLING', message: '', ...failure },
    attemptsMade,
    ageMs,
    jitter: 0,
  })
  return next.type === 'retry' ? next.waitMs : next.end
}

test('the backoff doubles up to ten minutes, and jitter takes off up to half', () => {
  expect([1, 2, 10, 11, 185].map((made) => backoffMs(made, 1))).toEqual([1000, 2000, 512_000, 600_000, 600_000])
  expect(backoffMs(3, 0)).toBe(2000)
})

test('a retry may fall exactly on the age limit', () => {
  expect(after(1, 59_500)).toBe(500)
  expect(after(1, 59_501)).toMatchObject({ end: 'dropped', exhausted: 'MaximumEventAgeInSeconds' })
})

test('when both limits are reached, the count is reported', () => {
  expect(after(2, 0)).toBe(1000)
  expect(after(3, 60_000)).toMatchObject({ exhausted: 'MaximumRetryAttempts' })
})

test('the wait is the longer of the backoff and what the target asked for', () => {
  expect([after(2, 0, { retryAfter: { waitMs: 0 } }), after(2, 0, { retryAfter: { waitMs: 7000 } })]).toEqual([
    1000, 7000,
  ])
})

test('a failure that rules out another try ends the delivery with no limit reached', () => {
  expect(after(1, 0, { final: true })).toEqual({ end: 'dropped', code: 'THROTTLING' })
})
