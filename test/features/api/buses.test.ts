import { EventBridgeV2, paginateListEventBuses } from '@aws-sdk/client-eventbridgev2'
import { expect, onTestFinished, test } from 'vitest'
import { busOperations } from '../../../infrastructure/api/operations/buses.js'
import { clientConfig } from '../../support/test-bus.js'
import { body, callDirectly, expectRefusal, start, startWithEventBus } from './resource-fixtures.js'

const DAY_MS = 86_400_000

test('a bus answers CREATING, and the very next call finds it ACTIVE', async () => {
  const { v2, clock } = await start()
  const now = new Date(clock.nowMs())
  const created = body(await v2.createEventBus({ Name: 'orders' }))
  expect(created).toEqual({
    EventBusArn: expect.stringMatching(/^arn:aws:events:us-east-1:000000000000:event-busv2\/orders\/[a-z0-9]{25}$/),
    Name: 'orders',
    State: 'CREATING',
    CreationTime: now,
    StorageConfiguration: { RetentionPeriodInDays: 1, RetentionWindowStartTime: now },
  })
  expect(body(await v2.describeEventBus(created))).toEqual({
    ...created,
    State: 'ACTIVE',
    Description: '',
    LastModifiedTime: now,
  })
})

test('a deleted bus is gone at once, and its name and token make a new one', async () => {
  const { v2 } = await start()
  const first = await v2.createEventBus({ Name: 'orders', ClientToken: 't' })
  await expectRefusal(v2.createEventBus({ Name: 'orders' }), 'ResourceAlreadyExists')
  await v2.deleteEventBus(first)
  const second = await v2.createEventBus({ Name: 'orders', ClientToken: 't' })
  expect(second.EventBusArn).not.toBe(first.EventBusArn)
  await expectRefusal(v2.describeEventBus(first), 'ResourceNotFound', 'Event bus not found: orders')
  await expectRefusal(v2.deleteEventBus(first), 'ResourceNotFound')
})

test('an update replaces the blocks that it supplies', async () => {
  const { v2, clock } = await start()
  const { EventBusArn } = await v2.createEventBus({
    Name: 'orders',
    Description: 'kept',
    StorageConfiguration: { RetentionPeriodInDays: 7 },
  })
  await clock.advance(2 * DAY_MS)
  const EncryptionConfiguration = { KmsKeyIdentifier: 'alias/orders' }
  expect(await v2.updateEventBus({ EventBusArn, StorageConfiguration: {}, EncryptionConfiguration })).toMatchObject({
    State: 'UPDATING',
    Description: 'kept',
    EncryptionConfiguration,
    LastModifiedTime: new Date(clock.nowMs()),
    StorageConfiguration: { RetentionPeriodInDays: 1, RetentionWindowStartTime: new Date(clock.nowMs() - DAY_MS) },
  })
  await v2.updateEventBus({ EventBusArn, EncryptionConfiguration: {} })
  expect(await v2.describeEventBus({ EventBusArn })).not.toHaveProperty('EncryptionConfiguration')
})

test('transitions take the configured time, and a restart does not lose one', async () => {
  const bus = await start({ settings: { busTransitionMs: 10_000 } })
  const { EventBusArn } = await bus.v2.createEventBus({ Name: 'orders' })
  const stateAfter = async (spanMs) => {
    await bus.clock.advance(spanMs)
    return (await bus.v2.describeEventBus({ EventBusArn })).State
  }
  expect(await stateAfter(9999)).toBe('CREATING')
  await expectRefusal(bus.v2.deleteEventBus({ EventBusArn }), 'InvalidState')
  expect(await stateAfter(1)).toBe('ACTIVE')

  await bus.v2.deleteEventBus({ EventBusArn })
  await bus.restart({ downMs: 5000 })
  expect(await stateAfter(4999)).toBe('DELETING')
  await expectRefusal(stateAfter(1), 'ResourceNotFound')
})

test('a repeated token gets the original answer, also after an update and a restart', async () => {
  const bus = await start()
  const request = { Name: 'orders', Description: 'first', ClientToken: 't' }
  const original = body(await bus.v2.createEventBus(request))
  await bus.v2.updateEventBus({ EventBusArn: original.EventBusArn, Description: 'second' })
  await bus.restart({ downMs: 1000 })
  expect(body(await bus.v2.createEventBus(request))).toEqual(original)
})

test.each([
  ['one token', { ClientToken: 't' }, {}, 'IdempotentParameterMismatch'],
  ['room for one', {}, { buses: 1 }, 'LimitExceeded'],
])('concurrent creates of different names with %s make one bus', async (_, members, quotas, code) => {
  const { runtime } = await start({ settings: { quotas } })
  const { CreateEventBus } = busOperations(runtime.context)
  const outcomes = await Promise.all(['a', 'b'].map((Name) => callDirectly(CreateEventBus, { Name, ...members })))
  expect(outcomes.map(({ left }) => left?.code)).toEqual([undefined, code])
})

test('buses are listed by name, a page at a time', async () => {
  const { v2 } = await start()
  for (const Name of ['ab', 'b', 'aa', 'ac']) await v2.createEventBus({ Name })
  const pages = []
  for await (const page of paginateListEventBuses({ client: v2, pageSize: 2 }, { NamePrefix: 'a' })) pages.push(page)
  expect(pages.map(({ EventBuses }) => EventBuses.map(({ Name }) => Name))).toEqual([['aa', 'ab'], ['ac']])
  expect(pages[0].EventBuses[0]).toMatchObject({ State: 'ACTIVE', EventBusAccountId: '000000000000' })
  await expectRefusal(v2.listEventBuses({ NextToken: pages[0].NextToken }), 'InvalidInput', 'NextToken')
  await expectRefusal(v2.listEventBuses({ NamePrefix: '' }), 'InvalidInput', 'namePrefix')
})

test('a bus cannot be reached from another region', async () => {
  const { bus, EventBusArn } = await startWithEventBus()
  const elsewhere = new EventBridgeV2(clientConfig(bus.endpoint, 'eu-west-1'))
  onTestFinished(() => elsewhere.destroy())
  await expectRefusal(elsewhere.deleteEventBus({ EventBusArn }), 'ResourceNotFound')
  expect((await elsewhere.listEventBuses({})).EventBuses).toEqual([])
})
