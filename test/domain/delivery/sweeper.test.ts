import { expect, test } from 'vitest'
import { Sweeper } from '../../../domain/delivery/dispatcher/sweeper.js'
import { PrefetchBuffer } from '../../../domain/delivery/dispatcher/prefetch-buffer.js'
import { DAY, MINUTE, numbers, START_MS } from './usual.js'

const MANY = 2500

/** `open` lists the backlog's sequence numbers. An end leaves it there, as if it were not yet recorded. */
const sweeperOf = (open, mustEnd, skipsBeforeSequence = 0) => {
  const [ended, read] = [[], []]
  const backlog = {
    erased: () => [],
    oldest(limit, from = 0) {
      const page = open.filter((sequence) => sequence >= from).slice(0, limit)
      read.push(page.length)
      return page.map((sequence) => ({ sequence, ingestedMs: START_MS - 90_000 }))
    },
  }
  const eligibility = {
    progress: { skipsBeforeSequence },
    forcedEndOf: ({ sequence }) => (mustEnd(sequence) ? { end: 'skipped' } : undefined),
    retainedFromMs: (nowMs) => nowMs - DAY,
    retainedForMs: (ingestedMs, nowMs) => DAY - (nowMs - ingestedMs),
  }
  const buffer = new PrefetchBuffer(backlog)
  const sweeper = new Sweeper(eligibility, backlog, buffer, ({ sequence }) => ended.push(sequence))
  /** What one sweep ends, how many deliveries it reads, and how long it then rests. */
  const sweep = (nowMs = START_MS) => {
    sweeper.sweep(nowMs)
    const readCount = read.splice(0).reduce((sum, count) => sum + count, 0)
    return { ended: ended.splice(0), readCount, restsMs: Math.max(0, sweeper.dueMs - nowMs) }
  }
  return { sweeper, buffer, sweep }
}

test('it looks only at the oldest if that is sound, and rests until the minute after it expires', () => {
  const { sweeper, sweep } = sweeperOf([1, 2, 3], () => false)
  expect(sweep()).toEqual({ ended: [], readCount: 1, restsMs: DAY - MINUTE })
  expect([sweep(sweeper.dueMs - 1).readCount, sweep(sweeper.dueMs).readCount]).toEqual([0, 1])
})

test('with nothing open it rests for a whole retention period, or until something changes', () => {
  const open = []
  const { sweeper, sweep } = sweeperOf(open, () => true)
  expect(sweep().restsMs).toBe(DAY + MINUTE)
  open.push(1)
  sweeper.startOver()
  expect(sweep().ended).toEqual([1])
})

test('it ends what must end and nothing else holds, and looks again in a minute', () => {
  const { buffer, sweep } = sweeperOf([1, 2, 3, 4], (sequence) => sequence < 4)
  buffer.takeOutOfTurn([{ sequence: 2 }])
  expect(sweep()).toMatchObject({ ended: [1, 3], restsMs: MINUTE })
})

test('it finds skipped deliveries behind a redriven one, and searches once for each resume', () => {
  const { sweeper, buffer, sweep } = sweeperOf([1, 2], (sequence) => sequence === 2, 3)
  expect(sweep().ended).toEqual([2])
  buffer.release(2)
  sweeper.startOver()
  expect(sweep()).toMatchObject({ ended: [], readCount: 1 })
  sweeper.expectSkipped()
  sweeper.startOver()
  expect(sweep().ended).toEqual([2])
})

test('it does not search among events that came after the resume', () => {
  expect(sweeperOf([3, 4], () => false, 3).sweep().readCount).toBe(1)
})

test('a long backlog is ended a page at a time, with no rest between', () => {
  const { sweep } = sweeperOf(numbers(MANY), () => true)
  const [first, second] = [sweep(), sweep()]
  expect([first.restsMs, second.restsMs]).toEqual([0, MINUTE])
  expect([...first.ended, ...second.ended].join()).toBe(numbers(MANY).join())
  expect(second.readCount).toBe(1 + second.ended.length)
})

test('a page with nothing to end is followed by the next at once, by a timer', () => {
  const { sweep } = sweeperOf(numbers(MANY), (sequence) => sequence === MANY - 1, MANY)
  expect(sweep()).toMatchObject({ ended: [], restsMs: 1 })
  expect(sweep(START_MS + 1).ended).toEqual([MANY - 1])
})
