// A route is a server setting that sends a target's calls to a URL or a function. Routes, endpoints and AWS credentials
// belong to the server, so these rules say which accounts' subscribers may use them.
import { parseArn } from '../aws/arn.js'
import { globOf } from '../support/glob.js'
import { isRuleArn } from './forwarding.js'
import { targetTypeOf, type TargetCapabilities } from './target-types.js'

/** The caller and the target, which together decide the route. */
export interface RouteKey {
  readonly subscriberArn: string
  readonly targetArn: string
}

/** Returns whether these are an archive's own rule and that archive. PutTargets lets no other rule name one. */
export const isArchiveFeed = ({ subscriberArn, targetArn }: RouteKey): boolean =>
  targetArn.includes(':archive/') && isRuleArn(subscriberArn) && targetTypeOf(targetArn) === 'archive'

/** A function is given the whole invocation, and a URL one HTTP request. */
export type RouteKind = 'function' | 'url'

/** Returns whether a URL route for this type of target is sent the body alone, without parameters. */
export const urlGetsBodyAlone = ({ type, takesWholeBatch }: TargetCapabilities): boolean =>
  takesWholeBatch ?? type === 'api-destination'

interface Accounts {
  readonly accessKeys?: readonly { readonly account: string }[]
  readonly trustedAccounts?: readonly string[]
}

/**
 * Returns a test of whether a subscriber may reach everything that the server can. A service sees only the server's
 * identity, and many find a resource by name alone. So if there are several accounts, none is trusted unless the
 * operator says so.
 */
export const trustOf = ({ accessKeys, trustedAccounts }: Accounts): ((subscriberArn: string) => boolean) => {
  if (!accessKeys && !trustedAccounts) return () => true
  const accounts = new Set(accessKeys?.map(({ account }) => account))
  const trusted = new Set(trustedAccounts ?? (accounts.size === 1 ? accounts : []))
  return (subscriberArn) => trusted.has(parseArn(subscriberArn).account)
}

/** Whether the settings say where a service of AWS's is, such as `sqs`. */
export const hasEndpoint = (
  { useAws, endpoints }: { readonly useAws: boolean; readonly endpoints: Readonly<Record<string, unknown>> },
  service: string,
): boolean => useAws || endpoints[service] !== undefined

/** ledgerbus reaches these targets by itself, so a route applies only if its pattern names their resource type. */
const BUILT_IN_TARGET = /^(api-destination|event-busv2)\//

/** A route's name is a logical id, perhaps after `STACK:`, or a Terraform address. Otherwise it is a pattern of ARNs. */
export const isLogicalId = (name: string): boolean => /^(?!arn:)([\w-]+:)?\w+(\.[^*\s]+)?$/.test(name)

/**
 * Finds the first route that matches. For an untrusted subscriber, the target and pattern must name its account.
 * `isOwnClassicBus` says that the target is a classic bus of this ledger, which is then a built-in target too.
 * `logicalIds` gives what the stacks of the subscriber's account call the target.
 */
export const routeFor = <Route>(
  routes: Readonly<Record<string, Route>>,
  { subscriberArn, targetArn }: RouteKey,
  isTrusted: boolean,
  isOwnClassicBus: boolean,
  logicalIds: () => readonly string[],
): Route | undefined => {
  const { account, resource } = parseArn(targetArn)
  // No route takes an archive's events, or they would be lost to it.
  if (isArchiveFeed({ subscriberArn, targetArn })) return undefined
  if (!isTrusted && account !== parseArn(subscriberArn).account) return undefined
  const builtIn = isOwnClassicBus ? 'event-bus/' : BUILT_IN_TARGET.exec(resource)?.[0]
  const required = [builtIn ?? '', isTrusted ? '' : `:${account}:`]
  return Object.entries(routes).find(([pattern]) =>
    pattern.startsWith('arn:') || pattern.startsWith('*')
      ? required.every((part) => pattern.includes(part)) && globOf(pattern)(targetArn)
      : isTrusted && logicalIds().includes(pattern),
  )?.[1]
}
