import * as E from 'fp-ts/lib/Either.js'
import { systemMetadataOf, type BusEvent, type DeliveryType } from '../../publishing/bus-event.js'
import { BINARY_CONTENT } from '../../publishing/events.js'
import type { TargetParameters } from '../parameter-blocks.js'
import type { TargetCapabilities } from '../target-types.js'
import type { ExpressionResult } from './expression.js'
import type { RuleTransformer } from './rule-input.js'

interface SubscriberTransformer {
  readonly Type: 'RAW' | 'WITH_METADATA' | 'JSONATA'
  readonly JsonataConfiguration?: { readonly Expression: string }
}

/** The settings that turn a bus event into a request. A delivery keeps those of the version that matched it. */
export interface TransformConfig {
  readonly transformer: SubscriberTransformer | RuleTransformer
  /** A subscriber's may hold JSONata expressions, and a rule's may hold paths. */
  readonly parameters: TargetParameters
}

const dataOf = ({ entry, payload }: BusEvent, binary: TargetCapabilities['binary']): Uint8Array => {
  if (entry.contentType !== BINARY_CONTENT || binary === 'bytes') return payload
  const base64 = Buffer.from(payload).toString('base64')
  return Buffer.from(binary === 'json' ? `"${base64}"` : base64)
}

const DATA_OPENING = Buffer.from('{"Data":')

/** Builds `$events` and the body of WITH_METADATA. It copies the data, so large integers and key order survive. */
export const withMetadata = (busEvent: BusEvent, deliveryType: DeliveryType): Buffer => {
  const rest = { Metadata: busEvent.entry.metadata ?? {}, SystemMetadata: systemMetadataOf(busEvent, deliveryType) }
  return Buffer.concat([DATA_OPENING, dataOf(busEvent, 'json'), Buffer.from(`,${JSON.stringify(rest).slice(1)}`)])
}

/** Applies a subscriber's transformer. `result` is the value of its expression. A `Left` says why it failed. */
export const renderPayload = (
  { Type }: SubscriberTransformer,
  { binary, takesWholeBatch }: TargetCapabilities,
  busEvent: BusEvent,
  deliveryType: DeliveryType,
  result: ExpressionResult | undefined,
): E.Either<string, Uint8Array> => {
  switch (Type) {
    case 'RAW':
      return E.right(dataOf(busEvent, binary))
    case 'WITH_METADATA':
      return E.right(withMetadata(busEvent, deliveryType))
    case 'JSONATA': {
      if (!result || result.kind === 'nothing') return E.left('The transformer gave no value')
      if (result.kind === 'error') return E.left(`The transformer failed: ${result.message}`)
      const needsQuotes = result.kind === 'string' && takesWholeBatch
      return E.right(Buffer.from(needsQuotes ? JSON.stringify(result.text) : result.text))
    }
  }
}
