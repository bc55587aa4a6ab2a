import { expect, test } from 'vitest'
import { expectRefusal, startWithEventBus } from './resource-fixtures.js'

test.each(['bus', 'subscriber'])('a %s has tags of its own, which outlast a restart', async (kind) => {
  const { bus, subscribe } = await startWithEventBus()
  const Tags = { team: 'depot', tier: '1' }
  const { EventBusArn } = await bus.v2.createEventBus({ Name: 'tagged', Tags })
  const { SubscriberArn } = await subscribe('shipping', { EventBusArn, Tags })
  const [ResourceArn, other] = kind === 'bus' ? [EventBusArn, SubscriberArn] : [SubscriberArn, EventBusArn]

  await bus.v2.tagResource({ ResourceArn, Tags: { tier: '2', Tier: '' } })
  await bus.v2.untagResource({ ResourceArn, TagKeys: ['team', 'absent'] })
  await bus.restart()
  expect((await bus.v2.listTagsForResource({ ResourceArn })).Tags).toEqual({ tier: '2', Tier: '' })
  expect((await bus.v2.listTagsForResource({ ResourceArn: other })).Tags).toEqual(Tags)
})

test('a write needs at least one tag or key', async () => {
  const { bus, EventBusArn: ResourceArn } = await startWithEventBus()
  await expectRefusal(bus.v2.tagResource({ ResourceArn, Tags: {} }), 'InvalidInput', "'tags'")
  await expectRefusal(bus.v2.untagResource({ ResourceArn, TagKeys: [] }), 'InvalidInput', "'tagKeys'")
  expect((await bus.v2.listTagsForResource({ ResourceArn })).Tags).toEqual({})
})

test('a malformed ARN is invalid, and an unknown one of any kind is not found', async () => {
  const { bus } = await startWithEventBus()
  await expectRefusal(bus.v2.listTagsForResource({ ResourceArn: 'orders' }), 'InvalidInput', 'resourceArn')
  for (const [kind, message] of [
    ['event-busv2', 'Event bus'],
    ['subscriber', 'Subscriber'],
    ['event-sourcev2/webhook', 'EventSource'],
  ]) {
    const ResourceArn = `arn:aws:events:us-east-1:000000000000:${kind}/unknown/${'a'.repeat(25)}`
    await expectRefusal(bus.v2.listTagsForResource({ ResourceArn }), 'ResourceNotFound', `${message} not found`)
    await expectRefusal(bus.v2.tagResource({ ResourceArn, Tags: { a: '1' } }), 'ResourceNotFound')
  }
})
