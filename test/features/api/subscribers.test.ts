import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { parseResourceArn } from '../../../domain/aws/arn.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { subscriberOperations } from '../../../infrastructure/api/operations/subscribers.js'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { createServiceFaults } from '../../../infrastructure/testing/fakes/service-faults.js'
import { body, callDirectly, expectRefusal, QUEUE, RoleArn, startWithEventBus } from './resource-fixtures.js'

const Filters = [{ Scope: 'DATA', Pattern: '{ "bay": [4] }' }]
const typesRecorded = async (bus) => (await bus.recorded()).map(({ event }) => event.type)

/** A ledger in which a test can stand in for the next append of one type of domain event. */
const interceptableLedger = () => {
  const ledger = createMemoryStore()
  const append = ledger.append.bind(ledger)
  const standIns = new Map()
  ledger.append = (stream, revision, records) => {
    const standIn = standIns.get(records[0].type) ?? ((write) => write())
    standIns.delete(records[0].type)
    return standIn(() => append(stream, revision, records))
  }
  return { ledger, intercept: (type, standIn) => standIns.set(type, standIn) }
}

test('a create answers with the outline, and Describe fills in the defaults', async () => {
  const { bus, EventBusArn, subscribe } = await startWithEventBus()
  const now = new Date(bus.clock.nowMs())
  const created = body(await subscribe('shipping'))
  expect(created).toEqual({
    SubscriberArn: expect.stringMatching(/^arn:aws:events:us-east-1:000000000000:subscriber\/shipping\/[a-z0-9]{25}$/),
    Name: 'shipping',
    EventBusArn,
    Type: 'UNORDERED',
    StartingPosition: 'LATEST',
    State: 'RUNNING',
    CreationTime: now,
  })
  expect(body(await bus.v2.describeSubscriber(created))).toEqual({
    ...created,
    LastModifiedTime: now,
    InvokeConfiguration: { TargetArn: QUEUE, RoleArn },
    Transformer: { Type: 'RAW' },
    RetryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds: 300, RetryStrategy: 'ALL' },
    BatchConfiguration: { MaxBatchSize: 10, MaxBatchWindowInSeconds: 0 },
  })
})

test('everything supplied is described as sent, also after a restart, until it is cleared', async () => {
  const { bus, subscribe } = await startWithEventBus()
  const StartingPoint = new Date(bus.clock.nowMs() + 123)
  await bus.clock.advance(600_000)
  const members = {
    Description: 'To the depot',
    Type: 'FIFO',
    State: 'STOPPED',
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'TIMESTAMP', StartingPoint, EndPoint: new Date(bus.clock.nowMs()) },
    InvokeConfiguration: { TargetArn: QUEUE, RoleArn, SqsParameters: { MessageGroupId: '{% $events.Data.bay %}' } },
    FilterConfiguration: { Language: 'EVENT_BRIDGE_PATTERN', Filters },
    Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: '{% $events.Data %}' } },
    OnFailureConfiguration: { Arn: `${QUEUE}-failed` },
    LogConfiguration: { Level: 'INFO' },
  }
  const { SubscriberArn } = await subscribe('shipping', members)
  await bus.restart({ downMs: 1000 })
  expect(await bus.v2.describeSubscriber({ SubscriberArn })).toEqual(expect.objectContaining(members))

  const cleared = { Description: '', FilterConfiguration: {}, OnFailureConfiguration: {}, LogConfiguration: {} }
  expect((await bus.v2.updateSubscriber({ SubscriberArn, ...cleared })).LastModifiedTime).toEqual(
    new Date(bus.clock.nowMs()),
  )
  const described = await bus.v2.describeSubscriber({ SubscriberArn })
  expect(Object.keys(cleared).map((member) => described[member])).toEqual([undefined, undefined, undefined, {}])
})

test('the filter quota outlasts a restart', async () => {
  const { bus, subscribe } = await startWithEventBus()
  const { SubscriberArn } = await subscribe('shipping')
  const change = (index) =>
    bus.v2.updateSubscriber({ SubscriberArn, FilterConfiguration: index % 2 ? {} : { Filters } })
  for (let index = 0; index < 24; index++) await change(index)
  await bus.restart()
  await expectRefusal(change(24), 'LimitExceeded', 'FILTER_CHANGE_LIMIT_EXCEEDED')
})

