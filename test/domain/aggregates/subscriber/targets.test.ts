import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { targetTypeOf } from '../../../../domain/targets/target-types.js'
import { accepted, arnOf, BUS_ARN, create, created, given, invoking, QUEUE, refused, RoleArn, update } from './given.js'

const TOPIC = arnOf('sns', 'news.fifo')
const FUNCTION = arnOf('lambda', 'function:ship:$LATEST')
const MACHINE = arnOf('states', 'stateMachine:ship')
const STREAM = arnOf('kinesis', 'stream/orders')
const FIREHOSE = arnOf('firehose', 'deliverystream/orders')
const CLUSTER = arnOf('kafka', 'cluster/orders/0f1e-7')
const GATEWAY = arnOf('execute-api', 'a1/prod/POST/orders/*/items')
const DESTINATION = arnOf('events', 'api-destination/shop/0f1e')
const CUSTOM_BUS = arnOf('events', `event-busv2/other/${'c'.repeat(25)}`)
const CLASSIC_BUS = arnOf('events', 'event-bus/default')
const universal = (action) => `arn:aws:events:::aws-sdk:${action}`
const UNIVERSAL = universal('sqs:sendMessage')

const msk = (members = {}) => ({ MskParameters: { TopicName: 'orders', Connectivity: 'PUBLIC', ...members } })
const input = (Input, members = {}) => ({ UniversalTargetParameters: { Input, ...members } })
const http = (HttpParameters) => ({ HttpParameters })
const attribute = (value, name = 'a') => ({ SqsParameters: { MessageAttributes: { [name]: value } } })
const BROKEN = '{% ( %}'
const ONE_AT_A_TIME = { BatchConfiguration: { MaxBatchSize: 1, MaxBatchWindowInSeconds: 0 } }
const createFor = (arn, parameters, members) => create({ ...invoking(arn, parameters), ...ONE_AT_A_TIME, ...members })

describe.each([
  ['sqs', QUEUE, { SqsParameters: {} }, 10, 10],
  ['sns', TOPIC, { SnsParameters: {} }, 10, 10],
  ['lambda', FUNCTION, { LambdaParameters: {} }, 100, 10],
  ['step-functions', MACHINE, { StepFunctionsParameters: {} }, 100, 10],
  ['kinesis', STREAM, { KinesisParameters: {} }, 500, 500],
  ['firehose', FIREHOSE, {}, 500, 500],
  ['msk', CLUSTER, msk(), 500, 10],
  ['api-gateway', GATEWAY, http({}), 1, 1],
  ['api-destination', DESTINATION, http({}), 1, 1],
  ['custom-bus', CUSTOM_BUS, { EventBusV2Parameters: {} }, 100, 100],
  ['classic-bus', CLASSIC_BUS, {}, 10, 10],
  ['universal', UNIVERSAL, input('{}'), 500, undefined],
])('a %s target', (type, arn, parameters, maxSize, defaultSize) => {
  const sized = (MaxBatchSize) =>
    createFor(arn, parameters, { BatchConfiguration: { MaxBatchSize, MaxBatchWindowInSeconds: 0 } })

  test('is known by its ARN, and keeps its own block', () => {
    expect(targetTypeOf(arn)).toBe(type)
    expect(createFor(arn, parameters).right[0].parameters).toEqual(parameters)
  })

  test("refuses another type's block", () => {
    const other = type === 'sqs' ? 'SnsParameters' : 'SqsParameters'
    const expected = Object.keys(parameters)[0] ?? 'no target parameters'
    expect(createFor(arn, { ...parameters, [other]: {} })).toEqual(
      refused('InvalidInput', `${other} is not supported for target ${arn}. Expected ${expected}`),
    )
  })

  test(`takes batches of up to ${maxSize}, and by default ${defaultSize ?? 'none'}`, () => {
    expect(sized(maxSize).right[0].batching.MaxBatchSize).toBe(maxSize)
    expect(sized(maxSize + 1).left.message).toMatch(/maxBatchSize/i)
    expect(create(invoking(arn, parameters)).right?.[0].batching.MaxBatchSize).toBe(defaultSize)
  })

  const rawOnly = type === 'classic-bus' || type === 'universal'
  test(rawOnly ? 'takes only the RAW transformer' : 'takes any transformer', () => {
    expect(createFor(arn, parameters, { Transformer: { Type: 'WITH_METADATA' } }).left?.code).toBe(
      rawOnly ? 'InvalidInput' : undefined,
    )
    expect(createFor(arn, parameters, { Transformer: {} }).right[0].transformer).toEqual({ Type: 'RAW' })
  })
})

