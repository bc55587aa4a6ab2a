import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { onTestFinished } from 'vitest'

/** Stands between a test's clients and its PostgreSQL. Set `toServer` or `toClient` to change or withhold bytes. */
export const relayTo = async (url) => {
  const { hostname, port } = new URL(url)
  const sockets = new Set()
  const server = createServer((client) => {
    const upstream = connect(Number(port), hostname)
    for (const [from, to, way] of [
      [client, upstream, 'toServer'],
      [upstream, client, 'toClient'],
    ]) {
      sockets.add(from.setNoDelay())
      from.on('data', (bytes) => to.write(relay[way](bytes) ?? ''))
      from.on('error', () => undefined).on('close', () => to.destroy())
    }
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const cut = () => sockets.forEach((socket) => socket.destroy())
  onTestFinished(() => (cut(), void server.close()))

  const pass = (bytes) => bytes
  const relay = {
    url: url.replace(`:${port}/`, `:${server.address().port}/`),
    toServer: pass,
    toClient: pass,
    cut,
    silence: () => void (relay.toServer = relay.toClient = () => undefined),
    mend: () => void (relay.toServer = relay.toClient = pass),
  }
  return relay
}
