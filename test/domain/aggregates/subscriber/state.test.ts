import { expect, test } from 'vitest'
import { evolve, subscriberNotFound } from '../../../../domain/aggregates/subscriber/state.js'
import {
  accepted,
  ARN,
  created,
  filters,
  given,
  invoking,
  jsonata,
  QUEUE,
  refused,
  RoleArn,
  START_MS,
  update,
} from './given.js'

test('a new subscriber is at its first filter version, and has spent no changes', () => {
  expect(given(created({ FilterConfiguration: filters('{"a":[1]}') })).state).toMatchObject({
    filterVersion: 1,
    filterChangeTimes: [],
    createdMs: START_MS,
  })
})

test.each([
  { Description: 'new' },
  { State: 'STOPPED' },
  { InvokeConfiguration: { RoleArn: `${RoleArn}2`, SqsParameters: { DelaySeconds: '1' } } },
  { FilterConfiguration: filters('{"a":[1]}') },
  { Transformer: jsonata('{% 1 %}') },
  { RetryPolicy: { MaxRetryAttempts: 1 } },
  { BatchConfiguration: { MaxBatchSize: 1 } },
  { OnFailureConfiguration: { Arn: QUEUE } },
  { LogConfiguration: { Level: 'INFO' } },
])('%j is described alike whether it came at creation or later', (members) => {
  const { InvokeConfiguration: invoke, ...rest } = members
  const described = given(created(), update(members)).describe()
  expect(described).toMatchObject(members)
  expect(described).toEqual(given(created({ ...rest, ...invoking(QUEUE, invoke) })).describe())
})

test('a resume leaves it running', () => {
  expect(given(created({ State: 'STOPPED' }), update({ State: 'RUNNING' })).state.state).toBe('RUNNING')
})

test('tags are added, overwritten and removed by key', () => {
  const tag = { TagResource: { Tags: { b: '3', c: '4' } } }
  const untag = { UntagResource: { TagKeys: ['a'] } }
  const history = given(created({ Tags: { a: '1', b: '2' } }))
  expect(history.when(tag)).toEqual(accepted({ type: 'SubscriberTagged', tags: { b: '3', c: '4' } }))
  expect(history.when(untag)).toEqual(accepted({ type: 'SubscriberUntagged', keys: ['a'] }))
  expect(history.and(tag).state.tags).toEqual({ a: '1', b: '3', c: '4' })
  expect(history.and(tag, untag).state.tags).toEqual({ b: '3', c: '4' })
})

test('one that was never created is not found, and nothing can have happened to it', () => {
  expect(given().when(update({}))).toEqual(refused('ResourceNotFound', 'does not exist'))
  expect(subscriberNotFound(ARN)).toEqual(refused('ResourceNotFound', `Subscriber not found: ${ARN}`))
  expect(() => given({ type: 'SubscriberStopped' })).toThrow('SubscriberStopped was recorded for a subscriber that')
})

test('a delete leaves the subscriber as it was but marked, so that delivery can wind it up', () => {
  const { state } = given(created())
  expect(evolve(state, { type: 'SubscriberDeleted' }, START_MS + 1)).toEqual({ ...state, deleted: true })
})
