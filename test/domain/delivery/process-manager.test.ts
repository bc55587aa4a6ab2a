import { describe, expect, test } from 'vitest'
import { FAILED, inTurn, OK, Shell } from './shell.js'
import { batching, DAY, DEAD, filtering, MINUTE, QUEUE, retrying, SECOND, START_MS } from './usual.js'

const LETTERED = { ...retrying(0), onFailureArn: DEAD }
const OTHER = { id: 'o', busId: 'other' }
const calledFor = (shell) => shell.asked('call').map(({ call }) => call.subscription.id)
const replayReads = (shell) => shell.asked('read').filter(({ replay }) => replay)

describe('the deliveries stream', () => {
  test('a match is recorded before anything is prepared', () => {
    const shell = new Shell().subscribe().hold('record').publish()
    expect(shell.asked('prepare')).toEqual([])
    expect(shell.allow('record').ends()).toEqual({ delivered: 1 })
  })

  test('one append is under way at a time, and what is decided meanwhile shares the next', () => {
    const shell = new Shell().subscribe().hold('call').publish().hold('record').publish().publish().allow('call')
    const appends = () => shell.asked('record').map(({ events }) => events.map(({ type }) => type))
    expect(appends()).toHaveLength(3)
    shell.allowOne('record')
    expect(appends().slice(3)).toEqual([['DeliveryAttemptsSucceeded', 'BusEventsMatched']])
  })

  test('a redrive, which another appends, does not pass for the append that is under way', () => {
    const shell = new Shell().subscribe().publish().hold('record').publish()
    const before = shell.asked('record').length
    expect(shell.redrive(0).asked('record')).toHaveLength(before)
  })

  test('an append is under way until the last of its records is back', () => {
    const shell = new Shell().subscribe().hold('record').publish().publish()
    const [event] = shell.asked('record').at(-1).events
    shell.manager.handle({ type: 'recorded', busId: 'bus', recorded: { event, endsAppend: false } })
    expect(shell.settle().asked('record')).toHaveLength(2)
  })

  test('one read is under way at a time, and none while matches wait for their append', () => {
    const shell = new Shell().subscribe().hold('read', 'record').publish().publish().publish()
    expect(shell.asked('read')).toMatchObject([{ fromSequence: 0, beforeSequence: 100 }])
    expect(shell.allow('read').publish().publish().publish().asked('read')).toHaveLength(3)
    expect(shell.allow('record').ends()).toEqual({ delivered: 6 })
  })

  test('what was published during an append is matched in time for the next', () => {
    const shell = new Shell().subscribe().hold('record').publish().publish().publish()
    const { events } = shell.allowOne('record').asked('record').at(-1)
    expect(events.filter(({ type }) => type === 'BusEventsMatched')).toHaveLength(2)
  })

  test('an update is applied by a timer when it has propagated', () => {
    const shell = new Shell({ propagationDelayMs: 500 }).subscribe().stop()
    expect([499, 1].map((ms) => shell.advance(ms).deliveries.progressOf('s').state)).toEqual(['running', 'stopped'])
  })

  test('an event published before an update had propagated meets the old filters, however late it is read', () => {
    const shell = new Shell({ propagationDelayMs: 500 }).subscribe().update(filtering({ never: [1] }, 2))
    shell.hold('read').publish().publish().advance(SECOND).allow('read')
    expect(shell.publish().calls()).toEqual([[0], [100]])
  })
})

