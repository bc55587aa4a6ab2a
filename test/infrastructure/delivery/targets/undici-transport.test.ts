import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { buffer } from 'node:stream/consumers'
import { deflateRawSync, deflateSync, gzipSync } from 'node:zlib'
import { generate } from 'selfsigned'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { createUndiciTransport } from '../../../../infrastructure/delivery/targets/http/undici-transport.js'

const MIB = 1024 * 1024
const LOOPBACK = [{ address: '127.0.0.1', family: 4 }]

/** A server of our own and a transport whose every lookup leads to it. */
const setUp = async (answer, { settings, tls, ...surroundings } = {}) => {
  const seen = []
  const handle = async (request, response) => {
    const { method, url, headers, rawHeaders } = request
    seen.push({ method, url, headers, rawHeaders, body: (await buffer(request)).toString() })
    answer(response)
  }
  const server = tls ? createTlsServer(tls, handle) : createServer(handle)
  const sockets = []
  server.on('connection', (socket) => sockets.push(socket))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const transport = createUndiciTransport(
    { allowLocalTargets: true, keepAlive: false, ...settings },
    { resolve: async () => LOOPBACK, ...surroundings },
  )
  onTestFinished(async () => {
    await transport.close()
    server.close().closeAllConnections()
  })
  const { port } = server.address()
  const call = ({ host = 'http://127.0.0.1', body, ...request } = {}) =>
    transport.exchange({ method: 'POST', origin: `${host}:${port}`, path: '/', headers: {}, ...request }, body)
  return { call, seen, sockets, server, port, transport }
}

afterEach(() => vi.useRealTimers())

test('sends what it is given, with only the framing headers added', async () => {
  const { call, seen, port } = await setUp((response) =>
    response.writeHead(407, { 'X-Request-Id': 'r1', Constructor: 'c' }).end('who?'),
  )
  const headers = JSON.parse('{"X-Mine":"1","__proto__":"2"}')
  const outcome = await call({ method: 'PATCH', path: '/a%2Fb?c=d', headers, body: Buffer.from('é') })
  expect(seen).toMatchObject([{ method: 'PATCH', url: '/a%2Fb?c=d', body: 'é' }])
  expect(seen[0].rawHeaders.join(' ')).toBe(
    `host 127.0.0.1:${port} connection close X-Mine 1 __proto__ 2 content-length 2`,
  )
  expect(outcome).toMatchObject({ status: 407, headers: { 'x-request-id': 'r1' }, body: Buffer.from('who?') })
})

test('a request with no body has no length', async () => {
  const { call, seen } = await setUp((response) => response.end())
  await call({ method: 'GET' })
  expect(seen[0].headers).not.toHaveProperty('content-length')
})

test.each([
  [false, 3],
  [true, 1],
])('with keepAlive %s, three requests take %i connections', async (keepAlive, connections) => {
  const { call, sockets } = await setUp((response) => response.end(), { settings: { keepAlive } })
  for (let count = 0; count < 3; count++) {
    await call()
    await new Promise(setImmediate)
  }
  expect(sockets).toHaveLength(connections)
})

test('at the limit of calls, an idle connection gives way to one for another origin', async () => {
  const { call, sockets } = await setUp((response) => response.end(), {
    settings: { keepAlive: true, callsInFlightMax: 2 },
  })
  for (const name of ['a', 'b', 'b']) await call({ host: `http://${name}.test` })
  const closed = once(sockets[0], 'close')
  for (const name of ['c', 'b']) await call({ host: `http://${name}.test` })
  await closed
  expect(sockets.map(({ destroyed }) => destroyed)).toEqual([true, false, false])
})

test('a redirect is not followed', async () => {
  const { call, seen } = await setUp((response) => response.writeHead(307, { Location: '/elsewhere' }).end())
  expect(await call()).toMatchObject({ status: 307 })
  expect(seen).toHaveLength(1)
})

test('a connection that drops before the status is a network error, and after it is not', async () => {
  const early = await setUp((response) =>
    response.writeEarlyHints({ link: '</a>; rel=preload' }, () => response.destroy()),
  )
  expect(await early.call()).toMatchObject({ kind: 'network-error', requestLeft: true })
  const late = await setUp((response) => response.write('par', () => response.destroy()))
  expect(await late.call()).toMatchObject({ status: 200, body: Buffer.from('par'), isCut: true })
})

test('closing ends the exchanges in progress', async () => {
  const { call, server, transport } = await setUp(() => {})
  const outcome = call()
  await once(server, 'request')
  await transport.close()
  expect(await outcome).toMatchObject({ kind: 'network-error' })
})

