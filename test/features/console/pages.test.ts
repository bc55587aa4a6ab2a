// The resource page, the what-if editor, pausing and copied links. These run on the virtual clock, which is far from
// the browser's, so a time that the browser worked out by itself would fail them.
import { expect } from 'vitest'
import { iso } from '../../../projections/queries/context/time.js'
import { BILLING, credentialsOf, startAccounts } from '../api/accounts-fixtures.js'
import { dataFilter, DAY, HOUR, jsonata, MINUTE, numbers, SECOND } from '../../support/scene.js'
import { browserTest as test } from './chromium.js'
import { openView as open, startScene } from './servers.js'

const shownTime = (timeMs) => iso(timeMs).slice(0, -1).replace('T', ' ')

const queryIn = (link) => Object.fromEntries(new URLSearchParams(link.split('?')[1]))

test('what-if compares with what is stored now, and marks a result that no longer holds', async () => {
  const scene = await startScene()
  const { SubscriberArn } = await scene.subscribe({ Name: 'web', FilterConfiguration: dataFilter({ n: [1] }) })
  await scene.publish({ n: 1 }, { n: 2 })
  const page = await open(scene, 'what-if?subscriber=web')
  const mayCopy = () => page.getByRole('button', { name: /^Cop(y request|ied)/ }).isEnabled()
  await page.getByLabel('DATA filter', { exact: true }).fill('{"n":[1,2]}')
  await page.getByLabel('Transformer').selectOption('JSONATA')
  await page.getByLabel('Expression').fill('{% {"m": $events.Data.n} %}')
  await page.press('Try it')
  await page.shows(/Newly matched 1 No longer matched 0 Sent differently 1/)
  await scene.v2.updateSubscriber(JSON.parse(await page.copied('Copy request')))
  await page.shows(/stale. The subscriber has changed/)

  await page.getByLabel('Transformer').selectOption('RAW')
  await page.shows(/stale. The editor has changed/)
  expect(await mayCopy()).toBe(false)
  await page.press('Try it')
  await page.shows(/Newly matched 0 No longer matched 0 Sent differently 2/)
  expect(JSON.parse(await page.copied('Copy request'))).toEqual({ SubscriberArn, Transformer: { Type: 'RAW' } })

  // The editor has not yet seen this update when the trial is run.
  await scene.v2.updateSubscriber({ SubscriberArn, Transformer: jsonata('$events.Data'), FilterConfiguration: {} })
  await page.press('Try it')
  await page.shows(/No longer matched 0 Sent differently 0.*"FilterConfiguration"/)
  await page.getByLabel('Since').fill('1h')
  await page.shows(/stale. The editor has changed/)
})

test('a resume counts history, shows warnings, and reports what the server did', async () => {
  const scene = await startScene()
  await scene.publish(...numbers(10))
  await scene.clock.advance(SECOND)
  const web = await scene.subscribe({
    Name: 'web',
    State: 'STOPPED',
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'HORIZON' },
  })
  await scene.publish(...numbers(5))
  const page = await open(scene, 'resource?name=web')
  await page.press('Resume…')
  await page.shows(/Delivers 5 waiting events and the history that it has yet to replay/)
  await page.press('Resume')
  await page.shows(/Resumed orders\/web, with 5 waiting events and the history/)
  await page.press('Close')
  await scene.settle()
  expect(scene.requests).toHaveLength(15)

  await page.press('Pause…')
  await page.shows(/An event waits for up to 1 day/)
  await page.press('Pause')
  await page.shows(/Paused orders\/web. Its events wait/)
  await scene.publish(...numbers(3))
  await scene.classic.deauthorizeConnection({ Name: 'partner' })
  await page.press('Close')
  await page.press('Resume…')
  await page.shows(/Delivers 3 waiting events, and then new ones.*UpdateConnection/)
  await web.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await page.press('Resume')
  await page.shows(/was already running. It was resumed by tester.*skipping its backlog.*UpdateConnection.*Close/)
  expect(await page.locator('dialog .good').count()).toBe(0)
  await page.press('Close')
  await page.shows(/Resumed, skipping its backlog.*Resumed with its backlog.*were not verified/, 'History')
})

test('a pause under a propagation delay says until when events are still sent', async () => {
  const scene = await startScene({ settings: { propagationDelayMs: MINUTE } })
  await scene.subscribe({ Name: 'web' })
  const page = await open(scene, 'resource?name=web')
  await page.press('Pause…')
  await page.shows(/propagation delay of 1 min. Events are still sent until then/)
  await page.press('Pause')
  await page.shows(`Paused orders/web. That takes effect at ${iso(scene.clock.nowMs() + MINUTE)}`)
})

