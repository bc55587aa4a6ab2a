import { expect, onTestFinished, test } from 'vitest'
import { dataInWords } from '../../../infrastructure/cli/commands/events.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { DAY, dataFilter, HOUR, MINUTE, numbers, rawEntry, startScene } from '../../support/scene.js'
import { importFromAws } from './seen-on-aws.js'

const searching = async () => {
  const scene = await startScene()
  const search = async (request = {}) => {
    const rows = await collect(scene.inspector.events({ bus: 'orders', ...request }))
    return { ...rows.pop().searched, rows, texts: rows.map(({ data }) => data.text) }
  }
  const follow = (request = {}) => {
    const stop = new AbortController()
    onTestFinished(() => stop.abort())
    const rows = scene.inspector.events({ bus: 'orders', follow: true, ...request }, stop)[Symbol.asyncIterator]()
    return async () => (await rows.next()).value
  }
  return { scene, search, follow }
}

test('a row has what explain needs, and the data as it was published', async () => {
  const { scene, search } = await searching()
  const text = '{ "id": 9007199254740993 }'
  const binary = { Data: Buffer.from([255, 0]), SystemMetadata: { ContentType: 'application/octet-stream' } }
  const [{ EventId, SequenceNumber }] = await scene.publish(rawEntry(text, { EventGroupId: 'g' }), binary)
  const time = new Date(scene.clock.nowMs()).toISOString()
  expect((await search()).rows).toMatchObject([
    { eventId: EventId, sequenceNumber: SequenceNumber, time, group: 'g', data: { text } },
    { data: { base64: '/wA=' } },
  ])
})

test('text is found however JSON spelled it, and in metadata and ids', async () => {
  const { scene, search } = await searching()
  const results = await scene.publish(
    '{"name":"Zo\\u00eb \\ud83d\\ude00","url":"a\\/b"}',
    { body: JSON.stringify({ path: 'C:\\new "x"' }) },
    rawEntry(2, {}, { tenant: 'Acme (EU)' }),
    rawEntry(3, { DeduplicationId: 'ord-77' }),
  )
  const { EventId, SequenceNumber } = results[2]
  const found = async (contains) =>
    (await search({ contains })).rows.map(({ eventId }) => results.findIndex((each) => each.EventId === eventId))
  for (const text of ['zoË 😀', 'a/b']) expect(await found(text)).toEqual([0])
  expect(await found('C:\\new "x"')).toEqual([1])
  for (const text of ['acme (eu)', EventId, SequenceNumber]) expect(await found(text)).toEqual([2])
  expect(await found('ORD-77')).toEqual([3])
  for (const text of ['.*', EventId.slice(0, 5), '1000']) expect(await found(text)).toEqual([])
})

test('pattern, time and group narrow it together', async () => {
  const { scene, search } = await searching()
  await scene.publish({ sku: 'a-1' }, { sku: 'b-1' })
  await scene.clock.advance(2 * HOUR)
  await scene.publish({ sku: 'a-2' }, rawEntry({ sku: 'a-3' }, { EventGroupId: 'g' }))
  const where = '{"sku":[{"wildcard":"a-*"}]}'
  expect(await search({ where })).toMatchObject({ found: 3, events: 4 })
  expect(await search({ where, until: '1h' })).toMatchObject({ texts: ['{"sku":"a-1"}'], events: 2 })
  expect((await search({ where, since: '1h' })).found).toBe(2)
  expect((await search({ where, group: 'g' })).texts).toEqual(['{"sku":"a-3"}'])
  await expect(search({ where: '{"sku":"a"}' })).rejects.toThrow('The pattern cannot be used')
  await expect(search({ since: '1h', until: '2h' })).rejects.toThrow('is later than')
  await expect(search({ bus: 'ordres' })).rejects.toThrow('Did you mean orders?')
})

