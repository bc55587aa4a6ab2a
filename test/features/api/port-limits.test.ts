import * as E from 'fp-ts/lib/Either.js'
import { once } from 'node:events'
import { connect } from 'node:net'
import { expect, onTestFinished, test, vi } from 'vitest'
import { awsEndpoint } from '../../../infrastructure/api/aws/exchange.js'
import { plainText } from '../../../infrastructure/api/endpoint.js'
import { endpointsOf } from '../../../infrastructure/server/endpoints.js'
import { serveEndpoints } from '../../../infrastructure/api/http/http-server.js'
import { HTTP_LIMITS } from '../../../infrastructure/api/http/limits.js'
import { systemRandom } from '../../../infrastructure/support/random.js'
import { DEFAULT_SETTINGS } from '../../../infrastructure/settings/settings.js'
import { held, startScene } from '../../support/scene.js'

const KIB = 1024

/** A server with small limits, and one endpoint whose answers depend on the path. */
const serve = async (limits, endpoints = undefined) => {
  const [slow, reached, ended] = [held(), held(), held()]
  const warnings = []
  const answers = {
    '/': () => plainText(200, 'done'),
    '/slow': () => (reached.release(), slow.answer.then(answers['/'])),
    '/large': () => ({ status: 200, headers: {}, body: Buffer.alloc(32 * KIB * KIB) }),
    '/quiet': () => async (response) => {
      response.write('begun')
      await Promise.race([slow.answer, once(response, 'close')])
      response.end('done')
      ended.release()
    },
    '/endless': () => async (response) => {
      response.write(Buffer.alloc(32 * KIB * KIB))
      ended.release(await once(response, 'close'))
    },
  }
  const server = await serveEndpoints(
    { settings: DEFAULT_SETTINGS, random: systemRandom, log: { warn: ({ cause }) => warnings.push(cause) } },
    endpoints ?? [{ takes: () => true, needsCaller: false, answer: ({ path }) => answers[path]() }],
    { host: '127.0.0.1', port: 0 },
    { ...HTTP_LIMITS, ...limits },
  )
  const sockets = []
  onTestFinished(() => {
    slow.release()
    for (const socket of sockets) socket.destroy()
    return server.close()
  })

  /** Writes exactly that on a new connection, and reads only when asked to. */
  const write = (text) => {
    const socket = connect(new URL(server.endpoint).port, '127.0.0.1').on('error', () => {})
    sockets.push(socket)
    socket.write(text)
    const closed = new Promise((resolve) => socket.once('close', resolve))
    let heard = ''
    const hear = (pattern = undefined) =>
      new Promise((resolve) => {
        socket.on('data', (chunk) => pattern?.test((heard += chunk)) && resolve(heard))
        if (!pattern) socket.on('data', (chunk) => (heard += chunk))
        void closed.then(() => resolve(heard))
      })
    return { socket, hear, status: async () => Number(/ (\d+) /.exec(await hear(/\r\n/))?.[1]) }
  }
  const post = (path, bytes = 0, claimed = bytes) => write(head(path, claimed) + 'x'.repeat(bytes))
  return { ...server, write, post, warnings, release: slow.release, reached: reached.answer, ended: ended.answer }
}

const head = (path, bytes = 0, more = '') =>
  `POST ${path} HTTP/1.1\r\nhost: localhost\r\n${more}content-length: ${bytes}\r\n\r\n`

test('closing does not wait for a connection that has sent nothing', async () => {
  const { write, post, close } = await serve({})
  const unused = write('')
  // Connections are accepted in order, so the server now has the unused one.
  await post('/').status()
  vi.useFakeTimers({ toFake: ['setTimeout'] })
  await close().finally(() => vi.useRealTimers())
  expect(await unused.hear()).toBe('')
})

test('a body at the limit is taken, and a larger one is refused before it has all arrived', async () => {
  const { post, write } = await serve({ bodyBytes: 100 })
  expect(await post('/', 100).status()).toBe(200)
  expect(await post('/', 0, 101).hear(/bytes/)).toMatch(/400.*exceeds the maximum of 100 bytes/s)
  const unannounced = `POST / HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n65\r\n${'x'.repeat(101)}\r\n`
  expect(await write(unannounced).status()).toBe(400)
})

test('a client that reads only after writing hears its refusal, and may go on', async () => {
  const { write } = await serve({ bodyBytes: 100 })
  const large = (more) => head('/', 8 * KIB * KIB, more) + 'x'.repeat(8 * KIB * KIB)
  const closing = write('')
  expect(await new Promise((resolve) => closing.socket.write(large('connection: close\r\n'), resolve))).toBeFalsy()
  expect(await closing.status()).toBe(400)
  expect(await write(large('') + head('/')).hear(/done/)).toMatch(/ 400 .* 200 /s)
})

test('a request keeps its budget until it is answered, even if its client has gone; small ones still pass', async () => {
  const { post, reached, release, warnings } = await serve({ heldBytes: 100 * KIB })
  const waiting = post('/slow', 88 * KIB)
  await reached
  waiting.socket.destroy()
  expect(await post('/', 30 * KIB).status()).toBe(429)
  expect(await post('/', 30 * KIB).status()).toBe(429)
  expect(await post('/', KIB).status()).toBe(200)
  expect(warnings).toEqual([expect.stringMatching(/as many requests/)])
  release()
  expect(await post('/', 88 * KIB).status()).toBe(200)
})

