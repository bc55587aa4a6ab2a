import { expect, test } from 'vitest'
import { arnOf, DEFAULT_BUS_ARN } from '../../../../infrastructure/testing/given/defaults.js'
import { givenArchive, givenReplay as given } from '../../../../infrastructure/testing/given/index.js'
import { accepted, refused } from '../bus/given.js'

const starting = given({ StartReplay: {} })
const own = { id: starting.state.id, arn: arnOf('events', 'replay/again') }
const after = (scenario, command) => scenario.and(...scenario.when(command).right)
const running = after(starting, { type: 'Run' })

const source = { archive: givenArchive({ CreateArchive: {} }).state, nextSequence: 300 }

test('a replay covers what its bus had received when it was asked for', () => {
  const window = { EventStartTime: new Date(1000), EventEndTime: new Date(2000) }
  expect(given().when({ StartReplay: window, facts: { source } }).right).toMatchObject([
    { type: 'ReplayRequested', ...own, startMs: 1000, endMs: 2000, beforeSequence: 300 },
  ])
})

test.each([
  [{ EventStartTime: new Date(1000), EventEndTime: new Date(1000) }, {}, 'must be before EventEndTime'],
  [{ EventSourceArn: 'history' }, {}, 'not in correct format'],
  [{}, { source: undefined }, 'Archive history does not exist.'],
  [{ Destination: { Arn: arnOf('events', 'event-bus/other') } }, { source }, 'Cross event bus replay'],
  [{ Destination: { Arn: DEFAULT_BUS_ARN, FilterArns: [arnOf('events', 'rule/other/a')] } }, {}, 'Rule must be on'],
])('StartReplay refuses %j', (StartReplay, facts, cause) => {
  expect(given().when({ StartReplay, facts })).toEqual(refused('Validation', cause))
})

test('ten replays can be active, and a name is never free again', () => {
  expect(given().when({ StartReplay: {}, facts: { active: 9 } }).right).toHaveLength(1)
  expect(given().when({ StartReplay: {}, facts: { active: 10 } })).toMatchObject(refused('LimitExceeded'))
  expect(after(running, { type: 'End' }).when({ StartReplay: {} })).toEqual(refused('ResourceAlreadyExists'))
})

test('a replay starts once and ends once', () => {
  expect([starting.describe().State, running.describe().State]).toEqual(['STARTING', 'RUNNING'])
  expect(running.when({ type: 'Run' })).toEqual(accepted())
  expect(running.when({ type: 'End' })).toEqual(accepted({ type: 'ReplayCompleted', ...own }))
  const failed = after(running, { type: 'End', failure: 'It is gone.' })
  expect(failed.describe()).toMatchObject({ State: 'FAILED', StateReason: 'It is gone.' })
  expect(failed.when({ type: 'End' })).toEqual(accepted())
})

test('a cancellation wins over any other end, and is refused once there is one', () => {
  const cancelling = starting.and({ CancelReplay: {} })
  expect(cancelling.when({ type: 'Run' })).toEqual(accepted())
  expect(cancelling.when({ type: 'End', failure: 'It is gone.' })).toEqual(
    accepted({ type: 'ReplayCancelled', ...own }),
  )
  for (const scenario of [cancelling, after(running, { type: 'End' })])
    expect(scenario.when({ CancelReplay: {} })).toEqual(refused('IllegalStatus', 'not in a valid state'))
  expect(given().when({ CancelReplay: {} })).toEqual(refused('ResourceNotFound', 'Replay again does not exist.'))
})
