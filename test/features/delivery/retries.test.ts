import { describe, expect, test } from 'vitest'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { DAY, HOUR, jsonata, MINUTE, numbers, OWNERS, SECOND, startScene } from '../../support/scene.js'

const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:failed'
const gapsOf = (requests) => requests.slice(1).map(({ atMs }, index) => atMs - requests[index].atMs)

const failing = async (members, answer = 503, options = {}) => {
  const scene = await startScene(options)
  scene.answer = () => answer
  const subscriber = await scene.subscribe(members)
  await scene.publish({})
  return { scene, subscriber }
}

test('by default an event gets six attempts, further and further apart, and is then dropped and reported', async () => {
  const { scene, subscriber } = await failing({})
  await scene.clock.advance(HOUR)
  expect(scene.requests).toHaveLength(6)
  gapsOf(scene.requests).forEach((gapMs, index) => {
    expect(gapMs).toBeGreaterThanOrEqual(500 * 2 ** index)
    expect(gapMs).toBeLessThanOrEqual(1000 * 2 ** index)
  })
  expect(await scene.eventsOf('DeliveriesEnded')).toMatchObject([
    { end: 'dropped', code: 'INVOCATION_DEPENDENCY_INTERNAL', exhausted: 'MaximumRetryAttempts' },
  ])
  expect(scene.logged).toContainEqual(
    expect.objectContaining({ level: 'warn', subscriberArn: subscriber.SubscriberArn, count: 1 }),
  )
})

test.each(OWNERS)('%s: no attempt is made past the age limit, and the end does not wait for it', async (owner) => {
  const { scene } = await failing(
    {
      RetryPolicy: { MaxRetryAttempts: 185, MaxEventAgeInSeconds: 60 },
      OnFailureConfiguration: { Arn: QUEUE },
    },
    503,
    { owner },
  )
  await scene.clock.advance(HOUR)
  const last = scene.requests.at(-1)
  expect(last.atMs - scene.requests[0].atMs).toBeLessThanOrEqual(MINUTE)
  expect((await scene.recorded()).find(({ event }) => event.type === 'DeliveriesEnded')).toMatchObject({
    timeMs: last.atMs,
    event: { end: 'dead-lettered', queueArn: QUEUE, exhausted: 'MaximumEventAgeInSeconds' },
  })
})

test('a status that is not worth retrying ends the delivery at once, on neither limit', async () => {
  const { scene } = await failing({}, 404)
  const [ended] = await scene.eventsOf('DeliveriesEnded')
  expect(ended).toMatchObject({ end: 'dropped', code: 'RESOURCE_NOT_FOUND' })
  expect(ended.exhausted).toBeUndefined()
})

describe.each(OWNERS)('%s', (owner) => {
  test.each([
    ['120', [120_000, 120_000]],
    ['-1', []],
    ['301', []],
  ])('Retry-After: %s', async (value, gaps) => {
    const { scene, subscriber } = await failing({}, { status: 429, headers: { 'retry-after': value } }, { owner })
    await scene.clock.advance(HOUR)
    expect(gapsOf(scene.requests)).toEqual(gaps)
    expect(subscriber.progress().ends).toEqual({ dropped: 1 })
  })
})

test('a new retry policy and on-failure destination apply to an event that is being retried', async () => {
  const { scene, subscriber } = await failing({})
  await subscriber.update({ RetryPolicy: { MaxRetryAttempts: 0 }, OnFailureConfiguration: { Arn: QUEUE } })
  await scene.clock.advance(HOUR)
  expect(scene.requests).toHaveLength(1)
  expect(subscriber.progress().ends).toEqual({ 'dead-lettered': 1 })
})

test.each([
  [
    'stopped',
    async (scene, subscriber) => {
      await subscriber.update({ State: 'STOPPED' })
      await scene.clock.advance(5 * HOUR)
      expect(scene.requests).toHaveLength(1)
      await subscriber.update({ State: 'RUNNING' })
    },
  ],
  ['down', (scene) => scene.restart({ downMs: 3 * DAY })],
  ['leapt over by the clock', (scene) => scene.clock.leap(400 * DAY)],
])('time spent %s costs an event neither retries nor its retention', async (_, pass) => {
  const { scene, subscriber } = await failing({})
  await pass(scene, subscriber)
  await scene.clock.advance(HOUR)
  expect(scene.requests).toHaveLength(6)
})

test.each(OWNERS)('%s: a restart keeps the count of attempts and the time of the next', async (owner) => {
  const { scene } = await failing(
    { RetryPolicy: { MaxRetryAttempts: 1 } },
    { status: 503, headers: { 'retry-after': '90' } },
    { owner },
  )
  await scene.restart({ downMs: 10 * SECOND })
  await scene.clock.advance(HOUR)
  expect(gapsOf(scene.requests)).toEqual([90 * SECOND])
})

test('a fault of ours uses none of the retries', async () => {
  const inline = createInlineEvaluator()
  let faults = 3
  const evaluator = {
    evaluate: (evaluation) => (faults-- > 0 ? Promise.reject(new Error('no sandbox')) : inline.evaluate(evaluation)),
  }
  const { scene, subscriber } = await failing(
    { Transformer: jsonata('1'), RetryPolicy: { MaxRetryAttempts: 0 } },
    200,
    { evaluator },
  )
  await scene.clock.advance(MINUTE)
  expect(subscriber.progress()).toMatchObject({ failedAttempts: 0, ends: { delivered: 1 } })
})

test.each(OWNERS)('%s: more retries than the window holds are all made', async (owner) => {
  const scene = await startScene({ owner })
  const subscriber = await scene.subscribe()
  scene.answer = () => 503
  for (const batch of numbers(7)) await scene.publish(...numbers(100, 100 * batch))
  scene.answer = () => 200
  await scene.clock.advance(SECOND)
  expect(subscriber.progress()).toMatchObject({ open: 0, failedAttempts: 700, ends: { delivered: 700 } })
})
