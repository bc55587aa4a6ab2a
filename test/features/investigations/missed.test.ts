import { describe, expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { DAY, dataFilter, HOUR, MINUTE, numbers, OWNERS, ROLE, SECOND, startScene } from '../../support/scene.js'

const HORIZON = { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }
const below = (n) => ({ FilterConfiguration: dataFilter({ n: [{ numeric: ['<', n] }] }) })
const events = (...ns) => ns.map((n) => ({ n }))
const received = (scene) => scene.bodies().map((body) => JSON.parse(body).n)

const sendMissed = async (scene, more = {}) => {
  const answer = await scene.inspector.redrive({ subscriber: 'ship', missed: true, ...more })
  await scene.clock.advance(SECOND)
  return answer
}

const expectLawful = async (scene) => expect(await scene.inspector.verify({})).toMatchObject({ ok: true })

/** The filter let 0 through, and now matches 1 and 2 as well. */
const startCorrected = async (options = {}) => {
  const scene = await startScene(options)
  const ship = await scene.subscribe({ Name: 'ship', ...below(1) })
  const published = [...(await scene.publish(...events(0, 1))), ...(await scene.publish(...events(2, 3)))]
  await ship.update(below(3))
  return Object.assign(scene, { ship, published })
}

describe.each(OWNERS)('a %s', (owner) => {
  test('is sent once what its filter missed, and explain and history say so', async () => {
    const scene = await startCorrected({ owner })
    const [, { EventId }] = scene.published
    const tried = await sendMissed(scene, { dryRun: true })
    expect(tried).toMatchObject({
      selected: 2,
      redriven: 0,
      missed: { scanned: 4, examples: [{ eventId: EventId }, {}] },
    })
    expect(received(scene)).toEqual([0])

    expect((await sendMissed(scene)).redriven).toBe(2)
    expect((await sendMissed(scene)).redriven).toBe(0)
    expect(received(scene)).toEqual([0, 1, 2])
    const [outcome] = (await scene.inspector.explain({ event: EventId })).subscribers
    expect(outcome.verdict).toBe('delivered')
    expect(outcome.timeline.find(({ type }) => type === 'redriven').caller).toBeDefined()
    const history = await collect(scene.inspector.history({ resource: 'ship' }))
    expect(history.at(-1).summary).toContain('redrove 2 missed events')
    await expectLawful(scene)
  })

  test('gets each event once from calls that run together', async () => {
    const scene = await startCorrected({ owner })
    const answers = await Promise.all(
      numbers(3).map(() => scene.inspector.redrive({ subscriber: 'ship', missed: true })),
    )
    await scene.clock.advance(SECOND)
    expect(answers.reduce((sum, { redriven }) => sum + redriven, 0)).toBe(2)
    expect(received(scene)).toEqual([0, 1, 2])
  })

  test('gets earlier events only if it asks, and none that the one it replaced was given', async () => {
    const scene = await startCorrected({ owner })
    await scene.ship.remove()
    await scene.subscribe({ Name: 'ship', ...below(3) })
    expect(await sendMissed(scene)).toMatchObject({ redriven: 0, missed: { notSubscribed: 2 } })
    expect((await sendMissed(scene, { includeNotSubscribed: true })).redriven).toBe(2)
    expect(received(scene)).toEqual([0, 1, 2])
    await expectLawful(scene)
  })
})

test('a failed or dismissed event was not missed, and a missed one that fails can be redriven', async () => {
  const scene = await startScene()
  const ship = await scene.subscribe({ Name: 'ship', ...below(1) })
  scene.answer = () => 400
  await scene.publish(...events(0, 1))
  await scene.inspector.dismiss({ subscriber: 'ship' })
  await ship.update(below(2))
  expect((await sendMissed(scene)).redriven).toBe(1)
  expect((await sendMissed(scene)).redriven).toBe(0)
  expect((await scene.inspector.redrive({ subscriber: 'ship' })).redriven).toBe(1)
  await expectLawful(scene)
})

test("a subscriber's own replay keeps what it has yet to reach, and what it matched is not sent again", async () => {
  const scene = await startScene()
  await scene.publish(...events(0, 1))
  const ship = await scene.subscribe({ Name: 'ship', State: 'STOPPED', ...HORIZON, ...below(1) })
  expect(await sendMissed(scene, { includeNotSubscribed: true })).toMatchObject({
    redriven: 0,
    missed: { awaitingReplay: 1 },
  })
  await ship.update({ State: 'RUNNING' })
  await scene.clock.advance(SECOND)
  await ship.update(below(2))
  expect((await sendMissed(scene)).redriven).toBe(1)
  expect(received(scene)).toEqual([0, 1])
  await expectLawful(scene)
})

test('a rule is not sent the original of what a replay of an archive gave it', async () => {
  const scene = await startScene({ owner: 'rule' })
  const { ArchiveArn } = await scene.classic.createArchive({ ArchiveName: 'all', EventSourceArn: scene.EventBusArn })
  const ship = await scene.subscribe({ Name: 'ship', ...below(0) })
  await scene.publish(...events(0, 1))
  await ship.update(below(1))
  const [EventStartTime, EventEndTime] = [-HOUR, HOUR].map((ms) => new Date(scene.clock.nowMs() + ms))
  const Destination = { Arn: scene.EventBusArn }
  await scene.classic.startReplay({
    ReplayName: 'again',
    EventSourceArn: ArchiveArn,
    EventStartTime,
    EventEndTime,
    Destination,
  })
  await scene.clock.advance(MINUTE)
  await ship.update(below(2))
  expect(await sendMissed(scene)).toMatchObject({ redriven: 1, missed: { copies: 1 } })
  expect((await sendMissed(scene)).redriven).toBe(0)
  expect(received(scene)).toEqual([0, 1])
})

test('each target of a rule gets what it missed, and one can be named alone', async () => {
  const scene = await startScene({ owner: 'rule' })
  const ship = await scene.subscribe({ Name: 'ship', ...below(0) })
  const Targets = [{ Id: 'other', Arn: await scene.destination('other', '/other'), RoleArn: ROLE }]
  await scene.classic.putTargets({ Rule: 'ship', EventBusName: 'orders', Targets })
  await scene.publish(...events(0))
  await ship.update(below(1))
  expect((await sendMissed(scene, { subscriber: 'orders/ship/other' })).redriven).toBe(1)
  expect((await sendMissed(scene)).redriven).toBe(1)
  expect(scene.requests.map(({ path }) => path)).toEqual(['/other', '/hook'])
  await scene.classic.disableRule({ Name: 'ship', EventBusName: 'orders' })
  await expect(sendMissed(scene)).rejects.toThrow('disabled')
})

test('nothing is sent twice after a longer retention meets truncated records, or after a restart', async () => {
  const scene = await startCorrected()
  await scene.clock.advance(40 * HOUR)
  await scene.publish(...events(-1, 4))
  await scene.clock.advance(20 * HOUR)
  expect((await scene.eventsOf('StreamCut')).map(({ stream }) => stream)).toContain(`deliveries-${scene.busId}`)
  await scene.v2.updateEventBus({ EventBusArn: scene.EventBusArn, StorageConfiguration: { RetentionPeriodInDays: 30 } })
  await scene.ship.update(below(5))
  expect(await sendMissed(scene)).toMatchObject({ redriven: 1, missed: { scanned: 2 } })
  await scene.restart()
  expect((await sendMissed(scene)).redriven).toBe(0)
  expect(received(scene)).toEqual([0, -1, 4])
  await expectLawful(scene)
})

test('what waits for a stopped subscriber outlives the retention of its events', async () => {
  const scene = await startCorrected({ retentionDays: null })
  await scene.ship.update({ State: 'STOPPED' })
  await scene.clock.advance(DAY - HOUR)
  expect(await sendMissed(scene)).toMatchObject({ redriven: 2, stopped: true })
  await scene.clock.advance(4 * HOUR)
  await scene.ship.update({ State: 'RUNNING' })
  await scene.clock.advance(SECOND)
  expect(received(scene)).toEqual([0, 1, 2])
  await expectLawful(scene)
})

test('a change that has yet to take effect is pointed out', async () => {
  const scene = await startCorrected({ settings: { propagationDelayMs: 5000 } })
  await scene.publish(...events(1.5))
  expect(await sendMissed(scene)).toMatchObject({ redriven: 3, missed: { isChangePending: true } })
  await scene.clock.advance(MINUTE)
  expect(received(scene).sort()).toEqual([0, 1, 1.5, 2])
  await expectLawful(scene)
})

test('more than a page is recorded a page at a time, and ids and times narrow the choice', async () => {
  const scene = await startScene()
  const ship = await scene.subscribe({ Name: 'ship', State: 'STOPPED', ...below(0) })
  const [{ EventId }] = await scene.publish({ n: 0 })
  await scene.clock.advance(HOUR)
  for (const batch of numbers(21)) await scene.put(...events(...numbers(100, 100 * batch)))
  await ship.update(below(1e6))
  expect((await sendMissed(scene, { since: '30m', dryRun: true })).selected).toBe(2100)
  expect((await sendMissed(scene, { ids: [EventId] })).redriven).toBe(1)
  expect((await sendMissed(scene)).redriven).toBe(2100)
  expect((await sendMissed(scene)).redriven).toBe(0)
  expect(await scene.eventsOf('DeliveriesRedriven')).toHaveLength(3)
  await expect(sendMissed(scene, { ends: ['dropped'] })).rejects.toThrow('no end or error code')
})
