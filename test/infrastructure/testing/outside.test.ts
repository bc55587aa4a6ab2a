import { expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { service, token, webhook } from '../../features/event-sources/fixtures.js'
import { openShop } from './shop.js'

test('a webhook and a service feed a test bus, whose logs and metrics need no port', async () => {
  const { bus, v2, EventBusArn, subscribe } = await openShop({ publicUrl: 'https://hooks.test/bus' })
  const SubscriberArn = await subscribe({ LogConfiguration: { Level: 'INFO' } })
  const Configuration = webhook(token(), {}, '000000000000')
  const hook = await v2.createEventSource({ Name: 'github', EventBusArn, Configuration })
  await v2.createEventSource({ Name: 's3', EventBusArn, Configuration: service() })
  const { Credential } = await bus.call('RevealWebhookCredential', { EventSourceArn: hook.EventSourceArn })
  await bus.restart()

  const send = (secret) =>
    bus.sendWebhook(hook.EventSourceDetails.WebhookDetails.WebhookUrl, { headers: { 'X-Token': secret }, body: '[1]' })
  expect(await send('wrong')).toEqual({ status: 403, Message: 'Forbidden' })
  const { EventId } = await send(Credential.StaticTokenSecretValue)
  await bus.call('FeedEventSources', { Entries: [{ Source: 'aws.s3', DetailType: 'Object Created' }] })
  await bus.clock.advance(1000)

  expect(bus.attempts.map(({ body }) => body)).toEqual(['[1]', expect.stringContaining('"source":"aws.s3"')])
  expect((await collect(bus.logs({ resource: SubscriberArn })))[0].eventId).toBe(EventId)
  expect(await bus.metrics(SubscriberArn)).toMatchObject({ EventsDelivered: 2, RetryInvocationAttempts_count: 0 })
  expect(await bus.metrics(EventBusArn)).toMatchObject({ PublishEventsEntryCount: 2 })
  expect(await bus.metrics(hook.EventSourceArn)).toMatchObject({ PublishEventsEntryCount: 1 })
  await expect(bus.metrics('refunds')).rejects.toThrow('has the name or ARN refunds')
  await expect(bus.call('FeedEventSources', {})).rejects.toMatchObject({ code: 'InvalidInput' })
  expect(await bus.checkLaws({ drained: true })).toMatchObject({ ok: true })
})
