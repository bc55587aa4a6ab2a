// Accepts connections, and bounds how many there are and how long a client may take over a request.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import type { Socket } from 'node:net'
import type { HttpLimits } from './limits.js'

/** A vanished client is noticed even when nothing is being written to it. */
const PROBE_AFTER_MS = 60_000

type Handle = (incoming: IncomingMessage, response: ServerResponse) => void

/** A client may send requests without waiting for answers. Node would start on all of them at once. */
const oneAtATime = (handle: Handle, { pipelined }: HttpLimits): Handle => {
  const waiting = new WeakMap<Socket, number>()
  const count = (socket: Socket, change: number) => waiting.set(socket, (waiting.get(socket) ?? 0) + change)
  return (incoming, response) => {
    if (response.socket) return handle(incoming, response)
    const { socket } = incoming
    if (waiting.get(socket) === pipelined) return void socket.destroy()
    count(socket, 1)
    response.once('socket', () => {
      count(socket, -1)
      handle(incoming, response)
    })
  }
}

export const createLimitedServer = (
  limits: HttpLimits,
  certificate: { cert: Buffer; key: Buffer } | undefined,
  handle: Handle,
): Server => {
  const options = {
    maxHeaderSize: limits.headerBytes,
    headersTimeout: limits.headersMs,
    requestTimeout: limits.requestMs,
    connectionsCheckingInterval: Math.ceil(limits.headersMs / 10),
    keepAliveTimeout: limits.idleMs,
    keepAlive: true,
    keepAliveInitialDelay: PROBE_AFTER_MS,
  }
  const server = certificate
    ? createTlsServer({ ...options, ...certificate, handshakeTimeout: limits.headersMs })
    : createServer(options)
  server.maxConnections = limits.connections
  // The client that was dropped will try again, and should then find room.
  server.on('drop', () => server.closeIdleConnections())
  return server.on('request', oneAtATime(handle, limits))
}
