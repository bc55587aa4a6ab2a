// Events that keep failing must not keep the rate limit from those that would succeed.
import { expect, test } from 'vitest'
import { dataFilter, HOUR, numbers, OWNERS, SECOND, startScene } from '../../support/scene.js'

const publishMany = async (scene, count, data) => {
  for (let left = count; left > 0; left -= 100) await scene.put(...numbers(Math.min(left, 100)).map(() => data))
}

/** The target fails every event but the good ones. */
const startStorm = async (rate, status = 503, owner = 'subscriber') => {
  const scene = await startScene({ rate, owner })
  scene.answer = ({ body }) => (body.includes('good') ? 200 : status)
  return scene
}

const untriedIn = async (scene) => (await scene.eventsOf('DeliveriesEnded')).filter(({ code }) => code === 'THROTTLING')

test.each(OWNERS)(
  '%s: first attempts and retries alternate, and no event is dropped untried while retries use the rate',
  async (owner) => {
    const scene = await startStorm(1, 503, owner)
    const subscriber = await scene.subscribe({ RetryPolicy: { MaxEventAgeInSeconds: 60 } })
    await publishMany(scene, 50, { bad: true })
    await publishMany(scene, 5, { good: true })
    await scene.clock.advance(HOUR)
    expect(subscriber.progress().ends).toEqual({ delivered: 5, dropped: 50 })
    expect(await untriedIn(scene)).toEqual([])
    const failed = (await scene.eventsOf('DeliveryAttemptsFailed')).flatMap(({ attempts }) => attempts)
    expect(failed.slice(10, 50).filter(({ number }) => number > 1)).toHaveLength(20)
  },
)

test.each(OWNERS)("%s: nor is one dropped untried while another subscriber's retries use the rate", async (owner) => {
  const scene = await startStorm(1, 503, owner)
  const only = (kind) => dataFilter({ [kind]: [true] })
  await scene.subscribe({ FilterConfiguration: only('bad'), RetryPolicy: { MaxEventAgeInSeconds: 86_400 } })
  const good = await scene.subscribe({ FilterConfiguration: only('good'), RetryPolicy: { MaxEventAgeInSeconds: 60 } })
  await publishMany(scene, 10, { bad: true })
  await publishMany(scene, 45, { good: true })
  await scene.clock.advance(HOUR)
  expect(good.progress().ends).toEqual({ delivered: 45 })
})

test.each([503, 500])('good events do not wait for a long backlog that gets %i', async (status) => {
  const scene = await startStorm(300, status)
  const subscriber = await scene.subscribe()
  await publishMany(scene, 4000, { bad: true })
  await publishMany(scene, 260, { good: true })
  // In publish order, the first of them would have its turn after 13 seconds at the earliest.
  await scene.clock.advance(4 * SECOND)
  expect(subscriber.progress().ends).toEqual({ delivered: 260 })
  expect(scene.bodies().filter((body) => body.includes('good'))).toHaveLength(260)
})
