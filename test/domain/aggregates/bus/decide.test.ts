import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { CLAIM_LAPSES_AFTER_MS, holdsClaim } from '../../../../domain/aggregates/bus/claim.js'
import { decide } from '../../../../domain/aggregates/bus/decide.js'
import { BusChange } from '../../../../domain/aggregates/bus/events.js'
import { accepts, acceptsPublishing } from '../../../../domain/aggregates/bus/state.js'
import {
  accepted,
  BUS_ACTIVATED,
  BUS_ARN,
  BUS_CREATED,
  BUS_ID as id,
  busAfter,
  given,
  HOME,
  HOUR_MS,
  refused,
  START_MS,
} from './given.js'

const ACTIVE = [BUS_CREATED, BUS_ACTIVATED]
const DELETING = [...ACTIVE, { type: 'BusDeletionStarted', id }]
const CLAIMED = [...ACTIVE, { type: 'BusClaimed', id, subscriberId: 's1', purpose: 'create' }]

const create = (request = {}, facts = {}) => ({
  type: 'Create',
  request: { Name: 'orders', ...request },
  id,
  home: HOME,
  nowMs: START_MS,
  quotas: {},
  busesOwned: 0,
  ...facts,
})
const update = (request) => ({ type: 'Update', request: { EventBusArn: BUS_ARN, ...request } })
const remove = (facts = {}) => ({ type: 'Delete', nowMs: START_MS, unrevokedSubscribers: 0, ...facts })
const finish = (facts = {}) => ({
  type: 'FinishTransition',
  nowMs: START_MS + 10,
  transitionMs: 10,
  unrevokedSubscribers: 0,
  ...facts,
})
const claim = (nowMs = START_MS) => ({ type: 'Claim', subscriberId: 's2', purpose: 'delete', nowMs })
const tags = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`key${index}`, '']))

describe('creating', () => {
  test('needs only a name, and keeps bus events for a day', () => {
    expect(given().when(create())).toEqual(accepted(BUS_CREATED))
  })

  test('records what was supplied', () => {
    const request = {
      Description: 'All orders',
      StorageConfiguration: { RetentionPeriodInDays: 7 },
      EncryptionConfiguration: { KmsKeyIdentifier: 'alias/a' },
      Tags: { team: 'a' },
    }
    expect(given().when(create(request))).toEqual(
      accepted({
        ...BUS_CREATED,
        description: 'All orders',
        retentionDays: 7,
        keepsUndelivered: false,
        kmsKey: 'alias/a',
        tags: { team: 'a' },
      }),
    )
  })

  test.each([
    [{ RetentionPeriodInDays: 1 }, false],
    [{ RetentionPeriodInDays: 7, KeepUndelivered: true }, true],
    [{ KeepUndelivered: false }, false],
  ])('with %j, whether undelivered events outlive the period is %s', (StorageConfiguration, keepsUndelivered) => {
    expect(given().when(create({ StorageConfiguration })).right).toMatchObject([{ keepsUndelivered }])
  })

  test.each([
    [1, true],
    [7, false],
  ])('a bus that 0.1.0 gave %i days keeps undelivered events: %s', (retentionDays, keepsUndelivered) => {
    const created = { ...BUS_CREATED, retentionDays, keepsUndelivered: undefined }
    expect(given(created).state).toMatchObject({ keepsUndelivered })
  })

  test('a name is taken until its bus is gone', () => {
    expect(given(...DELETING).when(create())).toEqual(refused('ResourceAlreadyExists'))
    expect(given(...DELETING, { type: 'BusDeleted', id }).when(create())).toEqual(accepted(BUS_CREATED))
  })

  test('the quota is checked after the name', () => {
    const full = { quotas: { buses: 5 }, busesOwned: 5 }
    expect(given().when(create({}, { ...full, busesOwned: 4 }))).toEqual(accepted(BUS_CREATED))
    expect(given().when(create({}, full))).toEqual(refused('LimitExceeded', '5 event buses'))
    expect(given(...ACTIVE).when(create({}, full))).toEqual(refused('ResourceAlreadyExists'))
  })
})

describe('a client token', () => {
  const request = { ClientToken: 't', Tags: { a: '1', b: '2' } }
  const [created] = given().when(create(request)).right
  const again = (changed, ageMs = 0) =>
    given(created).when(
      create({ ...request, ...changed }, { createdWithToken: busAfter(created), nowMs: START_MS + ageMs }),
    )

  test('repeats without a second bus, whatever the order of the tags', () => {
    expect(again({ Tags: { b: '2', a: '1' } })).toEqual(accepted())
  })

  test('is refused with other parameters, before the name is looked at', () => {
    expect(again({ Description: 'other' })).toEqual(refused('IdempotentParameterMismatch'))
  })

  test('is forgotten after 8 hours', () => {
    expect(again({}, 8 * HOUR_MS - 1)).toEqual(accepted())
    expect(again({}, 8 * HOUR_MS)).toEqual(refused('ResourceAlreadyExists'))
  })
})

