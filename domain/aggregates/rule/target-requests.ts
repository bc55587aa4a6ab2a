// A rule's target as PutTargets takes it. Stored events are decoded with it too, so a limit must never be tightened.
import type * as t from 'io-ts'
import { Name } from '../../aws/classic-api.js'
import { flag, integer, list, map, oneOf, sensitive, structure, text } from '../../aws/shape.js'

const Arn = text({ min: 1, max: 1600 })
const Path = text({ max: 256 })

/** AWS states no limit on these lists and maps. Each item may be a path, which is read from every event. */
const MANY = { max: 100 }

const HttpParameters = structure(
  {},
  {
    PathParameterValues: list(text({ pattern: '^(?!\\s*$).+' }), MANY),
    HeaderParameters: map(
      text({ max: 512, pattern: "^[!#$%&'*+-.^_`|~0-9a-zA-Z]+$" }),
      sensitive(
        text({
          max: 512,
          pattern: '^[ \\t]*[\\x20-\\x7E]+([ \\t]+[\\x20-\\x7E]+)*[ \\t]*$',
          test: (value) => /^[\t\x20-\x7E]+$/.test(value) && /[^\t]/.test(value),
        }),
      ),
      MANY,
    ),
    QueryStringParameters: map(
      text({ max: 512, pattern: '[^\\x00-\\x1F\\x7F]+' }),
      sensitive(text({ max: 512, pattern: '[^\\x00-\\x09\\x0B\\x0C\\x0E-\\x1F\\x7F]+' })),
      MANY,
    ),
  },
)

const EcsParameters = structure(
  { TaskDefinitionArn: Arn },
  {
    TaskCount: integer({ min: 1 }),
    LaunchType: oneOf('EC2', 'FARGATE', 'EXTERNAL'),
    NetworkConfiguration: structure(
      {},
      {
        awsvpcConfiguration: structure(
          { Subnets: list(text(), MANY) },
          { SecurityGroups: list(text(), MANY), AssignPublicIp: oneOf('ENABLED', 'DISABLED') },
        ),
      },
    ),
    PlatformVersion: text(),
    Group: text(),
    CapacityProviderStrategy: list(
      structure(
        { capacityProvider: text({ min: 1, max: 255 }) },
        { weight: integer({ min: 0, max: 1000 }), base: integer({ min: 0, max: 100_000 }) },
      ),
      { max: 6 },
    ),
    EnableECSManagedTags: flag,
    EnableExecuteCommand: flag,
    PlacementConstraints: list(
      structure({}, { type: oneOf('distinctInstance', 'memberOf'), expression: text({ max: 2000 }) }),
      { max: 10 },
    ),
    PlacementStrategy: list(structure({}, { type: oneOf('random', 'spread', 'binpack'), field: text({ max: 255 }) }), {
      max: 5,
    }),
    PropagateTags: oneOf('TASK_DEFINITION'),
    ReferenceId: text({ max: 1024 }),
    Tags: list(structure({ Key: text({ min: 1, max: 128 }), Value: text({ max: 256 }) }), MANY),
  },
)

const Sql = sensitive(text({ min: 1, max: 100_000 }))

const RunCommandTarget = structure({
  Key: text({ min: 1, max: 128 }),
  Values: list(text({ min: 1, max: 256 }), { min: 1, max: 50 }),
})

/** The blocks of parameters. A target may have only the one that is meant for its service. */
export const RULE_BLOCKS = {
  SqsParameters: structure({}, { MessageGroupId: text({ max: 100 }) }),
  KinesisParameters: structure({ PartitionKeyPath: Path }),
  HttpParameters,
  EcsParameters,
  BatchParameters: structure(
    { JobDefinition: text(), JobName: text() },
    { ArrayProperties: structure({}, { Size: integer() }), RetryStrategy: structure({}, { Attempts: integer() }) },
  ),
  RunCommandParameters: structure({ RunCommandTargets: list(RunCommandTarget, { min: 1, max: 5 }) }),
  RedshiftDataParameters: structure(
    { Database: text({ min: 1, max: 64 }) },
    {
      SecretManagerArn: Arn,
      DbUser: text({ min: 1, max: 128 }),
      Sql,
      StatementName: text({ min: 1, max: 500 }),
      WithEvent: flag,
      Sqls: list(Sql, { max: 40 }),
    },
  ),
  SageMakerPipelineParameters: structure(
    {},
    {
      PipelineParameterList: list(structure({ Name: text({ min: 1, max: 256 }), Value: text({ max: 1024 }) }), {
        max: 200,
      }),
    },
  ),
  AppSyncParameters: structure({}, { GraphQLOperation: sensitive(text({ min: 1, max: 1_048_576 })) }),
}

export const RuleTarget = structure(
  { Id: Name, Arn },
  {
    RoleArn: Arn,
    Input: text({ max: 8192 }),
    InputPath: Path,
    InputTransformer: structure(
      { InputTemplate: text({ min: 1, max: 8192 }) },
      { InputPathsMap: map(text({ min: 1, max: 256, pattern: '[A-Za-z0-9\\_\\-]+' }), Path, { max: 100 }) },
    ),
    ...RULE_BLOCKS,
    DeadLetterConfig: structure({}, { Arn }),
    RetryPolicy: structure(
      {},
      {
        MaximumRetryAttempts: integer({ min: 0, max: 185 }),
        MaximumEventAgeInSeconds: integer({ min: 60, max: 86_400 }),
      },
    ),
  },
)
export type RuleTarget = t.TypeOf<typeof RuleTarget>
