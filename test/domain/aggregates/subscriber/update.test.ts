import * as E from 'fp-ts/lib/Either.js'
import { describe, expect, test } from 'vitest'
import { filterQuota } from '../../../../domain/aggregates/subscriber/filter-quota.js'
import {
  accepted,
  BUS,
  created,
  filters,
  given,
  HOUR_MS,
  invoking,
  jsonata,
  QUEUE,
  refused,
  RoleArn,
  START_MS,
  update,
} from './given.js'

/** What an accepted update changed. */
const changes = (decision) => E.map((events) => events.slice(1))(decision)
const numbered = (number) => ({ FilterConfiguration: filters(`{"n":[${number}]}`) })

const SqsParameters = { MessageGroupId: 'g' }
const CONFIGURED = {
  InvokeConfiguration: { RoleArn, SqsParameters },
  Description: 'To the depot',
  FilterConfiguration: filters('{"a":[1],"b":[2]}', '{"c":["3"]}'),
  Transformer: jsonata('{% $events.Data %}'),
  RetryPolicy: { MaxRetryAttempts: 2, MaxEventAgeInSeconds: 86_400 },
  BatchConfiguration: { MaxBatchSize: 3, MaxBatchWindowInSeconds: 60 },
  OnFailureConfiguration: { Arn: `${QUEUE}-failed` },
  LogConfiguration: { Level: 'INFO', IncludePayload: 'FULL' },
}
const configured = () => given(created({ ...CONFIGURED, ...invoking(QUEUE, { SqsParameters }) }))

describe('a supplied block replaces the stored one whole', () => {
  test.each([
    [{ Description: '  ' }, { type: 'SubscriberDescriptionChanged' }],
    [{ InvokeConfiguration: { RoleArn } }, { type: 'TargetParametersReplaced', parameters: {} }],
    [
      { InvokeConfiguration: { ...CONFIGURED.InvokeConfiguration, RoleArn: `${RoleArn}2` } },
      { type: 'RoleReplaced', roleArn: `${RoleArn}2` },
    ],
    [{ Transformer: {} }, { type: 'TransformerReplaced', transformer: { Type: 'RAW' } }],
    [{ Transformer: { Type: 'RAW' } }, { type: 'TransformerReplaced', transformer: { Type: 'RAW' } }],
    [
      { RetryPolicy: { MaxRetryAttempts: 9 } },
      {
        type: 'RetryPolicyReplaced',
        retryPolicy: { MaxRetryAttempts: 9, MaxEventAgeInSeconds: 300, RetryStrategy: 'ALL' },
      },
    ],
    [
      { BatchConfiguration: { MaxBatchWindowInSeconds: 60 } },
      { type: 'BatchingReplaced', batching: { MaxBatchSize: 10, MaxBatchWindowInSeconds: 60 } },
    ],
    [{ OnFailureConfiguration: {} }, { type: 'OnFailureDestinationReplaced' }],
    [{ LogConfiguration: {} }, { type: 'LoggingReplaced', logging: {} }],
    [{ FilterConfiguration: {} }, { type: 'SubscriberFiltersChanged', filters: [], version: 2 }],
    [numbered(1), { type: 'SubscriberFiltersChanged', filters: numbered(1).FilterConfiguration.Filters, version: 2 }],
  ])('%j', (members, change) => {
    expect(changes(configured().when(update(members)))).toEqual(accepted(change))
  })
})

test('an update that changes nothing is still recorded, and moves the time of modification', () => {
  expect(configured().when(update({}))).toEqual(accepted({ type: 'SubscriberUpdateAccepted', supplied: [] }))
  expect(changes(configured().when(update({ ...CONFIGURED, State: 'RUNNING' })))).toEqual(accepted())
  expect(configured().and(update({}, { at: START_MS + 5 })).state).toEqual({
    ...configured().state,
    modifiedMs: START_MS + 5,
  })
})

test("the members supplied are recorded by path, without the keys of a user's maps", () => {
  const SqsParameters = { MessageAttributes: { colour: { StringValue: 'red' } } }
  const members = {
    InvokeConfiguration: { RoleArn, SqsParameters },
    ...numbered(1),
    RetryPolicy: { MaxRetryAttempts: 9 },
    LogConfiguration: {},
  }
  expect(configured().when(update(members)).right[0].supplied).toEqual([
    'InvokeConfiguration.RoleArn',
    'InvokeConfiguration.SqsParameters.MessageAttributes',
    'FilterConfiguration.Filters',
    'RetryPolicy.MaxRetryAttempts',
    'LogConfiguration',
  ])
})

