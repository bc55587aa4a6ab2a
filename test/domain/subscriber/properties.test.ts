import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { SubscriberChange } from '../../../domain/subscriber/events.js'
import { describeSubscriber } from '../../../projections/subscriber-views.js'
import { create, filters, given, HOUR_MS, jsonata, QUEUE, RoleArn, START_MS } from './given.js'

const DAY_MS = 24 * HOUR_MS
const some = (members) => fc.record(members, { requiredKeys: [], noNullPrototype: true })
const between = (min, max) => fc.integer({ min, max })
const word = fc.stringMatching(/^[a-z]{1,4}$/)

const BLOCKS = {
  Description: fc.constantFrom('', ' ', 'one', 'twö 🚚'),
  State: fc.constantFrom('RUNNING', 'STOPPED'),
  InvokeConfiguration: fc.record(
    {
      RoleArn: fc.constantFrom(RoleArn, `${RoleArn}2`),
      SqsParameters: some({
        MessageGroupId: word,
        MessageAttributes: fc.dictionary(word, some({ StringValue: word })),
      }),
    },
    { requiredKeys: ['RoleArn'] },
  ),
  FilterConfiguration: fc.constantFrom(
    {},
    filters('{"a":[1]}'),
    filters('{ "a": [1] }'),
    filters('{"a":[2]}', '{"b":["c"]}'),
  ),
  Transformer: fc.constantFrom({}, { Type: 'WITH_METADATA' }, jsonata('{% 1 %}'), jsonata('{% 2 %}')),
  RetryPolicy: some({ MaxRetryAttempts: between(0, 185), MaxEventAgeInSeconds: between(60, 86_400) }),
  BatchConfiguration: some({ MaxBatchSize: between(1, 10), MaxBatchWindowInSeconds: between(0, 300) }),
  OnFailureConfiguration: some({ Arn: word.map((suffix) => QUEUE + suffix) }),
  LogConfiguration: some({ Level: fc.constantFrom('OFF', 'ERROR', 'INFO'), IncludePayload: fc.constant('FULL') }),
}
const updates = fc.array(some(BLOCKS), { maxLength: 8 })

test('an omitted member is kept, and a supplied one owes nothing to what was stored', () => {
  fc.assert(
    fc.property(updates, some(BLOCKS), (earlier, update) => {
      const history = earlier.reduce((sofar, each) => sofar.andUpdated(each), given())
      const before = describeSubscriber(history.subscriber)
      const onItsOwn = describeSubscriber(given().andUpdated(update).subscriber)
      const expected = {
        ...before,
        ...Object.fromEntries(Object.keys(update).map((member) => [member, onItsOwn[member]])),
      }
      expect(describeSubscriber(history.andUpdated(update).subscriber)).toEqual(expected)
    }),
  )
})

test('sending an update twice changes nothing the second time', () => {
  fc.assert(
    fc.property(some(BLOCKS), (update) => {
      expect(
        given()
          .andUpdated(update)
          .whenUpdated(update)
          .right.map(({ type }) => type),
      ).toEqual(['SubscriberUpdateAccepted'])
    }),
  )
})

test('a filter change is refused exactly when it would be the 25th in 24 hours', () => {
  const gapsMs = fc.array(fc.constantFrom(0, 0, 0, 1, HOUR_MS - 1, HOUR_MS, 2 * HOUR_MS), {
    minLength: 50,
    maxLength: 120,
    size: 'max',
  })
  let refusals = 0
  fc.assert(
    fc.property(gapsMs, (gaps) => {
      const acceptedAt = []
      let history = given()
      let nowMs = START_MS
      for (const [index, gapMs] of gaps.entries()) {
        nowMs += gapMs
        const decision = history.whenUpdated({ FilterConfiguration: filters(`{"n":[${index}]}`) }, { nowMs })
        expect(E.isRight(decision)).toBe(acceptedAt.length < 24 || nowMs - acceptedAt.at(-24) >= DAY_MS)
        if (E.isLeft(decision)) refusals++
        else {
          acceptedAt.push(nowMs)
          history = history.and(decision.right, nowMs)
        }
      }
      expect(history.subscriber.filterVersion).toBe(acceptedAt.length + 1)
      expect(history.subscriber.filterChangeTimes.length).toBeLessThanOrEqual(24)
    }),
    { numRuns: 30 },
  )
  expect(refusals).toBeGreaterThan(0)
})

test('every domain event survives JSON and its codec, and every state survives JSON', () => {
  const first = {
    ClientToken: 't',
    StartingPosition: 'POINT_IN_TIME',
    PointInTimeConfiguration: { PointType: 'HORIZON', EndPoint: new Date(START_MS) },
  }
  const last = [
    { type: 'Tag', tags: { a: '1' } },
    { type: 'Untag', keys: ['a'] },
    { type: 'Revoke', callerAccount: '000000000000' },
    { type: 'Delete' },
  ]
  const stored = (value) => JSON.parse(JSON.stringify(value))
  fc.assert(
    fc.property(updates, (each) => {
      const recorded = [...create(first).right]
      let history = given(first)
      for (const step of [...each, ...last]) {
        const changes = (last.includes(step) ? history.when(step) : history.whenUpdated(step)).right
        recorded.push(...changes)
        history = history.and(changes)
        expect(stored(history.subscriber)).toEqual(history.subscriber)
      }
      expect(recorded.map((change) => SubscriberChange.decode(stored(change)))).toEqual(recorded.map(E.right))
    }),
    { numRuns: 50 },
  )
})