test.each([
  ['arn:aws:s3:::bucket', 'not a supported subscriber target'],
  [arnOf('events', 'rule/nightly'), 'not a supported subscriber target'],
  [arnOf('kinesis', 'stream:orders'), 'must be of the form stream/{name}'],
  [`${STREAM}/consumer`, 'must be of the form stream/{name}'],
  [`${FUNCTION}:more`, 'must be of the form function:'],
  [arnOf('sqs', ''), 'must be of the form {name}'],
  [arnOf('execute-api', 'a1/prod'), 'must be of the form'],
  [arnOf('events', 'api-destination/shop'), 'must be of the form'],
  [
    QUEUE.replace('000000000000', '111111111111'),
    'Target resource account (111111111111) must match the subscriber account (000000000000)',
  ],
  [QUEUE.replace('us-east-1', 'eu-west-1'), 'TargetArn must be in region us-east-1'],
  [CLASSIC_BUS.replace('aws', 'aws-cn'), 'TargetArn must be in partition aws'],
  ['arn:aws:events:::event-bus/default', 'must have a region and an account'],
  [BUS_ARN, "must not reference the subscriber's own event bus"],
  [arnOf('events', 'aws-sdk:sqs:sendMessage'), 'no region or account'],
  [universal('sqs:SendMessage'), 'The api SendMessage is not valid for the service sqs'],
  ['arn:aws:events:us-east-1::aws-sdk:sqs:sendMessage', 'no region or account'],
  [universal('sqs:send-message'), 'lower camel case'],
  [universal('Sqs:sendMessage'), 'SDK id'],
  [universal('sqS:sendMessage'), 'SDK id'],
  [universal('states:startExecution'), 'SDK id'],
  [universal('s3:getObject'), 'read-only'],
  [universal('s3:listBuckets'), 'read-only'],
  [universal('ec2:describeVpcs'), 'read-only'],
  [universal('eventbridge:putEvents'), 'not valid for the service eventbridge'],
  [universal('eventbridge:putPartnerEvents'), 'make the event bus itself the target'],
])('%s cannot be a target', (arn, cause) => {
  expect(createFor(arn)).toEqual(refused('InvalidInput', cause))
})

test.each([
  [CUSTOM_BUS.replace('us-east-1:000000000000', 'eu-west-1:111111111111'), {}],
  [CLASSIC_BUS.replace('us-east-1:000000000000', 'eu-west-1:111111111111'), {}],
  [arnOf('execute-api', 'a1/prod/POST'), {}],
  [`${MACHINE}:3`, {}],
  [arnOf('execute-api', 'a1/prod/POST/'), {}],
  [universal('budgets:createBudget'), input(' {}')],
  [arnOf('kafka', 'cluster/orders-s1/0f1e-7'), msk()],
  [GATEWAY, http({ PathParameterValues: ['a'], HeaderParameters: { 'X-Host': 'a', 'Authorization-Id': 'a' } })],
  [`${QUEUE}.fifo`, { SqsParameters: { DelaySeconds: '5000' } }],
  [QUEUE, { SqsParameters: { MessageGroupId: `id-${BROKEN}` } }],
  [QUEUE, attribute({ DataType: BROKEN })],
  [CLUSTER, msk({ ClientId: BROKEN })],
  [FUNCTION, { LambdaParameters: { InvocationTimeoutSeconds: '{% 99 %}' } }],
  [GATEWAY, http({ InvocationTimeoutSeconds: '30', HeaderParameters: { 'Host-Name': 'a' } })],
  [DESTINATION, http({ HeaderParameters: { Authorization: 'a', '{% "b" %}': 'b' } })],
  [UNIVERSAL, input('{% $events %}', { InvocationTimeoutSeconds: '1' })],
])('%s accepts %j', (arn, parameters) => {
  expect(createFor(arn, parameters)).toEqual(accepted(expect.objectContaining({ targetArn: arn, parameters })))
})

