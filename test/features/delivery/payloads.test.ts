import { expect, test } from 'vitest'
import { dataFilter, jsonata, rawEntry, startScene } from '../../support/scene.js'

const AWKWARD = '{ "z": 9007199254740993, "a": "📦\\u00e9", "2": 1.0, "1": [] }'
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/
const binary = (text) => rawEntry(text, { ContentType: 'application/octet-stream' })

test('RAW delivers the bytes that were published', async () => {
  const scene = await startScene()
  await scene.subscribe()
  await scene.publish(AWKWARD, '"text"', 'null', binary('hi'), binary(''))
  expect(scene.bodies()).toEqual([AWKWARD, '"text"', 'null', '"aGk="', '""'])
})

test('PutEvents wraps the detail, untouched, in an envelope', async () => {
  const scene = await startScene()
  await scene.subscribe({
    Transformer: { Type: 'WITH_METADATA' },
    FilterConfiguration: dataFilter({ source: ['depot'] }),
  })
  const entry = { Source: 'depot', DetailType: 'Arrived', Detail: AWKWARD, SystemMetadata: { EventGroupId: 'bay-4' } }
  const { Entries } = await scene.v2.putEvents({
    EventBusArn: scene.EventBusArn,
    Entries: [entry, { Source: 'depot', DetailType: 'Left', Time: new Date(1_500_000_000_999), Resources: ['van'] }],
  })
  await scene.settle()

  const [first, second] = scene.bodies().map((body) => JSON.parse(body))
  expect(scene.bodies()[0]).toContain(`"detail":${AWKWARD}}`)
  expect(first).toEqual({
    Data: {
      version: '0',
      id: expect.stringMatching(UUID),
      'detail-type': 'Arrived',
      source: 'depot',
      account: '000000000000',
      time: '2027-02-01T00:00:00Z',
      region: 'us-east-1',
      resources: [],
      detail: JSON.parse(AWKWARD),
    },
    Metadata: {},
    SystemMetadata: {
      ContentType: 'application/eventbridge+json',
      EventGroupId: 'bay-4',
      DeduplicationId: expect.stringMatching(UUID),
      'aws:EventId': Entries[0].EventId,
      'aws:IngestionTime': '2027-02-01T00:00:00.000Z',
      'aws:SequenceNumber': Entries[0].SequenceNumber,
      'aws:DeliveryType': 'LIVE',
      'aws:Source': 'depot',
      'aws:DetailType': 'Arrived',
    },
  })
  expect(first.Data.id).not.toBe(Entries[0].EventId)
  expect(second.Data).toMatchObject({ time: '2017-07-14T02:40:00Z', resources: ['van'], detail: {} })
  expect(second.SystemMetadata.EventGroupId).toBe(second.SystemMetadata.DeduplicationId)
  expect(second.SystemMetadata.EventGroupId).not.toBe(Entries[1].EventId)
})

test('an event must pass the filter of every scope', async () => {
  const scene = await startScene()
  const Filters = [
    { Scope: 'DATA', Pattern: '{"n":[{"numeric":[">",0]}]}' },
    { Scope: 'METADATA', Pattern: '{"tenant":["a"]}' },
    { Scope: 'SYSTEM_METADATA', Pattern: '{"EventGroupId":[{"prefix":"van-"}]}' },
  ]
  await scene.subscribe({ FilterConfiguration: { Filters } })
  const event = (n, tenant, EventGroupId) => rawEntry({ n }, { EventGroupId }, { tenant })
  await scene.publish(event(0, 'a', 'van-1'), event(1, 'a', 'van-1'), event(2, 'b', 'van-1'), event(3, 'a', 'bike'))
  expect(scene.bodies()).toEqual(['{"n":1}'])
})

test('a data filter never matches bytes, even bytes that are JSON', async () => {
  const scene = await startScene()
  await scene.subscribe({ FilterConfiguration: dataFilter({ missing: [{ exists: false }] }) })
  await scene.publish(binary('{}'), {})
  expect(scene.bodies()).toEqual(['{}'])
})

