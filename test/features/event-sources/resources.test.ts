import * as sdk from '@aws-sdk/client-eventbridgev2'
import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { allow, BILLING, MARKETING, ORDERS, outcomeOf } from '../api/accounts-fixtures.js'
import { startCluster } from '../cluster/cluster.js'
import { GITHUB, MINUTE_MS, service, startSources, STRIPE, token, webhook } from './fixtures.js'

const hmac = (members) => webhook({ HmacAuthConfiguration: members })
const queue = (tail) => service({ OnFailureConfiguration: { Arn: `arn:aws:sqs:${tail}` } })
const entry = (Source, detail = {}) => ({ Source, DetailType: 'Happened', Detail: JSON.stringify(detail) })

test("the server knows every one of the SDK's commands", async () => {
  const { orders } = await startSources()
  const commands = Object.keys(sdk).filter((name) => /^[A-Z]\w+Command$/.test(name))
  expect(commands).toHaveLength(26)
  for (const name of commands)
    expect(await outcomeOf(orders.v2.send(new sdk[name]({}))), name).toBe(
      /^List(Event|Sub)/.test(name) ? 'ok' : 'InvalidInput',
    )
})

test('create, describe, update, tag, list and delete', async () => {
  const bus = await startSources({ quotas: { eventSources: 2 } })
  const { v2 } = bus.orders
  const Configuration = queue(`us-east-1:${ORDERS}:failed`)
  const { created, arn, ref } = await bus.create('s3', Configuration, { Description: 'Uploads', Tags: { a: '1' } })
  expect(arn).toMatch(/:event-sourcev2\/aws\.service\/s3\/[a-z0-9]{25}$/)
  expect([created.State, created.EventSourceDetails]).toEqual(['ACTIVE', undefined])
  await bus.clock.advance(MINUTE_MS)
  await v2.updateEventSource({ ...ref, Description: 'Files' })
  const LastModifiedTime = new Date(bus.clock.nowMs())
  expect(await v2.describeEventSource(ref)).toMatchObject({ Configuration, Description: 'Files', LastModifiedTime })
  await v2.tagResource({ ResourceArn: arn, Tags: { b: '2' } })
  await v2.untagResource({ ResourceArn: arn, TagKeys: ['a'] })
  expect((await v2.listTagsForResource({ ResourceArn: arn })).Tags).toEqual({ b: '2' })

  const { EventBusArn } = await v2.createEventBus({ Name: 'other' })
  expect(await outcomeOf(bus.create('s3', service(), { EventBusArn }))).toBe('ResourceAlreadyExists')
  await bus.create('hook', webhook(token()), { EventBusArn })
  expect(await outcomeOf(bus.create('third', service()))).toBe('LimitExceeded')
  const first = await v2.listEventSources({ MaxResults: 1 })
  expect(first.EventSources).toMatchObject([{ Name: 'hook', Type: 'WEBHOOK_EVENTS', EventSourceAccountId: ORDERS }])
  for (const request of [{ NextToken: first.NextToken }, { NamePrefix: 's' }, { EventBusArn: bus.EventBusArn }])
    expect((await v2.listEventSources(request)).EventSources).toMatchObject([{ Name: 's3' }])

  await expect(v2.deleteEventBus({ EventBusArn: bus.EventBusArn })).rejects.toThrow('one or more event sources that')
  await v2.deleteEventSource(ref)
  expect(await outcomeOf(v2.describeEventSource(ref))).toBe('ResourceNotFound')
  await v2.deleteEventBus({ EventBusArn: bus.EventBusArn })
  expect(await outcomeOf(bus.create('s3', service()))).toBe('ResourceNotFound')
})

