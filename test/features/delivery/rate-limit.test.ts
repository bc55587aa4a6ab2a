import { expect, test } from 'vitest'
import { HOUR, MINUTE, numbers, OWNERS, rawEntry, ROLE, SECOND, startScene } from '../../support/scene.js'

const busiestSecond = (requests) =>
  Math.max(
    ...requests.map(
      ({ atMs: fromMs }) => requests.filter(({ atMs }) => atMs >= fromMs && atMs < fromMs + SECOND).length,
    ),
  )

test('a rule and a subscriber share the rate of one destination', async () => {
  const scene = await startScene({ owner: 'rule', rate: 2 })
  await scene.subscribe()
  const { EventBusArn } = await scene.v2.createEventBus({ Name: 'other' })
  const InvokeConfiguration = { TargetArn: scene.TargetArn, RoleArn: ROLE }
  await scene.v2.createSubscriber({ Name: 'ship', EventBusArn, InvokeConfiguration })
  await scene.v2.putRawEvents({ EventBusArn, Entries: numbers(5).map((n) => rawEntry(n)) })
  await scene.publish(...numbers(5))
  await scene.clock.advance(MINUTE)
  expect([scene.requests.length, busiestSecond(scene.requests)]).toEqual([10, 2])
})

test.each(OWNERS)('%s: subscribers share the rate, retries included, and waiting uses no retry', async (owner) => {
  const scene = await startScene({ owner, rate: 5 })
  const subscribers = [await scene.subscribe(), await scene.subscribe()]
  scene.answer = () => (scene.requests.length <= 4 ? 503 : 200)
  await scene.publish(...numbers(20))
  await scene.clock.advance(MINUTE)
  expect(scene.requests).toHaveLength(44)
  expect(busiestSecond(scene.requests)).toBe(5)
  expect(scene.requests[1].atMs - scene.requests[0].atMs).toBe(200)
  for (const subscriber of subscribers) expect(subscriber.progress().ends).toEqual({ delivered: 20 })
})

test.each(OWNERS)("%s: a deleted subscriber's requests still count against its successor", async (owner) => {
  const scene = await startScene({ owner, rate: 1 })
  const { remove } = await scene.subscribe()
  await scene.publish(1)
  await remove()
  await scene.settle()
  await scene.subscribe()
  await scene.publish(2)
  await scene.clock.advance(MINUTE)
  expect(scene.requests[1].atMs - scene.requests[0].atMs).toBe(SECOND)
})

test.each(OWNERS)('%s: a live event whose time runs out behind the rate is dropped unsent', async (owner) => {
  const scene = await startScene({ owner, rate: 1 })
  const subscriber = await scene.subscribe({ RetryPolicy: { MaxEventAgeInSeconds: 60 } })
  await scene.publish(...numbers(100))
  await scene.clock.advance(HOUR)
  expect(scene.bodies()).toEqual(numbers(61).map(String))
  expect(subscriber.progress().ends).toEqual({ delivered: 61, dropped: 39 })
  expect(await scene.eventsOf('DeliveriesEnded')).toMatchObject([
    { code: 'THROTTLING', exhausted: 'MaximumEventAgeInSeconds' },
  ])
})

test('a resumed backlog is delivered whole however long it takes, and so is what waits behind it', async () => {
  const scene = await startScene({ rate: 1 })
  const subscriber = await scene.subscribe({ State: 'STOPPED', RetryPolicy: { MaxEventAgeInSeconds: 60 } })
  await scene.publish(...numbers(100))
  await subscriber.update({ State: 'RUNNING' })
  await scene.publish(100)
  await scene.clock.advance(HOUR)
  expect(scene.bodies()).toEqual(numbers(101).map(String))
})

test.each(OWNERS)("%s: one subscriber's backlog does not keep another from a shared destination", async (owner) => {
  const scene = await startScene({ owner, rate: 1 })
  await scene.subscribe()
  await scene.publish(...numbers(100))
  const latecomer = await scene.subscribe()
  await scene.publish('"urgent"')
  await scene.clock.advance(3 * SECOND)
  expect(latecomer.progress().ends).toEqual({ delivered: 1 })
})

test.each(OWNERS)('%s: a raised rate applies to what is waiting', async (owner) => {
  const scene = await startScene({ owner, rate: 1 })
  await scene.subscribe()
  await scene.publish(...numbers(50))
  await scene.classic.updateApiDestination({ Name: 'hook', InvocationRateLimitPerSecond: 300 })
  await scene.clock.advance(2 * SECOND)
  expect(scene.requests).toHaveLength(50)
})

test.each(OWNERS)('%s: a restart does not start the second afresh', async (owner) => {
  const scene = await startScene({ owner, rate: 1 })
  await scene.subscribe()
  await scene.publish(1, 2)
  await scene.restart({ downMs: 300 })
  await scene.clock.advance(2000)
  expect(scene.requests.map(({ atMs }) => atMs - scene.requests[0].atMs)).toEqual([0, 1000])
})