test('it chooses by the verdict of a subscriber', async () => {
  const { scene, search } = await searching()
  await scene.subscribe({
    Name: 's',
    FilterConfiguration: dataFilter({ n: [1, 2] }),
    RetryPolicy: { MaxRetryAttempts: 0 },
  })
  scene.answer = ({ body }) => (body === '{"n":2}' ? 500 : 200)
  await scene.publish({ n: 1 }, { n: 2 }, { n: 3 })
  const { rows } = await search({ subscriber: 's' })
  expect(rows.map(({ verdict }) => verdict)).toEqual(['delivered', 'dropped', 'filtered-out'])
  expect((await search({ subscriber: 's', verdict: 'dropped,filtered-out' })).texts).toEqual(['{"n":2}', '{"n":3}'])
  await expect(search({ verdict: ['dropped'] })).rejects.toThrow('belongs to a subscriber')
  await scene.v2.createEventBus({ Name: 'other' })
  await expect(search({ bus: 'other', subscriber: 's' })).rejects.toThrow('is not a subscriber of')
})

test('pages give every event once, and the last has no next', async () => {
  const { scene, search } = await searching()
  for (const from of [0, 3]) await scene.publish(...numbers(3, from))
  const first = await search({ limit: 2 })
  const second = await search({ limit: 2, after: first.next })
  const third = await search({ limit: 2, after: second.rows[1].eventId })
  expect([first, second, third].flatMap(({ texts }) => texts)).toEqual(numbers(6).map(String))
  expect([first.events, third.next]).toEqual([2, undefined])
})

test('an empty result says what was searched, and where a missing id went', async () => {
  const { scene, search } = await searching()
  const [{ EventId: contains, SequenceNumber }] = await scene.publish(1)
  await scene.clock.advance(2 * HOUR)
  const [since, until] = [HOUR, 0].map((agoMs) => new Date(scene.clock.nowMs() - agoMs).toISOString())
  expect(await search({ contains, since: '1h' })).toMatchObject({
    summary: `Found none among 0 events published to orders from ${since} to ${until}.`,
    notes: [expect.stringContaining('is outside this search')],
  })
  await scene.clock.advance(DAY)
  await scene.publish(2)
  const agedOutBefore = new Date(scene.clock.nowMs() - DAY).toISOString()
  const { notes, ...window } = await search({ contains })
  expect(window).toMatchObject({ since: agedOutBefore, agedOutBefore, events: 1 })
  expect(notes[0]).toMatch(new RegExp(`${contains}.*aged out`))
  expect((await search({ after: SequenceNumber })).texts).toEqual(['2'])
})

test('a follower starts from now, unless told otherwise', async () => {
  const { scene, follow } = await searching()
  await scene.publish('"old"')
  const [next, fromEarlier] = [follow({ contains: 'o', limit: 1 }), follow({ since: '1h' })]
  expect(await next()).toMatchObject({ searched: { found: 0, following: true } })
  expect([await fromEarlier(), await fromEarlier()]).toMatchObject([{ data: { text: '"old"' } }, { searched: {} }])
  await scene.publish('"new"', '"now"')
  expect([await next(), await next()]).toMatchObject([{ data: { text: '"now"' } }, undefined])
  expect(await fromEarlier()).toMatchObject({ data: { text: '"new"' } })
})

test('a follower waits for the verdict that it was asked about', async () => {
  const { scene, follow } = await searching()
  await scene.subscribe({ Name: 's', RetryPolicy: { MaxRetryAttempts: 2 } })
  scene.answer = ({ body }) => (body === '2' ? 500 : 200)
  const next = follow({ subscriber: 's', verdict: ['dropped'] })
  await next()
  await scene.publish(1, 2)
  await scene.clock.advance(MINUTE)
  expect(await next()).toMatchObject({ data: { text: '2' }, verdict: 'dropped' })
})

test('events imported from AWS are searched by their own times, and paged by id', async () => {
  const { scene, search } = await searching()
  const at = (day) => Date.parse(`2020-01-0${day}`)
  await importFromAws(
    scene,
    [3, 1, 4].map((day) => [at(day), day]),
  )
  const request = { bus: 'prod', since: '2020-01-02', subscriber: 'remote' }
  const { rows, next } = await search({ ...request, limit: 1 })
  expect(rows).toMatchObject([{ eventId: 'aws-0', imported: true, verdict: 'matched' }])
  expect(await search({ ...request, after: next, follow: true })).toMatchObject({ texts: ['4'], following: false })
})

