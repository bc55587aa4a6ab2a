import { expect, test } from 'vitest'
import { Shell, SMALL } from './shell.js'
import { batching, numbers, QUEUE, SECOND } from './usual.js'

const MIB = 2 ** 20
const BYTES_MAX = 16 * MIB

/** Each event of the first bus is prepared into that many bytes, and those of the other bus are small. */
const shellOf = (subscribers, bytes = MIB, members = {}) => {
  const shell = new Shell({ bytesMax: BYTES_MAX })
  shell.prepare = ({ subscription }) => (subscription.busId === 'bus' ? { bytes, extraBytes: 0 } : SMALL)
  for (const id of numbers(subscribers)) shell.subscribe({ id: `large-${id}`, targetArn: QUEUE + id, ...members })
  return shell
}

const callsTo = (shell, id) => shell.asked('call').filter(({ call }) => call.subscription.id === id).length

test('many subscribers together hold no more than the budget, take turns, and lose nothing', () => {
  const shell = shellOf(40).hold('prepare', 'call').publish(3, 'bus', MIB)
  expect(shell.asked('prepare')).toHaveLength(14)
  shell.allow('prepare')
  for (let ended = 0; ended < 100; ended++) {
    expect(shell.asked('prepare').length - ended).toBe(14)
    shell.allowOne('call')
    if (ended === 40) expect(numbers(40).filter((id) => callsTo(shell, `large-${id}`) === 0)).toEqual([])
  }
  shell.allow('call')
  for (const id of numbers(40)) expect(shell.ends(`large-${id}`)).toEqual({ delivered: 3 })
  expect(shell.asked('prepare')).toHaveLength(120)
})

test('one subscriber takes at most half, and a second gets its share at once', () => {
  const shell = shellOf(1).hold('call').publish(50, 'bus', MIB)
  expect(shell.calls()).toHaveLength(8)
  shell.subscribe().publish(50, 'bus', MIB)
  expect(callsTo(shell, 's')).toBe(5)
})

test('small events go while large ones fill the budget and queue for it', () => {
  const shell = shellOf(40).hold('call').publish(3, 'bus', MIB)
  shell.subscribe({ busId: 'other' }).publish(50, 'other')
  expect(callsTo(shell, 's')).toBe(50)
})

test('output that is larger than the whole budget goes alone, also ahead of small output in its FIFO batch', () => {
  const shell = shellOf(1, 0, { ordering: 'FIFO', ...batching(10) })
  shell.prepare = ({ delivery }) => (delivery.sequence % 2 ? SMALL : { bytes: 20 * MIB, extraBytes: 0 })
  expect(shell.publish(Array(6).fill('g')).calls().flat()).toEqual(numbers(6))
})

test('batches stop waiting for their windows when others need the memory', () => {
  const shell = shellOf(100, 200_000, batching(10, 300)).publish(1, 'bus', 200_000)
  expect(shell.calls().length).toBeGreaterThanOrEqual(100 - BYTES_MAX / 200_000)
  expect(shell.asked('prepare')).toHaveLength(100)
  expect(shell.advance(300 * SECOND).calls()).toHaveLength(100)
})

test('what is stopped, ended or put back returns its bytes', () => {
  const shell = shellOf(0).subscribe().hold('call').publish(20, 'bus', MIB).stop()
  shell.answer = () => undefined
  shell.allow('call').resume('LATEST').hold('call').publish(20, 'bus', MIB)
  expect(shell.calls()).toHaveLength(8 + 8)
})
