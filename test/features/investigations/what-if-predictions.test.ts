// What what-if predicts for each event is what happens to it once the update is applied. What happened is taken from the
// ledger's attempts and from what the targets received, so this shares no code with the renderer.
import fc from 'fast-check'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { arnOf } from '../delivery/routed.js'
import { dataFilter, jsonata, rawEntry, ROLE, startScene } from '../../support/scene.js'

const EVENTS = [
  { kind: 'a', text: 'plain', n: 1 },
  { kind: 'b', text: '..', n: 1.5 },
  { kind: 'a', text: 'two\nlines \ud800', tenant: 'mine' },
  { kind: 'b', source: 'shop', 'detail-type': 'Sold', detail: {}, text: '' },
  '[1]',
  rawEntry('', { ContentType: 'application/octet-stream' }),
].map((event) => (event.SystemMetadata ? { ...event, Data: Buffer.from([255, 0]) } : rawEntry(event)))

const some = (members) => fc.record(members, { requiredKeys: [], noNullPrototype: true })
const text = fc.constantFrom('plain', 'other', '{% $events.Data.text %}', '{% $events.Data.kind %}')
const named = (...names) => some(Object.fromEntries(names.map((name) => [name, text])))
const ofBatch = fc.constantFrom('plain', '{% $events[0].Data.text %}', '{% $events[0].Data.n %}')
const attributes = some({ tier: fc.record({ DataType: fc.constant('String'), StringValue: text }) })

const HttpParameters = fc.record({
  PathParameterValues: fc.tuple(text),
  HeaderParameters: named('x-tier', 'x-shared', 'x-key', 'webhook-id', 'Range'),
  QueryStringParameters: named('tier', 'shared'),
})

const PARAMETERS = {
  http: fc.record({ HttpParameters }),
  sqs: fc.record({
    SqsParameters: some({ DelaySeconds: fc.constantFrom('1', '{% $events.Data.n %}'), MessageAttributes: attributes }),
  }),
  sns: fc.record({ SnsParameters: some({ Subject: text, MessageAttributes: attributes }) }),
  lambda: fc.record({ LambdaParameters: some({ Qualifier: ofBatch, TenantId: ofBatch }) }),
  states: fc.record({ StepFunctionsParameters: some({ Name: ofBatch }) }),
  kinesis: fc.record({ KinesisParameters: fc.record({ PartitionKey: text }) }),
  msk: fc.record({ MskParameters: fc.record({ TopicName: text, Connectivity: fc.constant('PUBLIC') }) }),
  bus: fc.record({ EventBusV2Parameters: some({ Metadata: named('tier'), SystemMetadata: named('EventGroupId') }) }),
  universal: fc.record({
    UniversalTargetParameters: fc.record({
      Input: fc.constantFrom('{"a":1}', '{% $events[0].Data %}', '{% { "a": $events[0].Data.n } %}'),
    }),
  }),
  none: fc.constant({}),
}

const TRANSFORMERS = [
  { Type: 'RAW' },
  { Type: 'WITH_METADATA' },
  ...['$events.Data', '[$events.Data]', '$events.Data.text', '{ "tenant": $events.Data.kind }'].map(jsonata),
]

const CONNECTIONS = {
  key: { AuthorizationType: 'API_KEY', ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: 'secret' } },
  basic: { AuthorizationType: 'BASIC', BasicAuthParameters: { Username: 'ann', Password: 'secret' } },
  oauth: {
    AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
    OAuthParameters: {
      AuthorizationEndpoint: 'https://partner.test/token',
      HttpMethod: 'POST',
      ClientParameters: { ClientID: 'ann', ClientSecret: 'secret' },
    },
  },
}

const InvocationHttpParameters = {
  HeaderParameters: [{ Key: 'x-shared', Value: 'hidden', IsValueSecret: true }],
  QueryStringParameters: [{ Key: 'shared', Value: 'shown' }],
  BodyParameters: [{ Key: 'tenant', Value: 'hidden', IsValueSecret: true }],
}

