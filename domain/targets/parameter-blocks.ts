// These are the parameter blocks of the target types. Stored events are decoded with them too, so a limit must never be
// tightened.
import type * as t from 'io-ts'
import { list, map, oneOf, sensitive, structure, text } from '../aws/shape.js'

/** A literal or an expression. Whether the target accepts the value shows only at delivery. */
const value = text({ max: 8192 })

const InvocationType = oneOf('EVENT', 'REQUEST_RESPONSE')

const Attributes = map(value, structure({}, { DataType: value, StringValue: text(), BinaryValue: text() }), { max: 50 })

export const PARAMETER_BLOCKS = {
  SqsParameters: structure(
    {},
    {
      MessageGroupId: value,
      MessageDeduplicationId: value,
      DelaySeconds: value,
      MessageAttributes: Attributes,
      MessageSystemAttributes: Attributes,
    },
  ),
  SnsParameters: structure(
    {},
    {
      MessageGroupId: value,
      MessageDeduplicationId: value,
      Subject: value,
      MessageStructure: value,
      MessageAttributes: Attributes,
    },
  ),
  LambdaParameters: structure(
    {},
    { InvocationType, Qualifier: value, DurableExecutionName: value, TenantId: value, InvocationTimeoutSeconds: value },
  ),
  StepFunctionsParameters: structure(
    {},
    { InvocationType, Name: value, TraceHeader: value, InvocationTimeoutSeconds: value },
  ),
  KinesisParameters: structure({}, { PartitionKey: value, ExplicitHashKey: value }),
  MskParameters: structure(
    { TopicName: text({ min: 1, max: 8192 }), Connectivity: oneOf('PUBLIC', 'PRIVATE') },
    {
      Compression: oneOf('NONE', 'GZIP', 'SNAPPY', 'LZ4', 'ZSTD'),
      Acks: oneOf('ALL', 'LEADER'),
      PartitionKey: value,
      Headers: list(structure({ Key: value }, { Value: sensitive(value) }), { max: 100 }),
      ClientId: value,
    },
  ),
  HttpParameters: structure(
    {},
    {
      PathParameterValues: list(value, { max: 50 }),
      HeaderParameters: map(text({ max: 512 }), sensitive(text({ max: 2048 })), { max: 50 }),
      QueryStringParameters: map(text({ max: 512 }), sensitive(text({ max: 512 })), { max: 50 }),
      InvocationTimeoutSeconds: value,
    },
  ),
  EventBusV2Parameters: structure(
    {},
    {
      Metadata: map(value, value, { max: 100 }),
      SystemMetadata: structure({}, { EventGroupId: value, DeduplicationId: value }),
      DeduplicationConfiguration: structure({ DeduplicationType: oneOf('CONTENT_BASED') }),
    },
  ),
  UniversalTargetParameters: structure(
    { Input: sensitive(text({ min: 1, max: 262_144 })) },
    { InvocationTimeoutSeconds: value },
  ),
}

export type ParameterBlockName = keyof typeof PARAMETER_BLOCKS

/** A target's parameters. Once validated they hold at most one block: the one that the target's row names. */
export const TargetParameters = structure({}, PARAMETER_BLOCKS)
export type TargetParameters = t.TypeOf<typeof TargetParameters> & {
  /** No subscriber has this block. `Timestamp` is milliseconds since 1970, or an ISO 8601 time. */
  readonly CloudWatchLogsParameters?: { readonly LogStreamName?: string; readonly Timestamp?: string }
}

/** The longest `InvocationTimeoutSeconds`, which is also its default. */
export const TIMEOUT_SECONDS_MAX = 30

/** The paths of the members that are taken literally, even if they look like expressions. */
export const NEVER_EVALUATED = /^(MskParameters\.ClientId|S[qn]sParameters\.\w+\..*\.DataType)$/s

/** The path of a universal target's whole request. */
export const UNIVERSAL_INPUT = 'UniversalTargetParameters.Input'