test.each([
  [FUNCTION, { LambdaParameters: { InvocationType: '{% "EVENT" %}' } }, 'enum value set'],
  [FUNCTION, { LambdaParameters: { InvocationTimeoutSeconds: '0' } }, 'from 1 to 30'],
  [MACHINE, { StepFunctionsParameters: { InvocationTimeoutSeconds: '31' } }, 'from 1 to 30'],
  [GATEWAY, http({ InvocationTimeoutSeconds: '1.5' }), 'from 1 to 30'],
  [DESTINATION, http({ InvocationTimeoutSeconds: '5' }), 'only supported for API Gateway HTTP targets'],
  [DESTINATION, http({ PathParameterValues: ['a', ' '] }), 'blank'],
  [GATEWAY, http({ PathParameterValues: [''] }), 'blank'],
  [GATEWAY, http({ HeaderParameters: { AUTHORIZATION: 'a' } }), 'header AUTHORIZATION'],
  [GATEWAY, http({ HeaderParameters: { host: 'a' } }), 'header host'],
  [GATEWAY, http({ HeaderParameters: { 'x-amzn-trace-id': 'a' } }), 'header x-amzn-trace-id'],
  [GATEWAY, http({ HeaderParameters: { '{% "a" %}': 'a' } }), 'must not be an expression'],
  [DESTINATION, http({ HeaderParameters: { DataType: BROKEN } }), 'HeaderParameters.DataType is not a valid JSONata'],
  [DESTINATION, http({ QueryStringParameters: { [BROKEN]: 'a' } }), 'QueryStringParameters is not a valid JSONata'],
  [STREAM, { KinesisParameters: { PartitionKey: BROKEN } }, 'KinesisParameters.PartitionKey is not a valid JSONata'],
  [CUSTOM_BUS, { EventBusV2Parameters: { SystemMetadata: { EventGroupId: BROKEN } } }, 'EventGroupId is not a valid'],
  [QUEUE, attribute(null), 'not be null'],
  [QUEUE, attribute({ StringValue: BROKEN }), 'a.StringValue is not a valid JSONata'],
  [QUEUE, attribute({ BinaryValue: 'aGk=%}' }), 'a.BinaryValue'],
  [TOPIC, { SnsParameters: { MessageAttributes: { a: { BinaryValue: '{%' } } } }, 'SnsParameters.MessageAttributes.a'],
  [CLUSTER, {}, 'MskParameters is required'],
  [CLUSTER, msk({ Headers: [{ Key: 'a', Value: BROKEN }] }), 'Value is not a valid JSONata'],
  [arnOf('kafka', 'cluster/orders/0f1e-s1'), msk(), 'serverless'],
  [arnOf('kafka', 'cluster/orders/0f1e-s12'), msk(), 'serverless'],
  [DESTINATION, http({ HeaderParameters: { 'MskParameters.ClientId': BROKEN } }), 'not a valid JSONata'],
  [QUEUE, attribute({ StringValue: BROKEN }, 'a.DataType'), 'not a valid JSONata'],
  [UNIVERSAL, {}, 'UniversalTargetParameters is required when TargetArn is a USI target'],
  [UNIVERSAL, input('[]'), 'JSON object or one expression'],
  [UNIVERSAL, input('{"a":'), 'JSON object or one expression'],
  [UNIVERSAL, input(BROKEN), 'Input is not a valid JSONata'],
  [UNIVERSAL, input('{}', { InvocationTimeoutSeconds: '{% 5 %}' }), 'must be a literal'],
])('%s refuses %j, on create and on update', (arn, parameters, cause) => {
  expect(createFor(arn, parameters)).toEqual(refused('InvalidInput', cause))
  const valid = { msk: msk({ Connectivity: 'PRIVATE' }), universal: input('{}') }[targetTypeOf(arn)]
  const existing = given(created({ ...invoking(arn, valid), ...ONE_AT_A_TIME })).and({ type: 'SubscriberProvisioned' })
  expect(existing.when(update({ InvokeConfiguration: { RoleArn, ...parameters } }))).toEqual(
    refused('InvalidInput', cause),
  )
})

test('an attribute map holds at most 1 MiB', () => {
  const filling = (bytes, member = 'StringValue') => createFor(QUEUE, attribute({ [member]: 'x'.repeat(bytes - 1) }))
  expect(E.isRight(filling(2 ** 20, 'BinaryValue'))).toBe(true)
  expect(E.isRight(filling(2 ** 20))).toBe(true)
  expect(filling(2 ** 20 + 1)).toEqual(refused('InvalidInput', 'MessageAttributes exceeds'))
})

test('only a universal input may be an expression of more than 8,192 characters', () => {
  const long = `{% "${'x'.repeat(8185)}" %}`
  expect(createFor(QUEUE, attribute({ StringValue: long }))).toEqual(refused('InvalidInput', '8192 characters'))
  expect(E.isRight(createFor(QUEUE, attribute({ StringValue: long.replace('x', '') })))).toBe(true)
  expect(E.isRight(createFor(UNIVERSAL, input(long)))).toBe(true)
})

test('a universal target needs both batch members', () => {
  expect(createFor(UNIVERSAL, input('{}'), { BatchConfiguration: { MaxBatchWindowInSeconds: 5 } })).toEqual(
    refused('InvalidInput', 'is required'),
  )
  expect(createFor(UNIVERSAL, input('{}'), { BatchConfiguration: { MaxBatchSize: 5 } })).toEqual(
    refused('InvalidInput', 'MaxBatchWindowInSeconds'),
  )
})

test('private connectivity to MSK refuses updates until it is provisioned', () => {
  expect(given(created(invoking(CLUSTER, msk()))).when({ type: 'FinishProvisioning' })).toEqual(accepted())
  const waiting = given(created(invoking(CLUSTER, msk({ Connectivity: 'PRIVATE' }))))
  expect(waiting.when(update({}))).toEqual(refused('InvalidState', 'PROVISIONING'))
  expect(E.isRight(waiting.and(...waiting.when({ type: 'FinishProvisioning' }).right).when(update({})))).toBe(true)
})
