import * as E from 'fp-ts/lib/Either.js'
import type { AttemptResult, Failure } from '../../domain/targets/attempt-result.js'
import type { LaunchedAttempt, TargetCall, PendingAttempt, Preparation } from '../../domain/delivery/call.js'
import type { DeadLetterResult } from '../../domain/delivery/dispatcher/dead-letter-sender.js'
import type { SendDeadLetter } from '../../domain/delivery/effects.js'
import { sameJson } from '../../domain/support/json/canonical.js'
import type { BusEvent } from '../../domain/publishing/bus-event.js'
import { deadLetterOf, splitLetter } from '../../domain/delivery/dead-letter-message.js'
import { failurePolicyOf } from '../../domain/delivery/failure-policy.js'
import { extraBytesOf, jsonList, type RenderedEvent } from '../../domain/targets/invocation.js'
import { Renderer } from '../../domain/targets/renderer.js'
import { writeResolved } from '../../domain/targets/resolved.js'
import { withMetadata, type TransformConfig } from '../../domain/targets/transform/rendering.js'
import type { Evaluator } from '../jsonata/evaluator.js'
import { memoize } from '../support/memoize.js'
import type { Send, ApiDestinationTarget } from './targets/api-destinations/api-destination-target.js'
import type { ServiceTargets } from './targets/services/service-targets.js'
import { storeInArchive } from '../runtime/archives.js'
import type { BusEventLog } from '../runtime/bus-event-log.js'
import type { Context } from '../runtime/context.js'

/**
 * A bus event that is ready to send: a whole request to an API destination (`send`), an entry in a call to any other
 * target (`event`), or a failure.
 */
export interface PreparedRequest extends Preparation {
  readonly send?: Send
  readonly event?: RenderedEvent
}

/** A dead letter for a FIFO queue may be 500 messages. Sent all at once, they would time out waiting for sockets. */
const MESSAGES_AT_ONCE = 16

const NO_RESULTS = [] as const

const failed = (failure: Failure): PreparedRequest => ({ failure, bytes: 0, extraBytes: 0 })

const asList = (result: AttemptResult | undefined) => result && [result]

const withParameters =
  (send: Send, parameters: TransformConfig['parameters']): Send =>
  () =>
    send().then((result) => result && { ...result, parameters: result.parameters ?? writeResolved({ parameters }) })

const isRendered = (
  attempt: LaunchedAttempt<PreparedRequest>,
): attempt is LaunchedAttempt<PreparedRequest & { event: RenderedEvent }> => attempt.prepared.event !== undefined

/**
 * Makes delivery attempts. `prepare` does the slow work before an attempt is due: it loads the bus event, renders it
 * and gets a token. `call` then sends it.
 */
export class Sender {
  readonly #renderers = new WeakMap<TransformConfig, Renderer>()
  readonly #uuid = () => this.context.random.uuid()

  constructor(
    private readonly context: Context,
    private readonly busEvents: BusEventLog,
    private readonly evaluator: Evaluator,
    private readonly apiDestinations: ApiDestinationTarget,
    private readonly services: ServiceTargets,
  ) {}

  /** Prepares one attempt. Like `call` and `write`, it rejects only for an internal error. */
  async prepare(pending: PendingAttempt): Promise<PreparedRequest> {
    const { subscription, delivery, deliveryType } = pending
    const { busId, targetArn } = subscription
    const renderer = this.#rendererOf(pending)
    const { expressions, capabilities } = renderer
    const busEvent =
      this.busEvents.cached(busId, delivery.sequence) ?? (await this.busEvents.load(busId, delivery.sequence))
    const results =
      expressions.length === 0
        ? NO_RESULTS
        : await this.#evaluate(busId, expressions, withMetadata(busEvent, deliveryType))
    const rendered = renderer.renderEvent(busEvent, deliveryType, results, this.#uuid)
    if (E.isLeft(rendered)) return failed(rendered.left)
    const event = rendered.right
    const { payload, parameters } = event
    const madeBody = renderer.makesPayload ? payload : undefined

    if (renderer.plansRequest) {
      const deliveryRef = {
        subscriptionId: subscription.id,
        subscriberArn: subscription.arn,
        targetId: subscription.owner.targetId,
        targetArn,
        eventIds: [busEvent.entry.id],
      }
      const { RetryEveryStatus } = subscription.retryPolicy
      const {
        transformer,
        parameters: { HttpParameters: given },
      } = pending.pinned
      const http = parameters.HttpParameters
      // What a rule's paths find is an event's content, so it is kept among the payloads, and the request shows the paths.
      const recordedAs = http !== given && 'ruleArn' in transformer ? given : undefined
      const send = await this.apiDestinations.prepare(deliveryRef, http, payload, {
        retriesEveryStatus: RetryEveryStatus,
        recordedAs,
      })
      // A subscriber's request shows every other resolved parameter, but its URL cannot be taken apart again.
      const isShown = http === given || (!recordedAs && sameJson(http?.PathParameterValues, given?.PathParameterValues))
      return { send: isShown ? send : withParameters(send, parameters), bytes: payload.length, extraBytes: 0, madeBody }
    }
    await this.services.load({ subscriberArn: subscription.arn, targetArn })
    const keptBytes = payload === busEvent.payload ? 0 : busEvent.payload.length
    return { event, bytes: payload.length, extraBytes: extraBytesOf(capabilities, parameters), keptBytes, madeBody }
  }

  /**
   * Calls the target, and returns a result for each attempt. Returns `undefined` if the target was not called, because
   * it changed after the attempts were prepared, or because the call had to wait and was no longer wanted.
   */
  call({ attempts }: TargetCall<PreparedRequest>, isWanted: () => boolean): Promise<AttemptResult[] | undefined> {
    const send = attempts[0]?.prepared.send
    return send ? send().then(asList) : this.#callForBatch(attempts, isWanted)
  }

  async #callForBatch(attempts: readonly LaunchedAttempt<PreparedRequest>[], isWanted: () => boolean) {
    const sendable = attempts.filter(isRendered)
    const results = sendable.length === 0 ? [] : await this.#callService(sendable, isWanted)
    return results && attempts.map(({ prepared: { failure } }) => (failure ? { failure } : results.shift()!))
  }