test('a failed resume step saves nothing, is taken only for a valid resume, and can be retried', async () => {
  const { faults, veto } = createServiceFaults(() => true)
  const { bus, subscribe } = await startWithEventBus({ veto })
  const { SubscriberArn } = await subscribe('shipping')
  await bus.v2.updateSubscriber({ SubscriberArn, State: 'STOPPED' })
  const before = body(await bus.v2.describeSubscriber({ SubscriberArn }))
  const resume = { SubscriberArn, State: 'RUNNING', Description: 'back' }
  faults.failResume(SubscriberArn)
  await bus.v2.updateSubscriber({ SubscriberArn, State: 'STOPPED' })
  await expectRefusal(bus.v2.updateSubscriber({ ...resume, FilterConfiguration: { Filters: [] } }), 'InvalidInput')
  await expectRefusal(bus.v2.updateSubscriber(resume), 'Internal')
  expect(body(await bus.v2.describeSubscriber({ SubscriberArn }))).toEqual(before)
  expect((await bus.v2.updateSubscriber(resume)).State).toBe('RUNNING')
})

test('a name is unique on its bus only, and a bus narrows the list', async () => {
  const { bus, EventBusArn, subscribe } = await startWithEventBus()
  const other = await bus.v2.createEventBus({ Name: 'other' })
  const { SubscriberArn, CreationTime } = await subscribe('shipping')
  await expectRefusal(subscribe('shipping'), 'ResourceAlreadyExists')
  await subscribe('shipping', { EventBusArn: other.EventBusArn })

  const first = await bus.v2.listSubscribers({ MaxResults: 1 })
  expect(await bus.v2.listSubscribers({ NextToken: first.NextToken })).toMatchObject({
    Subscribers: [{ Name: 'shipping' }],
  })
  await expectRefusal(bus.v2.listSubscribers({ EventBusArn, NextToken: first.NextToken }), 'InvalidInput')
  expect(body(await bus.v2.listSubscribers({ EventBusArn }))).toEqual({
    Subscribers: [
      {
        SubscriberArn,
        EventBusArn,
        CreationTime,
        Name: 'shipping',
        TargetArn: QUEUE,
        Type: 'UNORDERED',
        State: 'RUNNING',
        LastModifiedTime: CreationTime,
        SubscriberAccountId: '000000000000',
      },
    ],
  })
})

test('a revoked subscriber does not hold up its bus, and outlives it', async () => {
  const {
    bus: { v2 },
    EventBusArn,
    subscribe,
  } = await startWithEventBus()
  const { SubscriberArn } = await subscribe('shipping')
  await expectRefusal(v2.deleteEventBus({ EventBusArn }), 'ResourceInUse', 'not revoked')
  await expectRefusal(v2.revokeResource({ Arn: EventBusArn }), 'InvalidInput')
  expect(body(await v2.revokeResource({ Arn: SubscriberArn }))).toEqual({ Arn: SubscriberArn })
  await v2.deleteEventBus({ EventBusArn })

  await expectRefusal(subscribe('late'), 'ResourceNotFound', 'Event bus not found')
  await expectRefusal(v2.listSubscribers({ EventBusArn }), 'ResourceNotFound')
  expect(await v2.describeSubscriber({ SubscriberArn })).toMatchObject({ Revoked: true, State: 'RUNNING' })
  await v2.deleteSubscriber({ SubscriberArn })
  await expectRefusal(
    v2.deleteSubscriber({ SubscriberArn }),
    'ResourceNotFound',
    `Subscriber not found: ${SubscriberArn}`,
  )
  await expectRefusal(v2.revokeResource({ Arn: SubscriberArn }), 'AccessDenied')
})

test('concurrent creates with one token make one subscriber, and deleting it frees the token', async () => {
  const { bus, EventBusArn } = await startWithEventBus()
  const { CreateSubscriber } = subscriberOperations(bus.runtime.context)
  const request = {
    Name: 'shipping',
    EventBusArn,
    InvokeConfiguration: { TargetArn: QUEUE, RoleArn },
    ClientToken: 't',
  }
  const [first, second] = await Promise.all([request, request].map((each) => callDirectly(CreateSubscriber, each)))
  expect(second).toEqual(first)
  await bus.v2.deleteSubscriber(first.right)
  expect((await bus.v2.createSubscriber(request)).SubscriberArn).not.toBe(first.right.SubscriberArn)
})

