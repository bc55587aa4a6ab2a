import { expect } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { rawEntry } from '../../support/scene.js'
import { browserTest as test, openConsole } from './chromium.js'
import { startShop } from './servers.js'

test("a search's events are erased once a reason is given, and each then says so", async () => {
  const { endpoint, put, inspector } = await startShop()
  await put(rawEntry({ who: 'ada', total: 500 }), rawEntry({ who: 'grace', total: 500 }))
  const [{ eventId }] = await collect(inspector.events({ bus: 'orders' }))
  const page = await openConsole(`${endpoint}/console/#/events?bus=orders&contains=%22ada%22`)
  await page.press('Erase…')
  await page.shows(/The contents of 1 event would be erased from orders/)
  expect(await page.getByRole('button', { name: 'Erase 1 event' }).isDisabled()).toBe(true)
  await page.getByLabel('Reason').fill('Request 4711')
  await page.press('Erase 1 event')
  await page.shows(/Erased 1 event\./)
  await page.goto(`${endpoint}/console/#/event?id=${eventId}`)
  await page.shows(/Its contents were erased by ledgerbus-console.*Request 4711.*\[erased\]/)
})
