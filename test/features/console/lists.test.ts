// The console's lists of events and records, its inputs, and what it says when its server or its ledger fails.
import Database from 'better-sqlite3'
import { join } from 'node:path'
import { afterAll, expect, onTestFinished } from 'vitest'
import { scratchFolder } from '../../e2e/processes.js'
import { held, numbers, rawEntry } from '../../support/scene.js'
import { browserTest as test, closeBrowser, openConsole } from './chromium.js'
import { startBus, startShop } from './servers.js'

afterAll(closeBrowser)

/** The page's timers run as usual, and a test can skip a live view's rest or the wait for a silent server. */
const openWithClock = async (url) => {
  const page = await openConsole(url)
  await page.clock.install()
  await page.reload()
  return page
}

/** Skips one rest after another until the page reads so. */
const showsInTime = async (page, words) => {
  const text = async () => (await page.clock.fastForward(2000), (await page.innerText('body')).replace(/\s+/g, ' '))
  await expect.poll(text, { timeout: 30_000 }).toMatch(words)
}

test('pages end where the matches do, their counts say what they count, and Back keeps the place', async () => {
  const { endpoint, put, v2 } = await startShop()
  await put(rawEntry({ other: 1 }))
  await put(...numbers(100).map((id) => rawEntry({ order: id })))
  const page = await openConsole(`${endpoint}/console/#/events?contains=order`)
  await page.shows(/"order":99.*"order":50}.* Showing the newest 50 found. There are older ones. Older$/)
  await page.follow('Older')
  await page.shows(/"order":49.*"order":0}.* Showing the oldest 50 found. No older events fit. Newest$/)
  expect(await page.evaluate(() => scrollY)).toBe(0)

  const row = page.locator('a.entry').nth(40)
  await row.focus()
  const place = await page.evaluate(() => [scrollY, document.activeElement.href])
  expect(place[0]).toBeGreaterThan(0)
  await page.keyboard.press('Enter')
  await page.shows(/"order": 9\b/)
  await page.goBack()
  await page.shows(/No older events fit/)
  expect(await page.evaluate(() => [scrollY, document.activeElement.href])).toEqual(place)

  await page.goto(`${endpoint}/console/#/events?contains=order&before=1`)
  await page.shows(/^(?!.*No event of).*No older events/)

  const { EventBusArn } = await v2.createEventBus({ Name: 'archive' })
  await expect.poll(async () => (await v2.describeEventBus({ EventBusArn })).State, { timeout: 30_000 }).toBe('ACTIVE')
  await v2.putRawEvents({ EventBusArn, Entries: numbers(10).map((id) => rawEntry({ order: `old-${id}` })) })
  await page.goto(`${endpoint}/console/#/events?contains=order`)
  await page.reload()
  await page.shows(/"old-9".*"order":60}\D+\d+ \S+ Showing the newest 50 found on 2 buses. More on orders$/)
  await page.follow('More on orders')
  await page.shows(/^Published Data Bytes Event \S+ \S+ {"order":59}/, 'Events found')
})

