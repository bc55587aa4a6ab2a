import { expect, test } from 'vitest'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { createSubscribers } from '../../../projections/resources/subscribers.js'
import { HOME } from '../../domain/aggregates/bus/given.js'
import { BUS, create, refused, START_MS } from '../../domain/aggregates/subscriber/given.js'

const STRANGER = { ...HOME, account: '111111111111' }

const created = (id, Name, busId = BUS.id) => [
  id,
  create({ Name, ClientToken: id }, { id, bus: { ...BUS, id: busId } }).right[0],
]
const revoked = (id) => [id, { type: 'SubscriberRevoked' }]
const deleted = (id) => [id, { type: 'SubscriberDeleted' }]

/** Each domain event goes to a new projection on the same tables, so nothing can be kept outside them. */
const project = (...history) => {
  const tables = createMemoryTables()
  const applied = []
  const onChanged = (_, subscriber) => applied.push(subscriber)
  for (const [id, event] of history)
    createSubscribers(tables, onChanged).on.subscriber({ stream: streams.subscriber(id), event, timeMs: START_MS })
  return { subscribers: createSubscribers(tables), tables, applied }
}

const idsIn = (page) => page.right.rows.map(({ id }) => id)

test('a subscriber is found only by its whole ARN, in its own account and region', () => {
  const {
    subscribers,
    applied: [{ arn }],
  } = project(created('s1', 'a'))
  expect(subscribers.byArn(arn, HOME).right.id).toBe('s1')
  expect(subscribers.byArn(arn, STRANGER)).toEqual(refused('AccessDenied'))
  expect(subscribers.byArn(arn, { ...HOME, region: 'eu-west-1' })).toEqual(
    refused('ResourceNotFound', `Subscriber not found: ${arn}`),
  )
  expect(subscribers.byArn(arn.replace('/a/', '/b/'), HOME)).toEqual(refused('ResourceNotFound'))
})

test('a name belongs to one account on one bus', () => {
  const { subscribers } = project(created('s1', 'ab'))
  expect(subscribers.byName(BUS.id, HOME.account, 'ab').id).toBe('s1')
  expect(subscribers.byName(BUS.id, HOME.account, 'a')).toBeUndefined()
  expect(subscribers.byName(BUS.id, STRANGER.account, 'ab')).toBeUndefined()
  expect(subscribers.byName('other', HOME.account, 'ab')).toBeUndefined()
})

test('lists are in order of name and then of id', () => {
  const { subscribers } = project(
    created('s1', 'a-b'),
    created('s3', 'a'),
    created('s2', 'a', 'other'),
    created('s0', 'b'),
  )
  expect(idsIn(subscribers.listOwnedBy(HOME, {}))).toEqual(['s2', 's3', 's1', 's0'])
  expect(idsIn(subscribers.listOn(BUS, HOME, { NamePrefix: 'a' }))).toEqual(['s3', 's1'])
  expect(idsIn(subscribers.listOwnedBy(STRANGER, {}))).toEqual([])
})

test('a revoked subscriber counts towards the quota but does not hold up its bus', () => {
  const history = [created('s1', 'a'), created('s2', 'b'), revoked('s1'), deleted('s1'), deleted('s2')]
  const counts = history
    .map((_, index) => project(...history.slice(0, index + 1)).subscribers)
    .map((each) => [each.countOn(BUS.id), each.unrevokedCountOn(BUS.id)])
  expect(counts).toEqual([
    [1, 1],
    [2, 2],
    [2, 1],
    [1, 1],
    [0, 0],
  ])
})

test('a deleted subscriber is handed back once, and leaves nothing behind', () => {
  const { applied, tables } = project(created('s1', 'a'), deleted('s1'))
  expect(applied[1]).toMatchObject({ id: 's1', deleted: true })
  expect(tables.dump()).toEqual({})
})
