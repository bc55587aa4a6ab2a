// What each AWS service is sent by a rule, as its own API sees it.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { startTestBus } from '../../support/test-bus.js'
import { arnOf, QUEUE, roleOf, RULE_ARN } from './rule-scene.js'

const DETAIL = '{"van":"a/1","kg":3}'

/** Starts a server whose one rule has that target, and a stub in place of the target's service. */
const startWith = async (target, answer = () => [200, {}]) => {
  const requests = []
  const stub = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming
    const body = await text(incoming)
    const operation = headers['x-amz-target']?.split('.').at(-1)
    const request = { method, url, headers, body, operation, json: operation && JSON.parse(body) }
    requests.push(request)
    const [status, reply] = answer(request)
    response.writeHead(status).end(typeof reply === 'string' ? reply : JSON.stringify(reply))
  })
  await once(stub.listen(0, '127.0.0.1'), 'listening')
  const endpoints = { [target.Arn.split(':')[2]]: `http://127.0.0.1:${stub.address().port}` }
  const bus = await startTestBus({ settings: { endpoints } })
  onTestFinished(async () => {
    await bus.close()
    stub.closeAllConnections()
    stub.close()
  })
  await bus.classic.putRule({ Name: 'all', EventPattern: '{"source":["shop"]}' })
  await bus.classic.putTargets({ Rule: 'all', Targets: [{ Id: 't', RoleArn: roleOf(), ...target }] })
  return {
    requests,
    async publish(...entries) {
      const Entries = entries.map((entry) => ({ Source: 'shop', DetailType: 'Placed', Detail: DETAIL, ...entry }))
      const published = await bus.classic.putEvents({ Entries })
      await bus.settle()
      return published.Entries.map(({ EventId }) => EventId)
    },
    failures: async () =>
      (await bus.recorded()).flatMap(({ event }) => (event.type === 'DeliveryAttemptsFailed' ? event.attempts : [])),
  }
}

test('a queue gets each event in a call of its own, with its group and trace header', async () => {
  const { requests, publish, failures } = await startWith(
    { Arn: `${QUEUE}.fifo`, SqsParameters: { MessageGroupId: '$.detail.van' }, InputPath: '$.detail.kg' },
    ({ operation }) => [
      200,
      operation === 'GetQueueUrl'
        ? { QueueUrl: 'q' }
        : { Successful: [{ Id: '0', MD5OfMessageBody: 'eccbc87e4b5ce2fe28308fd9f2a7baf3' }] },
    ],
  )
  await publish({ TraceHeader: 'Root=1-2-3' }, {})
  const message = { Id: '0', MessageBody: '3', MessageGroupId: 'a/1' }
  const MessageSystemAttributes = { AWSTraceHeader: { DataType: 'String', StringValue: 'Root=1-2-3' } }
  const sent = requests.filter(({ operation }) => operation === 'SendMessageBatch').map(({ json }) => json.Entries)
  expect(sent).toHaveLength(2)
  expect(sent).toEqual(expect.arrayContaining([[{ ...message, MessageSystemAttributes }], [message]]))
  expect(await failures()).toEqual([])
})

test('a topic gets the payload as its message, and nothing else', async () => {
  const { requests, publish } = await startWith({ Arn: arnOf('sns', 'news'), InputPath: '$.detail' })
  await publish({})
  const members = [...new URLSearchParams(requests[0].body)].filter(([name]) => name.includes('.member.1.'))
  expect(members.map(([name, value]) => [name.split('.').at(-1), value])).toEqual([
    ['Id', '0'],
    ['Message', DETAIL],
  ])
})

test('a function is invoked asynchronously, with the event and not a list', async () => {
  const { requests, publish, failures } = await startWith({ Arn: arnOf('lambda', 'function:pack') }, () => [202, ''])
  const [id] = await publish({})
  expect(requests).toMatchObject([{ headers: { 'x-amz-invocation-type': 'Event' } }])
  expect(JSON.parse(requests[0].body)).toMatchObject({ id, detail: { kg: 3 } })
  expect(await failures()).toEqual([])
})

test('an execution is named after the event', async () => {
  const Arn = arnOf('states', 'stateMachine:pack')
  const { requests, publish } = await startWith({ Arn, InputPath: '$.detail' }, () => [200, { executionArn: 'e' }])
  const [id] = await publish({})
  const name = expect.stringMatching(new RegExp(`^${id}_(?!0{8})[0-9a-f-]{36}$`))
  expect(requests).toMatchObject([{ operation: 'StartExecution', json: { stateMachineArn: Arn, input: DETAIL, name } }])
})

