import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { readImportDocuments } from '../../../domain/aws-import/documents.js'
import { readDocument } from '../../../domain/support/json/document.js'
import { closeLedger, openLedger } from '../../../infrastructure/storage/open-ledger.js'
import { importInto } from '../../../infrastructure/index.js'
import { Gathered } from '../../../infrastructure/transfer/gather.js'
import { startImports } from './aws-evidence.js'
import { writeBundle } from '../../../infrastructure/transfer/export.js'
import { observedSubscriber } from '../../../projections/queries/readers/subscriptions.js'
import { describeSubscriber } from '../../../projections/resources/responses/subscriber.js'
import { dataFilter, DAY, numbers, rawEntry, startScene } from '../../support/scene.js'
import { startTestBus } from '../../support/test-bus.js'

const HOME = 'arn:aws:events:eu-west-1:123456789012'
const BUS = `${HOME}:event-busv2/orders/${'b'.repeat(25)}`
const OTHER_BUS = `${HOME}:event-busv2/refunds/${'c'.repeat(25)}`
const DATA = '{"id": 9007199254740993, "a":1, "a":2.50, "s":"},\\"Data\\":\\\\"}'

const described = (changes = {}) => ({
  SubscriberArn: `${HOME}:subscriber/big/${'s'.repeat(25)}`,
  Name: 'big',
  EventBusArn: BUS,
  InvokeConfiguration: {
    TargetArn: 'arn:aws:sqs:eu-west-1:123456789012:big',
    RoleArn: 'arn:aws:iam::123456789012:role/deliver',
  },
  FilterConfiguration: dataFilter({ a: [2.5] }),
  LastModifiedTime: '2026-02-01T10:30:00.412000+01:00',
  ...changes,
})

const captured = (id, data = DATA, system = {}) => {
  const SystemMetadata = {
    ContentType: 'application/json',
    'aws:EventId': `e-${id}`,
    'aws:IngestionTime': '2026-02-01T09:30:00.412Z',
    ...system,
  }
  return `{"Data":${data},"Metadata":{},"SystemMetadata":${JSON.stringify(SystemMetadata)}}`
}

const read = (input) => readImportDocuments(readDocument(typeof input === 'string' ? input : JSON.stringify(input)))

test('what our own bus describes and delivers reads back as it was', async () => {
  const scene = await startScene()
  await scene.clock.advance(DAY)
  const { SubscriberArn } = await scene.subscribe({
    Description: 'all of it',
    Transformer: { Type: 'WITH_METADATA' },
    FilterConfiguration: { Filters: [{ Scope: 'METADATA', Pattern: '{"k":["v"]}' }] },
    HttpParameters: { HeaderParameters: { 'x-a': 'b' } },
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'TIMESTAMP', StartingPoint: new Date(scene.clock.nowMs() - DAY / 2) },
  })
  const response = await scene.v2.describeSubscriber({ SubscriberArn })
  const [{ observed, unknownMembers }] = read(response).right
  expect(unknownMembers).toEqual([])
  expect(read({ ...response, constructor: 1 }).right[0].unknownMembers).toEqual(['constructor'])
  expect({ ...describeSubscriber(observedSubscriber(observed, 0)), $metadata: response.$metadata }).toEqual(response)

  const binary = { ...rawEntry('', { ContentType: 'application/octet-stream' }, { k: 'v' }), Data: Buffer.of(255, 0) }
  const entries = [rawEntry(DATA, { EventGroupId: 'g' }, { k: 'v' }), binary]
  const results = await scene.publish(...entries)
  expect(scene.bodies().flatMap((body) => read(body).right)).toMatchObject(
    entries.map(({ Data, SystemMetadata }, index) => ({
      payload: Data,
      entry: { id: results[index].EventId, metadata: { k: 'v' }, seen: { systemMetadata: SystemMetadata } },
    })),
  )
})

test('Data keeps its text, whatever it is and wherever it stands', () =>
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.nat(2), (value, indent) => {
      const data = JSON.stringify(value, null, indent)
      const text = `${captured(1, '"overridden"').slice(0, -1)}, "D\\u0061ta" : ${data} }`
      expect(read(text).right[0].payload.toString()).toBe(data)
    }),
  ))

test.each(['2026-02-01T09:30:00.412Z', '2026-02-01 10:30:00.412000+01:00', 1769938200.412, 1769938200412])(
  'the time %s is read',
  (CreationTime) => expect(read(described({ CreationTime })).right[0].observed.createdMs).toBe(1769938200412),
)

test.each([
  [described({ FilterConfiguration: dataFilter({ a: [{ novel: 1 }] }) }), 'cannot compile its DATA filter'],
  [described({ InvokeConfiguration: undefined }), 'InvokeConfiguration is missing'],
  [described({ CreationTime: '02/01/2026' }), 'CreationTime must be an ISO 8601 time'],
  [described({ Transformer: { Type: 'NOVEL' } }), 'Transformer.Type must'],
  [captured(1, DATA, { 'aws:EventId': undefined }), 'SystemMetadata.aws:EventId is missing'],
  [captured(1, '"a?b"', { ContentType: 'application/octet-stream' }), 'must be Base64'],
  [{ Messages: [{ Body: captured(1) }, { Body: DATA }] }, 'SQS message 2: .* must be WITH_METADATA'],
  [{ order: 1 }, 'this is not'],
])('unusable evidence is refused with the reason: %#', (input, reason) => {
  expect(read(input)).toEqual(E.left(expect.stringMatching(reason)))
})

