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
import { expressionsIn, resolveParameters } from './transform/parameters.js'
import { renderPayload, type TransformConfig } from './transform/rendering.js'
import { classicEntryOf, NO_ENVELOPE } from './classic-entry.js'
import { loopFailure, secondHopFailure, submitForward } from './forwarding.js'
import { invocationOf, type CallConfig, type Invocation, type RenderedEvent } from './invocation.js'
import { RuleRendering } from './rule-rendering.js'
import { validateInvocation } from './service-rules.js'
import { capabilitiesOf, type TargetCapabilities } from './target-types.js'

export interface RenderedCall {
  readonly invocation: Invocation
  /** Set if no request can be made of the invocation. */
  readonly failure?: Failure
  /** For a bus of this ledger, each entry as that bus would take or refuse it. */
  readonly submitted?: readonly Submitted[]
}

const NIL_UUID = () => '00000000-0000-0000-0000-000000000000'

const untransformable = (reason: string): E.Either<Failure, never> =>
  E.left({ code: 'INPUT_TRANSFORMATION_FAILURE', message: shortened(reason) })

/**
 * Renders bus events for one target and one `TransformConfig`. Call `renderEvent` for each event first. Then, if
 * `plansRequest` is set, `planRequest` makes the API destination's request. Otherwise `renderCall` makes the call for a
 * batch.
 */
export class Renderer {
  readonly capabilities: TargetCapabilities
  /** The expressions that the caller must evaluate for each event, against `withMetadata`. */
  readonly expressions: readonly string[]
  /** The expressions that the caller must evaluate for each batch, against the list of its events' `withMetadata`. */
  readonly batchExpressions: readonly string[]
  /** Whether the payload comes from an expression, so that it could not be made again from the bus event. */
  readonly makesPayload: boolean
  readonly plansRequest: boolean
  readonly #resolvesPerEvent: boolean
  readonly #rule: RuleRendering | undefined

  constructor(
    private readonly targetArn: string,
    private readonly transform: TransformConfig,
    private readonly isRouted: boolean,
  ) {
    this.capabilities = capabilitiesOf(targetArn)
    const { takesWholeBatch } = this.capabilities
    const { transformer, parameters } = transform
    const isRule = 'ruleArn' in transformer
    this.#rule = isRule ? new RuleRendering(this.capabilities.type, transformer, parameters) : undefined
    const forPayload = isRule ? undefined : transformer.JsonataConfiguration?.Expression
    const inParameters = isRule ? [] : expressionsIn(parameters)
    const perEvent = takesWholeBatch ? [] : inParameters
    this.expressions = forPayload === undefined ? perEvent : [forPayload, ...perEvent]
    this.batchExpressions = takesWholeBatch ? inParameters : []
    this.makesPayload = forPayload !== undefined
    this.#resolvesPerEvent = perEvent.length > 0
    this.plansRequest = this.#isUnrouted('api-destination')
  }

  /**
   * Renders one bus event's payload and parameters. `results` are the values of `expressions`. `uuid` is for the name of
   * an execution that a rule starts, so a caller that sends nothing may leave it out.
   */
  renderEvent(
    busEvent: BusEvent,
    deliveryType: DeliveryType,
    results: readonly ExpressionResult[],
    uuid: () => string = NIL_UUID,
  ): E.Either<Failure, RenderedEvent> {
    const { transformer } = this.transform
    const isHop = 'ruleArn' in transformer && this.capabilities.type === 'classic-bus'
    const loop = (isHop && secondHopFailure(transformer.ruleArn, busEvent)) || loopFailure(this.targetArn, busEvent)
    if (loop) return E.left(loop)
    if ('ruleArn' in transformer) return this.#rule!.render(busEvent, uuid)
    const payload = renderPayload(transformer, this.capabilities, busEvent, deliveryType, results[0])
    if (E.isLeft(payload)) return untransformable(payload.left)
    let { parameters } = this.transform
    if (this.#resolvesPerEvent) {
      const resolved = resolveParameters(parameters, results.slice(this.makesPayload ? 1 : 0))
      if (E.isLeft(resolved)) return untransformable(resolved.left)
      parameters = resolved.right
    }
    if (this.#isUnrouted('classic-bus') && !classicEntryOf(payload.right)) return E.left(NO_ENVELOPE)
    return E.right({ busEvent, payload: payload.right, parameters })
  }

  /** Returns what a rule's input setting gives, even if that is malformed. It is the body of the rule's dead letter. */
  payloadOf(busEvent: BusEvent): Uint8Array {
    return this.#rule?.payloadOf(busEvent) ?? busEvent.payload
  }

  /** Renders the call for a batch, which must not be empty. `results` are the values of `batchExpressions`. */
  renderCall(
    config: CallConfig,
    given: readonly RenderedEvent[],
    results: readonly ExpressionResult[],
  ): E.Either<Failure, RenderedCall> {
    let events = given
    if (this.batchExpressions.length > 0) {
      const resolved = resolveParameters(this.transform.parameters, results)
      if (E.isLeft(resolved)) return untransformable(resolved.left)
      events = given.map((rendered) => ({ ...rendered, parameters: resolved.right }))
    }
    const invocation = invocationOf(config, this.capabilities, events)
    if (this.#isUnrouted('custom-bus')) {
      const isRaw = ['RAW', 'MATCHED_EVENT'].includes(this.transform.transformer.Type)
      return E.right({ invocation, submitted: events.map((rendered) => submitForward(config, isRaw, rendered)) })
    }
    const problem = validateInvocation(invocation, this.isRouted)
    if (problem === undefined) return E.right({ invocation })
    const message = shortened(`No request was sent: ${problem}.`)
    return E.right({ invocation, failure: { code: 'CUSTOMER_VALIDATION', message } })
  }

  /** Returns what one event's payload became in a sent request, with secrets masked, or `undefined` if none. */
  bodyIn({ method, bodyParameters = [] }: SentRequest, payload: Uint8Array): Uint8Array | undefined {
    // A universal target's whole request is among its parameters.
    if (this.capabilities.type === 'universal') return undefined
    if (this.capabilities.type === 'api-gateway') return hasBody(method) ? payload : undefined
    if (this.#isUnrouted('classic-bus') && !this.#rule) return Buffer.from(JSON.stringify(classicEntryOf(payload)))
    if (!this.plansRequest) return payload
    const fields = bodyParameters.map(([key, value]) => plain(key, value))
    const body = bodyMakerOf(method, fields)(payload)
    return E.isRight(body) ? body.right : undefined
  }

  /** Returns whether the target is of that type and no route replaces it. */
  #isUnrouted(type: TargetCapabilities['type']): boolean {
    return this.capabilities.type === type && !this.isRouted
  }
}