const destination =
  (connection, { HttpMethod = 'POST', adds = false } = {}) =>
  async ({ classic }) => {
    const { AuthorizationType, ...credentials } = CONNECTIONS[connection]
    const AuthParameters = { ...credentials, ...(adds && { InvocationHttpParameters }) }
    const { ConnectionArn } = await classic.createConnection({ Name: 'shop', AuthorizationType, AuthParameters })
    const request = { Name: 'shop', ConnectionArn, HttpMethod, InvocationEndpoint: 'https://partner.test/shop/*' }
    return (await classic.createApiDestination(request)).ApiDestinationArn
  }

const service = (name, resource) => () => arnOf(name, resource)
const upstream = ({ upstreamArn }) => upstreamArn
const classicBus = service('events', 'event-bus/default')
const SIGNED = { signing: [{ destination: 'shop', secrets: [`whsec_${Buffer.alloc(32).toString('base64')}`] }] }

// prettier-ignore
const TARGETS = [
  ['an API destination', 'http', destination('key')],
  ['a signed API destination', 'http', destination('basic'), { settings: SIGNED }],
  ['a connection with parameters', 'http', destination('oauth', { adds: true })],
  ['an API destination that takes no body', 'http', destination('key', { HttpMethod: 'GET', adds: true })],
  ['an API destination by a route', 'http', destination('key'), { route: '*api-destination/*' }],
  ['an API destination by a function', 'http', destination('key', { adds: true }), { route: '*api-destination/*', isFunction: true }],
  ['API Gateway', 'http', service('execute-api', 'api1/live/POST/orders/*')],
  ['API Gateway by a route', 'http', service('execute-api', 'api1/live/GET/orders/*'), { route: '*' }],
  ['API Gateway by a function', 'http', service('execute-api', 'api1/live/GET/orders/*'), { route: '*', isFunction: true }],
  ['SQS', 'sqs', service('sqs', 'depot')],
  ['SQS by a route', 'sqs', service('sqs', 'depot'), { route: '*' }],
  ['SNS', 'sns', service('sns', 'news')],
  ['Lambda', 'lambda', service('lambda', 'function:pack'), { takesList: true }],
  ['Lambda by a route', 'lambda', service('lambda', 'function:pack'), { route: '*', takesList: true }],
  ['Step Functions', 'states', service('states', 'stateMachine:pack'), { takesList: true }],
  ['Kinesis', 'kinesis', service('kinesis', 'stream/all')],
  ['Firehose', 'none', service('firehose', 'deliverystream/all')],
  ['Kafka', 'msk', service('kafka', 'cluster/all/1'), { route: '*' }],
  ['a universal target', 'universal', () => 'arn:aws:events:::aws-sdk:sqs:sendMessage', { route: '*', isRawOnly: true }],
  ['a classic bus', 'none', classicBus, { isRawOnly: true }],
  ['a classic bus by a route', 'none', classicBus, { route: '*', isRawOnly: true }],
  ['another bus', 'bus', upstream],
  ['another bus by a route', 'bus', upstream, { route: '*event-busv2/upstream/*' }],
]

const SERVICES = ['sqs', 'sns', 'lambda', 'states', 'kinesis', 'firehose', 'execute-api', 'events']

/** These differ from one request to the next, whatever the event. */
const VARYING = /^(amz-sdk-|x-amz-date|x-amz-content|authorization|content-length|ledgerbus-event|webhook-signature)/i
const steady = (headers) => Object.entries(headers).filter(([name]) => !VARYING.test(name))

