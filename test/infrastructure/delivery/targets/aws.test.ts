// The SDK targets, against fauxqs and kinesalite where those serve, and otherwise against a stub.
import { Kinesis } from '@aws-sdk/client-kinesis'
import { SNS } from '@aws-sdk/client-sns'
import { SQS } from '@aws-sdk/client-sqs'
import { NodeHttpHandler } from '@smithy/node-http-handler'
import { buildApp } from 'fauxqs'
import kinesalite from 'kinesalite'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parseAuthorization, signatureOf, signingKeyOf } from '../../../../infrastructure/api/access/signature.js'
import { arnOf, batching, FUNCTION, QUEUE, subscribeTo } from '../../../features/delivery/routed.js'
import { held, numbers, rawEntry, startScene } from '../../../support/scene.js'
import { clientConfig } from '../../../support/test-bus.js'

const failures = async (scene) => (await scene.eventsOf('DeliveryAttemptsFailed')).flatMap(({ attempts }) => attempts)

const listening = async (server) => {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => (server.closeAllConnections(), new Promise((resolve) => server.close(resolve))))
  return `http://127.0.0.1:${server.address().port}`
}

const startFauxqs = async () => {
  const app = buildApp({ logger: false })
  const endpoint = await app.listen({ host: '127.0.0.1', port: 0 })
  onTestFinished(() => (app.server.closeAllConnections(), app.close()))
  const sqs = new SQS({ ...clientConfig(endpoint), useQueueUrlAsEndpoint: false })
  const queue = async (QueueName) => {
    const Attributes = QueueName.endsWith('.fifo') ? { FifoQueue: 'true' } : {}
    const { QueueUrl } = await sqs.createQueue({ QueueName, Attributes })
    const request = {
      QueueUrl,
      MaxNumberOfMessages: 10,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['All'],
    }
    return async () => (await sqs.receiveMessage(request)).Messages ?? []
  }
  const scene = await startScene({ settings: { endpoints: { sqs: endpoint, sns: endpoint } } })
  return { scene, queue, endpoint }
}

/** `stub.answer` gives a status, a body and headers. */
const startStub = async () => {
  const stub = { requests: [], answer: () => [200, {}] }
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming
    const request = { method, url, headers, body: await text(incoming) }
    stub.requests.push(request)
    const [status, body, more] = await stub.answer(request)
    response.writeHead(status, { 'x-amzn-requestid': 'r-1', ...more }).end(JSON.stringify(body))
  })
  return Object.assign(stub, { url: await listening(server) })
}

const stubbed = async (service) => {
  const stub = await startStub()
  return { stub, scene: await startScene({ settings: { endpoints: { [service]: stub.url } } }) }
}

const isSignedWith = (secret, { method, url, headers, body }) => {
  const request = { method, path: url, headers }
  const claim = parseAuthorization(request).right
  const expected = signatureOf(request, Buffer.from(body), claim, signingKeyOf(secret, claim.scope))
  return expected.toString('hex') === claim.signature
}

test('SQS gets a message for each event, with its attributes', async () => {
  const { scene, queue } = await startFauxqs()
  const receive = await queue('depot')
  const MessageAttributes = {
    kg: { DataType: 'Number', StringValue: '{% $string($events.Data.kg) %}' },
    seal: { DataType: 'Binary', BinaryValue: 'aGk=' },
  }
  await subscribeTo(scene, QUEUE, {}, { SqsParameters: { MessageAttributes, DelaySeconds: '0' } })
  await scene.publish({ kg: 3 }, { kg: 4 })
  const messages = await receive()
  expect(messages.map(({ Body }) => Body)).toEqual(['{"kg":3}', '{"kg":4}'])
  expect(messages[1].MessageAttributes.kg.StringValue).toBe('4')
  expect(Buffer.from(messages[1].MessageAttributes.seal.BinaryValue).toString()).toBe('hi')
})

