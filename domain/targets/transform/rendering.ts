import * as E from 'fp-ts/lib/Either.js'
import { systemMetadataOf, type BusEvent, type DeliveryType } from '../../publishing/bus-event.js'
import { BINARY_CONTENT } from '../../publishing/events.js'
import type { TargetParameters } from '../parameter-blocks.js'
import type { TargetCapabilities } from '../target-types.js'
import type { ExpressionResult } from './expression.js'
import { expressionsIn, resolveParameters } from './parameters.js'

/** What a filter version pins: how a bus event that it matched is turned into a request. */
export interface TransformConfig {
  readonly transformer: {
    readonly Type: 'RAW' | 'WITH_METADATA' | 'JSONATA'
    readonly JsonataConfiguration?: { readonly Expression: string }
  }
  readonly parameters: TargetParameters
}

export interface Rendered {
  readonly payload: Uint8Array
  /** Resolved, unless the target has one set for a whole batch. */
  readonly parameters: TargetParameters
}

const dataOf = ({ entry, payload }: BusEvent, binary: TargetCapabilities['binary']): Uint8Array => {
  if (entry.contentType !== BINARY_CONTENT || binary === 'bytes') return payload
  const base64 = Buffer.from(payload).toString('base64')
  return Buffer.from(binary === 'json' ? `"${base64}"` : base64)
}

const DATA_OPENING = Buffer.from('{"Data":')

/** The body of WITH_METADATA, and `$events`. The data goes in as bytes, so large integers and key order survive. */
export const withMetadata = (busEvent: BusEvent, deliveryType: DeliveryType): Buffer => {
  const rest = { Metadata: busEvent.entry.metadata ?? {}, SystemMetadata: systemMetadataOf(busEvent, deliveryType) }
  return Buffer.concat([DATA_OPENING, dataOf(busEvent, 'json'), Buffer.from(`,${JSON.stringify(rest).slice(1)}`)])
}

/** Renders bus events for a target in two steps, since evaluating expressions is the caller's business. */
export class Rendering {
  /** To be evaluated against `withMetadata`. */
  readonly expressions: readonly string[]
  /** To be evaluated against the list of those for a whole batch, and given to `resolveParameters`. */
  readonly batchExpressions: readonly string[]
  /** Whether the payload comes from an expression, so that it could not be made again from the bus event. */
  readonly makesPayload: boolean
  readonly #parametersVary: boolean

  constructor(
    private readonly pinned: TransformConfig,
    readonly capabilities: TargetCapabilities,
  ) {
    const payload = pinned.transformer.JsonataConfiguration?.Expression
    const inParameters = expressionsIn(pinned.parameters)
    const perEvent = capabilities.takesWholeBatch ? [] : inParameters
    this.expressions = [...(payload === undefined ? [] : [payload]), ...perEvent]
    this.batchExpressions = capabilities.takesWholeBatch ? inParameters : []
    this.makesPayload = payload !== undefined
    this.#parametersVary = perEvent.length > 0
  }

  /** `results` are those of `expressions`. A Left says why the transformation failed. */
  render(
    busEvent: BusEvent,
    deliveryType: DeliveryType,
    results: readonly ExpressionResult[],
  ): E.Either<string, Rendered> {
    const payload = this.#payload(busEvent, deliveryType, results[0])
    if (E.isLeft(payload)) return payload
    const { parameters } = this.pinned
    if (!this.#parametersVary) return E.right({ payload: payload.right, parameters })
    const resolved = resolveParameters(parameters, results.slice(this.makesPayload ? 1 : 0))
    return E.isLeft(resolved) ? resolved : E.right({ payload: payload.right, parameters: resolved.right })
  }

  #payload(
    busEvent: BusEvent,
    deliveryType: DeliveryType,
    result: ExpressionResult | undefined,
  ): E.Either<string, Uint8Array> {
    switch (this.pinned.transformer.Type) {
      case 'RAW':
        return E.right(dataOf(busEvent, this.capabilities.binary))
      case 'WITH_METADATA':
        return E.right(withMetadata(busEvent, deliveryType))
      case 'JSONATA': {
        if (!result || result.kind === 'nothing') return E.left('The transformer gave no value')
        if (result.kind === 'error') return E.left(`The transformer failed: ${result.message}`)
        const needsQuotes = result.kind === 'string' && this.capabilities.takesWholeBatch
        return E.right(Buffer.from(needsQuotes ? JSON.stringify(result.text) : result.text))
      }
    }
  }
}
