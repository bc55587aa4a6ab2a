import { describe, expect, test } from 'vitest'
import { FAILED, inTurn, OK, Shell, SMALL } from './shell.js'
import { batching, BUSY, DAY, DEAD, filtering, MINUTE, retrying, SECOND, START_MS } from './usual.js'

const FIFO = { ordering: 'FIFO' }
const UNSENDABLE = { ...SMALL, failure: { code: 'INPUT_TRANSFORMATION_FAILURE', message: 'No', final: true } }
const failingOnce = ({ retry }) => (retry ? OK : FAILED)

const subscribed = (members = {}, script = {}, settings = {}) =>
  Object.assign(new Shell(settings), script).subscribe(members)

describe('attempts', () => {
  test('an attempt is recorded with when it began, how long it took and the applied revision', () => {
    const shell = subscribed().update({}).hold('call').publish().advance(30).allow('call')
    const exchange = { request: 0, bytes: 10, status: 200 }
    expect(shell.attempts()).toEqual([
      { sequence: 0, number: 1, revision: 1, startedMs: START_MS, durationMs: 30, ...exchange },
    ])
  })

  test('a failure is tried again after a backoff from its end, and its age counts from its publishing', () => {
    const shell = subscribed({}, { answer: inTurn(FAILED, FAILED, OK) }).advance(SECOND)
    shell.hold('prepare', 'call').publish().advance(20).allow('prepare').advance(30).allow('call').advance(MINUTE)
    expect(shell.callTimes()).toEqual([1020, 1550, 2550])
    expect(shell.attempts()).toMatchObject([
      { number: 1, ...BUSY, ageMs: 50, retryAtMs: START_MS + 1550 },
      { number: 2, ageMs: 550 },
      { number: 3, status: 200 },
    ])
    expect(shell.ends()).toEqual({ delivered: 1 })
  })

  test('the last failure is not retried, and its letter is written, again if that fails', () => {
    const script = { answer: () => FAILED, write: inTurn({ failure: BUSY }, {}) }
    const shell = subscribed({ ...retrying(1), onFailureArn: DEAD }, script)
    shell.publish().advance(MINUTE)
    expect(shell.attempts().map(({ retryAtMs }) => retryAtMs)).toEqual([START_MS + 500, undefined])
    const letter = { queueArn: DEAD, sequences: [0], message: 'Busy', retryAttempts: 1, targetRequestId: 'r' }
    expect(shell.asked('write')).toMatchObject([500, 1000].map((askedMs) => ({ askedMs, letter })))
    expect(shell.deliveries.deadLettersOf('s').next(1)).toEqual([])
  })

  test('a retry that is due but cannot be picked does not keep a letter from its next try', () => {
    const script = {
      answer: inTurn({ failure: { ...BUSY, final: true } }, FAILED),
      write: inTurn({ failure: BUSY }, {}),
    }
    const shell = subscribed({ onFailureArn: DEAD }, script, { rate: 20 }).hold('write')
    shell.publish(2).advance(100).hold('prepare').publish(5).allow('write').advance(SECOND)
    expect(shell.asked('write').map(({ askedMs }) => askedMs)).toEqual([0, 600])
  })

  test.each(['prepare', 'answer'])('an internal error in the %s uses no attempt', (part) => {
    const shell = subscribed({}, { [part]: inTurn(undefined, part === 'answer' ? OK : SMALL) }).publish()
    expect(shell.attempts()).toMatchObject([{ number: 1, status: 200 }])
  })

  test('a planned retry is not even prepared once the policy rules it out', () => {
    const shell = subscribed({}, { answer: () => FAILED })
    shell.publish().update(retrying(0)).advance(MINUTE)
    expect([shell.asked('prepare').length, shell.ends()]).toEqual([1, { dropped: 1 }])
  })

  test('a retry that grows too old while it is prepared is not made', () => {
    const shell = subscribed(retrying(5, 60), { answer: () => FAILED })
    shell
      .publish()
      .hold('prepare')
      .advance(2 * MINUTE)
    expect([shell.allow('prepare').calls(), shell.ends()]).toEqual([[[0]], { dropped: 1 }])
  })

  test('past events and redrives are delivered as replays, and past events before live events', () => {
    const shell = new Shell().publish().hold('read').subscribe({ replay: {} }).publish()
    shell.allow('read').redrive(100)
    const sent = shell.pendingAttempts().map(({ delivery, deliveryType }) => `${delivery.sequence} ${deliveryType}`)
    expect(sent).toEqual(['0 REPLAY', '100 LIVE', '100 REPLAY'])
  })
})

