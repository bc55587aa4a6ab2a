import { expect, onTestFinished, test, vi } from 'vitest'
import { Slowness } from '../../../infrastructure/expressions/slowness.js'

const setUp = () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const slowness = new Slowness(1000)
  const isSlowAfter = (count: number, tookMs: number) => {
    for (let n = 0; n < count; n++) slowness.charge('a', tookMs)
    return slowness.isSlow('a')
  }
  return { slowness, isSlowAfter }
}

test('an expression that is always a little slow is soon known for it, and its neighbour is not', () => {
  const { slowness, isSlowAfter } = setUp()
  expect(isSlowAfter(10_000, 0.9)).toBe(false)
  expect(isSlowAfter(10, 5)).toBe(false)
  expect(isSlowAfter(20, 5)).toBe(true)
  expect(slowness.isSlow('b')).toBe(false)
})

test('quick evaluations make up for slow ones, however many those were', () => {
  const { isSlowAfter } = setUp()
  expect(isSlowAfter(1000, 300)).toBe(true)
  expect(isSlowAfter(1000, 0.03)).toBe(false)
})

test('only a minute without slowness makes up for one that had to be stopped', () => {
  const { isSlowAfter } = setUp()
  isSlowAfter(1, Infinity)
  vi.advanceTimersByTime(59_000)
  expect(isSlowAfter(10_000, 0.03)).toBe(true)
  vi.advanceTimersByTime(1000)
  expect(isSlowAfter(1, 0.03)).toBe(false)
})
