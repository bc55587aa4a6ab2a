import type { LookupAddress, LookupOptions } from 'node:dns'
import { isIP, type LookupFunction } from 'node:net'
import type { buildConnector } from 'undici'
import { validateAddress, validateProtocol } from '../../../../domain/targets/http/address-guard.js'
import { causeOf } from '../../../support/errors.js'
import { createConnector, type ConnectorOptions } from './connector.js'
import type { Peer } from './proxies.js'

export class Forbidden extends Error {}

export type Resolve = (hostname: string, options: LookupOptions & { all: true }) => Promise<LookupAddress[]>

interface Guard {
  readonly allowLocalTargets: boolean
  readonly resolve: Resolve
}

/** Resolves a name to the addresses that the guard allows, and rejects with `Forbidden` if there are none. */
const allowedAddresses = async ({ resolve, allowLocalTargets }: Guard, hostname: string, options?: LookupOptions) => {
  const found = await resolve(hostname, { ...options, all: true })
  const problems = found.map(({ address }) => validateAddress(address, allowLocalTargets))
  const [first, ...others] = found.filter((_, index) => problems[index] === undefined)
  if (first === undefined) throw new Forbidden(problems[0] ?? `${hostname} has no address`)
  return [first, ...others] as const
}

/** A DNS lookup that gives the socket only allowed addresses. It resolves once, which defeats DNS rebinding. */
export const guardedLookup =
  (guard: Guard): LookupFunction =>
  (hostname, options, callback) =>
    void allowedAddresses(guard, hostname, options).then(
      (allowed) => (options.all ? callback(null, [...allowed]) : callback(null, allowed[0].address, allowed[0].family)),
      (error: Error) => callback(error, []),
    )

/**
 * Lists the hosts that a proxy is asked to connect to. These are the allowed addresses, because the proxy could resolve
 * the name to others. The exception is HTTPS when local targets are allowed. The guard then only keeps requests from
 * metadata services, which have no certificate for the name. So the proxy gets the name, which its rules may need, and
 * which perhaps only it can resolve.
 */
export const guardedHosts =
  (guard: Guard) =>
  async ({ protocol, hostname }: Peer): Promise<string[]> => {
    if (isIP(hostname)) return [hostname]
    const mayUseName = guard.allowLocalTargets && protocol === 'https:'
    const allowed = await allowedAddresses(guard, hostname).catch((cause: unknown) => {
      if (cause instanceof Forbidden) throw cause
      if (mayUseName) return []
      const remedy = 'A name that only the proxy can resolve needs HTTPS and --allow-local-targets'
      throw new Error(`${causeOf(cause)}. ${remedy}`, { cause })
    })
    // IPv4 comes first, because many proxies have no IPv6 route.
    return mayUseName ? [hostname] : allowed.toSorted((a, b) => a.family - b.family).map(({ address }) => address)
  }

/** Connects only where the address guard allows, or fails with `Forbidden`. A proxy's address is not checked. */
export const createGuardedConnector = (options: Guard & ConnectorOptions): buildConnector.connector => {
  const { allowLocalTargets } = options
  const connect = createConnector({ ...options, lookup: guardedLookup(options), hostsForProxy: guardedHosts(options) })
  return (target, callback) => {
    // An IP literal is never looked up.
    const problem =
      validateProtocol(target.protocol, allowLocalTargets) ??
      (isIP(target.hostname) ? validateAddress(target.hostname, allowLocalTargets) : undefined)
    if (problem === undefined) connect(target, callback)
    else queueMicrotask(() => callback(new Forbidden(problem), null))
  }
}