test.each([
  [{ FilterConfiguration: { Filters: [] } }, 'InvalidInput', 'at least one filter'],
  [{ FilterConfiguration: { Language: 'EVENT_BRIDGE_PATTERN' } }, 'InvalidInput', 'Filters is required'],
  [{ InvokeConfiguration: { SqsParameters: {} } }, 'InvalidInput', 'invokeConfiguration.roleArn'],
  [{ InvokeConfiguration: { RoleArn, HttpParameters: {} } }, 'InvalidInput', 'Expected SqsParameters'],
  [{ BatchConfiguration: { MaxBatchSize: 11 } }, 'InvalidInput', 'at most 10'],
  [{ Transformer: jsonata('{% ( %}') }, 'InvalidInput', 'JSONata'],
  [{ InvokeConfiguration: { RoleArn: 'arn:aws:iam::111111111111:role/r' } }, 'AccessDenied', 'Access denied.'],
])('%j is refused', (members, code, cause) => {
  expect(configured().when(update(members))).toMatchObject(refused(code, cause))
})

test('a scenario refuses a member that an update does not have', () => {
  expect(configured().when(update(invoking(QUEUE)))).toEqual(refused('InvalidInput', 'TargetArn is unknown'))
})

test('the bus must be in service', () => {
  expect(configured().when(update({}, { bus: { ...BUS, state: 'DELETE_FAILED' } }))).toEqual(refused('InvalidState'))
})

describe('filter versions', () => {
  const [data, metadata] = CONFIGURED.FilterConfiguration.Filters
  const versionAfter = (history, FilterConfiguration) =>
    history.and(update({ FilterConfiguration })).state.filterVersion

  test('one starts when a pattern or a scope changes, or a first filter is added', () => {
    expect(versionAfter(configured(), { Filters: [data, { ...metadata, Pattern: '{"c":["4"]}' }] })).toBe(2)
    expect(versionAfter(configured(), { Filters: [data, { ...metadata, Scope: 'SYSTEM_METADATA' }] })).toBe(2)
    expect(versionAfter(given(created()), { Filters: [data] })).toBe(2)
  })

  test('none starts for the language, or for clearing nothing', () => {
    expect(versionAfter(configured(), { Language: 'EVENT_BRIDGE_PATTERN', Filters: [data, metadata] })).toBe(1)
    expect(versionAfter(given(created()), {})).toBe(1)
  })

  test('a rewording is stored as sent, with no version and at no cost', () => {
    const Filters = [metadata, { ...data, Pattern: '{ "b": [2], "a": [1] }' }]
    expect(configured().and(update({ FilterConfiguration: { Filters } })).state).toEqual({
      ...configured().state,
      filters: Filters,
    })
  })

  test('the old version ends before its transformer and parameters are replaced', () => {
    const decision = configured().when(update({ ...numbered(1), Transformer: {}, InvokeConfiguration: { RoleArn } }))
    expect(changes(decision).right.map(({ type }) => type)).toEqual([
      'SubscriberFiltersChanged',
      'TransformerReplaced',
      'TargetParametersReplaced',
    ])
  })
})

describe('the filter quota', () => {
  // Back and forth between two filters, once a minute.
  const spent = () =>
    Array.from({ length: 24 }).reduce(
      (history, _, index) => history.and(update(numbered(index % 2), { at: START_MS + index * 60_000 })),
      configured(),
    )
  const dayLaterMs = START_MS + 24 * HOUR_MS

  test('refuses the 25th change, and says when the next is allowed', () => {
    expect(spent().when(update(numbered(2), { at: dayLaterMs - 1 })).left).toEqual({
      code: 'LimitExceeded',
      message: expect.stringMatching(/^FILTER_CHANGE_LIMIT_EXCEEDED.*2027-02-02T00:00:00.000Z$/),
      allowedAtMs: dayLaterMs,
    })
  })

  test('frees one change when the oldest is 24 hours old', () => {
    const next = spent().and(update(numbered(2), { at: dayLaterMs }))
    expect(next.when(update(numbered(3), { at: dayLaterMs }))).toMatchObject(refused('LimitExceeded'))
    expect(filterQuota(next.state.filterChangeTimes, dayLaterMs)).toEqual({
      used: 24,
      nextFreeMs: dayLaterMs + 60_000,
    })
    expect(filterQuota(next.state.filterChangeTimes, dayLaterMs + 24 * HOUR_MS)).toEqual({ used: 0 })
  })

  test('does not stand in the way of other updates, and is checked after their meaning', () => {
    const facts = { at: START_MS + HOUR_MS }
    expect(changes(spent().when(update({ ...numbered(1), State: 'STOPPED' }, facts)))).toEqual(
      accepted({ type: 'SubscriberStopped' }),
    )
    expect(spent().when(update({ ...numbered(2), ResumePosition: 'LATEST' }, facts))).toEqual(refused('InvalidInput'))
  })
})