describe('the deadline', () => {
  const fakeTimeouts = () => vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })

  test('is five seconds, and hangs up', async () => {
    const { call, server, sockets } = await setUp(() => {})
    fakeTimeouts()
    const settled = vi.fn()
    call().then(settled)
    await once(server, 'request')
    await vi.advanceTimersByTimeAsync(4999)
    expect(settled).not.toHaveBeenCalled()
    const closed = new Promise((resolve) => sockets[0].on('close', resolve))
    await vi.advanceTimersByTimeAsync(1)
    expect(settled).toHaveBeenCalledWith({ kind: 'timeout' })
    await closed
  })

  test('leaves a status standing when the body is slow', async () => {
    const { call } = await setUp((response) => response.write('par'))
    const received = new Promise((resolve) => {
      subscribe('undici:request:headers', resolve)
      onTestFinished(() => void unsubscribe('undici:request:headers', resolve))
    })
    fakeTimeouts()
    const outcome = call()
    await received
    await vi.advanceTimersByTimeAsync(5000)
    expect(await outcome).toMatchObject({ status: 200, isCut: true })
  })

  test('covers connecting, and nothing is sent after it', async () => {
    let answerLookup
    const lookedUp = new Promise((resolve) => (answerLookup = resolve))
    const { call, seen, server } = await setUp((response) => response.end(), { resolve: () => lookedUp })
    fakeTimeouts()
    const outcome = call({ host: 'http://slow.test' })
    await vi.advanceTimersByTimeAsync(5000)
    expect(await outcome).toEqual({ kind: 'timeout' })
    answerLookup(LOOPBACK)
    const [socket] = await once(server, 'connection')
    await new Promise((resolve) => socket.on('close', resolve))
    expect(seen).toEqual([])
  })
})

describe('the body', () => {
  const encoded = (encoding, body) => setUp((response) => response.setHeader('Content-Encoding', encoding).end(body))

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['Deflate', deflateRawSync],
  ])('is decompressed from %s', async (encoding, compress) => {
    const { call } = await encoded(encoding, compress('hello'))
    expect(await call()).toMatchObject({ body: Buffer.from('hello'), isCut: false })
  })

  test('that does not decompress leaves the status standing', async () => {
    const { call } = await encoded('gzip', '\x1fnot gzip')
    expect(await call()).toMatchObject({ status: 200, isCut: true })
  })

  test('is kept no further than 64 KiB, before or after decompression', async () => {
    const endless = await setUp((response) => response.write(Buffer.alloc(2 * MIB)))
    const bomb = await encoded('gzip', gzipSync(Buffer.alloc(16 * MIB)))
    const long = await setUp((response) => response.end(Buffer.alloc(MIB / 2)))
    for (const { status, body, isCut } of [await endless.call(), await bomb.call(), await long.call()])
      expect([status, body.length, isCut]).toEqual([200, 64 * 1024, true])
  })

  test('that comes a byte at a time is whole', async () => {
    const text = '0123456789'.repeat(100)
    const { call } = await setUp((response) => ([...text].forEach((digit) => response.write(digit)), response.end()))
    expect(await call()).toMatchObject({ body: Buffer.from(text), isCut: false })
  })
})

test('a certificate must be trusted and be for the host', async () => {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'hook.test' }] }]
  const pems = await generate([{ name: 'commonName', value: 'hook.test' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  })
  const tls = { key: pems.private, cert: pems.cert }
  const trusting = await setUp((response) => response.end(), { tls, ca: pems.cert })
  const wary = await setUp((response) => response.end(), { tls })
  expect(await trusting.call({ host: 'https://hook.test' })).toMatchObject({ status: 200 })
  expect((await trusting.call({ host: 'https://other.test' })).cause).toContain('altnames')
  expect((await wary.call({ host: 'https://hook.test' })).cause).toContain('self-signed')
})

test.each([
  ['https://hook.test', '127.0.0.1 is not a public address'],
  ['https://127.0.0.1', '127.0.0.1 is not a public address'],
  ['https://[::ffff:127.0.0.1]', '::ffff:7f00:1 is not a public address'],
  ['http://hook.test', 'plain HTTP'],
])('by default %s, which leads to our own server, is not connected to', async (host, cause) => {
  const { call, sockets } = await setUp((response) => response.end(), { settings: { allowLocalTargets: false } })
  const outcome = await call({ host })
  expect(outcome).toEqual({ kind: 'forbidden', cause: expect.stringContaining(cause) })
  expect(outcome.cause).toContain('--allow-local-targets')
  expect(sockets).toEqual([])
})

test('a name that does not resolve is a network error', async () => {
  const { call } = await setUp(() => {}, { resolve: () => Promise.reject(new Error('ENOTFOUND')) })
  expect(await call({ host: 'https://gone.test' })).toEqual({ kind: 'network-error', cause: 'ENOTFOUND' })
})
