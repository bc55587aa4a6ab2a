import { expect, test } from 'vitest'
import { Matcher } from '../../../domain/delivery/matcher.js'
import { readDocument } from '../../../domain/support/json/document.js'
import { filtering, numbers, published, subscriptionWith } from './usual.js'

const [RED, BLUE] = [{ colour: 'red' }, { colour: 'blue' }]
const only = ({ colour }, version = 1) => filtering({ colour: [colour] }, version)
const onlyIf = (type) => filtering({ 'aws:DeliveryType': [type] }, 1, 'SYSTEM_METADATA')

const matcherOf = (subscribers, propagationDelayMs = 0) => {
  const matcher = new Matcher(0, propagationDelayMs)
  for (const members of subscribers) matcher.adopt(subscriptionWith(members), 0)
  return matcher
}
const change = (members, more = {}) => ({
  subscription: subscriptionWith(members),
  revision: 1,
  timeMs: 0,
  atSequence: 0,
  ...more,
})
const told = (events) =>
  events.flatMap(({ matches = [] }) => matches.map(({ subscriberId, sequences }) => `${subscriberId}: ${sequences}`))

test('each subscriber gets the events that its filters let through, with their groups if it is FIFO', () => {
  const matcher = matcherOf([{ id: 'reds', ...only(RED, 3) }])
  matcher.adopt(subscriptionWith({ id: 'blues', ordering: 'FIFO', ...only(BLUE) }), 0)
  expect(matcher.match([published(0, 50, RED, { ...BLUE, group: 'g' }, RED, BLUE)])).toEqual([
    {
      type: 'BusEventsMatched',
      beforeSequence: 100,
      evaluated: 4,
      matches: [
        { subscriberId: 'reds', filterVersion: 3, ingestedMs: 50, sequences: [0, 2] },
        { subscriberId: 'blues', filterVersion: 1, ingestedMs: 50, sequences: [1, 3], groups: ['a/g', null] },
      ],
    },
  ])
})

test('several records are reported as one, even if all missed, and no records as none', () => {
  const matcher = matcherOf([only(RED)])
  expect(matcher.match([])).toEqual([])
  expect(matcher.match([published(0, 0, BLUE), published(1, 0, BLUE)])).toEqual([
    { type: 'BusEventsMatched', beforeSequence: 200, evaluated: 2, matches: [] },
  ])
})

test('data that publishing has parsed is not parsed again', () => {
  const record = { ...published(0, 0, BLUE), documents: [readDocument(JSON.stringify(RED))] }
  expect(told(matcherOf([only(RED)]).match([record]))).toEqual(['s: 0'])
})

test('a change of filters takes effect at its place among the events, and is recorded there', () => {
  const matcher = matcherOf([only(RED)])
  matcher.expect(change(only(BLUE, 2), { atSequence: 100 }))
  expect(matcher.match([published(0, 0, RED, BLUE), published(1, 0, RED, BLUE)])).toMatchObject([
    { beforeSequence: 100, matches: [{ filterVersion: 1, sequences: [0] }] },
    { type: 'SubscriberRevisionApplied', subscriberId: 's', revision: 1, fromSequence: 100 },
    { beforeSequence: 200, evaluated: 2, matches: [{ filterVersion: 2, sequences: [101] }] },
  ])
})

test('an update waits until it has propagated, and a creation does not', () => {
  const matcher = matcherOf([{}], 500)
  matcher.expect(change({}, { timeMs: 100 }))
  matcher.expect(change({}, { timeMs: 200, revision: 2 }))
  matcher.expect(change({ id: 'new' }, { timeMs: 300, revision: 0, creates: true }))
  const appliedBy = (timeMs) => [matcher.applyChanges(timeMs).map(({ revision }) => revision), matcher.nextChangeDueMs]
  expect([599, 600, 700].map(appliedBy)).toEqual([
    [[0], 600],
    [[1], 700],
    [[2], Infinity],
  ])
})

test('with no delay, a change applies whatever the clock says', () => {
  const matcher = matcherOf([{}])
  matcher.expect(change({}, { timeMs: 100 }))
  expect(matcher.applyChanges(0)).toHaveLength(1)
})

test('a revoke overtakes its own subscriber’s updates, which then never apply, but not its delete', () => {
  const matcher = matcherOf([{}, { id: 'other' }], 500)
  for (const members of [{}, { id: 'other' }, { revoked: true }]) matcher.expect(change(members))
  matcher.expect(change({ deleted: true }, { atSequence: 100 }))
  expect(matcher.applyChanges(0)).toMatchObject([{ subscriberId: 's', state: 'withdrawn' }])
  expect(told(matcher.match([published(0, 0, RED)]))).toEqual(['other: 0'])
  expect(matcher.applyChanges(500)).toMatchObject([{ subscriberId: 'other' }, { state: 'withdrawn' }])
})

