import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { openLogSink, rotatingFile } from '../../../infrastructure/observability/log-file.js'
import { startCluster } from '../cluster/cluster.js'
import { FAILURES, QUEUE, refusing, startRouted } from '../delivery/routed.js'
import { dataFilter, DAY, held, jsonata, MINUTE, numbers, rawEntry } from '../../support/scene.js'
import { scrape } from './scrape.js'

const INFO = { LogConfiguration: { Level: 'INFO' } }
const retries = (MaxRetryAttempts) => ({ RetryPolicy: { MaxRetryAttempts } })

/** `scene.logOf` also checks that the ledger gives the records that were written live. */
const startLogging = async () => {
  const written = []
  const scene = await startRouted({ logSink: (lines) => scene.sink(lines) })
  return Object.assign(scene, {
    sink: async (lines) => void written.push(...lines.trim().split('\n').map(JSON.parse)),
    async logOf({ SubscriberArn }) {
      await scene.runtime.subscriberLogs.drained()
      const records = await collect(scene.inspector.logs({ resource: SubscriberArn }))
      expect(written.filter(({ resource_arn }) => resource_arn === SubscriberArn)).toEqual(records)
      return records
    },
  })
}

const outline = (records) =>
  records.map(({ message_type, log_level, details: { attempt_count, terminal_kind } }) =>
    [message_type, log_level, attempt_count, terminal_kind].filter(Boolean).join(' '),
  )

test('a failed attempt is logged at once with what was sent, and a success without', async () => {
  const scene = await startLogging()
  const subscriber = await scene.subscribe({
    ...INFO,
    FilterConfiguration: dataFilter({ n: [1] }),
    Transformer: jsonata('{"m": $events.Data.n}'),
    HttpParameters: { HeaderParameters: { 'x-n': '{% "n" & $events.Data.n %}' } },
  })
  scene.answer = () => 503
  const [{ EventId }] = await scene.publish(rawEntry({ n: 1 }, {}, { van: '12' }), { n: 2 })
  expect((await scene.logOf(subscriber))[1]).toEqual({
    timestamp: new Date(scene.clock.nowMs()).toISOString(),
    message_type: 'EVENT_DELIVERY_ATTEMPT',
    resource_arn: subscriber.SubscriberArn,
    log_level: 'ERROR',
    eventId: EventId,
    error: { error_code: 'INVOCATION_DEPENDENCY_INTERNAL', error_message: expect.stringContaining('503') },
    details: {
      ...{ outcome: 'FAILURE', attempt_count: 1, delivery_type: 'LIVE', http_status: 503, target_request_id: '' },
      target_arn: scene.TargetArn,
      target_url: 'https://partner.test/hook',
      target_properties: { HttpParameters: { HeaderParameters: { 'x-n': 'n1' } } },
      ingestion_to_start_latency_ms: 0,
      ingestion_to_complete_latency_ms: 0,
      event_metadata: { van: '12' },
      event_system_metadata: expect.objectContaining({ 'aws:EventId': EventId }),
      target_input: scene.bodies()[0],
      event_detail: '{"n":1}',
    },
  })
  scene.answer = () => 200
  await scene.clock.advance(MINUTE)
  const records = await scene.logOf(subscriber)
  expect(outline(records)).toEqual([
    'SUBSCRIBER_MATCHED INFO',
    'EVENT_DELIVERY_ATTEMPT ERROR 1',
    'EVENT_DELIVERY_ATTEMPT INFO 2 EVENTS_DELIVERED',
  ])
  expect(JSON.stringify([records[0], records[2]])).not.toMatch(/"error"|target_input|event_detail/)
})

test('an expression in a path is logged as its value', async () => {
  const scene = await startLogging()
  const HttpParameters = { PathParameterValues: ['{% $events.Data.id %}', 'b'] }
  const subscriber = await scene.subscribe({
    ...INFO,
    HttpParameters,
    target: await scene.destination('by-id', '/*-*'),
  })
  await scene.publish({ id: 'a-/' })
  expect((await scene.logOf(subscriber))[1].details).toMatchObject({
    target_url: 'https://partner.test/a-%2F-b',
    target_properties: { HttpParameters: { PathParameterValues: ['a-/', 'b'] } },
  })
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
})

