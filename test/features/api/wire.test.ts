import { ResourceNotFoundException } from '@aws-sdk/client-eventbridgev2'
import { cbor } from '@smithy/core/cbor'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { isLoopback } from '../../../infrastructure/api/access/loopback.js'
import { numbers, rawEntry, ROLE, SECOND, startScene } from '../../support/scene.js'

const CBOR = { 'smithy-protocol': 'rpc-v2-cbor', 'content-type': 'application/cbor' }

const post = async (scene, operation, body, { headers = CBOR, prefix = '' } = {}) => {
  const url = `${scene.endpoint}${prefix}/service/AWSEventsV2/operation/${operation}`
  const response = await fetch(url, { method: 'POST', headers, body })
  const output = cbor.deserialize(new Uint8Array(await response.arrayBuffer()))
  return {
    status: response.status,
    protocol: response.headers.get('smithy-protocol'),
    error: output.__type?.split('#')[1],
    output,
  }
}

test('errors are the classes of the SDK, with a request id that the ledger shares', async () => {
  const scene = await startScene()
  const EventBusArn = scene.EventBusArn.replace(/.$/, (last) => (last === 'a' ? 'b' : 'a'))
  const error = await scene.v2.deleteEventBus({ EventBusArn }).catch((caught) => caught)
  expect(error).toBeInstanceOf(ResourceNotFoundException)
  expect((await scene.recorded()).at(-1)).toMatchObject({
    cause: 'DeleteEventBus',
    caller: { account: '000000000000', keyLabel: 'tester', verified: false, requestId: error.$metadata.requestId },
    event: { type: 'CallRefused', code: 'ResourceNotFound', resource: EventBusArn },
  })
})

test('refused reads are not recorded, and a flood of refused writes is counted rather than kept', async () => {
  const scene = await startScene()
  const refusedWrite = () => expect(scene.v2.createEventBus({ Name: '!' })).rejects.toThrow()
  await expect(scene.v2.describeEventBus({ EventBusArn: 'x' })).rejects.toThrow()
  await Promise.all(numbers(30).map(refusedWrite))
  await scene.clock.advance(SECOND)
  await refusedWrite()
  const refusals = await scene.eventsOf('CallRefused')
  expect(refusals).toHaveLength(21)
  expect(refusals.at(-1).unrecorded).toBe(10)
})

test('an operation that is not there says so, in either protocol', async () => {
  const scene = await startScene()
  await expect(scene.classic.describeEndpoint({ Name: 'r' })).rejects.toMatchObject({
    name: 'UnknownOperationException',
    message: expect.stringMatching(/no operation DescribeEndpoint.*global endpoints/),
  })
  expect(await post(scene, 'constructor', '')).toMatchObject({
    status: 404,
    error: 'UnknownOperationException',
    protocol: 'rpc-v2-cbor',
  })
})

test('a path prefix, an empty body and indefinite lengths are accepted', async () => {
  const scene = await startScene()
  expect(await post(scene, 'ListEventBuses', '', { prefix: '/base' })).toMatchObject({ status: 200 })
  const indefinite = Buffer.from('bf644e616d657f61616162ff6b4465736372697074696f6ef6ff', 'hex')
  expect(await post(scene, 'CreateEventBus', indefinite)).toMatchObject({ status: 200, output: { Name: 'ab' } })
})

test.each([
  ['a cut-off body', Buffer.from('a1644e61', 'hex'), CBOR, 'SerializationException'],
  ['a list that claims four billion items', Buffer.from('9affffffff', 'hex'), CBOR, 'SerializationException'],
  ['nesting without end', Buffer.alloc(2 ** 20, 0x81), CBOR, 'SerializationException'],
  ['no protocol header', Buffer.from('a0', 'hex'), {}, 'SerializationException'],
  ['a body that is not a map', Buffer.from('01', 'hex'), CBOR, 'InvalidInputException'],
  ['a body over 4 MiB', Buffer.alloc(5 * 2 ** 20), CBOR, 'InvalidInputException'],
])('%s is refused', async (_, body, headers, error) => {
  const scene = await startScene()
  expect(await post(scene, 'CreateEventBus', body, { headers })).toMatchObject({ status: 400, error })
})

