// What delivery holds on the heap, and the sockets that it uses, stay bounded whatever hangs.
import { expect, test } from 'vitest'
import { Shell, SMALL } from './shell.js'
import { batching, numbers, QUEUE, retrying, SECOND } from './usual.js'

const MIB = 2 ** 20

const flooded = (shell, hundreds) => numbers(hundreds).reduce(() => shell.publish(100), shell)
const callsTo = (shell, id) => shell.asked('call').filter(({ call }) => call.subscription.id === id).length

test('a target that hangs gets only so many calls, and one more for each that ends', () => {
  const shell = flooded(new Shell().subscribe().hold('call'), 3)
  const inFlight = shell.calls().length
  expect(inFlight).toBeLessThan(300)
  expect(shell.allowOne('call').calls()).toHaveLength(inFlight + 1)
})

test('a target that takes large batches gets so few calls that they hold at most 64 MiB, with as many prepared', () => {
  const shell = new Shell().subscribe({ targetArn: 'arn:aws:kinesis:us-east-1:000000000000:stream/s' })
  shell.hold('call').publish(50)
  expect([shell.calls().length, shell.asked('prepare').length]).toEqual([16, 32])
})

test('large events are prepared a few at a time, however many a batch may hold', () => {
  expect(new Shell().subscribe(batching(100)).hold('prepare').publish(100).asked('prepare').length).toBeLessThan(50)
})

test('delivery pauses while the ledger has yet to take many large bodies', () => {
  const madeBody = new Uint8Array(MIB)
  const shell = Object.assign(new Shell({ rate: 100 }), { prepare: () => ({ ...SMALL, madeBody }) })
  shell.subscribe().publish(60).hold('record').advance(1000)
  expect(shell.calls().length).toBeGreaterThan(20)
  expect(shell.calls().length).toBeLessThan(50)
  expect(shell.allow('record').advance(1000).ends()).toEqual({ delivered: 60 })
})

test('while thousands of calls hang, another subscriber gets only a few', () => {
  const shell = new Shell().hold('call')
  for (const id of numbers(8)) shell.subscribe({ id: `hanging-${id}`, targetArn: QUEUE + id })
  shell.publish(100).publish(100).publish(56).subscribe({ busId: 'other' }).publish(20, 'other')
  const few = callsTo(shell, 's')
  expect(few).toBeGreaterThan(0)
  expect(few).toBeLessThan(20)
  expect(callsTo(shell.allowOne('call').publish(1, 'other'), 's')).toBe(few)
  expect(callsTo(shell.allow('call').hold('call').publish(20, 'other'), 's')).toBe(41)
})

test('delivery pauses while the ledger has yet to take thousands of outcomes', () => {
  const shell = flooded(new Shell().subscribe({ ...batching(10), state: 'STOPPED' }), 45)
  shell.hold('record').resume().allowOne('record')
  expect(shell.pendingAttempts().length).toBeLessThan(4500)
  expect(shell.allow('record').ends()).toEqual({ delivered: 4500 })
})

test('a sweep pauses while the ledger has yet to take thousands of its ends, however often it is woken', () => {
  const shell = flooded(new Shell().subscribe({ state: 'STOPPED' }), 45)
  shell.hold('record').update({ deleted: true }).allowOne('record')
  for (let times = 0; times < 3; times++) {
    shell.manager.handle({ type: 'timerFired', timer: { kind: 'subscription', id: 's' } })
    shell.settle()
  }
  shell.manager.handle({ type: 'drain' })
  expect(shell.allow('record').ends().abandoned).toBeLessThan(4500)
  expect(shell.restart().settle().ends()).toEqual({ abandoned: 4500 })
})

test('huge transformed bodies for a target that hangs are neither all sent nor all kept, and none is lost', () => {
  const shell = new Shell().subscribe().hold('call')
  shell.prepare = () => ({ bytes: 8 * 2 ** 20, extraBytes: 0 })
  shell.publish(100)
  expect(shell.calls()).toHaveLength(8)
  expect(shell.asked('prepare').filter(({ pending }) => pending.prepared).length).toBeLessThanOrEqual(8 + 16)
  shell.allow('call')
  expect(shell.ends()).toEqual({ delivered: 100 })
  expect(shell.calls()).toHaveLength(100)
  expect(shell.asked('prepare').length).toBeLessThan(200)
})

test('events that wait for a slow target are not dropped as though the rate limit had held them back', () => {
  const shell = flooded(new Shell({ rate: 100 }).subscribe(retrying(5, 60)).hold('call'), 7)
  for (let seconds = 0; seconds < 80; seconds++) numbers(5).reduce(() => shell.allowOne('call'), shell.advance(SECOND))
  expect(
    shell
      .allow('call')
      .advance(10 * SECOND)
      .ends(),
  ).toEqual({ delivered: 700 })
})
