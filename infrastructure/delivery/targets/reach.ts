import { isIP } from 'node:net'
import { validateAddress, validateProtocol } from '../../../domain/targets/http/address-guard.js'
import { isArchiveFeed } from '../../../domain/targets/routes.js'
import { capabilitiesOf } from '../../../domain/targets/target-types.js'
import type { DeliverySettings } from '../../../projections/queries/context/query.js'
import type { Context } from '../../runtime/context.js'
import { whyWithheld } from './api-destinations/from-templates.js'
import type { ServiceTargets } from './services/service-targets.js'

/** Checks an endpoint without a DNS lookup, which could take seconds. `localhost` is loopback by definition. */
const validateEndpoint = (endpoint: string, allowLocalTargets: boolean): string | undefined => {
  const { protocol, hostname } = new URL(endpoint)
  const address = /(^|\.)localhost\.?$/.test(hostname) ? '127.0.0.1' : hostname.replace(/^\[|\]$/g, '')
  const problem =
    validateProtocol(protocol, allowLocalTargets) ??
    (isIP(address) ? validateAddress(address, allowLocalTargets) : undefined)
  return problem && `The server will not call ${hostname}: ${problem}.`
}

/** Tells queries which targets the server's settings rule out, without calling any. */
export const deliverySettingsOf = (context: Context, services: ServiceTargets): DeliverySettings => ({
  propagationDelayMs: context.settings.propagationDelayMs,
  routeKindOf: (routeKey) => services.routeKindOf(routeKey),
  whyUnreachable(routeKey, endpoint) {
    const { type } = capabilitiesOf(routeKey.targetArn)
    const isInLedger = type === 'custom-bus' || isArchiveFeed(routeKey) || services.isForwardedToClassicBus(routeKey)
    if (isInLedger || services.isRouted(routeKey)) return undefined
    if (type !== 'api-destination') return services.whyUnreachable(routeKey)?.message
    const destination = context.projections.apiDestinations.byArn(routeKey.targetArn)
    return (
      (destination && whyWithheld(context, destination)) ??
      (endpoint && validateEndpoint(endpoint, context.settings.allowLocalTargets))
    )
  },
})
