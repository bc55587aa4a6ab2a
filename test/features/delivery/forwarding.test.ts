import { expect, test } from 'vitest'
import { jsonata, MINUTE, rawEntry } from '../../support/scene.js'
import { EventBridgeV2 } from '@aws-sdk/client-eventbridgev2'
import { clientConfig } from '../../support/test-bus.js'
import { QUEUE, startRouted } from './routed.js'

const ONCE = { RetryPolicy: { MaxRetryAttempts: 0 } }

/** A second bus, whose events come out at a queue with their metadata. */
const startPair = async () => {
  const scene = await startRouted()
  const { EventBusArn: other } = await scene.v2.createEventBus({ Name: 'archive' })
  await scene.to(QUEUE, { EventBusArn: other, Transformer: { Type: 'WITH_METADATA' } })
  return Object.assign(scene, { other, arrived: () => scene.batches().flat() })
}

const putEnvelope = async (scene) => {
  const Entries = [{ Source: 'shop', DetailType: 'Paid', Detail: '{"n":1}', SystemMetadata: { EventGroupId: 'g' } }]
  const [result] = (await scene.v2.putEvents({ EventBusArn: scene.EventBusArn, Entries })).Entries
  await scene.settle()
  return result
}

test('a forward is a new event that keeps its content type, source and type, and takes the rest from the block', async () => {
  const scene = await startPair()
  await scene.to(
    scene.other,
    {},
    { EventBusV2Parameters: { Metadata: { '{% "from" %}': '{% $events.Data.source %}' } } },
  )
  const { EventId } = await putEnvelope(scene)
  const [{ Data, Metadata, SystemMetadata }] = scene.arrived()
  expect([Data.detail, Metadata]).toEqual([{ n: 1 }, { from: 'shop' }])
  expect(SystemMetadata).toMatchObject({
    ContentType: 'application/eventbridge+json',
    'aws:Source': 'shop',
    'aws:DetailType': 'Paid',
    'aws:DeliveryType': 'LIVE',
  })
  expect(SystemMetadata['aws:EventId']).not.toBe(EventId)
  expect(SystemMetadata.EventGroupId).not.toBe('g')
})

test('a transformed forward loses its source and type, and binary data stays bytes', async () => {
  const scene = await startPair()
  const subscriber = await scene.to(scene.other, { Transformer: jsonata('$events.Data.detail') })
  await putEnvelope(scene)
  await subscriber.update({ Transformer: { Type: 'RAW' } })
  await scene.publish(rawEntry('hi', { ContentType: 'application/octet-stream' }))
  expect(scene.arrived().map(({ Data }) => Data)).toEqual([{ n: 1 }, 'aGk='])
  expect(scene.arrived()[0].SystemMetadata).not.toHaveProperty('aws:Source')
})

test('a deduplicated forward is delivered, and one that the bus refuses fails alone', async () => {
  const scene = await startPair()
  const EventBusV2Parameters = { SystemMetadata: { DeduplicationId: '{% $events.Data %}' } }
  const subscriber = await scene.to(scene.other, ONCE, { EventBusV2Parameters })
  await scene.publish('"a"', '" "', '"a"')
  expect(scene.arrived()).toHaveLength(1)
  expect(subscriber.progress().ends).toEqual({ delivered: 2, dropped: 1 })
  expect(await scene.attemptsOf('DeliveryAttemptsFailed')).toMatchObject([
    { code: 'PARTIAL_BATCH_FAILURE', response: expect.stringContaining('deduplicationId must') },
  ])
})

test('a ring of three buses leaves one event on each', async () => {
  const scene = await startPair()
  const { EventBusArn: third } = await scene.v2.createEventBus({ Name: 'third' })
  await scene.to(scene.other)
  await scene.to(third, { EventBusArn: scene.other })
  const closing = await scene.to(scene.EventBusArn, { EventBusArn: third })
  await scene.publish(0)
  await scene.clock.advance(MINUTE)
  expect(await scene.eventsOf('BusEventsPublished')).toHaveLength(3)
  expect(await scene.eventsOf('DeliveriesEnded')).toMatchObject([{ subscriberId: closing.id, code: 'LOOP_DETECTED' }])
})

test('a bus in another region is reached, and one that is gone is not found', async () => {
  const scene = await startRouted()
  const far = new EventBridgeV2(clientConfig(scene.endpoint, 'eu-west-1'))
  const { EventBusArn } = await far.createEventBus({ Name: 'far' })
  const subscriber = await scene.to(EventBusArn, ONCE)
  await scene.publish(0)
  await far.deleteEventBus({ EventBusArn })
  await scene.settle()
  await scene.publish(1)
  far.destroy()
  expect(subscriber.progress().ends).toEqual({ delivered: 1, dropped: 1 })
  expect(await scene.attemptsOf('DeliveryAttemptsFailed')).toMatchObject([{ code: 'RESOURCE_NOT_FOUND' }])
})

test("another account's bus takes a forward only once its policy allows the subscriber's role", async () => {
  const scene = await startRouted()
  const owner = { account: '111122223333', region: 'us-east-1', keyLabel: 'owner', verified: true, requestId: 'r' }
  const call = async (operation, input) => {
    const result = await scene.runtime.service('v2', operation, input, owner)
    expect(result.left).toBeUndefined()
    return result.right
  }
  const { EventBusArn } = await call('CreateEventBus', { Name: 'theirs' })
  const subscriber = await scene.to(EventBusArn)
  await scene.publish(0)
  const Statement = [
    {
      Effect: 'Allow',
      Principal: { AWS: 'arn:aws:iam::000000000000:role/deliver' },
      Action: 'events:PutRawEvents',
      Resource: EventBusArn,
      Condition: { Bool: { 'events:eventBusInvocation': 'true' } },
    },
  ]
  await call('PutResourcePolicy', {
    ResourceArn: EventBusArn,
    PolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }),
  })
  await scene.clock.advance(MINUTE)
  expect(await scene.attemptsOf('DeliveryAttemptsFailed')).toMatchObject([{ code: 'ACCESS_DENIED' }])
  expect(subscriber.progress().ends).toEqual({ delivered: 1 })
})

test("a bus's policy that denies one event of a batch costs the others nothing", async () => {
  const scene = await startRouted()
  const owner = { account: '111122223333', region: 'us-east-1', keyLabel: 'owner', verified: true, requestId: 'r' }
  const call = async (operation, input) => (await scene.runtime.service('v2', operation, input, owner)).right
  const { EventBusArn } = await call('CreateEventBus', { Name: 'theirs' })
  const Condition = { StringEquals: { 'events:SystemMetadata/ContentType': 'application/json' } }
  const Statement = [
    {
      Effect: 'Allow',
      Principal: { AWS: '000000000000' },
      Action: 'events:PutRawEvents',
      Resource: EventBusArn,
      Condition,
    },
  ]
  await call('PutResourcePolicy', {
    ResourceArn: EventBusArn,
    PolicyDocument: JSON.stringify({ Version: '2012-10-17', Statement }),
  })
  const subscriber = await scene.to(EventBusArn, ONCE)
  await scene.publish(0, rawEntry('1', { ContentType: 'application/octet-stream' }), 2)
  expect(subscriber.progress().ends).toEqual({ delivered: 2, dropped: 1 })
})
