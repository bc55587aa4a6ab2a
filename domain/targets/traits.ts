// How each type of target takes bus events. What may be configured for it is in subscriber/target/.
import { targetTypeOf, type TargetType } from './target-types.js'

export interface TargetCapabilities {
  readonly type: TargetType
  /** The call that carries a batch. */
  readonly operation: string
  /** What RAW makes of binary data: the bytes, their Base64, or a JSON string of that. */
  readonly binary: 'bytes' | 'base64' | 'json'
  /** It takes a batch as one JSON document, with one set of parameters whose `$events` is a list. */
  readonly takesWholeBatch: boolean
  readonly batchBytesMax: number
}

const KIB = 1024
const USUAL = { takesWholeBatch: false, batchBytesMax: 256 * KIB }

// prettier-ignore
const TRAITS: Readonly<Record<TargetType, Omit<TargetCapabilities, 'type'>>> = {
  'sqs':             { ...USUAL, operation: 'SendMessageBatch', binary: 'base64' },
  'sns':             { ...USUAL, operation: 'PublishBatch',     binary: 'base64' },
  'lambda':          { ...USUAL, operation: 'Invoke',           binary: 'json',  takesWholeBatch: true },
  'step-functions':  { ...USUAL, operation: 'StartExecution',   binary: 'json',  takesWholeBatch: true },
  'kinesis':         { ...USUAL, operation: 'PutRecords',       binary: 'bytes', batchBytesMax: 4096 * KIB },
  'firehose':        { ...USUAL, operation: 'PutRecordBatch',   binary: 'bytes', batchBytesMax: 4096 * KIB },
  'msk':             { ...USUAL, operation: 'Produce',          binary: 'bytes' },
  'api-gateway':     { ...USUAL, operation: 'Invoke',           binary: 'bytes' },
  'api-destination': { ...USUAL, operation: 'Invoke',           binary: 'json' },
  'custom-bus':      { ...USUAL, operation: 'PutRawEvents',     binary: 'bytes' },
  'classic-bus':     { ...USUAL, operation: 'PutEvents',        binary: 'json' },
  'universal':       { ...USUAL, operation: 'Call',             binary: 'json',  takesWholeBatch: true },
}

/** A subscriber imported from AWS may name a target of no known type. It is treated as the most general one. */
export const traitsOf = (targetArn: string): TargetCapabilities => {
  const type = targetTypeOf(targetArn) ?? 'universal'
  return { type, ...TRAITS[type] }
}
