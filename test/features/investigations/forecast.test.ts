import { expect, test } from 'vitest'
import { MINUTE, startScene } from '../../support/scene.js'

test('no warning is about retries that are being skipped, or advises a redrive of what was dismissed', async () => {
  const scene = await startScene({ settings: { propagationDelayMs: 5000 } })
  const web = await scene.subscribe({ Name: 'web' })
  const warnings = async () => (await scene.inspector.forecast({ subscriber: 'web' })).warnings
  await scene.clock.advance(MINUTE)
  scene.answer = () => 503
  await scene.publish({})
  await web.update({ State: 'STOPPED' })
  await scene.clock.advance(MINUTE)
  await web.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  expect(await warnings()).toEqual([])

  await scene.clock.advance(MINUTE)
  scene.answer = () => 404
  await scene.publish({})
  expect(await warnings()).toMatchObject([{ message: expect.stringContaining('then redrive') }])
  await scene.inspector.dismiss({ subscriber: 'web' })
  expect(await warnings()).toMatchObject([{ code: 'dropping', message: expect.not.stringContaining('redrive') }])
})
