import { describe, expect, test } from 'vitest'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { startCluster } from '../cluster/cluster.js'
import { DAY, HOUR, MINUTE, numbers, SECOND, startScene } from '../../support/scene.js'

const Name = 'partner'
const NO_RETRIES = { RetryPolicy: { MaxRetryAttempts: 0 } }

const stateOf = async ({ classic }) => (await classic.describeConnection({ Name })).ConnectionState
const deauthorizationsOf = async (scene) => (await scene.eventsOf('ConnectionAuthorizationFailed')).length

test.each([401, 407])('after one %i the retry reaches the endpoint, and every event arrives', async (status) => {
  const scene = await startScene()
  const subscriber = await scene.subscribe()
  scene.answer = () => (scene.requests.length === 1 ? status : 200)
  await scene.publish(0)
  expect(await stateOf(scene)).toBe('DEAUTHORIZED')
  await scene.restart()
  await scene.publish(...numbers(59, 1))
  await scene.clock.advance(MINUTE)

  expect(subscriber.progress().ends).toEqual({ delivered: 60 })
  const { ConnectionState, StateReason } = await scene.classic.describeConnection({ Name })
  expect([ConnectionState, StateReason]).toEqual(['AUTHORIZED', undefined])
  expect(await scene.eventsOf('ConnectionAuthorized')).toHaveLength(1)
})

test('DeauthorizeConnection stops the retries of refused credentials from being sent', async () => {
  const scene = await startScene()
  await scene.subscribe()
  scene.answer = () => 401
  await scene.publish(1)
  await scene.classic.deauthorizeConnection({ Name })
  scene.answer = () => 200
  await scene.clock.advance(MINUTE)
  expect([scene.requests.length, await stateOf(scene)]).toEqual([1, 'DEAUTHORIZED'])
})

test('a success on one node authorizes what another node saw refused', async () => {
  const cluster = await startCluster(['a', 'b'])
  const buses = [await cluster.bus('one', NO_RETRIES), await cluster.bus('two', NO_RETRIES)]
  await cluster.clock.advance(MINUTE)
  cluster.answer(401, 200)
  for (const { EventBusArn } of buses) {
    await cluster.nodes.a.publish(EventBusArn, 1)
    await cluster.clock.advance(SECOND)
  }
  expect(cluster.sent.map(({ node }) => node).sort()).toEqual(['a', 'b'])
  expect(await cluster.recorded('ConnectionAuthorized')).toHaveLength(1)
})

describe("the connection's stream stays short", () => {
  test('when one destination accepts it and another refuses it, and still shows when both refuse', async () => {
    const scene = await startScene()
    const healthy = await scene.subscribe(NO_RETRIES)
    await scene.subscribe({ ...NO_RETRIES, target: await scene.destination('closed', '/closed') })
    const publishFor = async (count) => {
      for (const n of numbers(count)) {
        await scene.publish(n)
        await scene.clock.advance(10 * SECOND)
      }
    }
    scene.answer = ({ path }) => (path === '/closed' ? 401 : 200)
    await publishFor(60)
    expect(healthy.progress().ends).toEqual({ delivered: 60 })
    expect([await deauthorizationsOf(scene), await stateOf(scene)]).toEqual([3, 'AUTHORIZED'])

    scene.answer = () => 401
    await publishFor(7)
    expect(await stateOf(scene)).toBe('DEAUTHORIZED')
  })

  test('when an endpoint alternates slowly, and a refusal counts at once after two calm days', async () => {
    const scene = await startScene()
    await scene.subscribe(NO_RETRIES)
    scene.answer = () => (scene.requests.length % 2 === 1 ? 401 : 200)
    for (const n of numbers(48)) {
      await scene.publish(n)
      await scene.clock.advance(HOUR / 2)
    }
    expect(await deauthorizationsOf(scene)).toBe(8)

    await scene.clock.advance(2 * DAY)
    scene.answer = () => 200
    await scene.publish(48)
    scene.answer = () => 401
    await scene.publish(49)
    expect(await stateOf(scene)).toBe('DEAUTHORIZED')
  })
})

test.each([
  ['refused', {}, true],
  ['refused finally', { stopWhenDeauthorized: true }, false],
  ['erased', {}, false],
])(
  'the investigations and the log say whether attempts go on with credentials that were %s',
  async (how, settings, goOn) => {
    const scene = await startScene({ settings })
    const { inspector } = scene
    await scene.subscribe({ Name: 'billing' })
    scene.answer = () => 401
    if (how === 'erased') await scene.classic.deauthorizeConnection({ Name })
    const [{ EventId }] = await scene.publish(1)

    const shown = await inspector.show({ resource: 'billing' })
    const [explained] = (await inspector.explain({ event: EventId })).subscribers
    const [{ health }] = (await inspector.overview({})).subscribers
    const said = [
      shown.obstacles[0].message,
      (await inspector.show({ resource: Name })).notes[0],
      explained.waits[0].text,
      scene.logged.find(({ level }) => level === 'warn').message,
    ]
    for (const text of said) expect(text).toMatch(goOn ? /attempts go on/i : /until .* credentials/)
    expect(shown.obstacles.map(({ code, attemptsContinue = false }) => [code, attemptsContinue])).toEqual([
      ['deauthorized', goOn],
    ])
    expect(shown.summary.includes('cannot deliver')).toBe(!goOn)
    expect(health).toBe(goOn ? 'retrying' : 'blocked')
    const { summary } = (await collect(inspector.history({ resource: Name }))).at(-1)
    expect(summary.includes('kept its credentials')).toBe(goOn)
  },
)
