import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { accessThrough } from '../../../../domain/aggregates/api-destination/http/access.js'
import { withBodyParameters } from '../../../../domain/targets/http/body-parameters.js'
import { planRequest } from '../../../../domain/targets/http/request.js'

const apiKey = { type: 'API_KEY', header: 'X-Key', secretRef: 'key' }
const reveal = (ref) => `secret ${ref}`

const plan = ({
  endpoint = 'https://a.test:8443/in',
  method = 'POST',
  credentials = apiKey,
  parameters,
  ...given
} = {}) => planRequest({ endpoint, method }, accessThrough({ credentials, parameters }, reveal), given, false)

const unsendable = (cause) => ({ code: 'CUSTOMER_VALIDATION', message: expect.stringContaining(cause) })

const STANDARD = {
  'Content-Type': 'application/json; charset=utf-8',
  'X-Key': 'secret key',
  'User-Agent': 'Amazon/EventBridge/ApiDestinations',
  Range: 'bytes=0-1048575',
  'Accept-Encoding': 'gzip,deflate',
}

describe('headers', () => {
  test('those that AWS removes are removed in any letter case', () => {
    const names = `A-IM Accept-Charset Accept-Datetime Accept-Encoding Cache-Control Connection Content-Encoding
      Content-Length Content-MD5 Date Expect Forwarded From Host HTTP2-Settings If-Match If-Modified-Since
      If-None-Match If-Range If-Unmodified-Since Max-Forwards Origin Pragma Proxy-Authorization Range Referer TE
      Trailer Transfer-Encoding User-Agent Upgrade Via Warning Keep-Alive`.split(/\s+/)
    const { request } = plan({
      HeaderParameters: Object.fromEntries(names.map((name) => [name, 'mine'])),
      parameters: { headers: names.map((name) => ({ key: name.toUpperCase(), value: 'mine' })) },
    }).right
    expect(request).toEqual({ method: 'POST', origin: 'https://a.test:8443', path: '/in', headers: STANDARD })
  })

  test('authorization beats the connection, which beats the subscriber, which beats the default type', () => {
    const { headers } = plan({
      HeaderParameters: { 'content-type': 'text/plain', tenant: 'subscriber', 'x-KEY': 'subscriber' },
      parameters: { headers: [{ key: 'Tenant', value: 'connection' }, { key: 'x-key' }] },
    }).right.request
    const { 'Content-Type': replaced, ...kept } = STANDARD
    expect(headers).toEqual({ ...kept, 'content-type': 'text/plain', Tenant: 'connection' })
  })

  test('Basic credentials are UTF-8 in Base64', () => {
    const { headers } = plan({ credentials: { type: 'BASIC', username: 'zoë', secretRef: 'a:b' } }).right.request
    expect(headers.Authorization).toBe('Basic em/DqzpzZWNyZXQgYTpi')
  })

  test.each([
    [{ HeaderParameters: { 'A b': '1' } }, '"A b" cannot be the name'],
    [{ HeaderParameters: { A: '1\r\nB: 2' } }, 'the header A has a character'],
    [{ HeaderParameters: { A: '😀' } }, 'the header A has a character'],
    [{ credentials: { ...apiKey, header: 'range' } }, 'the fixed header range'],
    [{ credentials: { ...apiKey, header: 'Host' } }, '"Host" cannot be the name'],
  ])('%j cannot be sent', (given, cause) => {
    expect(plan(given).left).toEqual(unsendable(cause))
  })
})

describe('the URL', () => {
  const endpoint = 'https://a.test/vans/*/stops/*?all=*'

  test('each value fills one segment of the path', () => {
    const { path } = plan({ endpoint, PathParameterValues: ['../a?b#$&', '*\uD800', 'extra'] }).right.request
    expect(path).toBe('/vans/..%2Fa%3Fb%23%24%26/stops/*%EF%BF%BD?all=*')
  })

  test.each([[['v9']], [['v9', '']], [['v9', '.']], [['v9', '..']]])('%j does not fill the path', (values) => {
    expect(plan({ endpoint, PathParameterValues: values }).left).toEqual(unsendable('PathParameterValues'))
  })

  test("the connection's query beats the subscriber's, which beats the endpoint's, on identical keys", () => {
    const { path } = plan({
      endpoint: 'https://a.test/?flag&a%20b=url&keep=1+2',
      QueryStringParameters: { 'a b': 'x&y=z', c: 'subscriber', C: 'subscriber' },
      parameters: { query: [{ key: 'c', value: 'connection' }] },
    }).right.request
    expect(path).toBe('/?flag&keep=1+2&a%20b=x%26y%3Dz&C=subscriber&c=connection')
  })
})

