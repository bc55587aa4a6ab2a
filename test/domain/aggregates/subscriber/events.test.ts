// The stored format: what the decider records is read back, and a damaged record is not.
import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { SubscriberChange } from '../../../../domain/aggregates/subscriber/events.js'
import { damaged } from '../../../support/damaged.js'
import {
  arnOf,
  created,
  filters,
  given,
  HOUR_MS,
  invoking,
  jsonata,
  QUEUE,
  RoleArn,
  START_MS,
  update,
} from './given.js'

const everything = (n) => ({
  Description: `number ${n}`,
  FilterConfiguration: filters(`{"a":[${n}]}`),
  Transformer: jsonata(`{% ${n} %}`),
  RetryPolicy: { MaxRetryAttempts: n },
  BatchConfiguration: { MaxBatchSize: n },
  OnFailureConfiguration: { Arn: QUEUE + n },
  LogConfiguration: { Level: n === 1 ? 'INFO' : 'ERROR' },
})
const topic = (TopicName) => ({ MskParameters: { TopicName, Connectivity: 'PRIVATE' } })

const recorded = () => {
  const { events } = given(
    created({
      ...everything(1),
      ...invoking(arnOf('kafka', 'cluster/orders/1'), topic('a')),
      ClientToken: 't',
      Tags: { a: '1' },
      StartingPosition: 'POINT_IN_TIME',
      PointInTimeConfiguration: {
        PointType: 'TIMESTAMP',
        StartingPoint: new Date(START_MS - HOUR_MS),
        EndPoint: new Date(START_MS),
      },
    }),
    { type: 'SubscriberProvisioned' },
    update({ ...everything(2), State: 'STOPPED', InvokeConfiguration: { RoleArn: `${RoleArn}2`, ...topic('b') } }),
    update({ State: 'RUNNING', FilterConfiguration: filters('{ "a": [2] }') }),
    { TagResource: { Tags: { b: '2' } } },
    { UntagResource: { TagKeys: ['a'] } },
    { RevokeResource: {} },
    { DeleteSubscriber: {} },
  )
  return JSON.parse(JSON.stringify(events))
}

test('every type of domain event is read back as it was recorded', () => {
  const events = recorded()
  expect(new Set(events.map(({ type }) => type))).toEqual(new Set(SubscriberChange.types.map(({ name }) => name)))
  expect(events.map(SubscriberChange.decode)).toEqual(events.map(E.right))
})

test('a record with any value of the wrong type is not read', () => {
  const records = recorded().flatMap(damaged)
  expect(records.length).toBeGreaterThan(60)
  expect(records.filter((record) => E.isRight(SubscriberChange.decode(record)))).toEqual([])
})
