import { expect, test } from 'vitest'
import { held, HOUR, MINUTE, numbers, rawEntry, startScene } from '../../support/scene.js'

const grouped = (...names) => names.map((name) => rawEntry(`"${name}"`, { EventGroupId: name[0] }))
const names = (requests) => requests.map(({ body }) => JSON.parse(body))

test('a failing event holds back its group, for this subscriber only, until it ends', async () => {
  const scene = await startScene()
  await scene.subscribe({ Type: 'FIFO', RetryPolicy: { MaxRetryAttempts: 1 } })
  await scene.subscribe({ Type: 'FIFO', target: await scene.destination('other', '/other') })
  scene.answer = ({ path, body }) => (path === '/hook' && body === '"a1"' ? 503 : 200)
  const at = (path) => names(scene.requests.filter((request) => request.path === path))

  await scene.publish(...grouped('a1', 'a2', 'b1', 'a3', 'b2'), '"alone"')
  expect(at('/hook')).toEqual(['a1', 'b1', 'alone', 'b2'])
  expect(at('/other')).toHaveLength(6)
  await scene.clock.advance(MINUTE)
  expect(at('/hook').slice(4)).toEqual(['a1', 'a2', 'a3'])
})

test('an unordered subscriber does not wait for an answer before the next event of a group', async () => {
  const scene = await startScene()
  await scene.subscribe()
  const { answer, release } = held()
  scene.answer = () => answer
  await scene.put(...grouped('a1', 'a2'))
  await scene.requested(2)
  expect(scene.requests.map(({ status }) => status)).toEqual([undefined, undefined])
  release(200)
})

test('an event starts to age when the one before it in its group ends', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({
    Type: 'FIFO',
    RetryPolicy: { MaxRetryAttempts: 1, MaxEventAgeInSeconds: 60 },
  })
  const seen = new Set()
  scene.answer = ({ body }) =>
    seen.size < seen.add(body).size ? { status: 503, headers: { 'retry-after': '50' } } : 200
  await scene.publish(...grouped('a1', 'a2', 'a3'))
  await scene.clock.advance(HOUR)
  expect(subscriber.progress().ends).toEqual({ delivered: 3 })
})

test('a blocked group longer than the window keeps its order across a restart, and blocks no other', async () => {
  const scene = await startScene()
  await scene.subscribe({ Type: 'FIFO' })
  scene.answer = ({ body }) => (body === '"a0"' ? 503 : 200)
  const line = numbers(600).map((n) => `a${n}`)
  for (const batch of numbers(6)) await scene.publish(...grouped(...line.slice(100 * batch, 100 * batch + 100)))
  await scene.restart()
  await scene.publish(...grouped('b1'))
  expect(names(scene.requests)).toEqual(['a0', 'b1'])
  scene.answer = () => 200
  await scene.clock.advance(MINUTE)
  expect(names(scene.requests).slice(2)).toEqual(line)
})

test('history goes before live events of the same group, though they were matched first', async () => {
  const scene = await startScene()
  await scene.publish(...grouped('a1', 'a2'))
  const subscriber = await scene.subscribe({
    Type: 'FIFO',
    State: 'STOPPED',
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'HORIZON' },
  })
  await scene.publish(...grouped('a3', 'a4'))
  await subscriber.update({ State: 'RUNNING' })
  await scene.settle()
  expect(names(scene.requests)).toEqual(['a1', 'a2', 'a3', 'a4'])
})

test('a skipped retry does not block its group because an older event was redriven', async () => {
  const scene = await startScene({ settings: { propagationDelayMs: 2000 } })
  const subscriber = await scene.subscribe({ Type: 'FIFO', RetryPolicy: { MaxEventAgeInSeconds: 86_400 } })
  scene.answer = ({ body }) => (body === '"a1"' ? 400 : { status: 429, headers: { 'retry-after': '3600' } })
  await scene.publish(...grouped('a1', 'a2'))
  scene.answer = () => 200
  await subscriber.update({ State: 'STOPPED' })
  await scene.clock.advance(MINUTE)
  await subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await scene.inspector.redrive({ subscriber: subscriber.SubscriberArn })
  await scene.publish(...grouped('a3'))
  await scene.clock.advance(MINUTE)
  expect(names(scene.requests)).toEqual(['a1', 'a2', 'a1', 'a3'])
})