/** Undoes the services' encodings, so that ids can be recognized. An empty map of attributes means the same as none. */
const decoded = (body) =>
  body.startsWith('Action=') || body.includes('&Action=')
    ? decodeURIComponent(body)
    : body.replace(/(?<=\{"Data":")[\w+/=]+/, atob).replace(',"MessageAttributes":{}', '')

/** Stands in for every service and route. Its answers need not be right, since only what it received is compared. */
const startReceiver = async (received) => {
  const server = createServer(async (request, response) => {
    const body = (await buffer(request)).toString('latin1')
    if (!body.includes('"QueueName"')) received.push([request.url, steady(request.headers).sort(), decoded(body)])
    response.end('{"QueueUrl":"http://127.0.0.1/depot"}')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => (server.closeAllConnections(), new Promise((resolve) => server.close(resolve))))
  return `http://127.0.0.1:${server.address().port}`
}

const startWorld = async (makeTarget, { route, isFunction, settings }) => {
  const received = []
  const url = await startReceiver(received)
  const take = ({ body, entries }) => void received.push([body.toString('latin1'), entries[0].parameters])
  const endpoints = Object.fromEntries(SERVICES.map((name) => [name, url]))
  const scene = await startScene({ settings: { endpoints, routes: route ? { [route]: isFunction ? take : url } : {} } })
  scene.answer = ({ path, headers, body }) => {
    if (path === '/token') return { status: 200, body: Buffer.from('{"access_token":"t","expires_in":86400}') }
    received.push([path, steady(headers).sort(), body])
    return 200
  }
  const { EventBusArn: upstreamArn } = await scene.v2.createEventBus({ Name: 'upstream' })
  const InvokeConfiguration = { TargetArn: scene.EventBusArn, RoleArn: ROLE }
  const FilterConfiguration = dataFilter({ hops: [true] })
  await scene.v2.createSubscriber({ Name: 'hop', EventBusArn: upstreamArn, InvokeConfiguration, FilterConfiguration })
  const TargetArn = await makeTarget({ ...scene, upstreamArn })

  // The signing setting can name only a destination that exists.
  Object.assign(scene.runtime.context.settings, settings)
  if (settings) await scene.restart()

  const recorded = []
  scene.runtime.context.onRecorded((each) => recorded.push(each))
  const eventsIn = (stream, type) =>
    recorded.filter((each) => each.stream.endsWith(stream) && each.event.type === type).map(({ event }) => event)

  /** Publishes one event, and says what became of it. */
  const publish = async (EventBusArn, entry) => {
    ;[received.length, recorded.length] = [0, 0]
    await scene.v2.putRawEvents({ EventBusArn, Entries: [entry] })
    await scene.clock.advance(100)
    const [{ id }] = eventsIn(scene.busId, 'BusEventsPublished')[0].entries
    const [attempt] = ['Failed', 'Succeeded'].flatMap((outcome) =>
      eventsIn(scene.busId, `DeliveryAttempts${outcome}`).flatMap(({ attempts }) => attempts),
    )
    const forwarded = eventsIn(upstreamArn.split('/').at(-1), 'BusEventsPublished')
      .filter(({ entries }) => entries[0].forwarded)
      .map(({ entries: [{ metadata, groupId, source }], payloads }) => [
        metadata,
        groupId,
        source,
        payloads[0].toString('latin1'),
      ])
    const sent = [...received, ...forwarded]
    return { id, isMatched: attempt !== undefined, code: attempt?.code, sent: sent.length > 0 && sent }
  }

  const publishAll = async () => {
    const fates = []
    for (const entry of EVENTS) fates.push(await publish(scene.EventBusArn, entry))
    return [...fates, await publish(upstreamArn, rawEntry({ kind: 'a', hops: true, text: 'loop' }))]
  }
  return { scene, TargetArn, publishAll }
}

/** The same event, published again, has other ids and times. A signature's id and time go with them. */
const withoutIdentity = ({ sent }) =>
  JSON.stringify(sent)

    .replace(/\w{8}(-\w{4}){3}-\w{12}|\d{10,}|\d\d:\d\d:[\d.]+Z/g, '')

const configurations = (block, { isRawOnly, takesList }) =>
  fc.record({
    FilterConfiguration: fc.constantFrom({}, {}, dataFilter({ kind: ['a'] })),
    Transformer: fc.constantFrom(...TRANSFORMERS.slice(0, isRawOnly ? 1 : undefined)),
    BatchConfiguration: fc
      .constantFrom(1, takesList ? 2 : 1)
      .map((MaxBatchSize) => ({ MaxBatchSize, MaxBatchWindowInSeconds: 0 })),
    parameters: PARAMETERS[block],
  })

/** An update that changes everything would hide a wrong prediction about any one part. */
const changes = (configuration) =>
  fc
    .tuple(
      configuration,
      configuration,
      fc.subarray(['FilterConfiguration', 'Transformer', 'BatchConfiguration', 'parameters']),
    )
    .map(([before, other, changed]) => [
      before,
      { ...before, ...Object.fromEntries(changed.map((name) => [name, other[name]])) },
    ])

test.each(TARGETS)('what-if predicts what happens for %s', async (name, block, makeTarget, options = {}) => {
  const { scene, TargetArn, publishAll } = await startWorld(makeTarget, options)
  const membersOf = ({ parameters, ...members }, target) => ({
    ...members,
    InvokeConfiguration: { ...target, RoleArn: ROLE, ...parameters },
  })

  const predicts = fc.asyncProperty(changes(configurations(block, options)), async ([first, second]) => {
    const RetryPolicy = { MaxRetryAttempts: 0 }
    const FilterConfiguration = first.FilterConfiguration.Filters && first.FilterConfiguration
    const subscriber = await scene.subscribe({ ...membersOf(first, { TargetArn }), FilterConfiguration, RetryPolicy })
    try {
      const since = new Date(scene.clock.nowMs()).toISOString()
      const before = await publishAll()
      const update = membersOf(second)
      const answer = await scene.inspector.whatIf({
        subscriber: subscriber.SubscriberArn,
        update,
        since,
        examples: 100,
      })
      await subscriber.update(update)
      const after = await publishAll()

      const predicted = (kind) =>
        answer.examples[kind].map(({ eventId }) => before.findIndex(({ id }) => id === eventId))
      const where = (holds) => before.flatMap((was, index) => (holds(was, after[index]) ? [index] : []))
      const fails = ({ isMatched, sent }) => isMatched && !sent
      expect(predicted('newlyMatched')).toEqual(where((was, is) => !was.isMatched && is.isMatched))
      expect(predicted('noLongerMatched')).toEqual(where((was, is) => was.isMatched && !is.isMatched))
      expect(predicted('noLongerFailing')).toEqual(where((was, is) => fails(was) && is.sent))
      const newlyFailing = where((was, is) => !fails(was) && fails(is))
      expect(predicted('transformFailures')).toEqual(expect.arrayContaining(newlyFailing))
      expect(answer.transformFailures - answer.alreadyFailing).toBe(newlyFailing.length)
      expect(answer.examples.transformFailures.map(({ code }) => code)).toEqual(
        predicted('transformFailures').map((index) => fails(after[index]) && after[index].code),
      )
      const changed = where((was, is) => was.sent && is.sent && withoutIdentity(was) !== withoutIdentity(is))
      expect(changed).toEqual(expect.arrayContaining(predicted('payloadChanged')))
      expect(answer.payloadChanged + answer.reformatted).toBe(changed.length)
    } finally {
      await scene.v2.deleteSubscriber(subscriber)
    }
  })
  // With one seed, every target would be tried with the same few transformers.
  const seed = (fc.readConfigureGlobal().seed ?? Date.now()) + TARGETS.findIndex(([each]) => each === name)
  await fc.assert(predicts, { seed, numRuns: 2 * Number(process.env.FUZZ ?? 1), endOnFailure: true })
  expect((await scene.inspector.verify({})).firstBad).toBeUndefined()
})