describe('stopping and resuming', () => {
  const stopped = () => given(created({ State: 'STOPPED' }))
  const resumed = (position) => accepted({ type: 'SubscriberResumed', position })
  const TO_LATEST = { State: 'RUNNING', ResumePosition: 'LATEST' }
  const replaying = (EndPoint) =>
    given(
      created({
        State: 'STOPPED',
        StartingPosition: 'POINT_IN_TIME',
        PointInTimeConfiguration: { PointType: 'HORIZON', EndPoint },
      }),
    )

  test('a resume carries on from the last processed unless told otherwise', () => {
    expect(changes(stopped().when(update({ State: 'RUNNING' })))).toEqual(resumed('LAST_PROCESSED'))
    expect(changes(stopped().when(update(TO_LATEST)))).toEqual(resumed('LATEST'))
  })

  test('stopping twice stops once', () => {
    expect(changes(stopped().when(update({ State: 'STOPPED' })))).toEqual(accepted())
  })

  test.each([
    ['RUNNING', undefined],
    ['RUNNING', 'RUNNING'],
    ['RUNNING', 'STOPPED'],
    ['STOPPED', undefined],
    ['STOPPED', 'STOPPED'],
  ])('a position is refused from %s to %s', (before, State) => {
    expect(given(created({ State: before })).when(update({ State, ResumePosition: 'LAST_PROCESSED' }))).toEqual(
      refused('InvalidInput', 'ResumePosition'),
    )
  })

  test('an open replay can resume at LATEST once it has caught up, and a bounded one never', () => {
    expect(replaying().when(update(TO_LATEST, { isReplaying: true }))).toEqual(refused('InvalidInput', 'LATEST'))
    expect(changes(replaying().when(update({ State: 'RUNNING' }, { isReplaying: true })))).toEqual(
      resumed('LAST_PROCESSED'),
    )
    expect(changes(replaying().when(update(TO_LATEST)))).toEqual(resumed('LATEST'))
    expect(replaying(new Date(START_MS)).when(update(TO_LATEST))).toEqual(refused('InvalidInput', 'LATEST'))
  })
})

describe('revoking and deleting', () => {
  const revoke = (callerAccount = '000000000000') => ({ type: 'Revoke', callerAccount })
  const revoked = () => given(created()).and({ type: 'SubscriberRevoked' })

  test("only the bus's owner may revoke", () => {
    expect(given(created()).when(revoke())).toEqual(accepted({ type: 'SubscriberRevoked' }))
    expect(given(created()).when(revoke('111111111111'))).toEqual(refused('AccessDenied', 'that the caller owns'))
  })

  test('a revoked subscriber keeps its state and can only be deleted', () => {
    expect(revoked().state).toMatchObject({ state: 'RUNNING', revoked: true })
    expect(revoked().when(update({}, { bus: undefined }))).toEqual(
      refused('InvalidState', 'Subscriber is revoked and cannot be updated'),
    )
    for (const command of [
      { type: 'Tag', tags: { a: '1' } },
      { type: 'Untag', keys: ['a'] },
    ])
      expect(revoked().when(command)).toEqual(refused('InvalidState', 'cannot be tagged or untagged'))
    expect(revoked().when(revoke())).toEqual(accepted())
    expect(revoked().when({ type: 'Delete' })).toEqual(accepted({ type: 'SubscriberDeleted' }))
  })

  test('a deleted subscriber is not found, which a revoke is not told', () => {
    const deleted = given(created()).and({ type: 'SubscriberDeleted' })
    expect(deleted.when(update({}))).toEqual(refused('ResourceNotFound'))
    expect(deleted.when({ type: 'Delete' })).toEqual(refused('ResourceNotFound'))
    expect(deleted.when(revoke())).toEqual(refused('AccessDenied'))
  })
})
