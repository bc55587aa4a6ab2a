import { expect, test } from 'vitest'
import { Batcher } from '../../../domain/delivery/dispatcher/batcher.js'

const KIB = 1024
const sized = (bytes, extraBytes = 0) => ({ bytes, extraBytes })
const FAILED = { ...sized(0), failure: { code: 'INPUT_TRANSFORMATION_FAILURE' } }

const batcherOf = (MaxBatchSize, bytesMax = 100, MaxBatchWindowInSeconds = 0) => {
  const putBack = []
  const batcher = new Batcher(bytesMax, ({ delivery }) => putBack.push(delivery.sequence))
  const subscription = { batching: { MaxBatchSize, MaxBatchWindowInSeconds } }
  const add = (sequence, more = {}) =>
    batcher.add({ subscription, delivery: { sequence, filterVersion: 1, ingestedMs: 0, ...more } })
  return { batcher, add, putBack }
}

const going = (batch) => {
  const visited = []
  batch.pack(100, ({ delivery }, prepared) => visited.push(prepared ? [delivery.sequence] : []))
  expect(visited).toHaveLength(batch.entries.length)
  return visited.flat()
}

/** Each row is a group and what was prepared. Gives the places of those that go. */
const packed = (...rows) => {
  const { batcher, add } = batcherOf(rows.length)
  const pendingAttempts = rows.map(([group], sequence) => add(sequence, { group }))
  pendingAttempts.forEach((pending, index) => batcher.setPrepared(pending, rows[index][1]))
  return going(batcher.take())
}

test('a call holds exactly the byte limit, counting what goes with each payload', () => {
  expect(packed(['a', sized(40, 10)], ['b', sized(50)], ['c', sized(1)])).toEqual([0, 1])
  expect(packed(['a', sized(40, 11)], ['b', sized(50)], ['c', sized(1)])).toEqual([0])
})

test('an event over the limit goes if nothing else would reach the target', () => {
  expect(packed(['a', FAILED], ['b', sized(500)], ['c', sized(1)])).toEqual([0, 1])
  expect(packed(['a', sized(0)], ['b', sized(500)])).toEqual([0])
})

test('a failure or a fault holds up the rest of its group, and nothing else', () => {
  const one = sized(1)
  expect(packed(['a', FAILED], ['a', one], ['b', one], [undefined, FAILED], [undefined, one])).toEqual([0, 2, 3, 4])
  expect(packed(['a', undefined], ['a', one], ['b', one])).toEqual([2])
})

test('a call is in publish order, with a redriven event at its place', () => {
  const { batcher, add } = batcherOf(3)
  for (const pending of [add(10), add(1, { redrive: { place: '0000000000000009+' } }), add(9)])
    batcher.setPrepared(pending, sized(1))
  expect(going(batcher.take())).toEqual([9, 1, 10])
})

test('a batch is ready only when it is closed and all prepared', () => {
  const { batcher, add } = batcherOf(5, 100, 2)
  const [later, first] = [add(1, { ingestedMs: 700 }), add(0, { ingestedMs: 500 })]
  batcher.setPrepared(first, sized(1))
  batcher.closeIfDue(2499)
  expect([batcher.closesAtMs, batcher.closedCount]).toEqual([2500, 0])
  batcher.closeIfDue(2500)
  expect([batcher.closesAtMs, batcher.closedCount, batcher.hasReady]).toEqual([Infinity, 1, false])
  batcher.setPrepared(later, sized(1))
  expect([batcher.take().entries.length, batcher.closedCount]).toEqual([2, 0])
})

test('it asks for no more events than are likely to fit', () => {
  const { batcher, add } = batcherOf(500, 256 * KIB)
  batcher.setPrepared(add(0), sized(64 * KIB))
  let count = 1
  while (count < 500 && batcher.wantsMore) add(count++)
  expect(count).toBe(4)
})

test('what is given up goes back at once, or when its preparation ends', () => {
  const { batcher, add, putBack } = batcherOf(2)
  const pendingAttempts = [0, 1, 2].map((sequence) => add(sequence))
  for (const pending of pendingAttempts.slice(0, 2)) batcher.setPrepared(pending, sized(1))
  batcher.putBackAll()
  expect(putBack).toEqual([0, 1])
  batcher.setPrepared(pendingAttempts[2], sized(1))
  expect([putBack, batcher.hasReady, batcher.closedCount]).toEqual([[0, 1, 2], false, 0])
})

test('a call holds one filter version', () => {
  const { batcher, add } = batcherOf(5)
  const batches = [1, 1, 2].map((filterVersion, sequence) => add(sequence, { filterVersion }).batch)
  expect([batches.map(({ entries }) => entries.length), batcher.closedCount]).toEqual([[2, 2, 1], 1])
})

test('a batch closes as soon as it reaches the byte limit', () => {
  const { batcher, add } = batcherOf(5, 100, 2)
  batcher.setPrepared(add(0), sized(99))
  expect(batcher.hasReady).toBe(false)
  batcher.setPrepared(add(1), sized(1))
  expect(batcher.hasReady).toBe(true)
})

test('nothing waits for a window if it is a retry, or if there is no window', () => {
  const closesAtMs = (windowSeconds, more) => {
    const { batcher, add } = batcherOf(5, 100, windowSeconds)
    add(0, { ingestedMs: 500, ...more })
    return batcher.closesAtMs
  }
  expect([closesAtMs(2, {}), closesAtMs(2, { retry: {} }), closesAtMs(0, {})]).toEqual([2500, 0, 0])
})

test('before any size is known, it asks for several events but not for a whole batch', () => {
  const { batcher, add } = batcherOf(500, 256 * KIB)
  let count = 0
  while (count < 500 && batcher.wantsMore) add(count++)
  expect(count).toBeGreaterThan(1)
  expect(count).toBeLessThan(100)
})

test('only the last of each group in the open batch can be followed', () => {
  const { batcher, add } = batcherOf(5)
  const groupTails = () => [...batcher.groupTails].map(({ sequence }) => sequence)
  for (const [sequence, group] of ['a', undefined, 'b', 'a'].entries()) add(sequence, { group })
  batcher.groupTails.clear()
  batcher.expectLongerGroups()
  expect(groupTails()).toEqual([3, 2])
  add(4)
  batcher.expectLongerGroups()
  expect(groupTails()).toEqual([])
})
