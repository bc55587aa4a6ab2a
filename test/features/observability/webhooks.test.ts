import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { ORDERS, startAccounts } from '../api/accounts-fixtures.js'
import { MINUTE_MS, service, startSources, token, webhook } from '../event-sources/fixtures.js'
import { busLabelOf, scrape } from './scrape.js'

test("a webhook's requests are logged, live and from the ledger, and counted under its ARN", async () => {
  const written = []
  const bus = await startAccounts({}, { logSink: async (lines) => void written.push(lines) })
  const secret = 'a-token-that-is-long-enough'
  const Configuration = webhook(token(secret), {
    DeduplicationConfiguration: { DeduplicationType: 'CONTENT_BASED' },
    LogConfiguration: { Level: 'INFO', IncludePayload: 'FULL' },
  })
  const { v2, inspector } = bus.orders
  const created = await v2.createEventSource({ Name: 'hook', EventBusArn: bus.EventBusArn, Configuration })
  const url = bus.endpoint + new URL(created.EventSourceDetails.WebhookDetails.WebhookUrl).pathname
  const followed = collect(inspector.logs({ resource: 'hook', follow: true, limit: 3 }))
  for (const given of [secret, 'wrong', secret])
    await fetch(url, { method: 'POST', headers: { 'x-token': given }, body: '{"n":1}' })

  const records = await followed
  expect(records.map(({ log_level, details }) => [log_level, details.outcome, details.event_detail])).toEqual([
    ['INFO', 'PUBLISHED', '{"n":1}'],
    ['ERROR', 'REJECTED', undefined],
    ['INFO', 'DEDUPLICATED', undefined],
  ])
  await bus.runtime.subscriberLogs.drained()
  expect(written.join('').trim().split('\n').map(JSON.parse)).toEqual(records)
  expect(await collect(inspector.logs({ resource: 'hook', level: 'ERROR' }))).toEqual([records[1]])

  const { of } = await scrape(bus, { authorization: `Basic ${btoa('orders:secret-of-orders')}` })
  expect(of({ EventSource: created.EventSourceArn })).toMatchObject({
    PublishEventsApproximateCallCount: 2,
    PublishEventsEntryCount: 2,
  })
})

test("the rejections that were held back for a deleted webhook are not its successor's", async () => {
  const written = []
  const quotas = { busEventsPerSecond: 1 }
  const bus = await startSources({ quotas }, { logSink: async (lines) => void written.push(lines) })
  const Configuration = webhook(token('sesame'), { LogConfiguration: { Level: 'ERROR' } })
  const first = await bus.create('hook', Configuration)
  for (const status of [200, 429, 429]) expect(await first.status({ 'x-token': 'sesame' })).toBe(status)
  await bus.call('orders', 'DeleteEventSource', first.ref)
  const second = await bus.create('hook', Configuration)
  await bus.clock.advance(MINUTE_MS)
  await bus.runtime.subscriberLogs.drained()

  expect(written.join('')).toContain(first.arn)
  expect(written.join('')).not.toContain(second.arn)
  const { of } = await scrape(bus, { authorization: `Basic ${btoa('orders:secret-of-orders')}` })
  expect(of({ EventSource: second.arn }).PublishEventsApproximateThrottledCallCount).toBe(0)
})

test('a source that is no webhook has no log, and says so', async () => {
  const bus = await startSources()
  await bus.create('s3', service())
  await expect(collect(bus.orders.inspector.logs({ resource: 's3' }))).rejects.toThrow('only a webhook has a log')
})

test("a feed's failures are all counted, entry by entry and however fast they come", async () => {
  const bus = await startSources({ quotas: { busEventsPerSecond: 3, groupUnitsPerSecond: 2 } })
  const { arn } = await bus.create('s3', service())
  const entry = { Source: 'aws.s3', DetailType: 'Object Created', SystemMetadata: { EventGroupId: 'g' } }
  const feed = () => bus.call('operator', 'FeedEventSources', { AccountId: ORDERS, Entries: Array(3).fill(entry) })
  const { FailedEntryCount } = await feed()
  expect([1, 2]).toContain(FailedEntryCount)
  for (let call = 0; call < 30; call++) await feed()
  await bus.clock.advance(1000)

  const { of } = await scrape(bus, { authorization: `Basic ${btoa('orders:secret-of-orders')}` })
  for (const labels of [{ EventSource: arn }, busLabelOf(bus.EventBusArn)])
    expect(of(labels)).toMatchObject({
      PublishEventsApproximateSuccessCallCount: 1,
      PublishEventsApproximateThrottledCallCount: 30,
      PublishEventsEntryCount: 93,
      PublishEventsFailedEntriesCount: 90 + FailedEntryCount,
    })
})
