import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import type { AddressInfo, Socket } from 'node:net'
import { createSecureContext } from 'node:tls'
import { OperatorError } from '../../support/operator-error.js'
import { createAuthenticator } from '../access/authentication.js'
import { isLoopback } from '../access/loopback.js'
import type { AccessSettings } from '../../settings/access.js'
import type { Endpoint } from '../endpoint.js'
import { ResponseWriter } from './response-writer.js'
import { createLimitedServer } from './limited-server.js'
import { HTTP_LIMITS } from './limits.js'
import { createOverloadWarning } from './overload-warning.js'
import { createRequestHandler, type Host } from './request-handler.js'

/** How long a request that is still arriving may hold up a shutdown. */
const SHUTDOWN_GRACE_MS = 5000

export interface Address {
  readonly host: string
  readonly port: number
}

export interface HttpServer {
  readonly endpoint: string
  /** Answers the requests in progress first. */
  close(): Promise<void>
}

const certificateOf = ({ certFile, keyFile }: NonNullable<AccessSettings['tls']>) => {
  try {
    const certificate = { cert: readFileSync(certFile), key: readFileSync(keyFile) }
    createSecureContext(certificate)
    return certificate
  } catch (error) {
    throw new OperatorError(`Cannot serve TLS with tls.certFile and tls.keyFile: ${(error as Error).message}.`)
  }
}

/** Throws what would stop the server from listening, so that it can be known before a ledger is opened. */
export const checkAddress = ({ host }: Address, settings: AccessSettings): void => {
  if (!settings.accessKeys && !isLoopback(host))
    throw new OperatorError(
      `Refusing to listen on ${host || 'every address'}: without access keys, any credentials would be accepted. Add accessKeys to the configuration, or use a loopback address such as 127.0.0.1.`,
    )
  createAuthenticator(settings)
  if (!settings.tls && !settings.behindTlsProxy && !isLoopback(host))
    throw new OperatorError(
      `Refusing to serve plain HTTP on ${host || 'every address'}: credentials and events would cross the network unencrypted. Set tls, or behindTlsProxy if a proxy in front has it.`,
    )
  if (settings.tls) certificateOf(settings.tls)
}

export const serveEndpoints = async (
  host: Host,
  endpoints: readonly Endpoint[],
  address: Address,
  limits = HTTP_LIMITS,
): Promise<HttpServer> => {
  const { settings, log } = host
  checkAddress(address, settings)
  const writer = new ResponseWriter(limits)
  const receive = createRequestHandler(host, endpoints, limits, writer)
  const server = createLimitedServer(limits, settings.tls && certificateOf(settings.tls), (incoming, response) => {
    receive(incoming, response).catch((err: unknown) => {
      if (incoming.complete) log.error({ err }, 'A response could not be written')
      response.destroy()
    })
  })
  const warn = createOverloadWarning(log)
  server.on('drop', () => warn(`It has ${limits.connections} connections`))
  // `closeAllConnections` would miss one that has not finished its TLS handshake.
  const sockets = new Set<Socket>()
  const track = (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket)))
  server.on('connection', track).on('secureConnection', track)
  // An IPv6 address may be given in brackets, as a URL has it.
  const hostname = address.host.replace(/^\[(.*)\]$/, '$1')
  await once(server.listen(address.port, hostname), 'listening').catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === 'EADDRINUSE' ? 'the port is in use. Choose another with --port' : error.message
    throw new OperatorError(`Cannot listen on ${address.host}:${address.port}: ${cause}.`)
  })
  const { port } = server.address() as AddressInfo
  return {
    endpoint: `${settings.tls ? 'https' : 'http'}://${hostname.includes(':') ? `[${hostname}]` : hostname}:${port}`,
    async close() {
      const deadline = setTimeout(() => sockets.forEach((socket) => socket.destroy()), SHUTDOWN_GRACE_MS)
      writer.stop()
      // Browsers open connections before they need them. Node does not count one as idle until it has had a request.
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy()
      await once(server.close(), 'close')
      clearTimeout(deadline)
    },
  }
}