test('a FIFO queue refuses the one entry with no group, and a FIFO on-failure queue is told', async () => {
  const { scene, queue } = await startFauxqs()
  const [receive, letters] = [await queue('depot.fifo'), await queue('failures.fifo')]
  const SqsParameters = { MessageGroupId: '{% $events.Data.van %}', MessageDeduplicationId: '{% $uuid() %}' }
  const members = {
    RetryPolicy: { MaxRetryAttempts: 0 },
    OnFailureConfiguration: { Arn: arnOf('sqs', 'failures.fifo') },
  }
  await subscribeTo(scene, `${QUEUE}.fifo`, members, { SqsParameters })
  const [, { EventId }] = await scene.publish({ van: 'a' }, rawEntry({}, { EventGroupId: 'g' }))
  expect(await receive()).toMatchObject([{ Body: '{"van":"a"}', Attributes: { MessageGroupId: 'a' } }])
  const [letter] = await letters()
  expect(JSON.parse(letter.Body)).toMatchObject({
    errorCode: 'PARTIAL_BATCH_FAILURE',
    failedMessages: [{ eventId: EventId }],
  })
  expect(letter).toMatchObject({
    Attributes: { MessageGroupId: 'g' },
    MessageAttributes: { RETRY_ATTEMPTS: { StringValue: '0' } },
  })
})

test('SNS gets a message for each event, and a missing queue or topic is not found', async () => {
  const { scene, queue, endpoint } = await startFauxqs()
  const receive = await queue('depot')
  const sns = new SNS(clientConfig(endpoint))
  const { TopicArn } = await sns.createTopic({ Name: 'news' })
  await sns.subscribe({ TopicArn, Protocol: 'sqs', Endpoint: QUEUE })
  await subscribeTo(scene, TopicArn, {}, { SnsParameters: { Subject: '{% "n" & $events.Data %}' } })
  for (const service of ['sqs', 'sns']) await subscribeTo(scene, arnOf(service, 'missing'))
  await scene.publish(7)
  expect((await receive()).map(({ Body }) => JSON.parse(Body))).toMatchObject([{ Message: '7', Subject: 'n7' }])
  const missing = { code: 'RESOURCE_NOT_FOUND', message: expect.stringMatching(/^EventBridge could not access arn/) }
  expect(await failures(scene)).toMatchObject([missing, missing])
})

test('Kinesis gets a record for each event, and refuses those with no key', async () => {
  const endpoint = await listening(kinesalite({ createStreamMs: 0 }))
  const kinesis = new Kinesis({ ...clientConfig(endpoint), requestHandler: new NodeHttpHandler() })
  const StreamName = 'clicks'
  await kinesis.createStream({ StreamName, ShardCount: 1 })
  await expect
    .poll(async () => (await kinesis.describeStream({ StreamName })).StreamDescription.StreamStatus, {
      timeout: 30_000,
    })
    .toBe('ACTIVE')
  const scene = await startScene({ settings: { endpoints: { kinesis: endpoint } } })
  await subscribeTo(scene, arnOf('kinesis', 'stream/clicks'), {}, { KinesisParameters: { PartitionKey: 'k' } })
  await subscribeTo(scene, arnOf('kinesis', 'stream/clicks'))
  await scene.publish(1, rawEntry('hi', { ContentType: 'application/octet-stream' }))
  const shard = { StreamName, ShardId: 'shardId-000000000000', ShardIteratorType: 'TRIM_HORIZON' }
  const { Records } = await kinesis.getRecords({ ShardIterator: (await kinesis.getShardIterator(shard)).ShardIterator })
  expect(Records.map(({ Data }) => Buffer.from(Data).toString())).toEqual(['1', 'hi'])
  // Both fail in the batch, and then each fails alone.
  expect((await failures(scene)).map(({ code }) => code)).toEqual(Array(4).fill('CUSTOMER_VALIDATION'))
})

