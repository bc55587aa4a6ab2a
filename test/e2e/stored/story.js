// A history in which every type of domain event occurs, as far as a running server records it.
import { apiOf, withoutApi } from '../../../dist/infrastructure/api/apis.js'
import { inspectorOver, rowsFrom } from '../../../dist/infrastructure/queries/inspector.js'
import { createMemoryTables } from '../../../dist/infrastructure/storage/tables/memory-tables.js'
import { Process } from '../../../dist/infrastructure/testing/fakes/process.js'
import { tellOfRulesAndPipes } from './classic-story.js'

const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000]
const [OWNER, GUEST] = ['000000000000', '111122223333']

const role = (name, account = OWNER) => `arn:aws:iam::${account}:role/${name}`
const queue = (name) => `arn:aws:sqs:us-east-1:${OWNER}:${name}`
const filter = (Pattern) => ({ Filters: [{ Scope: 'DATA', Pattern }] })
const apiKey = (ApiKeyValue) => ({ ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue } })
const json = (text, more) => ({ Data: Buffer.from(text), SystemMetadata: { ContentType: 'application/json', ...more } })

const ada = (account) => ({ account, region: 'us-east-1', keyLabel: 'ada', verified: false, requestId: 'fixture' })

/** Time passes after each call, so that whatever it began is finished. */
const callerOf =
  (harness, account, runtime = () => harness.runtime) =>
  async (operation, request, settleMs = SECOND) => {
    const result = await runtime().service(apiOf(operation), withoutApi(operation), request, ada(account))
    await harness.clock.advance(settleMs)
    if (result.left) throw new Error(`${operation}: ${result.left.message}`)
    return result.right
  }

const inspectorOf = (harness) => inspectorOver(rowsFrom(harness.runtime.sourcesFor(ada(OWNER))))

const tagAndUntag = async (call, ResourceArn) => {
  await call('TagResource', { ResourceArn, Tags: { team: 'shop', draft: 'yes' } })
  await call('UntagResource', { ResourceArn, TagKeys: ['draft'] })
}

/** Two events fail in one call, so the answer that they share is erased with the first. */
const anEventIsErased = async (harness, call) => {
  const { EventBusArn } = await call('CreateEventBus', { Name: 'private' })
  const InvokeConfiguration = { TargetArn: queue('private'), RoleArn: role('deliver') }
  const { SubscriberArn } = await call('CreateSubscriber', { Name: 'private', EventBusArn, InvokeConfiguration })
  harness.scripts.set(SubscriberArn, [{ status: 503, body: 'Not now' }, 200])
  const Entries = [json('{"order":"E-1"}'), json('{"order":"E-2"}')]
  const [{ EventId }] = (await call('PutRawEvents', { EventBusArn, Entries }, MINUTE)).Entries
  await inspectorOf(harness).erase({ bus: 'private', ids: [EventId], reason: 'Asked for' })
}

const aSigningSecretIsRotated = async (call, ConnectionArn) => {
  const Name = 'customer'
  const InvocationEndpoint = 'https://customer.example/hook'
  await call('CreateApiDestination', { Name, ConnectionArn, InvocationEndpoint, HttpMethod: 'POST' })
  await call('StartSigning', { Name })
  await call('RotateSigningSecret', { Name, OverlapInSeconds: 1 }, 5 * SECOND)
}

const anOldBusAgesOut = async (harness, call) => {
  const { EventBusArn } = await call('CreateEventBus', { Name: 'old' })
  const InvokeConfiguration = { TargetArn: queue('old'), RoleArn: role('deliver') }
  const { SubscriberArn } = await call('CreateSubscriber', { Name: 'old', EventBusArn, InvokeConfiguration })
  await call('PutRawEvents', { EventBusArn, Entries: [json('{"order":"A-0"}')] })
  await harness.clock.advance(3 * DAY)
  const TargetArn = `arn:aws:kafka:us-east-1:${OWNER}:cluster/shop/0f5c1d2e-2`
  const MskParameters = { TopicName: 'orders', Connectivity: 'PRIVATE' }
  const kafka = {
    Name: 'kafka',
    EventBusArn,
    InvokeConfiguration: { ...InvokeConfiguration, TargetArn, MskParameters },
  }
  await call('DeleteSubscriber', await call('CreateSubscriber', kafka))
  await call('DeleteSubscriber', { SubscriberArn })
  await call('DeleteEventBus', { EventBusArn })
}

