// A subscriber's status and counts, wherever they are given. test/properties/model has the same for generated histories.
import { expect, test, vi } from 'vitest'
import { run } from '../../e2e/processes.js'
import { DAY, HOUR, MINUTE, numbers, SECOND, startScene } from '../../support/scene.js'

const iso = (timeMs) => new Date(timeMs).toISOString()
const rowOf = async ({ inspector }) => (await inspector.overview({})).subscribers[0]
const causesIn = ({ groups }) => groups.map(({ count, verdict }) => `${count} ${verdict}`)

const skip = async (scene, { update }, count) => {
  await update({ State: 'STOPPED' })
  await scene.publish(...numbers(count))
  await update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await scene.settle()
}

const drop = async (scene, count) => {
  scene.answer = () => 400
  await scene.publish(...numbers(count))
}

test('drops behind many skips and redrives make it failing, in the same words everywhere', async () => {
  const scene = await startScene()
  const subscriber = await scene.subscribe({ Name: 'ship' })
  await skip(scene, subscriber, 25)
  await scene.inspector.redrive({ subscriber: 'ship', ends: ['skipped'] })
  await scene.settle()
  await skip(scene, subscriber, 25)
  await drop(scene, 10)

  const message = '10 events ended undelivered, with no redrive or dismissal since.'
  expect(await rowOf(scene)).toMatchObject({ health: 'failing', undelivered: 10, troubles: [{ message }] })
  const failures = await scene.inspector.failures({})
  expect(failures).toMatchObject({ undelivered: 10, skipped: 25 })
  expect(causesIn(failures)).toEqual(['10 dropped', '25 skipped'])

  const [shown, listed] = await Promise.all(
    [['show', 'ship'], ['list']].map(async (words) => (await run([...words, '--endpoint', scene.endpoint])).stdout),
  )
  expect(shown).toContain(`Its status is failing.\n  ${message}\n`)
  expect(shown).toContain('In all: 25 delivered, 10 dropped, 50 skipped, 25 redriven; 10 failed attempts.')
  expect(listed).toContain('failing; 0 waiting, 10 undelivered; in all 50 skipped, 25 delivered, 10 dropped')
})

test('drops that have aged out stay in the total, and are not undelivered', async () => {
  const scene = await startScene()
  await scene.subscribe()
  await drop(scene, 25)
  await scene.clock.advance(2 * DAY)
  await drop(scene, 1)
  expect(await rowOf(scene)).toMatchObject({ undelivered: 1, total: { lost: 26 } })
  expect(await scene.inspector.failures({})).toMatchObject({ undelivered: 1, total: { lost: 26 } })
})

test('events that are gone are listed among the failures for as long as they make it failing', async () => {
  const scene = await startScene()
  await scene.subscribe({ State: 'STOPPED' })
  await scene.publish(...numbers(3))
  await scene.clock.advance(DAY + 10 * MINUTE)
  const { health, undelivered, troubles } = await rowOf(scene)
  expect([health, undelivered]).toEqual(['failing', 0])
  expect((await scene.inspector.failures({})).groups).toMatchObject([
    { verdict: 'gone', count: 3, message: troubles[0].message },
  ])
  await scene.clock.advance(HOUR)
  expect([(await rowOf(scene)).health, (await scene.inspector.failures({})).groups]).toEqual(['paused', []])
})

test('so are those that the size limit took', async () => {
  const scene = await startScene({ retentionDays: null, settings: { undeliveredBytesMax: 1 } })
  await scene.subscribe()
  await drop(scene, 3)
  await scene.clock.advance(3 * DAY)
  const { health, troubles } = await rowOf(scene)
  expect([health, troubles.length]).toEqual(['failing', 1])
  expect((await scene.inspector.failures({})).groups).toMatchObject([
    { verdict: 'gone', count: 3, message: troubles[0].message },
  ])
})

test('every retry is counted, by its last error, and a past period keeps its count', async () => {
  const scene = await startScene()
  const answering = (status) => ({ status, headers: { 'retry-after': '60' } })
  scene.answer = ({ body }) => answering(body === '0' ? 429 : 503)
  await scene.subscribe()
  for (const from of numbers(21)) await scene.put(...numbers(100, 100 * from))
  await scene.clock.advance(50 * SECOND)
  const until = iso(scene.clock.nowMs())
  const { retrying, troubles } = await rowOf(scene)
  expect(retrying).toBe(2100)
  expect(troubles[0].message).toBe('2,100 events are being retried after INVOCATION_DEPENDENCY_INTERNAL or THROTTLING.')
  expect(causesIn(await scene.inspector.failures({}))).toEqual(['2099 retrying', '1 retrying'])

  scene.answer = () => 200
  await scene.clock.advance(HOUR)
  expect(await scene.inspector.failures({})).toMatchObject({ retrying: 0, groups: [] })
  expect(causesIn(await scene.inspector.failures({ until }))).toEqual(['2099 retrying', '1 retrying'])

  await scene.clock.advance(7 * DAY)
  expect((await scene.inspector.failures({ until })).notes).toEqual([expect.stringContaining('aged out')])
})

test('a redrive that waits makes it behind, counting from the redrive', async () => {
  const scene = await startScene({ rate: 1 })
  await skip(scene, await scene.subscribe({ Name: 'ship' }), 100)
  await scene.clock.advance(HOUR)
  await scene.inspector.redrive({ subscriber: 'ship', ends: ['skipped'] })
  await scene.clock.advance(30 * SECOND)
  expect((await rowOf(scene)).health).toBe('healthy')
  await scene.clock.advance(40 * SECOND)
  expect((await rowOf(scene)).health).toBe('behind')
})

test('the overview reads the histories only of the subscribers that it lists, and gives each its own reason', async () => {
  const scene = await startScene()
  const created = []
  for (const n of numbers(40)) {
    created.push(iso(scene.clock.nowMs()))
    await scene.subscribe({ Name: `s${10 + n}`, State: 'STOPPED' })
    await scene.clock.advance(SECOND)
  }
  const reads = vi.spyOn(scene.ledger, 'read')
  const { healths, subscribers } = await scene.inspector.overview({ limit: 3 })
  expect(healths).toEqual({ paused: 40 })
  expect(subscribers.map(({ troubles }) => troubles[0].message)).toEqual(
    created.slice(0, 3).map((time) => expect.stringContaining(time)),
  )
  const histories = new Set(reads.mock.calls.map(([stream]) => stream).filter((name) => name.startsWith('subscriber')))
  // One more may be read, to stand for all those in the same state.
  expect([3, 4]).toContain(histories.size)
})

test('a past period keeps the example and the times of its retries after they are skipped', async () => {
  const scene = await startScene()
  scene.answer = ({ body }) => (body === '0' ? 200 : { status: 503, headers: { 'retry-after': '60' } })
  const { update } = await scene.subscribe()
  for (const from of numbers(3)) {
    await scene.put(from)
    await scene.clock.advance(10 * SECOND)
  }
  const until = iso(scene.clock.nowMs())
  const [then] = (await scene.inspector.failures({})).groups
  expect(then).toMatchObject({ verdict: 'retrying', count: 2, firstAt: iso(scene.clock.nowMs() - 20 * SECOND) })

  await scene.clock.advance(MINUTE)
  await update({ State: 'STOPPED' })
  await update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  await scene.settle()
  const reason = expect.stringMatching(/^Attempt 1 .*503.* Since then: .*LATEST/)
  expect((await scene.inspector.failures({ until })).groups).toEqual([
    { ...then, example: { eventId: then.example.eventId, reason } },
  ])
})
