import { expect, test } from 'vitest'
import { evolveProgress, isMatchingReplay, runningMs } from '../../../domain/delivery/progress.js'

const applied = (revision, state, fromSequence, more = {}) => ({
  type: 'SubscriberRevisionApplied',
  revision,
  state,
  fromSequence,
  ...more,
})
const matches = (...lists) => lists.map((sequences) => ({ subscriberId: 's', sequences }))
const matched = (...lists) => ({ type: 'BusEventsMatched', matches: matches(...lists) })
const history = (beforeSequence, ...lists) => ({ type: 'HistoryMatched', beforeSequence, matches: matches(...lists) })
const redriven = (...lists) => ({ type: 'DeliveriesRedriven', matches: matches(...lists) })
const attempt = (sequence, number = 1, startedMs = 0) => ({ sequence, number, startedMs })
const succeeded = (...attempts) => ({ type: 'DeliveryAttemptsSucceeded', attempts })
const failed = (...attempts) => ({ type: 'DeliveryAttemptsFailed', attempts })
const ended = (end, ...sequences) => ({ type: 'DeliveriesEnded', end, sequences })

const NEW = applied(0, 'running', 200)
const REPLAYING = { ...NEW, replays: true }

const after = (...events) => {
  const book = new Map()
  for (const { atMs = 0, ...event } of events) evolveProgress(book, { subscriberId: 's', ...event }, [], atMs)
  return book.get('s')
}

test('a new subscriber starts where it was created, with nothing behind it', () => {
  const progress = after(NEW)
  expect(progress).toMatchObject({ state: 'running', liveFromSequence: 200, backlogBeforeSequence: 200, open: 0 })
  expect(isMatchingReplay(progress)).toBe(false)
})

test('a replay is matched until it meets the live events, or the subscriber is withdrawn', () => {
  expect(isMatchingReplay(after(REPLAYING))).toBe(true)
  expect(isMatchingReplay(after(REPLAYING, history(100), applied(1, 'stopped', 200)))).toBe(true)
  expect(isMatchingReplay(after(REPLAYING, history(200)))).toBe(false)
  expect(isMatchingReplay(after(REPLAYING, applied(1, 'withdrawn', 200)))).toBe(false)
})

test('a delivery is open from its match to its end, and each kind of end is counted', () => {
  const events = [NEW, matched([200, 201, 202], [300, 301, 302]), failed(attempt(200), attempt(201))]
  expect(after(...events)).toMatchObject({ open: 6, failedAttempts: 2 })
  const ends = [succeeded(attempt(200, 2)), ended('dropped', 201, 202), ended('dropped', 300)]
  const progress = after(...events, ...ends, { type: 'DeadLetterWritesTried', writes: [] })
  expect([progress.open, progress.ends]).toEqual([2, { delivered: 1, dropped: 3 }])
})

test('open deliveries of events that predate the subscriber are counted apart', () => {
  const events = [REPLAYING, matched([200]), history(200, [0, 1], [100])]
  expect(after(...events)).toMatchObject({ open: 4, openReplays: 3 })
  expect(after(...events, ended('expired', 0, 200))).toMatchObject({ open: 2, openReplays: 2 })
})

test('its clock runs only while it does, and not while the server is down', () => {
  const events = [
    { ...NEW, atMs: 1000 },
    applied(1, 'running', 200, { atMs: 1010 }),
    applied(2, 'stopped', 200, { atMs: 1030 }),
  ]
  expect(runningMs(after(...events), [], 5000)).toBe(30)
  const resumed = after(...events, applied(3, 'running', 200, { atMs: 2000 }))
  expect(runningMs(resumed, [], 2500)).toBe(530)
  expect(runningMs(resumed, [{ fromMs: 2100, toMs: 2200, totalMs: 100 }], 2500)).toBe(430)
})

test('what waited through a stop is backlog, and what waited through another update is not', () => {
  expect(after(NEW, applied(1, 'running', 500))).toMatchObject({ revision: 1, backlogBeforeSequence: 200 })
  expect(after(NEW, applied(1, 'stopped', 300), applied(2, 'running', 500))).toMatchObject({
    revision: 2,
    backlogBeforeSequence: 500,
    liveFromSequence: 200,
  })
})

test('what a resume at LATEST skipped stays skipped through later stops and resumes', () => {
  const events = [NEW, applied(1, 'stopped', 200), applied(2, 'running', 500, { skipsBeforeSequence: 400 })]
  expect(after(...events, applied(3, 'stopped', 600), applied(4, 'running', 700))).toMatchObject({
    skipsBeforeSequence: 400,
    skipsBeforeRevision: 2,
  })
})

test('a redrive opens deliveries again, as backlog up to the last of them', () => {
  expect(after(NEW, matched([500]), redriven([200]), redriven([201, 202], [300, 301]))).toMatchObject({
    open: 6,
    redriven: 5,
    backlogBeforeSequence: 302,
  })
  expect(after(NEW, redriven([7])).backlogBeforeSequence).toBe(200)
})

test('it knows when the backlog last had a first attempt, whatever order the outcomes come in', () => {
  const triedMs = (...events) => after(REPLAYING, ...events).backlogTriedMs
  expect(triedMs(succeeded(attempt(0, 1, 10), attempt(1, 1, 20), attempt(2, 2, 30), attempt(200, 1, 40)))).toBe(20)
  expect(triedMs(failed(attempt(1, 1, 20)), succeeded(attempt(0, 1, 10)))).toBe(20)
})

test('nothing can happen to a subscriber before a revision of it applies', () => {
  expect(() => after(matched([0]))).toThrow('BusEventsMatched names subscriber s before any revision')
})
