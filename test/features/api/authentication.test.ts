import { request } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createAuthenticator } from '../../../infrastructure/api/access/authentication.js'
import { checkAddress } from '../../../infrastructure/api/http/http-server.js'
import { createSigner } from '../../../infrastructure/client/signer.js'
import { collect } from '../../../infrastructure/queries/inspector.js'
import { checkSettings, DEFAULT_SETTINGS } from '../../../infrastructure/settings/settings.js'
import { MINUTE, rawEntry, startScene } from '../../support/scene.js'
import { credentialsOf, KEYS, ORDERS, outcomeOf, startAccounts } from './accounts-fixtures.js'

/** Unlike `fetch`, it sends the Host that it is given. */
const send = (url, { method = 'POST', headers = {}, body = '' }) =>
  new Promise((resolve, reject) =>
    request(url, { method, headers }, async (response) =>
      resolve({ status: response.statusCode, body: await text(response) }),
    )
      .on('error', reject)
      .end(body),
  )

const LIST = { 'x-amz-target': 'AWSEvents.ListConnections' }

const signed = async (url, { method = 'POST', headers = LIST, body = '{}' } = {}) => {
  const sign = createSigner('us-east-1', credentialsOf('orders'))
  return { method, body, headers: await sign(method, new URL(url), headers, Buffer.from(body)) }
}

test("a key's account owns what it makes, history shows its label, and its secret is nowhere", async () => {
  const bus = await startAccounts()
  expect(bus.EventBusArn).toContain(`:${ORDERS}:`)
  const [created] = await collect(bus.orders.inspector.history({ resource: 'shop' }))
  expect(created).toMatchObject({ by: 'orders-label', caller: { account: ORDERS, verified: true } })
  const written = JSON.stringify([await bus.recorded(), bus.logged], (_, value) =>
    typeof value === 'bigint' ? 0 : value,
  )
  expect(written).not.toContain('secret-of')
})

test('callers who are not recognised are refused in either protocol, and leave nothing in the ledger', async () => {
  const bus = await startAccounts()
  const before = await bus.recorded()
  for (const [credentials, name] of [
    [{ accessKeyId: 'nobody', secretAccessKey: 'secret-of-orders' }, 'UnrecognizedClientException'],
    [{ accessKeyId: 'orders', secretAccessKey: 'secret-of-billing' }, 'InvalidSignatureException'],
  ]) {
    const { v2, classic } = bus.as('orders', { credentials })
    const error = { name, $metadata: { httpStatusCode: 403 } }
    await expect(v2.createEventBus({ Name: 'b' })).rejects.toMatchObject(error)
    await expect(classic.deleteConnection({ Name: 'c' })).rejects.toMatchObject(error)
  }
  for (const path of ['/', '/api/resources'])
    expect(await send(bus.endpoint + path, {})).toMatchObject({
      status: 403,
      body: expect.stringContaining('MissingAuthenticationToken'),
    })
  expect(await send(`${bus.endpoint}/health`, { method: 'GET' })).toMatchObject({ status: 200 })
  expect(await bus.recorded()).toEqual(before)
})

test('a signature covers the body, the operation, the host, the path and the query', async () => {
  const { endpoint } = await startAccounts()
  const good = await signed(endpoint)
  const withHeader = (name, value, from = good) => ({ ...from, headers: { ...from.headers, [name]: value } })
  const errorOf = async (url, sent) => /\w+Signature/.exec((await send(url, sent)).body)?.[0]
  expect(await send(endpoint, good)).toMatchObject({ status: 200 })
  expect(await errorOf(endpoint, { ...good, body: '{ }' })).toBe('InvalidSignature')
  expect(await errorOf(endpoint, withHeader('x-amz-target', 'AWSEvents.ListApiDestinations'))).toBe('InvalidSignature')
  expect(await errorOf(endpoint, withHeader('host', 'localhost'))).toBe('InvalidSignature')
  expect(await errorOf(`${endpoint}/other`, good)).toBe('InvalidSignature')
  expect(await errorOf(`${endpoint}/?a=b`, good)).toBe('InvalidSignature')
  expect(await errorOf(endpoint, withHeader('x-amz-date', 'today'))).toBe('IncompleteSignature')
  expect(await errorOf(endpoint, withHeader('authorization', 'Bearer x'))).toBe('IncompleteSignature')
  const unnamed = await signed(endpoint, { headers: {} })
  expect(await errorOf(endpoint, withHeader('x-amz-target', LIST['x-amz-target'], unnamed))).toBe('IncompleteSignature')
})

test("paths, queries and headers are made canonical as the SDK's signer makes them", async () => {
  const bus = await startAccounts()
  const url = `${bus.endpoint}/api/events?contains=${encodeURIComponent("a b+c*é'=&")}&bus=shop`
  const sent = await signed(url, { method: 'GET', body: '', headers: { 'x-note': ' a   b ' } })
  expect(await send(url, sent)).toMatchObject({ status: 200 })
  await bus.as('orders', { endpoint: `${bus.endpoint}/a%20b/c.d/` }).v2.listEventBuses({})
})

