// Pipes on the SDK clients, against fauxqs, kinesalite and a double of DynamoDB Streams.
import { Kinesis } from '@aws-sdk/client-kinesis'
import { Pipes } from '@aws-sdk/client-pipes'
import { SQS } from '@aws-sdk/client-sqs'
import { NodeHttpHandler } from '@smithy/node-http-handler'
import { buildApp } from 'fauxqs'
import kinesalite from 'kinesalite'
import { hash } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer, text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { createDynamoDbStreams } from '../../support/dynamodb-streams.js'
import { clientConfig, startTestBus } from '../../support/test-bus.js'
import { arnOf, createDestination, ENRICHER, FUNCTION, ROLE } from './pipe-scene.js'

const listening = async (server) => {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => (server.closeAllConnections(), new Promise((resolve) => server.close(resolve))))
  return `http://127.0.0.1:${server.address().port}`
}

const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 10 })

/** Starts a bus whose sources are the SDK clients. The function that `FUNCTION` names collects its records in `got`. */
const startOn = async (endpoints, more = {}) => {
  const got = []
  const collect = ({ body }) => void got.push(...JSON.parse(Buffer.from(body).toString()))
  const settings = { endpoints, routes: { [FUNCTION]: collect }, allowLocalTargets: true, ...more }
  const bus = await startTestBus({ sources: undefined, settings })
  onTestFinished(() => bus.close())
  const pipes = () => new Pipes(clientConfig(bus.endpoint))
  return {
    bus,
    got,
    pipes,
    create: (Source, members?) =>
      pipes().createPipe({ Name: 'p', RoleArn: ROLE, Source, Target: FUNCTION, ...members }),
    described: () => pipes().describePipe({ Name: 'p' }),
  }
}

const startQueue = async (QueueName) => {
  const app = buildApp({ logger: false })
  const endpoint = await app.listen({ host: '127.0.0.1', port: 0 })
  onTestFinished(() => (app.server.closeAllConnections(), app.close()))
  const sqs = new SQS({ ...clientConfig(endpoint), useQueueUrlAsEndpoint: false })
  const { QueueUrl } = await sqs.createQueue({ QueueName })
  const counts = async () => {
    const { Attributes } = await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] })
    return [Attributes.ApproximateNumberOfMessages, Attributes.ApproximateNumberOfMessagesNotVisible].map(Number)
  }
  return {
    endpoint,
    counts,
    arn: arnOf('sqs', QueueName),
    send: (MessageBody, more?) => sqs.sendMessage({ QueueUrl, MessageBody, ...more }),
  }
}

test('an SQS message has its attributes, goes through an answer of a megabyte, and is deleted', async () => {
  const queue = await startQueue('orders')
  const { bus, got, create } = await startOn({ sqs: queue.endpoint })
  const pad = 'x'.repeat(2 ** 20)
  const echo = await listening(
    createServer(async (request, response) => response.end(`{"pad":"${pad}",${(await text(request)).slice(1)}`)),
  )
  const MessageAttributes = {
    kg: { DataType: 'Number', StringValue: '3' },
    seal: { DataType: 'Binary', BinaryValue: Buffer.from('hi') },
  }
  const { MessageId, MD5OfMessageBody } = await queue.send('{"a": 1}', { MessageAttributes })
  await create(queue.arn, { Enrichment: await createDestination(bus.classic, 'echo', echo) })
  await eventually(queue.counts).toEqual([0, 0])
  expect(got).toMatchObject([
    {
      pad,
      messageId: MessageId,
      body: '{"a": 1}',
      md5OfBody: MD5OfMessageBody,
      attributes: { ApproximateReceiveCount: '1', SentTimestamp: expect.any(String) },
      messageAttributes: {
        kg: { stringValue: '3', dataType: 'Number' },
        seal: { binaryValue: 'aGk=', dataType: 'Binary' },
      },
      eventSourceARN: queue.arn,
    },
  ])
})

test('a missing queue fails the pipe, and so does an account that is not trusted', async () => {
  const queue = await startQueue('orders')
  const missing = await startOn({ sqs: queue.endpoint })
  await missing.create(arnOf('sqs', 'missing'))
  expect((await missing.described()).StateReason).toMatch(
    /due to : Error occurs while ReceiveMessage on SQS: QueueDoesNotExist/,
  )
  const untrusted = await startOn({ sqs: queue.endpoint }, { trustedAccounts: [] })
  await untrusted.create(queue.arn)
  expect((await untrusted.described()).StateReason).toMatch(/not in trustedAccounts/)
})

