import { expect, test } from 'vitest'
import { nextRuleCommand } from '../../../../domain/aggregates/archive/managed-rule.js'
import { arnOf, DEFAULT_BUS_ARN } from '../../../../infrastructure/testing/given/defaults.js'
import { givenArchive as given, givenRule } from '../../../../infrastructure/testing/given/index.js'
import { accepted, refused } from '../bus/given.js'

const EventPattern = '{"source":["shop"]}'
const archive = given({ CreateArchive: { EventPattern, RetentionDays: 30 } })
const own = { id: archive.state.id, arn: arnOf('events', 'archive/history') }

test('a name is taken until its archive is deleted', () => {
  expect(archive.describe()).toMatchObject({ ArchiveArn: own.arn, EventSourceArn: DEFAULT_BUS_ARN, State: 'ENABLED' })
  expect(archive.when({ CreateArchive: {} })).toEqual(refused('ResourceAlreadyExists', 'Archive history already'))
  const deleted = archive.and({ DeleteArchive: {} })
  expect(deleted.when({ DeleteArchive: {} })).toEqual(refused('ResourceNotFound', 'Archive history does not exist.'))
  expect(deleted.and({ CreateArchive: {} }).describe().EventPattern).toBeUndefined()
})

test.each([
  [{ CreateArchive: { EventPattern: '{"a":1}' } }, 'InvalidEventPattern'],
  [{ CreateArchive: { RetentionDays: -1 } }, 'Validation'],
  [{ CreateArchive: {}, facts: { ruleNameIsTaken: true } }, 'ResourceAlreadyExists'],
  [{ CreateArchive: {}, facts: { busIsFull: true } }, 'LimitExceeded'],
  [{ UpdateArchive: {} }, 'Validation'],
  [{ UpdateArchive: { RetentionDays: 1 } }, 'ResourceNotFound'],
])('with no archive, %j is refused', (step, code) => {
  expect(given().when(step)).toMatchObject(refused(code))
})

test('an update records only what it changes, and an empty pattern is none', () => {
  expect(archive.when({ UpdateArchive: { EventPattern, RetentionDays: 0 } })).toEqual(
    accepted(
      { type: 'ArchiveUpdateAccepted', ...own, supplied: ['EventPattern', 'RetentionDays'] },
      { type: 'ArchiveRetentionChanged', ...own, retentionDays: 0 },
    ),
  )
  expect(archive.and({ UpdateArchive: { EventPattern: '' } }).describe()).toMatchObject({
    EventPattern: undefined,
    RetentionDays: 30,
  })
})

/** Gives the managed rule every command that the archive asks for. */
const aligned = ({ state }, rule) => {
  const hasExisted = (id) => JSON.stringify(rule.events).includes(id)
  const command = nextRuleCommand(state, rule.state, hasExisted)
  return command ? aligned({ state }, rule.and(...rule.when(command).right)) : rule
}

test('the managed rule follows the archive, and stays away once it is removed by force', () => {
  const rule = aligned(archive, givenRule())
  expect(rule.describe()).toMatchObject({
    Name: 'Events-Archive-history',
    EventPattern: '{"source":["shop"],"replay-name":[{"exists":false}]}',
    Targets: [{ Id: 'Events-Archive-history' }],
  })
  const widened = archive.and({ UpdateArchive: { EventPattern: '' } })
  expect(aligned(widened, rule).describe().EventPattern).toBe('{"replay-name":[{"exists":false}]}')
  expect(aligned(archive.and({ DeleteArchive: {} }), rule).describe()).toBeUndefined()
  const stripped = rule.and({ RemoveTargets: { Ids: ['Events-Archive-history'], Force: true } })
  expect(aligned(archive, stripped).describe().Targets).toEqual([])
})