const undeliveredEventsOutliveTheirBus = async (harness, call) => {
  const StorageConfiguration = { RetentionPeriodInDays: 1, KeepUndelivered: true }
  const { EventBusArn } = await call('CreateEventBus', { Name: 'neglected', StorageConfiguration })
  const InvokeConfiguration = { TargetArn: queue('neglected'), RoleArn: role('deliver') }
  const members = {
    Name: 'neglected',
    EventBusArn,
    InvokeConfiguration,
    Type: 'FIFO',
    RetryPolicy: { MaxRetryAttempts: 0 },
  }
  const { SubscriberArn } = await call('CreateSubscriber', members)
  harness.scripts.set(SubscriberArn, [400])
  const Entries = ['N-1', 'N-2', 'N-3'].map((order) => json(`{"order":"${order}"}`, { EventGroupId: 'shop' }))
  const published = await call('PutRawEvents', { EventBusArn, Entries }, MINUTE)
  const dismiss = ({ EventId }) => inspectorOf(harness).dismiss({ subscriber: SubscriberArn, ids: [EventId] })
  await dismiss(published.Entries[1])
  await harness.clock.advance(3 * DAY)
  await dismiss(published.Entries[2])
}

const theStoreIsAway = async (harness, call, EventBusArn) => {
  const { append } = harness.ports.ledger
  harness.ports.ledger.append = (stream, ...rest) =>
    stream.startsWith('events-') ? append(stream, ...rest) : Promise.reject(new Error('The disk is full'))
  await call('PutRawEvents', { EventBusArn, Entries: [json('{"order":"A-6","total":6}')] }, 10 * SECOND)
  harness.ports.ledger.append = append
  await harness.clock.advance(MINUTE)
}

const requestsAreSigned = async (harness) => {
  const secrets = [`whsec_${Buffer.alloc(32, 1).toString('base64')}`]
  for (const signing of [
    [{ destination: 'hook', secrets }],
    [{ destination: 'hook', unsigned: true }],
    [{ destination: 'hook', secrets }],
    [],
  ]) {
    await harness.stop()
    harness.settings = { ...harness.settings, signing }
    await harness.startAgain(SECOND)
  }
}

const theBusIsSetUp = async (call) => {
  const { EventBusArn } = await call('CreateEventBus', { Name: 'orders' })
  await call('UpdateEventBus', {
    EventBusArn,
    Description: 'What the shop sold',
    StorageConfiguration: { RetentionPeriodInDays: 365 },
    EncryptionConfiguration: { KmsKeyIdentifier: 'alias/shop' },
  })
  await tagAndUntag(call, EventBusArn)
  const Statement = [{ Effect: 'Allow', Principal: { AWS: GUEST }, Action: 'events:PutEvents', Resource: EventBusArn }]
  await call('PutResourcePolicy', {
    ResourceArn: EventBusArn,
    PolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }),
  })
  await call('DeleteResourcePolicy', { ResourceArn: EventBusArn })
  await call('CreateEventBus', { Name: 'orders' }).catch(() => undefined)
  return EventBusArn
}

