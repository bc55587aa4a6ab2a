import { expect, test } from 'vitest'
import { checkSettings } from '../../../infrastructure/settings/settings.js'
import { held, jsonata, rawEntry, SECOND } from '../../support/scene.js'
import { arnOf, batching, FUNCTION, QUEUE, startRouted } from './routed.js'

const MACHINE = arnOf('states', 'stateMachine:ship')
const UNIVERSAL = 'arn:aws:events:::aws-sdk:dynamodb:putItem'
const CLUSTER = arnOf('kafka', 'cluster/main/1')
const MskParameters = { TopicName: 'orders', Connectivity: 'PUBLIC' }
const failures = (scene) => scene.attemptsOf('DeliveryAttemptsFailed')
const bodies = (scene) => Object.fromEntries(scene.calls.map(({ targetType, body }) => [targetType, body]))

test('each type of target gets binary data in its own form', async () => {
  const scene = await startRouted()
  const targets = [
    QUEUE,
    FUNCTION,
    arnOf('sns', 'news'),
    arnOf('kinesis', 'stream/s'),
    arnOf('execute-api', 'a1/prod/POST'),
  ]
  for (const target of targets) await scene.to(target)
  await scene.to(MACHINE, batching(1))
  await scene.publish(rawEntry('hi', { ContentType: 'application/octet-stream' }))
  expect(bodies(scene)).toEqual({
    sqs: 'aGk=',
    sns: 'aGk=',
    kinesis: 'hi',
    'api-gateway': 'hi',
    lambda: '["aGk="]',
    'step-functions': '"aGk="',
  })
})

test('a string is bare for a queue and JSON for a function, and a list keeps large integers', async () => {
  const scene = await startRouted()
  for (const target of [QUEUE, FUNCTION]) await scene.to(target, { Transformer: jsonata('"P" & 7') })
  await scene.to(MACHINE)
  await scene.publish('9007199254740993', 2)
  expect(bodies(scene)).toEqual({ sqs: 'P7\nP7', lambda: '["P7","P7"]', 'step-functions': '[9007199254740993,2]' })
})

test('parameters see one event, or the whole batch where the target takes it whole', async () => {
  const scene = await startRouted()
  const MessageAttributes = { '{% "n" & $events.Data %}': { DataType: '{% kept %}', StringValue: 'id-{% 1 %}' } }
  const SqsParameters = {
    DelaySeconds: '{% $events.Data * 2 %}',
    MessageGroupId: '{% $events.Data.none %}',
    MessageAttributes,
  }
  await scene.to(QUEUE, { Transformer: jsonata('"hidden"') }, { SqsParameters })
  await scene.to(
    FUNCTION,
    {},
    { LambdaParameters: { TenantId: '{% $string($sum($events.Data)) %}', InvocationTimeoutSeconds: '{% 99 %}' } },
  )
  await scene.to(UNIVERSAL, batching(5), { UniversalTargetParameters: { Input: '{% {"Items": $events.Data} %}' } })
  await scene.to(CLUSTER, { Type: 'FIFO' }, { MskParameters })
  await scene.publish(rawEntry(3, { EventGroupId: 'van' }), 4)
  const [queue, lambda, universal, kafka] = ['sqs', 'lambda', 'universal', 'msk'].map((type) =>
    scene.calls.find(({ targetType }) => targetType === type),
  )
  expect(queue.entries[1].parameters).toEqual({
    SqsParameters: {
      DelaySeconds: '8',
      MessageAttributes: { n4: { DataType: '{% kept %}', StringValue: 'id-{% 1 %}' } },
    },
  })
  expect([lambda.entries[1].parameters.LambdaParameters.TenantId, lambda.timeoutMs]).toEqual(['7', 30_000])
  expect(universal.body).toBe('{"Items":[3,4]}')
  expect(kafka.entries.map(({ parameters }) => parameters.MskParameters.PartitionKey)).toEqual(['van', undefined])
  // A call's parameters are kept once.
  const records = await scene.eventsOf('DeliveryAttemptsSucceeded')
  expect(records.find(({ requests }) => requests[0].url === FUNCTION).payloads).toHaveLength(1)
})

