// Opens connections, directly or through a proxy. Plain HTTP is tunnelled with CONNECT too, so that a proxy's own 403 or
// 407 is a failure to connect, which is retried, and is never taken for the target's answer.
import { isIPv6, type LookupFunction, type Socket } from 'node:net'
import { buildConnector, Client } from 'undici'
import { causeOf } from '../../../support/errors.js'
import { portOf, proxyFor, type Peer, type Proxies, type ProxyServer } from './proxies.js'

export interface ConnectorOptions {
  readonly proxies: Proxies
  readonly timeoutMs: number
  /** A certificate authority to trust in place of the system's. */
  readonly ca?: string
  /** Finds the addresses for a direct connection. */
  readonly lookup?: LookupFunction
  /** The names or addresses to ask a proxy for, which are tried in turn. The default is the peer's own name. */
  readonly hostsForProxy?: (peer: Peer) => Promise<readonly string[]>
}

export const authorityOf = (host: string, port: string): string => `${isIPv6(host) ? `[${host}]` : host}:${port}`

export const createConnector = (options: ConnectorOptions): buildConnector.connector => {
  const { proxies, timeoutMs, ca, lookup, hostsForProxy = ({ hostname }) => Promise.resolve([hostname]) } = options
  const connect = buildConnector({ lookup, timeout: timeoutMs, ca })
  const connectToProxy = buildConnector({ timeout: timeoutMs, ca })

  const openTunnel = async ({ origin, authorization }: ProxyServer, authority: string): Promise<Socket> => {
    const client = new Client(origin, {
      // undici would take the TLS server name from the Host header, which here names the target.
      connect: (proxy, callback) => connectToProxy({ ...proxy, servername: undefined }, callback),
      headersTimeout: timeoutMs,
    })
    try {
      const headers = { host: authority, 'proxy-authorization': authorization }
      const { statusCode, socket } = await client.connect({ path: authority, headers })
      if (statusCode >= 200 && statusCode < 300) return socket as Socket
      socket.on('error', () => undefined).destroy()
      throw new Error(`it answered ${statusCode}`)
    } catch (cause) {
      throw new Error(`the proxy ${origin} opened no tunnel to ${authority}: ${causeOf(cause)}`, { cause })
    } finally {
      void client.destroy()
    }
  }

  const tunnelTo = async (peer: Peer, proxy: ProxyServer): Promise<Socket> => {
    const errors: unknown[] = []
    for (const host of await hostsForProxy(peer)) {
      const socket = await openTunnel(proxy, authorityOf(host, portOf(peer))).catch((error) => void errors.push(error))
      if (socket) return socket
    }
    throw new Error(errors.map(causeOf).join('; '))
  }

  return (peer, callback) => {
    const proxy = proxyFor(proxies, peer)
    if (!proxy) return connect(peer, callback)
    tunnelTo(peer, proxy)
      .then((httpSocket) =>
        peer.protocol === 'https:' ? connect({ ...peer, httpSocket }, callback) : callback(null, httpSocket),
      )
      .catch((error: Error) => callback(error, null))
  }
}
