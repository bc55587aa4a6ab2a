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

/** Rejects with `Forbidden` if no address of the name passes. */
const allowedAddresses = async ({ resolve, allowLocalTargets }: Guard, hostname: string, options?: LookupOptions) => {
  const found = await resolve(hostname, { ...options, all: true })
  const objections = found.map(({ address }) => validateAddress(address, allowLocalTargets))
  const [first, ...others] = found.filter((_, index) => objections[index] === undefined)
  if (first === undefined) throw new Forbidden(objections[0] ?? `${hostname} has no address`)
  return [first, ...others] as const
}

/** The socket is handed only addresses that passed, so a name cannot give one answer to the guard and another to it. */
export const guardedLookup =
  (guard: Guard): LookupFunction =>
  (hostname, options, callback) =>
    void allowedAddresses(guard, hostname, options).then(
      (allowed) => (options.all ? callback(null, [...allowed]) : callback(null, allowed[0].address, allowed[0].family)),
      (error: Error) => callback(error, []),
    )

/**
 * What a proxy is asked to connect to. It gets the addresses that passed, because it could resolve the name to others.
 * The exception is HTTPS when local targets are allowed. The guard then only keeps requests from metadata services,
 * which have no certificate for the name. So the proxy gets the name, which it may need for its rules or alone resolve.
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

/** Connects only where the address guard allows, and otherwise fails with `Forbidden`. The proxy itself is not judged. */
export const createGuardedConnector = (options: Guard & ConnectorOptions): buildConnector.connector => {
  const { allowLocalTargets } = options
  const connect = createConnector({ ...options, lookup: guardedLookup(options), hostsForProxy: guardedHosts(options) })
  return (target, callback) => {
    // An IP literal is never looked up.
    const objection =
      validateProtocol(target.protocol, allowLocalTargets) ??
      (isIP(target.hostname) ? validateAddress(target.hostname, allowLocalTargets) : undefined)
    if (objection === undefined) connect(target, callback)
    else queueMicrotask(() => callback(new Forbidden(objection), null))
  }
}
