import type { LookupAddress, LookupOptions } from 'node:dns'
import { isIP, type LookupFunction } from 'node:net'
import { buildConnector } from 'undici'
import { objectionToAddress, objectionToProtocol } from '../../../domain/api-destination/http/address-guard.js'

export class Forbidden extends Error {}

export type Resolve = (hostname: string, options: LookupOptions & { all: true }) => Promise<LookupAddress[]>

interface ConnectorOptions {
  readonly allowLocalTargets: boolean
  readonly resolve: Resolve
  readonly timeoutMs: number
  /** Trusted in place of the system's certificate authorities. */
  readonly ca?: string
}

/** The socket is handed only addresses that passed, so a name cannot give one answer to the guard and another to it. */
export const guardedLookup =
  ({ resolve, allowLocalTargets }: Pick<ConnectorOptions, 'resolve' | 'allowLocalTargets'>): LookupFunction =>
  (hostname, options, callback) => {
    const answer = (found: LookupAddress[]): void => {
      const objections = found.map(({ address }) => objectionToAddress(address, allowLocalTargets))
      const allowed = found.filter((_, index) => objections[index] === undefined)
      const [first] = allowed
      if (first === undefined) callback(new Forbidden(objections[0] ?? `${hostname} has no address`), [])
      else if (options.all) callback(null, allowed)
      else callback(null, first.address, first.family)
    }
    resolve(hostname, { ...options, all: true }).then(answer, (error: Error) => callback(error, []))
  }

/** Connects only where the address guard allows, and otherwise fails with `Forbidden`. */
export const createGuardedConnector = (options: ConnectorOptions): buildConnector.connector => {
  const { allowLocalTargets, timeoutMs, ca } = options
  const connect = buildConnector({ lookup: guardedLookup(options), timeout: timeoutMs, ca })
  return (target, callback) => {
    // An IP literal is never looked up.
    const objection =
      objectionToProtocol(target.protocol, allowLocalTargets) ??
      (isIP(target.hostname) ? objectionToAddress(target.hostname, allowLocalTargets) : undefined)
    if (objection === undefined) connect(target, callback)
    else queueMicrotask(() => callback(new Forbidden(objection), null))
  }
}
