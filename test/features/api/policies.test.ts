import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { dataFilter, rawEntry, SECOND } from '../../support/scene.js'
import { allow, BILLING, MARKETING, ORDERS, outcomeOf, policyOf, startAccounts } from './accounts-fixtures.js'

const PolicyDocument = policyOf(allow(BILLING, 'events:PutEvents'))

test('a policy is written, read, listed and deleted by revision', async () => {
  const bus = await startAccounts()
  const { v2 } = bus.orders
  const at = { ResourceArn: bus.EventBusArn }
  const put = (more) => v2.putResourcePolicy({ ...at, PolicyDocument, ...more })
  expect(await outcomeOf(v2.getResourcePolicy(at))).toBe('ResourceNotFound')
  expect((await v2.deleteResourcePolicy(at)).RevisionId).toBeUndefined()
  expect(await outcomeOf(v2.deleteResourcePolicy({ ...at, ExpectedRevisionId: 'x' }))).toBe('Conflict')

  const first = await put({ ExpectedRevisionId: 'NO_POLICY' })
  expect(await outcomeOf(put({ ExpectedRevisionId: 'NO_POLICY' }))).toBe('Conflict')
  const { RevisionId } = await put({ ExpectedRevisionId: first.RevisionId })
  expect(await outcomeOf(put({ ExpectedRevisionId: first.RevisionId }))).toBe('Conflict')
  expect(await v2.getResourcePolicy(at)).toMatchObject({ ...at, PolicyDocument, PolicyName: 'default', RevisionId })

  await bus.share(MARKETING, 'PublishOnly')
  const page = await v2.listResourcePolicies({ ...at, MaxResults: 1 })
  expect(page.PolicySummaries).toEqual([{ PolicyName: 'default', RevisionId }])
  const rest = await v2.listResourcePolicies({ ...at, NextToken: page.NextToken })
  expect([rest.PolicySummaries.map(({ PolicyName }) => PolicyName), rest.NextToken]).toEqual([['AWS_RAM'], undefined])
  expect((await v2.getResourcePolicy({ ...at, PolicyName: 'AWS_RAM' })).PolicyDocument).toContain(MARKETING)

  expect(await outcomeOf(put({ PolicyName: 'AWS_RAM' }))).toBe('AccessDenied')
  expect(await outcomeOf(v2.deleteResourcePolicy({ ...at, PolicyName: 'AWS_RAM' }))).toBe('AccessDenied')
  expect(await outcomeOf(put({ PolicyName: 'other' }))).toBe('InvalidInput')
  expect(await outcomeOf(put({ PolicyDocument: '{}' }))).toBe('InvalidInput')
  expect(await outcomeOf(put({ PolicyDocument: policyOf(allow('*', '*')) }))).toBe('PublicPolicy')
  expect(await outcomeOf(put({ PolicyDocument: PolicyDocument.padEnd(20_481) }))).toBe('PolicyLengthExceeded')
  expect(await outcomeOf(v2.deleteResourcePolicy({ ...at, ExpectedRevisionId: 'NO_POLICY' }))).toBe('InvalidInput')
  expect(await v2.deleteResourcePolicy(at)).toMatchObject({ RevisionId })
  expect(await outcomeOf(v2.getResourcePolicy(at))).toBe('ResourceNotFound')
})

test('one denied entry denies the whole publish, and a Deny beats a share, also after a restart', async () => {
  const bus = await startAccounts()
  const publish = (...sources) => {
    const Entries = sources.map((Source) => ({ Source, DetailType: 't' }))
    return outcomeOf(bus.as('billing').v2.putEvents({ EventBusArn: bus.EventBusArn, Entries }))
  }
  expect(await publish('invoices')).toBe('AccessDenied')
  await bus.share(BILLING, 'PublishOnly')
  await bus.setPolicy(
    allow('*', '*', { Effect: 'Deny', Condition: { StringNotEquals: { 'events:source': 'invoices' } } }),
  )
  await bus.restart()
  expect(await publish('invoices', 'orders')).toBe('AccessDenied')
  expect(await publish('invoices')).toBe('ok')
  const published = (await bus.recorded()).filter(({ event }) => event.type === 'BusEventsPublished')
  expect(published.map(({ event }) => [event.account, event.entries.length])).toEqual([[BILLING, 1]])
})

test('no policy lets another account manage the bus, and no account can touch the subscribers of another', async () => {
  const bus = await startAccounts()
  const { EventBusArn, billing, orders } = bus
  await bus.setPolicy(allow(BILLING, '*'))
  const SubscriberArn = await billing.subscribe(EventBusArn, 'theirs')
  const at = { ResourceArn: EventBusArn }
  const outcomes = await Promise.all(
    [
      billing.v2.updateEventBus({ EventBusArn, Description: 'd' }),
      billing.v2.deleteEventBus({ EventBusArn }),
      billing.v2.putResourcePolicy({ ...at, PolicyDocument }),
      billing.v2.getResourcePolicy(at),
      billing.v2.deleteResourcePolicy(at),
      billing.v2.listResourcePolicies(at),
      billing.v2.tagResource({ ...at, Tags: { a: 'b' } }),
      billing.v2.listTagsForResource(at),
      billing.v2.revokeResource({ Arn: SubscriberArn }),
      orders.v2.describeSubscriber({ SubscriberArn }),
      orders.v2.updateSubscriber({ SubscriberArn, State: 'STOPPED' }),
      orders.v2.deleteSubscriber({ SubscriberArn }),
      orders.v2.listTagsForResource({ ResourceArn: SubscriberArn }),
      bus.marketing.v2.describeEventBus({ EventBusArn }),
    ].map(outcomeOf),
  )
  expect(outcomes).toEqual(outcomes.map(() => 'AccessDenied'))
  expect(await bus.share(MARKETING, 'FullAccess', { ...bus.owner, account: BILLING })).toMatchObject({
    code: 'AccessDenied',
  })
})