test('Lambda is invoked once for an attempt, whatever the environment says, and its errors have their codes', async () => {
  const [{ stub, scene }, ambient] = [await stubbed('lambda'), await startStub()]
  onTestFinished(() => void vi.unstubAllEnvs())
  const environment = {
    AWS_ENDPOINT_URL: ambient.url,
    AWS_ACCESS_KEY_ID: 'ambient',
    AWS_SECRET_ACCESS_KEY: 'dummy',
    AWS_MAX_ATTEMPTS: '5',
  }
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value)
  const LambdaParameters = { InvocationType: 'REQUEST_RESPONSE', Qualifier: 'live' }
  await subscribeTo(scene, FUNCTION, {}, { LambdaParameters })
  await subscribeTo(scene, QUEUE, { State: 'RUNNING' })
  const answers = [
    [200, { errorMessage: 'boom' }, { 'x-amz-function-error': 'Unhandled' }],
    [429, {}, { 'x-amzn-errortype': 'TooManyRequestsException' }],
    [502, {}, { 'x-amzn-errortype': 'KMSDisabledException' }],
    [413, {}, { 'x-amzn-errortype': 'RequestTooLargeException' }],
    [500, {}],
  ]
  stub.answer = ({ body }) => answers[JSON.parse(body)[0]]
  for (const index of answers.keys()) await scene.publish(index)
  const all = await failures(scene)
  expect(all.filter(({ status }) => status).map(({ code }) => code)).toEqual([
    'COMPUTE_EXECUTION_ERROR',
    'THROTTLING',
    'KMS_INVALID_STATE',
    'REQUEST_TOO_LARGE',
    'INVOCATION_DEPENDENCY_INTERNAL',
  ])
  expect(all.find(({ status }) => !status).message).toContain('set endpoints.sqs')
  expect([stub.requests.length, ambient.requests.length]).toEqual([5, 0])
  expect(stub.requests[0]).toMatchObject({
    url: expect.stringContaining('Qualifier=live'),
    headers: {
      'x-amz-invocation-type': 'RequestResponse',
      authorization: expect.stringContaining('Credential=ledgerbus/'),
    },
  })
})

test('Step Functions starts one execution for a batch, and waits for it if asked', async () => {
  const { stub, scene } = await stubbed('states')
  await subscribeTo(scene, arnOf('states', 'stateMachine:ship'), {}, { StepFunctionsParameters: { Name: 'run' } })
  for (const name of ['express', 'standard'])
    await subscribeTo(
      scene,
      arnOf('states', `stateMachine:${name}`),
      {},
      { StepFunctionsParameters: { InvocationType: 'REQUEST_RESPONSE' } },
    )
  stub.answer = ({ body }) =>
    body.includes('standard')
      ? [400, { __type: 'StateMachineTypeNotSupported' }]
      : [200, { status: 'FAILED', executionArn: 'e' }]
  await scene.publish(1)
  const started = stub.requests.find(({ headers }) => headers['x-amz-target'].endsWith('.StartExecution'))
  expect(JSON.parse(started.body)).toMatchObject({ name: 'run', input: '[1]' })
  expect((await failures(scene)).map(({ code }) => code).sort()).toEqual([
    'COMPUTE_EXECUTION_ERROR',
    'SFN_TYPE_NOT_SUPPORTED',
  ])
})

test('Firehose gets bare records, and may refuse some', async () => {
  const { stub, scene } = await stubbed('firehose')
  await subscribeTo(scene, arnOf('firehose', 'deliverystream/lake'))
  stub.answer = () => [200, { FailedPutCount: 1, RequestResponses: [{}, { ErrorCode: 'Busy', ErrorMessage: 'Later' }] }]
  await scene.publish(1, 2)
  expect(JSON.parse(stub.requests[0].body)).toEqual({
    DeliveryStreamName: 'lake',
    Records: [{ Data: btoa('1') }, { Data: btoa('2') }],
  })
  expect(await failures(scene)).toMatchObject([{ sequence: 1, response: 'Busy: Later', targetRequestId: 'r-1' }])
})

test('a classic bus gets the members of the envelope, and no raw event', async () => {
  const { stub, scene } = await stubbed('events')
  const EventBusName = arnOf('events', 'event-bus/default')
  await subscribeTo(scene, EventBusName)
  stub.answer = () => [200, { Entries: [{ EventId: 'e' }] }]
  const entry = { Source: 'shop', DetailType: 'Paid', Detail: '{"n":9007199254740993}', Resources: ['r'] }
  const Entries = [{ ...entry, Time: new Date(5000) }]
  const [{ EventId }] = (await scene.v2.putEvents({ EventBusArn: scene.EventBusArn, Entries })).Entries
  await scene.publish(1)
  expect(stub.requests.map(({ body }) => JSON.parse(body))).toEqual([
    { Entries: [{ ...entry, Time: 5, EventBusName }] },
  ])
  expect(await failures(scene)).toMatchObject([{ code: 'CUSTOMER_VALIDATION' }])
  const [{ text: explained }] = (await scene.inspector.explain({ event: EventId })).bodies
  expect(JSON.parse(explained)).toEqual({ ...entry, Time: '1970-01-01T00:00:05.000Z' })
})

