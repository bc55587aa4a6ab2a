// Routes, endpoints and AWS credentials are the server's. These rules say whose subscribers may use which.
import { parseArn } from '../aws/arn.js'
import { globOf } from '../support/glob.js'
import type { TargetCapabilities } from './target-types.js'

/** Who calls what. */
export interface RouteKey {
  readonly subscriberArn: string
  readonly targetArn: string
}

/** A function is given the whole invocation, and a URL one HTTP request. */
export type RouteKind = 'function' | 'url'

/** For these targets a URL is sent the body and no parameters. */
export const urlGetsBodyAlone = ({ type, takesWholeBatch }: TargetCapabilities): boolean =>
  takesWholeBatch ?? type === 'api-destination'

interface Accounts {
  readonly accessKeys?: readonly { readonly account: string }[]
  readonly trustedAccounts?: readonly string[]
}

/**
 * Whether a subscriber may reach all that the server can. A service sees only the server's identity, and many find a
 * resource by name alone, so where there are several accounts none is trusted unless the operator says so.
 */
export const trustOf = ({ accessKeys, trustedAccounts }: Accounts): ((subscriberArn: string) => boolean) => {
  if (!accessKeys && !trustedAccounts) return () => true
  const accounts = new Set(accessKeys?.map(({ account }) => account))
  const trusted = new Set(trustedAccounts ?? (accounts.size === 1 ? accounts : []))
  return (subscriberArn) => trusted.has(parseArn(subscriberArn).account)
}

/** ledgerbus reaches these by itself, so only a pattern that spells out their kind takes them elsewhere. */
const OWN_KIND = /^(api-destination|event-busv2)\//

/** The first route whose pattern fits. Without trust, the target and the pattern must name the subscriber's account. */
export const routeFor = <Route>(
  routes: Readonly<Record<string, Route>>,
  { subscriberArn, targetArn }: RouteKey,
  isTrusted: boolean,
): Route | undefined => {
  const { account, resource } = parseArn(targetArn)
  if (!isTrusted && account !== parseArn(subscriberArn).account) return undefined
  const spelt = [OWN_KIND.exec(resource)?.[0] ?? '', isTrusted ? '' : `:${account}:`]
  return Object.entries(routes).find(
    ([pattern]) => spelt.every((part) => pattern.includes(part)) && globOf(pattern)(targetArn),
  )?.[1]
}
