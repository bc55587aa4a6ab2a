import { expect } from 'vitest'
import { dataFilter, SECOND } from '../../support/scene.js'
import { browserTest as test } from './chromium.js'
import { openView as open, startScene } from './servers.js'

test('a what-if is applied, and leads to sending what the old filter missed', async () => {
  const scene = await startScene()
  await scene.subscribe({ Name: 'web', FilterConfiguration: dataFilter({ n: [1] }) })
  await scene.publish({ n: 1 }, { n: 2 })
  const page = await open(scene, 'what-if?subscriber=web&DATA={"n":[1,2]}')
  const press = (name) => page.getByRole('button', { name, exact: true }).click()
  await press('Apply…')
  await press('Apply')
  await page.getByText('Updated orders/web.').waitFor()
  await press('Close')
  await press('Send missed events…')
  await press('Send 1 event')
  await page.getByText('1 missed event will be sent to orders/web.').waitFor()
  await scene.clock.advance(SECOND)
  expect(scene.bodies()).toEqual(['{"n":1}', '{"n":2}'])
})
