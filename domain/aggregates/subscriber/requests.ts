// The shapes of the subscriber's requests. The decider checks their meaning afterwards, against the subscriber and its
// bus.
import type * as t from 'io-ts'
import { BusArn, PARTITION, REGION, RoleArn, SubscriberArn } from '../../aws/arn.js'
import { Description, LIST_MEMBERS, Name } from '../../aws/members.js'
import { flag, integer, list, oneOf, sensitive, structure, text, timestamp } from '../../aws/shape.js'
import { ClientToken } from '../../aws/client-token.js'
import { Tags } from '../../aws/tags.js'
import { PARAMETER_BLOCKS } from '../../targets/parameter-blocks.js'

export const Ordering = oneOf('FIFO', 'UNORDERED')
export const RunState = oneOf('RUNNING', 'STOPPED')
export const ResumePosition = oneOf('LAST_PROCESSED', 'LATEST')
export const FilterScope = oneOf('DATA', 'METADATA', 'SYSTEM_METADATA')
export const TransformerType = oneOf('RAW', 'WITH_METADATA', 'JSONATA')

export const LogConfiguration = structure(
  {},
  { Level: oneOf('OFF', 'ERROR', 'INFO'), IncludePayload: oneOf('FULL', 'ON_ERROR_ONLY') },
)
export type LogConfiguration = t.TypeOf<typeof LogConfiguration>

/** Where a request holds the target's ARN, as messages name it. */
export const TARGET_ARN_PATH = 'InvokeConfiguration.TargetArn'

const TargetArn = text({ max: 1600, pattern: `arn:${PARTITION}:\\S+` })
export const QueueArn = text({
  max: 1600,
  pattern: `arn:${PARTITION}:sqs:${REGION}:[0-9]{12}:([A-Za-z0-9_-]{1,80}|[A-Za-z0-9_-]{1,75}\\.fifo)`,
})

/** What a create may set and an update may replace, beside `InvokeConfiguration`. */
const REPLACEABLE_MEMBERS = {
  Description,
  State: RunState,
  FilterConfiguration: structure(
    {},
    {
      Language: oneOf('EVENT_BRIDGE_PATTERN'),
      Filters: list(structure({ Scope: FilterScope, Pattern: text({ max: 4096 }) }), { max: 50 }),
    },
  ),
  Transformer: structure(
    {},
    { Type: TransformerType, JsonataConfiguration: structure({ Expression: sensitive(text({ min: 1, max: 8192 })) }) },
  ),
  RetryPolicy: structure(
    {},
    {
      MaxRetryAttempts: integer({ min: 0, max: 185 }),
      MaxEventAgeInSeconds: integer({ min: 60, max: 86_400 }),
      RetryStrategy: oneOf('ALL'),
      /** Not in AWS's API. It retries the statuses of an API destination that AWS treats as permanent failures. */
      RetryEveryStatus: flag,
    },
  ),
  BatchConfiguration: structure(
    {},
    { MaxBatchSize: integer({ min: 1, max: 500 }), MaxBatchWindowInSeconds: integer({ min: 0, max: 300 }) },
  ),
  OnFailureConfiguration: structure({}, { Arn: QueueArn }),
  LogConfiguration,
}

export const CreateSubscriberRequest = structure(
  { Name, EventBusArn: BusArn, InvokeConfiguration: structure({ RoleArn, TargetArn }, PARAMETER_BLOCKS) },
  {
    ...REPLACEABLE_MEMBERS,
    Type: Ordering,
    StartingPosition: oneOf('LATEST', 'POINT_IN_TIME'),
    PointInTimeConfiguration: structure(
      { PointType: oneOf('HORIZON', 'TIMESTAMP') },
      { StartingPoint: timestamp, EndPoint: timestamp },
    ),
    Tags,
    ClientToken,
  },
)
export type CreateSubscriberRequest = t.TypeOf<typeof CreateSubscriberRequest>

/** An update has no member for the name, bus, target, ordering, starting position or tags, so it cannot change them. */
export const UpdateSubscriberRequest = structure(
  { SubscriberArn },
  { InvokeConfiguration: structure({ RoleArn }, PARAMETER_BLOCKS), ...REPLACEABLE_MEMBERS, ResumePosition },
)
export type UpdateSubscriberRequest = t.TypeOf<typeof UpdateSubscriberRequest>

/** The members that a create and an update have in common. Most are blocks: structures that are replaced whole. */
export type Blocks = Omit<UpdateSubscriberRequest, 'SubscriberArn' | 'ResumePosition'>

/** DescribeSubscriber and DeleteSubscriber. */
export const SubscriberRequest = structure({ SubscriberArn })

export const ListSubscribersRequest = structure({}, { ...LIST_MEMBERS, EventBusArn: BusArn })
export type ListSubscribersRequest = t.TypeOf<typeof ListSubscribersRequest>
