import * as E from 'fp-ts/lib/Either.js'
import type { Failure } from '../../domain/delivery/attempt.js'
import type { Draft } from '../../domain/delivery/dispatcher.js'
import { targetTypeOf } from '../../domain/subscriber/target.js'
import { Rendering, withMetadata, type Pinned } from '../../domain/transform/rendering.js'
import type { Evaluator } from '../expressions/evaluator.js'
import { failing, type Send, type Target } from '../targets/target.js'
import type { BusEventLog } from './bus-event-log.js'
import type { Context } from './context.js'

const MESSAGE_LENGTH_MAX = 1024

/** A request that is ready to go, or the failure to make one. */
export interface Parcel {
  readonly send: Send
  /** The body, if an expression made it. */
  readonly madeBody?: Uint8Array
}

const failed = (code: Failure['code'], message: string): Parcel => ({
  send: failing({ code, message: message.slice(0, MESSAGE_LENGTH_MAX) }),
})

/** Does all the slow work of an attempt before it is due: fetching the bus event, transforming it, getting a token. */
export class Courier {
  readonly #renderings = new WeakMap<Pinned, Rendering | 'unsupported'>()

  constructor(
    private readonly context: Context,
    private readonly busEvents: BusEventLog,
    private readonly evaluator: Evaluator,
    private readonly apiDestinations: Target,
  ) {}

  /** Rejects only for a fault of ours. */
  async prepare({ subscriber, pinned, delivery, deliveryType }: Draft): Promise<Parcel> {
    const { busId, targetArn } = subscriber
    let rendering = this.#renderings.get(pinned)
    if (!rendering) {
      rendering = targetTypeOf(targetArn) === 'api-destination' ? new Rendering(pinned) : 'unsupported'
      this.#renderings.set(pinned, rendering)
    }
    if (rendering === 'unsupported')
      return failed(
        'RESOURCE_NOT_FOUND',
        `EventBridge could not access ${targetArn}. ledgerbus delivers only to API destinations.`,
      )

    const busEvent =
      this.busEvents.cached(busId, delivery.sequence) ?? (await this.busEvents.load(busId, delivery.sequence))
    const { expressions } = rendering
    const results =
      expressions.length === 0
        ? []
        : await this.evaluator.evaluate({
            expressions,
            input: withMetadata(busEvent, deliveryType).toString(),
            nowMs: this.context.clock.nowMs(),
            seed: this.context.chance.uuid(),
          })
    const rendered = rendering.render(busEvent, deliveryType, results)
    if (E.isLeft(rendered)) return failed('INPUT_TRANSFORMATION_FAILURE', rendered.left)

    const { body, parameters } = rendered.right
    const errand = { subscriberArn: subscriber.arn, targetArn, eventIds: [busEvent.entry.id] }
    const send = await this.apiDestinations.prepare(errand, parameters, body)
    return { send, madeBody: rendering.makesBody ? body : undefined }
  }
}
