import { expect, test } from 'vitest'
import { FairQueue } from '../../../infrastructure/jsonata/fair-queue.js'

const COSTS_MS = { heavy: 100, light: 10, late: 10 }
type Key = keyof typeof COSTS_MS

/** Each key always has one item waiting, which it replaces as soon as it is served. */
const serve = (queue: FairQueue<{ key: Key }>, count: number) => {
  const served = { heavy: 0, light: 0, late: 0 }
  for (let n = 0; n < count; n++) {
    const { key } = queue.take(() => false)[0]!
    served[key]++
    queue.charge(key, COSTS_MS[key])
    queue.push({ key })
  }
  return served
}

test('keys get equal time, and one that joins late gets no more than the others', () => {
  const queue = new FairQueue<{ key: Key }>()
  queue.push({ key: 'heavy' })
  queue.push({ key: 'light' })
  expect(serve(queue, 110)).toEqual({ heavy: 10, light: 100, late: 0 })
  queue.push({ key: 'late' })
  expect(serve(queue, 211)).toEqual({ heavy: 10, light: 100, late: 101 })
})

test('items that are put back keep their order', () => {
  const queue = new FairQueue<{ key: string; n: number }>()
  for (const n of [1, 2, 3]) queue.push({ key: 'a', n })
  queue.putBack(queue.take((_, taken) => taken.length < 2))
  expect(queue.take(() => true).map(({ n }) => n)).toEqual([1, 2, 3])
  expect(queue.take(() => true)).toEqual([])
})