test('__proto__ is an ordinary key of metadata and tags, through the SDK', async () => {
  const scene = await startScene()
  const odd = JSON.parse('{"__proto__":"p"}')
  await scene.subscribe({ Transformer: { Type: 'WITH_METADATA' } })
  await scene.publish(rawEntry(1, {}, odd))
  await scene.v2.tagResource({ ResourceArn: scene.EventBusArn, Tags: odd })
  expect(scene.bodies()[0]).toContain('"Metadata":{"__proto__":"p"}')
  expect(Object.keys((await scene.eventsOf('BusTagged'))[0].tags)).toEqual(['__proto__'])
})

test.each([
  { InvocationEndpoint: 'https://u:PLANTED#pw@partner.test/' },
  { InvocationEndpoint: 'u:PLANTED@partner.test' },
  { InvocationEndpoint: 'https://u:PLANTED/x@partner.test/' },
  { AuthorizationType: 'BASIC', AuthParameters: { BasicAuthParameters: 'u:PLANTED' } },
  { AuthorizationType: 'BASIC', AuthParameters: 'u:PLANTED' },
])('a password in a refused request is in neither the error nor the ledger: %j', async (members) => {
  const scene = await startScene()
  const [operation, Name] = members.InvocationEndpoint
    ? ['UpdateApiDestination', 'hook']
    : ['UpdateConnection', 'partner']
  const headers = { 'x-amz-target': `AWSEvents.${operation}` }
  const response = await fetch(scene.endpoint, { method: 'POST', headers, body: JSON.stringify({ Name, ...members }) })
  const refusals = await scene.eventsOf('CallRefused')
  expect(refusals).toHaveLength(1)
  expect((await response.text()) + JSON.stringify(refusals)).not.toContain('PLANTED')
})

test('a page of another site cannot call it', async () => {
  const scene = await startScene()
  const headers = { ...CBOR, origin: 'https://elsewhere.test' }
  expect(await post(scene, 'ListEventBuses', '', { headers })).toMatchObject({ status: 403 })
})

test.each([
  ['127.0.0.1', true],
  ['127.8.0.1', true],
  ['::1', true],
  ['[::1]', true],
  ['::ffff:127.0.0.1', true],
  ['LocalHost', true],
  ['0.0.0.0', false],
  ['::', false],
  ['', false],
  ['0', false],
  ['192.0.2.1', false],
  ['127.0.0.1.example.test', false],
])('%j is loopback: %s', (host, expected) => expect(isLoopback(host)).toBe(expected))

test('TestEventPattern has the whole language', async () => {
  const scene = await startScene()
  const ask = (EventPattern, Event) => scene.classic.testEventPattern({ EventPattern, Event })
  expect(await ask('{"a":[{"wildcard":"x*z"}]}', '{"a":"xyz"}')).toMatchObject({ Result: true })
  expect(await ask('{"a":[1]}', '{"a":"1"}')).toMatchObject({ Result: false })
  await expect(ask('{"a":1}', '{}')).rejects.toMatchObject({ name: 'InvalidEventPatternException' })
  await expect(ask('{"a":[1]}', '{')).rejects.toMatchObject({ name: 'ValidationException' })
})

