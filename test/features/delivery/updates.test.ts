import { describe, expect, test } from 'vitest'
import { createInlineEvaluator } from '../../../infrastructure/jsonata/inline-evaluator.js'
import { dataFilter, held, HOUR, jsonata, MINUTE, numbers, ROLE, SECOND, startScene } from '../../support/scene.js'

const tagged = (tag) => jsonata(`"${tag} " & $events.Data.kind`)
const version = (kind, tag) => ({ FilterConfiguration: dataFilter({ kind: [kind] }), Transformer: tagged(tag) })

describe('filter versions', () => {
  test('a filter change pins the old transformer and parameters to what it had matched, across a stop', async () => {
    const scene = await startScene()
    const query = (v) => ({ QueryStringParameters: { v } })
    const subscriber = await scene.subscribe({ ...version('a', 'T1'), HttpParameters: query('1'), State: 'STOPPED' })
    await scene.put({ kind: 'a' }, { kind: 'b' })
    await subscriber.update({
      ...version('b', 'T2'),
      InvokeConfiguration: { RoleArn: ROLE, HttpParameters: query('2') },
    })
    await scene.put({ kind: 'a' }, { kind: 'b' })
    await subscriber.update({ Transformer: tagged('T3') })
    await scene.restart()
    await subscriber.update({ State: 'RUNNING' })
    await scene.settle()
    expect(scene.requests.map(({ path, body }) => `${path} ${body}`).sort()).toEqual([
      '/hook?v=1 T1 a',
      '/hook?v=2 T3 b',
    ])
  })

  test('a change of transformer alone reaches a retry', async () => {
    const scene = await startScene()
    const subscriber = await scene.subscribe(version('a', 'T1'))
    scene.answer = ({ body }) => (body === 'T1 a' ? 503 : 200)
    await scene.publish({ kind: 'a' })
    await subscriber.update({ Transformer: tagged('T2') })
    await scene.clock.advance(MINUTE)
    expect(scene.bodies()).toEqual(['T1 a', 'T2 a'])
  })

  test('an update neither rewinds nor redelivers', async () => {
    const scene = await startScene()
    const subscriber = await scene.subscribe(version('a', 'T1'))
    await scene.publish({ kind: 'a' }, { kind: 'b' })
    await subscriber.update({ FilterConfiguration: {} })
    await scene.publish({ kind: 'c' })
    expect(scene.bodies()).toEqual(['T1 a', 'T1 c'])
  })
})

describe('pausing', () => {
  test('a resume delivers the whole backlog, oldest first, however old', async () => {
    const scene = await startScene()
    const subscriber = await scene.subscribe()
    await subscriber.update({ State: 'STOPPED' })
    for (const batch of numbers(6)) await scene.publish(...numbers(100, 100 * batch))
    await scene.clock.advance(5 * HOUR)
    expect(scene.requests).toEqual([])
    await subscriber.update({ State: 'RUNNING' })
    await scene.settle()
    expect(scene.bodies()).toEqual(numbers(600).map(String))
  })

  test('a resume at LATEST skips the backlog and the retries, without dead-lettering', async () => {
    const scene = await startScene()
    const subscriber = await scene.subscribe({
      OnFailureConfiguration: { Arn: 'arn:aws:sqs:us-east-1:000000000000:q' },
    })
    scene.answer = ({ body }) => (body === '1' ? 503 : 200)
    await scene.publish(1)
    await subscriber.update({ State: 'STOPPED' })
    await scene.put(2)
    await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
    await scene.put(3)
    await scene.clock.advance(HOUR)
    expect(scene.bodies()).toEqual(['1', '3'])
    expect(subscriber.progress().ends).toEqual({ skipped: 2, delivered: 1 })
  })

  test.each([
    [200, { delivered: 1 }],
    [503, { skipped: 1 }],
  ])('an attempt in flight across a resume at LATEST finishes, here with %i', async (status, ends) => {
    const scene = await startScene()
    const subscriber = await scene.subscribe()
    const { answer, release } = held()
    scene.answer = () => answer
    await scene.put(1)
    await scene.requested(1)
    await subscriber.update({ State: 'STOPPED' })
    await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
    release(status)
    await scene.clock.advance(HOUR)
    expect(scene.requests).toHaveLength(1)
    expect(subscriber.progress()).toMatchObject({ open: 0, ends })
  })

  test('a request that was being prepared when the stop returned is not sent', async () => {
    const inline = createInlineEvaluator()
    const [asked, allowed] = [held(), held()]
    const evaluate = (evaluation) => (asked.release(), allowed.answer.then(() => inline.evaluate(evaluation)))
    const scene = await startScene({ evaluator: { evaluate } })
    const subscriber = await scene.subscribe({ Transformer: jsonata('1') })
    await scene.put({})
    await asked.answer
    await subscriber.update({ State: 'STOPPED' })
    allowed.release()
    await scene.clock.advance(MINUTE)
    expect(scene.requests).toEqual([])
    await subscriber.update({ State: 'RUNNING' })
    await scene.settle()
    expect(subscriber.progress()).toMatchObject({ failedAttempts: 0, ends: { delivered: 1 } })
  })
})

