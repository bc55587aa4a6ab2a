// Chooses the proxy for a call from HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
import ipaddr from 'ipaddr.js'
import { unescape } from 'node:querystring'
import { OperatorError } from '../../../support/operator-error.js'

export interface ProxyServer {
  /** It has no user or password, so a message may quote it. */
  readonly origin: string
  /** The value of Proxy-Authorization. */
  readonly authorization?: string
}

export interface Proxies {
  readonly https?: ProxyServer
  readonly http?: ProxyServer
  /** The entries of NO_PROXY, in lower case. */
  readonly noProxy: readonly string[]
}

/** Where a connection goes. An IPv6 address has no brackets, and the port is empty if it is the protocol's own. */
export interface Peer {
  readonly protocol: string
  readonly hostname: string
  readonly port: string
}

export const NO_PROXIES: Proxies = { noProxy: [] }

type Environment = Readonly<Record<string, string | undefined>>

const variable = (environment: Environment, name: string): string =>
  (environment[name.toLowerCase()] || environment[name] || '').trim()

const proxyIn = (environment: Environment, name: string): ProxyServer | undefined => {
  const value = variable(environment, name)
  if (value === '') return undefined
  const text = value.includes('://') ? value : `http://${value}`
  const url = URL.canParse(text) && new URL(text)
  // A path, query or fragment is usually the end of a password with a / ? or # in it, whose start then reads as the port.
  if (!url || !/^https?:$/.test(url.protocol) || url.pathname + url.search + url.hash !== '/')
    throw new OperatorError(
      `${name} must be an http or https URL with no path, such as http://proxy:3128. ` +
        'Percent-encode any user and password in it. To use no proxy, set NO_PROXY to *.',
    )
  const { origin, username, password } = url
  if (username + password === '') return { origin }
  return { origin, authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` }
}

/** Reads the proxy variables, and throws if one is unusable. The error omits the value, which may hold a password. */
export const proxiesIn = (environment: Environment): Proxies => {
  const noProxy: string[] =
    variable(environment, 'NO_PROXY')
      .toLowerCase()
      .match(/[^\s,]+/g) ?? []
  if (noProxy.includes('*')) return NO_PROXIES
  return { https: proxyIn(environment, 'HTTPS_PROXY'), http: proxyIn(environment, 'HTTP_PROXY'), noProxy }
}

export const portOf = ({ protocol, port }: Peer): string => port || (protocol === 'https:' ? '443' : '80')

const isInRange = (hostname: string, range: string): boolean => {
  const address = ipaddr.parse(hostname)
  const cidr = range.includes('/') ? range : `${range}/${8 * address.toByteArray().length}`
  if (!ipaddr.isValidCIDR(cidr)) return false
  const [start, bits] = ipaddr.parseCIDR(cidr)
  return start.kind() === address.kind() && address.match(start, bits)
}

const isExempt = (peer: Peer, entry: string): boolean => {
  const [, host = entry, port] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? []
  if (port !== undefined && port !== portOf(peer)) return false
  if (ipaddr.isValid(peer.hostname)) return isInRange(peer.hostname, host)
  return `.${peer.hostname}`.endsWith(`.${host.replace(/^\*?\./, '')}`)
}

/** Returns the proxy for a connection, or `undefined` if it is made directly. */
export const proxyFor = ({ https, http, noProxy }: Proxies, peer: Peer): ProxyServer | undefined => {
  const proxy = peer.protocol === 'https:' ? https : http
  return proxy && !noProxy.some((entry) => isExempt(peer, entry)) ? proxy : undefined
}