test('what is typed is applied and understood, and a row shows why it was found', async () => {
  const { endpoint, put, v2, EventBusArn } = await startShop()
  const uuid = '3f2b8c1e-5d4a-4b6c-9e7f-0a1b2c3d4e5f'
  const Detail = JSON.stringify({ id: 'A\u200b-7', padding: 'x'.repeat(400), ticket: uuid })
  await v2.putEvents({ EventBusArn, Entries: [{ Source: 'shop', DetailType: 'Order placed', Detail }] })
  const family = '👨‍👩‍👧'
  const [{ EventId }] = await put(rawEntry({ note: family.repeat(3000), rows: numbers(1200), end: 'last' }))
  const page = await openConsole(`${endpoint}/console/#/events`)
  await page.shows(new RegExp(`{"note":"(${family})+… .* shop · Order placed {"id":"A\\\\u200b-7","padding"`))

  await page.getByLabel('Contains').fill(' 5d4a-4b6c ')
  await page.getByLabel('Since').fill(' Yesterday ')
  await page.getByLabel('Subscriber').selectOption('orders/review')
  await page.shows(/Filtered out shop · Order placed …x+","ticket":"3f2b8c1e-5d4a.*Found 1 among 2 events/)
  await page.getByLabel('Since').fill('last week')
  await page.press('Search')
  await page.shows("The value 'last week' of 'since' must be an age such as 2h, a time of day such as 08:30")
  await page.getByLabel('Since').fill('1H')
  await page.press('Live tail')
  await page.shows(/"ticket".*as they arrive/)

  await page.tab('Failures')
  await page.getByLabel('Since').fill('2h ')
  await page.getByLabel('Subscriber').selectOption('orders/review')
  await page.waitForURL(/since=2h(&|$)/)

  await page.getByLabel('Find an event').fill(uuid)
  await page.keyboard.press('Enter')
  await page.shows(/^Events that contain 3f2b8c1e\S+ Published.*"ticket".*Found 1 among 2 events of 1 bus\.$/i)
  await page.goto(`${endpoint}/console/#/event?id=${uuid.replace('3', '4')}`)
  await page.shows(/No event contains it No retained event has the id/)

  await page.goto(`${endpoint}/console/#/event?id=${EventId}`)
  const region = 'The event, as filters see it'
  await page.shows(new RegExp(`"note": "(${family})+ ?… [\\d,]+ more characters.* more lines`), region)
  await page.within(region).getByRole('button', { name: 'Show all' }).first().click()
  await page.shows(`${family.repeat(3000)}", "rows": [ ${numbers(1200).join(', ')} ], "end": "last"`, region)
})

