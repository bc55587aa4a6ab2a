import { expect, test } from 'vitest'
import { PrefetchBuffer } from '../../../domain/delivery/dispatcher/prefetch-buffer.js'
import { numbers, sequencesOf } from './usual.js'

const fits = () => true

/** `retries` are pairs of a sequence number and when it is due. `reads` counts what the buffer asks of the backlog. */
const windowOn = (ready, retries = []) => {
  const reads = { ready: 0, retries: 0, longest: 0 }
  const page = (kind, sequences, limit) => {
    reads[kind]++
    reads.longest = Math.max(reads.longest, Math.min(limit, sequences.length))
    return sequences.slice(0, limit).map((sequence) => ({ sequence }))
  }
  const dueBy = (nowMs) => retries.filter(([, dueMs]) => dueMs <= nowMs).map(([sequence]) => sequence)
  const buffer = new PrefetchBuffer({
    ready: (_, limit) => page('ready', ready, limit),
    lastReady: (below) => ready.map((sequence) => ({ sequence })).findLast(({ sequence }) => sequence < below),
    retriesDue: (nowMs, limit) => page('retries', dueBy(nowMs), limit),
    nextRetryMs: (afterMs) => retries.find(([, dueMs]) => dueMs > afterMs)?.[1] ?? Infinity,
    behind: ({ sequence }) => (sequence < 3 ? { sequence: sequence + 1 } : undefined),
  })
  const takeAll = (nowMs = 0, turn = 'retry') => {
    const taken = []
    for (let next; taken.length < 2000 && (next = buffer.take(Infinity, nowMs, turn, fits));) taken.push(next.sequence)
    return taken
  }
  return { buffer, takeAll, reads }
}

test('on the turn of a retry, those that are due go before first attempts, and each goes once', () => {
  const retries = [7, 5, 6].map((sequence, index) => [sequence, 10 * index])
  const { buffer, takeAll } = windowOn([1, 2], retries)
  expect([takeAll(10), buffer.retryAtMs, buffer.takenCount]).toEqual([[7, 5, 1, 2], 20, 4])
  expect([takeAll(19), takeAll(20), buffer.retryAtMs]).toEqual([[], [6], Infinity])
})

test('a backlog that had no more is not read again until more is expected', () => {
  const [ready, retries] = [[1], []]
  const { buffer, takeAll, reads } = windowOn(ready, retries)
  expect([takeAll(), takeAll(), reads]).toMatchObject([[1], [], { ready: 1, retries: 1 }])
  ready.push(2)
  retries.push([3, 50])
  buffer.expectReady()
  buffer.expectRetry(50)
  buffer.expectRetry(90)
  expect([takeAll(49), takeAll(50)]).toEqual([[2], [3]])
})

test('what was released is offered again once the buffer is emptied', () => {
  const { buffer, takeAll } = windowOn([1, 2], [[3, 0]])
  takeAll()
  buffer.release(1)
  buffer.release(3)
  buffer.forget()
  expect(takeAll()).toEqual([3, 1])
})

test('what is taken out of turn is not offered in its turn, and what is taken already is left alone', () => {
  const { buffer, takeAll } = windowOn([1, 2, 3])
  const first = buffer.take(Infinity, 0, 'retry', fits)
  expect(sequencesOf(buffer.takeOutOfTurn([first, { sequence: 2 }]))).toEqual([2])
  expect(takeAll()).toEqual([3])
})

test('a sweep that finds nothing costs no second reading', () => {
  const { buffer, takeAll, reads } = windowOn([1, 2])
  buffer.takeOutOfTurn([buffer.take(Infinity, 0, 'retry', fits)])
  expect([takeAll(), reads.ready]).toEqual([[2], 1])
})

test('the one behind is taken once, and only if it fits', () => {
  const { buffer } = windowOn([])
  const behind = (sequence, doesFit) => buffer.takeBehind({ sequence }, () => doesFit)?.sequence
  expect([behind(1, false), behind(1, true), behind(1, true), behind(3, true)]).toEqual([
    undefined,
    2,
    undefined,
    undefined,
  ])
})

test('a long backlog is read a page at a time, and all of it is reached', () => {
  const retries = numbers(600).map((sequence) => [sequence, 0])
  const { buffer, takeAll, reads } = windowOn(numbers(600, 600), retries)
  expect(buffer.take(Infinity, 0, 'retry', fits).sequence).toBe(0)
  expect(reads.longest).toBeLessThan(600)
  expect(takeAll()).toEqual(numbers(1199, 1))
  expect(reads.ready + reads.retries).toBeLessThan(12)
})

test('on the turn of a first attempt, retries go only when there is none', () => {
  expect(windowOn([1, 2], [[3, 0]]).takeAll(0, 'oldest')).toEqual([1, 2, 3])
})

test('probes go from the newest downwards, and what a probe took is not offered again after its release', () => {
  const { buffer, takeAll } = windowOn([1, 2, 3, 4, 5])
  const take = (turn) => buffer.take(Infinity, 0, turn, fits).sequence
  expect(['oldest', 'newest', 'newest', 'next-newest'].map(take)).toEqual([1, 5, 4, 3])
  buffer.release(5)
  expect(takeAll()).toEqual([2])
})

test('a delivery that does not fit keeps its place', () => {
  const { buffer, takeAll } = windowOn([1, 2])
  for (const turn of ['oldest', 'newest']) expect(buffer.take(Infinity, 0, turn, () => false)).toBeUndefined()
  expect(takeAll()).toEqual([1, 2])
})
