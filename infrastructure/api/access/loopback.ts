import ipaddr from 'ipaddr.js'
import type { WireRequest } from '../wire.js'

/** Takes a name, an address, or an IPv6 address in brackets. No other name is trusted to stay on this machine. */
export const isLoopback = (host: string): boolean => {
  const bare = host.toLowerCase().replace(/^\[(.*)\]$/, '$1')
  if (bare === '127.0.0.1' || bare === 'localhost' || bare.endsWith('.localhost')) return true
  return ipaddr.isValid(bare) && ipaddr.process(bare).range() === 'loopback'
}

/**
 * Returns why a server without access keys may not answer, or `undefined` if it may. A web page can reach a loopback
 * port directly, which the browser's headers reveal, or by DNS rebinding, which only Host reveals.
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
