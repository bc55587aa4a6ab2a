// Each episode passes, and fails its check once the code that it exercises is switched off.
import { expect, onTestFinished, test, vi } from 'vitest'
import { Dispatcher } from '../../../domain/delivery/dispatcher/dispatcher.js'
import { Throttling } from '../../../domain/delivery/dispatcher/throttling.js'
import { StoreOutages } from '../../../infrastructure/runtime/store-outages.js'
import { createDice } from '../../../infrastructure/testing/simulator/dice.js'
import { outage, refusal, storm } from '../../../infrastructure/testing/simulator/generate.js'
import { play } from '../../../infrastructure/testing/simulator/run.js'

const { note } = Throttling.prototype
const ignoreRetries = () =>
  vi.spyOn(Throttling.prototype, 'note').mockImplementation(function (_, nowMs) {
    note.call(this, { lastRetryMs: 0 }, nowMs)
  })
const { finish } = Dispatcher.prototype
const asOutage = (result) => ({ ...result, failure: result.failure && { code: 'INTERNAL_SERVER_ERROR', message: '' } })
const neverSplit = () =>
  vi.spyOn(Dispatcher.prototype, 'finish').mockImplementation(function (call, finished, nowMs) {
    finish.call(this, call, { ...finished, results: finished.results.map(asOutage) }, nowMs)
  })
const ignoreOutages = () => vi.spyOn(StoreOutages.prototype, 'start').mockReturnValue()

test.each([
  ['retries-cost-no-first-attempt', 1, storm, ignoreRetries],
  ['refused-batches-cost-no-retry', 1, refusal, neverSplit],
  ['store-outages-age-nothing', 1, outage, ignoreOutages],
  ['store-outages-age-nothing', 2, outage, ignoreOutages],
])('%s finds its fault on %i node(s)', async (check, nodes, episode, injectBug) => {
  const stage = { nodes, leaseMs: 5000, storeMs: 0, propagationDelayMs: 0, oauth: false }
  const story = { seed: 1, stage, steps: episode(createDice(1, 'story')) }
  expect((await play(story)).violation).toBeUndefined()
  const spy = injectBug()
  onTestFinished(() => spy.mockRestore())
  expect((await play(story)).violation?.check).toBe(check)
})