test('a share is listed and used; ending it stops only what is new, and revoking stops the rest', async () => {
  const bus = await startAccounts()
  const { EventBusArn, orders, billing } = bus
  const publish = async (data) => (
    await orders.v2.putRawEvents({ EventBusArn, Entries: [rawEntry(data)] }),
    bus.settle()
  )
  const listed = async ({ v2 }) => (await v2.listSubscribers({ EventBusArn })).Subscribers.map(({ Name }) => Name)
  expect(await bus.share(BILLING, 'SubscribeOnly')).toMatchObject({ Shares: [{ AccountId: BILLING }] })
  expect((await billing.v2.listEventBuses({})).EventBuses).toEqual([
    { Name: 'shop', EventBusArn, EventBusAccountId: ORDERS },
  ])
  expect((await billing.v2.listEventBuses({ EventBusAccountId: BILLING })).EventBuses).toEqual([])
  expect(await billing.v2.describeEventBus({ EventBusArn })).toMatchObject({ State: 'ACTIVE' })
  expect(await outcomeOf(billing.v2.putRawEvents({ EventBusArn, Entries: [rawEntry(0)] }))).toBe('AccessDenied')
  const SubscriberArn = await billing.subscribe(EventBusArn, 'theirs')
  await orders.subscribe(EventBusArn, 'ours', { State: 'STOPPED' })
  expect([await listed(orders), await listed(billing), await listed(bus.marketing)]).toEqual([
    ['ours', 'theirs'],
    ['theirs'],
    [],
  ])

  await bus.share(BILLING)
  expect((await billing.v2.listEventBuses({})).EventBuses).toEqual([])
  expect(await outcomeOf(billing.subscribe(EventBusArn, 'another'))).toBe('AccessDenied')
  expect(await outcomeOf(billing.v2.updateSubscriber({ SubscriberArn, FilterConfiguration: {} }))).toBe('AccessDenied')
  expect(await outcomeOf(billing.v2.updateSubscriber({ SubscriberArn, Description: 'd' }))).toBe('ok')
  await publish(1)
  await orders.v2.revokeResource({ Arn: SubscriberArn })
  await publish(2)
  expect(bus.requests).toEqual([{ path: '/theirs', body: '1' }])
  expect(await billing.v2.describeSubscriber({ SubscriberArn })).toMatchObject({ Revoked: true })

  const lastOf = async ({ inspector }, resource) => (await collect(inspector.history({ resource }))).at(-1).summary
  expect(await lastOf(orders, 'shop')).toBe(`orders-label revoked subscriber shop/theirs of account ${BILLING}.`)
  expect(await lastOf(billing, 'shop/theirs')).toBe(`account ${ORDERS} revoked subscriber shop/theirs.`)
  await billing.v2.deleteSubscriber({ SubscriberArn })
})

test('a policy can hold a subscriber to its own tenant', async () => {
  const bus = await startAccounts()
  const Condition = {
    'ForAllValues:StringEquals': { 'events:Metadata/tenant': ['a', 'b'] },
    Null: { 'events:Metadata/tenant': false },
  }
  await bus.setPolicy(
    allow(`arn:aws:iam::${BILLING}:role/app`, ['events:CreateSubscriber', 'events:UpdateSubscriber'], { Condition }),
  )
  const tenants = (...tenant) => ({ Filters: [{ Scope: 'METADATA', Pattern: JSON.stringify({ tenant }) }] })
  expect(await outcomeOf(bus.billing.subscribe(bus.EventBusArn, 'all'))).toBe('AccessDenied')
  const SubscriberArn = await bus.billing.subscribe(bus.EventBusArn, 'own', { FilterConfiguration: tenants('a') })
  const filter = (FilterConfiguration) =>
    outcomeOf(bus.billing.v2.updateSubscriber({ SubscriberArn, FilterConfiguration }))
  expect(await filter(tenants('a', 'b'))).toBe('ok')
  for (const wider of [tenants('a', 'c'), tenants('a', { prefix: '' }), dataFilter({ tenant: ['a'] }), {}])
    expect(await filter(wider)).toBe('AccessDenied')
})

test('history, diff and show tell of policies and shares', async () => {
  const bus = await startAccounts()
  const { inspector, v2 } = bus.orders
  const from = new Date(bus.clock.nowMs()).toISOString()
  await bus.clock.advance(SECOND)
  await v2.putResourcePolicy({ ResourceArn: bus.EventBusArn, PolicyDocument })
  await bus.share(MARKETING, 'FullAccess')
  expect((await inspector.diff({ resource: 'shop', from })).changes).toMatchObject([
    { path: 'Policy', to: PolicyDocument },
    { path: `Shares.${MARKETING}`, to: 'FullAccess' },
  ])
  expect(await inspector.show({ resource: 'shop' })).toMatchObject({
    policy: PolicyDocument,
    shares: { [MARKETING]: 'FullAccess' },
  })
  await bus.share(MARKETING)
  await v2.deleteResourcePolicy({ ResourceArn: bus.EventBusArn })
  expect((await collect(inspector.history({ resource: 'shop' }))).slice(-4).map(({ summary }) => summary)).toEqual([
    'orders-label set the policy of bus shop.',
    `orders-label shared bus shop with account ${MARKETING}.`,
    `orders-label stopped sharing bus shop with account ${MARKETING}.`,
    'orders-label deleted the policy of bus shop.',
  ])
})
