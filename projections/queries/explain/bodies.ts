// The ledger stores a request's body only when an expression made it. The renderer makes any other body again.
import * as E from 'fp-ts/lib/Either.js'
import { hash } from 'node:crypto'
import type { SentRequest } from '../../../domain/targets/attempt-result.js'
import type { BusEvent, DeliveryType } from '../../../domain/publishing/bus-event.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import { Renderer } from '../../../domain/targets/renderer.js'
import type { TransformConfig } from '../../../domain/targets/transform/rendering.js'
import { shown, type ShownPayload } from '../context/payload.js'
import { isErased } from '../../../domain/event-sourcing/erased.js'

/** Collects the distinct bodies of one bus event's requests. */
export const createBodies = (busEvent: BusEvent) => {
  const all: ShownPayload[] = []
  const places = new Map<string, number | undefined>()

  const payloadOf = (renderer: Renderer, deliveryType: DeliveryType): Uint8Array | undefined => {
    const rendered = renderer.renderEvent(busEvent, deliveryType, [])
    return E.isRight(rendered) ? rendered.right.payload : undefined
  }

  /** Returns the index in `all` of a payload that is shown as it is. */
  const add = (payload: Uint8Array): number => {
    const key = isErased(payload) ? 'erased' : hash('sha256', payload)
    if (!places.has(key)) places.set(key, all.push(shown(payload)) - 1)
    return places.get(key)!
  }

  return {
    all,
    add,

    /** Returns the body's index in `all`, or `undefined` for a request with no body. */
    placeOf(
      request: SentRequest,
      targetArn: string,
      transformer: TransformConfig['transformer'],
      deliveryType: DeliveryType,
      made?: Uint8Array,
    ) {
      const from = made ?? busEvent.payload
      if (isErased(from)) return add(from)
      const source = made ? hash('sha256', made) : [transformer, deliveryType]
      const key = JSON.stringify([source, targetTypeOf(targetArn), request.method, request.bodyParameters, request.via])
      if (!places.has(key)) {
        const renderer = new Renderer(targetArn, { transformer, parameters: {} }, request.via !== undefined)
        const payload = made ?? payloadOf(renderer, deliveryType)
        const body = payload && renderer.bodyIn(request, payload)
        places.set(key, body && all.push(shown(body)) - 1)
      }
      return places.get(key)
    },
  }
}
