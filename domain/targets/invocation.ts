// An invocation is one call to a target, as data, and an answer is the target's reply. A request to an API destination
// is planned in http/request.ts instead.
import type { ErrorCode, Forward, Output } from './attempt-result.js'
import type { BusEvent } from '../publishing/bus-event.js'
import { TIMEOUT_SECONDS_MAX, type TargetParameters } from './parameter-blocks.js'
import { capabilitiesOf, type TargetCapabilities, type TargetType } from './target-types.js'

/** The part of a `Subscription` that shapes a call to its target. */
export interface CallConfig {
  readonly arn: string
  readonly owner?: { readonly targetId?: string }
  readonly busArn: string
  readonly targetArn: string
  readonly roleArn: string
  readonly ordering: 'FIFO' | 'UNORDERED'
  readonly batching: { readonly MaxBatchSize: number }
}

/** One bus event's part of a call. */
export interface InvocationEntry {
  /**
   * The bus event's id. For a dead letter, it is the first event that the message reports, and for a pipe the
   * record's `messageId` or `eventID`.
   */
  readonly eventId: string
  /** What the transformer made of the event. */
  readonly payload: Uint8Array
  /** The target's block, such as `{ SqsParameters: … }`, with its expressions resolved. */
  readonly parameters: TargetParameters
}

/** One call to a target, which carries a batch of bus events or a dead letter. */
export interface Invocation {
  readonly subscriberArn: string
  /** The target's `Id`, if `subscriberArn` is a rule's. */
  readonly targetId?: string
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
  /** Set if the whole answer is needed, up to this size. */
  readonly outputBytesMax?: number
  /** Set for a pipe's enrichment, whose answer replaces the batch. An empty answer drops it. */
  readonly isEnrichment?: boolean
}

/** A target's reply to an invocation. With no member set, it means that the target accepted every entry. */
export interface Answer {
  /** An HTTP status. Outside 200 to 299, every entry has failed. */
  readonly status?: number
  /** The entries that it refused while accepting the rest. An id that is not in the batch fails every entry. */
  readonly failed?: readonly { readonly eventId: string; readonly reason?: string }[]
  /** Every entry has failed, with this code whatever the status. */
  readonly error?: { readonly code: ErrorCode; readonly message: string }
  /** The body of its answer. A Lambda function's may hold `batchItemFailures`. */
  readonly response?: string
  readonly requestId?: string
}

/** An `Answer` with the members that only ledgerbus's own target adapters can set. */
export interface FullAnswer extends Answer {
  /** The target was not called after all. */
  readonly isUnsent?: boolean
  /** It is needed only if the invocation asks for it, and `response` is not the whole of it. */
  readonly output?: Output
  /** False if the request never left this server, because no connection could be made. */
  readonly requestLeft?: boolean
  /** The bus events created on a target bus, by the id of the event that was forwarded. */
  readonly forwards?: ReadonlyMap<string, Forward>
}

export const unsent = (code: ErrorCode, message: string): FullAnswer => ({ error: { code, message }, isUnsent: true })

/** A bus event with the payload and parameters that it is sent with. */
export interface RenderedEvent {
  readonly busEvent: BusEvent
  /** The id that the target is given, if it is not the bus event's. */
  readonly entryId?: string
  readonly payload: Uint8Array
  /** The parameters with their expressions resolved, unless the target takes one set for a whole batch. */
  readonly parameters: TargetParameters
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

/** Returns whether the body of each call is a JSON list. */
export const getsList = ({ targetArn, batching }: CallConfig): boolean =>
  batching.MaxBatchSize > 1 && capabilitiesOf(targetArn).takesJsonList === true

const bodyOf = (config: CallConfig, entries: readonly InvocationEntry[]): Uint8Array => {
  const input = entries[0]!.parameters.UniversalTargetParameters?.Input
  if (input !== undefined) return Buffer.from(input)
  const payloads = entries.map(({ payload }) => payload)
  return getsList(config) ? jsonList(payloads) : joined(payloads, '\n')
}

/** Fills in MSK's defaults. Under FIFO ordering, a Kafka record's default key is its event's group. */
const withDefaults = ({ arn, ordering }: CallConfig, { busEvent, parameters }: RenderedEvent): TargetParameters => {
  if (!parameters.MskParameters) return parameters
  const { groupId } = busEvent.entry
  const key = ordering === 'FIFO' && groupId !== undefined && { PartitionKey: groupId }
  return { MskParameters: { Compression: 'NONE', Acks: 'ALL', ClientId: arn, ...key, ...parameters.MskParameters } }
}

/** Builds the invocation for a batch, which must not be empty. */
export const invocationOf = (
  config: CallConfig,
  capabilities: TargetCapabilities,
  events: readonly RenderedEvent[],
): Invocation => {
  const entries = events.map((rendered) => ({
    eventId: rendered.entryId ?? rendered.busEvent.entry.id,
    payload: rendered.payload,
    parameters: withDefaults(config, rendered),
  }))
  const { parameters } = entries[0]!
  return {
    subscriberArn: config.arn,
    targetId: config.owner?.targetId,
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

/** Estimates the bytes that an entry adds to a call besides its payload. It is a little more than targets count. */
export const extraBytesOf = ({ takesWholeBatch }: TargetCapabilities, parameters: TargetParameters): number => {
  if (takesWholeBatch) return '[]'.length
  return Object.keys(parameters).length === 0 ? 0 : Buffer.byteLength(JSON.stringify(parameters))
}
