import { describe, expect, test } from 'vitest'
import { DAY_MS } from '../../../domain/support/time.js'
import { arnOf, filters, FUNCTION, numbers, ROLE, startPipeScene } from './pipe-scene.js'

const DLQ = arnOf('sqs', 'dead')
const from = (StartingPosition, more?) => ({ KinesisStreamParameters: { StartingPosition, ...more } })

/** A pipe from a Kinesis stream, whose target gets each record's data. */
const startStream = async (block = {}, { shardCount = 1, options = undefined, target = FUNCTION } = {}) => {
  const scene = await startPipeScene(options)
  const stream = scene.bus.stream('clicks', { shardCount })
  const batches = () => scene.bodiesTo(target).map((body) => JSON.parse(body))
  return {
    ...scene,
    stream,
    batches,
    put: (...values) => values.map((value) => stream.put(JSON.stringify(value), String(value)[0])),
    start: (Target = target) =>
      scene.create(stream, Target, {
        SourceParameters: from('TRIM_HORIZON', block),
        TargetParameters: { InputTemplate: '[<$.data>]' },
      }),
    sent: () => batches().map((batch) => batch.flat().join('')),
    letters: () => scene.bodiesTo(DLQ).map((body) => JSON.parse(body)),
    checkpoint: async () => (await scene.recorded('ShardsCheckpointed')).at(-1)?.shards[0].sequenceNumber,
  }
}

const failingOn =
  (value) =>
  ({ body }) =>
    JSON.parse(body).flat(2).includes(value) ? 500 : 200

test('Kinesis records are flat and in Base64, and filters see the data that is JSON', async () => {
  const { bus, create, stream, batches, checkpoint } = await startStream()
  const [first, , last] = ['{"n": 1}', Uint8Array.of(255), '{"n": 2}'].map((data) => stream.put(data, 'k'))
  await create(stream, FUNCTION, { SourceParameters: { ...from('TRIM_HORIZON'), ...filters({ data: { n: [1] } }) } })
  expect(batches()).toEqual([
    [
      {
        kinesisSchemaVersion: '1.0',
        partitionKey: 'k',
        sequenceNumber: first.sequenceNumber,
        data: btoa('{"n": 1}'),
        approximateArrivalTimestamp: bus.clock.nowMs() / 1000,
        eventSource: 'aws:kinesis',
        eventVersion: '1.0',
        eventID: first.eventID,
        eventName: 'aws:kinesis:record',
        invokeIdentityArn: ROLE,
        awsRegion: 'us-east-1',
        eventSourceARN: stream.arn,
      },
    ],
  ])
  expect(await checkpoint()).toBe(last.sequenceNumber)
})

test("a table's records can be filtered by eventName, and their dead letter has DynamoDB's key", async () => {
  const { bus, create, batches, letters } = await startStream()
  const table = bus.tableStream('users')
  const DynamoDBStreamParameters = {
    StartingPosition: 'LATEST',
    MaximumRetryAttempts: 0,
    DeadLetterConfig: { Arn: DLQ },
  }
  const Keys = { id: { S: 'a' } }
  bus.script(FUNCTION, 500)
  table.change('REMOVE', { Keys })
  await create(table, FUNCTION, {
    SourceParameters: { DynamoDBStreamParameters, ...filters({ eventName: ['REMOVE'] }) },
  })
  table.change('INSERT', { Keys })
  const { eventID } = table.change('REMOVE', { Keys })
  await bus.settle()
  expect(batches()).toMatchObject([
    [{ eventID, eventSource: 'aws:dynamodb', eventSourceARN: table.arn, dynamodb: { Keys } }],
  ])
  expect(letters()).toMatchObject([{ DDBStreamBatchInfo: { batchSize: 1, streamArn: table.arn } }])
})

test('LATEST means the time of creation, even if the server restarts before the first record', async () => {
  const { bus, create, stream, put, batches } = await startStream()
  put('old')
  await bus.clock.advance(1500)
  await create(stream, FUNCTION, { SourceParameters: from('LATEST'), DesiredState: 'STOPPED' })
  await create(stream, FUNCTION, { Name: 'q', SourceParameters: from('LATEST') })
  await bus.clock.advance(1)
  const crashed = bus.crash({ downMs: 600_000 })
  const [{ eventID }] = put('new')
  await crashed
  await bus.settle()
  expect(
    new Set(
      batches()
        .flat()
        .map((record) => record.eventID),
    ),
  ).toEqual(new Set([eventID]))
})

