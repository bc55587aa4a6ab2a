import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { connect } from 'node:net'
import { pipeline } from 'node:stream'
import { onTestFinished } from 'vitest'

export const PROXY_PASSWORD = 's3cret/p@ss'

/** A proxy that wants a password. Whatever host it is asked for, it tunnels to that port of 127.0.0.1. */
export const startProxy = async (tls?) => {
  const server = tls ? createTlsServer(tls) : createServer()
  const sockets = []
  server.on('connect', ({ url, headers }, socket) => {
    sockets.push(socket.on('error', () => undefined))
    proxy.asked.push(url)
    if (headers['proxy-authorization'] !== `Basic ${btoa(`ann:${PROXY_PASSWORD}`)}`)
      return socket.end('HTTP/1.1 407 Who\r\n\r\n')
    if (proxy.refuses(url)) return socket.end('HTTP/1.1 403 No\r\n\r\n')
    const target = connect(Number(url.split(':').at(-1)), '127.0.0.1')
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n')
    pipeline(socket, target, socket, () => undefined)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => (server.close(), sockets.forEach((socket) => socket.destroy())))
  const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`
  const urlWith = (password) => origin.replace('//', `//ann:${encodeURIComponent(password)}@`)
  const proxy = { origin, url: urlWith(PROXY_PASSWORD), urlWith, asked: [], refuses: (_authority) => false }
  return proxy
}
