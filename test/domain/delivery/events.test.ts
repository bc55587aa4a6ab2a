// The stored format: what delivery records is read back, and a damaged record is not.
import { expect, test } from 'vitest'
import { DeliveryEvent, sequencesIn, subscribersIn } from '../../../domain/delivery/events.js'
import { SubscriptionProgress } from '../../../domain/delivery/progress.js'
import { damaged } from '../../support/damaged.js'
import { BUSY, DEAD, REQUEST } from './usual.js'

const subscriberId = 's'
const match = (subscriberId, ...sequences) => ({ subscriberId, filterVersion: 1, ingestedMs: 1, sequences })
const attempts = (more) => ({
  subscriberId,
  attempts: [
    {
      ...{ sequence: 5, number: 1, revision: 0, startedMs: 1, durationMs: 1, request: 0, body: 0, parameters: 0 },
      ...{ bytes: 1, batch: { first: 5, size: 2 }, status: 200, response: 'ok', targetRequestId: 'r' },
      forward: { eventId: 'e', isDuplicate: true },
      ...more,
    },
  ],
  requests: [{ ...REQUEST, headers: [['a', 'b']], bodyParameters: [['c', 'd']], via: 'route' }],
  payloads: [],
})
const write = { letterId: 'l', queueArn: DEAD, number: 1, outcome: 'retrying', retryAtMs: 1, targetRequestId: 'r' }

const RECORDS = Object.entries({
  SubscriberRevisionApplied: {
    ...{ subscriberId, revision: 0, fromSequence: 0, state: 'running' },
    ...{ replays: true, provisioning: true, skipsBeforeSequence: 0 },
  },
  BusEventsMatched: {
    beforeSequence: 100,
    evaluated: 3,
    pastEndOf: ['c'],
    matches: [match('a', 0, 1), { ...match('b', 1), groups: ['g'] }],
  },
  HistoryMatched: { subscriberId, revision: 0, beforeSequence: 100, evaluated: 3, matches: [match(subscriberId, 2)] },
  DeliveriesRedriven: { subscriberId, revision: 0, matches: [match(subscriberId, 3), match(subscriberId, 4)] },
  DeliveryAttemptsSucceeded: attempts({}),
  DeliveryAttemptsFailed: attempts({ ...BUSY, sequence: 6, ageMs: 1, retryAtMs: 2 }),
  DeliveriesEnded: {
    ...{ subscriberId, sequences: [7], end: 'dead-lettered', code: BUSY.code, exhausted: 'MaximumRetryAttempts' },
    ...{ queueArn: DEAD, letters: [{ sequences: [7], message: 'Busy', retryAttempts: 0, targetRequestId: 'r' }] },
  },
  DeadLetterWritesTried: { subscriberId, writes: [{ ...write, ...BUSY, sequences: [8, 9] }] },
}).map(([type, members]) => ({ type, ...members }))

const PROGRESS = {
  ...{ revision: 0, state: 'stopped', liveFromSequence: 0, replayedBeforeSequence: 0, backlogBeforeSequence: 0 },
  ...{ backlogTriedMs: 0, skipsBeforeSequence: 0, skipsBeforeRevision: 0, sinceMs: 0, ranMs: 0, open: 0 },
  ...{ openReplays: 0, failedAttempts: 0, redriven: 0 },
  ends: { delivered: 1, 'dead-lettered': 1, dropped: 1, skipped: 1, expired: 1, abandoned: 1 },
}

test('every type of record is read back', () => {
  expect(RECORDS.filter(DeliveryEvent.is).map(({ type }) => type)).toEqual(DeliveryEvent.types.map(({ name }) => name))
})

test('a record with any value of the wrong type is not read', () => {
  expect(RECORDS.flatMap(damaged).filter(DeliveryEvent.is)).toEqual([])
})

test('the progress in a truncation’s snapshot is read back, unless any value is of the wrong type', () => {
  expect([PROGRESS, ...damaged(PROGRESS)].filter(SubscriptionProgress.is)).toEqual([PROGRESS])
})

test('each record says which bus events and which subscribers it is about', () => {
  expect(RECORDS.map(sequencesIn)).toEqual([[], [0, 1, 1], [2], [3, 4], [5], [6], [7], [8, 9]])
  const named = RECORDS.map((record) => subscribersIn(record).map(({ subscriberId }) => subscriberId))
  expect(named).toEqual([['s'], ['a', 'b'], ['s'], ['s'], ['s'], ['s'], ['s'], ['s']])
})