test("Kinesis is read through a split and a merge, and a function's and a state machine's whole answers are used", async () => {
  const endpoint = await listening(kinesalite({ createStreamMs: 0, updateStreamMs: 0 }))
  const kinesis = new Kinesis({ ...clientConfig(endpoint), requestHandler: new NodeHttpHandler() })
  const StreamName = 'clicks'
  const openShards = async () => {
    await eventually(
      async () => (await kinesis.describeStreamSummary({ StreamName })).StreamDescriptionSummary.StreamStatus,
    ).toBe('ACTIVE')
    const { Shards } = await kinesis.listShards({ StreamName })
    return Shards.flatMap(({ ShardId, SequenceNumberRange }) =>
      SequenceNumberRange.EndingSequenceNumber ? [] : ShardId,
    )
  }
  const put = async (n) => (
    await openShards(),
    kinesis.putRecord({ StreamName, PartitionKey: 'k', Data: Buffer.from(`{"n": ${n}}`) })
  )
  await kinesis.createStream({ StreamName, ShardCount: 1 })
  await put(1)
  await kinesis.splitShard({
    StreamName,
    ShardToSplit: (await openShards())[0],
    NewStartingHashKey: String(2n ** 127n),
  })
  await put(2)
  const [ShardToMerge, AdjacentShardToMerge] = await openShards()
  await kinesis.mergeShards({ StreamName, ShardToMerge, AdjacentShardToMerge })
  await put(3)

  const pad = 'x'.repeat(2000)
  const outputs = []
  const services = await listening(
    createServer(async (request, response) => {
      const body = JSON.parse(await text(request))
      if (Array.isArray(body)) return response.end(JSON.stringify(body.map((n) => ({ n, pad }))))
      outputs.push(...JSON.parse(body.input))
      response.end(
        JSON.stringify({ status: 'SUCCEEDED', executionArn: 'arn:execution', output: '{"batchItemFailures": []}' }),
      )
    }),
  )
  const { bus, create } = await startOn({ kinesis: endpoint, lambda: services, states: services })
  await create(arnOf('kinesis', 'stream/clicks'), {
    SourceParameters: { KinesisStreamParameters: { StartingPosition: 'TRIM_HORIZON' } },
    Enrichment: ENRICHER,
    EnrichmentParameters: { InputTemplate: '<$.data.n>' },
    Target: arnOf('states', 'stateMachine:flow'),
  })
  await eventually(() => bus.clock.advance(1000).then(() => outputs.length)).toBeGreaterThanOrEqual(3)
  await bus.clock.advance(1000)
  expect(outputs).toEqual([1, 2, 3].map((n) => ({ n, pad })))
})

test('DynamoDB Streams is read past empty pages, expired iterators, trimmed records and closed shards', async () => {
  const arn = arnOf('dynamodb', 'table/users/stream/2027-01-01T00:00:00.000')
  const table = createDynamoDbStreams(arn)
  const { bus, got, create, pipes } = await startOn({ dynamodb: await listening(table.server) })
  const insert = (id) =>
    table.insert(
      { id: { S: id }, photo: { B: 'aGk=' }, age: { N: '1' }, tags: { L: [{ NULL: true }] } },
      bus.clock.nowMs(),
    )
  insert('before')
  await create(arn, {
    SourceParameters: { DynamoDBStreamParameters: { StartingPosition: 'LATEST', BatchSize: 10_000 } },
  })
  const records = [insert('a')]
  const untilGot = (count) => eventually(() => bus.clock.advance(250).then(() => got.length)).toBe(count)
  await untilGot(1)
  table.expireIterators()
  records.push(insert('b'))
  table.rollOver()
  records.push(insert('c'))
  await untilGot(3)
  expect(got).toEqual(records.map((record) => ({ ...record, eventSourceARN: arn })))

  await pipes().stopPipe({ Name: 'p' })
  insert('trimmed')
  table.trim()
  insert('d')
  await bus.restart()
  await pipes().startPipe({ Name: 'p' })
  await untilGot(4)
  expect(got.map(({ dynamodb }) => dynamodb.Keys.id.S)).toEqual(['a', 'b', 'c', 'd'])
  expect(bus.logged.filter(({ level }) => level !== 'info')).toMatchObject([
    { message: expect.stringMatching(/no longer has the record/) },
  ])
})

const typesIn = async (bus) => (await bus.recorded()).map(({ event }) => event.type)
const checkpointCountOf = async (bus) => (await typesIn(bus)).filter((type) => type === 'ShardsCheckpointed').length

const FROM_START = { SourceParameters: { KinesisStreamParameters: { StartingPosition: 'TRIM_HORIZON' } } }