test('settings apply from their update on, and a question may put others in their place', async () => {
  const scene = await startLogging()
  const subscriber = await scene.subscribe()
  scene.answer = ({ body }) => (body === '0' ? 400 : 200)
  for (const LogConfiguration of [{ Level: 'ERROR' }, { Level: 'INFO', IncludePayload: 'FULL' }, {}]) {
    await scene.publish(0, 1)
    await subscriber.update({ LogConfiguration })
  }
  await scene.publish(0, 1)
  const shown = (await scene.logOf(subscriber)).map(({ details }) => [details.target_input, details.event_detail])
  const sent = (text) => [text, undefined]
  expect(shown).toEqual([sent('0'), [undefined, '0'], [undefined, '1'], sent('1'), sent('0')])
  expect(await collect(scene.inspector.logs({ resource: 'subscriber-1', level: 'INFO' }))).toHaveLength(16)
  const backwards = scene.inspector.logs({ resource: 'subscriber-1', since: '1h', until: '2h' })
  await expect(collect(backwards)).rejects.toThrow('is later than')
})

test.each([
  ['written', undefined, ['INFO 1 ON_FAILURE_DESTINATION_DELIVERED']],
  ['lost', { status: 503 }, ['ERROR 1', 'ERROR 2', 'ERROR 3 ON_FAILURE_DESTINATION_FAILED']],
])('a batch has a record for each event, and one whose letter is %s ends with that', async (_, answer, writes) => {
  const scene = await startLogging()
  const members = { ...INFO, ...retries(0), OnFailureConfiguration: { Arn: FAILURES } }
  const subscriber = await scene.to(QUEUE, members, { SqsParameters: { MessageGroupId: '{% "g" & $events.Data %}' } })
  Object.assign(scene, { reply: refusing(2), file: () => answer })
  await scene.publish(1, 2)
  await scene.clock.advance(MINUTE)
  const records = (await scene.logOf(subscriber)).slice(2)
  expect(outline(records)).toEqual([
    'EVENT_DELIVERY_ATTEMPT INFO 1 EVENTS_DELIVERED',
    'EVENT_DELIVERY_ATTEMPT ERROR 1',
    ...writes.map((write) => `ON_FAILURE_DESTINATION_DELIVERY_ATTEMPT ${write}`),
  ])
  expect(records[1].details.target_properties).toEqual({ SqsParameters: { MessageGroupId: 'g2' } })
})

test('a failed transformation has its own record, and a redrive is a replay with the transformer of its day', async () => {
  const scene = await startLogging()
  const LogConfiguration = { Level: 'INFO', IncludePayload: 'FULL' }
  const subscriber = await scene.subscribe({ LogConfiguration, ...retries(0), Transformer: jsonata('nothing') })
  await scene.publish(1)
  await subscriber.update({ Transformer: { Type: 'WITH_METADATA' } })
  await scene.inspector.redrive({ subscriber: subscriber.SubscriberArn })
  await scene.settle()
  const [, ...records] = await scene.logOf(subscriber)
  expect(outline(records)).toEqual([
    'EVENT_TRANSFORMATION_FAILURE ERROR 1 EVENTS_DROPPED',
    'EVENT_DELIVERY_ATTEMPT INFO 1 EVENTS_DELIVERED',
  ])
  expect(records.map(({ details }) => [details.delivery_type, details.target_input])).toEqual([
    ['LIVE', undefined],
    ['REPLAY', scene.bodies()[0]],
  ])
})

