// Turns bus events into what a target is sent, or into the failure that keeps them from being sent. The sender, what-if,
// explain and the laws all render here, so they cannot disagree. Evaluating expressions is the caller's job.
import * as E from 'fp-ts/lib/Either.js'
import { hasBody } from './http/exchange.js'
import { plain } from './http/fields.js'
import { shortened } from './http/mask.js'
import { bodyMakerOf } from './http/request.js'
import type { Failure, SentRequest } from './attempt-result.js'
import type { BusEvent, DeliveryType } from '../publishing/bus-event.js'
import type { Submitted } from '../publishing/submission.js'
import type { ExpressionResult } from './transform/expression.js'
import { resolveParameters } from './transform/parameters.js'
import { Rendering, type TransformConfig } from './transform/rendering.js'
import { classicEntryOf, NO_ENVELOPE } from './classic-entry.js'
import { loopFailure, submitForward } from './forwarding.js'
import { invocationOf, type CallConfig, type Invocation, type RenderedEvent } from './invocation.js'
import { objectionToInvocation } from './service-rules.js'
import { capabilitiesOf, type TargetCapabilities } from './target-types.js'

export interface RenderedCall {
  readonly invocation: Invocation
  /** Set if no request can be made of the invocation. */
  readonly failure?: Failure
  /** For a bus of this ledger, each entry as that bus would take or refuse it. */
  readonly submitted?: readonly Submitted[]
}

const untransformable = (reason: string): E.Either<Failure, never> =>
  E.left({ code: 'INPUT_TRANSFORMATION_FAILURE', message: shortened(reason) })

/**
 * Renders for one target under one filter version. `renderEvent` comes first. If `plansRequest` is set, `planRequest`
 * then makes the API destination's request. Otherwise `renderCall` makes the call for a batch.
 */
export class Renderer {
  readonly capabilities: TargetCapabilities
  /** To be evaluated against `withMetadata`. */
  readonly expressions: readonly string[]
  /** To be evaluated against the list of those for a whole batch. */
  readonly batchExpressions: readonly string[]
  /** Whether the payload comes from an expression, so that it could not be made again from the bus event. */
  readonly makesPayload: boolean
  readonly plansRequest: boolean
  readonly #rendering: Rendering

  constructor(
    private readonly targetArn: string,
    private readonly pinned: TransformConfig,
    private readonly isRouted: boolean,
  ) {
    this.capabilities = capabilitiesOf(targetArn)
    this.#rendering = new Rendering(pinned, this.capabilities)
    this.expressions = this.#rendering.expressions
    this.batchExpressions = this.#rendering.batchExpressions
    this.makesPayload = this.#rendering.makesPayload
    this.plansRequest = this.#isUnrouted('api-destination')
  }

  /** `results` are those of `expressions`. */
  renderEvent(
    busEvent: BusEvent,
    deliveryType: DeliveryType,
    results: readonly ExpressionResult[],
  ): E.Either<Failure, RenderedEvent> {
    const loop = loopFailure(this.targetArn, busEvent)
    if (loop) return E.left(loop)
    const rendered = this.#rendering.render(busEvent, deliveryType, results)
    if (E.isLeft(rendered)) return untransformable(rendered.left)
    const { payload, parameters } = rendered.right
    if (this.#isUnrouted('classic-bus') && !classicEntryOf(payload)) return E.left(NO_ENVELOPE)
    return E.right({ busEvent, payload, parameters })
  }

  /** `results` are those of `batchExpressions`, and `given` is not empty. */
  renderCall(
    config: CallConfig,
    given: readonly RenderedEvent[],
    results: readonly ExpressionResult[],
  ): E.Either<Failure, RenderedCall> {
    let loads = given
    if (this.batchExpressions.length > 0) {
      const resolved = resolveParameters(this.pinned.parameters, results)
      if (E.isLeft(resolved)) return untransformable(resolved.left)
      loads = given.map((load) => ({ ...load, parameters: resolved.right }))
    }
    const invocation = invocationOf(config, this.capabilities, loads)
    if (this.#isUnrouted('custom-bus')) {
      const isRaw = this.pinned.transformer.Type === 'RAW'
      return E.right({ invocation, submitted: loads.map((load) => submitForward(config, isRaw, load)) })
    }
    const objection = objectionToInvocation(invocation, this.isRouted)
    if (objection === undefined) return E.right({ invocation })
    const message = shortened(`No request was sent: ${objection}.`)
    return E.right({ invocation, failure: { code: 'CUSTOMER_VALIDATION', message } })
  }

  /** What the request holds of one event's payload, with secrets masked as in `request`. Absent if it holds none. */
  bodyIn({ method, bodyParameters = [] }: SentRequest, payload: Uint8Array): Uint8Array | undefined {
    // A universal target's whole request is among its parameters.
    if (this.capabilities.type === 'universal') return undefined
    if (this.capabilities.type === 'api-gateway') return hasBody(method) ? payload : undefined
    if (this.#isUnrouted('classic-bus')) return Buffer.from(JSON.stringify(classicEntryOf(payload)))
    if (!this.plansRequest) return payload
    const fields = bodyParameters.map(([key, value]) => plain(key, value))
    const body = bodyMakerOf(method, fields)(payload)
    return E.isRight(body) ? body.right : undefined
  }

  /** Whether the target is of that type, and no route takes its place. */
  #isUnrouted(type: TargetCapabilities['type']): boolean {
    return this.capabilities.type === type && !this.isRouted
  }
}
