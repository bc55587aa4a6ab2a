import { expect, test } from 'vitest'
import { DelayLog } from '../../../domain/delivery/dispatcher/waits.js'

test('a cause that keeps returning is one delay, and a brief one is none', () => {
  const log = new DelayLog()
  for (let atMs = 0; atMs < 100_000; atMs += 1000) {
    log.note('preparation', atMs)
    log.note('rate-limit', atMs + 2)
  }
  expect(log.between(0, 100_000)).toEqual([{ cause: 'rate-limit', fromMs: 2, toMs: 100_000 }])
})

test('it stays small, and still covers the delays whose causes it has given up', () => {
  const log = new DelayLog()
  for (let second = 0; second < 100; second++) log.note(second % 2 ? 'memory' : 'turn', 1000 * second)
  const delays = log.between(0, 100_000)
  expect(delays).toHaveLength(8)
  expect(delays[0]).toEqual({ cause: 'backlog', fromMs: 0, toMs: 93_000 })
  expect(delays.at(-1)).toEqual({ cause: 'memory', fromMs: 99_000, toMs: 100_000 })
  expect(log.between(98_500, 99_000)).toEqual([{ cause: 'turn', fromMs: 98_000, toMs: 99_000 }])
})
