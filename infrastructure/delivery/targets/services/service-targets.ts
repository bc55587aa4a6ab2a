import { parseArn, type Arn } from '../../../../domain/aws/arn.js'
import type { AttemptResult, SentRequest } from '../../../../domain/targets/attempt-result.js'
import { unsent, type FullAnswer, type Invocation } from '../../../../domain/targets/invocation.js'
import { routeFor, trustOf, type RouteKey, type RouteKind } from '../../../../domain/targets/routes.js'
import { capabilitiesOf, type TargetType } from '../../../../domain/targets/target-types.js'
import { resultsOf } from '../../../../domain/targets/results.js'
import type { AccessSettings } from '../../../settings/access.js'
import { causeOf, isConnectFailure } from '../../../support/errors.js'
import type { Clock } from '../../../support/clock.js'
import { awsTargetAdapter, hasClient } from '../aws/target-adapters.js'
import type { Route, TargetSettings } from '../../../settings/targets.js'
import { NotConnected, Cancelled, type TargetAdapter } from './target-adapter.js'
import type { ForwardRequest, Forwarder } from './forwarder.js'
import { functionTargetAdapter } from './function-route.js'
import type { Network } from './network.js'

interface Objection {
  readonly code: 'ACCESS_DENIED' | 'RESOURCE_NOT_FOUND'
  readonly message: string
}

const DISTRUSTED: Objection = {
  code: 'ACCESS_DENIED',
  message:
    "Nothing was sent: the subscriber's account is not in trustedAccounts, so it reaches only its own ARNs, " +
    'by routes whose patterns name the account.',
}

const notFound = (message: string): Objection => ({ code: 'RESOURCE_NOT_FOUND', message })

const unreachable = (error: unknown): FullAnswer => ({
  error: { code: 'INVOCATION_DEPENDENCY_INTERNAL', message: `The target could not be reached: ${causeOf(error)}` },
  requestLeft: error instanceof NotConnected || isConnectFailure(error) ? false : undefined,
})

/** Calls every target but an API destination: by a route if one fits, and otherwise as the settings allow. */
export class ServiceTargets {
  readonly #targetAdapters = new Map<Route, Promise<TargetAdapter>>()
  readonly #isTrusted: (subscriberArn: string) => boolean
  #network: Promise<Network> | undefined

  constructor(
    private readonly settings: TargetSettings & AccessSettings,
    private readonly clock: Clock,
    private readonly forward: Forwarder,
  ) {
    this.#isTrusted = trustOf(settings)
  }

  isRouted(journey: RouteKey): boolean {
    return this.#routeOf(journey) !== undefined
  }

  routeKindOf(journey: RouteKey): RouteKind | undefined {
    const route = this.#routeOf(journey)
    if (route === undefined) return undefined
    return typeof route === 'function' ? 'function' : 'url'
  }

  /** Why the settings let no call reach that target, if they do not. */
  objectionTo(journey: RouteKey): Objection | undefined {
    if (this.isRouted(journey)) return undefined
    if (!this.#isTrusted(journey.subscriberArn)) return DISTRUSTED
    const { type } = capabilitiesOf(journey.targetArn)
    if (!hasClient(type))
      return notFound(`ledgerbus calls a target of type ${type} only through a route: add one to the routes setting.`)
    const { service } = parseArn(journey.targetArn)
    if (this.settings.useAws || this.settings.endpoints[service] !== undefined) return undefined
    return notFound(
      `Nothing was sent: set endpoints.${service}, add a route for it to routes, or set useAws to call AWS itself.`,
    )
  }

  /** Loads what a target needs, so that no call waits for it. Targets of one type and region share a client. */
  load(journey: RouteKey): Promise<TargetAdapter> {
    const { targetArn } = journey
    const route = this.#routeOf(journey)
    const objection = route ? undefined : this.objectionTo(journey)
    if (objection) return Promise.resolve(() => Promise.resolve(unsent(objection.code, objection.message)))
    const { type } = capabilitiesOf(targetArn)
    const arn = parseArn(targetArn)
    const key = route ?? `${type} ${arn.region}`
    let targetAdapter = this.#targetAdapters.get(key)
    if (!targetAdapter) {
      this.#targetAdapters.set(
        key,
        (targetAdapter = route ? this.#routeTargetAdapter(route) : this.#serviceTargetAdapter(type, arn)),
      )
      targetAdapter.catch(() => this.#targetAdapters.delete(key))
    }
    return targetAdapter
  }

  /** One result for each entry, or nothing if the call was unwanted by the time it could leave. Rejects only for a fault of ours. */
  async call(
    invocation: Invocation,
    isWanted: () => boolean,
    forwardRequest?: ForwardRequest,
  ): Promise<AttemptResult[] | undefined> {
    const answer = forwardRequest
      ? await this.forward(invocation, forwardRequest)
      : await this.#inTime(await this.load(invocation), invocation, isWanted)
    return answer && resultsOf(invocation, this.#requestOf(invocation), answer)
  }

  async close(): Promise<void> {
    await (await this.#network)?.close()
  }

  #routeOf(journey: RouteKey): Route | undefined {
    return routeFor(this.settings.routes, journey, this.#isTrusted(journey.subscriberArn))
  }

  async #routeTargetAdapter(route: Route): Promise<TargetAdapter> {
    if (typeof route === 'function') return functionTargetAdapter(route)
    return (await import('./url-route.js')).urlTargetAdapter(route, await this.#openNetwork())
  }

  async #serviceTargetAdapter(type: TargetType, { service, region }: Arn): Promise<TargetAdapter> {
    if (!hasClient(type)) throw new Error(`A target of type ${type} has neither a client nor a route`)
    const { endpoints, useAws } = this.settings
    const endpoint = endpoints[service]
    return awsTargetAdapter(type, { region, endpoint, useAws, network: await this.#openNetwork() })
  }

  #openNetwork(): Promise<Network> {
    return (this.#network ??= import('./network.js').then(({ Network }) => new Network()))
  }

  #inTime(
    targetAdapter: TargetAdapter,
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
      void targetAdapter(invocation, { abortSignal: deadline.signal, isWanted })
        .catch((error: unknown) => (error instanceof Cancelled ? undefined : unreachable(error)))
        .then(resolve)
        .finally(cancel)
    })
  }

  /** Only a route's origin is shown, because the rest of a URL may be a secret. */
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
