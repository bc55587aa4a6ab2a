import { expect, test } from 'vitest'
import { SECOND } from '../../support/scene.js'
import { startCluster } from '../cluster/cluster.js'

test("an event that waited for the node's memory for longer than its age limit still has its retries", async () => {
  const cluster = await startCluster(['a'], { bytesInFlightMax: 8 * 2 ** 20 })
  const { EventBusArn } = await cluster.bus('orders', { RetryPolicy: { MaxEventAgeInSeconds: 60 } })
  for (let made = 0; made < 19; made++)
    await cluster.nodes.a.call('CreateSubscriber', {
      ...cluster.subscriberOn(EventBusArn, `other-${made}`),
      RetryPolicy: { MaxEventAgeInSeconds: 60 },
    })
  cluster.answer({ status: 200, afterMs: 4 * SECOND })
  for (let sent = 0; sent < 7; sent++) await cluster.nodes.a.publish(EventBusArn, { text: 'x'.repeat(1e6) })
  await cluster.clock.advance(70 * SECOND)
  cluster.answer(503, 200)
  await cluster.clock.advance(60 * SECOND)
  expect((await cluster.recorded('DeliveryAttemptsFailed')).flatMap(({ event }) => event.attempts)).toHaveLength(1)
  expect((await cluster.recorded('DeliveryAttemptsSucceeded')).flatMap(({ event }) => event.attempts)).toHaveLength(140)
  const [{ id }] = (await cluster.recorded('BusEventsPublished')).at(-1).event.entries
  const { subscribers } = await cluster.nodes.a.inspector.explain({ event: id })
  expect(new Set(subscribers.flatMap(({ timeline }) => timeline.flatMap((step) => step.for ?? [])))).toContain('memory')
  expect(await cluster.nodes.a.inspector.verify({})).toMatchObject({ ok: true })
})