test('a copied link has ARNs and absolute times, and outlives the name', async () => {
  const scene = await startScene({ retentionDays: 30 })
  const { EventBusArn: bus } = scene
  const { SubscriberArn: subscriber } = await scene.subscribe({ Name: 'web', Description: 'The first' })
  const [{ EventId: id }] = await scene.publish({ n: 'early' })
  await scene.clock.advance(2 * HOUR)
  const ago = (spanMs) => iso(scene.clock.nowMs() - spanMs)
  const page = await open(scene, 'overview')
  const links = []
  for (const [view, words, query] of [
    ['resource?name=web&at=1h', /stood at.*The first/, { name: subscriber, at: ago(HOUR) }],
    ['events?bus=orders&subscriber=web', /early/, { bus, subscriber, until: ago(0) }],
    ['resource?name=web', /The first/, { name: subscriber, at: ago(0) }],
    ['failures?subscriber=web&since=1h', /No failures/, { subscriber, since: ago(HOUR), until: ago(0) }],
    [
      'what-if?subscriber=web&type=WITH_METADATA',
      /Sent differently 1/,
      { subscriber, type: 'WITH_METADATA', until: ago(0) },
    ],
    [`event?id=${id}&subscriber=web`, /Delivered/, { id, subscriber }],
    ['ledger', /SubscriberCreated/, { before: expect.any(String) }],
  ]) {
    await page.go(view)
    await page.shows(words)
    await page
      .getByRole('banner')
      .getByRole('button', { name: /^Cop(y link|ied)$/ })
      .click()
    links.push([await page.evaluate(() => navigator.clipboard.readText()), words])
    expect(queryIn(links.at(-1)[0])).toEqual(query)
  }
  await page.go(`failures?subscriber=${subscriber}`)
  await page.shows(/Subscriber All orders\/web Since/)

  await scene.clock.advance(7 * DAY)
  await scene.v2.deleteSubscriber({ SubscriberArn: subscriber })
  await scene.clock.advance(SECOND)
  await scene.subscribe({ Name: 'web', Description: 'The second' })
  await scene.publish({ n: 'tardy' })
  // A link from the address bar has the name, which means whatever had it at that time.
  const typed = [links[0][0].replace(subscriber, 'web'), /stood at.*It was deleted at.*The first/]
  for (const [link, words] of [...links.filter(([each]) => !each.includes('what-if')), typed]) {
    await page.goto(link)
    await page.shows(words)
    expect(await page.content(), link).not.toMatch(/The second|tardy|SubscriberDeleted/)
  }
})

test('the whole page shows one moment, and a filter change frees after 24 hours', async () => {
  const scene = await startScene({ retentionDays: 3 })
  const { update } = await scene.subscribe({ Name: 'web' })
  const startMs = scene.clock.nowMs()
  for (const n of [1, 2, 3]) {
    await scene.clock.advance(HOUR)
    await update({ FilterConfiguration: dataFilter({ n: [n] }) })
    await scene.publish({ n })
  }
  await update({ State: 'STOPPED' })
  const page = await open(scene, 'resource?name=web')
  await page.shows(`the present, ${shownTime(startMs + 3 * HOUR)}`, 'Moment')
  await page.shows(`3 of 24 used next frees in 22 h, at ${shownTime(startMs + 25 * HOUR).slice(0, 19)}`)

  await page.getByLabel('As of', { exact: true }).fill('90m')
  await page.keyboard.press('Enter')
  const then =
    /orders\/web Running.*Backlog 0.*Delivered in all 1 .*1 of 24 used.*Matched 1 Delivered 1 .*filter version 2/
  await page.shows(then)
  await page.waitForURL((url) => queryIn(url.hash).at === iso(startMs + 90 * MINUTE))
  await scene.clock.advance(HOUR)
  await update({ Description: 'Afterwards' })
  await page.shows(/Description Later/, 'History')
  await page.shows(then)
  await page.shows(`stood at ${shownTime(startMs + 90 * MINUTE)}`, 'Moment')

  await page.go('resource?name=web&at=soon')
  await page.shows(/As of.*soon.*History/)
  await page.go(`resource?name=web&at=${iso(startMs - SECOND)}`)
  await page.shows(/did not exist at.*History/)
  await page.shows(/a bar, from [^,]*, counted over the whole chart and not until the chosen time/, 'Deliveries')
  await scene.clock.advance(21 * HOUR - 1)
  await page.follow('Now', 'Moment')
  await page.shows(/3 of 24 used next frees in 1 ms/)
  await scene.clock.advance(1)
  await page.shows(/2 of 24 used next frees in 1 h/)
  expect(queryIn(await page.copied('Copy link')).at).toBe(iso(startMs + 25 * HOUR))
})

test("a failing subscriber's page has the overview's status and reason", async () => {
  const scene = await startScene()
  await scene.subscribe({ Name: 'web' })
  scene.answer = () => 400
  await scene.publish({})
  await scene.clock.advance(MINUTE)
  const [{ troubles }] = (await scene.inspector.overview({})).subscribers
  const page = await open(scene, 'resource?name=web')
  await page.shows(/orders\/web Failing/)
  await page.shows(troubles[0].message)
  await page.go('resource?name=web&at=30s')
  await page.shows(/Its status now is Failing/, 'Moment')
  expect(await page.locator('.heading .good').count()).toBe(0)
})

test("a guest's link to a shared bus leads to its events", async () => {
  const accounts = await startAccounts()
  await accounts.share(BILLING, 'SubscribeOnly')
  const page = await open(accounts, 'overview', 'sign-in')
  await page.getByLabel('Access key id').fill('billing')
  await page.getByLabel('Secret').fill(credentialsOf('billing').secretAccessKey)
  await page.press('Sign in')
  await page.follow(/^shop$/, 'Buses')
  await page.shows(/shop Shared.*belongs to account 111111111111, which alone/)
  expect(await page.getByRole('alert').count()).toBe(0)
  await page.follow('Events')
  await page.shows(/No retained events/)
})
