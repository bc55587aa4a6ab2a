import { parseArn, type Arn } from '../../domain/api/arn.js'
import type { AttemptResult, SentRequest } from '../../domain/delivery/attempt.js'
import type { TargetType } from '../../domain/subscriber/target.js'
import { unsent, type FullAnswer, type Invocation } from '../../domain/target/invocation.js'
import { routeFor } from '../../domain/target/routes.js'
import { traitsOf } from '../../domain/target/traits.js'
import { resultsOf } from '../../domain/target/verdict.js'
import type { Clock } from '../runtime/clock.js'
import { awsCarrier, hasClient } from './aws/carriers.js'
import { causeOf, type Carrier } from './carrier.js'
import type { Consignment, Forwarder } from './forwarder.js'
import { functionCarrier } from './function-route.js'
import type { Network } from './network.js'
import type { Route, TargetSettings } from './settings.js'

const refusing =
  (advice: string): Carrier =>
  () =>
    Promise.resolve(unsent('RESOURCE_NOT_FOUND', advice))

/** Calls every target but an API destination: by a route if one fits, and otherwise as the settings allow. */
export class ServiceTargets {
  readonly #carriers = new Map<Route, Promise<Carrier>>()
  #network: Promise<Network> | undefined

  constructor(
    private readonly settings: TargetSettings,
    private readonly clock: Clock,
    private readonly forward: Forwarder,
  ) {}

  isRouted(targetArn: string): boolean {
    return routeFor(this.settings.routes, targetArn) !== undefined
  }

  /** Loads what a target needs, so that no call waits for it. Targets of one type and region share a client. */
  load(targetArn: string): Promise<Carrier> {
    const route = routeFor(this.settings.routes, targetArn)
    const { type } = traitsOf(targetArn)
    const arn = parseArn(targetArn)
    const key = route ?? `${type} ${arn.region}`
    let carrier = this.#carriers.get(key)
    if (!carrier) {
      this.#carriers.set(key, (carrier = route ? this.#routeCarrier(route) : this.#serviceCarrier(type, arn)))
      carrier.catch(() => this.#carriers.delete(key))
    }
    return carrier
  }

  /** One result for each entry. Rejects only for a fault of ours. */
  async call(invocation: Invocation, consignment?: Consignment): Promise<AttemptResult[]> {
    const { targetArn, targetType } = invocation
    const answer =
      consignment && targetType === 'custom-bus' && !this.isRouted(targetArn)
        ? await this.forward(invocation, consignment)
        : await this.#inTime(await this.load(targetArn), invocation)
    return resultsOf(invocation, this.#requestOf(invocation), answer)
  }

  async close(): Promise<void> {
    await (await this.#network)?.close()
  }

  async #routeCarrier(route: Route): Promise<Carrier> {
    if (typeof route === 'function') return functionCarrier(route)
    return (await import('./url-route.js')).urlCarrier(route, await this.#openNetwork())
  }

  async #serviceCarrier(type: TargetType, { service, region }: Arn): Promise<Carrier> {
    if (!hasClient(type))
      return refusing(`ledgerbus calls a target of type ${type} only through a route: add one to the routes setting.`)
    const { endpoints, useAws } = this.settings
    const endpoint = endpoints[service]
    if (endpoint === undefined && !useAws)
      return refusing(
        `Nothing was sent: set endpoints.${service}, add a route for it to routes, or set useAws to call AWS itself.`,
      )
    return awsCarrier(type, { region, endpoint, useAws, network: await this.#openNetwork() })
  }

  #openNetwork(): Promise<Network> {
    return (this.#network ??= import('./network.js').then(({ Network }) => new Network()))
  }

  #inTime(carrier: Carrier, invocation: Invocation): Promise<FullAnswer> {
    const { timeoutMs } = invocation
    const deadline = new AbortController()
    return new Promise((resolve) => {
      const cancel = this.clock.at(this.clock.nowMs() + timeoutMs, () => {
        resolve({
          error: { code: 'EXECUTION_TIMEOUT', message: `The target did not answer within ${timeoutMs / 1000} s.` },
        })
        deadline.abort()
      })
      const unreachable = (error: unknown): FullAnswer => ({
        error: {
          code: 'INVOCATION_DEPENDENCY_INTERNAL',
          message: `The target could not be reached: ${causeOf(error)}`,
        },
      })
      void carrier(invocation, deadline.signal).catch(unreachable).then(resolve).finally(cancel)
    })
  }

  /** Only a route's origin is shown, because the rest of a URL may be a secret. */
  #requestOf({ targetArn, entries }: Invocation): SentRequest {
    const route = routeFor(this.settings.routes, targetArn)
    const via = typeof route === 'function' ? 'a function' : route && new URL(route).origin
    const isSync = entries[0]?.parameters.StepFunctionsParameters?.InvocationType === 'REQUEST_RESPONSE'
    return { method: isSync ? 'StartSyncExecution' : traitsOf(targetArn).operation, url: targetArn, headers: [], via }
  }
}
