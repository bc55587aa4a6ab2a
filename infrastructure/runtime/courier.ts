import * as E from 'fp-ts/lib/Either.js'
import type { AttemptResult, Failure } from '../../domain/delivery/attempt.js'
import type { Attempt } from '../../domain/delivery/dispatcher.js'
import { targetTypeOf } from '../../domain/subscriber/target.js'
import { Rendering, withMetadata, type Pinned, type Rendered } from '../../domain/transform/rendering.js'
import type { Evaluator } from '../expressions/evaluator.js'
import type { BusEventLog } from './bus-event-log.js'
import type { Chance } from './chance.js'

const MESSAGE_LENGTH_MAX = 1024

export interface Target {
  /** Rejects only for a fault of ours. */
  send(targetArn: string, parameters: Rendered['parameters'], body: Uint8Array): Promise<AttemptResult>
}

export interface Carried {
  readonly result: AttemptResult
  readonly madeBody?: Uint8Array
}

const failed = (code: Failure['code'], message: string): Carried => ({
  result: { failure: { code, message: message.slice(0, MESSAGE_LENGTH_MAX) } },
})

/** Makes one attempt: fetches the bus event, transforms it and calls the target. */
export class Courier {
  readonly #renderings = new WeakMap<Pinned, Rendering | 'unsupported'>()

  constructor(
    private readonly busEvents: BusEventLog,
    private readonly evaluator: Evaluator,
    private readonly apiDestinations: Target,
    private readonly chance: Chance,
  ) {}

  /** Resolves with nothing if the request, once ready, was not cleared to go. Rejects only for a fault of ours. */
  async carry(attempt: Attempt, clearToSend: (attempt: Attempt) => boolean): Promise<Carried | undefined> {
    const { subscriber, pinned, delivery, deliveryType, startedMs } = attempt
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
            nowMs: startedMs,
            seed: this.chance.uuid(),
          })
    const rendered = rendering.render(busEvent, deliveryType, results)
    if (E.isLeft(rendered)) return failed('INPUT_TRANSFORMATION_FAILURE', rendered.left)
    if (!clearToSend(attempt)) return undefined

    const { body, parameters } = rendered.right
    const result = await this.apiDestinations.send(targetArn, parameters, body)
    return { result, madeBody: rendering.makesBody ? body : undefined }
  }
}
