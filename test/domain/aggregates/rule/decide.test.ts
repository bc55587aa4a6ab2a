import { expect, test } from 'vitest'
import { arnOf, QUEUE_ARN } from '../../../../infrastructure/testing/given/defaults.js'
import { givenRule as given } from '../../../../infrastructure/testing/given/index.js'
import { accepted, refused } from '../bus/given.js'

const arn = arnOf('events', 'rule/ship')
const EventPattern = '{"source":["shop"]}'
const rule = given({ PutRule: { EventPattern } })

const queue = (Id, members = {}) => ({ Id, Arn: QUEUE_ARN, ...members })
const put = (...Targets) => ({ PutTargets: { Targets } })
const typesOf = (decision) => decision.right.map(({ type }) => type)

test('a new rule is enabled, and its ARN names any bus but the default one', () => {
  expect(rule.events).toMatchObject([{ type: 'RuleCreated', arn, state: 'ENABLED', pattern: EventPattern }])
  expect(given({ PutRule: { EventPattern, EventBusName: 'orders' } }).describe()).toMatchObject({
    Arn: arnOf('events', 'rule/orders/ship'),
    EventBusName: 'orders',
  })
})

test.each([
  [{ EventPattern: '' }, 'Validation', 'EventPattern or ScheduleExpression must be specified'],
  [{ EventPattern: '{"a":1}' }, 'InvalidEventPattern', 'Event pattern is not valid'],
  [{ ScheduleExpression: 'rate(1 day)', EventBusName: 'orders' }, 'Validation', 'only on the default event bus'],
  [{ EventPattern, Tags: [{ Key: 'aws:a', Value: '' }] }, 'Validation', 'system tags'],
])('PutRule refuses %j', (PutRule, code, cause) => {
  expect(given().when({ PutRule })).toMatchObject(refused(code, cause))
})

test('PutRule replaces all but the targets and the tags', () => {
  const Tags = [{ Key: 'team', Value: 'shop' }]
  const before = given({ PutRule: { EventPattern, State: 'DISABLED', Description: 'Ships', Tags } }, put(queue('a')))
  const PutRule = { ScheduleExpression: 'rate(1 day)', Tags: [] }
  expect(before.when({ PutRule })).toEqual(
    accepted(
      { type: 'RuleUpdateAccepted', arn, supplied: ['ScheduleExpression', 'Tags'] },
      { type: 'RulePatternChanged', arn },
      { type: 'RuleScheduleChanged', arn, schedule: 'rate(1 day)' },
      { type: 'RuleStateChanged', arn, state: 'ENABLED' },
      { type: 'RuleDescriptionChanged', arn },
    ),
  )
  expect(before.and({ PutRule }).describe().Targets).toEqual([queue('a')])
  expect(before.and({ PutRule }).state.tags).toEqual({ team: 'shop' })
})

test('a quota counts only against a rule that would add to it', () => {
  const wild = '{"source":[{"wildcard":"s*"}]}'
  const others = [given({ PutRule: { EventPattern: wild } }).state]
  const under = (quotas, EventPattern) => ({ PutRule: { EventPattern }, facts: { quotas, rulesOnBus: () => others } })
  expect(given().when(under({ rulesPerBus: 1 }, EventPattern))).toMatchObject(refused('LimitExceeded'))
  expect(typesOf(rule.when(under({ rulesPerBus: 1 }, EventPattern)))).toEqual(['RuleUpdateAccepted'])
  expect(rule.when(under({ wildcardRulesPerBus: 1 }, wild))).toMatchObject(refused('LimitExceeded'))
  expect(rule.when(under({ rulePatternLength: 5 }, wild))).toEqual(refused('InvalidEventPattern', 'limit of 5'))
})

test('disabling or enabling twice records nothing new', () => {
  expect(rule.when({ EnableRule: {} })).toEqual(accepted())
  expect(rule.when({ DisableRule: {} })).toEqual(accepted({ type: 'RuleStateChanged', arn, state: 'DISABLED' }))
  expect(rule.and({ DisableRule: {} }).when({ DisableRule: {} })).toEqual(accepted())
})

test('a schedule counts from when it was given or enabled, and a repeated PutRule does not move that', () => {
  const PutRule = { ScheduleExpression: 'rate(1 hour)' }
  const repeated = given({ PutRule, at: 1000 }, { PutRule, at: 2000 }, { EnableRule: {} })
  expect(repeated.state.scheduledSinceMs).toBe(1000)
  expect(repeated.and({ DisableRule: {} }, { EnableRule: {}, at: 3000 }).state.scheduledSinceMs).toBe(3000)
})

test('a target that is put again keeps its subscription, unless its ARN changes', () => {
  const withTarget = rule.and(put(queue('a')))
  const [{ subscriptionId }] = withTarget.events.at(-1).targets
  const putOf = (target) => withTarget.when(put(target)).right[0].targets[0]
  expect(putOf(queue('a', { InputPath: '$.detail' }))).toMatchObject({ subscriptionId, isNew: false })
  const moved = putOf(queue('a', { Arn: arnOf('sqs', 'other') }))
  expect(moved).toMatchObject({ isNew: true, replaces: subscriptionId })
  expect(moved.subscriptionId).not.toBe(subscriptionId)
})

test('a rule has at most five targets, and one bad target fails the whole call', () => {
  const full = rule.and(put(...[...'abcde'].map((id) => queue(id))))
  expect(full.when(put(queue('f')))).toMatchObject(refused('LimitExceeded'))
  expect(typesOf(full.when(put(queue('e', { Input: '1' }))))).toEqual(['RuleTargetsPut'])
  expect(rule.when(put(queue('a'), queue('b', { Input: '{' })))).toEqual(refused('Validation', 'target b'))
  expect(rule.when(put(queue('a'), queue('a')))).toEqual(refused('Validation', 'More than one target'))
})

test('a rule is deleted only once its targets are gone, and its name then starts afresh', () => {
  const withTarget = rule.and(put(queue('a')), { TagResource: { Tags: [{ Key: 'team', Value: 'shop' }] } })
  expect(withTarget.when({ DeleteRule: { Force: true } })).toEqual(refused('Validation', 'since it has targets'))
  expect(withTarget.when({ RemoveTargets: { Ids: ['unknown'] } })).toEqual(accepted())
  const deleted = withTarget.and({ RemoveTargets: { Ids: ['a'] } }, { DeleteRule: {} })
  expect(deleted.describe()).toBeUndefined()
  expect(deleted.when(put(queue('a')))).toEqual(refused('ResourceNotFound'))
  expect(deleted.and({ PutRule: { EventPattern } }).state).toEqual(rule.state)
})

test('a caller can only take a managed rule apart, and only by force', () => {
  const facts = { managedBy: 'a.service' }
  const managed = given({ PutRule: { EventPattern }, facts }, { ...put(queue('a')), facts })
  const removal = { RemoveTargets: { Ids: ['a'] } }
  const calls = [{ PutRule: { EventPattern } }, put(queue('b')), { DisableRule: {} }, removal, { DeleteRule: {} }]
  for (const call of [...calls, { UntagResource: { TagKeys: ['a'] } }])
    expect(managed.when(call)).toEqual(refused('ManagedRule', 'managed rule'))
  const forced = managed.and({ RemoveTargets: { Ids: ['a'], Force: true } }).when({ DeleteRule: { Force: true } })
  expect(typesOf(forced)).toEqual(['RuleDeleted'])
})