test('a live tail follows a redrive, and says when its server is silent or gone', async () => {
  const { endpoint, order, receiver, inspector, stop } = await startShop()
  receiver.failOnce(400)
  await order({ id: 'A-1', total: 500 })
  const page = await openWithClock(`${endpoint}/console/#/events?subscriber=review&live=true`)
  await showsInTime(page, /Events Live .* Dropped {"id":"A-1"/)
  // Both the redrive and the delivery then fall between two of the tail's questions.
  const { answer, release } = held()
  const asked = held()
  await page.route('**/api/**', async (route) => (asked.release(), await answer, route.continue()))
  onTestFinished(() => page.unrouteAll({ behavior: 'ignoreErrors' }))
  await page.clock.fastForward(10_000)
  await asked.answer
  await showsInTime(page, /does not answer: it has been silent.*Events Not live/)
  await inspector.redrive({ subscriber: 'review' })
  const verdict = async () => (await inspector.explain({ event: '10000000000000000000' })).subscribers[0].verdict
  await expect.poll(verdict, { timeout: 30_000 }).toBe('delivered')
  release()
  await showsInTime(page, /^(?!.*does not answer).*Events Live .* Delivered {"id":"A-1"/)

  // These requests are lost for good, as they are on a connection that has silently died.
  let isLost = true
  await page.route('**/api/**', (route) => isLost || route.continue())
  await page.tab('Failures')
  await showsInTime(page, /The server does not answer. Still waiting/)
  isLost = false
  await page.press('Ask again')
  await page.shows(/No failures/)

  await page.goBack()
  await page.shows(/Events Live .* Delivered/)
  await stop()
  await showsInTime(page, /Events Not live .*does not answer. Check that it is still running/)
})

test('a damaged record is marked wherever it is shown, without verify, and the last record has no Next', async () => {
  const ledger = join(scratchFolder(), 'ledger')
  const { endpoint, put } = await startShop({ setup: 'memory', ledger })
  const [[altered], [sound]] = [await put(rawEntry({ total: 11 })), await put(rawEntry({ total: 22 }))]
  await put(rawEntry({ total: 33 }))
  const db = new Database(join(ledger, 'ledger.db'))
  onTestFinished(() => void db.close())
  const stream = db.prepare("SELECT stream FROM records WHERE type = 'BusEventsPublished'").pluck().get()
  const change = (revision, how) =>
    db.prepare(`UPDATE records SET ${how} WHERE stream = ? AND revision = ?`).run(stream, revision)
  change(0, `payloads = unhex(replace(hex(payloads), hex('11'), hex('99')))`)

  const page = await openConsole(`${endpoint}/console/#/event?id=${altered.EventId}`)
  await page.shows(/Record 0 of .* does not match its hash.*"total": 99/)
  await page.follow('See the record')
  await page.shows(/BusEventsPublished Altered Next .*does not match its hash.*"total": 99/)
  await page.goto(`${endpoint}/console/#/event?id=${sound.EventId}`)
  await page.shows(/^(?!.*its hash).*"total": 22/)

  db.prepare("UPDATE records SET body = body || ' ' WHERE type = 'SubscriberCreated'").run()
  await page.goto(`${endpoint}/console/#/resource?name=review`)
  await page.shows(/Record 0 of .*subscriber-.* does not match its hash.*Created Altered/)
  await page.goto(`${endpoint}/console/#/what-if?subscriber=review`)
  await page.getByLabel('DATA filter', { exact: true }).fill('{"total":[99]}')
  await page.press('Try it')
  await page.shows(/Record 0 of .*events-.* does not match its hash/)
  db.prepare("UPDATE records SET body = rtrim(body) WHERE type = 'SubscriberCreated'").run()

  change(2, 'body = substr(body, 1, 60)')
  await page.tab('Events')
  await page.shows(/Record 2 of .* cannot be read.*\d {"total":22}.* Altered {"total":99}/)
  await page.goto(`${endpoint}/console/#/ledger?stream=${stream}`)
  await page.shows(/Unreadable .* BusEventsPublished events-.* BusEventsPublished Altered/, 'Records')
  await page.shows(/Record 0 of .*hash.*Record 2 of .*hash/i, 'Verification')
  await page.follow('Unreadable', 'Records')
  await page.shows(
    /BusEventsPublished Unreadable Previous in its stream Copy.*Raw text {"version":2,"timeMs":\d+,"cause"/,
  )
})

test('a sign-in that fails says in plain words what is wrong', async () => {
  const accessKeys = [{ id: 'team-1', secret: 'open-sesame-1', account: '111111111111' }]
  const { endpoint } = await startBus({ setup: 'memory', accessKeys })
  const page = await openWithClock(`${endpoint}/console/`)
  const signIn = async (id, secret, words) => {
    await page.getByLabel('Access key id').fill(id)
    await page.getByLabel('Secret').fill(secret)
    await page.press('Sign in')
    await page.shows(words)
  }
  await signIn('team-1', 'wrong', 'That is not the secret of this access key.')
  await signIn('チーム', 'open-sesame-1', /An access key id has only the letters.*such as team-1/)
  await signIn('team-2', 'open-sesame-1', 'This server has no access key with that id.')
  await page.clock.setSystemTime(Date.now() + 3_600_000)
  await signIn('team-1', 'open-sesame-1', "This computer's clock is 60 minutes from the server's.")
  await page.clock.setSystemTime(Date.now())
  await signIn(' team-1 ', 'open-sesame-1', /Overview/)
})

test.for(['what-if', 'events', 'failures'])('%s lists a subscriber once if its link has a short name', async (view) => {
  const { endpoint } = await startShop()
  const page = await openConsole(`${endpoint}/console/#/${view}?subscriber=review`)
  const menu = page.getByLabel('Subscriber', { exact: true })
  await page.shows('orders/review')
  expect((await menu.locator('option').allInnerTexts()).slice(1)).toEqual(['orders/review'])
  expect(await menu.inputValue()).toBe('orders/review')
})