test.each([
  ['keeps its budget for a while', 60_000, 429, 200],
  ['gives way once it is slow', 0, 200, 429],
])('a body that is still arriving %s', async (_, slowBodyMs, ofNewcomer, ofFirst) => {
  const { post } = await serve({ heldBytes: 100 * KIB, slowBodyMs })
  const first = post('/', 50 * KIB, 50 * KIB + 1)
  await post('/').status()
  expect(await post('/', 50 * KIB).status()).toBe(ofNewcomer)
  first.socket.write('x')
  expect(await first.status()).toBe(ofFirst)
})

test('a body that is abandoned frees its budget', async () => {
  const { post } = await serve({ heldBytes: 100 * KIB })
  const abandoned = post('/', 50 * KIB, 60 * KIB)
  abandoned.socket.end()
  await abandoned.hear()
  await post('/').status()
  expect(await post('/', 80 * KIB).status()).toBe(200)
})

test('overload is worded as each kind of client expects', async () => {
  const { endpoint } = await serve({ heldBytes: 0 }, endpointsOf((await startScene()).runtime))
  const ask = async (path, headers = {}) => {
    const response = await fetch(endpoint + path, { method: 'POST', headers, body: '{}' })
    return `${response.status} ${await response.text()}`
  }
  expect(await ask('/service/AWSEventsV2/operation/PutRawEvents')).toMatch(/^429 .*#ThrottlingException/s)
  expect(await ask('/', { 'x-amz-target': 'AWSEvents.ListConnections' })).toMatch(/^400 .*"ThrottlingException"/)
  expect(await ask('/webhooks/abc')).toMatch(/^429 .*Too many requests/)
  expect(await ask('/api/resources')).toMatch(/^429 .*"Throttling"/)
})

test('a request counts for what it decodes to', async () => {
  const [reached, stored] = [held(), held()]
  const service = () => (reached.release(), stored.answer.then(() => E.right({})))
  const { write, post } = await serve({ heldBytes: 100 * KIB }, [awsEndpoint(service)])
  const dense = JSON.stringify(Array(1000).fill(0))
  const first = write(head('/', dense.length, 'x-amz-target: AWSEvents.Any\r\n') + dense)
  await reached.answer
  expect(await post('/service/').status()).toBe(429)
  stored.release()
  expect(await first.status()).toBe(200)
})

test.each([
  ['/', { 'x-amz-target': 'AWSEvents.ListConnections' }],
  ['/api/resources', {}],
])('JSON at %s that is too complex is refused with the cause', async (path, headers) => {
  const { endpoint } = await startScene()
  const ask = async (body) => (await fetch(endpoint + path, { method: 'POST', headers, body })).text()
  const [nested, list] = [(levels) => '['.repeat(levels) + ']'.repeat(levels), (items) => `[${Array(items).fill(0)}]`]
  expect(await ask(nested(33))).toContain('The request body nests more than 32 levels deep')
  expect(await ask(list(100_000))).toContain('The request body holds more than 100000 keys and values')
  for (const body of [nested(32), list(99_999)]) expect(await ask(body)).toContain('must be a structure')
})

test.each([
  ['before its first byte', ''],
  ['in its headers', 'POST / HTTP/1.1\r\nhost: loc'],
  ['in its body', `${head('/', 10)}x`],
])('a client that stalls %s is told so and cut off', async (_, text) => {
  const { write } = await serve({ headersMs: 20, requestMs: 30 })
  expect(await write(text).hear()).toMatch(/^HTTP\/1.1 408/)
})

test('a refused body is not read for ever', async () => {
  const { post } = await serve({ headersMs: 20, requestMs: 200 })
  expect(await post('/', 1, 2 ** 40).hear()).toMatch(/^HTTP\/1.1 400/)
})

test('headers past their limit are refused', async () => {
  const { write } = await serve({})
  expect(await write(head('/', 0, `x: ${'x'.repeat(15 * KIB)}\r\n`)).status()).toBe(200)
  expect(await write(head('/', 0, `x: ${'x'.repeat(16 * KIB)}\r\n`)).status()).toBe(431)
})

test('a connection too many is dropped, and idle ones make room for its next try', async () => {
  const { post, reached, release, warnings } = await serve({ connections: 2 })
  const [idle, busy] = [post('/'), post('/slow')]
  await Promise.all([idle.status(), reached])
  expect(await post('/').hear()).toBe('')
  await idle.hear()
  expect(await post('/').status()).toBe(200)
  release()
  expect(await busy.status()).toBe(200)
  expect(warnings).toEqual(['It has 2 connections'])
})

test('a few requests may wait on one connection, and no more', async () => {
  const { write } = await serve({ pipelined: 2 })
  expect(await write(head('/').repeat(3)).hear(/(done.*){3}/s)).toMatch(/(done.*){3}/s)
  expect(await write(head('/slow') + head('/').repeat(3)).hear()).toBe('')
})

test('queries are limited in number, and one that ends makes room', async () => {
  const { post, ended } = await serve({ streams: 1 })
  const first = post('/quiet')
  expect(await first.status()).toBe(200)
  expect(await post('/quiet').status()).toBe(429)
  first.socket.destroy()
  await ended
  expect(await post('/quiet').status()).toBe(200)
})

test('an answer that is not read is cut off, and one that only has nothing to say is not', async () => {
  const { post, ended, release } = await serve({ unreadMs: 10 })
  const quiet = post('/quiet')
  await quiet.status()
  post('/endless')
  await ended
  release()
  expect(await quiet.hear(/done/)).toContain('done')
})

test('when too much is unread, the oldest answer is cut off', async () => {
  const { post } = await serve({ unreadBytes: KIB })
  const first = post('/large')
  await once(first.socket, 'readable')
  await once(post('/large').socket, 'readable')
  expect((await first.hear()).length).toBeLessThan(32 * KIB * KIB)
})
