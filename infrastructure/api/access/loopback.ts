import ipaddr from 'ipaddr.js'
import type { WireRequest } from '../wire.js'

/** Takes a name, an address, or an IPv6 address in brackets. No other name is trusted to stay on this machine. */
export const isLoopback = (host: string): boolean => {
  const bare = host.toLowerCase().replace(/^\[(.*)\]$/, '$1')
  if (bare === '127.0.0.1' || bare === 'localhost' || bare.endsWith('.localhost')) return true
  return ipaddr.isValid(bare) && ipaddr.process(bare).range() === 'loopback'
}

/**
 * Why a server without access keys may not answer, if it may not. A web page can reach a loopback port: directly, when
 * the browser says where it is from, or by a name of its own that it points there, when only Host gives it away.
 */
export const foreignProblem = ({ headers }: WireRequest): string | undefined => {
  const { host, origin, 'sec-fetch-site': site = 'none' } = headers
  if (!isLoopback(String(host).replace(/:\d+$/, '')))
    return 'Without access keys, the Host header must name a loopback address'
  const isOurs = origin === undefined || String(origin).replace(/^https?:\/\//, '') === host
  return isOurs && (site === 'none' || site === 'same-origin')
    ? undefined
    : 'Pages of other sites may not call ledgerbus'
}
