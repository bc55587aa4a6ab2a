import { expect, test } from 'vitest'
import { createMemoryStore } from '../../../infrastructure/storage/event-store/memory-store.js'
import { MINUTE, numbers, OWNERS, SECOND, startScene } from '../../support/scene.js'

/** Fifty events are being retried with a minute to live, on a store whose `failing` calls reject. */
const startRetrying = async (answer = 503, owner = 'subscriber') => {
  const store = createMemoryStore()
  const failing = new Set()
  const calls = ['append', 'read', 'lastPosition'].map((name) => [
    name,
    (...call) => (failing.has(name) ? Promise.reject(new Error('The store is away')) : store[name](...call)),
  ])
  const scene = await startScene({ owner, ledger: { ...store, ...Object.fromEntries(calls) } })
  const subscriber = await scene.subscribe({ RetryPolicy: { MaxEventAgeInSeconds: 60 } })
  scene.answer = () => answer
  const [{ EventId }] = await scene.publish(...numbers(50))
  const failFor = async (spanMs, ...names) => {
    for (const name of names) failing.add(name)
    await scene.clock.advance(spanMs)
    failing.clear()
    scene.answer = () => 200
    await scene.clock.advance(MINUTE)
  }
  return { scene, subscriber, EventId, failFor }
}

test.each(OWNERS)('%s: a full disk ages nothing, and explain says when it was full', async (owner) => {
  const { scene, subscriber, EventId, failFor } = await startRetrying(503, owner)
  await failFor(70 * SECOND, 'append')
  expect(subscriber.progress().ends).toEqual({ delivered: 50 })
  const [outage, ...others] = await scene.eventsOf('StoreOutageEnded')
  expect(others).toEqual([])
  const { subscribers } = await scene.inspector.explain({ event: EventId })
  expect(subscribers[0].timeline.filter((step) => step.for === 'store-outage')).toMatchObject([
    { time: new Date(outage.fromMs).toISOString(), until: new Date(outage.toMs).toISOString() },
  ])
  expect(outage.toMs - outage.fromMs).toBeGreaterThan(65 * SECOND)
  expect(await scene.inspector.verify({})).toMatchObject({ ok: true })
})

test('an outage is noticed when the events cannot be read, though there is nothing to append', async () => {
  const { scene, subscriber, failFor } = await startRetrying({ status: 503, headers: { 'retry-after': '30' } })
  await scene.restart()
  await failFor(70 * SECOND, 'append', 'read', 'lastPosition')
  expect(subscriber.progress().ends).toEqual({ delivered: 50 })
})

test('a failure that lasts a moment is no outage', async () => {
  const { scene, subscriber, failFor } = await startRetrying()
  await failFor(900, 'append')
  expect(subscriber.progress().ends).toEqual({ delivered: 50 })
  expect(await scene.eventsOf('StoreOutageEnded')).toEqual([])
})