test.each([
  [{}, 'running', ['s: 0']],
  [{ state: 'STOPPED' }, 'stopped', ['s: 0']],
  [{ provisioning: true }, 'stopped', []],
  [{ deleted: true }, 'withdrawn', []],
])('a subscriber with %j is %s, and matches %j', (members, state, matches) => {
  const matcher = matcherOf([{}])
  matcher.expect(change(members))
  const events = matcher.match([published(0, 0, RED)])
  expect([events[0].state, told(events)]).toEqual([state, matches])
  expect(events[0].provisioning).toBe(members.provisioning)
})

test('only a creation starts a replay, and only a resume at LATEST skips', () => {
  const marksOf = (members, more) => {
    const matcher = new Matcher(300, 0)
    matcher.expect(change(members, { atSequence: 200, ...more }))
    const [{ replays, skipsBeforeSequence }] = matcher.applyChanges(0)
    return { replays, skipsBeforeSequence }
  }
  expect(marksOf({ replay: {} }, { creates: true })).toEqual({ replays: true })
  expect(marksOf({}, { creates: true })).toEqual({})
  expect(marksOf({ replay: {} }, { resumesAtLatest: true })).toEqual({ skipsBeforeSequence: 200 })
})

test('a replay is matched against the filters of today, as far as it was read', () => {
  const matcher = matcherOf([only(RED)])
  matcher.adopt(subscriptionWith(only(BLUE, 2)), 4)
  expect(matcher.matchReplay('s', [published(0, 10, RED, BLUE), published(1, 20, RED)], 900)).toEqual([
    {
      type: 'HistoryMatched',
      subscriberId: 's',
      revision: 4,
      beforeSequence: 200,
      evaluated: 3,
      matches: [{ subscriberId: 's', filterVersion: 2, ingestedMs: 10, sequences: [1] }],
    },
  ])
  expect(matcher.matchReplay('s', [], 900)).toMatchObject([{ beforeSequence: 900, matches: [] }])
})

test('nothing after the end of a replay is matched, as replayed or live', () => {
  const matcher = matcherOf([{ replay: { endMs: 20 } }])
  const records = [19, 20, 21].map((timeMs, revision) => published(revision, timeMs, RED))
  const history = matcher.matchReplay('s', records, 900)
  expect([told(history), history[0].beforeSequence]).toEqual([['s: 0', 's: 100'], 900])
  expect(told(matcher.match(records))).toEqual(['s: 0', 's: 100'])
})

test('a replay is said to be past its end once, in a record that starts there', () => {
  const ending = (id, endMs, more = {}) => ({ id, replay: { endMs }, ...more })
  const gone = [ending('gone', 5), ending('gone', 5, { deleted: true })]
  const matcher = matcherOf([ending('a', 20), ending('b', 20), { id: 'endless', replay: {} }, ...gone])
  const events = matcher.match([20, 21, 22].map((timeMs, revision) => published(revision, timeMs, RED)))
  expect(events.map(({ beforeSequence, pastEndOf }) => [beforeSequence, pastEndOf])).toEqual([
    [100, undefined],
    [300, ['a', 'b']],
  ])
})

test('a filter can tell replayed from live events', () => {
  const matcher = matcherOf(['LIVE', 'REPLAY'].map((id) => ({ id, ...onlyIf(id) })))
  const records = [published(0, 0, RED)]
  expect(told(matcher.match(records))).toEqual(['LIVE: 0'])
  expect(told(['LIVE', 'REPLAY'].flatMap((id) => matcher.matchReplay(id, records, 100)))).toEqual(['REPLAY: 0'])
})

test('a subscriber that was withdrawn while its replay was read gets none of it', () => {
  expect(matcherOf([{}, { deleted: true }]).matchReplay('s', [published(0, 0, RED)], 100)).toEqual([])
})

test('a stored filter that does not compile is a broken invariant, which names the subscriber', () => {
  expect(() => matcherOf([filtering({ colour: 'red' })])).toThrow('A stored filter of subscriber/s does not compile')
})

test('a wide fan-out is matched a few records at a time', () => {
  const matcher = matcherOf(numbers(100).map((id) => ({ id: `s${id}` })))
  const records = numbers(3).map((revision) => published(revision, 0, ...Array(100).fill(RED)))
  expect(matcher.match(records).map(({ beforeSequence }) => beforeSequence)).toEqual([200])
})
