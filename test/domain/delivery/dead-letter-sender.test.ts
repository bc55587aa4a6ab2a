import { expect, test } from 'vitest'
import { DeadLetterSender } from '../../../domain/delivery/dispatcher/dead-letter-sender.js'
import { PendingEvents } from '../../../domain/delivery/dispatcher/pending-events.js'

const DAY = 86_400_000
const letter = (id, more = {}) => ({ id, queueArn: 'q', sequences: [1], endedMs: 0, triesMade: 0, dueMs: 0, ...more })
const failure = { code: 'THROTTLING', message: 'Busy' }

const deadLetterSenderOf = (...letters) => {
  const outcomes = new PendingEvents('s')
  const eligibility = { isErased: () => false, uptimeSince: (thenMs, nowMs) => nowMs - thenMs }
  const deadLetterSender = new DeadLetterSender({ next: (limit) => letters.slice(0, limit) }, eligibility, outcomes)
  return { deadLetterSender, writes: () => outcomes.take().flatMap(({ writes }) => writes) }
}

test('a dead letter is taken when it is due, and once', () => {
  const { deadLetterSender } = deadLetterSenderOf(letter('a', { dueMs: 5 }), letter('b', { dueMs: 9 }))
  expect([deadLetterSender.take(4), deadLetterSender.dueMs, deadLetterSender.isBusy]).toEqual([[], 5, false])
  expect([deadLetterSender.take(5), deadLetterSender.dueMs, deadLetterSender.isBusy]).toMatchObject([
    [{ id: 'a' }],
    9,
    true,
  ])
  expect([deadLetterSender.take(9), deadLetterSender.dueMs]).toMatchObject([[{ id: 'b' }], Infinity])
})

test.each([
  [0, { number: 1, outcome: 'retrying', retryAtMs: 600 }],
  [1, { number: 2, outcome: 'retrying', retryAtMs: 1100 }],
  [2, { number: 3, outcome: 'lost' }],
])('a failure after %i tries', (triesMade, expected) => {
  const { deadLetterSender, writes } = deadLetterSenderOf()
  deadLetterSender.finish(
    letter('a', { triesMade }),
    { messages: [{ sequences: [1], result: { failure } }], jitter: 0 },
    100,
  )
  expect(writes()).toEqual([{ letterId: 'a', queueArn: 'q', sequences: [1], ...failure, ...expected }])
})

test('a dead letter that is released unsent uses no attempt', () => {
  const { deadLetterSender, writes } = deadLetterSenderOf(letter('a'))
  deadLetterSender.release(deadLetterSender.take(0)[0].id)
  expect([writes(), deadLetterSender.take(0)]).toEqual([[], [letter('a')]])
})

test('a dead letter that has waited a day is lost unsent', () => {
  const { deadLetterSender, writes } = deadLetterSenderOf(letter('old'), letter('newer', { endedMs: 1 }))
  expect(deadLetterSender.take(DAY)).toMatchObject([{ id: 'newer' }])
  expect(writes()).toMatchObject([
    { letterId: 'old', outcome: 'lost', code: 'THROTTLING', message: expect.stringContaining('waited a day') },
  ])
})

test('a dead letter that reaches its queue is written', () => {
  const { deadLetterSender, writes } = deadLetterSenderOf()
  deadLetterSender.finish(
    letter('a'),
    { messages: [{ sequences: [1], result: { targetRequestId: 'r' } }], jitter: 0 },
    100,
  )
  expect(writes()).toEqual([
    { letterId: 'a', queueArn: 'q', sequences: [1], number: 1, outcome: 'written', targetRequestId: 'r' },
  ])
})

test('only so many are written at once, even if others have come to the front', () => {
  const letters = Array.from({ length: 100 }, (_, id) => letter(id))
  const deadLetterSender = new DeadLetterSender(
    { next: (limit) => letters.slice(0, limit) },
    { isErased: () => false, uptimeSince: () => 0 },
    undefined,
  )
  expect(deadLetterSender.take(0).length).toBeLessThan(100)
  letters.reverse()
  deadLetterSender.expectLetters()
  expect(deadLetterSender.take(0)).toEqual([])
  deadLetterSender.release(0)
  expect(deadLetterSender.take(0)).toMatchObject([{ id: 99 }])
})

test('dead letters are not read again until one is due or expected', () => {
  let reads = 0
  const deadLetterSender = new DeadLetterSender({ next: () => (reads++, []) }, undefined, undefined)
  for (const nowMs of [0, 1, 2]) deadLetterSender.take(nowMs)
  expect(reads).toBe(1)
})
