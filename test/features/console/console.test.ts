// The built console, in Chromium, against real servers and the built command.
import { once } from 'node:events'
import { readdirSync, writeFileSync } from 'node:fs'
import { createServer, get } from 'node:http'
import { join } from 'node:path'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { expect, onTestFinished } from 'vitest'
import { CARELESS } from '../../../infrastructure/cli/demo/story.js'
import { run, scratchFolder, serve, start } from '../../e2e/processes.js'
import { numbers, rawEntry, ROLE } from '../../support/scene.js'
import { clientConfig } from '../../support/test-bus.js'
import { blankPage, browserTest as test, openConsole } from './chromium.js'
import { startBus, startShop } from './servers.js'

test("the demo's incident is followed from the overview to a redrive", async () => {
  const { endpoint, order, update, v2, received } = await startShop()
  await order({ id: 'A-1', total: 250 })
  const page = await openConsole(endpoint)
  await page.shows(/Healthy orders\/review 0 0 1 0/, 'Subscribers')

  await update(CARELESS)
  await order({ id: 'A-7', total: 450, coupon: null })
  await page.shows(/Failing orders\/review 1 event ended undelivered/, 'Subscribers')

  await page.follow('orders/review')
  await page.shows(/Matched 2 Delivered 1 Failed attempts 1/, 'Deliveries')
  expect(await page.getByRole('meter').getAttribute('aria-valuemax')).toBe('24')
  await page.follow('Created', 'History')
  await page.shows(/3 fields changed between then and now.*MaxRetryAttempts 185/, 'Configuration')
  await page.follow('Change 2: ledgerbus-cli updated', 'Deliveries')
  await page.shows(/Caller ledgerbus-cli.*MaxEventAgeInSeconds Silent reset 86400 300/, 'The last change')
  await page.shows(/MaxRetryAttempts 0/, 'Every field')

  const link = await page.copied('Copy link')
  await page.goto('about:blank')
  await page.goto(link)
  await page.shows(/Silent reset 86400 300/, 'The last change')

  await page.follow('Failures')
  await page.shows(/^1 Dropped INPUT_TRANSFORMATION_FAILURE for orders\/review.*"uppercase"/, 'Causes')
  await page.follow('Latest event')
  await page.shows(/The target was not called.*\$uppercase/, 'Request')

  await page.follow('What-if')
  await page.getByLabel('Expression').fill('{% {"review": $events.Data.id, "coupon": $events.Data.coupon} %}')
  await page.press('Try it')
  await page.shows(/"A-7"/, 'No longer failing')
  await v2.updateSubscriber(JSON.parse(await page.copied('Copy request')))

  await page.tab('Failures')
  await page.press('Redrive…')
  await page.shows(/1 event would be sent to orders\/review again/)
  expect(received()).toEqual(['A-1'])
  await page.press('Redrive 1 event')
  await page.shows(/1 event will be delivered/)
  await page.press('Close')
  await page.shows(/No failures/)
  await page.tab('Overview')
  await page.shows(/Healthy orders\/review 0 0 2 1/, 'Subscribers')
  await page.getByRole('searchbox').fill('none')
  await page.shows(/No subscriber has that/)
  await page.tab('Overview')
  await page.shows(/orders\/review/, 'Subscribers')
  expect(await page.getByRole('searchbox').inputValue()).toBe('')
  expect(received()).toEqual(['A-1', 'A-7'])
})

