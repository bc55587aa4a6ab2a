// The ledger keeps a body only when an expression made it. The rest are made again, by the rules that first made them.
import * as E from 'fp-ts/lib/Either.js'
import { hash } from 'node:crypto'
import type { HttpMethod } from '../../../domain/api-destination/events.js'
import { hasBody } from '../../../domain/api-destination/http/exchange.js'
import { plain } from '../../../domain/api-destination/http/fields.js'
import { createMask } from '../../../domain/api-destination/http/mask.js'
import { planRequest } from '../../../domain/api-destination/http/request.js'
import type { SentRequest } from '../../../domain/delivery/attempt.js'
import type { BusEvent, DeliveryType } from '../../../domain/publishing/bus-event.js'
import type { Transformer } from '../../../domain/subscriber/events.js'
import { classicEntryOf } from '../../../domain/target/classic-entry.js'
import type { Traits } from '../../../domain/target/traits.js'
import { Rendering } from '../../../domain/transform/rendering.js'
import { shown, type ShownPayload } from '../payload.js'

/** Plans the request again, with the masked parameters of its record in place of the connection's. */
const bodyOf = ({ method, url, bodyParameters = [] }: SentRequest, payload: Uint8Array): Uint8Array | undefined => {
  const destination = { endpoint: new URL(url).origin, method: method as HttpMethod }
  const parameters = { headers: [], query: [], body: bodyParameters.map(([key, value]) => plain(key, value)) }
  const access = { authorization: plain('Authorization', ''), parameters, mask: createMask([]) }
  const body = E.flatMap(planRequest(destination, access, {}, false), ({ bodyFor }) => bodyFor(payload))
  return E.isRight(body) ? body.right : undefined
}

/** What the target's request held of a payload. */
const asSent = ({ type }: Traits, request: SentRequest, payload: Uint8Array): Uint8Array | undefined => {
  if (type === 'api-gateway') return hasBody(request.method) ? payload : undefined
  if (request.via) return payload
  if (type === 'api-destination') return bodyOf(request, payload)
  const entry = type === 'classic-bus' && classicEntryOf(payload)
  return entry ? Buffer.from(JSON.stringify(entry)) : payload
}

/** The bodies of one bus event's requests, each kept once. */
export const createBodies = (busEvent: BusEvent) => {
  const all: ShownPayload[] = []
  const places = new Map<string, number | undefined>()

  const rendered = (traits: Traits, transformer: Transformer, deliveryType: DeliveryType): Uint8Array | undefined => {
    const rendering = new Rendering({ transformer, parameters: {} }, traits).render(busEvent, deliveryType, [])
    return E.isRight(rendering) ? rendering.right.payload : undefined
  }

  return {
    all,
    /** Absent for a request with no body. */
    placeOf(
      request: SentRequest,
      traits: Traits,
      transformer: Transformer,
      deliveryType: DeliveryType,
      made?: Uint8Array,
    ) {
      // Its whole request is among its parameters.
      if (traits.type === 'universal') return undefined
      const source = made ? hash('sha256', made) : [transformer.Type, deliveryType]
      const key = JSON.stringify([source, traits.type, request.method, request.bodyParameters, request.via])
      if (!places.has(key)) {
        const payload = made ?? rendered(traits, transformer, deliveryType)
        const body = payload && asSent(traits, request, payload)
        places.set(key, body && all.push(shown(body)) - 1)
      }
      return places.get(key)
    },
  }
}