test('no value in any member of any request is an internal error, and a refusal changes nothing', async () => {
  const scene = await startScene()
  const { SubscriberArn } = await scene.subscribe()
  const { EventBusArn, TargetArn } = scene
  const settings = {
    Description: 'd',
    InvokeConfiguration: {
      TargetArn,
      RoleArn: ROLE,
      HttpParameters: { HeaderParameters: { a: 'b' }, PathParameterValues: ['p'] },
    },
    FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '{"a":[1]}' }] },
    Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: '{% 1 %}' } },
    RetryPolicy: { MaxRetryAttempts: 1 },
    BatchConfiguration: { MaxBatchSize: 1 },
  }
  const replay = {
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'HORIZON', EndPoint: new Date(2e12) },
  }
  const OAuthParameters = {
    AuthorizationEndpoint: 'https://partner.test/',
    HttpMethod: 'POST',
    ClientParameters: { ClientID: 'i', ClientSecret: 's' },
  }
  const InvocationHttpParameters = { HeaderParameters: [{ Key: 'k', Value: 'v', IsValueSecret: true }] }
  const requests = [
    [
      'v2',
      'CreateEventBus',
      { Name: 'new', Tags: { a: 'b' }, StorageConfiguration: { RetentionPeriodInDays: 2 }, ClientToken: 't' },
    ],
    ['v2', 'CreateSubscriber', { Name: 'new', EventBusArn, ...settings, ...replay }],
    ['v2', 'UpdateSubscriber', { SubscriberArn, ...settings }],
    ['v2', 'ListSubscribers', { EventBusArn, NextToken: 'x', MaxResults: 1, NamePrefix: 'a' }],
    ['v2', 'TagResource', { ResourceArn: SubscriberArn, Tags: { a: 'b' } }],
    [
      'v2',
      'PutRawEvents',
      { EventBusArn, Entries: [rawEntry(1, { EventGroupId: 'g', DeduplicationId: 'd' }, { a: 'b' })] },
    ],
    [
      'v2',
      'PutEvents',
      { EventBusArn, Entries: [{ Source: 's', DetailType: 't', Detail: '{}', Time: new Date(), Resources: ['r'] }] },
    ],
    [
      'classic',
      'CreateConnection',
      {
        Name: 'new',
        AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
        AuthParameters: { OAuthParameters, InvocationHttpParameters },
      },
    ],
    [
      'classic',
      'UpdateApiDestination',
      { Name: 'hook', InvocationEndpoint: 'https://partner.test/', HttpMethod: 'PUT', InvocationRateLimitPerSecond: 5 },
    ],
    ['classic', 'TestEventPattern', { EventPattern: '{"a":[1]}', Event: '{}' }],
  ]
  const isLeaf = (value) => typeof value !== 'object' || value instanceof Date || value instanceof Uint8Array
  const pathsOf = (value) => [
    [],
    ...(isLeaf(value) ? [] : Object.keys(value).flatMap((key) => pathsOf(value[key]).map((path) => [key, ...path]))),
  ]
  const replaced = (value, [key, ...rest], by) =>
    key === undefined
      ? by
      : Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: replaced(value[key], rest, by) })
  const cases = requests.flatMap(([api, name, input]) => pathsOf(input).map((path) => ({ api, name, input, path })))
  const oddity = fc.oneof(
    fc.anything({ withBigInt: true, withDate: true, withTypedArray: true, maxDepth: 1 }),
    fc.constantFrom(
      '',
      '__proto__',
      '\ud800',
      '\0',
      'x'.repeat(10_000),
      2 ** 53,
      -1,
      1.5,
      NaN,
      new Date(NaN),
      new Date(-1e15),
      JSON.parse('{"__proto__":"x"}'),
    ),
  )
  const caller = { account: '000000000000', region: 'us-east-1', keyLabel: 'k', verified: false, requestId: 'r' }
  const changes = []
  scene.runtime.context.onRecorded(
    (recorded) => recorded.caller && recorded.stream !== 'refusals' && changes.push(recorded),
  )

  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...cases), oddity, async ({ api, name, input, path }, value) => {
      changes.length = 0
      const result = await scene.runtime.service(api, name, replaced(input, path, value), caller)
      await scene.settle()
      expect(result.left?.code).not.toBe('Internal')
      if (result.left) expect(changes).toEqual([])
    }),
    { numRuns: 3000 },
  )
  expect(scene.logged.filter(({ level }) => level === 'error')).toEqual([])
})
