import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { startThreadedTransport } from '../../../../infrastructure/delivery/targets/http/threaded-transport.js'

const setUp = async (answer, settings = {}) => {
  const server = createServer(async (request, response) => answer(response, await buffer(request), request))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const transport = startThreadedTransport({ allowLocalTargets: true, keepAlive: true, ...settings })
  onTestFinished(async () => {
    await transport.close()
    server.close().closeAllConnections()
  })
  const origin = `http://127.0.0.1:${server.address().port}`
  const call = (body, path = '/') => transport.exchange({ method: 'POST', origin, path, headers: {} }, body)
  return { call, server, transport }
}

test('exchanges that travel together keep their own bodies and outcomes, and leave the bodies usable', async () => {
  const { call } = await setUp((response, body, { url }) => response.writeHead(Number(url.slice(1))).end(body))
  const texts = ['small', '', 'é'.repeat(30_000), 'last']
  for (const bodies of [texts, texts.slice(0, 1), texts.slice(2, 3)].map((some) => some.map((x) => Buffer.from(x)))) {
    const outcomes = await Promise.all(bodies.map((body, index) => call(body, `/${400 + index}`)))
    expect(outcomes.map(({ status, body }) => [status, Buffer.from(body).toString()])).toEqual(
      bodies.map((body, index) => [400 + index, body.toString()]),
    )
    expect(texts).toContain(bodies[0].toString() || 'emptied')
  }
})

test('brings back the headers that rules read', async () => {
  const { call } = await setUp((response) => response.writeHead(429, { 'Retry-After': 7, Cookie: 'c' }).end())
  expect((await call(undefined)).headers).toEqual({ 'retry-after': '7' })
})

test('guards addresses as it was told to', async () => {
  const { call } = await setUp((response) => response.end(), { allowLocalTargets: false })
  expect(await call(undefined)).toMatchObject({ kind: 'forbidden' })
})

test('closing ends the exchanges in progress, and refuses more', async () => {
  const { call, server, transport } = await setUp(() => {})
  const outcome = call(undefined)
  await once(server, 'request')
  await transport.close()
  expect(await outcome).toMatchObject({ kind: 'network-error' })
  await expect(call(undefined)).rejects.toThrow('closed')
})