test('API Gateway gets a signed request, and an ARN cannot choose the host', async () => {
  const { stub, scene } = await stubbed('execute-api')
  const HttpParameters = {
    PathParameterValues: ['a/b'],
    HeaderParameters: { 'x-tier': 'gold' },
    QueryStringParameters: { q: '1 2' },
  }
  await subscribeTo(scene, arnOf('execute-api', 'a1/prod/PUT/orders/*'), {}, { HttpParameters })
  await subscribeTo(scene, arnOf('execute-api', 'a.test#/prod/PUT'))
  await scene.publish({ n: 1 })
  const authorization = expect.stringMatching(/us-east-1\/execute-api\/aws4_request, SignedHeaders=.*x-tier/)
  expect(stub.requests).toMatchObject([
    { method: 'PUT', url: '/a1/prod/orders/a%2Fb?q=1%202', body: '{"n":1}', headers: { authorization } },
  ])
  expect(await failures(scene)).toMatchObject([{ message: expect.stringContaining('is not the id of an API') }])
})

test("a URL stands in for any target, and the ledger never has the URL's secrets", async () => {
  const stub = await startStub()
  const scene = await startScene({
    settings: { routes: { '*': `${stub.url.replace('//', '//dev:hunter22@')}/in?key=sesame99` } },
  })
  for (const target of [FUNCTION, QUEUE]) await subscribeTo(scene, target)
  stub.answer = ({ headers, url }) => {
    const batchItemFailures = headers['ledgerbus-event-ids']
      ?.split(',')
      .slice(1)
      .map((itemIdentifier) => ({ itemIdentifier }))
    return [200, { batchItemFailures, echo: [url, headers.authorization] }]
  }
  const [first] = await scene.publish(1, 2)
  const at = (arn) => stub.requests.find(({ headers }) => headers['ledgerbus-target-arn'] === arn)
  expect(at(FUNCTION)).toMatchObject({
    url: '/in?key=sesame99',
    body: '[1,2]',
    headers: { authorization: `Basic ${btoa('dev:hunter22')}` },
  })
  expect(JSON.parse(at(QUEUE).body).entries[0]).toEqual({ eventId: first.EventId, text: '1', parameters: {} })
  expect(await failures(scene)).toMatchObject([{ sequence: 1, code: 'PARTIAL_BATCH_FAILURE' }])
  expect(JSON.stringify((await scene.recorded()).map(({ event }) => event))).not.toMatch(/hunter22|sesame99|ZGV2Omh1/)
})

test.each(['PUT/orders/*/é', 'GET/*', 'POST', '*/a//b/'])('the signature of a request for %s holds', async (rest) => {
  const { stub, scene } = await stubbed('execute-api')
  const HttpParameters = {
    PathParameterValues: ["a/b c'(*)%"],
    HeaderParameters: { 'X-Tier': ' gold  plated ', 'content-type': 'text/plain' },
    QueryStringParameters: { q: "1 2+'é*", 'a b': '', Z: '&=' },
  }
  await subscribeTo(scene, arnOf('execute-api', `a1/prod/${rest}`), {}, { HttpParameters })
  await scene.publish({ n: 'é' })
  expect(['ledgerbus', 'another'].map((secret) => isSignedWith(secret, stub.requests[0]))).toEqual([true, false])
})

test("with useAws, calls are signed with the environment's credentials, whose token is never recorded", async () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  const environment = {
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_PROFILE: undefined,
    AWS_ACCESS_KEY_ID: 'ambient',
    AWS_SECRET_ACCESS_KEY: 'dummy',
    AWS_SESSION_TOKEN: 'dummy-session-token',
  }
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value)
  const stub = await startStub()
  stub.answer = ({ headers }) => [403, { message: `Signed: x-amz-security-token:${headers['x-amz-security-token']}` }]
  const endpoints = { lambda: stub.url, 'execute-api': stub.url }
  const scene = await startScene({ settings: { useAws: true, endpoints } })
  for (const target of [FUNCTION, arnOf('execute-api', 'a1/prod/POST')]) await subscribeTo(scene, target)
  await scene.publish(1)
  expect(stub.requests.map((request) => isSignedWith('dummy', request))).toEqual([true, true])
  expect((await failures(scene)).map(({ code }) => code)).toEqual(['ACCESS_DENIED', 'ACCESS_DENIED'])
  expect(JSON.stringify(await failures(scene))).not.toContain('dummy-session')
})

