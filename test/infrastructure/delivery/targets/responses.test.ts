// Responses that are written by hand, as servers that bend HTTP write them.
import { once } from 'node:events'
import { createServer } from 'node:net'
import { describe, expect, onTestFinished, test } from 'vitest'
import { ResponseHead } from '../../../../infrastructure/delivery/targets/http/response-head.js'
import { createUndiciTransport } from '../../../../infrastructure/delivery/targets/http/undici-transport.js'
import { arnOf, FUNCTION, subscribeTo } from '../../../features/delivery/routed.js'
import { startScene } from '../../../support/scene.js'

/** Answers each request with the text, or as a function of the socket does. */
const startReceiver = async (answer) => {
  const receiver = { requests: [], sockets: [], origin: '' }
  const server = createServer((socket) => {
    receiver.sockets.push(socket.on('error', () => undefined))
    socket.on('data', (bytes) => {
      const [, path] = /^POST (\S+)/.exec(bytes.toString()) ?? []
      if (!path) return
      receiver.requests.push(path)
      if (typeof answer === 'string') socket.write(answer)
      else answer(socket)
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => (server.close(), receiver.sockets.forEach((socket) => socket.destroy())))
  return Object.assign(receiver, { origin: `http://127.0.0.1:${server.address().port}` })
}

const callerOf = ({ origin }) => {
  const transport = createUndiciTransport({ allowLocalTargets: true, keepAlive: true })
  onTestFinished(() => transport.close())
  return () => transport.exchange({ method: 'POST', origin, path: '/', headers: {} }, undefined)
}

const OK = 'HTTP/1.1 200 OK\r\n'
const CONTINUE = 'HTTP/1.1 100 Continue\r\n\r\n'
const REST = 'X-Request-Id: r 1\r\nContent-Length: 2\r\n\r\nok'
const CHUNKED = 'Transfer-Encoding: chunked\r\n\r\n'

const BENT = Object.entries({
  'an unasked 100 Continue': CONTINUE + OK + REST,
  'several 1xx responses': `${CONTINUE}HTTP/1.1 103\r\nX-Request-Id: early\r\n\r\n\r\n${CONTINUE}${OK}${REST}`,
  '17 KB of headers': `${OK}Set-Cookie: ${'c'.repeat(17_000)}\r\n${REST}`,
  'a folded header': OK + REST.replace('r 1', 'r\r\n\t 1'),
  'bare LF': (OK + REST).replaceAll('\r', ''),
  'a repeated Content-Length': `${OK}Content-Length: 2\r\ncontent-length: 2, 2\r\n${REST}`,
  'lines that are not headers': `${OK}No colon\r\nTwo Words: 1\r\nX-Control: \x01\r\n${REST}`,
  'both kinds of framing': `${OK}X-Request-Id: r 1\r\nContent-Length: 9\r\n${CHUNKED}2\r\nok\r\n0\r\n\r\n`,
})

describe.each(BENT)('a response with %s', (_, text) => {
  test('is read whole, and the connection serves again', async () => {
    const receiver = await startReceiver(text)
    const call = callerOf(receiver)
    const whole = { status: 200, headers: { 'x-request-id': 'r 1' }, body: Buffer.from('ok'), isCut: false }
    expect([await call(), await call()]).toMatchObject([whole, whole])
    expect(receiver.sockets).toHaveLength(1)
  })

  test('is rewritten alike wherever it is split', () => {
    const bytes = Buffer.from(text)
    const expected = new ResponseHead().read(bytes).toString()
    for (let at = 1; at < bytes.length; at += Math.ceil(bytes.length / 200)) {
      const [head, first, second] = [new ResponseHead(), bytes.subarray(0, at), bytes.subarray(at)]
      const early = head.read(first)
      expect(early ? `${early}${second}` : `${head.read(second)}`).toBe(expected)
    }
  })
})

test('a response may come some time after its 100 Continue', async () => {
  const answer = (socket) => socket.write(CONTINUE, () => setImmediate(() => setImmediate(() => socket.end(OK + REST))))
  expect(await callerOf(await startReceiver(answer))()).toMatchObject({ status: 200, isCut: false })
})

test.each([
  ['lengths that differ', `${OK}Content-Length: 3\r\n${REST}`],
  ['headers past the limit', `${OK}Set-Cookie: ${'c'.repeat(200_000)}`],
  ['a broken chunk', `${OK}${CHUNKED}zz\r\n`],
])('the status stands with %s', async (_, text) => {
  expect(await callerOf(await startReceiver(text))()).toMatchObject({ status: 200, isCut: true })
})

test.each([
  ['another protocol', '220 mail ready\r\n'],
  ['nothing but 1xx responses', CONTINUE.repeat(5000)],
])('%s is a network error', async (_, text) => {
  expect(await callerOf(await startReceiver(text))()).toMatchObject({ kind: 'network-error' })
})

test('a response that was sent while the connection was idle answers no request', async () => {
  const receiver = await startReceiver(OK + REST)
  const call = callerOf(receiver)
  await call()
  await new Promise(setImmediate)
  receiver.sockets[0].write('HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n')
  expect(await call()).toMatchObject({ status: 200 })
})

test.each([
  ['a body in chunks of one byte', '1\r\nx\r\n'.repeat(30_000), 2048],
  ['the framing of one chunk', `1;${'x'.repeat(2 ** 20)}\r\nx\r\n`, 0],
])('%s is read only so far', async (_, chunks, bytesMax) => {
  const { status, body, isCut } = await callerOf(await startReceiver(`${OK}${CHUNKED}${chunks}0\r\n\r\n`))()
  expect([status, isCut]).toEqual([200, true])
  expect(body.length).toBeLessThanOrEqual(bytesMax)
})

const failuresOf = async (scene) => (await scene.eventsOf('DeliveryAttemptsFailed')).flatMap(({ attempts }) => attempts)

test('a route and API Gateway take a bent response for a delivery, and the stage $default is the root', async () => {
  const answers = BENT.flatMap(([, text]) => [text, text])
  const receiver = await startReceiver((socket) => socket.write(answers.shift()))
  const settings = { routes: { [FUNCTION]: receiver.origin }, endpoints: { 'execute-api': receiver.origin } }
  const scene = await startScene({ settings })
  for (const target of [FUNCTION, arnOf('execute-api', 'a1/$default/POST/orders')]) await subscribeTo(scene, target)
  for (const [name] of BENT) await scene.publish({ name })
  expect([await failuresOf(scene), answers]).toEqual([[], []])
  expect(new Set(receiver.requests)).toEqual(new Set(['/', '/a1/orders']))
})

test.each([
  ['broken JSON', '{"ok":true,"batch', 1],
  ['JSON past the limit that lists failures', `{"batchItemFailures":[],"log":"${'x'.repeat(2 ** 20)}`, 1],
  ['other JSON past the limit', `{"log":"${'x'.repeat(2 ** 20)}`, 0],
  ['whole JSON', '{"ok":true}', 0],
  ['text', 'Thank you', 0],
])("a route's 200 that is cut short after %s fails only if it may hide failures", async (_, start, failures) => {
  const receiver = await startReceiver((socket) => socket.end(`${OK}Content-Length: 9000000\r\n\r\n${start}`))
  const scene = await startScene({ settings: { routes: { '*': receiver.origin } } })
  await subscribeTo(scene, FUNCTION)
  await scene.publish(1)
  expect([receiver.requests.length, (await failuresOf(scene)).length]).toEqual([1, failures])
})
