// What a configuration would send for a bus event, by the same rendering that delivery uses.
import * as E from 'fp-ts/lib/Either.js'
import type { BusEvent, DeliveryType } from '../../../domain/publishing/bus-event.js'
import { Rendering, withMetadata, type Pinned } from '../../../domain/transform/rendering.js'
import type { Evidence } from '../evidence.js'
import { usesChance, withoutChance } from './chance.js'
import { differencesIn, type Difference } from './differences.js'
import { expressionsIn, flattened, resolved, takesBatch, UNIVERSAL_INPUT, type FlatParameters } from './parameters.js'

export interface Sent {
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

const utf8 = new TextDecoder()

export const senderOf = (evidence: Evidence, pinned: Pinned): Sender => {
  const rendering = new Rendering(pinned)
  const { HttpParameters, ...others } = pinned.parameters
  const inOthers = expressionsIn(others)

  const rendererOf = (rewrite: (expression: string) => string): Sender['render'] => {
    const [forRendering, forOthers] = [rendering.expressions.map(rewrite), inOthers.map(rewrite)]
    return async (busEvent, deliveryType) => {
      const evaluate = async (expressions: readonly string[], asBatch: boolean) => {
        if (expressions.length === 0) return []
        const events = withMetadata(busEvent, deliveryType).toString()
        const input = asBatch ? `[${events}]` : events
        return evidence.evaluate({ expressions, input, nowMs: evidence.nowMs, seed: busEvent.entry.id })
      }
      const results = await Promise.all([evaluate(forRendering, false), evaluate(forOthers, takesBatch(others))])
      const rendered = rendering.render(busEvent, deliveryType, results[0])
      if (E.isLeft(rendered)) return rendered
      const parameters = HttpParameters
        ? E.right(flattened({ HttpParameters: { ...HttpParameters, ...rendered.right.parameters } }))
        : resolved(others, results[1])
      if (E.isLeft(parameters)) return parameters
      return E.right({ body: utf8.decode(rendered.right.body), parameters: parameters.right })
    }
  }

  const expressions = [...rendering.expressions, ...inOthers]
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
