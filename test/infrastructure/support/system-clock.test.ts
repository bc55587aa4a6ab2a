import { afterEach, expect, test, vi } from 'vitest'
import { createSystemClock } from '../../../infrastructure/support/system-clock.js'
import { DAY, held, MINUTE } from '../../support/scene.js'

const START = 1_800_000_000_000

const machine = () => {
  const now = { wall: START, steady: 0 }
  const spend = (ms) => ((now.wall += ms), (now.steady += ms))
  return { now, spend, clock: createSystemClock({ wallMs: () => now.wall, steadyMs: () => now.steady }) }
}

afterEach(() => vi.useRealTimers())

test('when the machine is set back, time runs on a little slowly until they agree', () => {
  const { now, spend, clock } = machine()
  now.wall -= MINUTE
  spend(1000)
  expect(clock.nowMs()).toBe(START + 900)
  spend(10 * MINUTE)
  expect(clock.nowMs()).toBe(now.wall)
})

test('it carries on from a ledger that is ahead of the machine', () => {
  const { spend, clock } = machine()
  clock.notBefore(START + DAY)
  spend(1000)
  expect(clock.nowMs()).toBe(START + DAY + 900)
})

test('a small step forward is followed, and a leap only once it is recorded', async () => {
  const { now, spend, clock } = machine()
  const recording = held()
  const record = vi.fn(() => recording.answer)
  clock.onLeap(record)
  now.wall += 5000
  expect(clock.nowMs()).toBe(START + 5000)
  now.wall += DAY
  expect(clock.nowMs()).toBe(START + 5000)
  spend(10)
  expect(clock.nowMs()).toBe(START + 5010)
  recording.release()
  await recording.answer
  expect(clock.nowMs()).toBe(now.wall)
  expect(record.mock.calls).toEqual([[START + 5000, START + 5000 + DAY]])
})

test('a timer rings neither early nor never when the machine is set back', () => {
  vi.useFakeTimers()
  const { now, spend, clock } = machine()
  const rung = []
  clock.at(START + 900, () => rung.push(clock.nowMs()))
  now.wall -= DAY
  for (let ms = 0; ms < 1010; ms++) {
    spend(1)
    vi.advanceTimersByTime(1)
  }
  expect(rung).toEqual([START + 900])
})