test('__proto__ is an ordinary key', () => {
  const odd = JSON.parse('{"__proto__":"1"}')
  const parameters = { body: [{ key: '__proto__', value: '2' }] }
  const { request, bodyFor } = plan({ HeaderParameters: odd, QueryStringParameters: odd, parameters }).right
  expect(Object.entries(request.headers)).toContainEqual(['__proto__', '1'])
  expect(request.path).toBe('/in?__proto__=1')
  expect(bodyFor(Buffer.from('{"__proto__":1}')).right.toString()).toBe('{"__proto__":"2"}')
})

test('the record of a request shows everything but its secrets', () => {
  const secret = [{ key: 's', secretRef: 'parameter' }]
  const credentials = { type: 'BASIC', username: 'ann', secretRef: 'password' }
  const { request, sent } = plan({ credentials, parameters: { headers: secret, query: secret, body: secret } }).right
  expect(request).toMatchObject({ path: '/in?s=secret%20parameter', headers: { s: 'secret parameter' } })
  expect(sent).toMatchObject({ method: 'POST', url: 'https://a.test:8443/in?s=***', bodyParameters: [['s', '***']] })
  const { 'X-Key': absent, ...standard } = STANDARD
  const added = { Host: 'a.test:8443', Connection: 'close', Authorization: 'Basic ***', s: '***' }
  expect(Object.fromEntries(sent.headers)).toEqual({ ...standard, ...added })
})

describe('the body', () => {
  const parameters = { body: [{ key: 'k', value: 'v"' }] }
  const bodyOf = (payload, given = {}) => plan({ parameters, ...given }).right.bodyFor(Buffer.from(payload))

  test('is the payload itself when there is nothing to add', () => {
    const payload = Buffer.from([0xff, 0x00])
    expect(plan().right.bodyFor(payload).right).toBe(payload)
  })

  test.each(['GET', 'HEAD'])('is left out of a %s', (method) => {
    expect(bodyOf('not JSON', { method })).toEqual({ _tag: 'Right', right: undefined })
    expect(plan({ method, parameters }).right.sent).not.toHaveProperty('bodyParameters')
  })

  test.each([
    ['{"z":9007199254740993,"2":1.0,"1":"😀"}', '{"z":9007199254740993,"2":1.0,"1":"😀","k":"v\\""}'],
    ['{"k":[1,{"k":2}],"b":{"k":"},"},"\\u006b":3,"a":1e400}', '{"b":{"k":"},"},"a":1e400,"k":"v\\""}'],
    [' { } ', '{"k":"v\\""}'],
  ])('%s keeps its text as parameters are added', (payload, expected) => {
    expect(bodyOf(payload).right.toString()).toBe(expected)
  })

  test.each(['[{}]', '"{}"', 'null', '{"a":', '', [0x7b, 0x22, 0xff, 0x22, 0x3a, 0x31, 0x7d]].map((each) => [each]))(
    '%j cannot take parameters',
    (payload) => expect(bodyOf(payload).left).toEqual(unsendable('not a JSON object')),
  )

  test('merging agrees with spreading objects', () => {
    const key = fc.string({ unit: fc.constantFrom('a', '"', '\\', ',', '}'), maxLength: 2 })
    const added = fc.dictionary(key, fc.string(), { minKeys: 1 })
    fc.assert(
      fc.property(fc.dictionary(key, fc.jsonValue()), added, fc.nat(2), (object, members, indent) => {
        const text = JSON.stringify(object, null, indent)
        const merged = withBodyParameters(Object.entries(members))(Buffer.from(text))
        expect(JSON.parse(merged.toString())).toEqual({ ...JSON.parse(text), ...members })
      }),
    )
  })
})
