import { expect, test } from 'vitest'
import { Background } from '../../../infrastructure/runtime/background.js'
import { logInto } from '../../../infrastructure/testing/fakes/ports.js'
import { createVirtualClock } from '../../../infrastructure/testing/fakes/virtual-clock.js'

test('closing waits for what work in hand leads to, and nothing starts afterwards', async () => {
  const clock = createVirtualClock()
  const background = new Background(clock, logInto([]), expect.unreachable)
  const done = []
  const start = (when) => {
    background.retryInBackground(when, async () => done.push(`work ${when}`))
    background.clock.soon(() => done.push(`step ${when}`))
  }
  background.clock.soon(() => start('while closing'))
  await background.close()
  start('once closed')
  await clock.advance(0)
  expect(done).toEqual(['work while closing', 'step while closing'])
})
