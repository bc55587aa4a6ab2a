import { hash } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { isIP } from 'node:net'
import { join } from 'node:path'
import { generate } from 'selfsigned'
import { expect, onTestFinished, test, vi } from 'vitest'
import { proxiesIn, proxyFor } from '../../../../infrastructure/delivery/targets/http/proxies.js'
import { createUndiciTransport } from '../../../../infrastructure/delivery/targets/http/undici-transport.js'
import { arnOf, FUNCTION, QUEUE, subscribeTo } from '../../../features/delivery/routed.js'
import { scratchFolder } from '../../../e2e/processes.js'
import { startProxy } from '../../../support/proxy.js'
import { startScene } from '../../../support/scene.js'

const peerOf = (url) => {
  const { protocol, hostname, port } = new URL(url)
  return { protocol, hostname: hostname.replace(/^\[|\]$/g, ''), port }
}

test('each scheme has its own variable, and lower case comes first', () => {
  const originsIn = (environment) =>
    ['https://a.test', 'http://a.test'].map((url) => proxyFor(proxiesIn(environment), peerOf(url))?.origin)
  expect(originsIn({ HTTPS_PROXY: 'one.test:3128', https_proxy: '' })).toEqual(['http://one.test:3128', undefined])
  expect(originsIn({ HTTP_PROXY: 'one.test', http_proxy: 'https://[::1]:8/' })).toEqual([undefined, 'https://[::1]:8'])
  expect(originsIn({ HTTPS_PROXY: 'socks5://one.test', NO_PROXY: '*' })).toEqual([undefined, undefined])
})

test.each([
  ['shop.test', ['shop.test', 'api.shop.test:8443'], ['myshop.test', 'shop.test.other.test']],
  ['a.test, .SHOP.test *.b.test', ['a.test', 'shop.test', 'x.shop.test', 'x.b.test'], ['c.test']],
  ['shop.test:443', ['shop.test'], ['shop.test:8443']],
  ['10.0.0.0/8,127.0.0.1,0.2', ['10.1.2.3', '127.0.0.1:9'], ['11.0.0.1', '127.0.0.2', '[::1]', 'ten.test']],
  ['::1,fd00::/8,[2001:db8::1]:8443', ['[::1]', '[fd00::2]', '[2001:db8::1]:8443'], ['[2001:db8::1]', '10.0.0.1']],
])('NO_PROXY=%s exempts %j and not %j', (NO_PROXY, exempt, others) => {
  const proxies = proxiesIn({ HTTPS_PROXY: 'http://proxy.test', NO_PROXY })
  expect([...exempt, ...others].filter((host) => !proxyFor(proxies, peerOf(`https://${host}`)))).toEqual(exempt)
})

test.each(['socks5://ann:4711@proxy.test', 'http://ann:4711/x@proxy.test', 'http://ann:4711@'])(
  'the proxy %s is refused without being quoted',
  (HTTPS_PROXY) => {
    expect(() => proxiesIn({ HTTPS_PROXY })).toThrow(/^HTTPS_PROXY must be an http or https URL(?!.*4711)/)
  },
)

const certificateFor = async (altName) => {
  const extensions = [{ name: 'subjectAltName', altNames: [altName] }]
  const subject = [{ name: 'commonName', value: altName.value ?? 'proxy' }]
  const { cert, private: key } = await generate(subject, { keyType: 'ec', algorithm: 'sha256', extensions })
  return { cert, key }
}

const startReceiver = async (tls?) => {
  const seen = []
  const answer = ({ headers }, response) => (seen.push(headers), response.end('{}'))
  const server = tls ? createTlsServer(tls, answer) : createServer(answer)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { seen, port: server.address().port }
}

const callerThrough = (proxyUrl, { allowLocalTargets = true, addresses = ['127.0.0.1'], ca = undefined } = {}) => {
  const proxies = proxiesIn({ HTTPS_PROXY: proxyUrl, HTTP_PROXY: proxyUrl })
  const resolve = async () => addresses.map((address) => ({ address, family: isIP(address) }))
  const transport = createUndiciTransport({ allowLocalTargets, keepAlive: true, proxies }, { resolve, ca })
  onTestFinished(() => transport.close())
  return (origin) => transport.exchange({ method: 'POST', origin, path: '/', headers: {} }, Buffer.from('1'))
}

