import { expect, test } from 'vitest'
import { createMask } from '../../../../domain/targets/http/mask.js'
import { readToken, tokenRequest } from '../../../../domain/aggregates/api-destination/http/oauth.js'

const credentials = {
  endpoint: 'https://id.test/token?v=2',
  clientId: 'app',
  secretRef: 'a&b',
  parameters: {
    headers: [{ key: 'X-Realm', secretRef: 'realm' }, { key: 'Host' }],
    query: [{ key: 'q', value: '1' }],
    body: [{ key: 'scope', value: 'read' }, { key: 'client_id' }],
  },
}
const FORM = 'scope=read&client_id=app&client_secret=a%26b'

const read = (status, body) =>
  readToken({ kind: 'response', status, headers: {}, body: Buffer.from(body) }, 1000, createMask(['hunter2']))

test('the token request is a form with no grant type of our own', () => {
  const [request, body] = tokenRequest({ ...credentials, method: 'PUT' }, (ref) => ref)
  expect(request).toMatchObject({ method: 'PUT', origin: 'https://id.test', path: '/token?v=2&q=1' })
  expect(request.headers).toMatchObject({ 'X-Realm': 'realm', 'Content-Type': 'application/x-www-form-urlencoded' })
  expect(request.headers).not.toHaveProperty('Host')
  expect(body.toString()).toBe(FORM)
})

test('a GET carries the form in its query', () => {
  const [request, body] = tokenRequest({ ...credentials, method: 'GET' }, (ref) => ref)
  expect([request.path, body]).toEqual([`/token?v=2&q=1&${FORM}`, undefined])
})

test.each(['POST', 'GET'])("an Authorization header replaces the form's credentials in a %s", (method) => {
  const parameters = {
    headers: [{ key: 'authorization', secretRef: 'Basic YTpi' }],
    body: [{ key: 'scope', value: 'read' }],
  }
  const [request, body] = tokenRequest({ ...credentials, method, parameters }, (ref) => ref)
  expect(request.headers.authorization).toBe('Basic YTpi')
  expect(body?.toString() ?? request.path).toBe(method === 'GET' ? '/token?v=2&scope=read' : 'scope=read')
})

test.each([
  [3600, 3_541_000],
  ['3600', 3_541_000],
  [120, 61_000],
  [61, 31_500],
  [10, 6000],
  [undefined, Infinity],
  ['never', Infinity],
])('a token that expires in %j goes stale a minute early, or halfway', (expires_in, staleAtMs) => {
  expect(read(201, JSON.stringify({ access_token: 't', expires_in })).right).toEqual({ value: 't', staleAtMs })
})

test.each(['', 'null', 'access_token=t0k3n', '{"accessToken":"t0k3n"}', '{"access_token":"t0k3n\\n"}'])(
  'the answer %j is denied without being quoted',
  (body) => {
    const reason = 'The authorization endpoint returned HTTP status 200, but no JSON with a usable access_token.'
    expect(read(200, body).left).toEqual({ reason })
  },
)

test("a denial gives the endpoint's own error, masked", () => {
  const body = '{"error":"invalid_client","error_description":"hunter2 is wrong"}'
  const reason = 'The authorization endpoint returned HTTP status 401 (invalid_client: *** is wrong).'
  expect(read(401, body).left).toEqual({ reason })
})

test('only an outage may pass', () => {
  expect(read(302, '').left.passing).toBeUndefined()
  expect(read(429, '').left.passing.code).toBe('THROTTLING')
  expect(read(500, '').left.passing.code).toBe('INVOCATION_DEPENDENCY_INTERNAL')
  expect(readToken({ kind: 'timeout' }, 0, createMask([])).left.passing.code).toBe('EXECUTION_TIMEOUT')
})