  /** Sends a dead letter. Returns `undefined` if it stopped being wanted before all of its messages had left. */
  async write(
    { subscription, letter }: SendDeadLetter,
    isWanted: () => boolean,
  ): Promise<DeadLetterResult['messages'] | undefined> {
    const { busId } = subscription
    const busEvents: BusEvent[] = []
    for (const sequence of letter.sequences)
      busEvents.push(this.busEvents.cached(busId, sequence) ?? (await this.busEvents.load(busId, sequence)))
    const payloadOf = (busEvent: BusEvent) =>
      this.#rendererOf({ subscription, pinned: subscription }).payloadOf(busEvent)
    const send = async (part: readonly BusEvent[]) => {
      const content = failurePolicyOf(subscription).deadLetterOf(subscription, letter, part, payloadOf)
      const [result] = (await this.services.call(deadLetterOf(subscription, letter, part, content), isWanted)) ?? []
      return result && { sequences: part.map(({ sequence }) => sequence), result }
    }
    const parts = splitLetter(letter, busEvents)
    const messages = []
    while (parts.length > 0) messages.push(...(await Promise.all(parts.splice(0, MESSAGES_AT_ONCE).map(send))))
    return messages.every((message) => message !== undefined) ? messages : undefined
  }

  async #callService(
    attempts: readonly LaunchedAttempt<{ event: RenderedEvent }>[],
    isWanted: () => boolean,
  ): Promise<AttemptResult[] | undefined> {
    const { pending } = attempts[0]!
    const { subscription, pinned } = pending
    if (subscription.feedsArchive) {
      const busEvents = attempts.map(({ prepared }) => prepared.event.busEvent)
      return storeInArchive(this.context, subscription, busEvents)
    }
    const renderer = this.#rendererOf(pending)
    const { batchExpressions } = renderer
    const eventsOfBatch = () =>
      jsonList(attempts.map((each) => withMetadata(each.prepared.event.busEvent, each.pending.deliveryType)))
    const evaluated =
      batchExpressions.length === 0
        ? NO_RESULTS
        : await this.#evaluate(subscription.busId, batchExpressions, eventsOfBatch())
    const events = attempts.map(({ prepared }) => prepared.event)
    const rendered = renderer.renderCall(subscription, events, evaluated)
    if (E.isLeft(rendered)) return attempts.map(() => ({ failure: rendered.left }))
    const { invocation } = rendered.right
    const results = await this.services.callRendered(rendered.right, subscription, events, isWanted)

    const recorded = new Map<object, Uint8Array>()
    return results?.map((result, index) => {
      const { parameters } = invocation.entries[index]!
      if (parameters === pinned.parameters) return result
      if (!recorded.has(parameters)) recorded.set(parameters, writeResolved({ parameters }))
      return { ...result, parameters: recorded.get(parameters) }
    })
  }

  #rendererOf({
    subscription: { arn: subscriberArn, targetArn },
    pinned,
  }: Pick<PendingAttempt, 'subscription' | 'pinned'>): Renderer {
    const make = () => new Renderer(targetArn, pinned, this.services.isRouted({ subscriberArn, targetArn }))
    return memoize(this.#renderers, pinned, make)
  }

  #evaluate(busId: string, expressions: readonly string[], input: Buffer) {
    const { clock, random } = this.context
    return this.evaluator.evaluate({
      busId,
      expressions,
      input: input.toString(),
      nowMs: clock.nowMs(),
      seed: random.uuid(),
    })
  }
}
