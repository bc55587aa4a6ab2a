import { expect, test } from 'vitest'
import { createMask } from '../../../../domain/targets/http/mask.js'
import { classifyResponse } from '../../../../domain/targets/http/response.js'

const plan = { request: { origin: 'https://a.test' }, sent: { method: 'POST' } }
const defaults = { mask: createMask(['sécret-key']), nowMs: Date.UTC(2027, 0, 1), retryEveryStatus: false }

const answered = (status, { headers = {}, body = '', isCut, ...options } = {}) =>
  classifyResponse({ kind: 'response', status, headers, body: Buffer.from(body), isCut }, plan, {
    ...defaults,
    ...options,
  })

test.each([200, 206, 299])('%i succeeds whatever it asks for', (status) => {
  expect(answered(status, { headers: { 'retry-after': '-1' } })).toEqual({ request: plan.sent, status })
})

test.each([
  [101, 'CUSTOMER_VALIDATION', true],
  [300, 'CUSTOMER_VALIDATION', true],
  [400, 'CUSTOMER_VALIDATION', true],
  [401, 'ACCESS_DENIED', undefined],
  [403, 'ACCESS_DENIED', true],
  [404, 'RESOURCE_NOT_FOUND', true],
  [407, 'ACCESS_DENIED', undefined],
  [408, 'CUSTOMER_VALIDATION', true],
  [409, 'RESOURCE_CONFLICT', undefined],
  [413, 'REQUEST_TOO_LARGE', true],
  [429, 'THROTTLING', undefined],
  [500, 'INVOCATION_DEPENDENCY_INTERNAL', undefined],
])('%i fails with %s (final: %s)', (status, code, final) => {
  const message = `ApiDestination returned HTTP status ${status} with payload: no`
  expect(answered(status, { body: 'no' }).failure).toEqual({ code, message, final })
  expect(answered(status, { body: 'no', retryEveryStatus: true }).failure).toEqual({ code, message })
})

test.each([
  ['120', 120_000],
  [['7', '9'], 7000],
  ['Fri, 01 Jan 2027 00:00:30 GMT', 30_000],
  ['Friday, 01-Jan-27 00:00:30 GMT', 30_000],
  ['Fri Jan  1 00:00:30 2027', 30_000],
  ['9'.repeat(400), 366 * 86_400_000],
  ['Thu, 31 Dec 2026 00:00:00 GMT', undefined],
  ['-0', undefined],
  ['1.5', undefined],
  ['soon 2030', undefined],
])('Retry-After in form %#', (value, retryAfterMs) => {
  const { code, message, retryAfter, ...rest } = answered(503, { headers: { 'retry-after': value } }).failure
  expect(retryAfter).toEqual(retryAfterMs && { value: [value].flat()[0], waitMs: retryAfterMs })
  expect(rest).toEqual({})
})

test('a negative Retry-After is final even when every status is retried', () => {
  expect(answered(503, { headers: { 'retry-after': '-1' }, retryEveryStatus: true }).failure.final).toBe(true)
})

test('what the target says is masked and bounded', () => {
  const headers = { 'x-request-id': 'for sécret-key' }
  const { response, failure, targetRequestId } = answered(400, { headers, body: `sécret-key ${'é'.repeat(5000)}` })
  expect(response).toMatch(/^\*\*\* é{1000,1020}$/)
  expect(failure.message).toMatch(/payload: \*\*\* é/)
  expect(failure.message).toHaveLength(1024)
  expect(targetRequestId).toBe('for ***')
})

test('a body that breaks off inside a character of a secret is masked', () => {
  expect(answered(400, { body: Buffer.from('bad sé').subarray(0, -1), isCut: true }).response).toBe('bad ***')
})

test.each([
  [{ kind: 'timeout' }, 'EXECUTION_TIMEOUT', /^The delivery failed.*5 seconds/, plan.sent],
  [{ kind: 'network-error', cause: 'reset' }, 'INVOCATION_DEPENDENCY_INTERNAL', /reached: reset/, plan.sent],
  [{ kind: 'forbidden', cause: 'private' }, 'ACCESS_DENIED', /^EventBridge could not access.*private/, undefined],
])('%j is retried', (outcome, code, message, request) => {
  expect(classifyResponse(outcome, plan, defaults)).toEqual({
    failure: {
      code,
      message: expect.stringMatching(message),
      requestLeft: outcome.kind === 'network-error' ? false : undefined,
    },
    request,
  })
})
