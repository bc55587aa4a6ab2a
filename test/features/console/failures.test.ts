// The overview and Failures pages, and the redrives and dismissals that start from them.
import { expect } from 'vitest'
import { totalOfAtLeast } from '../../../infrastructure/cli/demo/shop.js'
import { numbers, rawEntry } from '../../support/scene.js'
import { browserTest as test, openConsole } from './chromium.js'
import { startShop } from './servers.js'

const orders = (count, total = 500) => numbers(count).map((id) => rawEntry({ id, total }))

const until = (read) => expect.poll(read, { timeout: 30_000 })

test('skips and drops are counted apart on every page, and are then redriven or dismissed', async () => {
  const { endpoint, put, update, receiver, inspector, v2 } = await startShop()
  const drop = async (...entries) => {
    const before = (await inspector.overview({})).undelivered
    entries.forEach(() => receiver.failOnce(400))
    await put(...entries)
    await until(async () => (await inspector.overview({})).undelivered).toBe(before + entries.length)
  }
  await update({ State: 'STOPPED' })
  await put(...orders(5))
  await update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await drop(...orders(2, 150), ...orders(1, 900))

  const page = await openConsole(`${endpoint}/console/#/resource?name=review`)
  await page.shows(/Undelivered 3 see failures Delivered in all 0 3 failed attempts, 3 dropped, 5 skipped/)
  await page.tab('Overview')
  await page.shows(/Undelivered 3 see failures.*Failing orders\/review 3 events ended undelivered/)
  await page.follow('see failures')
  await page.shows(/Undelivered 3 .* Retrying 0 .* Skipped 5 .* 3 Dropped .* 5 Skipped/)

  const dialog = page.getByRole('dialog')
  const open = (name) => page.getByRole('button', { name }).first().click()
  await update({ State: 'STOPPED', FilterConfiguration: totalOfAtLeast(200) })
  await open('Redrive…')
  await page.shows(/1 event would be sent.*was stopped.*Resume it before.*filters now reject 2 events/)
  await page.press('Redrive 1 event')
  await page.shows(/1 event will be queued for orders\/review, which cannot deliver now.*reject 2 events/)
  await page.press('Close')

  await page.shows(/^2 Dropped/, 'Causes')
  await open('Redrive…')
  await page.shows(/nothing to redrive. The subscriber's filters now reject 2 events/)
  expect(await dialog.getByRole('button', { name: 'Redrive' }).isDisabled()).toBe(true)
  await page.press('Cancel')
  await open('Dismiss…')
  await page.press('Dismiss 2 events')
  await page.shows(/Dismissed 2 events of orders\/review/)
  await page.press('Close')
  await page.shows(/Undelivered 0 .* Skipped 5 .* Ended badly in all 3/)

  await update({ State: 'RUNNING' })
  await until(async () => (await inspector.overview({})).backlog).toBe(0)
  await drop(...orders(1))
  await page.shows(/^1 Dropped/, 'Causes')
  await open('Redrive…')
  await page.shows(/1 event would be sent/)
  await inspector.dismiss({ subscriber: 'review' })
  await page.press('Redrive 1 event')
  expect(await dialog.getByRole('alert').innerText()).toMatch(/^Nothing was redriven/)
  await page.press('Cancel')

  await v2.deleteSubscriber({ SubscriberArn: (await inspector.show({ resource: 'review' })).arn })
  await page.goto(`${endpoint}/console/#/failures?subscriber=review`)
  await page.shows(/^5 Skipped.*was deleted, so nothing can be sent/, 'Causes')
  expect(await page.within('Causes').getByRole('button').allInnerTexts()).toEqual(['Dismiss…'])
})

test('a copied link shows the retries of its period, also once they are over', async () => {
  const { endpoint, put, update, receiver, inspector } = await startShop()
  numbers(1000).forEach(() => receiver.failOnce(503))
  await put(...orders(4))
  const page = await openConsole(`${endpoint}/console/#/failures?since=1h`)
  await page.shows(/^4 Retrying INVOCATION_DEPENDENCY_INTERNAL/, 'Causes')
  const link = await page.copied('Copy link')

  await update({ State: 'STOPPED' })
  await update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await until(async () => (await inspector.overview({})).backlog).toBe(0)
  await page.goto('about:blank')
  await page.goto(link)
  await page.shows(/Retrying 4 at the end of this period .* 4 Retrying INVOCATION_DEPENDENCY_INTERNAL/)
  await page.shows(/Attempt \d+ .*503.* Since then: .* to .* Oldest event/, 'Causes')
})
