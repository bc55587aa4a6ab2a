// One short visit to each kind of server. CONSOLE_TEST_SETUP runs all the console's tests against one of them.
import { describe, expect } from 'vitest'
import { hasPostgres } from '../../support/postgres.js'
import { browserTest as test, openConsole } from './chromium.js'
import { startShop } from './servers.js'

for (const setup of ['postgres', 'tls', 'esdb'])
  describe.skipIf(setup === 'postgres' && !hasPostgres)(setup, () => {
    test('a dropped event is found and redriven', async () => {
      const { endpoint, order, receiver, received } = await startShop({ setup })
      receiver.failOnce(400)
      await order({ id: 'A-1', total: 250 })
      const page = await openConsole(`${endpoint}/console/#/failures`)
      await page.shows(/^1 Dropped/, 'Causes')
      await page.press('Redrive…')
      await page.press('Redrive 1 event')
      await page.press('Close')
      await page.tab('Overview')
      await page.shows(/Healthy orders\/review/, 'Subscribers')
      await expect.poll(received, { timeout: 30_000 }).toEqual(['A-1', 'A-1'])
    })
  })