test.each(['http', 'https'])("through an %s proxy, the certificate must still be the target's", async (scheme) => {
  const [ours, theirs] = [
    await certificateFor({ type: 2, value: 'hook.test' }),
    await certificateFor({ type: 7, ip: '127.0.0.1' }),
  ]
  const [{ port, seen }, proxy] = [await startReceiver(ours), await startProxy(scheme === 'https' && theirs)]
  const call = callerThrough(proxy.url, { ca: ours.cert + '\n' + theirs.cert })
  for (let count = 0; count < 2; count++) expect(await call(`https://hook.test:${port}`)).toMatchObject({ status: 200 })
  expect((await call(`https://other.test:${port}`)).cause).toContain('altnames')
  expect(proxy.asked).toEqual([`hook.test:${port}`, `other.test:${port}`])
  expect(seen.map((headers) => headers['proxy-authorization'])).toEqual([undefined, undefined])
})

test('the proxy is asked for each address that the guard allowed, until one works', async () => {
  const [{ port, seen }, proxy] = [await startReceiver(), await startProxy()]
  proxy.refuses = (authority) => authority.startsWith('127.')
  const call = callerThrough(proxy.url, { addresses: ['::1', '127.0.0.1'] })
  expect(await call(`http://hook.test:${port}`)).toMatchObject({ status: 200 })
  expect(proxy.asked).toEqual([`127.0.0.1:${port}`, `[::1]:${port}`])
  expect(seen).toMatchObject([{ host: `hook.test:${port}` }])
})

test('the proxy is not asked for what the guard refuses', async () => {
  const [{ port }, proxy] = [await startReceiver(), await startProxy()]
  const call = callerThrough(proxy.url, { allowLocalTargets: false })
  for (const host of ['hook.test', '127.0.0.1'])
    expect(await call(`https://${host}:${port}`)).toMatchObject({ kind: 'forbidden' })
  expect(proxy.asked).toEqual([])
})

test("a proxy's refusal is not the target's answer, and its password is not shown", async () => {
  const [{ port }, proxy] = [await startReceiver(), await startProxy()]
  expect(await callerThrough(proxy.urlWith('wrong'))(`http://127.0.0.1:${port}`)).toEqual({
    kind: 'network-error',
    cause: `the proxy ${proxy.origin} opened no tunnel to 127.0.0.1:${port}: it answered 407`,
  })
})

test.each([
  ['', 3],
  ['127.0.0.0/8', 0],
])('with NO_PROXY=%s, a route, API Gateway and an SDK client open %i tunnels', async (exempt, tunnels) => {
  const [receivers, proxy] = [await Promise.all([1, 2, 3].map(() => startReceiver())), await startProxy()]
  vi.stubEnv('HTTP_PROXY', proxy.url)
  vi.stubEnv('NO_PROXY', exempt)
  const [route, gateway, lambda] = receivers.map(({ port }) => `http://127.0.0.1:${port}`)
  const endpoints = { 'execute-api': gateway, lambda }
  const scene = await startScene({ settings: { routes: { [QUEUE]: route }, endpoints } })
  for (const target of [QUEUE, arnOf('execute-api', 'a1/prod/POST'), FUNCTION]) await subscribeTo(scene, target)
  await scene.publish(1)
  expect(await scene.eventsOf('DeliveryAttemptsFailed')).toEqual([])
  expect([receivers.map(({ seen }) => seen.length), proxy.asked.length]).toEqual([[1, 1, 1], tunnels])
})

test('credentials from SSO are fetched through the proxy', async () => {
  const [sso, lambda, proxy, HOME] = [await startReceiver(), await startReceiver(), await startProxy(), scratchFolder()]
  const [cache, startUrl] = [join(HOME, '.aws/sso/cache'), 'https://sso.test/start']
  mkdirSync(cache, { recursive: true })
  const token = { accessToken: 'dummy', expiresAt: '2999-01-01T00:00:00Z' }
  writeFileSync(join(cache, `${hash('sha1', startUrl)}.json`), JSON.stringify(token))
  const profile = `sso_start_url=${startUrl}\nsso_region=us-east-1\nsso_account_id=000000000000\nsso_role_name=test`
  writeFileSync(join(HOME, 'config'), `[profile sso]\n${profile}`)
  const environment = {
    HOME,
    AWS_PROFILE: 'sso',
    AWS_CONFIG_FILE: join(HOME, 'config'),
    AWS_SHARED_CREDENTIALS_FILE: join(HOME, 'none'),
    AWS_ENDPOINT_URL_SSO: `http://127.0.0.1:${sso.port}`,
    HTTP_PROXY: proxy.url,
  }
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value)
  const endpoints = { lambda: `http://127.0.0.1:${lambda.port}` }
  const scene = await startScene({ settings: { useAws: true, endpoints } })
  await subscribeTo(scene, FUNCTION)
  await scene.publish(1)
  expect(sso.seen).toMatchObject([{ 'x-amz-sso_bearer_token': 'dummy' }])
  expect(proxy.asked).toEqual([`127.0.0.1:${sso.port}`])
})