describe('updating', () => {
  const configured = given({ ...BUS_CREATED, description: 'old', retentionDays: 7, kmsKey: 'alias/a' }, BUS_ACTIVATED)

  test.each([
    [{}, [], []],
    [{ Description: 'old' }, ['Description'], []],
    [{ Description: '' }, ['Description'], [{ type: 'BusDescriptionChanged', id }]],
    [
      { StorageConfiguration: {} },
      ['StorageConfiguration'],
      [{ type: 'BusRetentionChanged', id, retentionDays: 1, keepsUndelivered: true }],
    ],
    [{ EncryptionConfiguration: {} }, ['EncryptionConfiguration'], [{ type: 'BusEncryptionChanged', id }]],
    [{ EncryptionConfiguration: { KmsKeyIdentifier: 'alias/a' } }, ['EncryptionConfiguration.KmsKeyIdentifier'], []],
  ])('%j changes only what it names', (request, supplied, changes) => {
    expect(configured.when(update(request))).toEqual(accepted({ type: 'BusUpdateAccepted', id, supplied }, ...changes))
  })

  test('only an encryption change passes through UPDATING', () => {
    const stateAfter = (request) => busAfter(...ACTIVE, ...given(...ACTIVE).when(update(request)).right).state
    expect(stateAfter({ Description: 'new', StorageConfiguration: { RetentionPeriodInDays: 2 } })).toBe('ACTIVE')
    expect(stateAfter({ EncryptionConfiguration: { KmsKeyIdentifier: 'alias/b' } })).toBe('UPDATING')
  })
})

test.each([
  ['CREATING', false, false, false],
  ['DELETING', false, false, false],
  ['ACTIVE', true, true, true],
  ['UPDATE_FAILED', true, true, true],
  ['UPDATING', true, false, false],
  ['CREATE_FAILED', false, false, true],
  ['DELETE_FAILED', false, false, true],
])('%s allows use: %s, update: %s, delete: %s', (state, use, updating, deleting) => {
  const bus = { ...busAfter(...ACTIVE), state }
  const outcomes = [
    acceptsPublishing(bus),
    accepts(bus, 'CreateSubscriber'),
    accepts(bus, 'UpdateSubscriber'),
    decide(update({}), bus),
    decide(remove(), bus),
  ]
  expect(outcomes.map((outcome) => E.isRight(outcome) || outcome.left.code)).toEqual(
    [use, use, use, updating, deleting].map((allowed) => allowed || 'InvalidState'),
  )
})

describe('deleting', () => {
  test('waits for every subscriber to be deleted or revoked', () => {
    expect(given(...ACTIVE).when(remove({ unrevokedSubscribers: 1 }))).toEqual(refused('ResourceInUse', 'subscribers'))
    expect(given(...ACTIVE).when(remove())).toEqual(accepted({ type: 'BusDeletionStarted', id }))
  })

  test('cannot overlap the creation of a subscriber', () => {
    expect(given(...CLAIMED).when(remove())).toEqual(refused('ConcurrentModification'))
  })

  test('fails with a reason if a subscriber appeared meanwhile, and can be repeated', () => {
    const failed = [...DELETING, ...given(...DELETING).when(finish({ unrevokedSubscribers: 1 })).right]
    expect(busAfter(...failed)).toMatchObject({
      state: 'DELETE_FAILED',
      stateReason: expect.stringContaining('not revoked'),
    })
    expect(busAfter(...failed, ...given(...failed).when(remove()).right)).toMatchObject({
      state: 'DELETING',
      stateReason: undefined,
    })
  })

  test('what is gone is not found', () => {
    expect(given(...DELETING, { type: 'BusDeleted', id }).when(remove())).toEqual(refused('ResourceNotFound'))
  })
})

test('a transition finishes when it is due, and only once', () => {
  expect(given(BUS_CREATED).when(finish({ transitionMs: 11 }))).toEqual(accepted())
  expect(given(BUS_CREATED).when(finish())).toEqual(accepted(BUS_ACTIVATED))
  expect(given(...ACTIVE).when(finish())).toEqual(accepted())
  expect(given(...ACTIVE, { type: 'BusEncryptionChanged', id }).when(finish())).toEqual(accepted(BUS_ACTIVATED))
  expect(given(...DELETING).when(finish())).toEqual(accepted({ type: 'BusDeleted', id }))
})