test('a configuration that cannot work is refused with its cause, and stores no secret', async () => {
  const bus = await startSources()
  const listing = (...MetadataHttpHeaders) => webhook(token(), { MetadataHttpHeaders })
  const cases = [
    [{}, 'exactly one of'],
    [{ ...service(), ...webhook(token()) }, 'exactly one of'],
    [service({ AwsService: 'aws.*' }), 'awsService'],
    [service({ Pattern: '{"detail":1}' }), 'Pattern is not valid'],
    [service({ Pattern: '{"region":["x"]}' }), 'top-level field region'],
    [queue(`us-east-1:${ORDERS}:q.fifo`), 'standard queue'],
    [queue(`eu-west-1:${ORDERS}:q`), 'account and region'],
    [webhook(token(), {}, BILLING), 'RoleArn must belong'],
    [webhook(token('short')), 'greater than or equal to 6'],
    [webhook(token('ends in a line\n')), 'control characters'],
    [webhook({ StaticTokenAuthConfiguration: { TokenHttpHeader: 'X-Forwarded-For' } }), 'reserved'],
    [webhook({ BasicHttpAuthConfiguration: { Username: 'shop' } }), 'or neither'],
    [listing('a', 'A'), 'repeat A'],
    ...['x-token', 'Cookie', 'Host'].map((name) => [listing(name), `not list ${name}`]),
    [hmac({ ...GITHUB, SecretValue: 'fifteen-letters' }), '16 to 512 bytes'],
    [hmac({ ...GITHUB, SecretValue: 'not base64, though long enough', SecretEncoding: 'BASE64' }), 'must be Base64'],
    [hmac({ ...GITHUB, TimestampToleranceInSeconds: 5 }), 'BODY does not sign'],
    [hmac({ ...STRIPE, TimestampHttpHeader: undefined }), 'requires TimestampHttpHeader'],
    [hmac({ ...STRIPE, SignedMessageComposition: 'MESSAGE_ID_DOT_TIMESTAMP_DOT_BODY' }), 'requires MessageId'],
    [hmac({ ...STRIPE, TimestampPrefix: undefined }), 'One header for both'],
  ]
  const refusal = async (operation, input) =>
    (await bus.runtime.service('v2', operation, input, bus.owner)).left?.message
  const { EventBusArn } = bus
  for (const [Configuration, cause] of cases)
    expect(await refusal('CreateEventSource', { Name: 'x', EventBusArn, Configuration })).toContain(cause)
  await expect(bus.create('aws.x', service())).rejects.toThrow('reserved prefix')
  expect(await bus.secrets.refs()).toEqual([])

  const { ref } = await bus.create('hook', hmac(GITHUB))
  for (const [Configuration, cause] of [
    [service(), 'must stay of the type'],
    [webhook(token()), 'authentication type'],
    [hmac({ ...GITHUB, SecretEncoding: 'BASE64' }), 'SecretEncoding cannot'],
    [hmac({ ...GITHUB, SecretValue: 'sixteen-letters!' }), 'must not carry a credential'],
    [hmac({ ...GITHUB, SignatureHttpHeader: 'Host' }), 'reserved'],
  ])
    expect(await refusal('UpdateEventSource', { ...ref, Configuration })).toContain(cause)
})

