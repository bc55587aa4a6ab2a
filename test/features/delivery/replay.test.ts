import { expect, test } from 'vitest'
import { dataFilter, HOUR, jsonata, MINUTE, numbers, startScene } from '../../support/scene.js'

const from = (PointInTimeConfiguration) => ({
  StartingPosition: 'POINT_IN_TIME',
  PointInTimeConfiguration,
  Transformer: jsonata('$string($events.Data) & " " & $events.SystemMetadata."aws:DeliveryType"'),
})
const HORIZON = from({ PointType: 'HORIZON' })

/** Publishes 0, 1, 2 and so on, an hour apart. */
const withHistory = async (count) => {
  const scene = await startScene()
  const times = []
  const results = []
  for (const n of numbers(count)) {
    times.push(new Date(scene.clock.nowMs()))
    results.push(...(await scene.publish(n)))
    await scene.clock.advance(HOUR)
  }
  return { scene, times, results }
}

test('LATEST delivers nothing from before the subscriber', async () => {
  const { scene } = await withHistory(2)
  await scene.subscribe()
  await scene.publish(2)
  expect(scene.bodies()).toEqual(['2'])
})

test('HORIZON replays what is retained and carries on live', async () => {
  const { scene } = await withHistory(26)
  await scene.subscribe(HORIZON)
  await scene.publish(26)
  expect(scene.bodies()).toEqual([...numbers(24, 2).map((n) => `${n} REPLAY`), '26 LIVE'])
})

test.each([0, 1])('a replay does not match what retention has dropped, with %i events after it', async (count) => {
  const { scene } = await withHistory(1)
  await scene.clock.advance(72 * HOUR)
  for (const n of numbers(count, 1)) await scene.publish(n)
  const subscriber = await scene.subscribe(HORIZON)
  await scene.settle()
  expect(subscriber.progress().ends).toEqual(count > 0 ? { delivered: count } : {})
})

test('a bounded replay includes both ends and never turns live', async () => {
  const { scene, times } = await withHistory(6)
  const subscriber = await scene.subscribe(
    from({ PointType: 'TIMESTAMP', StartingPoint: times[1], EndPoint: times[3] }),
  )
  await scene.publish(6)
  expect(scene.bodies()).toEqual(['1 REPLAY', '2 REPLAY', '3 REPLAY'])
  expect(await scene.v2.describeSubscriber(subscriber)).toMatchObject({ State: 'RUNNING' })
})

test('an end point in the future ends live delivery when it comes', async () => {
  const { scene } = await withHistory(1)
  await scene.subscribe(from({ PointType: 'HORIZON', EndPoint: new Date(scene.clock.nowMs() + MINUTE) }))
  await scene.clock.advance(MINUTE)
  await scene.publish(1)
  await scene.clock.advance(1)
  await scene.publish(2)
  expect(scene.bodies()).toEqual(['0 REPLAY', '1 LIVE'])
})

test('a filter on event ids delivers just those again', async () => {
  const { scene, results } = await withHistory(3)
  const Pattern = JSON.stringify({ 'aws:EventId': [results[1].EventId], 'aws:DeliveryType': ['REPLAY'] })
  await scene.subscribe({ ...HORIZON, FilterConfiguration: { Filters: [{ Scope: 'SYSTEM_METADATA', Pattern }] } })
  await scene.settle()
  expect(scene.bodies()).toEqual(['1 REPLAY'])
})

test('history is matched with the filter in force when the replay reaches it', async () => {
  const { scene } = await withHistory(3)
  const subscriber = await scene.subscribe({ ...HORIZON, State: 'STOPPED', FilterConfiguration: dataFilter([0]) })
  await scene.settle()
  await subscriber.update({ State: 'RUNNING', FilterConfiguration: dataFilter([2]) })
  await scene.settle()
  expect(scene.bodies()).toEqual(['2 REPLAY'])
})

test('a replay may resume at LATEST only once its history is settled', async () => {
  const { scene } = await withHistory(1)
  scene.answer = () => 503
  const subscriber = await scene.subscribe(HORIZON)
  await scene.settle()
  await subscriber.update({ State: 'STOPPED' })
  const skip = () => subscriber.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await expect(skip()).rejects.toMatchObject({ name: 'InvalidInputException' })
  await subscriber.update({ State: 'RUNNING' })
  await scene.clock.advance(HOUR)
  await subscriber.update({ State: 'STOPPED' })
  expect(await skip()).toMatchObject({ State: 'RUNNING' })
})

test('two replays of more records than one read holds each get every event once', async () => {
  const scene = await startScene()
  for (const n of numbers(150)) await scene.put(n)
  await scene.restart()
  const subscribers = [await scene.subscribe(HORIZON), await scene.subscribe(HORIZON)]
  await scene.settle()
  expect(new Set(scene.bodies()).size).toBe(150)
  for (const subscriber of subscribers) expect(subscriber.progress().ends).toEqual({ delivered: 150 })
})