test('events are paged, searched and followed, also by keyboard, and payloads stay text', async () => {
  const { endpoint, put, order, v2, EventBusArn } = await startShop()
  const markup = '<img src=x onerror=alert(1)><script>alert(2)</script>'
  const [huge, binary] = await put(
    rawEntry({ rows: numbers(50_000), total: 3 }),
    { Data: Buffer.from([0xff, 0xfe, 0]), SystemMetadata: { ContentType: 'application/octet-stream' } },
    rawEntry(`{"id":18446744073709551615,"total":40.10,"note":${JSON.stringify(`${markup}\u202e`)}}`),
    ...numbers(50).map((id) => rawEntry({ id, total: id === 20 ? 500 : 1 })),
  )
  const page = await openConsole(`${endpoint}/console/#/events`)
  await page.shows(/"id":49,.*"id":0,.*Showing the newest 50 found/)
  await page.follow('Older')
  await page.shows(/18446744073709551615.*Not text.*Showing the oldest 3 found/)

  await page.keyboard.press('/')
  await page.keyboard.type('onerror')
  await page.keyboard.press('Enter')
  await page.shows(/Found 1 among 53 events/)
  await page.keyboard.press('j')
  await page.keyboard.press('Enter')
  await page.shows(`"id": 18446744073709551615, "total": 40.10, "note": "${markup}\\u202e"`, "The event's DATA")
  const marked = (region) => page.within(region).locator('mark').allInnerTexts()
  expect(await marked('DATA pattern')).toEqual(['"total": [{"numeric": [">=", 100]}]'])
  expect(await marked("The event's DATA")).toEqual(['"total": 40.10,'])
  expect(await page.locator('main img, main script').count()).toBe(0)

  await page.goto(`${endpoint}/console/#/event?id=${huge.EventId}`)
  await page.shows(/49,998 more lines Show all \], "total": 3/, "The event's DATA")
  await page.goto(`${endpoint}/console/#/event?id=${binary.EventId}`)
  await page.shows(/In Base64: \/\/4A/)

  await page.tab('Events')
  await page.getByLabel('Pattern').fill('{"total": 1}')
  await page.press('Search')
  await page.shows(/The pattern cannot be used/)
  await page.getByLabel('Pattern').fill('{"total": [{"numeric": [">", 10]}]}')
  await page.press('Search')
  await page.shows(/Found 2 among/)
  await page.getByLabel('Subscriber').selectOption('orders/review')
  await page.getByLabel('Verdict').selectOption('delivered')
  await page.shows(/Found 1 among/)
  await page.press('Live tail')
  await page.shows(/"id":20,.*as they arrive/)
  await order({ id: 'late', total: 700 })
  await page.shows(/Event \S+ \S+ Delivered {"id":"late".* Delivered {"id":20,\S+ \d+ \S+ The newest/, 'Events found')

  const { EventBusArn: TargetArn } = await v2.createEventBus({ Name: 'archive' })
  await v2.createSubscriber({ Name: 'relay', EventBusArn, InvokeConfiguration: { TargetArn, RoleArn: ROLE } })
  const [{ EventId }] = await put(rawEntry({ id: 'hop' }))
  await page.goto(`${endpoint}/console/#/event?id=${EventId}&subscriber=relay`)
  await page.follow(/^[\da-f-]{36}$/, 'Response')
  await page.shows(/forwarded from bus orders.*no subscriber to go to/)
  await page.follow(EventId)
  await page.shows(/Delivered/, 'Journey to relay')

  const find = async (text) => {
    await page.keyboard.press('/')
    await page.keyboard.insertText(text)
    await page.keyboard.press('Enter')
  }
  await page.goto(`${endpoint}/console/#/events?bus=orders`)
  // A new view takes the focus, so typing waits until it is drawn.
  await page.shows(/Showing the newest/)
  await find('"hop"')
  await page.shows(/archive {"id":"hop"}.* orders {"id":"hop"}.*Found 2 among 56 events of 2 buses/)
  await put(rawEntry({ id: 'hop', again: true }))
  await page.press('Search')
  await page.shows(/orders {"id":"hop","again":true}/)
  await page.press('Live tail')
  await page.shows(/as they arrive/)
  await put(rawEntry({ id: 'hop', last: 1 }))
  await page.shows(/archive {"id":"hop","last":1}.*orders {"id":"hop","last":1}.*orders {"id":"hop"}/)
  await find('total')
  await page.shows(/Showing the newest 50 found on 2 buses. More on orders$/)
  await page.follow('More on orders')
  await page.shows(/Showing the oldest \d found. No older events fit/)
  await find('18446744073709551615')
  await page.shows(/^Events that contain 18446744073709551615.*orders {"id":18446744073709551615/)
})

test('no view lets a user reorder or hide the text around theirs', async () => {
  const { endpoint, v2 } = await startBus()
  const odd = (text) => `${text}\u202e\u2066`
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders', Description: odd('bus') })
  await expect.poll(async () => (await v2.describeEventBus({ EventBusArn })).State, { timeout: 30_000 }).toBe('ACTIVE')
  const InvokeConfiguration = { TargetArn: 'arn:aws:sqs:us-east-1:000000000000:queue', RoleArn: ROLE }
  const { SubscriberArn } = await v2.createSubscriber({
    Name: 'ship',
    EventBusArn,
    InvokeConfiguration,
    RetryPolicy: { MaxRetryAttempts: 0 },
  })
  const Entries = [{ ...rawEntry({ [odd('key')]: odd('value') }), Metadata: { [odd('name')]: odd('value') } }]
  const [{ EventId }] = (await v2.putRawEvents({ EventBusArn, Entries })).Entries
  const envelope = { Source: odd('source'), DetailType: odd('type'), Detail: '{}', Resources: [odd('resource')] }
  const [enveloped] = (await v2.putEvents({ EventBusArn, Entries: [envelope] })).Entries
  const Filters = [{ Scope: 'DATA', Pattern: JSON.stringify({ [odd('key')]: [odd('value')] }) }]
  await v2.updateSubscriber({ SubscriberArn, Description: odd('words'), FilterConfiguration: { Filters } })
  await v2.createSubscriber({ Name: odd('name'), EventBusArn, InvokeConfiguration }).catch(() => undefined)

  const page = await openConsole(`${endpoint}/console/`)
  for (const [view, words] of [
    ['resource?name=ship', 'words'],
    ['resource?name=orders', 'bus'],
    [`resource?name=${odd('none')}`, 'none'],
    ['events', 'source'],
    [`event?id=${EventId}`, 'name'],
    [`event?id=${enveloped.EventId}`, 'type'],
    ['ledger', "Value 'name"],
    ['record?stream=refusals&revision=0', '"resource": "name'],
  ]) {
    await page.goto(`${endpoint}/console/#/${view}`)
    await page.shows(`${words}\\u202e`)
    expect(await page.content(), view).not.toMatch(/\p{Bidi_Control}/u)
  }
})

test('without access keys, a subscriber of any account is paused as its owner', async () => {
  const { endpoint } = await startBus({ setup: 'memory' })
  const account = '111111111111'
  const v2 = new EventBridgeV2({
    ...clientConfig(endpoint),
    credentials: { accessKeyId: account, secretAccessKey: 'any' },
  })
  onTestFinished(() => v2.destroy())
  const { EventBusArn } = await v2.createEventBus({ Name: 'orders' })
  const InvokeConfiguration = {
    TargetArn: `arn:aws:sqs:us-east-1:${account}:depot`,
    RoleArn: `arn:aws:iam::${account}:role/deliver`,
  }
  await v2.createSubscriber({ Name: 'ship', EventBusArn, InvokeConfiguration })
  const page = await openConsole(`${endpoint}/console/#/resource?name=ship`)
  await page.press('Pause…')
  await page.press('Pause')
  await page.shows(/Paused orders\/ship/)
})

test('a resume at LATEST says what it will skip before it asks, and a lost server is said to be lost', async () => {
  const { endpoint, order, received, stop } = await startShop()
  const page = await openConsole(`${endpoint}/console/#/resource?name=review`)
  await page.press('Pause…')
  await page.press('Pause')
  await page.shows(/Paused orders\/review/)
  await page.keyboard.press('Escape')
  await page.shows(/stopped by ledgerbus-console/)
  for (const id of ['B-1', 'B-2']) await order({ id, total: 500 })

  await page.press('Resume…')
  await page.getByLabel('At LATEST').check()
  await page.press('Skip 2 waiting events and resume')
  await page.press('Close')
  await page.shows(/Healthy.*2 skipped/)
  expect(received()).toEqual([])

  const { x, y, width } = await page.locator('.u-over').boundingBox()
  await page.mouse.move(x + width / 4, y + 50)
  await page.mouse.down()
  await page.mouse.move(x + width / 2, y + 50, { steps: 3 })
  // The address changes before the page asks about the new period, so wait for the answer as well.
  const answered = page.waitForResponse((response) => /"until":"\d/.test(response.request().postData()))
  await page.mouse.up()
  await answered
  await page.waitForURL(/name=review&since=[^&]+&until=[^&]+$/)
  await page.locator('main > [aria-busy=false]').waitFor()

  await stop()
  await page.shows(/does not answer.*Try again.*orders\/review/)
})

const readOnly = async (ledger, options) => {
  const command = start(['console', '--ledger', ledger, '--port', '0'], options)
  const [url] = await command.printed(/http:\S+(?=\n)/)
  return { ...command, url }
}

test('the demo offers the console on its ledger, which fits a phone, and so does an export of it', async () => {
  const [cwd, temporary] = [scratchFolder(), scratchFolder()]
  const [, ledger] = /ledgerbus console --ledger (\S+)\n$/.exec((await run(['demo'], { cwd })).stdout)
  const { url } = await readOnly(ledger, { cwd })
  const page = await openConsole(url, { viewport: { width: 375, height: 700 }, colorScheme: 'dark' })
  const views = {
    overview: /server has been stopped.*Undelivered 1 see failures.*Failing orders\/review/,
    'resource?name=review': /Matched 7 Delivered 6 Failed attempts 3.*Redrove 1 event/,
    'events?subscriber=review': /Filtered out {"id":"A-2"/,
    'event?id=10000000000000000200': /Attempt 1.*503.*Attempt 2.*POST http.*"review": "A-3".*Status 200/,
    'what-if?subscriber=review&DATA={"total":[40]}': /6 events would no longer match/,
    'ledger?stream=subscriber': /consistent with itself.*SubscriberResumed.*SubscriberCreated/,
    'record?stream=server&revision=0': /ServerStarted/,
    'resource?name=reveiw': /Did you mean orders\/review/,
    'resource?name=a\u202eb': /never been a resource 'a\\u202eb'/,
    'what-if?subscriber=review&type=a\u202eb': /would be refused.*'a\\u202eb'/,
    nowhere: /no such view/,
    failures: /1 Dropped CUSTOMER_VALIDATION/,
    'event?i': /link may have been cut short/,
  }
  for (const [view, words] of Object.entries(views)) {
    await page.goto(`${url}#/${view}`)
    await page.shows(words)
    expect([view, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([view, 375])
    expect(await page.getByRole('button', { name: 'Pause' }).count()).toBe(0)
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
  const dark = await background()
  await page.emulateMedia({ colorScheme: 'light' })
  expect(await background()).not.toBe(dark)

  const redrive = await fetch(new URL('/api/redrive', url), { method: 'POST', body: '{"subscriber":"review"}' })
  const update = await fetch(new URL('/service/AWSEventsV2/operation/UpdateSubscriber', url), { method: 'POST' })
  const [renamed] = await once(get(new URL('/api/overview', url), { headers: { host: 'shop.test' } }), 'response')
  expect([redrive.status, update.status, renamed.resume().statusCode]).toEqual([409, 404, 403])

  await run(['export', 'copy.jsonl', '--ledger', ledger], { cwd })
  const exported = await readOnly('copy.jsonl', { cwd, env: { TMPDIR: temporary } })
  await page.open(`${exported.url}#/resource?name=review`)
  await page.shows(/imported copy.*Matched 7 Delivered 6/)
  expect(await exported.stop()).toMatchObject({ status: 0, stderr: '' })
  expect(readdirSync(temporary)).toEqual([])
})

test("another site's page can link to the console, but can neither read, write nor frame it", async () => {
  const { endpoint, v2 } = await startBus({ setup: 'memory' })
  const html = `<a href="${endpoint}/console/#/overview">incident</a><iframe src="${endpoint}/console/"></iframe>`
  const site = createServer((_, response) => response.setHeader('content-type', 'text/html').end(html))
  await once(site.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void site.close().closeAllConnections())
  const page = await blankPage()
  const statuses = []
  page.on('response', (response) => response.url().includes('/api/') && statuses.push(response.status()))
  await page.goto(`http://127.0.0.1:${site.address().port}/`)

  const outcomes = await page.evaluate(async (target) => {
    const outcome = (...request) =>
      fetch(...request).then(
        ({ type }) => type,
        () => 'blocked',
      )
    // {"Name":"x"} in CBOR
    const body = new Uint8Array([0xa1, 0x64, 78, 97, 109, 101, 0x61, 120])
    const headers = { 'smithy-protocol': 'rpc-v2-cbor', 'content-type': 'application/cbor' }
    return [
      await outcome(`${target}/api/redrive`, { method: 'POST', mode: 'no-cors', body: '{"subscriber":"review"}' }),
      await outcome(`${target}/api/overview`),
      await outcome(`${target}/service/AWSEventsV2/operation/CreateEventBus`, { method: 'POST', headers, body }),
    ]
  }, endpoint)
  expect(outcomes).toEqual(['opaque', 'blocked', 'blocked'])
  expect(new Set(statuses)).toEqual(new Set([403]))
  expect((await v2.listEventBuses({})).EventBuses).toEqual([])
  expect(page.frames()[1].url()).not.toContain(endpoint)

  await page.getByRole('link').click()
  await page.getByText('No bus runs here').waitFor()
})

test('with access keys it asks for one, never sends the secret, and keeps to that account', async () => {
  const accessKeys = ['1', '2'].map((digit) => ({
    id: `team-${digit}`,
    secret: `open-sesame-${digit}`,
    account: digit.repeat(12),
  }))
  const config = join(scratchFolder(), 'config.json')
  writeFileSync(
    config,
    JSON.stringify({ accessKeys: [...accessKeys, { ...accessKeys[0], id: 'reader', readOnly: true }] }),
  )
  const { endpoint } = await serve('memory:', ['--config', config])
  for (const { id, secret, account } of accessKeys) {
    const credentials = { accessKeyId: id, secretAccessKey: secret }
    const v2 = new EventBridgeV2({ ...clientConfig(endpoint, 'eu-west-1'), credentials })
    onTestFinished(() => v2.destroy())
    const { EventBusArn } = await v2.createEventBus({ Name: `bus-of-${id}` })
    await expect
      .poll(async () => (await v2.describeEventBus({ EventBusArn })).State, { timeout: 30_000 })
      .toBe('ACTIVE')
    const TargetArn = `arn:aws:events:eu-west-1:${account}:api-destination/none/00000000-0000-4000-8000-000000000000`
    const InvokeConfiguration = { TargetArn, RoleArn: ROLE.replace(/\d{12}/, account) }
    await v2.createSubscriber({ Name: 'audit', EventBusArn, InvokeConfiguration })
  }

  const page = await openConsole(`${endpoint}/console/#/resource?name=audit`)
  const sent = []
  page.on('request', (request) => sent.push(request.url(), request.headers(), request.postDataBuffer()?.toString()))
  // As on a plain-HTTP origin that is not loopback.
  await page.evaluate(() => Object.defineProperty(crypto, 'subtle', { value: undefined }))
  const signIn = async (secret, id = 'team-1') => {
    await page.getByLabel('Access key id').fill(id)
    await page.getByLabel('Secret').fill(secret)
    await page.press('Sign in')
  }
  await signIn('open-sesame-2')
  await page.shows(/not the secret of this access key/)
  await signIn('open-sesame-1')
  await page.press('Pause…')
  await page.press('Pause')
  await page.press('Close')
  await page.shows(/team-1, of account 111111111111, signature verified/)

  for (const [tab, words] of [
    ['Overview', /Blocked bus-of-team-1\/audit/],
    ['Events', /bus-of-team-1.*No retained events/],
    ['Ledger', /SubscriberStopped.*BusCreated/],
  ]) {
    await page.tab(tab)
    await page.shows(words)
    expect(await page.content()).not.toMatch(/team-2|222222222222/)
  }
  await page.press('Verify')
  await page.shows(/operator's access key/)
  const stored = await page.evaluate(() => [{ ...localStorage }, { ...sessionStorage }, document.cookie, location.href])
  expect(JSON.stringify([sent, stored])).toMatch(/Credential=team-1/)
  expect(JSON.stringify([sent, stored])).not.toContain('sesame')
  await page.press('Sign out')
  await page.shows(/Sign in/)

  await signIn('open-sesame-1', 'reader')
  await page.getByText('Read-only', { exact: true }).waitFor()
  await page.tab('Overview')
  await page.follow('audit')
  await page.shows(/team-1, of account 111111111111/)
  expect(await page.getByRole('button', { name: /^(Pause|Resume|Redrive)/ }).count()).toBe(0)
})