test('each event gets the verdicts of the namesakes that were subscribed to it, as explain does', async () => {
  const { scene, search, follow } = await searching()
  const first = await scene.subscribe({ Name: 's', RetryPolicy: { MaxRetryAttempts: 0 } })
  const next = follow({ subscriber: 's', verdict: ['delivered'] })
  await next()
  scene.answer = () => 500
  await scene.publish(1)
  await scene.v2.deleteSubscriber(first)
  await scene.publish(2)
  scene.answer = () => 200
  const second = await scene.subscribe({ Name: 's' })
  await scene.publish(3)
  expect(await next()).toMatchObject({ data: { text: '3' } })
  const verdicts = async (request) => (await search({ subscriber: 's', ...request })).rows.map(({ verdict }) => verdict)
  expect(await verdicts()).toEqual(['dropped', 'not-subscribed', 'delivered'])
  expect(await verdicts({ subscriber: second.SubscriberArn })).toEqual([
    'not-subscribed',
    'not-subscribed',
    'delivered',
  ])

  await scene.v2.deleteSubscriber(second)
  await scene.subscribe({
    Name: 's',
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'HORIZON' },
  })
  await scene.settle()
  for (const { eventId, verdict } of (await search({ subscriber: 's' })).rows)
    expect((await scene.inspector.explain({ event: eventId, subscriber: 's' })).subscribers[0].verdict).toBe(verdict)
  expect(await verdicts({ verdict: ['dropped'] })).toEqual(['dropped'])
  expect(await verdicts({ verdict: ['delivered'] })).toHaveLength(3)
})

test('it points to an earlier bus of the name for as long as that has events', async () => {
  const { scene, search } = await searching()
  await scene.publish(1)
  await scene.v2.deleteEventBus({ EventBusArn: scene.EventBusArn })
  await scene.settle()
  await scene.v2.createEventBus({ Name: 'orders' })
  expect((await search()).notes).toEqual([expect.stringContaining(`Search it as ${scene.EventBusArn}`)])
  expect((await search({ bus: scene.EventBusArn })).texts).toEqual(['1'])
  await scene.clock.advance(2 * DAY)
  expect((await search()).notes).toEqual([])
})

test('an empty result tells of the duplicates that were suppressed in its window', async () => {
  const { scene, search } = await searching()
  const order = (id) => rawEntry({ id }, { DeduplicationId: 'same' })
  const [{ EventId }] = await scene.publish(order('A-1'))
  await scene.clock.advance(2 * MINUTE)
  await scene.publish(order('A-2'), order('A-3'))
  const notes = [expect.stringMatching(`^2 entries were suppressed.*try ${EventId}.$`)]
  expect(await search({ contains: 'A-2', since: '1m' })).toMatchObject({ found: 0, notes })
  expect((await search({ contains: 'A-2', until: '1m' })).notes).toEqual([])
  expect((await search({ contains: 'A-1' })).notes).toEqual([])
})

test("a later page's count is not given as the total", async () => {
  const { scene, search } = await searching()
  await scene.publish({ a: 1 }, { a: 2 }, { b: 3 })
  const page = (after) => search({ contains: '"a"', limit: 1, after })
  const first = await page()
  expect(first.summary).toBe('Stopped at the limit of 1 event. Later events were not searched.')
  expect((await search({ contains: '"a"', after: first.next })).summary).toMatch(/^Found 1 more among 2 events/)
  expect((await page((await page(first.next)).next)).summary).toMatch(/^Found no more among 1 event/)
})

test('a list shows the detail of a PutEvents event, or the text around the match', async () => {
  const { scene, search } = await searching()
  const Detail = `{\n  "id": 9007199254740993, "pad": "${'x'.repeat(300)}", "name": "Zo\\u00eb"}`
  const entry = { Source: 'shop', DetailType: 'Placed "detail":', Resources: ['till-4'], Detail }
  await scene.v2.putEvents({ EventBusArn: scene.EventBusArn, Entries: [entry] })
  await scene.publish(rawEntry({ n: 1 }, {}, { tenant: 'acme' }))
  expect((await search()).rows.map(dataInWords)).toEqual([`shop · Placed "detail":  ${Detail}`, '{"n":1}'])
  const preview = async (contains) =>
    (await collect(scene.inspector.newestEvents({ bus: 'orders', contains })))[0].preview
  expect(await preview('shop')).toMatch(/^{ "id": 9007199254740993, "pad": "x+…$/)
  expect(await preview('zoë')).toMatch(/^…x+", "name": "Zoë"}$/)
  expect(await preview('till-4')).toMatch(/^….{24}till-4/)
  expect(await preview('acme')).toBe('{"metadata":{"tenant":"acme"}}')
})