test('LATEST means the time of creation, even if the source is found later', async () => {
  const { bus, pipes, create, bodiesTo } = await startPipeScene()
  const parameters = { SourceParameters: from('LATEST'), TargetParameters: { InputTemplate: '<$.data>' } }
  await create({ arn: arnOf('kinesis', 'stream/late') }, FUNCTION, parameters)
  bus.stream('late').put('1')
  await pipes.startPipe({ Name: 'p' })
  await bus.settle()
  expect(bodiesTo(FUNCTION)).toEqual(['[1]'])
})

test('a batch is of one shard, and each shard has its own window', async () => {
  const { bus, stream, start, batches } = await startStream(
    { BatchSize: 3, MaximumBatchingWindowInSeconds: 10 },
    { shardCount: 2 },
  )
  await start()
  const shardOf = []
  for (const n of numbers(8)) {
    shardOf.push(stream.put(String(n), `key ${n}`).shardId)
    await bus.clock.advance(100)
  }
  const early = batches().length
  await bus.clock.advance(10_000)
  const sent = batches().map((batch) => batch.flat())
  expect(sent.map(({ length }) => length === 3)).toEqual(sent.map((_, index) => index < early))
  expect(sent.flat().sort()).toEqual(numbers(8))
  for (const batch of sent) expect(new Set(batch.map((n) => shardOf[n])).size).toBe(1)
  expect(sent.length).toBeLessThanOrEqual(4)
})

test('parents finish before their children, through a split, a merge, a restart and expired iterators', async () => {
  const { bus, stream, start, batches } = await startStream({ BatchSize: 2 })
  let count = 0
  const putSome = () => numbers(6).forEach((key) => stream.put({ key, n: count++ }, `key ${key}`))
  bus.script('*', { afterMs: 200_000 })
  putSome()
  const children = stream.split(stream.openShardIds[0])
  putSome()
  stream.merge(...children)
  putSome()
  await start()
  await bus.clock.advance(700_000)
  await bus.restart()
  await bus.clock.advance(3_000_000)
  putSome()
  await bus.clock.advance(600_000)
  const generations = batches()
    .flat(2)
    .map(({ n }) => Math.floor(n / 6))
  expect(generations).toEqual(numbers(24).map((n) => Math.floor(n / 6)))
  expect(bus.logged.filter(({ level }) => level !== 'info')).toEqual([])
})

