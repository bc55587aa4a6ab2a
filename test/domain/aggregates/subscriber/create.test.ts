import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import {
  accepted,
  ARN,
  BUS,
  BUS_ARN,
  create,
  created,
  filters,
  given,
  HOUR_MS,
  ID,
  invoking,
  jsonata,
  QUEUE,
  refused,
  RoleArn,
  START_MS,
} from './given.js'

test('omitted members take their defaults', () => {
  expect(create()).toEqual(
    accepted({
      type: 'SubscriberCreated',
      id: ID,
      arn: ARN,
      name: 'shipping',
      busId: BUS.id,
      busArn: BUS_ARN,
      targetArn: QUEUE,
      roleArn: RoleArn,
      ordering: 'UNORDERED',
      state: 'RUNNING',
      provisioning: false,
      filters: [],
      transformer: { Type: 'RAW' },
      parameters: {},
      retryPolicy: { MaxRetryAttempts: 5, MaxEventAgeInSeconds: 300, RetryStrategy: 'ALL' },
      batching: { MaxBatchSize: 10, MaxBatchWindowInSeconds: 0 },
      tags: {},
    }),
  )
})

test('a subscriber may start stopped, and be FIFO whatever its target', () => {
  expect(given(created({ State: 'STOPPED', Type: 'FIFO' })).state).toMatchObject({ state: 'STOPPED', ordering: 'FIFO' })
})

test.each([
  [{ Name: '-shipping' }, "'name'"],
  [{ Description: 'two\nlines' }, "'description'"],
  [{ ClientToken: 'with space' }, "'clientToken'"],
  [{ RetryPolicy: { MaxRetryAttempts: 186 } }, 'retryPolicy.maxRetryAttempts'],
  [{ RetryPolicy: { MaxEventAgeInSeconds: 59 } }, 'retryPolicy.maxEventAgeInSeconds'],
  [{ RetryPolicy: { RetryStrategy: 'NONE' } }, 'retryPolicy.retryStrategy'],
  [{ BatchConfiguration: { MaxBatchWindowInSeconds: 301 } }, 'batchConfiguration.maxBatchWindowInSeconds'],
  [{ OnFailureConfiguration: { Arn: QUEUE.replace('sqs', 'sns') } }, 'onFailureConfiguration.arn'],
  [{ OnFailureConfiguration: { Arn: `${QUEUE}${'x'.repeat(71)}.fifo` } }, 'onFailureConfiguration.arn'],
  [{ FilterConfiguration: {} }, 'at least one filter'],
  [{ FilterConfiguration: { Filters: [] } }, 'at least one filter'],
  [{ FilterConfiguration: filters('') }, 'Filter pattern must not be empty'],
  [{ FilterConfiguration: filters('{"a":') }, 'not valid JSON'],
  [{ FilterConfiguration: filters('{"a":[1]}', '{"a":[{"prefix":"b"}]}') }, 'scope METADATA'],
  [{ FilterConfiguration: filters('{"a":[{"wildcard":"*"}]}') }, 'must not contain wildcard matchers'],
  [
    { FilterConfiguration: { Filters: Array(2).fill({ Scope: 'DATA', Pattern: '{"a":[1]}' }) } },
    'Duplicate filter scope: DATA',
  ],
  [{ Transformer: { Type: 'JSONATA' } }, 'JsonataConfiguration is required'],
  [{ Transformer: { ...jsonata('{% 1 %}'), Type: undefined } }, 'only supported when Type is JSONATA'],
  [{ Transformer: jsonata('$events') }, 'must start with {%'],
  [{ Transformer: jsonata('{% ( %}') }, 'Expression is not a valid JSONata expression'],
  [{ Tags: { 'aws:a': '' } }, 'reserved prefix'],
])('%j is refused', (members, cause) => {
  expect(create(members)).toEqual(refused('InvalidInput', cause))
})

test("AWS's own words about a pattern are passed on as they are", () => {
  expect(create({ FilterConfiguration: filters('') }).left.message).toBe('Filter pattern must not be empty')
})

test('a taken name and a full bus are refused in so many words', () => {
  expect(given(created()).when(created())).toEqual(refused('ResourceAlreadyExists', 'Resource already exists'))
  expect(create({}, { quotas: { subscribersPerBus: 2 }, subscribersOnBus: 2 })).toEqual(
    refused('LimitExceeded', '2 subscribers'),
  )
})

