// The requests of the Pipes API, as its model has them. Stored events are decoded with these shapes too, so a limit must
// never be tightened.
import * as E from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { PARTITION, REGION, RoleArn } from '../../aws/arn.js'
import { Description, LIST_MEMBERS, Name, NAME_PATTERN } from '../../aws/classic-api.js'
import {
  anyStructure,
  integer,
  list,
  map,
  oneOf,
  sensitive,
  structure,
  text,
  timestamp,
  wrapping,
} from '../../aws/shape.js'
import { readTime } from '../../support/iso-time.js'
import { TagKey } from '../../aws/tags.js'

const ARN = `arn:(aws[a-zA-Z0-9-]*):([a-zA-Z0-9\\-]+):(${REGION})?:(\\d{12})?:(.+)`

const Arn = text({ min: 1, max: 1600, pattern: ARN })

/** An empty text removes the enrichment. */
const OptionalArn = text({ max: 1600, pattern: `$|${ARN}` })

/** A self-managed Kafka cluster is named by a URL. It is refused later, with the reason. */
const Source = text({ min: 1, max: 1600, pattern: `smk://.+|${ARN}` })

const timeMsOf = (value: unknown): number => {
  if (typeof value === 'number') return Math.round(value * 1000)
  return typeof value === 'string' ? readTime(value) : value instanceof Date ? value.getTime() : NaN
}

/** The protocol sends a time as epoch seconds, and it is kept that way. A template writes it in ISO 8601. */
const EpochSeconds = wrapping<number>(timestamp, (value, context) =>
  E.map((date: Date) => date.getTime() / 1000)(timestamp.validate(new Date(timeMsOf(value)), context)),
)

const BATCHING = {
  BatchSize: integer({ min: 1, max: 10_000 }),
  MaximumBatchingWindowInSeconds: integer({ min: 0, max: 300 }),
}

const STREAM = {
  ...BATCHING,
  DeadLetterConfig: structure({}, { Arn }),
  OnPartialBatchItemFailure: oneOf('AUTOMATIC_BISECT'),
  MaximumRecordAgeInSeconds: integer({ min: -1, max: 604_800 }),
  MaximumRetryAttempts: integer({ min: -1, max: 10_000 }),
  ParallelizationFactor: integer({ min: 1, max: 10 }),
}

const COMMON_SOURCE_MEMBERS = {
  FilterCriteria: structure({}, { Filters: list(structure({}, { Pattern: text({ max: 4096 }) }), { max: 5 }) }),
  SqsQueueParameters: structure({}, BATCHING),
  ActiveMQBrokerParameters: anyStructure,
  RabbitMQBrokerParameters: anyStructure,
  ManagedStreamingKafkaParameters: anyStructure,
  SelfManagedKafkaParameters: anyStructure,
}

const SourceParameters = structure(
  {},
  {
    ...COMMON_SOURCE_MEMBERS,
    KinesisStreamParameters: structure(
      { StartingPosition: oneOf('TRIM_HORIZON', 'LATEST', 'AT_TIMESTAMP') },
      { ...STREAM, StartingPositionTimestamp: EpochSeconds },
    ),
    DynamoDBStreamParameters: structure({ StartingPosition: oneOf('TRIM_HORIZON', 'LATEST') }, STREAM),
  },
)
export type SourceParameters = t.TypeOf<typeof SourceParameters>

const UpdatedSourceParameters = structure(
  {},
  {
    ...COMMON_SOURCE_MEMBERS,
    KinesisStreamParameters: structure({}, STREAM),
    DynamoDBStreamParameters: structure({}, STREAM),
  },
)

const InputTemplate = sensitive(text({ max: 8192 }))

const HttpParameters = structure(
  {},
  {
    PathParameterValues: list(sensitive(text({ min: 1, max: 8192 })), { max: 50 }),
    HeaderParameters: map(text({ max: 512 }), sensitive(text({ max: 512 })), { max: 50 }),
    QueryStringParameters: map(text({ max: 512 }), sensitive(text({ max: 512 })), { max: 50 }),
  },
)

const Invocation = structure({}, { InvocationType: oneOf('REQUEST_RESPONSE', 'FIRE_AND_FORGET') })

const upTo = (max: number) => text({ min: 1, max })