describe('a claim', () => {
  const claimed = { type: 'BusClaimed', id, subscriberId: 's2', purpose: 'delete' }
  const settled = (subscriberId, outcome) => ({ type: 'BusClaimSettled', id, subscriberId, outcome })
  const settle = (subscriberId, subscriberExists) => ({ type: 'SettleClaim', subscriberId, subscriberExists })

  test('keeps others out until it is settled', () => {
    expect(given(...CLAIMED).when(claim())).toEqual(refused('ConcurrentModification'))
    expect(given(...CLAIMED, settled('s1', 'completed')).when(claim())).toEqual(accepted(claimed))
  })

  test('lapses, and is then lost to its holder', () => {
    expect(given(...CLAIMED).when(claim(START_MS + CLAIM_LAPSES_AFTER_MS - 1))).toEqual(
      refused('ConcurrentModification'),
    )
    const takeover = given(...CLAIMED).when(claim(START_MS + CLAIM_LAPSES_AFTER_MS))
    expect(takeover).toEqual(accepted(settled('s1', 'lapsed'), claimed))
    expect(holdsClaim(busAfter(...CLAIMED, ...takeover.right), 's1')).toEqual(refused('ConcurrentModification'))
  })

  test('is settled by what became of its subscriber', () => {
    expect(given(...CLAIMED).when(settle('s1', true))).toEqual(accepted(settled('s1', 'completed')))
    expect(given(...CLAIMED).when(settle('s1', false))).toEqual(accepted(settled('s1', 'abandoned')))
    expect(given(...ACTIVE, claimed).when(settle('s2', false))).toEqual(accepted(settled('s2', 'completed')))
    expect(given(...ACTIVE, claimed).when(settle('s2', true))).toEqual(accepted(settled('s2', 'abandoned')))
  })

  test("is not settled on another subscriber's behalf", () => {
    expect(given(...CLAIMED).when(settle('s2', true))).toEqual(accepted())
  })
})

describe('tags', () => {
  const tagged = given({ ...BUS_CREATED, tags: { a: '1', b: '2' } })

  test('only what changes is recorded', () => {
    expect(tagged.when({ type: 'Tag', tags: { a: '1', b: '3', A: '' } })).toEqual(
      accepted({ type: 'BusTagged', id, tags: { b: '3', A: '' } }),
    )
    expect(tagged.when({ type: 'Tag', tags: { a: '1' } })).toEqual(accepted())
    expect(tagged.when({ type: 'Untag', keys: ['a', 'a', 'z'] })).toEqual(
      accepted({ type: 'BusUntagged', id, keys: ['a'] }),
    )
    expect(tagged.when({ type: 'Untag', keys: ['constructor'] })).toEqual(accepted())
  })

  test.each([
    [{ 'aws:team': 'a' }, 'reserved prefix'],
    [{ ' team': 'a' }, 'whitespace'],
    [{ team: 'a ' }, 'whitespace'],
    [{ '🚚': 'a' }, 'emoji'],
    [{ team: '🇫🇷' }, 'emoji'],
  ])('%j is refused on every write', (bad, cause) => {
    expect(tagged.when({ type: 'Tag', tags: bad })).toEqual(refused('InvalidInput', cause))
    expect(given().when(create({ Tags: bad }))).toEqual(refused('InvalidInput', cause))
  })

  test('a reserved key cannot be removed either', () => {
    expect(tagged.when({ type: 'Untag', keys: ['aws:team'] })).toEqual(refused('InvalidInput', 'TagKeys'))
  })

  test('there are at most 50 over all calls', () => {
    expect(E.isRight(tagged.when({ type: 'Tag', tags: { ...tags(48), a: 'new' } }))).toBe(true)
    expect(tagged.when({ type: 'Tag', tags: tags(49) })).toEqual(refused('LimitExceeded', '51'))
    expect(given().when(create({ Tags: tags(51) }))).toEqual(refused('LimitExceeded'))
  })
})

test('every type of domain event survives JSON and its codec', () => {
  const everything = {
    Description: 'd',
    StorageConfiguration: { RetentionPeriodInDays: 2 },
    EncryptionConfiguration: { KmsKeyIdentifier: 'k' },
  }
  const history = [
    create({ ClientToken: 't' }),
    finish(),
    update(everything),
    finish(),
    { type: 'Tag', tags: JSON.parse('{"__proto__":"1","b":"2"}') },
    { type: 'Untag', keys: ['b'] },
    {
      type: 'PutPolicy',
      request: {
        PolicyDocument: JSON.stringify({ Statement: { Effect: 'Deny', Principal: '*', Action: '*', Resource: '*' } }),
      },
      revisionId: 'r1',
      bytesMax: 100,
    },
    { type: 'DeletePolicy', request: {} },
    { type: 'Share', account: '111111111111', permission: 'FullAccess', revisionId: 'r2' },
    { type: 'Share', account: '111111111111', revisionId: 'r3' },
    claim(),
    { type: 'SettleClaim', subscriberId: 's2', subscriberExists: false },
    remove(),
    finish({ unrevokedSubscribers: 1 }),
    remove(),
    finish(),
  ].reduce((events, command) => [...events, ...given(...events).when(command).right], [])

  expect(new Set(history.map(({ type }) => type))).toEqual(new Set(BusChange.types.map(({ name }) => name)))
  for (const text of history.map((event) => JSON.stringify(event)))
    expect(JSON.stringify(BusChange.decode(JSON.parse(text)).right)).toBe(text)
})