describe('replay', () => {
  const withHistory = () => new Shell().publish().publish().publish()

  test('subscribers take turns to read it, each from where its matches were recorded', () => {
    const shell = withHistory().hold('read').subscribe({ replay: {} }).subscribe({ id: 't', replay: {} })
    expect(replayReads(shell.hold('record').allow('read'))).toHaveLength(1)
    const reads = replayReads(shell.allow('record'))
    expect(reads.map(({ replay, fromSequence }) => `${replay.subscriberId} ${fromSequence}`)).toEqual([
      ...['s 0', 't 0'],
      ...['s 200', 't 200'],
    ])
    expect([shell.ends(), shell.ends('t')]).toEqual([{ delivered: 3 }, { delivered: 3 }])
  })

  test('an append of something else does not start a second read', () => {
    const shell = withHistory().hold('read').subscribe({ replay: {} }).update({})
    expect(replayReads(shell)).toHaveLength(1)
  })

  test('it is read from the starting point, or from the oldest that is retained', () => {
    const notBeforeMs = (replay) => replayReads(withHistory().subscribe({ replay }))[0].replay.notBeforeMs
    expect([{ startMs: START_MS - MINUTE }, { startMs: 1 }, {}].map(notBeforeMs)).toEqual(
      [MINUTE, DAY, DAY].map((ms) => START_MS - ms),
    )
  })

  test('it is not read for a stopped subscriber until it resumes', () => {
    const shell = withHistory().subscribe({ replay: {}, state: 'STOPPED' })
    expect(replayReads(shell)).toEqual([])
    expect(shell.resume().ends()).toEqual({ delivered: 3 })
  })

  test('a subscriber that is deleted during its read does not keep the next from its turn', () => {
    const shell = withHistory().hold('read').subscribe({ replay: {} }).subscribe({ id: 't', replay: {} })
    expect(shell.update({ deleted: true }).allow('read').ends('t')).toEqual({ delivered: 3 })
  })
})

describe('a restart', () => {
  test('repeats what was in flight, and matches what was not matched', () => {
    const shell = new Shell().subscribe().hold('call').publish()
    expect(shell.restart().settle().ends()).toEqual({ delivered: 1 })
    expect(shell.hold('read').publish().restart().settle().calls()).toEqual([[0], [0], [100]])
  })

  test('writes the letters that were left', () => {
    const shell = Object.assign(new Shell(), { answer: () => FAILED })
    shell.subscribe(LETTERED).hold('write').publish().restart().settle()
    expect(shell.recorded('DeadLetterWritesTried')).toMatchObject([{ writes: [{ outcome: 'written' }] }])
  })

  test('carries on with a replay, and with a creation that had not applied', () => {
    const shell = new Shell().publish().hold('read').subscribe({ replay: {} }).hold('record').subscribe({ id: 't' })
    expect(calledFor(shell.restart().publish()).sort()).toEqual(['s', 's', 't'])
  })

  test('remembers what was sent in the last second', () => {
    const shell = new Shell({ rate: 1 }).subscribe().restart()
    shell.manager.handle({ type: 'earlierRequest', targetArn: QUEUE, startedMs: START_MS - 400 })
    expect(shell.publish().advance(SECOND).callTimes()).toEqual([600])
  })
})

describe('a rate limit', () => {
  test('is shared by the subscribers of a target, who take turns', () => {
    const shell = new Shell({ rate: 2 })
      .subscribe()
      .subscribe(OTHER)
      .subscribe({ ...OTHER, id: 'x', targetArn: DEAD })
    shell.publish(5).publish(2, 'other').advance(MINUTE)
    const calls = shell.asked('call').map(({ call, askedMs }) => `${call.subscription.id} ${askedMs}`)
    expect(calls.filter((call) => call.startsWith('x'))).toEqual(['x 0', 'x 500'])
    expect(calls.filter((call) => !call.startsWith('x'))).toEqual([
      ...['s 0', 's 500', 'o 1000', 's 1500'],
      ...['o 2000', 's 2500', 's 3000'],
    ])
  })

  test('has calls prepared only a little ahead of it', () => {
    const shell = new Shell({ rate: 100 }).subscribe().hold('prepare').publish(100)
    expect(shell.asked('prepare').length).toBeGreaterThan(2)
    expect(shell.asked('prepare').length).toBeLessThan(20)
  })

  test('spends no turn on a subscriber that was stopped while it waited', () => {
    const shell = new Shell({ rate: 1 }).subscribe().subscribe(OTHER).publish(2).publish(1, 'other')
    expect(calledFor(shell.hold('record').stop().advance(SECOND))).toEqual(['s', 'o'])
  })

  test('asks for its timer once, however often it is stirred', () => {
    const shell = new Shell({ rate: 1 }).subscribe().subscribe(OTHER).publish(2).publish(1, 'other')
    expect(shell.asked('timer').filter(({ kind }) => kind === 'target')).toMatchObject([{ atMs: START_MS + SECOND }])
  })
})

