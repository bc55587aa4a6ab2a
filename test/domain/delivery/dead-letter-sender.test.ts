import { expect, test } from 'vitest'
import { Outbox } from '../../../domain/delivery/dispatcher/dead-letter-sender.js'
import { Outcomes } from '../../../domain/delivery/dispatcher/pending-events.js'

const DAY = 86_400_000
const letter = (id, more = {}) => ({ id, queueArn: 'q', sequences: [1], endedMs: 0, triesMade: 0, dueMs: 0, ...more })
const failure = { code: 'THROTTLING', message: 'Busy' }

const outboxOf = (...letters) => {
  const outcomes = new Outcomes('s')
  const standing = { witnessedSince: (thenMs, nowMs) => nowMs - thenMs }
  const outbox = new Outbox({ next: (limit) => letters.slice(0, limit) }, standing, outcomes)
  return { outbox, writes: () => outcomes.take().flatMap(({ writes }) => writes) }
}

test('a letter is taken when it is due, and once', () => {
  const { outbox } = outboxOf(letter('a', { dueMs: 5 }), letter('b', { dueMs: 9 }))
  expect([outbox.take(4), outbox.dueMs, outbox.isBusy]).toEqual([[], 5, false])
  expect([outbox.take(5), outbox.dueMs, outbox.isBusy]).toMatchObject([[{ id: 'a' }], 9, true])
  expect([outbox.take(9), outbox.dueMs]).toMatchObject([[{ id: 'b' }], Infinity])
})

test.each([
  [0, { number: 1, outcome: 'retrying', retryAtMs: 600 }],
  [1, { number: 2, outcome: 'retrying', retryAtMs: 1100 }],
  [2, { number: 3, outcome: 'lost' }],
])('a failure after %i tries', (triesMade, expected) => {
  const { outbox, writes } = outboxOf()
  outbox.finish(letter('a', { triesMade }), { messages: [{ sequences: [1], result: { failure } }], jitter: 0 }, 100)
  expect(writes()).toEqual([{ letterId: 'a', queueArn: 'q', sequences: [1], ...failure, ...expected }])
})

test('a fault of ours uses no try', () => {
  const { outbox, writes } = outboxOf(letter('a'))
  outbox.finish(outbox.take(0)[0], undefined, 0)
  expect([writes(), outbox.take(0)]).toEqual([[], [letter('a')]])
})

test('a letter that has waited a day is lost unsent', () => {
  const { outbox, writes } = outboxOf(letter('old'), letter('newer', { endedMs: 1 }))
  expect(outbox.take(DAY)).toMatchObject([{ id: 'newer' }])
  expect(writes()).toMatchObject([
    { letterId: 'old', outcome: 'lost', code: 'THROTTLING', message: expect.stringContaining('waited a day') },
  ])
})

test('a letter that reaches its queue is written', () => {
  const { outbox, writes } = outboxOf()
  outbox.finish(letter('a'), { messages: [{ sequences: [1], result: { targetRequestId: 'r' } }], jitter: 0 }, 100)
  expect(writes()).toEqual([
    { letterId: 'a', queueArn: 'q', sequences: [1], number: 1, outcome: 'written', targetRequestId: 'r' },
  ])
})

test('only so many are written at once, even if others have come to the front', () => {
  const letters = Array.from({ length: 100 }, (_, id) => letter(id))
  const outbox = new Outbox({ next: (limit) => letters.slice(0, limit) }, { witnessedSince: () => 0 }, undefined)
  expect(outbox.take(0).length).toBeLessThan(100)
  letters.reverse()
  outbox.expectLetters()
  expect(outbox.take(0)).toEqual([])
  outbox.release(0)
  expect(outbox.take(0)).toMatchObject([{ id: 99 }])
})

test('the letters are not read again until one is due or expected', () => {
  let reads = 0
  const outbox = new Outbox({ next: () => (reads++, []) }, undefined, undefined)
  for (const nowMs of [0, 1, 2]) outbox.take(nowMs)
  expect(reads).toBe(1)
})
