import { expect, test } from 'vitest'
import { dataFilter, held, numbers, startScene } from '../../support/scene.js'

/** Every request to the usual destination hangs. One more subscriber has a destination that answers. */
const withHangingTarget = async ({ subscribers, callsInFlightMax, events }) => {
  const scene = await startScene({ settings: { callsInFlightMax } })
  const hanging = held()
  scene.answer = ({ path }) => (path === '/healthy' ? 200 : hanging.answer)
  const FilterConfiguration = dataFilter({ hangs: [{ exists: true }] })
  for (let made = 0; made < subscribers; made++) await scene.subscribe({ FilterConfiguration })
  const target = await scene.destination('healthy', '/healthy')
  await scene.subscribe({ target, FilterConfiguration: dataFilter({ hangs: [{ exists: false }] }) })
  await scene.put(...numbers(events).map((hangs) => ({ hangs })))
  return { scene, answerAll: () => (hanging.release(200), scene.settle()) }
}

test('subscribers that all start at once share the sockets, and leave some for another', async () => {
  const { scene, answerAll } = await withHangingTarget({ subscribers: 10, callsInFlightMax: 450, events: 100 })
  await scene.requested(2 * 100 + 8 * 8)
  await scene.put({})
  await scene.requested(2 * 100 + 8 * 8 + 1)
  expect(scene.requests.at(-1).path).toBe('/healthy')
  await answerAll()
  expect(scene.requests).toHaveLength(10 * 100 + 1)
})

test("at the node's limit, calls wait their turn and use no attempt", async () => {
  const { scene, answerAll } = await withHangingTarget({ subscribers: 8, callsInFlightMax: 5, events: 3 })
  await scene.requested(5)
  await scene.put({})
  expect(scene.requests).toHaveLength(5)
  await answerAll()
  expect(scene.requests).toHaveLength(8 * 3 + 1)
  expect(await scene.eventsOf('DeliveryAttemptsFailed')).toEqual([])
})

test('a target that is down gets few calls at once, until one succeeds', async () => {
  const scene = await startScene()
  await scene.subscribe()
  scene.answer = () => 503
  for (const count of [100, 100, 56]) await scene.publish(...numbers(count))
  const [first, rest] = [held(), held()]
  scene.answer = () => (scene.requests.length === 257 ? first : rest).answer
  await scene.put(...numbers(100))
  await scene.requested(257)
  await scene.put(0)
  expect(scene.requests).toHaveLength(257)
  first.release(200)
  await scene.requested(357)
  rest.release(200)
})

test('retries that keep failing do not keep a new event from showing that the target is up', async () => {
  const scene = await startScene()
  const { update } = await scene.subscribe()
  scene.answer = () => 503
  for (const count of [100, 100, 100]) await scene.publish(...numbers(count))
  await update({ State: 'STOPPED' })
  await scene.publish('"new"')
  await scene.clock.advance(1000)
  await update({ State: 'RUNNING' })
  await scene.settle()
  expect(scene.requests).toHaveLength(601)
  expect(scene.bodies().indexOf('"new"')).toBeLessThan(300 + 16)
})
