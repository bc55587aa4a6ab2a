// The questions that the console's views are made of.
import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { BILLING, startAccounts } from '../api/accounts-fixtures.js'
import { dataFilter, DAY, HOUR, jsonata, MINUTE, numbers, rawEntry, SECOND, startScene } from '../../support/scene.js'

const NO_RETRIES = { RetryPolicy: { MaxRetryAttempts: 0 } }
const orders = (count, from = 0) => numbers(count, from).map((n) => ({ n }))
const iso = (timeMs) => new Date(timeMs).toISOString()

test('the overview puts trouble first, and a redrive or a chosen skip is no trouble', async () => {
  const scene = await startScene()
  const [down, gone] = [await scene.destination('down', '/down'), await scene.destination('gone', '/gone')]
  scene.answer = ({ path }) => (path === '/down' ? 503 : 200)
  await scene.subscribe({ Name: 'a-healthy' })
  const paused = await scene.subscribe({ Name: 'b-paused', State: 'STOPPED' })
  await scene.subscribe({ Name: 'c-behind', target: await scene.destination('slow', '/slow', 1) })
  await scene.subscribe({ Name: 'd-retrying', target: down, RetryPolicy: { MaxRetryAttempts: 100 } })
  await scene.subscribe({ Name: 'e-blocked', target: gone, FilterConfiguration: dataFilter({ n: [-1] }) })
  await scene.subscribe({ Name: 'f-failing', target: down, ...NO_RETRIES })
  await scene.classic.deleteApiDestination({ Name: 'gone' })
  await scene.publish(...orders(100))
  await scene.clock.advance(70 * SECOND)

  const overview = await scene.inspector.overview({})
  expect(overview.subscribers.map(({ name, health }) => `${name} ${health}`)).toEqual(
    ['f-failing', 'e-blocked', 'd-retrying', 'c-behind', 'b-paused', 'a-healthy'].map(
      (name) => `orders/${name} ${name.slice(2)}`,
    ),
  )
  expect(overview.subscribers[0]).toMatchObject({
    total: { matched: 100, delivered: 0, failedAttempts: 100, lost: 100 },
  })
  expect(overview.subscribers[0].recent.reduce((sum, { lost }) => sum + lost, 0)).toBe(100)
  expect(overview.buses).toMatchObject([
    { name: 'orders', subscribers: 6, health: 'failing', backlog: overview.backlog },
  ])
  expect(await scene.inspector.overview({ contains: 'ING', limit: 1 })).toMatchObject({
    subscribers: [{ name: 'orders/f-failing' }],
    moreSubscribers: 1,
    healths: overview.healths,
  })

  scene.answer = () => 200
  await scene.inspector.redrive({ subscriber: 'f-failing' })
  await paused.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await scene.clock.advance(10 * MINUTE)
  expect((await scene.inspector.overview({})).healths).toEqual({ blocked: 1, healthy: 5 })
})

test("the overview tells another account's bus from one that was never published to", async () => {
  const { orders, billing, share, EventBusArn } = await startAccounts()
  await share(BILLING, 'SubscribeOnly')
  await orders.v2.putRawEvents({ EventBusArn, Entries: [rawEntry({ n: 1 })] })
  const [[own], [shared]] = await Promise.all(
    [orders, billing].map(async ({ inspector }) => (await inspector.overview({})).buses),
  )
  expect([own.foreign, own.lastPublishedAt]).toEqual([undefined, expect.any(String)])
  expect([shared.foreign, shared.lastPublishedAt]).toEqual([true, undefined])
})

test('activity puts each outcome in its interval, counts no redrive as a match, and says what has aged out', async () => {
  const scene = await startScene()
  const startMs = scene.clock.nowMs()
  await scene.subscribe({ Name: 'review', FilterConfiguration: dataFilter({ n: [0, 1, 2] }), ...NO_RETRIES })
  await scene.publish(...orders(5))
  await scene.clock.advance(HOUR)
  scene.answer = () => 503
  await scene.publish(...orders(2))
  await scene.clock.advance(30 * MINUTE)
  scene.answer = () => 200
  await scene.inspector.redrive({ subscriber: 'review' })
  await scene.settle()

  const { since, stepMs, intervals, total } = await scene.inspector.activity({ subscriber: 'review' })
  expect([since, stepMs, intervals.length]).toEqual([iso(startMs), MINUTE, 91])
  expect(
    intervals.flatMap((interval, minute) => (Object.values(interval).some(Boolean) ? { minute, ...interval } : [])),
  ).toEqual([
    { minute: 0, matched: 3, delivered: 3, failedAttempts: 0, lost: 0, backlog: 0 },
    { minute: 60, matched: 2, delivered: 0, failedAttempts: 2, lost: 2, backlog: 0 },
    { minute: 90, matched: 0, delivered: 2, failedAttempts: 0, lost: 0, backlog: 0 },
  ])
  expect(total).toEqual({ matched: 5, delivered: 5, failedAttempts: 2, lost: 2 })
  expect((await scene.inspector.activity({ subscriber: 'review', since: '1h', until: '1m' })).total.matched).toBe(2)
  expect((await scene.inspector.activity({ subscriber: 'review', since: '1970-01-01' })).total).toEqual(total)

  await scene.clock.advance(3 * DAY)
  await scene.publish(...orders(1))
  expect(await scene.inspector.activity({ subscriber: 'review', since: '7d' })).toMatchObject({
    total: { matched: 1, delivered: 1, failedAttempts: 0, lost: 0 },
    notes: [expect.stringContaining('aged out')],
  })
})

