import { classicBusArn, DEFAULT_BUS } from '../../../../domain/aggregates/classic-bus/state.js'
import { parseArn, parseResourceArn, type Arn } from '../../../../domain/aws/arn.js'
import type { AttemptResult, SentRequest } from '../../../../domain/targets/attempt-result.js'
import { unsent, type FullAnswer, type Invocation, type RenderedEvent } from '../../../../domain/targets/invocation.js'
import { hasEndpoint, routeFor, trustOf, type RouteKey, type RouteKind } from '../../../../domain/targets/routes.js'
import { capabilitiesOf, type TargetType } from '../../../../domain/targets/target-types.js'
import { resultsOf } from '../../../../domain/targets/results.js'
import type { AccessSettings } from '../../../settings/access.js'
import { causeOf, isConnectFailure } from '../../../support/errors.js'
import type { Clock } from '../../../support/clock.js'
import { createAwsAdapter, hasAwsAdapter } from '../aws/target-adapters.js'
import type { Route, TargetSettings } from '../../../settings/targets.js'
import { NotConnected, Cancelled, type TargetAdapter } from './target-adapter.js'
import type { ForwardRequest, Forwarder } from './forwarder.js'
import { createFunctionAdapter } from './function-route.js'
import type { Network } from './network.js'
import type { Subscription } from '../../../../domain/delivery/subscription.js'
import { submitClassicForward } from '../../../../domain/targets/classic-forwarding.js'
import type { RenderedCall } from '../../../../domain/targets/renderer.js'
import type { ServiceConfig } from '../aws/sdk.js'

interface Unreachable {
  readonly code: 'ACCESS_DENIED' | 'RESOURCE_NOT_FOUND'
  readonly message: string
}

const UNTRUSTED: Unreachable = {
  code: 'ACCESS_DENIED',
  message:
    "Nothing was sent: the subscriber's account is not in trustedAccounts, so it reaches only its own ARNs, " +
    'by routes whose patterns name the account.',
}

const notFound = (message: string): Unreachable => ({ code: 'RESOURCE_NOT_FOUND', message })

const answerOfNetworkError = (error: unknown): FullAnswer => ({
  error: { code: 'INVOCATION_DEPENDENCY_INTERNAL', message: `The target could not be reached: ${causeOf(error)}` },
  requestLeft: error instanceof NotConnected || isConnectFailure(error) ? false : undefined,
})

/** Calls every target except an API destination, by a route if one matches and otherwise by its service's adapter. */
export class ServiceTargets {
  readonly #adapters = new Map<Route, Promise<TargetAdapter>>()
  readonly isTrusted: (subscriberArn: string) => boolean
  #network: Promise<Network> | undefined

  constructor(
    private readonly settings: TargetSettings & AccessSettings,
    private readonly clock: Clock,
    private readonly forwarder: Forwarder,
    private readonly logicalIdsOf: (account: string, arn: string) => readonly string[],
  ) {
    this.isTrusted = trustOf(settings)
  }

  isRouted(routeKey: RouteKey): boolean {
    return this.#routeOf(routeKey) !== undefined
  }

  routeKindOf(routeKey: RouteKey): RouteKind | undefined {
    const route = this.#routeOf(routeKey)
    if (route === undefined) return undefined
    return typeof route === 'function' ? 'function' : 'url'
  }

  /** Returns whether the target is a classic bus of this ledger that no route replaces. */
  isForwardedToClassicBus(routeKey: RouteKey): boolean {
    return this.#isOwnClassicBus(routeKey) && !this.isRouted(routeKey)
  }

  /** Returns whether what the target is sent is published to a bus of this ledger. */
  isForwarded(routeKey: RouteKey): boolean {
    const isCustomBus = capabilitiesOf(routeKey.targetArn).type === 'custom-bus'
    return isCustomBus ? !this.isRouted(routeKey) : this.isForwardedToClassicBus(routeKey)
  }

  /** Returns why the settings let no call reach a target outside this ledger, or `undefined` if calls can reach it. */
  whyUnreachable(routeKey: RouteKey): Unreachable | undefined {
    if (this.isRouted(routeKey)) return undefined
    const { type } = capabilitiesOf(routeKey.targetArn)
    const { service, account } = parseArn(routeKey.targetArn)
    const isTrusted = this.isTrusted(routeKey.subscriberArn)
    const missing = type === 'classic-bus' ? 'This ledger has no such event bus. ' : ''
    if (!isTrusted)
      return missing && account === parseArn(routeKey.subscriberArn).account ? notFound(missing.trim()) : UNTRUSTED
    if (!hasAwsAdapter(type))
      return notFound(`ledgerbus calls a target of type ${type} only through a route: add one to the routes setting.`)
    if (this.hasEndpoint(service)) return undefined
    return notFound(
      `${missing}Nothing was sent: set endpoints.${service}, add a route for it to routes, or set useAws to call AWS itself.`,
    )
  }