test.each([
  ['ERROR EVENTS_DROPPED', (scene) => scene.clock.advance(DAY + 10 * MINUTE)],
  ['INFO EVENTS_SKIPPED', (_, { update }) => update({ State: 'RUNNING', ResumePosition: 'LATEST' })],
  ['INFO EVENTS_ABANDONED', (scene, { SubscriberArn }) => scene.v2.deleteSubscriber({ SubscriberArn })],
])('a delivery that ends with no attempt still ends in the log: %s', async (expected, end) => {
  const scene = await startLogging()
  const { SubscriberArn, update } = await scene.subscribe(INFO)
  await update({ State: 'STOPPED' })
  await scene.publish(1)
  await end(scene, { SubscriberArn, update })
  await scene.settle()
  expect(outline(await collect(scene.inspector.logs({ resource: SubscriberArn })))).toEqual([
    'SUBSCRIBER_MATCHED INFO',
    `EVENT_DELIVERY_ENDED ${expected}`,
  ])
})

test('a destination that hangs and then fails holds up no delivery, and its losses are counted', async () => {
  const scene = await startLogging()
  const { SubscriberArn } = await scene.subscribe(INFO)
  const { answer, release } = held()
  scene.sink = () => answer.then(() => Promise.reject(new Error('No space left')))
  for (const n of numbers(3)) await scene.publish(n)
  expect(scene.requests).toHaveLength(3)
  release()
  await scene.runtime.subscriberLogs.drained()
  expect((await scrape(scene)).of({ Subscriber: SubscriberArn }).SubscriberLogRecordsDropped).toBe(6)
})

test('while the file hangs, no more than 32 MiB waits for it, and afterwards records are written again', async () => {
  const scene = await startLogging()
  const LogConfiguration = { Level: 'INFO' }
  const { SubscriberArn } = await scene.subscribe({ LogConfiguration, Transformer: jsonata('$events.Data') })
  const { answer, release } = held()
  let written = 0
  scene.sink = (lines) => answer.then(() => void (written += lines.split('\n').length - 1))
  const dropped = () => scene.runtime.subscriberLogs.droppedOf(SubscriberArn.split('/').at(-1))
  // Each has two records, and the 34th payload is the one that passes the limit.
  for (let count = 0; count < 36; count++) await scene.publish(rawEntry(`"${'x'.repeat(1_000_000)}"`))
  expect([scene.requests.length, dropped()]).toEqual([36, 4])
  release()
  await scene.runtime.subscriberLogs.drained()
  await scene.publish(1)
  await scene.runtime.subscriberLogs.drained()
  expect([written, dropped()]).toEqual([70, 4])
})

test('following waits for the next record', async () => {
  const scene = await startLogging()
  await scene.subscribe(INFO)
  const records = collect(scene.inspector.logs({ resource: 'subscriber-1', follow: true, limit: 4 }))
  for (const n of numbers(2)) await scene.publish(n)
  expect((await records).filter(({ details }) => details.terminal_kind)).toHaveLength(2)
})

test('of several nodes, only the one that delivered writes a record', async () => {
  const cluster = await startCluster(['a', 'b'])
  const { EventBusArn, holder } = await cluster.bus('orders', INFO)
  await cluster.nodes.b.publish(EventBusArn, 1)
  await cluster.clock.advance(0)
  for (const [name, node] of Object.entries(cluster.nodes)) {
    await node.runtime.subscriberLogs.drained()
    expect(node.subscriberLog).toHaveLength(name === (await holder()) ? 2 : 0)
  }
})

test("the default file is private, bounded and in the ledger's folder, and a bad choice is refused", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-logs-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const file = join(folder, 'subscriber-logs.jsonl')
  await (
    await openLogSink(undefined, folder)
  )('1\n')
  expect(statSync(file).mode & 0o077).toBe(0)
  for (const n of numbers(4, 2)) await rotatingFile(file, 4)(`${n}\n`)
  expect(readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual(['5\n', '3\n4\n'])
  expect(await openLogSink(undefined, 'memory:')).toBeUndefined()
  await expect(openLogSink(join(folder, 'absent', 'log'), folder)).rejects.toThrow('Cannot write subscriber logs')
})
