// What a configuration would send for a bus event, by the same rendering that delivery uses.
import * as E from 'fp-ts/lib/Either.js'
import type { BusEvent, DeliveryType } from '../../../domain/publishing/bus-event.js'
import type { Subscriber } from '../../../domain/subscriber/state.js'
import { UNIVERSAL_INPUT } from '../../../domain/subscriber/target/parameter-blocks.js'
import { getsList, jsonList } from '../../../domain/target/invocation.js'
import { traitsOf } from '../../../domain/target/traits.js'
import { resolveParameters } from '../../../domain/transform/parameters.js'
import { Rendering, withMetadata } from '../../../domain/transform/rendering.js'
import type { Evidence } from '../evidence.js'
import { shown } from '../payload.js'
import { usesChance, withoutChance } from './chance.js'
import { differencesIn, type Difference } from './differences.js'
import { flattened, type FlatParameters } from './parameters.js'

interface Sent {
  readonly body: string
  readonly parameters: FlatParameters
}

/** A Left says why the transformation fails. */
export type Sending = E.Either<string, Sent>

export interface Sender {
  /** Only an expression can. */
  readonly canFail: boolean
  readonly usesChance: boolean
  render(busEvent: BusEvent, deliveryType: DeliveryType): Promise<Sending>
  renderWithoutChance(busEvent: BusEvent, deliveryType: DeliveryType): Promise<Sending>
}

const textOf = (payload: Uint8Array): string => Object.values(shown(payload)).join('')

/** Parameters that are resolved for a whole batch are tried on a batch of one. */
export const senderOf = (evidence: Evidence, subscriber: Subscriber): Sender => {
  const rendering = new Rendering(subscriber, traitsOf(subscriber.targetArn))
  const isListed = getsList(subscriber)
  const isUniversal = rendering.traits.type === 'universal'

  const rendererOf = (rewrite: (expression: string) => string): Sender['render'] => {
    const [forEvent, forBatch] = [rendering.expressions.map(rewrite), rendering.batchExpressions.map(rewrite)]
    return async (busEvent, deliveryType) => {
      const evaluate = async (expressions: readonly string[], asBatch: boolean) => {
        if (expressions.length === 0) return []
        const events = withMetadata(busEvent, deliveryType).toString()
        const input = asBatch ? `[${events}]` : events
        return evidence.evaluate({ expressions, input, nowMs: evidence.nowMs, seed: busEvent.entry.id })
      }
      const results = await Promise.all([evaluate(forEvent, false), evaluate(forBatch, true)])
      const rendered = rendering.render(busEvent, deliveryType, results[0])
      if (E.isLeft(rendered)) return rendered
      const { payload, parameters: given } = rendered.right
      const parameters = forBatch.length > 0 ? resolveParameters(given, results[1]) : E.right(given)
      if (E.isLeft(parameters)) return parameters
      // A function that is given a list in place of one event is sent another body, whatever the event.
      const body = isListed ? jsonList([payload]) : payload
      return E.right({ body: isUniversal ? '' : textOf(body), parameters: flattened(parameters.right) })
    }
  }

  const expressions = [...rendering.expressions, ...rendering.batchExpressions]
  return {
    canFail: expressions.length > 0,
    usesChance: expressions.some(usesChance),
    render: rendererOf((expression) => expression),
    renderWithoutChance: rendererOf(withoutChance),
  }
}

/** The parameters come first, since they are few and a body's differences may be cut short. */
export function* differencesBetween(before: Sent, after: Sent): Generator<Difference> {
  for (const path of new Set([...before.parameters.keys(), ...after.parameters.keys()])) {
    const [from, to] = [before.parameters.get(path), after.parameters.get(path)]
    if (path === UNIVERSAL_INPUT && from !== undefined && to !== undefined) yield* differencesIn(path, from, to)
    else if (from !== to) yield { path, from: JSON.stringify(from), to: JSON.stringify(to) }
  }
  yield* differencesIn('body', before.body, after.body)
}