test('private connectivity to MSK becomes active after the transition time, across a restart', async () => {
  const { bus, subscribe } = await startWithEventBus({ settings: { busTransitionMs: 1000 } })
  const TargetArn = 'arn:aws:kafka:us-east-1:000000000000:cluster/orders/0f1e-s1'
  const MskParameters = { TopicName: 'orders', Connectivity: 'PRIVATE' }
  const created = await subscribe('kafka', { InvokeConfiguration: { TargetArn, RoleArn, MskParameters } })
  expect(created.SubscriberDetails).toEqual({ MskDetails: { ConnectivityState: 'PROVISIONING' } })
  await bus.restart()
  await bus.clock.advance(1000)
  expect((await bus.v2.describeSubscriber(created)).SubscriberDetails).toEqual({
    MskDetails: { ConnectivityState: 'ACTIVE' },
  })
})

describe('the claim on the bus', () => {
  test('surrounds each create and delete, and is not taken for a refusal or a repeat', async () => {
    const { bus, subscribe } = await startWithEventBus()
    const created = await subscribe('shipping', { ClientToken: 't' })
    await subscribe('shipping', { ClientToken: 't' })
    await expectRefusal(subscribe('shipping'), 'ResourceAlreadyExists')
    await bus.v2.deleteSubscriber(created)
    expect((await typesRecorded(bus)).filter((type) => /^(BusClaim|Subscriber(Created|Deleted))/.test(type))).toEqual([
      'BusClaimed',
      'SubscriberCreated',
      'BusClaimSettled',
      'BusClaimed',
      'SubscriberDeleted',
      'BusClaimSettled',
    ])
  })

  test('turns away what overlaps it', async () => {
    const { ledger, intercept } = interceptableLedger()
    const { bus, EventBusArn, subscribe } = await startWithEventBus({ ledger })
    const held = new Promise((reached) => intercept('SubscriberCreated', (write) => new Promise(reached).then(write)))
    const first = subscribe('first')
    const release = await held
    await expectRefusal(subscribe('second'), 'ConcurrentModification')
    await expectRefusal(bus.v2.deleteEventBus({ EventBusArn }), 'ConcurrentModification')
    release()
    await first
    await subscribe('second')
  })

  test.each([
    ['is not written', 'SubscriberCreated', () => Promise.reject(new Error('The disk is full'))],
    [
      'is written without an answer',
      'BusClaimed',
      (write) => write().then(() => Promise.reject(new Error('Timed out'))),
    ],
  ])('is released when an append %s', async (_, type, standIn) => {
    const { ledger, intercept } = interceptableLedger()
    const { bus, subscribe } = await startWithEventBus({ ledger })
    intercept(type, standIn)
    await expectRefusal(subscribe('shipping'), 'Internal')
    await bus.settle()
    expect((await subscribe('shipping')).State).toBe('RUNNING')
  })

  test('is settled in the background if the first try fails, and the caller still gets its subscriber', async () => {
    const { ledger, intercept } = interceptableLedger()
    const { bus, subscribe } = await startWithEventBus({ ledger })
    intercept('BusClaimSettled', () => Promise.reject(new Error('The disk is full')))
    await subscribe('first')
    await bus.settle()
    expect(await typesRecorded(bus)).toContain('BusClaimSettled')
  })

  test('is settled at start-up if a crash left it open', async () => {
    const { bus, EventBusArn, subscribe } = await startWithEventBus()
    const claim = { type: 'BusClaimed', id: parseResourceArn(EventBusArn).id, subscriberId: 'lost', purpose: 'create' }
    const busStream = streams.bus(parseResourceArn(EventBusArn), 'orders')
    await bus.runtime.context.transact(busStream, { cause: 'CreateSubscriber' }, () => E.right([claim]))
    await expectRefusal(subscribe('shipping'), 'ConcurrentModification')
    await bus.restart()
    expect((await subscribe('shipping')).State).toBe('RUNNING')
  })
})