test.each([
  [undefined, (id) => id],
  ['$.detail.van', () => 'a/1'],
  ['$.detail.nothing', () => '{}'],
])('a Kinesis record is keyed by the path %s', async (PartitionKeyPath, keyOf) => {
  const KinesisParameters = PartitionKeyPath && { PartitionKeyPath }
  const target = { Arn: arnOf('kinesis', 'stream/orders'), KinesisParameters, Input: '1' }
  const { requests, publish } = await startWith(target, () => [200, { Records: [{}] }])
  const [id] = await publish({})
  expect(requests[0].json.Records).toEqual([{ Data: btoa('1'), PartitionKey: keyOf(id) }])
})

test('a Firehose record has no separator', async () => {
  const target = { Arn: arnOf('firehose', 'deliverystream/orders'), InputPath: '$.detail' }
  const { requests, publish } = await startWith(target, () => [200, { RequestResponses: [{}] }])
  await publish({})
  expect(requests[0].json.Records).toEqual([{ Data: btoa(DETAIL) }])
})

test('API Gateway is told which rule calls, whatever the headers of the target say', async () => {
  const HttpParameters = { PathParameterValues: ['$.detail.van'], HeaderParameters: { 'x-amz-source-arn': 'other' } }
  const target = { Arn: arnOf('execute-api', 'api1/live/PUT/vans/*'), HttpParameters, InputPath: '$.detail' }
  const { requests, publish } = await startWith(target)
  await publish({})
  const headers = {
    'content-type': 'application/json',
    'x-amz-source-account': '000000000000',
    'x-amz-source-arn': RULE_ARN,
    authorization: expect.stringMatching(/^AWS4-HMAC-SHA256 /),
  }
  expect(requests).toMatchObject([{ method: 'PUT', url: '/api1/live/vans/a%2F1', headers, body: DETAIL }])
})

const GROUP = arnOf('logs', 'log-group:/aws/events/shop')
const NOT_FOUND = [400, { __type: 'ResourceNotFoundException', message: 'It does not exist.' }]
const Time = new Date('2027-01-02T03:04:05Z')

test('a log group gets the envelope at its time, in a stream that is made again if it is deleted', async () => {
  let hasStream = false
  const { requests, publish, failures } = await startWith({ Arn: `${GROUP}:*` }, ({ operation }) => {
    hasStream ||= operation === 'CreateLogStream'
    return hasStream ? [200, {}] : NOT_FOUND
  })
  const [id] = await publish({ Time })
  await publish({})
  hasStream = false
  await publish({})
  const [create, put] = ['CreateLogStream', 'PutLogEvents']
  expect(requests.map(({ operation }) => operation)).toEqual([create, put, put, put, create, put])
  expect(requests[1].json).toEqual({
    logGroupName: '/aws/events/shop',
    logStreamName: expect.stringMatching(/^[0-9a-f-]{36}$/),
    logEvents: [{ timestamp: Time.getTime(), message: expect.stringContaining(`"id":"${id}"`) }],
  })
  expect(await failures()).toEqual([])
})

test("a transformer gives a log event's two fields, and any other shape fails", async () => {
  const InputTransformer = {
    InputPathsMap: { time: '$.time', van: '$.detail.van' },
    InputTemplate: '{"timestamp": <time>, "message": <van>}',
  }
  const { requests, publish, failures } = await startWith({ Arn: GROUP, InputTransformer })
  await publish({ Time }, { Detail: '{"van":{}}' })
  expect(requests.flatMap(({ json }) => json.logEvents ?? [])).toEqual([{ timestamp: Time.getTime(), message: 'a/1' }])
  expect(await failures()).toMatchObject([{ code: 'INVALID_PARAMETER' }])
})

test.each([
  ['does not exist', NOT_FOUND, 'NO_RESOURCE'],
  ['leaves the event out', [200, { rejectedLogEventsInfo: { tooOldLogEventEndIndex: 1 } }], 'INVALID_PARAMETER'],
])('a log group that %s fails the delivery', async (_, answer, code) => {
  const { publish, failures } = await startWith({ Arn: GROUP }, () => answer)
  await publish({})
  expect(await failures()).toMatchObject([{ code }])
})
