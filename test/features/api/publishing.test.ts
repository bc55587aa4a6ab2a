import { describe, expect, test } from 'vitest'
import { dataFilter, numbers, rawEntry, SECOND, startScene } from '../../support/scene.js'

const MIB = 2 ** 20
const codes = (results) => results.map(({ SuccessCode, ErrorCode }) => SuccessCode ?? ErrorCode)
const putEvents = async (scene, Entries, rest = {}) =>
  scene.v2.putEvents({ EventBusArn: scene.EventBusArn, Entries, ...rest })
const entry = (members) => ({ Source: 'depot', DetailType: 'Arrived', ...members })

test('sequence numbers are 20 digits and rise through concurrent requests', async () => {
  const scene = await startScene()
  await scene.subscribe()
  const requests = await Promise.all(numbers(20).map((n) => scene.put(2 * n, 2 * n + 1)))
  await scene.settle()
  const bySequence = requests
    .flat()
    .map(({ SequenceNumber }, n) => [SequenceNumber, String(n)])
    .sort()
  expect(new Set(bySequence.map(([sequence]) => sequence)).size).toBe(40)
  for (const [sequence] of bySequence) expect(sequence).toMatch(/^\d{20}$/)
  expect(scene.bodies()).toEqual(bySequence.map(([, body]) => body))
})

describe('a bad entry fails alone', () => {
  test.each([
    [{ Source: 'aws.s3' }, 'ValidationError', 'Source must not start with the reserved prefix aws.'],
    [{ Detail: '{"a":' }, 'MalformedDetail', 'Detail is not valid JSON'],
    [{ Detail: '{},"source":"aws.s3"' }, 'MalformedDetail', 'Detail is not valid JSON'],
    [{ Detail: '' }, 'MalformedDetail', 'Detail is not valid JSON'],
    [{ Detail: '[]' }, 'MalformedDetail', 'Detail is not a JSON object'],
    [{ Detail: 'null' }, 'MalformedDetail', 'Detail is not a JSON object'],
  ])('%j', async (members, ErrorCode, ErrorMessage) => {
    const scene = await startScene()
    const response = await putEvents(scene, [entry(members), entry({ Source: 'AWS.x' })])
    expect(response.FailedEntryCount).toBe(1)
    expect(response.Entries).toEqual([
      { ErrorCode, ErrorMessage },
      expect.objectContaining({ SuccessCode: 'PUBLISHED' }),
    ])
    expect(await scene.eventsOf('CallRefused')).toMatchObject([{ code: ErrorCode, entries: 1 }])
  })

  test.each([
    ['application/json', Buffer.from(''), /^Data is not valid JSON/],
    ['application/json', Buffer.from('\ufeff{}'), /^Data is not valid JSON/],
    ['application/json', Buffer.from('"caf\xe9"', 'latin1'), /^Data is not valid JSON/],
    ['application/avro', Buffer.from('x'), /SchemaRegistryConfiguration is required.*not supported/],
    ['application/protobuf', Buffer.from('x'), /not supported/],
    ['application/json; charset=utf-8', Buffer.from('{}'), /not supported/],
    ['application/eventbridge+json', Buffer.from('{}'), /not supported/],
  ])('%s %j', async (ContentType, Data, message) => {
    const scene = await startScene()
    const [result] = await scene.put({ Data, SystemMetadata: { ContentType } })
    expect(result).toEqual({ ErrorCode: 'ValidationError', ErrorMessage: expect.stringMatching(message) })
    expect(await scene.eventsOf('BusEventsPublished')).toEqual([])
  })
})

test.each([
  ['no entries', [], /'entries' .* greater than or equal to 1/],
  ['101 entries', numbers(101).map((n) => rawEntry(n)), /'entries' .* less than or equal to 100/],
  [
    'a missing member',
    [rawEntry(1), { Data: Buffer.from('1'), SystemMetadata: {} }],
    /Value null at 'entries.2.member.systemMetadata.contentType'/,
  ],
  ['a blank deduplication id', [rawEntry(1, { DeduplicationId: ' ' })], /deduplicationId/],
  ['a slash in a metadata key', [rawEntry(1, {}, { 'a/b': 'c' })], /metadata.key/],
  ['an empty metadata value', [rawEntry(1, {}, { a: '' })], /metadata.a.member/],
  ['metadata keys alike but for case', [rawEntry(1, {}, { a: '1', A: '2' })], /differ only in case/],
  ['a byte too many', [rawEntry(`"${'x'.repeat(MIB - 3)}"`, {}, { a: 'b' })], /1048577 bytes/],
])('%s fails the whole request', async (_, entries, message) => {
  const scene = await startScene()
  await expect(scene.put(...entries)).rejects.toMatchObject({
    name: 'InvalidInputException',
    message: expect.stringMatching(message),
  })
  expect(await scene.eventsOf('BusEventsPublished')).toEqual([])
})

test('exactly 1 MiB is accepted, as each operation counts it', async () => {
  const scene = await startScene()
  expect(codes(await scene.put(`"${'x'.repeat(MIB - 2)}"`))).toEqual(['PUBLISHED'])
  const sized = (bytes) => [
    { Source: 's', DetailType: 't', Time: new Date(), Detail: `{"a":"${'x'.repeat(bytes - 24)}"}` },
  ]
  expect(codes((await putEvents(scene, sized(MIB))).Entries)).toEqual(['PUBLISHED'])
  await expect(putEvents(scene, sized(MIB + 1))).rejects.toMatchObject({ name: 'InvalidInputException' })
})

