import { expect, test } from 'vitest'
import { PendingEvents } from '../../../domain/delivery/dispatcher/pending-events.js'
import { DEAD, REQUEST, sequencesOf } from './usual.js'

const KIB = 1024
const LETTERED = { end: 'dead-lettered', code: 'THROTTLING', exhausted: 'MaximumRetryAttempts', queueArn: DEAD }

/** Each row is a result, and the body if an expression made it. */
const succeeding = (...rows) => {
  const outcomes = new PendingEvents('s')
  rows.forEach(([result, madeBody], sequence) => outcomes.succeeded.add({ sequence }, result, { bytes: 7, madeBody }))
  return outcomes
}

test('an attempt keeps what the target said, and has no member for what it did not', () => {
  const said = { status: 200, response: 'ok', targetRequestId: 'r', forward: { eventId: 'e' } }
  expect(succeeding([{ request: REQUEST, ...said }], [{ request: REQUEST, status: 204 }]).take()).toStrictEqual([
    {
      type: 'DeliveryAttemptsSucceeded',
      subscriberId: 's',
      attempts: [
        { sequence: 0, request: 0, bytes: 7, ...said },
        { sequence: 1, request: 0, bytes: 7, status: 204 },
      ],
      requests: [REQUEST],
      payloads: [],
    },
  ])
})

test('the size of an attempt is its share of what was sent, where the target gives that', () => {
  expect(succeeding([{ request: REQUEST, bytes: 3 }]).take()[0].attempts).toMatchObject([{ bytes: 3 }])
})

test('an attempt that never reached the target has no request, size or body', () => {
  const outcomes = new PendingEvents('s')
  outcomes.failed.add({ sequence: 0 }, {}, { bytes: 7, madeBody: Buffer.from('body') })
  expect(outcomes.take()).toEqual([
    { type: 'DeliveryAttemptsFailed', subscriberId: 's', attempts: [{ sequence: 0 }], requests: [], payloads: [] },
  ])
})

test('a request that is one of the last two is kept once', () => {
  const [other, third] = [
    { ...REQUEST, url: DEAD },
    { ...REQUEST, method: 'Other' },
  ]
  const requests = [REQUEST, REQUEST, other, other, REQUEST, third, REQUEST]
  const [record] = succeeding(...requests.map((request) => [{ request }])).take()
  expect(record.requests).toEqual([REQUEST, other, third, REQUEST])
  expect(record.attempts.map(({ request }) => request)).toEqual([0, 0, 1, 1, 0, 2, 3])
})

test('each attempt finds its body and parameters, and a call keeps its parameters once', () => {
  const [body, shared, own] = ['body', 'shared', 'own'].map((text) => Buffer.from(text))
  const [{ attempts, payloads }] = succeeding(
    [{ request: REQUEST, parameters: shared }, body],
    [{ request: REQUEST, parameters: shared }],
    [{ request: REQUEST, parameters: own }],
    [{ request: REQUEST, parameters: own }],
  ).take()
  expect(payloads).toEqual([body, shared, own])
  expect([attempts[0].body, attempts.map(({ parameters }) => parameters)]).toEqual([0, [1, 1, 2, 2]])
})

test('large bodies are spread over several records, so that none is huge', () => {
  const rows = Array.from({ length: 5 }, () => [{ request: REQUEST }, new Uint8Array(256 * KIB)])
  const records = succeeding(...rows).take()
  expect(records.map(({ attempts }) => sequencesOf(attempts))).toEqual([[0, 1], [2, 3], [4]])
})

test('bodies count as unrecorded until they come back from the ledger', () => {
  const outcomes = succeeding([{ request: REQUEST }, new Uint8Array(10)])
  outcomes.failed.add({ sequence: 1 }, { request: REQUEST }, { madeBody: new Uint8Array(5) })
  const [{ payloads }] = outcomes.take()
  expect(outcomes.unrecordedBytes).toBe(15)
  outcomes.recorded(payloads)
  expect(outcomes.unrecordedBytes).toBe(5)
})

test('deliveries that end alike share a record, and only dead-lettered ones have letters', () => {
  const outcomes = new PendingEvents('s')
  const dropped = { end: 'dropped', code: 'THROTTLING' }
  const endings = [dropped, { end: 'expired' }, dropped, { ...dropped, code: 'ACCESS_DENIED' }]
  endings.forEach((ending, sequence) => outcomes.end(sequence, ending))
  const record = (ending, ...sequences) => ({ type: 'DeliveriesEnded', subscriberId: 's', ...ending, sequences })
  expect(outcomes.take()).toEqual([record(dropped, 0, 2), record(endings[1], 1), record(endings[3], 3)])
})

test('those of one call share a letter if they have had as many attempts', () => {
  const outcomes = new PendingEvents('s')
  const last = (attemptsMade) => ({ attemptsMade, lastMessage: 'Busy', lastRequestId: 'r' })
  outcomes.end(0, LETTERED, last(3), 0)
  outcomes.end(1, LETTERED, last(3), 0)
  outcomes.end(2, LETTERED, last(1), 0)
  outcomes.end(3, LETTERED, last(3))
  const letter = (retryAttempts, ...sequences) => ({ sequences, retryAttempts, message: 'Busy', targetRequestId: 'r' })
  expect(outcomes.take()[0].letters).toEqual([letter(2, 0, 1), letter(0, 2), letter(2, 3)])
})

test('the dead letter of an event that was never tried blames the rate limit', () => {
  const outcomes = new PendingEvents('s')
  outcomes.end(0, LETTERED)
  expect(outcomes.take()[0].letters).toEqual([
    { sequences: [0], retryAttempts: 0, message: expect.stringContaining('rate limit') },
  ])
})

test('every kind of outcome is taken once, and an attempt comes before the end that it caused', () => {
  const kinds = {
    DeliveryAttemptsSucceeded: (outcomes) => outcomes.succeeded.add({ sequence: 0 }, {}, {}),
    DeliveryAttemptsFailed: (outcomes) => outcomes.failed.add({ sequence: 1 }, {}, {}),
    DeliveriesEnded: (outcomes) => outcomes.end(1, LETTERED),
    DeadLetterWritesTried: (outcomes) => outcomes.tried({ letterId: 'l' }),
  }
  const outcomes = new PendingEvents('s')
  const types = Object.keys(kinds)
  for (const chosen of types.flatMap((_, index) => [[types[index]], types.slice(index), types.slice(0, index + 1)])) {
    for (const type of chosen.toReversed()) kinds[type](outcomes)
    expect(outcomes.isEmpty).toBe(false)
    expect([outcomes.take().map(({ type }) => type), outcomes.isEmpty]).toEqual([chosen, true])
  }
})