describe('batches', () => {
  test('a batch goes when it is full, or when its window ends', () => {
    const shell = subscribed(batching(2, 5)).publish(3).advance(MINUTE)
    expect([shell.calls(), shell.callTimes()]).toEqual([
      [[0, 1], [2]],
      [0, 5000],
    ])
  })

  test('only the attempts that reached the target are recorded as sharing a call', () => {
    const prepare = ({ delivery }) => (delivery.sequence % 100 === 0 ? UNSENDABLE : SMALL)
    const shell = subscribed(batching(3), { prepare }).publish(3).publish(2)
    const shared = { first: 1, size: 2 }
    expect(Object.fromEntries(shell.attempts().map(({ sequence, batch }) => [sequence, batch ?? 'none']))).toEqual({
      ...{ 0: 'none', 1: shared, 2: shared },
      ...{ 100: 'none', 101: 'none' },
    })
  })

  test('what fails for good in one call shares a letter', () => {
    const shell = subscribed({ ...batching(2), ...retrying(0), onFailureArn: DEAD }, { answer: () => FAILED })
    expect(shell.publish(3).asked('write')).toMatchObject([[0, 1], [2]].map((sequences) => ({ letter: { sequences } })))
  })

  test('what does not fit in a call goes in the next', () => {
    const shell = subscribed(batching(3), { prepare: () => ({ ...SMALL, bytes: 100_000 }) })
    expect(shell.publish(3).calls()).toEqual([[0, 1], [2]])
  })
})

describe('groups', () => {
  test('a group has one call in flight, and holds up no other', () => {
    const shell = subscribed(FIFO).hold('call').publish(['a', 'a', 'b'])
    expect(shell.calls()).toEqual([[0], [2]])
    expect(shell.allow('call').calls()).toEqual([[0], [2], [1]])
  })

  test('a group goes on when its head is given up', () => {
    const shell = subscribed({ ...FIFO, ...retrying(0) }, { answer: inTurn(FAILED, OK) })
    expect(shell.publish(['a', 'a']).ends()).toEqual({ dropped: 1, delivered: 1 })
  })

  test('a batch takes more of a group whose head it holds, also what comes while its window is open', () => {
    const shell = subscribed({ ...FIFO, ...batching(5, 1) })
    expect(shell.publish(['a', 'a']).advance(10).publish(['a']).advance(SECOND).calls()).toEqual([[0, 1, 100]])
  })

  test('waiting behind the head of its group does not age an event', () => {
    const shell = subscribed({ ...FIFO, ...batching(2) }, { answer: inTurn(OK, FAILED) }).hold('call')
    shell.publish(['a']).publish(['a', 'a']).advance(MINUTE).allow('call')
    expect(shell.attempts().slice(1)).toMatchObject([100, 101].map((sequence) => ({ sequence, ageMs: 0 })))
  })

  test('one that failed behind its head is retried when the head has gone', () => {
    const shell = subscribed({ ...FIFO, ...batching(2) }, { answer: failingOnce })
    shell.publish(['a', 'a']).update(batching(1)).advance(MINUTE)
    expect(shell.calls()).toEqual([[0, 1], [0], [1]])
  })

  test('a group that spans two filter versions still has one call in flight', () => {
    const shell = subscribed({ ...FIFO, ...batching(5), state: 'STOPPED' }).publish(['a'])
    shell.update(filtering({ group: ['a'] }, 2)).publish(['a'])
    expect(shell.hold('call').resume().calls()).toEqual([[0]])
  })

  test('a live event does not follow its group into a batch while a replayed event may yet come between', () => {
    const shell = new Shell().publish(['a']).publish(['b']).publish(['a'])
    shell.subscribe({ ...FIFO, ...batching(5), replay: {}, state: 'STOPPED' }).publish(['a'])
    expect(shell.hold('read').resume().allowOne('read').calls().flat()).toEqual([0, 100])
    expect(shell.allow('read').calls().flat()).toEqual([0, 100, 200, 300])
  })
})

