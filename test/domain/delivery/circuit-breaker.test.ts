import { expect, test } from 'vitest'
import { CircuitBreaker } from '../../../domain/delivery/dispatcher/circuit-breaker.js'

const request = { method: 'POST', url: 'https://partner.test', headers: [] }
const failure = { code: 'INVOCATION_DEPENDENCY_INTERNAL', message: '503' }
const [FAILED, UNSENT, DELIVERED] = [{ request, failure }, { failure }, { request }]

const callsMaxAfter = (calls, durationMs = 100) => {
  const outage = new CircuitBreaker()
  for (const results of calls) outage.noteCall(results, durationMs)
  return outage.callsMax
}
const failures = (count) => Array(count).fill([FAILED, UNSENT])

test('256 failed calls in a row leave enough in flight for 300 a second', () => {
  expect(callsMaxAfter(failures(255))).toBe(Infinity)
  expect([0, 100, 5000].map((durationMs) => callsMaxAfter(failures(256), durationMs))).toEqual([1, 31, 1501])
})

test('one success, even within a batch, starts the count again', () => {
  expect(callsMaxAfter([...failures(300), [FAILED, DELIVERED], ...failures(255)])).toBe(Infinity)
})

test('a failure that never reached the target says nothing about it', () => {
  expect(callsMaxAfter([...failures(255), [UNSENT]])).toBe(Infinity)
  expect(callsMaxAfter([...failures(255), [UNSENT], [FAILED]])).toBe(31)
})

test('a target that refuses events is up, unlike one behind a gateway that says it is not', () => {
  const answering = (status) => callsMaxAfter(Array(256).fill([{ ...FAILED, status }]))
  expect([400, 429, 500].map(answering)).toEqual([Infinity, Infinity, Infinity])
  expect([502, 503, 504].map(answering)).toEqual([31, 31, 31])
})
