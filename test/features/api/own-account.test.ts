import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { expect, onTestFinished, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { createTestBus } from '../../../infrastructure/testing/index.js'

const [SHOP, BILLING] = ['111111111111', '222222222222']

const start = async (settings = {}) => {
  const bus = await createTestBus(settings)
  onTestFinished(() => bus.close())
  const clientOf = (accessKeyId) =>
    new EventBridgeV2({ ...bus.clientConfig, credentials: { accessKeyId, secretAccessKey: 'unchecked' } })
  return { bus, clientOf }
}

const busesOf = async (client) => (await client.listEventBuses({})).EventBuses.map(({ EventBusArn }) => EventBusArn)

const subscriberOf = (account, EventBusArn) => ({
  Name: 'ship',
  EventBusArn,
  InvokeConfiguration: {
    TargetArn: `arn:aws:sqs:us-east-1:${account}:orders`,
    RoleArn: `arn:aws:iam::${account}:role/deliver`,
  },
})

test.each([
  [{ account: SHOP, resources: { buses: [{ Name: 'orders' }] } }],
  [{ resources: { account: SHOP, buses: [{ Name: 'orders' }] } }],
])('with the settings %j, callers see the declared bus and may use a role of its account', async (settings) => {
  const { bus, clientOf } = await start(settings)
  const [EventBusArn] = await busesOf(clientOf('anyone'))
  expect(EventBusArn).toContain(`:${SHOP}:`)
  await bus.call('CreateSubscriber', subscriberOf(SHOP, EventBusArn))
  await bus.call('PutEvents', { EventBusArn, Entries: [{ Source: 'shop', DetailType: 'Placed' }] })
  await bus.settle()
  expect(bus.attempts).toHaveLength(1)
})

test('a key id of twelve digits names the account, with or without a label', async () => {
  const { bus, clientOf } = await start({ account: SHOP })
  const { EventBusArn } = await clientOf(`alice@${BILLING}`).createEventBus({ Name: 'invoices' })
  expect(await busesOf(clientOf(BILLING))).toEqual([EventBusArn])
  expect(await busesOf(clientOf(`${BILLING}2`))).toEqual([])
  expect(await collect(bus.history({ by: 'alice' }))).toMatchObject([{ caller: { account: BILLING } }])
})

test('with access keys, such an id is only an id', async () => {
  const { clientOf } = await start({ accessKeys: [{ id: BILLING, account: SHOP, secret: 'unchecked' }] })
  expect((await clientOf(BILLING).createEventBus({ Name: 'orders' })).EventBusArn).toContain(`:${SHOP}:`)
})

test('history gives the reason for each denial', async () => {
  const { bus, clientOf } = await start()
  const [shop, billing] = [clientOf(SHOP), clientOf(BILLING)]
  const { EventBusArn } = await shop.createEventBus({ Name: 'orders' })
  const reasonFor = async (call) => {
    await expect(call).rejects.toMatchObject({ name: 'AccessDeniedException' })
    return JSON.stringify((await collect(bus.history({}))).at(-1))
  }
  const publishUnder = async (statement) => {
    const Statement = { Principal: { AWS: BILLING }, Action: 'events:PutEvents', Resource: '*', ...statement }
    const PolicyDocument = JSON.stringify({ Version: '2012-10-17', Statement })
    await shop.putResourcePolicy({ ResourceArn: EventBusArn, PolicyDocument })
    await bus.clock.advance(1)
    return billing.putEvents({ EventBusArn, Entries: [{ Source: 'billing', DetailType: 'Paid' }] })
  }

  await bus.clock.advance(1)
  const foreignRole = shop.createSubscriber(subscriberOf(BILLING, EventBusArn))
  await expect(foreignRole).rejects.toMatchObject({ message: 'Access denied.' })
  expect(await reasonFor(foreignRole)).toContain(`RoleArn must be a role of account ${SHOP}`)
  expect(await reasonFor(publishUnder({ Effect: 'Deny' }))).toContain('an explicit deny')
  expect(await reasonFor(publishUnder({ Effect: 'Allow', Action: 'events:PutRawEvents' }))).toContain(
    'no resource-based policy allows the events:PutEvents action',
  )
  const Condition = { StringEquals: { 'events:source': 'shop' } }
  expect(await reasonFor(publishUnder({ Effect: 'Allow', Condition }))).toContain('does not meet its conditions')

  const own = await bus.call('CreateEventBus', { Name: 'own' })
  await expect(bus.call('CreateSubscriber', subscriberOf(SHOP, own.EventBusArn))).rejects.toThrow(
    'Access denied. InvokeConfiguration.RoleArn must be a role of account 000000000000',
  )
})