test('events come in any wrapping, and each is stored once', async () => {
  const { add, recorded } = startImports()
  const pretty = (value) => JSON.stringify(value, null, 4)
  const files = [
    `\uFEFF${captured(1)}\r\n\r\n${captured(2)}${captured(1)}`,
    `[\n${captured(3)},\n${captured(4)}\n]\n[]`,
    `${pretty({ Messages: [{ Body: captured(5) }] })}\n{}\n${pretty({ Messages: [{ Body: captured(6) }] })}`,
    { MessageId: 'm', Body: captured(7) },
    { Records: [{ body: captured(8) }] },
    [captured(9)],
    '',
    described(),
  ]
  expect(await add(files)).toMatchObject({ events: { bus: 'orders', stored: 9, duplicates: 1 } })
  const first = await recorded()
  expect(first.map(({ cause, event }) => `${cause} ${event.type}`)).toEqual([
    'import BusObserved',
    'import SubscriberObserved',
    'import BusEventsCaptured',
  ])
  expect(first[2].event.payloads.map(String)).toEqual(Array(9).fill(DATA))

  expect(await add(files)).toMatchObject({ events: { stored: 0 }, subscribers: [{ outcome: 'unchanged' }] })
  expect(await add([numbers(160).map((id) => captured(id))])).toMatchObject({ events: { stored: 151, duplicates: 9 } })
  expect((await recorded()).slice(3).map(({ event }) => event.entries.length)).toEqual([100, 51])
})

test('the bus is inferred only when there is one candidate', async () => {
  const { add, ledger } = startImports()
  await expect(add([captured(1)])).rejects.toThrow("Give the bus's ARN with --bus")
  expect(existsSync(ledger)).toBe(false)
  await add([captured(1)], OTHER_BUS)
  await expect(add([captured(2), described()])).rejects.toThrow(`${BUS}\n  ${OTHER_BUS}`)
  await expect(add([captured(2)], 'refund')).rejects.toThrow(OTHER_BUS)
  expect(await add([captured(1), captured(2), described()], 'orders')).toMatchObject({
    events: { busArn: BUS, stored: 1 },
    warnings: [expect.stringContaining('1 of these events on another bus')],
  })
})

test('the latest Describe stays the latest, and unknown members are named', async () => {
  const { add, recorded } = startImports()
  const at = (LastModifiedTime) => described({ LastModifiedTime, Description: `at ${LastModifiedTime}` })
  await add([at(3), at(1)])
  const novel = { ...at(4), Novelty: 1, RetryPolicy: { Jitter: true } }
  expect((await add([at(2), novel])).warnings).toEqual([
    expect.stringMatching(/1\.json, line 1: .* Novelty, RetryPolicy\.Jitter/),
    expect.stringContaining('orders/big was left out'),
  ])
  expect((await recorded()).slice(1).map(({ event }) => event.described.description)).toEqual(['at 1', 'at 3', 'at 4'])
})

test.each([
  [`${captured(2)}\n\n${captured(3).slice(0, -9)}`, '1.json, line 3: not valid JSON'],
  [`[\n${captured(2)},\n${captured(3)}`, '1.json, line 3: cut off'],
  [`[${captured(2)}, 7]`, '1.json, line 1 (item 2): this is not'],
  ['{"bundle":"ledgerbus","version":1}', 'a bundle is imported alone'],
])('a fault in the last file keeps the first out too: %#', async (faulty, message) => {
  const { add, recorded } = startImports()
  await add([described()])
  await expect(add([captured(1), faulty])).rejects.toThrow(message)
  expect(await recorded()).toHaveLength(2)
})

test("an import of the ledger's own resources is refused", async () => {
  const { add, folder, ledger } = startImports()
  const scene = await startScene()
  const { SubscriberArn } = await scene.subscribe()
  await importInto(ledger, [(await writeBundle(scene.ledger, join(folder, 'bundle'))).file])
  await expect(add([await scene.v2.describeSubscriber({ SubscriberArn })])).rejects.toThrow("this ledger's own")
  await expect(add([captured(1)], 'orders')).rejects.toThrow("this ledger's own")
})

test('a server neither delivers imported events nor lets them age out', async () => {
  const { add, ledger } = startImports()
  const InvokeConfiguration = { ...described().InvokeConfiguration, TargetArn: `${HOME}:api-destination/hook/1` }
  await add([described({ InvokeConfiguration }), captured(1)])
  const books = await openLedger(ledger)
  const bus = await startTestBus(books)
  onTestFinished(() => bus.close().then(() => closeLedger(books)))
  await expect(add([captured(2)])).rejects.toThrow('in use')
  await bus.clock.advance(40 * DAY)
  expect((await bus.recorded()).map(({ event }) => event.type)).toEqual([
    'BusObserved',
    'SubscriberObserved',
    'BusEventsCaptured',
    'ServerStarted',
  ])
})

test('one id with two different data is refused', async () => {
  const forged = JSON.stringify({ ...JSON.parse(captured(1)), Data: { other: true } })
  await expect(startImports().add([captured(1), forged, described()])).rejects.toThrow(
    'captured twice, with different data',
  )
})

test('an import that would hold too many Describes says where it stopped', () => {
  const gathered = new Gathered({ describesMax: 2, partCount: 10, partLength: Infinity })
  const take = (line) => gathered.take({ ...readDocument(JSON.stringify(described())), file: 'f', line })
  for (const line of [1, 2]) take(line)
  expect(() => take(3)).toThrow(/^f, line 3: one import takes at most 2 Describes/)
})