  /** Loads a target's adapter, so that no call waits for it. Targets of one type and region share an adapter. */
  load(routeKey: RouteKey): Promise<TargetAdapter> {
    const { targetArn } = routeKey
    const route = this.#routeOf(routeKey)
    const problem = route ? undefined : this.whyUnreachable(routeKey)
    if (problem) return Promise.resolve(() => Promise.resolve(unsent(problem.code, problem.message)))
    const { type } = capabilitiesOf(targetArn)
    const arn = parseArn(targetArn)
    const key = route ?? `${type} ${arn.region}`
    let adapter = this.#adapters.get(key)
    if (!adapter) {
      this.#adapters.set(key, (adapter = route ? this.#routeAdapter(route) : this.#serviceAdapter(type, arn)))
      adapter.catch(() => this.#adapters.delete(key))
    }
    return adapter
  }

  /**
   * Makes a call, and returns a result for each entry. Returns `undefined` if the call was no longer wanted by the time
   * it could leave. It rejects only for an internal error.
   */
  async call(
    invocation: Invocation,
    isWanted: () => boolean,
    forwardRequest?: ForwardRequest,
  ): Promise<AttemptResult[] | undefined> {
    const answer = forwardRequest
      ? await this.forwarder.forward(invocation, forwardRequest)
      : await this.#callWithTimeout(await this.load(invocation), invocation, isWanted)
    return answer && resultsOf(invocation, this.#requestOf(invocation), answer)
  }

  /** Works like `call` for what the `Renderer` made of those events, which may be a failure or entries for a bus. */
  callRendered(
    { invocation, failure, submitted: forCustomBus }: RenderedCall,
    subscription: Subscription,
    events: readonly RenderedEvent[],
    isWanted: () => boolean,
  ): Promise<AttemptResult[] | undefined> {
    if (failure) return Promise.resolve(events.map(() => ({ failure })))
    // A classic bus may be created or deleted at any time, so the renderer cannot know whether it is this ledger's.
    const submitted = this.isForwardedToClassicBus(invocation)
      ? events.map((event) => submitClassicForward(subscription, event, this.clock.nowMs()))
      : forCustomBus
    return this.call(invocation, isWanted, submitted && { subscription, submitted })
  }

  /** Returns where and how the service of that ARN is called. Pipes read their sources in the same way. */
  async configOf({ service, region }: Arn): Promise<ServiceConfig> {
    const { endpoints, useAws } = this.settings
    return { region, endpoint: endpoints[service], useAws, network: await this.#openNetwork() }
  }

  async close(): Promise<void> {
    await (await this.#network)?.close()
  }

  #routeOf(routeKey: RouteKey, isOwnClassicBus = this.#isOwnClassicBus(routeKey)): Route | undefined {
    const { subscriberArn, targetArn } = routeKey
    const logicalIds = () => this.logicalIdsOf(parseArn(subscriberArn).account, targetArn)
    return routeFor(this.settings.routes, routeKey, this.isTrusted(subscriberArn), isOwnClassicBus, logicalIds)
  }

  hasEndpoint(service: string): boolean {
    return hasEndpoint(this.settings, service)
  }

  /**
   * An account's default bus exists before it is recorded. Until then, a subscriber for which a setting names another
   * place still sends there, since that is the only default bus that its owner has used.
   */
  #isOwnClassicBus(routeKey: RouteKey): boolean {
    const { subscriberArn, targetArn } = routeKey
    if (!targetArn.includes(':event-bus/')) return false
    if (this.forwarder.hasClassicBus(targetArn)) return true
    const { kind, account } = parseResourceArn(subscriberArn)
    if (targetArn !== classicBusArn({ account, region: parseArn(targetArn).region }, DEFAULT_BUS)) return false
    if (kind !== 'subscriber') return true
    const isTrusted = this.isTrusted(subscriberArn)
    return !(isTrusted && this.hasEndpoint('events')) && !this.#routeOf(routeKey, false)
  }

  async #routeAdapter(route: Route): Promise<TargetAdapter> {
    if (typeof route === 'function') return createFunctionAdapter(route)
    return (await import('./url-route.js')).createUrlAdapter(route, await this.#openNetwork())
  }

  async #serviceAdapter(type: TargetType, arn: Arn): Promise<TargetAdapter> {
    if (!hasAwsAdapter(type)) throw new Error(`A target of type ${type} has neither a client nor a route`)
    return createAwsAdapter(type, await this.configOf(arn))
  }

  #openNetwork(): Promise<Network> {
    return (this.#network ??= import('./network.js').then(({ Network }) => new Network()))
  }

  #callWithTimeout(
    adapter: TargetAdapter,
    invocation: Invocation,
    isWanted: () => boolean,
  ): Promise<FullAnswer | undefined> {
    if (!isWanted()) return Promise.resolve(undefined)
    const { timeoutMs } = invocation
    const deadline = new AbortController()
    return new Promise((resolve) => {
      const cancel = this.clock.at(this.clock.nowMs() + timeoutMs, () => {
        resolve({
          error: { code: 'EXECUTION_TIMEOUT', message: `The target did not answer within ${timeoutMs / 1000} s.` },
        })
        deadline.abort()
      })
      void adapter(invocation, { abortSignal: deadline.signal, isWanted, responseBytesMax: invocation.outputBytesMax })
        .catch((error: unknown) => (error instanceof Cancelled ? undefined : answerOfNetworkError(error)))
        .then(resolve)
        .finally(cancel)
    })
  }

  /** Describes the call for the ledger. Only a route's origin is shown, because the rest of a URL may be a secret. */
  #requestOf(invocation: Invocation): SentRequest {
    const { targetArn, entries } = invocation
    const route = this.#routeOf(invocation)
    const via = typeof route === 'function' ? 'a function' : route && new URL(route).origin
    const isSync = entries[0]?.parameters.StepFunctionsParameters?.InvocationType === 'REQUEST_RESPONSE'
    return {
      method: isSync ? 'StartSyncExecution' : capabilitiesOf(targetArn).operation,
      url: targetArn,
      headers: [],
      via,
    }
  }
}