describe('updates', () => {
  test('each event is transformed by the version that matched it', () => {
    const version = (number) => ({ filterVersion: number, transformer: `version ${number}` })
    const shell = subscribed({ ...version(1), state: 'STOPPED' }).publish(2)
    shell.update(version(2)).publish().update(version(3)).publish().resume()
    expect(shell.pendingAttempts().map(({ pinned }) => pinned.transformer)).toEqual(
      [1, 1, 2, 3].map((n) => `version ${n}`),
    )
  })

  test('what was prepared before an update is prepared again, with the new role', () => {
    const shell = subscribed({ ...batching(5, 1), roleArn: 'old' })
    shell.publish().update({ roleArn: 'new' }).advance(SECOND)
    expect(shell.pendingAttempts().map(({ subscription }) => subscription.roleArn)).toEqual(['new'])
  })

  test('nothing is sent once a stop is accepted, even before it is applied, and a resume sends it', () => {
    const shell = subscribed().hold('prepare').publish().hold('record').stop().allow('prepare')
    expect(shell.allow('record').publish().calls()).toEqual([])
    expect(shell.resume().calls()).toEqual([[0], [100]])
  })

  test('a stopped subscriber is not woken for its retries', () => {
    const shell = subscribed({}, { answer: failingOnce }).hold('call').publish().stop().allow('call')
    expect(shell.asked('timer').filter(({ atMs }) => atMs < START_MS + MINUTE)).toEqual([])
    expect(shell.advance(MINUTE).resume().ends()).toEqual({ delivered: 1 })
  })

  test('a resume at LATEST skips what waited, and does not retry what was in flight', () => {
    const shell = subscribed({}, { answer: inTurn(FAILED, OK) }).hold('call')
    shell.publish().stop().publish().resume('LATEST').allow('call').publish()
    expect([shell.calls(), shell.ends()]).toEqual([[[0], [200]], { skipped: 2, delivered: 1 }])
  })

  test('a retry that was planned while a delete was being recorded is abandoned at once', () => {
    const shell = subscribed({}, { answer: () => FAILED }).hold('call')
    shell.publish().hold('record').update({ deleted: true }).allow('call').allow('record')
    expect(shell.ends()).toEqual({ abandoned: 1 })
  })

  test('a retry that was planned while a skip was being recorded is skipped at once, even behind a redrive', () => {
    const shell = subscribed({}, { answer: inTurn(OK, FAILED) }).publish()
    shell.hold('call').publish().stop().hold('record').resume('LATEST').allowOne('call').allowOne('record')
    expect(shell.redrive(0).allow('record').ends()).toEqual({ delivered: 1, skipped: 1 })
  })
})

describe('retention', () => {
  test('what expires while it waits is ended within a minute', () => {
    const shell = subscribed({ state: 'STOPPED' }).publish(2)
    expect(shell.advance(DAY).ends()).toEqual({})
    expect(shell.advance(MINUTE).ends()).toEqual({ expired: 2 })
  })

  test('a redriven event expires by when it was published', () => {
    const shell = subscribed()
      .publish()
      .advance(DAY / 2)
    shell.stop().redrive(0)
    expect(shell.advance(DAY / 2 + MINUTE).ends()).toEqual({ delivered: 1, expired: 1 })
  })

  test('where undelivered events are kept, it has a period from its redrive, and hides no expiry behind it', () => {
    const shell = subscribed().publish()
    shell.keepsUndelivered = true
    shell
      .stop()
      .publish()
      .advance(DAY / 2)
    shell.redrive(0)
    expect(shell.advance(DAY / 2 + MINUTE).ends()).toEqual({ delivered: 1, expired: 1 })
    expect(shell.advance(DAY / 2 - 2 * MINUTE).ends()).toEqual({ delivered: 1, expired: 1 })
    expect(shell.advance(2 * MINUTE).ends()).toEqual({ delivered: 1, expired: 2 })
  })

  test('a shorter period expires events at once, on that bus alone', () => {
    const shell = subscribed({ state: 'STOPPED' }).subscribe({ id: 'o', busId: 'other', state: 'STOPPED' })
    shell
      .publish()
      .publish(1, 'other')
      .advance(2 * MINUTE)
    shell.retentionMs = MINUTE
    shell.manager.handle({ type: 'retentionChanged', busId: 'bus' })
    expect([shell.settle().ends(), shell.ends('o')]).toEqual([{ expired: 1 }, {}])
  })

  test('a subscriber with nothing open sets no timer', () => {
    expect(subscribed().asked('timer')).toEqual([])
  })
})

describe('a rate limit', () => {
  const limited = (members = {}) => subscribed({ ...retrying(5, 3), ...members }, {}, { rate: 1 })

  test('costs an event its first attempt once it has held it back for longer than the age limit', () => {
    const shell = limited().publish(8).advance(MINUTE)
    expect([shell.callTimes(), shell.ends()]).toEqual([[0, 1000, 2000, 3000], { delivered: 4, dropped: 4 }])
    expect(shell.recorded('DeliveriesEnded')[0]).toMatchObject({ code: 'THROTTLING' })
  })

  test('costs a backlog nothing', () => {
    expect(limited({ state: 'STOPPED' }).publish(8).resume().advance(MINUTE).ends()).toEqual({ delivered: 8 })
  })

  test('is not blamed for time that was lost otherwise', () => {
    const shell = limited().publish(2).advance(SECOND).hold('prepare').publish(2).advance(MINUTE)
    expect(shell.allow('prepare').advance(MINUTE).ends()).toEqual({ delivered: 4 })
  })
})