const TargetParameters = structure(
  {},
  {
    InputTemplate,
    HttpParameters,
    LambdaFunctionParameters: Invocation,
    StepFunctionStateMachineParameters: Invocation,
    KinesisStreamParameters: structure({ PartitionKey: text({ max: 256 }) }),
    SqsQueueParameters: structure(
      {},
      { MessageGroupId: text({ max: 100 }), MessageDeduplicationId: text({ max: 100 }) },
    ),
    EventBridgeEventBusParameters: structure(
      {},
      {
        EndpointId: upTo(50),
        DetailType: upTo(128),
        Source: upTo(256),
        Resources: list(upTo(1600), { max: 10 }),
        Time: upTo(256),
      },
    ),
    CloudWatchLogsParameters: structure({}, { LogStreamName: upTo(256), Timestamp: upTo(256) }),
    // Only a route reaches these five, and it is given their parameters as they are.
    EcsTaskParameters: anyStructure,
    BatchJobParameters: anyStructure,
    RedshiftDataParameters: anyStructure,
    SageMakerPipelineParameters: anyStructure,
    TimestreamParameters: anyStructure,
  },
)
export type PipeTargetParameters = t.TypeOf<typeof TargetParameters>

const LogConfiguration = structure(
  { Level: oneOf('OFF', 'ERROR', 'INFO', 'TRACE') },
  {
    S3LogDestination: structure(
      { BucketName: text({ max: 1024 }), BucketOwner: text({ max: 1024 }) },
      { OutputFormat: oneOf('json', 'plain', 'w3c'), Prefix: text({ max: 1024 }) },
    ),
    FirehoseLogDestination: structure({ DeliveryStreamArn: Arn }),
    CloudwatchLogsLogDestination: structure({ LogGroupArn: Arn }),
    IncludeExecutionData: list(oneOf('ALL'), { max: 10 }),
  },
)

const OPTIONAL_SETTINGS = {
  Description: sensitive(Description),
  SourceParameters,
  Enrichment: OptionalArn,
  EnrichmentParameters: structure({}, { InputTemplate, HttpParameters }),
  TargetParameters,
  LogConfiguration,
  KmsKeyIdentifier: text({ max: 2048 }),
}

/** A pipe's settings, as DescribePipe shows them: without defaults. */
export const PipeSettings = structure({ Source, Target: Arn, RoleArn }, OPTIONAL_SETTINGS)
export type PipeSettings = t.TypeOf<typeof PipeSettings>

export const DesiredState = oneOf('RUNNING', 'STOPPED')
export type DesiredState = t.TypeOf<typeof DesiredState>

// prettier-ignore
const CurrentState = oneOf(
  'RUNNING', 'STOPPED', 'CREATING', 'UPDATING', 'DELETING', 'STARTING', 'STOPPING',
  'CREATE_FAILED', 'UPDATE_FAILED', 'START_FAILED', 'STOP_FAILED', 'DELETE_FAILED',
  'CREATE_ROLLBACK_FAILED', 'DELETE_ROLLBACK_FAILED', 'UPDATE_ROLLBACK_FAILED',
)

const Tags = map(TagKey, text({ max: 256 }), { max: 50 })

export const CreatePipeRequest = structure(
  { Name, Source, Target: Arn, RoleArn },
  { ...OPTIONAL_SETTINGS, DesiredState, Tags },
)
export type CreatePipeRequest = t.TypeOf<typeof CreatePipeRequest>

export const UpdatePipeRequest = structure(
  { Name, RoleArn },
  { ...OPTIONAL_SETTINGS, SourceParameters: UpdatedSourceParameters, Target: Arn, DesiredState },
)
export type UpdatePipeRequest = t.TypeOf<typeof UpdatePipeRequest>

export const ListPipesRequest = structure(
  {},
  { ...LIST_MEMBERS, DesiredState, CurrentState, SourcePrefix: upTo(1600), TargetPrefix: upTo(1600) },
)
export type ListPipesRequest = t.TypeOf<typeof ListPipesRequest>

const resourceArn = text({ max: 1600, pattern: `arn:${PARTITION}:pipes:${REGION}:[0-9]{12}:pipe/${NAME_PATTERN}` })

export const TagPipeRequest = structure({ resourceArn, tags: Tags })
export const UntagPipeRequest = structure({ resourceArn, tagKeys: list(TagKey, { min: 1, max: 50 }) })
export const ListPipeTagsRequest = structure({ resourceArn })