describe('failures', () => {
  test('a failure blocks the shard until the retries are used, and the dead letter points to the batch', async () => {
    const { bus, stream, put, start, sent, letters, checkpoint } = await startStream({
      BatchSize: 2,
      MaximumRetryAttempts: 2,
      DeadLetterConfig: { Arn: DLQ },
    })
    bus.script(FUNCTION, failingOn(2))
    const records = put(1, 2, 3)
    const arrival = new Date(bus.clock.nowMs()).toISOString()
    await start()
    expect(await checkpoint()).toBeUndefined()
    await bus.clock.advance(3000)
    expect(sent()).toEqual(['12', '12', '12', '3'])
    expect(letters()).toEqual([
      {
        context: { partnerResourceArn: arnOf('pipes', 'pipe/p'), condition: 'RetryAttemptsExhausted' },
        version: '1.0',
        timestamp: expect.any(String),
        KinesisBatchInfo: {
          shardId: records[0].shardId,
          startSequenceNumber: records[0].sequenceNumber,
          endSequenceNumber: records[1].sequenceNumber,
          approximateArrivalOfFirstRecord: arrival,
          approximateArrivalOfLastRecord: arrival,
          batchSize: 2,
          streamArn: stream.arn,
        },
      },
    ])
    expect(await checkpoint()).toBe(records[2].sequenceNumber)
  })

  test('bisecting uses no retry', async () => {
    const { bus, put, start, sent } = await startStream({
      MaximumRetryAttempts: 1,
      OnPartialBatchItemFailure: 'AUTOMATIC_BISECT',
    })
    bus.script(FUNCTION, failingOn(3))
    put(1, 2, 3, 4)
    await start()
    await bus.clock.advance(1000)
    expect(sent()).toEqual(['1234', '12', '34', '3', '3', '4'])
  })

  test('after batchItemFailures the retry starts at the lowest record that failed', async () => {
    const { bus, put, start, sent, checkpoint } = await startStream()
    const records = put(1, 2, 3, 4)
    bus.script(FUNCTION, { body: { batchItemFailures: [{ itemIdentifier: records[1].eventID }] } }, 200)
    await start()
    expect(await checkpoint()).toBe(records[0].sequenceNumber)
    await bus.clock.advance(1000)
    expect(sent()).toEqual(['1234', '234'])
  })

  test('age counts from arrival in the stream, and a record that is too old is never sent', async () => {
    const topic = arnOf('sns', 'dead')
    const { bus, put, start, sent, attemptsTo } = await startStream({
      MaximumRecordAgeInSeconds: 60,
      DeadLetterConfig: { Arn: topic },
    })
    bus.script(FUNCTION, 500)
    put(1, 2)
    await bus.clock.advance(30_000)
    put(3)
    await bus.clock.advance(59_900)
    await start()
    await bus.clock.advance(60_000)
    expect(sent()).toEqual(['3'])
    const letters = attemptsTo(topic).map(({ body }) => JSON.parse(body))
    expect(letters.map(({ context, KinesisBatchInfo }) => [context.condition, KinesisBatchInfo.batchSize])).toEqual([
      ['RecordAgeExceeded', 2],
      ['RecordAgeExceeded', 1],
    ])
  })

  test('a permanent status or a negative Retry-After ends a record at once, and a long one delays the shard', async () => {
    const { bus, destination, put, start, attemptsTo, letters } = await startStream({ DeadLetterConfig: { Arn: DLQ } })
    const target = await destination('crm')
    bus.script(target, 400, { status: 503, retryAfter: -1 }, { status: 429, retryAfter: 40 }, 200)
    put(1, 2, 3, 4)
    const startMs = bus.clock.nowMs()
    await start(target)
    await bus.clock.advance(40_000)
    expect(attemptsTo(target).map(({ body, at }) => `${body} ${at - startMs}`)).toEqual([
      '[1] 0',
      '[2] 0',
      '[3] 0',
      '[3] 40000',
      '[4] 40000',
    ])
    expect(letters()).toHaveLength(2)
  })

  test("with no limit, a record that outlasts the log's retention is read again and not lost", async () => {
    const { bus, destination, put, start, attemptsTo } = await startStream({}, { options: { classicRetentionDays: 2 } })
    const target = await destination('crm')
    bus.script(target, { status: 503, retryAfter: 200_000 }, 200)
    put(1)
    await start(target)
    await bus.clock.advance(DAY_MS)
    put(2)
    await bus.clock.advance(2 * DAY_MS)
    expect(attemptsTo(target).map(({ body }) => body)).toEqual(['[1]', '[1]', '[2]'])
  })
})

describe('checkpoints', () => {
  test.each(['restart', 'crash'])('after a %s the shard goes on from the checkpoint', async (end) => {
    const { bus, put, start, sent } = await startStream({ BatchSize: 1 })
    bus.script('*', { afterMs: 1000 })
    put(1, 2, 3)
    await start()
    await bus.clock.advance(1500)
    await bus[end]()
    await bus.clock.advance(3000)
    expect(sent().join('')).toBe(end === 'crash' ? '1223' : '123')
  })

  test('a part of a shard that was further on is not sent again after a stop, and keys keep their order', async () => {
    const { bus, pipes, put, start, batches } = await startStream({ BatchSize: 1, ParallelizationFactor: 10 })
    bus.script('*', failingOn('a1'))
    put('a1', 'b1', 'a2', 'b2', 'c1')
    await start()
    await pipes.stopPipe({ Name: 'p' })
    bus.script('*', 200)
    await bus.clock.advance(5000)
    expect(batches().flat(2).sort()).toEqual(['a1', 'b1', 'b2', 'c1'])
    await pipes.startPipe({ Name: 'p' })
    await bus.settle()
    expect(batches().flat(2).slice(4)).toEqual(['a1', 'a2'])
  })

  test('old checkpoints are dropped, and a rebuild still finds that of an idle shard', async () => {
    const { bus, stream, start, batches, recorded } = await startStream({ BatchSize: 1 }, { shardCount: 2 })
    const keys = numbers(9).map(String)
    const shards = keys.map((key) => stream.put('0', key).shardId)
    await start()
    for (const n of numbers(110)) {
      stream.put(String(n), keys[0])
      await bus.settle()
    }
    expect(new Set(shards).size).toBe(2)
    await bus.clock.advance(DAY_MS)
    expect((await recorded('ShardsCheckpointed')).length).toBeLessThan(100)
    await bus.restart()
    await bus.settle()
    expect(batches()).toHaveLength(119)
  })
})