test("on another's bus it needs a grant, stays its creator's, and can be revoked by the bus's owner", async () => {
  const bus = await startSources()
  const { orders, billing, marketing, EventBusArn } = bus
  const configuration = webhook(token('secret-1'), {}, BILLING)
  expect(await outcomeOf(bus.create('hook', configuration, {}, billing))).toBe('AccessDenied')
  await bus.setPolicy(
    allow(BILLING, 'events:CreateEventSource', { Condition: { StringEquals: { 'events:source': 'aws.s3' } } }),
  )
  expect(await outcomeOf(bus.create('ec2', service({ AwsService: 'aws.ec2' }), {}, billing))).toBe('AccessDenied')
  const s3 = await bus.create('s3', service(), {}, billing)
  expect(await outcomeOf(billing.v2.updateEventSource({ ...s3.ref, Configuration: service() }))).toBe('AccessDenied')
  await billing.v2.updateEventSource({ ...s3.ref, Description: 'Needs no grant' })

  await bus.share(BILLING, 'EventSourceAccess')
  const hook = await bus.create('hook', configuration, {}, billing)
  await bus.share(BILLING)
  expect(await hook.status({ 'x-token': 'secret-1' })).toBe(200)
  expect(await bus.published()).toMatchObject([{ account: BILLING }])
  for (const call of ['describeEventSource', 'deleteEventSource', 'rotateWebhookCredentials'])
    expect(await outcomeOf(orders.v2[call](hook.ref))).toBe('AccessDenied')
  expect((await marketing.v2.listEventSources({ EventBusArn })).EventSources).toEqual([])
  expect(await collect(orders.inspector.resources({}))).toMatchObject([{ kind: 'bus' }])
  expect(await outcomeOf(billing.v2.revokeResource({ Arn: hook.arn }))).toBe('AccessDenied')

  for (const Arn of [hook.arn, hook.arn, s3.arn]) await orders.v2.revokeResource({ Arn })
  const revocationsSeenBy = async (account) =>
    (await bus.history('shop', account)).flatMap(({ type, name }) => (type === 'EventSourceRevoked' ? name : []))
  await bus.share(MARKETING, 'FullAccess')
  expect([await revocationsSeenBy(orders), await revocationsSeenBy(marketing)]).toEqual([['hook', 's3'], []])
  const revoked = { State: 'ACTIVE', Revoked: true }
  expect((await orders.v2.listEventSources({ EventBusArn })).EventSources).toMatchObject([revoked, revoked])
  expect(await hook.status({ 'x-token': 'secret-1' })).toBe(403)
  const fed = await bus.call('operator', 'FeedEventSources', { AccountId: BILLING, Entries: [entry('aws.s3')] })
  expect(fed).toMatchObject({ FailedEntryCount: 1, Entries: [{ EventSources: [{ ErrorCode: 'InvalidState' }] }] })
  for (const call of ['updateEventSource', 'rotateWebhookCredentials', 'tagResource'])
    expect(await outcomeOf(billing.v2[call]({ ...hook.ref, ResourceArn: hook.arn, Tags: { a: '1' } }))).toBe(
      'InvalidState',
    )

  await orders.v2.deleteEventBus({ EventBusArn })
  expect(await hook.status({ 'x-token': 'secret-1' })).toBe(404)
  await billing.v2.deleteEventSource(hook.ref)
  expect(await outcomeOf(orders.v2.revokeResource({ Arn: hook.arn }))).toBe('AccessDenied')
})

test('only an operator feeds a service, whose events pass the pattern until an update omits it', async () => {
  const bus = await startSources()
  const Pattern = '{"detail":{"key":[{"wildcard":"*.png"}]}}'
  const { ref } = await bus.create('s3', service({ Pattern }))
  const Entries = [entry('aws.s3', { key: 'a.png' }), entry('aws.s3', { key: 'a.txt' }), entry('aws.s')]
  expect(await bus.call('orders', 'FeedEventSources', { Entries })).toBe('AccessDenied')
  const feed = async () =>
    (await bus.call('operator', 'FeedEventSources', { AccountId: ORDERS, Entries })).Entries.map(
      (each) => each.ErrorCode ?? each.EventSources[0].SuccessCode,
    )
  expect(await feed()).toEqual(['PUBLISHED', 'FILTERED_OUT', 'NoEventSource'])
  const [event, ...others] = await bus.published()
  expect([event.source, event.detailType, others]).toEqual(['aws.s3', 'Happened', []])
  expect(JSON.parse(event.data)).toMatchObject({ account: ORDERS, region: 'us-east-1', detail: { key: 'a.png' } })

  const before = new Date(bus.clock.nowMs()).toISOString()
  await bus.clock.advance(MINUTE_MS)
  await bus.orders.v2.updateEventSource({ ...ref, Configuration: service() })
  expect(await feed()).toEqual(['PUBLISHED', 'PUBLISHED', 'NoEventSource'])
  const changes = [{ path: 'Configuration.AwsServiceEventsConfiguration.Pattern', from: Pattern, silentReset: true }]
  expect((await bus.history('s3')).at(-1)).toMatchObject({
    summary: 'orders-label updated event-source s3 without a Pattern, which widened it to every event.',
    changes,
  })
  const { inspector } = bus.orders
  expect((await inspector.diff({ resource: 's3', from: before })).changes).toMatchObject(changes)
  expect((await inspector.show({ resource: 's3', at: before })).resource.Configuration).toEqual(service({ Pattern }))
  expect(await collect(inspector.resources({ named: 's3' }))).toMatchObject([
    { kind: 'event-source', origin: 'aws.s3' },
  ])
})

