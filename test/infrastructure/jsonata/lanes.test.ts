import { expect, test } from 'vitest'
import { LaneChooser } from '../../../infrastructure/jsonata/lanes.js'

const JOB = { key: 'a', input: '1' }

const setUp = () => {
  const chooser = new LaneChooser(1000)
  const laneAfter = (count: number, tookMs: number, isLarge = false) => {
    for (let n = 0; n < count; n++) chooser.noteEnded(JOB, tookMs, isLarge)
    return chooser.laneOf(JOB)
  }
  return { chooser, laneAfter }
}

test('an expression that is always a little slow is soon known for it, and its neighbour is not', () => {
  const { chooser, laneAfter } = setUp()
  expect(laneAfter(10_000, 0.9)).toBe('quick')
  expect(laneAfter(10, 5)).toBe('quick')
  expect(laneAfter(20, 5)).toBe('slow')
  expect(chooser.laneOf({ key: 'b', input: '1' })).toBe('quick')
})

test('quick evaluations make up for long ones, however many those were', () => {
  const { laneAfter } = setUp()
  expect(laneAfter(1000, 300)).toBe('long')
  expect(laneAfter(20, 0.03)).toBe('slow')
  expect(laneAfter(1000, 0.03)).toBe('quick')
})

test('one large result moves an expression, and twenty small ones in a row move it back', () => {
  const { laneAfter } = setUp()
  expect(laneAfter(1, 0.5, true)).toBe('large')
  expect(laneAfter(19, 0.5)).toBe('large')
  expect(laneAfter(1, 0.5, true)).toBe('large')
  expect(laneAfter(19, 0.5)).toBe('large')
  expect(laneAfter(1, 0.5)).toBe('quick')
})

test('once another input ends, only the one that was stopped stays among the runaways', () => {
  const { chooser, laneAfter } = setUp()
  const bad = { key: 'a', input: 'bad' }
  chooser.noteOverran(bad)
  expect(chooser.laneOf(bad)).toBe('long')
  chooser.noteStopped(bad)
  expect(chooser.laneOf(JOB)).toBe('runaway')
  expect(laneAfter(21, 0.03)).toBe('quick')

  chooser.noteStopped(bad)
  expect([chooser.laneOf(bad), chooser.laneOf(JOB)]).toEqual(['runaway', 'quick'])
})
