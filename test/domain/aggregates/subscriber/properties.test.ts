import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import { expect, test } from 'vitest'
import { SubscriberChange } from '../../../../domain/aggregates/subscriber/events.js'
import { validUpdate } from '../../../../infrastructure/testing/arbitraries/requests.js'
import { created, filters, given, HOUR_MS, START_MS, update } from './given.js'

const DAY_MS = 24 * HOUR_MS
const updates = fc.array(validUpdate(), { maxLength: 5 })

test('an omitted member is kept, and a supplied one owes nothing to what was stored', () => {
  fc.assert(
    fc.property(updates, validUpdate(), (earlier, request) => {
      const history = given(created(), ...earlier.map((each) => update(each)))
      const before = history.describe()
      const onItsOwn = given(created()).and(update(request)).describe()
      const expected = {
        ...before,
        ...Object.fromEntries(Object.keys(request).map((member) => [member, onItsOwn[member]])),
      }
      expect(history.and(update(request)).describe()).toEqual(expected)
    }),
    { numRuns: 40 },
  )
})

test('sending an update twice changes nothing the second time', () => {
  fc.assert(
    fc.property(validUpdate(), (request) => {
      expect(
        given(created())
          .and(update(request))
          .when(update(request))
          .right.map(({ type }) => type),
      ).toEqual(['SubscriberUpdateAccepted'])
    }),
    { numRuns: 40 },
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
      let history = given(created())
      let nowMs = START_MS
      for (const [index, gapMs] of gaps.entries()) {
        nowMs += gapMs
        const request = update({ FilterConfiguration: filters(`{"n":[${index}]}`) }, { at: nowMs })
        const decision = history.when(request)
        expect(E.isRight(decision)).toBe(acceptedAt.length < 24 || nowMs - acceptedAt.at(-24) >= DAY_MS)
        if (E.isLeft(decision)) refusals++
        else {
          acceptedAt.push(nowMs)
          history = history.and(request)
        }
      }
      expect(history.state.filterVersion).toBe(acceptedAt.length + 1)
      expect(history.state.filterChangeTimes.length).toBeLessThanOrEqual(24)
    }),
    { numRuns: 10 },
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
    { TagResource: { Tags: { a: '1' } } },
    { UntagResource: { TagKeys: ['a'] } },
    { RevokeResource: {} },
    { DeleteSubscriber: {} },
  ]
  const stored = (value) => JSON.parse(JSON.stringify(value))
  fc.assert(
    fc.property(updates, (requests) => {
      let history = given(created(first))
      for (const step of [...requests.map((each) => update(each)), ...last]) {
        history = history.and(step)
        expect(stored(history.state)).toEqual(history.state)
      }
      expect(history.events.map((change) => SubscriberChange.decode(stored(change)))).toEqual(
        history.events.map(E.right),
      )
    }),
    { numRuns: 30 },
  )
})