test('a stop that returns while a queue is being looked up keeps the message back', async () => {
  const { stub, scene } = await stubbed('sqs')
  const [asked, found] = [held(), held()]
  stub.answer = () => (asked.release(), found.answer)
  const subscriber = await subscribeTo(scene, QUEUE)
  await scene.put(1)
  await asked.answer
  await subscriber.update({ State: 'STOPPED' })
  found.release([200, { QueueUrl: `${stub.url}/depot` }])
  await scene.settle()
  expect(stub.requests.map(({ headers }) => headers['x-amz-target'])).toEqual(['AmazonSQS.GetQueueUrl'])
  expect([await failures(scene), subscriber.progress().open]).toEqual([[], 1])
})

test.each([
  ['sns', arnOf('sns', 'news'), '<p>Welcome</p>', /left it out/],
  ['states', arnOf('states', 'stateMachine:ship'), '{}', /named no execution/],
  ['firehose', arnOf('firehose', 'deliverystream/lake'), '<p>Welcome</p>', /answered 200, but not as the service/],
])('a 200 from an endpoint that is not %s is no delivery', async (service, target, page, reason) => {
  const endpoint = await listening(createServer((_, response) => response.end(page)))
  const scene = await startScene({ settings: { endpoints: { [service]: endpoint } } })
  await subscribeTo(scene, target)
  await scene.publish(1)
  expect(JSON.stringify(await failures(scene))).toMatch(reason)
})

test('a token in the path or the user of a route is not recorded', async () => {
  const stub = await startStub()
  const route = `${stub.url.replace('//', '//sesame99@')}/pack/T0k3nT0k3nT0k3nT0k3n`
  const scene = await startScene({ settings: { routes: { '*': route } } })
  stub.answer = ({ url }) => [404, `sesame99 cannot POST ${url}`]
  await subscribeTo(scene, FUNCTION)
  await scene.publish(1)
  expect(await failures(scene)).toMatchObject([{ response: '"*** cannot POST /pack/***"' }])
})

test("a universal target's largest batch fits the headers of a server", async () => {
  const stub = await startStub()
  const scene = await startScene({ settings: { routes: { '*': stub.url } } })
  const UniversalTargetParameters = { Input: '{% {"Count": $count($events)} %}' }
  await subscribeTo(scene, 'arn:aws:events:::aws-sdk:s3:putObject', batching(500, 60), { UniversalTargetParameters })
  for (const hundred of numbers(5)) await scene.publish(...numbers(100, hundred))
  expect(stub.requests).toMatchObject([{ body: '{"Count":500}' }])
})

test("a service's answer is not read without end", async () => {
  const endless = createServer((_, response) => {
    const pour = () => response.write(Buffer.alloc(2 ** 20))
    response.on('drain', pour)
    pour()
  })
  const scene = await startScene({ settings: { endpoints: { lambda: await listening(endless) } } })
  await subscribeTo(scene, FUNCTION)
  await scene.publish(1)
  expect(JSON.stringify(await failures(scene))).toMatch(/larger than 8388608 bytes/)
})

test('Kinesis takes the rest of a batch in which one event lacks its partition key', async () => {
  const endpoint = await listening(kinesalite({ createStreamMs: 0 }))
  const kinesis = new Kinesis({ ...clientConfig(endpoint), requestHandler: new NodeHttpHandler() })
  await kinesis.createStream({ StreamName: 'orders', ShardCount: 1 })
  const scene = await startScene({ settings: { endpoints: { kinesis: endpoint } } })
  const parameters = { KinesisParameters: { PartitionKey: '{% $events.Data.key %}' } }
  const subscriber = await subscribeTo(scene, arnOf('kinesis', 'stream/orders'), {}, parameters)
  await scene.publish(...numbers(100).map((n) => (n === 41 ? {} : { key: `k${n}` })))
  await scene.clock.advance(60_000)
  expect(subscriber.progress().ends).toEqual({ delivered: 99, dropped: 1 })
})

test('SNS takes the rest of a batch in which one attribute cannot be encoded', async () => {
  const { scene, endpoint } = await startFauxqs()
  const { TopicArn } = await new SNS(clientConfig(endpoint)).createTopic({ Name: 'orders' })
  const MessageAttributes = { name: { DataType: 'String', StringValue: '{% $events.Data.name %}' } }
  const subscriber = await subscribeTo(scene, TopicArn, {}, { SnsParameters: { MessageAttributes } })
  await scene.publish({ name: 'a' }, { name: '\ud800' }, { name: 'b' })
  await scene.clock.advance(60_000)
  expect(subscriber.progress().ends).toEqual({ delivered: 2, dropped: 1 })
})
