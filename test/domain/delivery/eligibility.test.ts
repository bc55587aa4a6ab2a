import { expect, test } from 'vitest'
import { Eligibility } from '../../../domain/delivery/dispatcher/eligibility.js'
import { DAY, DEAD, MINUTE, retrying, START_MS, subscriptionWith } from './usual.js'

const PROPAGATION_MS = 500
const RUNNING = { state: 'running', sinceMs: START_MS, ranMs: 0, backlogBeforeSequence: 0, backlogTriedMs: 0 }

const eligibilityOf = ({ changes = [], timeline = [], ...progress } = {}) => {
  const view = {
    progressOf: () => ({ ...RUNNING, skipsBeforeSequence: 0, skipsBeforeRevision: 0, ...progress }),
    pendingRevisionsOf: () => changes,
    timeline: () => timeline,
    isErased: () => false,
    retentionOf: () => ({ periodMs: DAY, floorMs: 0 }),
  }
  return new Eligibility(subscriptionWith({ ...retrying(2, 60), onFailureArn: DEAD }), view, PROPAGATION_MS)
}
const delivery = (more = {}) => ({ sequence: 100, ingestedMs: START_MS, ...more })
const change = (timeMs, members = {}) => ({ timeMs, subscription: subscriptionWith(members) })

test('only a running subscriber may be sent to', () => {
  const states = ['running', 'stopped', 'withdrawn']
  expect(states.filter((state) => eligibilityOf({ state }).maySend(START_MS))).toEqual(['running'])
})

test('sending pauses from when an update has propagated until it is applied', () => {
  const eligibility = eligibilityOf({ changes: [change(START_MS), change(START_MS + 100)] })
  expect([499, 500].map((ms) => eligibility.maySend(START_MS + ms))).toEqual([true, false])
})

test.each(['deleted', 'revoked'])('sending stops at once when it is %s', (how) => {
  expect(eligibilityOf({ changes: [change(START_MS, { [how]: true })] }).maySend(START_MS)).toBe(false)
})

test('a delivery is abandoned before it is skipped, and skipped before it expires', () => {
  const endIf = (progress) => eligibilityOf(progress).forcedEndOf(delivery(), START_MS + 2 * DAY)
  expect(endIf({ state: 'withdrawn', skipsBeforeSequence: 101 })).toEqual({ end: 'abandoned' })
  expect(endIf({ skipsBeforeSequence: 101 })).toEqual({ end: 'skipped' })
  expect(endIf({ skipsBeforeSequence: 100 })).toEqual({ end: 'expired' })
})

test('a resume at LATEST skips what was redriven before it, and spares what was redriven since', () => {
  const eligibility = eligibilityOf({ skipsBeforeSequence: 500, skipsBeforeRevision: 4 })
  const ends = [3, 4].map((revision) => eligibility.forcedEndOf(delivery({ redrive: { revision } }), START_MS))
  expect(ends).toEqual([{ end: 'skipped' }, undefined])
})

test('an event is retained for the whole period, not counting an outage', () => {
  const eligibility = eligibilityOf({ timeline: [{ fromMs: START_MS + 1, toMs: START_MS + 51, totalMs: 50 }] })
  expect(eligibility.retainedForMs(START_MS, START_MS + 60)).toBe(DAY - 10)
  expect([50, 51].map((ms) => eligibility.forcedEndOf(delivery(), START_MS + DAY + ms)?.end)).toEqual([
    undefined,
    'expired',
  ])
})

test('an event ages from when nothing stood before it, and a backlog not at all until it is tried', () => {
  const ageIf = (progress, more = {}) => eligibilityOf(progress).ageMs(delivery(more), START_MS + 100)
  expect(ageIf({ backlogBeforeSequence: 100 })).toBe(100)
  expect(ageIf({}, { releasedMs: START_MS + 30 })).toBe(70)
  expect(ageIf({ backlogTriedMs: START_MS + 40 })).toBe(60)
  expect(ageIf({ backlogBeforeSequence: 101 })).toBe(0)
  expect(ageIf({ backlogBeforeSequence: 101 }, { retry: { ageOriginMs: 20 } })).toBe(80)
})

test('a planned retry is given up with its last error if the policy no longer allows it', () => {
  const endingAt = (ms, attemptsMade) =>
    eligibilityOf().endBeforeAttempt(
      delivery({ retry: { attemptsMade, ageOriginMs: 0, lastCode: 'ACCESS_DENIED' } }),
      0,
      ms,
    )
  const ending = (exhausted) => ({ end: 'dead-lettered', queueArn: DEAD, code: 'ACCESS_DENIED', exhausted })
  expect(endingAt(START_MS + MINUTE, 2)).toBeUndefined()
  expect(endingAt(START_MS + MINUTE + 1, 2)).toEqual(ending('MaximumEventAgeInSeconds'))
  expect(endingAt(START_MS, 3)).toEqual(ending('MaximumRetryAttempts'))
})

test('a first attempt is lost only if the rate limit held that event back for longer than the age limit', () => {
  const endingIf = (ageMs, throttledMs) => eligibilityOf().endBeforeAttempt(delivery(), throttledMs, START_MS + ageMs)
  expect([endingIf(DAY, 0), endingIf(DAY, MINUTE), endingIf(MINUTE, DAY)]).toEqual([undefined, undefined, undefined])
  expect(endingIf(DAY, MINUTE + 1)).toMatchObject({ code: 'THROTTLING', exhausted: 'MaximumEventAgeInSeconds' })
})