test.each([
  [-6, /^Signature expired/],
  [6, /^Signature not yet current/],
])('a clock that is %i minutes out is refused, and the SDK corrects it', async (minutes, message) => {
  const bus = await startAccounts()
  const clientOutBy = (minutes) => bus.as('orders', { systemClockOffset: minutes * MINUTE }).v2
  const client = clientOutBy(minutes)
  await expect(client.listEventBuses({})).rejects.toMatchObject({
    name: 'InvalidSignatureException',
    message: expect.stringMatching(message),
  })
  expect(await outcomeOf(client.listEventBuses({}))).toBe('ok')
  expect(await outcomeOf(clientOutBy(minutes / 2).listEventBuses({}))).toBe('ok')
})

test('a read-only key reads, and its writes are refused on the record', async () => {
  const bus = await startAccounts()
  const { v2, classic } = bus.as('auditor')
  const { EventBusArn } = await bus.billing.v2.createEventBus({ Name: 'own' })
  expect(await v2.describeEventBus({ EventBusArn })).toMatchObject({ Name: 'own' })
  expect(await outcomeOf(v2.getResourcePolicy({ ResourceArn: EventBusArn }))).toBe('ResourceNotFound')
  expect(await outcomeOf(v2.putRawEvents({ EventBusArn, Entries: [rawEntry(1)] }))).toBe('AccessDenied')
  expect(await outcomeOf(v2.deleteEventBus({ EventBusArn }))).toBe('AccessDenied')
  expect(await outcomeOf(classic.deleteConnection({ Name: 'c' }))).toBe('AccessDenied')
  expect(await collect(bus.billing.inspector.history({ by: 'auditor-label' }))).toHaveLength(3)
})

test('Basic credentials count only where an endpoint takes them', () => {
  const authenticate = createAuthenticator({ accessKeys: KEYS })
  const attempt = (pair, takesBasic) =>
    authenticate({ headers: { authorization: `Basic ${btoa(pair)}` } }, Buffer.alloc(0), 'r', takesBasic)
  expect(attempt('orders:secret-of-orders', true).right).toMatchObject({ account: ORDERS, verified: true })
  expect(attempt('orders:secret-of-billing', true).left.code).toBe('UnrecognizedClient')
  expect(attempt('orders:secret-of-orders', undefined).left.code).toBe('IncompleteSignature')
})

test('without keys, only this machine and our own pages are answered', async () => {
  const { endpoint } = await startScene()
  for (const [path, naming] of [
    ['/', LIST],
    ['/api/resources', {}],
  ]) {
    const sendWith = (headers) => send(endpoint + path, { headers: { ...naming, ...headers } })
    expect(await sendWith({ origin: endpoint, 'sec-fetch-site': 'same-origin' })).toMatchObject({ status: 200 })
    for (const headers of [
      { host: 'rebound.test', origin: 'http://rebound.test' },
      { host: 'rebound.test' },
      { origin: 'http://127.0.0.1:1' },
      { origin: 'null' },
      { 'sec-fetch-site': 'cross-site' },
    ])
      expect((await sendWith(headers)).body).toContain('AccessDenied')
  }
  expect(await send(`${endpoint}/health`, { method: 'GET', headers: { host: 'proxy.test' } })).toMatchObject({
    status: 200,
  })
})

test('listening beyond loopback needs keys and TLS, and a key needs its secret', () => {
  const check = (settings) => () => checkAddress({ host: '0.0.0.0', port: 0 }, { ...DEFAULT_SETTINGS, ...settings })
  const accessKeys = [{ id: 'k', account: ORDERS, secret: { fromEnv: 'LEDGERBUS_TEST_SECRET' } }]
  expect(check({})).toThrow(/without access keys/)
  expect(check({ accessKeys })).toThrow(/k needs the environment variable LEDGERBUS_TEST_SECRET/)
  vi.stubEnv('LEDGERBUS_TEST_SECRET', 'given')
  onTestFinished(() => void vi.unstubAllEnvs())
  expect(check({ accessKeys })).toThrow(/plain HTTP on 0.0.0.0.*Set tls, or behindTlsProxy/)
  expect(check({ accessKeys, behindTlsProxy: true })).not.toThrow()
  expect(check({ accessKeys, tls: { certFile: 'absent.pem', keyFile: 'absent.pem' } })).toThrow(/TLS.*absent.pem/)
})

test.each([
  [[], /accessKeys must have length greater than or equal to 1/],
  [[{ ...KEYS[0], readonly: true }], /readonly is unknown.*readOnly/],
  [[KEYS[0], KEYS[0]], /the id orders only once/],
  [[{ ...KEYS[0], account: 1 }], /account must be a string/],
  [[{ ...KEYS[1], account: ORDERS }], /roleArn in its own account/],
  [[{ ...KEYS[0], secret: { env: 'secret-of-orders' } }], /secret.env is unknown.*fromEnv/],
])('a mistake in the keys is named, and no secret is quoted: %#', (accessKeys, message) => {
  const problems = checkSettings({ accessKeys }).left.join()
  expect(problems).toMatch(message)
  expect(problems).not.toContain('secret-of')
})