test.each([
  [QUEUE, { SqsParameters: { MessageGroupId: '{% 1 %}' } }, 'must give a string'],
  [QUEUE, { SqsParameters: { DelaySeconds: '{% "soon" %}' } }, 'must give a number'],
  [QUEUE, { SqsParameters: { MessageAttributes: { '{% none %}': {} } } }, 'gave no value'],
  [QUEUE, { SqsParameters: { MessageAttributes: { a: {}, '{% "a" %}': {} } } }, 'the same name'],
  [FUNCTION, { LambdaParameters: { Qualifier: '{% $error("boom") %}' } }, 'boom'],
  [UNIVERSAL, { UniversalTargetParameters: { Input: '{% none %}' } }, 'Input gave no value'],
  [UNIVERSAL, { UniversalTargetParameters: { Input: '{% "text" %}' } }, 'Input must give an object'],
  [UNIVERSAL, { UniversalTargetParameters: { Input: '{% [1] %}' } }, 'Input must give an object'],
])('%s is not called when %j cannot be resolved', async (target, parameters, message) => {
  const scene = await startRouted()
  await scene.to(target, batching(2), parameters)
  await scene.publish(0)
  expect(scene.calls).toEqual([])
  expect(await failures(scene)).toMatchObject([
    { code: 'INPUT_TRANSFORMATION_FAILURE', message: expect.stringContaining(message) },
  ])
})

test("the bytes of a universal target's attempts add up to its input", async () => {
  const scene = await startRouted()
  await scene.to(UNIVERSAL, batching(3), { UniversalTargetParameters: { Input: '{"Key":"és"}' } })
  await scene.publish(...Array(5).fill({ never: 'sent to the target' }))
  expect((await scene.attemptsOf('DeliveryAttemptsSucceeded')).map(({ bytes }) => bytes)).toEqual([5, 4, 4, 7, 6])
})

const naming = (itemIdentifier) => ({ response: JSON.stringify({ batchItemFailures: [{ itemIdentifier }] }) })

test.each([
  ['one item', ({ eventIds }) => naming(eventIds[1]), ['PARTIAL_BATCH_FAILURE']],
  ['an unknown item', () => naming('other'), ['PARTIAL_BATCH_FAILURE', 'PARTIAL_BATCH_FAILURE']],
  // Both fail in the batch, and then each fails alone.
  ['a 400', () => ({ status: 400 }), Array(4).fill('CUSTOMER_VALIDATION')],
  ['a throw', () => Promise.reject(new Error('no')), ['COMPUTE_EXECUTION_ERROR', 'COMPUTE_EXECUTION_ERROR']],
  ['a misspelt answer', () => ({ statusCode: 500 }), ['COMPUTE_EXECUTION_ERROR', 'COMPUTE_EXECUTION_ERROR']],
])('a function that answers with %s fails what it should, and is retried', async (_, reply, codes) => {
  const scene = await startRouted()
  await scene.to(FUNCTION)
  scene.reply = reply
  await scene.publish(0, 1)
  expect(await failures(scene)).toMatchObject(codes.map((code) => ({ code, retryAtMs: expect.any(Number) })))
})

test("a call times out on the runtime's clock", async () => {
  const scene = await startRouted()
  await scene.to(
    FUNCTION,
    { RetryPolicy: { MaxRetryAttempts: 0 } },
    { LambdaParameters: { InvocationTimeoutSeconds: '3' } },
  )
  // This clock waits for calls in flight, so the deadline is caught and rung by hand.
  const [{ at }, called] = [scene.clock, held()]
  let ring
  scene.clock.at = (dueMs, action) => (dueMs === scene.clock.nowMs() + 3 * SECOND && (ring = action), at(dueMs, action))
  scene.reply = () => (called.release(), held().answer)
  await scene.put(0)
  await called.answer
  ring()
  await scene.settle()
  expect(await failures(scene)).toMatchObject([{ code: 'EXECUTION_TIMEOUT' }])
})

test('a pattern takes an API destination only by naming its kind, and an unrouted MSK or universal target says so', async () => {
  const routed = []
  const scene = await startRouted({
    settings: {
      routes: {
        '*:api-destination/other/*': ({ targetArn }) => routed.push(targetArn),
        '*hook*': () => routed.push('hook'),
      },
    },
  })
  const other = await scene.destination('other', '/other')
  for (const target of [scene.TargetArn, other]) await scene.subscribe({ target })
  await scene.to(CLUSTER, {}, { MskParameters })
  await scene.to(UNIVERSAL, batching(1), { UniversalTargetParameters: { Input: '{}' } })
  await scene.publish(0)
  expect([routed, scene.bodies()]).toEqual([[other], ['0']])
  const refusal = { code: 'RESOURCE_NOT_FOUND', message: expect.stringContaining('only through a route') }
  expect(await failures(scene)).toMatchObject([refusal, refusal])
})

test('a mistake in routes or endpoints is named without its value', () => {
  const given = {
    routes: { 'my depot': 'http://a.test', '*': 'ftp://u:secret@a.test' },
    endpoints: { sfn: 'http://a.test', sqs: 'http://u:secret@a.test' },
  }
  expect(checkSettings(given).left).toEqual([
    'routes.my depot must be named by a logical id, or by a target ARN, in which * is any text',
    'routes.* must be an http or https URL',
    expect.stringMatching(/^endpoints.sfn must be named by one of .*states/),
    'endpoints.sqs must have no user, password or query',
  ])
})