const thePartnerIsConnected = async (harness, call) => {
  const OAuthParameters = {
    AuthorizationEndpoint: 'https://partner.test/token',
    HttpMethod: 'POST',
    ClientParameters: { ClientID: 'shop', ClientSecret: 'fixture-client-secret' },
  }
  const first = { Name: 'first', AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS', AuthParameters: { OAuthParameters } }
  const { ConnectionArn: firstArn } = await call('CreateConnection', first)
  harness.scripts.set(OAuthParameters.AuthorizationEndpoint, [401])
  await call('UpdateConnection', first, MINUTE)
  await call('DeauthorizeConnection', { Name: 'first' })

  const partner = { Name: 'partner', AuthorizationType: 'API_KEY' }
  const { ConnectionArn } = await call('CreateConnection', { ...partner, AuthParameters: apiKey('fixture-old-key') })
  const InvocationHttpParameters = { HeaderParameters: [{ Key: 'x-shop', Value: 'north' }] }
  await call('UpdateConnection', {
    ...partner,
    Description: 'The warehouse',
    KmsKeyIdentifier: 'alias/shop',
    AuthParameters: { ...apiKey('fixture-key'), InvocationHttpParameters },
  })

  const draft = { ConnectionArn: firstArn, InvocationEndpoint: 'https://partner.test/draft', HttpMethod: 'PUT' }
  await call('CreateApiDestination', { Name: 'spare', ...draft })
  await call('DeleteApiDestination', { Name: 'spare' })
  const { ApiDestinationArn } = await call('CreateApiDestination', { Name: 'hook', ...draft })
  await call('UpdateApiDestination', {
    Name: 'hook',
    Description: 'Ships orders',
    ConnectionArn,
    InvocationEndpoint: 'https://partner.test/hook',
    HttpMethod: 'POST',
    InvocationRateLimitPerSecond: 50,
  })
  await call('DeleteConnection', { Name: 'first' })
  return ApiDestinationArn
}

const ordersAreDelivered = async (harness, call, EventBusArn, TargetArn) => {
  const publish = (...Entries) => call('PutRawEvents', { EventBusArn, Entries }, MINUTE)
  const subscribe = async (Name, TargetArn, members) => {
    const InvokeConfiguration = { TargetArn, RoleArn: role('deliver') }
    return (await call('CreateSubscriber', { Name, EventBusArn, InvokeConfiguration, ...members })).SubscriberArn
  }
  const SubscriberArn = await subscribe('ship', TargetArn, { Type: 'FIFO' })
  const update = (changes) => call('UpdateSubscriber', { SubscriberArn, ...changes })
  await tagAndUntag(call, SubscriberArn)
  await update({
    Description: 'Large orders',
    FilterConfiguration: filter('{"total":[{"numeric":[">",100]}]}'),
    Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: '{% {"ship": $events.Data.order} %}' } },
    InvokeConfiguration: { RoleArn: role('ship'), HttpParameters: { QueryStringParameters: { via: 'road' } } },
    RetryPolicy: { MaxRetryAttempts: 1 },
    BatchConfiguration: { MaxBatchSize: 1, MaxBatchWindowInSeconds: 1 },
    OnFailureConfiguration: { Arn: queue('dead') },
    LogConfiguration: { Level: 'ERROR' },
  })
  await update({ FilterConfiguration: filter('{ "total": [{ "numeric": [">", 100] }] }') })

  const order = (text, more) => json(text, { EventGroupId: 'shop', ...more })
  const first = order('{"order":"A-1","total":250,"ref":9007199254740993}', { DeduplicationId: 'A-1' })
  const binary = { Data: Buffer.of(0xff, 0, 0xc3), SystemMetadata: { ContentType: 'application/octet-stream' } }
  await publish(first, order('{"order":"A-2","total":40}'), binary)
  await publish(first)
  harness.scripts.set(SubscriberArn, [503, 503, 200])
  await publish(order('{"order":"A-3","total":300}'))
  await inspectorOf(harness).redrive({ subscriber: 'ship' })
  await harness.clock.advance(MINUTE)
  harness.scripts.set(SubscriberArn, [400, 200])
  await publish(order('{"order":"A-4","total":400}'))

  const PointInTimeConfiguration = { PointType: 'HORIZON' }
  await subscribe('audit', queue('audit'), { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration })
  await update({ State: 'STOPPED' })
  await update({ State: 'RUNNING' })
  await update({ State: 'STOPPED' })
  await publish(order('{"order":"A-5","total":500}'))
}