/** Serves a JSON protocol. An operation that `answers` lacks is refused. */
const serving = (answers) =>
  listening(
    createServer(async (request, response) => {
      const answer = answers[request.headers['x-amz-target'].split('.')[1]]?.(JSON.parse(await text(request)))
      response.writeHead(answer ? 200 : 400).end(JSON.stringify(answer ?? { __type: 'AccessDeniedException' }))
    }),
  )

test.each([
  ['open', 'next'],
  ['closed', undefined],
])('a Kinesis stream that is made again is read from its start, though its old shard was %s', async (_, next) => {
  let shard = { first: 100, numbers: next ? [101] : [], next }
  const isOwn = (number) => Number(number) >= shard.first
  const kinesis = await serving({
    ListShards: () => ({
      Shards: [{ ShardId: 'shardId-0', SequenceNumberRange: { StartingSequenceNumber: `${shard.first}` } }],
    }),
    GetShardIterator: ({ StartingSequenceNumber: after = `${shard.first}` }) =>
      isOwn(after) ? { ShardIterator: after } : undefined,
    GetRecords({ ShardIterator: after }) {
      if (!isOwn(after)) return undefined
      const Records = shard.numbers.filter((n) => n > after).map((n) => ({ SequenceNumber: `${n}`, Data: '' }))
      return { Records, NextShardIterator: shard.next && (Records.at(-1)?.SequenceNumber ?? after) }
    },
  })
  const { bus, got, create } = await startOn({ kinesis })
  await create(arnOf('kinesis', 'stream/clicks'), FROM_START)
  await eventually(() => checkpointCountOf(bus)).toBe(1)
  shard = { first: 200, numbers: [201], next: 'next' }
  await eventually(() => bus.clock.advance(1000).then(() => got.at(-1)?.sequenceNumber)).toBe('201')
  expect(got).toHaveLength(next ? 2 : 1)
})

test('a shard that cannot be read stays the StateReason, though the shards can be listed', async () => {
  let listCount = 0
  const kinesis = await serving({ ListShards: () => (listCount++, { Shards: [{ ShardId: 'shardId-0' }] }) })
  const { bus, create, described } = await startOn({ kinesis })
  await create(arnOf('kinesis', 'stream/clicks'), FROM_START)
  await eventually(() => bus.clock.advance(1000).then(() => listCount)).toBeGreaterThan(5)
  expect((await described()).StateReason).toMatch(/GetShardIterator on Kinesis: AccessDenied/)
  expect(await typesIn(bus)).not.toContain('PipeRecovered')
})

test('a message that cannot be deleted stays the StateReason, though messages can be received', async () => {
  let receiveCount = 0
  const Messages = [{ MessageId: 'm', ReceiptHandle: 'handle', Body: '', MD5OfBody: hash('md5', '') }]
  const sqs = await serving({
    GetQueueUrl: () => ({ QueueUrl: 'http://127.0.0.1/orders' }),
    GetQueueAttributes: () => ({}),
    ReceiveMessage: () => (receiveCount++ === 0 ? { Messages } : {}),
  })
  const { bus, create, described } = await startOn({ sqs })
  await create(arnOf('sqs', 'orders'))
  await eventually(() => typesIn(bus)).toContain('PipeFailing')
  const countThen = receiveCount
  await eventually(() => bus.clock.advance(20).then(() => receiveCount)).toBeGreaterThan(countThen + 2)
  expect((await described()).StateReason).toMatch(/DeleteMessageBatch on SQS: AccessDenied/)
})

test.each([
  ['a route', ENRICHER, (url) => ({ routes: { [ENRICHER]: url } })],
  ['Lambda', ENRICHER, (url) => ({ endpoints: { lambda: url } })],
  ['API Gateway', arnOf('execute-api', 'abc/live/POST/enrich'), (url) => ({ endpoints: { 'execute-api': url } })],
])('a binary answer from %s reaches the target unchanged', async (_, Enrichment, settingsOf) => {
  const [answer, bodies] = [Buffer.from([255, 0, 200]), []]
  const enrichment = await listening(createServer((_, response) => response.end(answer)))
  const target = createServer(async (request, response) => (bodies.push(await buffer(request)), response.end()))
  const bus = await startTestBus({ settings: { allowLocalTargets: true, ...settingsOf(enrichment) } })
  onTestFinished(() => bus.close())
  const queue = bus.sources.queue('orders')
  queue.send('a')
  const Target = await createDestination(bus.classic, 'crm', await listening(target))
  const pipes = new Pipes(clientConfig(bus.endpoint))
  await pipes.createPipe({ Name: 'p', RoleArn: ROLE, Source: queue.arn, Enrichment, Target })
  await eventually(() => bodies).toEqual([answer])
})
