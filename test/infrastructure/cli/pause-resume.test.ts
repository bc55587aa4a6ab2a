import { expect, test } from 'vitest'
import { iso } from '../../../projections/queries/context/time.js'
import { MINUTE, numbers, SECOND } from '../../support/scene.js'
import { startCommands } from './commands.js'

const stopped = async (members = {}, options = {}) => {
  const bus = await startCommands(options)
  await bus.publish(...numbers(10))
  await bus.clock.advance(SECOND)
  const web = await bus.subscribe({ Name: 'web', State: 'STOPPED', ...members })
  await bus.publish(...numbers(5))
  return { bus, web }
}

test('resume counts what was waiting, and says that a replay also has its history', async () => {
  const { bus } = await stopped({
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'HORIZON' },
  })
  expect((await bus.ledgerbus('resume', 'web')).stdout).toBe(
    'Resumed orders/web, with 5 waiting events and the history that it has yet to replay.\n',
  )
  await bus.settle()
  expect(bus.requests).toHaveLength(15)
})

test('a resume that comes second says who resumed first, and that the backlog was skipped', async () => {
  const { bus, web } = await stopped()
  await web.update({ State: 'RUNNING', ResumePosition: 'LATEST' })
  expect((await bus.ledgerbus('resume', 'web')).stdout).toMatch(
    /^orders\/web was already running. It was resumed by tester.* at \S+, skipping its backlog.\n$/,
  )
  expect(await bus.json('resume', 'web', '--latest')).toMatchObject({ state: 'RUNNING', changed: false })
})

test('under a propagation delay, pause and resume say when they take effect', async () => {
  const { bus } = await stopped({}, { settings: { propagationDelayMs: MINUTE } })
  const due = () => iso(bus.clock.nowMs() + MINUTE)
  expect((await bus.ledgerbus('resume', 'web')).stdout).toBe(
    `Resumed orders/web, with 5 waiting events. That takes effect at ${due()}, after the propagation delay, and until then nothing is sent.\n`,
  )
  await bus.clock.advance(MINUTE)
  expect((await bus.ledgerbus('pause', 'web')).stdout).toMatch(/^Paused orders\/web. That .* events are still sent.\n/)
  expect(await bus.json('pause', 'web')).toMatchObject({ changed: false, takesEffectAt: due() })
  await bus.publish({})
  expect(bus.requests).toHaveLength(6)
  await bus.clock.advance(MINUTE)
  expect(await bus.json('pause', 'web')).not.toHaveProperty('takesEffectAt')
})

test.each([
  ['LAST_PROCESSED', 0, 'with'],
  ['LATEST', 0, 'skipping'],
  ['LATEST', MINUTE, 'skipping'],
])(
  'the outcome of a resume at %s, delayed %i ms, keeps its count',
  async (ResumePosition, propagationDelayMs, verb) => {
    const { bus, web } = await stopped({}, { settings: { propagationDelayMs } })
    const { requestId } = (await web.update({ State: 'RUNNING', ResumePosition })).$metadata
    const summary = async () => (await bus.inspector.outcome({ subscriber: 'web', requestId })).summary
    await bus.publish(...numbers(3))
    expect(await summary()).toContain(`${verb} 5 waiting events.`)
    await bus.clock.advance(MINUTE)
    await web.update({ State: 'STOPPED' })
    await bus.publish(...numbers(2))
    expect(await summary()).toMatch(new RegExp(`${verb} 5 waiting events. Since then it was paused by tester`))
    await expect(bus.inspector.outcome({ subscriber: 'web', requestId: 'other' })).rejects.toThrow(/recorded nothing/)
  },
)