test('failures are grouped by cause, and each group is what a redrive of it chooses', async () => {
  const scene = await startScene()
  scene.answer = ({ body }) => (Number(body) < 3 ? 429 : 503)
  await scene.subscribe({ Name: 'review', Transformer: jsonata('$abs($events.Data.n)'), ...NO_RETRIES })
  await scene.subscribe({ Name: 'patient', FilterConfiguration: dataFilter({ n: ['x'] }) })
  const published = await scene.publish(...orders(8), { n: 'x' }, { n: 'y' })

  const { groups } = await scene.inspector.failures({})
  expect(groups.map(({ count, verdict, code, subscriber }) => `${count} ${verdict} ${code} ${subscriber}`)).toEqual([
    '5 dropped INVOCATION_DEPENDENCY_INTERNAL orders/review',
    '3 dropped THROTTLING orders/review',
    '2 dropped INPUT_TRANSFORMATION_FAILURE orders/review',
    '1 retrying INVOCATION_DEPENDENCY_INTERNAL orders/patient',
  ])
  expect(groups[1].example).toEqual({ eventId: published[2].EventId, reason: expect.stringContaining('429') })
  for (const { subscriberArn: subscriber, verdict, code, firstAt: since, lastAt: until, count } of groups.slice(0, 3)) {
    const request = { subscriber, ends: [verdict], codes: [code], since, until, dryRun: true }
    expect((await scene.inspector.redrive(request)).selected).toBe(count)
  }
  await scene.clock.advance(MINUTE)
  expect((await scene.inspector.failures({ subscriber: 'review', since: '30s' })).groups).toEqual([])
})

const newest = async (scene, request) => {
  const rows = await collect(scene.inspector.newestEvents({ bus: 'orders', ...request }))
  return { rows: rows.slice(0, -1), ...rows.at(-1).page }
}

test.each([{}, { contains: '1' }, { subscriber: 'odd', verdict: ['filtered-out'] }, { since: '40s', until: '10s' }])(
  'the pages of the newest events are the search %j backwards',
  async (search) => {
    const scene = await startScene()
    await scene.subscribe({ Name: 'odd', FilterConfiguration: dataFilter({ n: [1, 3, 5, 21] }) })
    for (const size of [7, 1, 14, 3, 7, 10]) {
      await scene.publish(...orders(size, size))
      await scene.clock.advance(10 * SECOND)
    }
    const forwards = (await collect(scene.inspector.events({ bus: 'orders', ...search }))).slice(0, -1)
    const backwards = []
    for (let page = {}; backwards.length === 0 || page.older !== undefined;) {
      page = await newest(scene, { ...search, limit: 7, before: page.older })
      backwards.push(...page.rows)
    }
    expect(backwards.map(({ eventId }) => eventId).reverse()).toEqual(forwards.map(({ eventId }) => eventId))
  },
)

test('a tail looks again at what may yet get another verdict, and at nothing else', async () => {
  const scene = await startScene()
  const { update } = await scene.subscribe({ Name: 'review' })
  await scene.publish({ n: 0 })
  await update({ State: 'STOPPED' })
  await scene.publish({ n: 1 })
  const search = { subscriber: 'review', verdict: ['delivered'] }
  const first = await newest(scene, search)
  await update({ State: 'RUNNING' })
  await scene.settle()
  const second = await newest(scene, { ...search, from: first.unsettled })
  expect(second).toMatchObject({ rows: [{ preview: '{"n":1}', verdict: 'delivered' }], events: 1 })
  expect(await newest(scene, { ...search, from: second.unsettled })).toMatchObject({ rows: [], events: 0 })
})

test.each([undefined, 'deliveries', 'server'])(
  'the pages of the newest records are the log of %s backwards',
  async (stream) => {
    const scene = await startScene()
    const { update } = await scene.subscribe()
    for (const n of numbers(6)) {
      await scene.publish({ n })
      await update({ Description: `change ${n}` })
      await scene.clock.advance((n % 2) * SECOND)
    }
    const log = await collect(scene.inspector.log({ stream }))
    const backwards = []
    for (let page = {}; backwards.length === 0 || page.older;) {
      page = await scene.inspector.newestRecords({ stream, limit: 4, before: page.older })
      backwards.push(...page.records)
    }
    expect(backwards.map(({ position }) => position).reverse()).toEqual(log.map(({ position }) => position))
    const [{ stream: name, revision }] = backwards
    expect(await scene.inspector.record({ stream: name, revision })).toEqual({
      ...log.at(-1),
      previous: revision > 0 ? revision - 1 : undefined,
    })
    await expect(scene.inspector.record({ stream: name, revision: revision + 1 })).rejects.toThrow('does not exist')
  },
)

test('names has what was deleted, which the overview does not', async () => {
  const scene = await startScene()
  const { SubscriberArn } = await scene.subscribe({ Name: 'old' })
  await scene.subscribe({ Name: 'new' })
  await scene.v2.deleteSubscriber({ SubscriberArn })
  const named = async (request) => (await collect(scene.inspector.names(request))).map(({ name }) => name)
  expect(await named({ bus: 'orders' })).toEqual(['orders/new', 'orders/old'])
  expect(await named({ besidesOverview: true })).toEqual(['partner', 'hook', 'orders/old'])
  expect(await named({ kinds: ['bus'] })).toEqual(['orders'])
})