test('what a source cannot forward stays with whoever fed it, so its on-failure queue has nothing to catch', async () => {
  const queued = []
  const bus = await startSources({
    quotas: { busEventsPerSecond: 1 },
    routes: { '*': (call) => void queued.push(call) },
  })
  await bus.create('s3', queue(`us-east-1:${ORDERS}:failed`))
  const feed = async (key) =>
    (await bus.call('operator', 'FeedEventSources', { AccountId: ORDERS, Entries: [entry('aws.s3', { key })] }))
      .Entries[0].EventSources[0]
  expect([await feed('a'), await feed('b')]).toMatchObject([
    { SuccessCode: 'PUBLISHED' },
    { ErrorCode: expect.stringContaining('Throttling') },
  ])
  expect((await bus.history('s3')).at(-1).summary).toMatch(/refused/)
  await bus.clock.advance(MINUTE_MS)
  expect(await feed('b')).toMatchObject({ SuccessCode: 'PUBLISHED' })
  expect([(await bus.published()).map(({ data }) => JSON.parse(data).detail.key), queued]).toEqual([['a', 'b'], []])
})

test('a partner source must be offered and pending, which it is again after a delete', async () => {
  const bus = await startSources()
  const offer = { Name: 'aws.partner/desk.test/tickets', AccountId: ORDERS }
  const PartnerEventSourceArn = `arn:aws:events:us-east-1::event-source/${offer.Name}`
  const create = (name) => bus.create(name, { PartnerEventsConfiguration: { PartnerEventSourceArn } })
  expect(await bus.call('orders', 'OfferPartnerEventSource', offer)).toBe('AccessDenied')
  await bus.call('operator', 'OfferPartnerEventSource', { ...offer, AccountId: BILLING })
  expect(await outcomeOf(create('a'))).toBe('ResourceNotFound')
  expect(await bus.call('operator', 'OfferPartnerEventSource', offer)).toEqual({
    PartnerEventSourceArn,
    State: 'PENDING',
  })
  const { ref } = await create('a')
  expect(await outcomeOf(create('b'))).toBe('InvalidState')
  await bus.call('operator', 'FeedEventSources', { AccountId: ORDERS, Entries: [entry(offer.Name)] })
  expect(await bus.published()).toMatchObject([{ source: offer.Name }])
  await bus.orders.v2.deleteEventSource(ref)
  expect(await outcomeOf(create('b'))).toBe('ok')
})

test('two nodes cannot both win a race for a bus, a token or the quota', async () => {
  const { nodes } = await startCluster(['a', 'b'], { quotas: { eventSources: 1 } })
  const { a, b } = nodes
  const { EventBusArn } = await a.call('CreateEventBus', { Name: 'shop' })
  const create = (node, Name, ClientToken?) =>
    node.call('CreateEventSource', { Name, EventBusArn, Configuration: service(), ClientToken })
  const clear = async () => {
    for (const { EventSourceArn } of (await a.call('ListEventSources', {})).EventSources)
      await a.call('DeleteEventSource', { EventSourceArn })
  }
  const outcomes = async (...calls) => (await Promise.all(calls.map(outcomeOf))).sort()

  const [first, second] = await Promise.all([create(a, 'x', 'once'), create(b, 'x', 'once')])
  expect(second).toEqual(first)
  await clear()
  expect(await outcomes(create(a, 'x'), create(b, 'y'))).toEqual(['LimitExceeded', 'ok'])
  await clear()
  expect(await outcomes(create(a, 'x'), b.call('DeleteEventBus', { EventBusArn }))).toEqual([
    expect.stringMatching(/ResourceInUse|ResourceNotFound|InvalidState/),
    'ok',
  ])
})
