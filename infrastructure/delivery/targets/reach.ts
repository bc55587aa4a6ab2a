import { isIP } from 'node:net'
import { validateAddress, validateProtocol } from '../../../domain/targets/http/address-guard.js'
import { capabilitiesOf } from '../../../domain/targets/target-types.js'
import type { Reach } from '../../../projections/queries/context/query.js'
import type { Settings } from '../../settings/settings.js'
import type { ServiceTargets } from './services/service-targets.js'

/** No name is looked up, because that could take seconds. `localhost` is loopback by definition. */
const objectionToEndpoint = (endpoint: string, allowLocalTargets: boolean): string | undefined => {
  const { protocol, hostname } = new URL(endpoint)
  const address = /(^|\.)localhost\.?$/.test(hostname) ? '127.0.0.1' : hostname.replace(/^\[|\]$/g, '')
  const objection =
    validateProtocol(protocol, allowLocalTargets) ??
    (isIP(address) ? validateAddress(address, allowLocalTargets) : undefined)
  return objection && `The server will not call ${hostname}: ${objection}.`
}

/** Says which targets these settings rule out, without calling any. */
export const reachOf = ({ allowLocalTargets, propagationDelayMs }: Settings, services: ServiceTargets): Reach => ({
  propagationDelayMs,
  routeKindOf: (journey) => services.routeKindOf(journey),
  objectionTo(journey, endpoint) {
    const { type } = capabilitiesOf(journey.targetArn)
    if (services.isRouted(journey) || type === 'custom-bus') return undefined
    if (type === 'api-destination') return endpoint && objectionToEndpoint(endpoint, allowLocalTargets)
    return services.objectionTo(journey)?.message
  },
})