test('a filter sees a large integer exactly, through either operation', async () => {
  const scene = await startScene()
  const Pattern = '{"detail":{"id":[9007199254740993]}}'
  await scene.subscribe({ FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern }] } })
  for (const Detail of ['{"id":9007199254740992}', '{"id":9007199254740993}']) {
    await scene.v2.putEvents({ EventBusArn: scene.EventBusArn, Entries: [{ Source: 's', DetailType: 't', Detail }] })
    await scene.publish(`{"detail":${Detail}}`)
  }
  expect(scene.bodies()).toEqual([expect.stringContaining('740993'), expect.stringContaining('740993')])
})

test('a JSONata string is sent bare, anything else as JSON, and the ledger keeps what was made', async () => {
  const scene = await startScene()
  await scene.subscribe({ Transformer: jsonata('$events.Data.value') })
  await scene.publish({ value: 'P7' }, { value: { a: null } }, { value: false })
  expect(scene.bodies()).toEqual(['P7', '{"a":null}', 'false'])
  const kept = (await scene.eventsOf('DeliveryAttemptsSucceeded')).flatMap(({ attempts, payloads }) =>
    attempts.map(({ body }) => Buffer.from(payloads[body]).toString()),
  )
  expect(kept.sort()).toEqual(scene.bodies().sort())
})

test('parameter expressions see the event, not the output of the transformer', async () => {
  const scene = await startScene()
  await scene.subscribe({
    target: await scene.destination('stops', '/vans/*/stops/*'),
    Transformer: jsonata('"made"'),
    HttpParameters: {
      PathParameterValues: ['{% $events.Data.van %}', '4'],
      HeaderParameters: { '{% "x-" & $events.Data.van %}': 'id-{% 1 %}' },
      QueryStringParameters: { kind: '{% $events.Metadata.kind %}', none: '{% $events.Data.none %}' },
    },
  })
  await scene.publish(rawEntry({ van: 'v9' }, {}, { kind: 'a&b' }))
  expect(scene.requests).toMatchObject([{ path: '/vans/v9/stops/4?kind=a%26b&none=', body: 'made' }])
  expect(JSON.stringify(scene.requests[0].headers)).toMatch(/"x-v9".?"id-\{% 1 %\}"/)
})

test.each([
  ['a transformer with no result', { Transformer: jsonata('$events.Data.none') }, /no value/],
  ['a transformer that throws', { Transformer: jsonata('$error("no good")') }, /no good/],
  ['a parameter that is not text', { HttpParameters: { HeaderParameters: { n: '{% 1 %}' } } }, /must give a string/],
  ['a name with no result', { HttpParameters: { HeaderParameters: { '{% $events.none %}': 'v' } } }, /gave no value/],
  ['two names alike', { HttpParameters: { QueryStringParameters: { a: '1', '{% "a" %}': '2' } } }, /same name/],
])('%s fails each attempt without calling the target', async (_, members, message) => {
  const scene = await startScene()
  await scene.subscribe({ ...members, RetryPolicy: { MaxRetryAttempts: 1 } })
  await scene.publish({})
  await scene.clock.advance(1000)
  const failure = { code: 'INPUT_TRANSFORMATION_FAILURE', message: expect.stringMatching(message) }
  expect((await scene.eventsOf('DeliveryAttemptsFailed')).flatMap(({ attempts }) => attempts)).toMatchObject([
    failure,
    failure,
  ])
  expect(await scene.eventsOf('DeliveriesEnded')).toMatchObject([{ end: 'dropped', code: failure.code }])
  expect(scene.requests).toEqual([])
})

test('a target of another type fails with a message that says why', async () => {
  const scene = await startScene()
  await scene.subscribe({ target: 'arn:aws:sqs:us-east-1:000000000000:depot', RetryPolicy: { MaxRetryAttempts: 0 } })
  await scene.publish({})
  expect(await scene.eventsOf('DeliveryAttemptsFailed')).toMatchObject([
    { attempts: [{ code: 'RESOURCE_NOT_FOUND', message: expect.stringContaining('set endpoints.sqs') }] },
  ])
})