describe('a call that has had to wait since its launch', () => {
  test.each([
    ['nothing has changed', true, () => {}],
    ['an update is applied', false, (shell) => shell.update({})],
    ['a stop is accepted', false, (shell) => shell.hold('record').stop()],
    ['the lease has ended', false, ({ manager }) => manager.handle({ type: 'leased', untilMs: START_MS })],
    ['a drain has begun', false, ({ manager }) => manager.handle({ type: 'drain' })],
  ])('when %s, may leave: %s', (_, mayLeave, happen) => {
    const shell = new Shell().subscribe().hold('call').publish()
    happen(shell)
    expect(shell.manager.wants(shell.asked('call')[0].call, START_MS)).toBe(mayLeave)
  })
})

describe('a drain', () => {
  test('records what is in flight, and reads, sends and waits for nothing more', () => {
    const shell = Object.assign(new Shell(), { answer: () => FAILED })
    shell.subscribe().hold('call').publish().hold('prepare').publish().manager.handle({ type: 'drain' })
    const before = shell.effects.length
    shell.allow('prepare').allow('call').publish()
    expect(shell.effects.slice(before)).toMatchObject([{ events: [{ type: 'DeliveryAttemptsFailed' }] }])
  })
})

describe('several nodes', () => {
  const releasing = (shell) => {
    shell.manager.handle({ type: 'releaseBus', busId: 'bus' })
    return shell.settle()
  }

  test('it leaves alone the buses that it has not taken', () => {
    const shell = new Shell().subscribe().subscribe(OTHER).hold('call').publish(1, 'other').restart(['bus'])
    const before = shell.effects.length
    shell
      .update({ id: 'o' })
      .publish(1, 'other')
      .manager.handle({ type: 'timerFired', timer: { kind: 'subscription', id: 'o' } })
    expect([shell.settle().effects.slice(before), shell.manager.has('other')]).toEqual([[], false])
    shell.manager.handle({ type: 'takeBuses', busIds: ['bus', 'other'] })
    expect(shell.settle().ends('o')).toEqual({ delivered: 2 })
  })

  test('it ignores what another node records or reads, and has nothing to wait for in releasing its bus', () => {
    const shell = new Shell().subscribe().publish().restart([])
    const [read] = shell.asked('read')
    const before = shell.effects.length
    shell.redrive(0).manager.handle({ type: 'busEventsRead', read, records: [] })
    shell.manager.handle({ type: 'subscriptionChanged', subscriptionId: 's' })
    shell.manager.handle({ type: 'releaseBus', busId: 'bus' })
    expect([shell.effects.slice(before), shell.manager.step(START_MS)]).toEqual([
      [],
      [{ type: 'release', busId: 'bus' }],
    ])
  })

  test('a released bus gives up its place in the queue for a rate limit', () => {
    const shell = releasing(new Shell({ rate: 1 }).subscribe().publish(3))
    expect([shell.advance(MINUTE).calls(), shell.asked('release').length]).toEqual([[[0]], 1])
  })

  test('a release does not wait for the window of a batch', () => {
    const shell = releasing(new Shell().subscribe(batching(2, 300)).publish())
    expect(shell.advance(DAY).asked('release')).toMatchObject([{ askedMs: 0 }])
  })

  test('a call that is prepared just as its bus is to be released is not made', () => {
    const shell = new Shell().subscribe().hold('prepare').publish()
    expect([releasing(shell).allow('prepare').calls(), shell.asked('release').length]).toEqual([[], 1])
  })

  test('taking a bus again, or another beside it, repeats nothing', () => {
    const shell = new Shell().subscribe().restart(['bus']).hold('record').update({}).publish()
    shell.manager.handle({ type: 'takeBuses', busIds: ['bus', 'other'] })
    shell.allow('record')
    expect([shell.recorded('SubscriberRevisionApplied').length, shell.calls()]).toEqual([2, [[0]]])
  })

  test.each(['read', 'record', 'prepare', 'call', 'write'])('a bus is released only after its %s is done', (type) => {
    const shell = Object.assign(new Shell(), { answer: () => FAILED }).subscribe(LETTERED)
    releasing(
      shell
        .subscribe({ id: 'idle', ...filtering({ never: [1] }) })
        .hold(type)
        .publish(),
    )
    expect([shell.asked('release'), shell.manager.has('bus')]).toEqual([[], true])
    shell.allow(type).publish(1, 'other')
    expect([shell.asked('release'), shell.manager.has('bus')]).toMatchObject([[{ busId: 'bus' }], false])
  })

  test('a bus is released only after its replay has been read', () => {
    const shell = releasing(new Shell().publish().hold('read').subscribe({ replay: {} }))
    expect([shell.asked('release').length, shell.allow('read').asked('release').length]).toEqual([0, 1])
  })

  test('a bus that is being released starts nothing, and gives up what waits for its window', () => {
    const shell = new Shell().subscribe(batching(2, 5)).hold('call').publish(3)
    releasing(shell).publish().allow('call')
    expect([shell.calls(), shell.asked('read').length, shell.asked('release').length]).toEqual([[[0, 1]], 1, 1])
  })

  test('another bus neither delays a release nor is disturbed by it', () => {
    const shell = new Shell().subscribe().subscribe(OTHER).hold('call').publish(1, 'other')
    expect(releasing(shell).asked('release')).toHaveLength(1)
    expect([shell.publish(1, 'other').allow('call').calls(), shell.ends('o')]).toEqual([[[0], [100]], { delivered: 2 }])
  })

  test('a bus that comes back starts from the ledger', () => {
    const shell = Object.assign(new Shell(), { answer: inTurn(FAILED, OK) }).subscribe()
    releasing(shell.publish()).advance(MINUTE)
    expect(shell.calls()).toEqual([[0]])
    shell.manager.handle({ type: 'takeBuses', busIds: ['bus'] })
    expect(shell.settle().ends()).toEqual({ delivered: 1 })
  })

  test('nothing is sent from the moment its lease ends, until it is extended', () => {
    const shell = new Shell().subscribe().subscribe({ ...OTHER, targetArn: DEAD })
    shell.manager.handle({ type: 'leased', untilMs: START_MS + 100 })
    shell.advance(99).publish().hold('prepare').publish().advance(1).allow('prepare').publish(1, 'other')
    expect([calledFor(shell), shell.asked('prepare').length]).toEqual([['s'], 2])
    shell.manager.handle({ type: 'leased', untilMs: START_MS + 200 })
    expect(calledFor(shell.settle())).toEqual(['s', 's', 'o'])
  })

  test('extending a lease that has not ended makes no work', () => {
    const shell = new Shell().subscribe()
    shell.manager.handle({ type: 'leased', untilMs: START_MS + 1 })
    expect(shell.manager.hasWork).toBe(false)
    shell
      .advance(1)
      .publish()
      .manager.handle({ type: 'leased', untilMs: START_MS + 2 })
    shell.settle().manager.handle({ type: 'leased', untilMs: START_MS + 3 })
    expect(shell.manager.hasWork).toBe(false)
  })
})

test('a deleted subscriber is forgotten once its last attempt is recorded', () => {
  const shell = new Shell().subscribe().hold('call').publish().update({ deleted: true }).allow('call')
  expect(shell.ends()).toEqual({ delivered: 1 })
  const [{ call }] = shell.asked('call')
  expect(() => shell.manager.handle({ type: 'callCancelled', call, nowMs: START_MS })).toThrow(
    'subscriber/s was retired',
  )
})