const sourcesComeAndGo = async (harness, call, EventBusArn) => {
  const webhook = (TokenHttpHeader) => ({
    WebhookEventsConfiguration: {
      AuthConfiguration: { StaticTokenAuthConfiguration: { TokenHttpHeader } },
      RoleArn: role('hook'),
    },
  })
  const { EventSourceArn } = await call('CreateEventSource', { Name: 'till', EventBusArn, Configuration: webhook('a') })
  await call('UpdateEventSource', { EventSourceArn, Description: 'The till', Configuration: webhook('x-token') })
  await tagAndUntag(call, EventSourceArn)
  const Credential = { StaticTokenSecretValue: 'fixture-token' }
  await call('RotateWebhookCredentials', { EventSourceArn, Credential }, 20 * MINUTE)
  await call('RevealWebhookCredential', { EventSourceArn })
  await call('OfferPartnerEventSource', { Name: 'aws.partner/example.test/shop' })

  const guest = callerOf(harness, GUEST)
  await call('ShareEventBus', { EventBusArn, AccountId: GUEST, Permission: 'FullAccess' })
  const Configuration = { AwsServiceEventsConfiguration: { AwsService: 'aws.s3' } }
  const source = await guest('CreateEventSource', { Name: 'files', EventBusArn, Configuration })
  const InvokeConfiguration = { TargetArn: `arn:aws:sqs:us-east-1:${GUEST}:guest`, RoleArn: role('deliver', GUEST) }
  const subscriber = await guest('CreateSubscriber', { Name: 'guest', EventBusArn, InvokeConfiguration })
  for (const Arn of [source.EventSourceArn, subscriber.SubscriberArn]) await call('RevokeResource', { Arn })
  await guest('DeleteEventSource', { EventSourceArn: source.EventSourceArn })
  await call('UnshareEventBus', { EventBusArn, AccountId: GUEST })
}

/** Only a race between nodes leaves a subscriber on a bus that is being deleted, so the end of one is written by hand. */
const aDeletionFails = async (harness, call) => {
  const { EventBusArn } = await call('CreateEventBus', { Name: 'stuck' })
  const InvokeConfiguration = { TargetArn: queue('late'), RoleArn: role('deliver') }
  await call('CreateSubscriber', { Name: 'late', EventBusArn, InvokeConfiguration })
  const id = EventBusArn.split('/').at(-1)
  const { context } = harness.runtime
  const started = { _tag: 'Right', right: [{ type: 'BusDeletionStarted', id }] }
  await context.transact(`bus-${OWNER}:us-east-1:stuck`, { cause: 'DeleteEventBus' }, () => started)
  await harness.stop()
  await harness.startAgain(SECOND)
  await harness.clock.advance(SECOND)
}

const nodesShareTheLedger = async (harness) => {
  const join = async (nodeName) => {
    const node = new Process(() => ({ ...harness.ports, tables: createMemoryTables(), nodeName }), harness.settings)
    const runtime = await harness.clock.runUntil(node.started).then(() => node.started)
    await harness.clock.advance(5 * SECOND)
    return { node, call: callerOf(harness, OWNER, () => runtime) }
  }
  const [a, b] = [await join('a'), await join('b')]
  await a.call('CreateEventBus', { Name: 'returns' })
  a.node.kill()
  await harness.clock.advance(10 * SECOND)
  await harness.clock.runUntil(b.node.stop())
}

export const tell = async (harness) => {
  const call = callerOf(harness, OWNER)
  const { settings } = harness
  harness.settings = { ...settings, resources: { buses: [{ Name: 'declared' }] } }
  await harness.start()
  await anOldBusAgesOut(harness, call)
  await undeliveredEventsOutliveTheirBus(harness, call)
  await harness.clock.leap(DAY)
  await harness.stop()
  harness.settings = { ...settings, resources: {} }
  await harness.startAgain(MINUTE)

  const EventBusArn = await theBusIsSetUp(call)
  await ordersAreDelivered(harness, call, EventBusArn, await thePartnerIsConnected(harness, call))
  await theStoreIsAway(harness, call, EventBusArn)
  await requestsAreSigned(harness)
  await sourcesComeAndGo(harness, call, EventBusArn)
  await anEventIsErased(harness, call)
  await aSigningSecretIsRotated(call, (await call('ListConnections', {})).Connections[0].ConnectionArn)
  await tellOfRulesAndPipes(harness, call)
  await aDeletionFails(harness, call)
  await harness.stop()
  await nodesShareTheLedger(harness)
}