test('the filters share 4,096 bytes, counted as compact JSON', () => {
  const withText = (text) => filters(`{"a":["${text}"]}`)
  const room = 4096 - JSON.stringify(withText('')).length
  expect(E.isRight(create({ FilterConfiguration: withText('x'.repeat(room)) }))).toBe(true)
  expect(create({ FilterConfiguration: withText('x'.repeat(room - 1) + 'é') })).toEqual(
    refused('InvalidInput', 'FilterConfiguration exceeds maximum size of 4096 bytes'),
  )
})

describe('starting position', () => {
  const from = (PointInTimeConfiguration) => ({ StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration })
  const ago = (spanMs) => new Date(START_MS - spanMs)
  const at = (StartingPoint, EndPoint) => from({ PointType: 'TIMESTAMP', StartingPoint, EndPoint })

  test.each([
    [from({ PointType: 'HORIZON' }), {}],
    [from({ PointType: 'HORIZON', EndPoint: ago(-HOUR_MS) }), { endMs: START_MS + HOUR_MS }],
    [at(ago(300_000), ago(300_000)), { startMs: START_MS - 300_000, endMs: START_MS - 300_000 }],
    [at(ago(24 * HOUR_MS)), { startMs: START_MS - 24 * HOUR_MS }],
  ])('%j replays', (members, replay) => {
    expect(given(created(members)).state.replay).toEqual(replay)
  })

  test.each([
    [from(undefined), 'PointInTimeConfiguration is required'],
    [{ PointInTimeConfiguration: { PointType: 'HORIZON' } }, 'only supported when StartingPosition'],
    [from({ PointType: 'HORIZON', StartingPoint: ago(HOUR_MS) }), 'only supported when PointType'],
    [at(undefined), 'StartingPoint is required'],
    [at(new Date(0)), 'must be positive'],
    [at(ago(-1)), 'PointInTimeConfiguration.StartingPoint must not be in the future'],
    [at(ago(0)), 'must be at least 5 minutes in the past'],
    [at(ago(299_999)), 'must be at least 5 minutes in the past'],
    [at(ago(24 * HOUR_MS + 1)), "StartingPoint (2027-01-30T23:59:59Z) falls outside the bus's retention window"],
    [at(ago(HOUR_MS), ago(HOUR_MS + 1)), 'EndPoint must not be before'],
    [from({ PointType: 'HORIZON', EndPoint: ago(25 * HOUR_MS) }), 'EndPoint must not be before'],
  ])('%j is refused', (members, cause) => {
    expect(create(members)).toEqual(refused('InvalidInput', cause))
  })

  test('the quota of replays binds only replays', () => {
    const full = { quotas: { replaysPerBus: 10 }, replaysOnBus: 10 }
    expect(create(from({ PointType: 'HORIZON' }), full)).toEqual(refused('LimitExceeded', '10 replays'))
    expect(E.isRight(create(from({ PointType: 'HORIZON' }), { ...full, replaysOnBus: 9 }))).toBe(true)
    expect(E.isRight(create({}, full))).toBe(true)
  })
})

test('a repeat records nothing, even on a bus that would now refuse it', () => {
  const createdWithToken = given(created({ ClientToken: 't' })).state
  const facts = { createdWithToken, nameIsTaken: true, bus: { ...BUS, state: 'DELETE_FAILED' } }
  expect(create({ ClientToken: 't' }, facts)).toEqual(accepted())
})

test('of several faults, the one reported comes first in the order of checks', () => {
  const faults = [
    ['InvalidInput', { Name: '' }],
    ['AccessDenied', invoking('arn:aws:s3:::bucket', { RoleArn: 'arn:aws:iam::111111111111:role/r' })],
    [
      'IdempotentParameterMismatch',
      { ClientToken: 't' },
      { createdWithToken: given(created({ ClientToken: 't' })).state },
    ],
    ['InvalidState', {}, { bus: { ...BUS, state: 'CREATING' } }],
    ['InvalidInput', { FilterConfiguration: {} }],
    ['ResourceAlreadyExists', {}, { nameIsTaken: true }],
    ['LimitExceeded', {}, { quotas: { subscribersPerBus: 2 }, subscribersOnBus: 2 }],
  ]
  const merged = (some, column) => Object.assign({}, ...some.map((fault) => fault[column]))
  const reported = faults
    .map((_, first) => faults.slice(first))
    .map((some) => create(merged(some, 1), merged(some, 2)).left.code)
  expect(reported).toEqual(faults.map(([code]) => code))
})
