// One call to any target but an API destination, as data: what goes, and what the target makes of it.
import type { ErrorCode, Forward } from './attempt-result.js'
import type { BusEvent } from '../publishing/bus-event.js'
import { TIMEOUT_SECONDS_MAX, type TargetParameters } from './parameter-blocks.js'
import type { Rendered } from './transform/rendering.js'
import { capabilitiesOf, type TargetCapabilities, type TargetType } from './target-types.js'

/** The part of a `Subscription` that shapes a call to its target. */
export interface CallConfig {
  readonly arn: string
  readonly busArn: string
  readonly targetArn: string
  readonly roleArn: string
  readonly ordering: 'FIFO' | 'UNORDERED'
  readonly batching: { readonly MaxBatchSize: number }
}

export interface InvocationEntry {
  /** For a dead letter, the first event that it tells of. */
  readonly eventId: string
  /** What the transformer made of the event. */
  readonly payload: Uint8Array
  /** The target's block, such as `{ SqsParameters: … }`, with its expressions resolved. */
  readonly parameters: TargetParameters
}

export interface Invocation {
  readonly subscriberArn: string
  /** For a dead letter, the on-failure queue. */
  readonly targetArn: string
  readonly targetType: TargetType
  readonly isDeadLetter: boolean
  /** In publish order, like `entries`. */
  readonly eventIds: readonly string[]
  readonly entries: readonly InvocationEntry[]
  /**
   * What a function, a state machine or an API receives, or a universal target's request. For a target that takes each
   * entry by itself, their payloads with a newline between.
   */
  readonly body: Uint8Array
  /** The subscriber's header parameters. Only API Gateway has any. */
  readonly headers: Readonly<Record<string, string>>
  /** How long the target has to answer. */
  readonly timeoutMs: number
}

/** What a target made of an invocation. With no member set, it took everything. */
export interface Answer {
  /** An HTTP status. Outside 200 to 299, every entry has failed. */
  readonly status?: number
  /** The entries that it refused while taking the rest. An id that is not among them fails them all. */
  readonly failed?: readonly { readonly eventId: string; readonly reason?: string }[]
  /** Every entry has failed, with this code whatever the status. */
  readonly error?: { readonly code: ErrorCode; readonly message: string }
  /** The body of its answer. A Lambda function's may hold `batchItemFailures`. */
  readonly response?: string
  readonly requestId?: string
}

/** An answer, with what only ledgerbus's own carriers can say. */
export interface FullAnswer extends Answer {
  /** The target was not called after all. */
  readonly isUnsent?: boolean
  /** False if no connection could be made. */
  readonly requestLeft?: boolean
  /** By event id. */
  readonly forwards?: ReadonlyMap<string, Forward>
}

export const unsent = (code: ErrorCode, message: string): FullAnswer => ({ error: { code, message }, isUnsent: true })

export interface RenderedEvent extends Rendered {
  readonly busEvent: BusEvent
}

const timeoutMsOf = (parameters: TargetParameters): number => {
  const blocks = Object.values<Readonly<Record<string, unknown>> | undefined>(parameters)
  const given = blocks.map((block) => block?.InvocationTimeoutSeconds).find((seconds) => seconds !== undefined)
  const seconds = Number(given ?? TIMEOUT_SECONDS_MAX)
  return Math.round(1000 * Math.min(Math.max(seconds, 1), TIMEOUT_SECONDS_MAX))
}

const joined = (parts: readonly Uint8Array[], separator: string): Buffer =>
  Buffer.concat(parts.flatMap((part) => [Buffer.from(separator), part]).slice(1))

/** Joins JSON texts without parsing them, so that large integers survive. */
export const jsonList = (items: readonly Uint8Array[]): Buffer =>
  Buffer.concat([Buffer.from('['), joined(items, ','), Buffer.from(']')])

/** A function or a state machine gets a list, even of one, unless its batches can never be larger. */
export const getsList = ({ targetArn, batching }: CallConfig): boolean =>
  batching.MaxBatchSize > 1 && ['lambda', 'step-functions'].includes(capabilitiesOf(targetArn).type)

const bodyOf = (config: CallConfig, entries: readonly InvocationEntry[]): Uint8Array => {
  const input = entries[0]!.parameters.UniversalTargetParameters?.Input
  if (input !== undefined) return Buffer.from(input)
  const payloads = entries.map(({ payload }) => payload)
  return getsList(config) ? jsonList(payloads) : joined(payloads, '\n')
}

/** Without parameters, a Kafka record is keyed by its group if the subscriber keeps order. */
const withDefaults = ({ arn, ordering }: CallConfig, { busEvent, parameters }: RenderedEvent): TargetParameters => {
  if (!parameters.MskParameters) return parameters
  const { groupId } = busEvent.entry
  const key = ordering === 'FIFO' && groupId !== undefined && { PartitionKey: groupId }
  return { MskParameters: { Compression: 'NONE', Acks: 'ALL', ClientId: arn, ...key, ...parameters.MskParameters } }
}

/** `loads` is not empty. */
export const invocationOf = (
  config: CallConfig,
  capabilities: TargetCapabilities,
  loads: readonly RenderedEvent[],
): Invocation => {
  const entries = loads.map((load) => ({
    eventId: load.busEvent.entry.id,
    payload: load.payload,
    parameters: withDefaults(config, load),
  }))
  const { parameters } = entries[0]!
  return {
    subscriberArn: config.arn,
    targetArn: config.targetArn,
    targetType: capabilities.type,
    isDeadLetter: false,
    eventIds: entries.map(({ eventId }) => eventId),
    entries,
    body: bodyOf(config, entries),
    headers: parameters.HttpParameters?.HeaderParameters ?? {},
    timeoutMs: timeoutMsOf(parameters),
  }
}

/** What an entry adds to a call besides its payload. The text of its parameters is a little more than targets count. */
export const extraBytesOf = ({ takesWholeBatch }: TargetCapabilities, parameters: TargetParameters): number => {
  if (takesWholeBatch) return '[]'.length
  return Object.keys(parameters).length === 0 ? 0 : Buffer.byteLength(JSON.stringify(parameters))
}
