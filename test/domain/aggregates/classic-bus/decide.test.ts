import { expect, test } from 'vitest'
import { arnOf, BUS_ID as id } from '../../../../infrastructure/testing/given/defaults.js'
import { givenClassicBus as given } from '../../../../infrastructure/testing/given/index.js'
import { accepted, HOME, refused } from '../bus/given.js'

const arn = arnOf('events', 'event-bus/orders')
const bus = given({ CreateEventBus: { Description: 'Orders' } })

const allow = (StatementId, Principal = '111111111111') => ({
  PutPermission: { StatementId, Principal, Action: 'events:PutEvents' },
})
const statementsOf = (scenario) => JSON.parse(scenario.describe().Policy).Statement

test('a name is taken until its bus is deleted, and the new bus inherits nothing', () => {
  expect(bus.when({ CreateEventBus: {} })).toEqual(refused('ResourceAlreadyExists', 'Event bus orders already exists.'))
  expect(bus.and(allow('a'), { DeleteEventBus: {} }).when({ CreateEventBus: {} })).toEqual(
    accepted({ type: 'ClassicBusCreated', arn, id, settings: {}, tags: {}, retentionDays: 7 }),
  )
})

test.each([
  [{ Name: 'default' }, 'ResourceAlreadyExists', 'already exists'],
  [{ Name: 'aws.orders' }, 'Validation', "starting with 'aws.'"],
  [{ Name: 'a/b' }, 'Validation', "must not contain '/'"],
  [{ EventSourceName: 'partner' }, 'Validation', 'no partner buses'],
  [{ LogConfig: { Level: 'INFO' } }, 'Validation', 'IncludeDetail is required'],
  [{ DeadLetterConfig: { Arn: arnOf('sns', 'dead') } }, 'Validation', 'sns is not supported'],
])('CreateEventBus refuses %j', (CreateEventBus, code, cause) => {
  expect(given().when({ CreateEventBus })).toEqual(refused(code, cause))
})

test('the quota of buses applies when it is set', () => {
  const create = (busesOwned) =>
    given().when({ CreateEventBus: {}, facts: { quotas: { classicBuses: 2 }, busesOwned } })
  expect(create(1).right).toHaveLength(1)
  expect(create(2)).toMatchObject(refused('LimitExceeded'))
})

test('an update keeps the members that it omits', () => {
  expect(bus.and({ UpdateEventBus: { KmsKeyIdentifier: 'key' }, at: '2027-03-01' }).describe()).toMatchObject({
    Description: 'Orders',
    KmsKeyIdentifier: 'key',
    CreationTime: new Date('2027-02-01'),
    LastModifiedTime: new Date('2027-03-01'),
  })
})

test('a bus that has rules cannot be deleted', () => {
  expect(bus.when({ DeleteEventBus: {}, facts: { hasRules: true } })).toEqual(refused('Validation', 'it has rules'))
  expect(bus.when({ DeleteEventBus: {} })).toEqual(accepted({ type: 'ClassicBusDeleted', arn, id }))
})

test('the default bus is recorded once, and never deleted', () => {
  const record = { type: 'RecordDefault', home: HOME, id, retentionDays: 7 }
  const recorded = given(...given().when(record).right)
  expect(recorded.when(record)).toEqual(accepted())
  expect(recorded.when({ DeleteEventBus: {} })).toEqual(refused('Validation', 'Cannot delete event bus default.'))
})

test('a statement is appended, or replaces the one with its id', () => {
  expect(statementsOf(bus.and(allow('a'), allow('b'), allow('a', '*')))).toMatchObject([
    { Sid: 'a', Principal: '*', Resource: arn },
    { Sid: 'b', Principal: { AWS: 'arn:aws:iam::111111111111:root' } },
  ])
  expect(bus.and(allow('a')).when(allow('a'))).toEqual(accepted())
})

test('a whole policy replaces every statement, and cannot come with one', () => {
  const { Policy } = bus.and(allow('b')).describe()
  expect(statementsOf(bus.and(allow('a'), { PutPermission: { Policy } }))).toMatchObject([{ Sid: 'b' }])
  expect(bus.when({ PutPermission: { Policy, StatementId: 'a' } })).toEqual(refused('Validation', 'cannot be given'))
  const facts = { quotas: { classicPolicyLength: 10 } }
  expect(bus.when({ PutPermission: { Policy }, facts })).toEqual(refused('PolicyLengthExceeded'))
})

test('removing the last statement removes the policy', () => {
  const removal = { RemovePermission: { StatementId: 'a' } }
  expect(statementsOf(bus.and(allow('a'), allow('b'), removal))).toMatchObject([{ Sid: 'b' }])
  expect(bus.and(allow('a')).when(removal)).toEqual(accepted({ type: 'ClassicBusPolicyDeleted', arn }))
  expect(bus.when(removal)).toEqual(refused('ResourceNotFound', 'Statement with the provided id does not exist.'))
  expect(bus.when({ RemovePermission: { RemoveAllPermissions: true } })).toEqual(accepted())
})

test('a bus has at most 50 tags', () => {
  const tag = (...keys) => ({ TagResource: { Tags: keys.map((Key) => ({ Key, Value: '' })) } })
  const full = bus.and(tag(...Array.from({ length: 50 }, (_, n) => `k${n}`)))
  expect(full.when(tag('more'))).toEqual(refused('Validation', 'maximum number of tags'))
  expect(full.and({ UntagResource: { TagKeys: ['k0'] } }).when(tag('more'))).toEqual(
    accepted({ type: 'ClassicBusTagged', arn, tags: { more: '' } }),
  )
})