test.each([
  ['deleting', (scene, { SubscriberArn }) => scene.v2.deleteSubscriber({ SubscriberArn })],
  ['revoking', (scene, { SubscriberArn }) => scene.v2.revokeResource({ Arn: SubscriberArn })],
])('%s a subscriber abandons what it had open', async (_, withdraw) => {
  const scene = await startScene()
  const subscriber = await scene.subscribe()
  scene.answer = () => 503
  await scene.publish(1)
  await subscriber.update({ State: 'STOPPED' })
  for (const batch of numbers(50)) await scene.put(...numbers(100, batch))
  await withdraw(scene, subscriber)
  await scene.put(2)
  await scene.clock.advance(HOUR)
  expect(scene.bodies()).toEqual(['1'])
  expect(subscriber.progress()).toMatchObject({ open: 0, ends: { abandoned: 5001 } })
})

test('a subscriber that waits for private connectivity matches nothing until it has it', async () => {
  const scene = await startScene({ settings: { busTransitionMs: MINUTE } })
  const MskParameters = { TopicName: 'orders', Connectivity: 'PRIVATE' }
  const TargetArn = 'arn:aws:kafka:us-east-1:000000000000:cluster/main/0f5c1d2e-3a4b-4c5d-8e6f-7a8b9c0d1e2f-2'
  const subscriber = await scene.subscribe({
    State: 'STOPPED',
    InvokeConfiguration: { TargetArn, RoleArn: ROLE, MskParameters },
  })
  await scene.publish(1, 2)
  await scene.clock.advance(MINUTE)
  await scene.publish(3)
  expect(subscriber.progress().open).toBe(1)
})

describe('with a propagation delay', () => {
  const start = () => startScene({ settings: { propagationDelayMs: 10 * SECOND } })

  test('Describe shows an update at once, and delivery only after the delay, a restart notwithstanding', async () => {
    const scene = await start()
    const subscriber = await scene.subscribe(version('a', 'T1'))
    await subscriber.update(version('b', 'T2'))
    expect(await scene.v2.describeSubscriber(subscriber)).toMatchObject(version('b', 'T2'))
    await scene.restart()
    await scene.clock.advance(10 * SECOND - 1)
    await scene.publish({ kind: 'a' }, { kind: 'b' })
    await scene.clock.advance(1)
    await scene.publish({ kind: 'a' }, { kind: 'b' })
    expect(scene.bodies()).toEqual(['T1 a', 'T2 b'])
  })

  test('a resume at LATEST keeps what is published while it propagates', async () => {
    const scene = await start()
    const subscriber = await scene.subscribe({ State: 'STOPPED' })
    await scene.publish(1)
    await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
    await scene.publish(2)
    expect(scene.requests).toEqual([])
    await scene.clock.advance(10 * SECOND)
    expect(scene.bodies()).toEqual(['2'])
  })

  test('a delete does not wait, and the update that it overtook does not undo it', async () => {
    const scene = await start()
    const subscriber = await scene.subscribe()
    await subscriber.update({ Description: 'late' })
    await scene.v2.deleteSubscriber(subscriber)
    await scene.publish(1)
    await scene.clock.advance(MINUTE)
    await scene.publish(2)
    expect(scene.requests).toEqual([])
  })
})
