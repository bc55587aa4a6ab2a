import * as E from 'fp-ts/lib/Either.js'
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { openSqliteStore } from '../../../infrastructure/storage/event-store/sqlite/sqlite-store.js'
import { importFromAws } from '../investigations/seen-on-aws.js'
import { DAY, HOUR, MINUTE, numbers, rawEntry, startScene } from '../../support/scene.js'

const HORIZON = { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }
const retained = async (scene) => (await scene.eventsOf('BusEventsPublished')).length
const retain = (scene, RetentionPeriodInDays) =>
  scene.v2.updateEventBus({ EventBusArn: scene.EventBusArn, StorageConfiguration: { RetentionPeriodInDays } })

test('an event is kept for the period, delivered or not, and its deliveries for one period more', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe()
  await scene.publish(1)
  await scene.clock.advance(DAY)
  expect(await retained(scene)).toBe(1)
  await scene.clock.advance(DAY)
  expect(await retained(scene)).toBe(0)
  // They go up to a quarter of a period late, which makes for fewer cuts.
  await scene.clock.advance(6 * HOUR)
  expect(await scene.eventsOf('DeliveryAttemptsSucceeded')).toHaveLength(1)
  await scene.clock.advance(HOUR)
  expect(await scene.eventsOf('DeliveryAttemptsSucceeded')).toEqual([])

  await scene.restart()
  await scene.publish(2)
  expect(scene.bodies()).toEqual(['1', '2'])
  expect(subscriber.progress().ends).toEqual({ delivered: 2 })
})

test("a pass reads the server's stream once, however many buses it cuts", async () => {
  const scene = await startScene()
  for (const Name of ['a', 'b', 'c']) {
    const { EventBusArn } = await scene.v2.createEventBus({ Name, StorageConfiguration: { RetentionPeriodInDays: 1 } })
    await scene.subscribe({ EventBusArn })
  }
  await scene.clock.advance(2 * DAY + 6 * HOUR)
  const read = vi.spyOn(scene.ledger, 'read')
  await scene.clock.advance(HOUR)
  expect(await scene.eventsOf('StreamCut')).toHaveLength(3)
  expect(read.mock.calls.filter(([stream, from]) => stream === 'server' && from === 0)).toHaveLength(1)
})

test('what expires while a subscriber is stopped ends as expired before it is dropped, and frees its group', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ State: 'STOPPED', Type: 'FIFO' })
  const inGroup = (n) => rawEntry(n, { EventGroupId: 'g' })
  await scene.publish(inGroup(1), inGroup(2))
  await scene.clock.advance(12 * HOUR)
  await scene.publish(inGroup(3))
  await scene.clock.advance(14 * HOUR)
  const types = (await scene.recorded()).map(({ event }) => event.type)
  expect(types.filter((type) => /Ended|Cut/.test(type))).toEqual(['DeliveriesEnded', 'StreamCut'])
  await subscriber.update({ State: 'RUNNING' })
  await scene.settle()
  expect(scene.bodies()).toEqual(['3'])
  expect(subscriber.progress().ends).toEqual({ expired: 2, delivered: 1 })
})

test('an earlier outage does not put off the recording of an expiry', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ State: 'STOPPED' })
  await scene.restart({ downMs: 5 * DAY })
  await subscriber.update({ Description: 'still stopped' })
  await scene.publish(1)
  await scene.clock.advance(DAY + MINUTE)
  expect(subscriber.progress().ends).toEqual({ expired: 1 })
})

test('an event one millisecond past the period is not delivered, though it is still on disk', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ State: 'STOPPED' })
  await scene.publish(1)
  await scene.clock.advance(1)
  await scene.publish(2)
  await scene.clock.advance(DAY)
  await subscriber.update({ State: 'RUNNING' })
  await scene.settle()
  expect(await retained(scene)).toBe(2)
  expect(scene.bodies()).toEqual(['2'])
})

test('a shorter period expires events at once, and a longer one revives none', async () => {
  const scene = await startScene({ retentionDays: 7 })
  await scene.publish(1)
  await scene.clock.advance(2 * DAY)
  await scene.publish(2)
  await retain(scene, 1)
  const { StorageConfiguration } = await retain(scene, 7)
  expect(StorageConfiguration.RetentionWindowStartTime).toEqual(new Date(scene.clock.nowMs() - DAY))
  await scene.subscribe(HORIZON)
  await scene.clock.advance(MINUTE)
  expect(scene.bodies()).toEqual(['2'])
  expect(await retained(scene)).toBe(1)
})

test('a clock set a year ahead deletes nothing early, and retention then goes on', async () => {
  const scene = await startScene()
  await scene.publish(1)
  await scene.clock.leap(365 * DAY)
  await scene.clock.advance(23 * HOUR)
  expect(await retained(scene)).toBe(1)
  await scene.clock.advance(3 * HOUR)
  expect(await retained(scene)).toBe(0)
})

test('an imported copy that is served for days before its release loses none of its backlog', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ State: 'STOPPED' })
  await scene.publish(1)
  await scene.runtime.context.transact('custody', { cause: 'import' }, () => E.right([{ type: 'LedgerImported' }]))
  await scene.restart()
  await scene.clock.advance(3 * DAY)
  await subscriber.update({ State: 'RUNNING' })
  scene.runtime.context.settings.releaseImported = true
  await scene.restart()
  await scene.settle()
  expect(scene.bodies()).toEqual(['1'])
})

test('importing evidence is no sign that a server was watching', async () => {
  const scene = await startScene()
  const lastSeenMs = scene.clock.nowMs()
  scene.clock.notBefore(lastSeenMs + 3 * DAY)
  await importFromAws(scene, [[lastSeenMs, {}]])
  expect(scene.runtime.context.projections.lastUptimeMs()).toBe(lastSeenMs)
})

test('deleting a bus drops nothing: its events age out', async () => {
  const scene = await startScene()
  await scene.publish(1)
  await scene.v2.deleteEventBus({ EventBusArn: scene.EventBusArn })
  await scene.clock.advance(23 * HOUR)
  expect(await retained(scene)).toBe(1)
  await scene.clock.advance(3 * HOUR)
  expect(await retained(scene)).toBe(0)
})

test('sequence numbers keep rising after everything has expired and the projections are rebuilt', async () => {
  const scene = await startScene()
  const [before] = await scene.publish(1)
  await scene.clock.advance(3 * DAY)
  await scene.restart()
  const [after] = await scene.publish(2)
  expect(after.SequenceNumber > before.SequenceNumber).toBe(true)
})

test('refusals are kept for thirty days', async () => {
  const scene = await startScene()
  await expect(scene.v2.createEventBus({ Name: 'orders' })).rejects.toThrow()
  await scene.clock.advance(30 * DAY)
  expect(await scene.eventsOf('CallRefused')).toHaveLength(1)
  await scene.clock.advance(HOUR)
  expect(await scene.eventsOf('CallRefused')).toEqual([])
})

test('the folder really shrinks', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ledgerbus-'))
  const ledger = openSqliteStore(folder)
  onTestFinished(() => ledger.close().then(() => rmSync(folder, { recursive: true })))
  const megabytes = () =>
    readdirSync(folder).reduce((sum, file) => sum + statSync(join(folder, file)).size, 0) / 2 ** 20
  const scene = await startScene({ ledger })
  for (const n of numbers(20)) await scene.publish({ n, filler: 'x'.repeat(1_000_000) })
  expect(megabytes()).toBeGreaterThan(19)
  await scene.clock.advance(DAY + 2 * HOUR)
  expect(megabytes()).toBeLessThan(1)
})