test('a bus must exist and be ready', async () => {
  const scene = await startScene()
  await scene.v2.deleteEventBus({ EventBusArn: scene.EventBusArn })
  await expect(scene.put(1)).rejects.toMatchObject({
    name: 'ResourceNotFoundException',
    message: 'Event bus not found: orders',
  })
})

describe('deduplication', () => {
  const keyed = (data, DeduplicationId, EventGroupId) => rawEntry(data, { DeduplicationId, EventGroupId })

  test('an id repeats the original for 300 seconds, which neither a duplicate nor a restart changes', async () => {
    const scene = await startScene()
    await scene.subscribe()
    const [original, twin] = await scene.publish(keyed(1, 'k'), keyed(2, 'k'))
    await scene.clock.advance(300 * SECOND - 1)
    await scene.restart()
    const [late] = await scene.publish(keyed(3, 'k'))
    await scene.clock.advance(1)
    await scene.publish(keyed(4, 'k'))
    await scene.publish(keyed(5, 'k'))
    expect([twin, late]).toEqual([twin, late].map(() => ({ ...original, SuccessCode: 'DEDUPLICATED' })))
    expect(scene.bodies()).toEqual(['1', '4'])
  })

  test('of concurrent requests with one id, one publishes', async () => {
    const scene = await startScene()
    const results = (await Promise.all(numbers(20).map((n) => scene.put(keyed(n, 'k'))))).flat()
    expect(codes(results).filter((code) => code === 'PUBLISHED')).toHaveLength(1)
    expect(new Set(results.map(({ EventId }) => EventId)).size).toBe(1)
  })

  test('a key is scoped to its group, and a rejected entry reserves none', async () => {
    const scene = await startScene()
    const results = await scene.put(keyed('{', 'k'), keyed(1, 'k'), keyed(1, 'k', 'g'), keyed(1, 'k', 'h'), 1, 1)
    expect(codes(results)).toEqual(['ValidationError', ...Array(5).fill('PUBLISHED')])
  })

  test('by content, the bytes and metadata count, and an id wins', async () => {
    const scene = await startScene()
    const byContent = { DeduplicationConfiguration: { DeduplicationType: 'CONTENT_BASED' } }
    const Entries = [
      rawEntry('1', {}, { a: '1', b: '2' }),
      rawEntry('1', {}, { b: '2', a: '1' }),
      rawEntry('1'),
      rawEntry('1 '),
      keyed('1', 'k'),
    ]
    const raw = await scene.v2.putRawEvents({ EventBusArn: scene.EventBusArn, Entries, ...byContent })
    expect(codes(raw.Entries)).toEqual(['PUBLISHED', 'DEDUPLICATED', 'PUBLISHED', 'PUBLISHED', 'PUBLISHED'])

    await putEvents(scene, [entry()], byContent)
    await scene.clock.advance(5 * SECOND)
    const again = await putEvents(scene, [entry(), entry({ Detail: '{"a":1}' })], byContent)
    expect(codes(again.Entries)).toEqual(['DEDUPLICATED', 'PUBLISHED'])
  })
})

describe('rates that the operator turns on', () => {
  test.each(['accountEventsPerSecond', 'busEventsPerSecond'])('%s throttles the request', async (quota) => {
    const scene = await startScene({ settings: { quotas: { [quota]: 3 } } })
    await scene.put(1, 2)
    await expect(scene.put(3, 4)).rejects.toMatchObject({ name: 'ThrottlingException' })
    await scene.clock.advance(SECOND)
    expect(codes(await scene.put(3, 4))).toEqual(['PUBLISHED', 'PUBLISHED'])
  })

  test("a group's rate fails only its own entries", async () => {
    const scene = await startScene({ settings: { quotas: { groupUnitsPerSecond: 3 } } })
    const kilobyte = (EventGroupId) => rawEntry(`"${'x'.repeat(1022)}"`, { EventGroupId })
    expect(codes(await scene.put(kilobyte('g'), kilobyte('g'), kilobyte('h')))).toEqual([
      'PUBLISHED',
      'THROTTLING',
      'PUBLISHED',
    ])
  })

  test('creating and deleting subscribers has a budget of its own', async () => {
    const scene = await startScene({ settings: { quotas: { subscriberChangesPerSecond: 1 } } })
    const subscriber = await scene.subscribe()
    await subscriber.update({ Description: 'free' })
    await expect(scene.v2.deleteSubscriber(subscriber)).rejects.toMatchObject({ name: 'ThrottlingException' })
  })
})

test('far back in the queue, events that are no longer kept parsed are matched all the same', async () => {
  const scene = await startScene()
  await scene.subscribe({ FilterConfiguration: dataFilter({ wanted: [true] }) })
  const caller = { account: '000000000000', region: 'us-east-1', keyLabel: 'k', verified: false, requestId: 'r' }
  const put = (...Entries) =>
    scene.runtime.service('v2', 'PutRawEvents', { EventBusArn: scene.EventBusArn, Entries }, caller)
  const large = rawEntry('x'.repeat(2 ** 20), { ContentType: 'application/octet-stream' })
  await Promise.all([put(large), put(large), put(large), put(rawEntry({ wanted: true }), rawEntry({ wanted: false }))])
  await scene.settle()
  expect(scene.bodies()).toEqual(['{"wanted":true}'])
})
