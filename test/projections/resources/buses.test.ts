import { expect, test } from 'vitest'
import { resourceArn } from '../../../domain/aws/arn.js'
import { createMemoryTables } from '../../../infrastructure/storage/tables/memory-tables.js'
import { createBuses } from '../../../projections/resources/buses.js'
import { BUS_CREATED, HOME, refused, START_MS } from '../../domain/aggregates/bus/given.js'

const ELSEWHERE = { ...HOME, region: 'eu-west-1' }
const STRANGER = { ...HOME, account: '111111111111' }

const created = (name, id, { home = HOME, token } = {}) => ({
  ...BUS_CREATED,
  id,
  name,
  arn: resourceArn(home, 'event-busv2', name, id),
  clientToken: token && { token, digest: id },
})

/** Each domain event goes to a new projection on the same tables, so nothing can be kept outside them. */
const project = (...events) => {
  const tables = createMemoryTables()
  for (const event of events) createBuses(tables).on.bus({ event, timeMs: START_MS })
  return { buses: createBuses(tables), tables }
}

test('a bus is found only by its whole ARN, in its own account and region', () => {
  const event = created('orders', 'b1')
  const { buses } = project(event)
  expect(buses.byArn(event.arn, HOME).right).toMatchObject({ id: 'b1', state: 'CREATING' })
  expect(buses.byArn(event.arn, ELSEWHERE)).toEqual(refused('ResourceNotFound', 'Event bus not found: orders'))
  expect(buses.byArn(event.arn, STRANGER)).toEqual(refused('AccessDenied'))
  expect(buses.byArn(event.arn.replace('orders', 'other'), HOME)).toEqual(refused('ResourceNotFound'))
})

test('names, counts, tokens and lists are kept per account and region', () => {
  const { buses } = project(
    created('b', 'b1', { token: 't' }),
    created('a', 'b2'),
    created('b', 'b3', { home: ELSEWHERE }),
  )
  const ids = (request, home) => buses.list(request, home).right.rows.map(({ id }) => id)
  expect(
    [HOME, ELSEWHERE, STRANGER].map((home) => [
      buses.byName(home, 'b')?.id,
      buses.countIn(home),
      buses.createdWith(home, 't')?.id,
      ids({}, home),
    ]),
  ).toEqual([
    ['b1', 2, 'b1', ['b2', 'b1']],
    ['b3', 1, undefined, ['b3']],
    [undefined, 0, undefined, []],
  ])
  expect(ids({ EventBusAccountId: STRANGER.account }, HOME)).toEqual([])
})

test('a token remembers its bus as created', () => {
  const { buses } = project(created('a', 'b1', { token: 't' }), {
    type: 'BusRetentionChanged',
    id: 'b1',
    retentionDays: 9,
  })
  expect([buses.createdWith(HOME, 't').retentionDays, buses.byId('b1').retentionDays]).toEqual([1, 9])
})

test('deleting a bus does not forget a token that has since made another', () => {
  const { buses } = project(created('a', 'b1', { token: 't' }), created('b', 'b2', { token: 't' }), {
    type: 'BusDeleted',
    id: 'b1',
  })
  expect(buses.createdWith(HOME, 't').id).toBe('b2')
})

test('a deleted bus leaves nothing behind', () => {
  expect(project(created('a', 'b1', { token: 't' }), { type: 'BusDeleted', id: 'b1' }).tables.dump()).toEqual({})
})
