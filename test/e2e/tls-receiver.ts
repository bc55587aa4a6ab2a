import { EventEmitter, once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { generate } from 'selfsigned'
import { onTestFinished } from 'vitest'
import { scratchFolder } from './processes.js'

const keys = generate([{ name: 'commonName', value: 'ledgerbus test' }], {
  keyType: 'ec',
  algorithm: 'sha256',
  extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
})

/** An HTTPS endpoint on loopback. A server trusts it when started with `trust` in its environment. */
export const startTlsReceiver = async () => {
  const { cert, private: key } = await keys
  const certificateFile = join(scratchFolder(), 'receiver.pem')
  writeFileSync(certificateFile, cert)
  const arrivals = new EventEmitter()

  const server = createServer({ cert, key }, async (request, response) => {
    // A sender that is killed leaves requests half sent.
    const body = await text(request).catch(() => undefined)
    if (body === undefined) return
    receiver.requests.push({ path: request.url, headers: request.headers, body })
    arrivals.emit('request')
    response.writeHead(await receiver.answer()).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())

  const receiver = {
    url: `https://127.0.0.1:${server.address().port}`,
    trust: { NODE_EXTRA_CA_CERTS: certificateFile },
    requests: [],
    answer: () => 200,
    bodies: () => receiver.requests.map(({ body }) => body),
    async until(isDone) {
      while (!isDone()) await once(arrivals, 'request')
    },
    async received(count) {
      await receiver.until(() => receiver.requests.length >= count)
      return receiver.bodies()
    },
  }
  return receiver
}
