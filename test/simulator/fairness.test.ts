// Each episode passes, and fails its check once the code that it exercises is switched off.
import { expect, onTestFinished, test, vi } from 'vitest'
import { Throttling } from '../../domain/delivery/dispatcher/throttling.js'
import { isSplit } from '../../domain/delivery/split.js'
import { StoreOutages } from '../../infrastructure/runtime/store-outages.js'
import { createDice } from '../../infrastructure/testing/simulator/dice.js'
import { outage, refusal, storm } from '../../infrastructure/testing/simulator/episodes.js'
import { play } from '../../infrastructure/testing/simulator/run.js'

vi.mock('../../domain/delivery/split.js', { spy: true })

const { note } = Throttling.prototype
const ignoreRetries = () =>
  vi.spyOn(Throttling.prototype, 'note').mockImplementation(function (_, nowMs) {
    note.call(this, { lastRetryMs: 0 }, nowMs)
  })
const neverSplit = () => vi.mocked(isSplit).mockReturnValue(false)
const ignoreOutages = () => vi.spyOn(StoreOutages.prototype, 'start').mockReturnValue()

test.each([
  ['retries-cost-no-first-attempt', 1, storm, ignoreRetries],
  ['refused-batches-cost-no-retry', 1, refusal, neverSplit],
  ['store-outages-age-nothing', 1, outage, ignoreOutages],
  ['store-outages-age-nothing', 2, outage, ignoreOutages],
])('%s finds its fault on %i node(s)', async (check, nodes, episode, plantFault) => {
  const stage = { nodes, leaseMs: 5000, storeMs: 0, propagationDelayMs: 0, oauth: false }
  const story = { seed: 1, stage, steps: episode(createDice(1, 'story')) }
  expect((await play(story)).violation).toBeUndefined()
  const spy = plantFault()
  onTestFinished(() => spy.mockRestore())
  expect((await play(story)).violation?.check).toBe(check)
})
