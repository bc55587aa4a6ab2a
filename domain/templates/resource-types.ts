// What `Ref` and `Fn::GetAtt` give for each type of resource, without asking AWS.
import { partitionOf } from '../aws/arn.js'
import type { AccountRegion } from '../event-sourcing/streams.js'
import { busNamedBy, pendingArn } from './set-up.js'

/** One resource. Each function evaluates only what it returns, and what is made of that inherits its caveats. */
export interface Instance {
  readonly home: AccountRegion
  name(): string
  arn(): string
  property(name: string): string | undefined
  /** Whether the template gives a property, which is not evaluated. */
  has(...path: string[]): boolean
  /** Marks a text as made up, in place of one that AWS would generate. */
  generated(text: string): string
}

type Value = (resource: Instance) => string

export interface ResourceType {
  readonly nameProperty?: string
  /** The length that a generated name must fit. The default is 64. */
  readonly nameLengthMax?: number
  readonly isLowerCase?: true
  /** The property that makes a name end in `.fifo`. */
  readonly fifoProperty?: string
  readonly arn: Value
  /** The default is the name. */
  readonly ref?: Value
  /** Every type also has `Arn` and `Name`, and the same after its own name, such as `QueueName`. */
  readonly attributes?: Readonly<Record<string, Value>>
}

const arnIn = ({ account, region }: AccountRegion, service: string, resource: string): string =>
  `arn:${partitionOf(region)}:${service}:${region}:${account}:${resource}`

const named =
  (service: string, prefix = '', suffix = ''): Value =>
  (each) =>
    arnIn(each.home, service, prefix + each.name() + suffix)

/** For an ARN that holds an id of AWS's making, even where the template gives the name. */
const withId =
  (arn: Value): Value =>
  (each) =>
    each.generated(arn(each))

const pending =
  (kind: Parameters<typeof pendingArn>[1]): Value =>
  (each) =>
    pendingArn(each.home, kind, each.name())

const arn: Value = (each) => each.arn()

const busOfRule = (rule: Instance) => busNamedBy(rule.property('EventBusName') ?? 'default', rule.home)

const onBus = (rule: Instance, separator: string): string => {
  const { name } = busOfRule(rule)
  return name === 'default' ? rule.name() : name + separator + rule.name()
}

const queueUrl: Value = (queue) =>
  `https://sqs.${queue.home.region}.amazonaws.com/${queue.home.account}/${queue.name()}`

const functionArnOf = (owned: Instance): string => {
  const given = owned.property('FunctionName') ?? ''
  return given.startsWith('arn:') ? given : arnIn(owned.home, 'lambda', `function:${given}`)
}

const FUNCTION: ResourceType = { nameProperty: 'FunctionName', arn: named('lambda', 'function:') }
const STATE_MACHINE: ResourceType = { nameLengthMax: 80, arn: named('states', 'stateMachine:'), ref: arn }
const TABLE: ResourceType = {
  nameProperty: 'TableName',
  nameLengthMax: 255,
  arn: named('dynamodb', 'table/'),
  attributes: { StreamArn: withId((table) => `${table.arn()}/stream/2000-01-01T00:00:00.000`) },
}

const TYPES: Readonly<Record<string, ResourceType>> = {
  'Events::EventBus': { nameProperty: 'Name', nameLengthMax: 256, arn: named('events', 'event-bus/') },
  'Events::Rule': {
    nameProperty: 'Name',
    arn: (rule) => arnIn(busOfRule(rule).home, 'events', `rule/${onBus(rule, '/')}`),
    ref: (rule) => onBus(rule, '|'),
  },
  'Events::Archive': { nameProperty: 'ArchiveName', nameLengthMax: 48, arn: named('events', 'archive/') },
  'Events::Connection': {
    nameProperty: 'Name',
    arn: pending('connection'),
    attributes: {
      ArnForPolicy: named('events', 'connection/'),
      SecretArn: withId(named('secretsmanager', 'secret:events!connection/')),
    },
  },
  'Events::ApiDestination': {
    nameProperty: 'Name',
    arn: pending('api-destination'),
    attributes: { ArnForPolicy: named('events', 'api-destination/') },
  },
  'Pipes::Pipe': { nameProperty: 'Name', arn: named('pipes', 'pipe/') },
  'EventsV2::EventBus': { nameProperty: 'Name', nameLengthMax: 256, arn: pending('event-busv2'), ref: arn },
  'EventsV2::Subscriber': {
    nameProperty: 'Name',
    nameLengthMax: 256,
    arn: pending('subscriber'),
    ref: arn,
    attributes: { BusName: (subscriber) => subscriber.property('EventBusArn')?.split('/')[1] ?? '' },
  },
  'EventsV2::EventSource': {
    nameProperty: 'Name',
    nameLengthMax: 256,
    arn: (source) =>
      pending(
        `event-sourcev2/aws.${source.has('Configuration', 'PartnerEventsConfiguration') ? 'partner' : 'service'}`,
      )(source),
    ref: arn,
  },
  'SQS::Queue': {
    nameProperty: 'QueueName',
    nameLengthMax: 80,
    fifoProperty: 'FifoQueue',
    arn: named('sqs'),
    ref: queueUrl,
    attributes: { QueueUrl: queueUrl },
  },
  'SNS::Topic': {
    nameProperty: 'TopicName',
    nameLengthMax: 256,
    fifoProperty: 'FifoTopic',
    arn: named('sns'),
    ref: arn,
  },
  'Lambda::Function': FUNCTION,
  'Serverless::Function': FUNCTION,
  'Lambda::Alias': { nameProperty: 'Name', arn: (alias) => `${functionArnOf(alias)}:${alias.name()}`, ref: arn },
  'Lambda::Version': {
    arn: withId((version) => `${functionArnOf(version)}:1`),
    ref: arn,
    attributes: { FunctionArn: arn },
  },
  'StepFunctions::StateMachine': { ...STATE_MACHINE, nameProperty: 'StateMachineName' },
  'Serverless::StateMachine': { ...STATE_MACHINE, nameProperty: 'Name' },
  'Logs::LogGroup': { nameProperty: 'LogGroupName', nameLengthMax: 512, arn: named('logs', 'log-group:', ':*') },
  'Kinesis::Stream': { nameProperty: 'Name', nameLengthMax: 128, arn: named('kinesis', 'stream/') },
  'KinesisFirehose::DeliveryStream': { nameProperty: 'DeliveryStreamName', arn: named('firehose', 'deliverystream/') },
  'DynamoDB::Table': TABLE,
  'DynamoDB::GlobalTable': TABLE,
  'Serverless::SimpleTable': TABLE,
  'S3::Bucket': {
    nameProperty: 'BucketName',
    nameLengthMax: 63,
    isLowerCase: true,
    arn: (bucket) => `arn:${partitionOf(bucket.home.region)}:s3:::${bucket.name()}`,
  },
  'IAM::Role': {
    nameProperty: 'RoleName',
    arn: (role) =>
      `arn:${partitionOf(role.home.region)}:iam::${role.home.account}:role${role.property('Path') ?? '/'}${role.name()}`,
  },
  'Batch::JobQueue': { nameProperty: 'JobQueueName', nameLengthMax: 128, arn: named('batch', 'job-queue/'), ref: arn },
  'Batch::JobDefinition': {
    nameProperty: 'JobDefinitionName',
    nameLengthMax: 128,
    arn: withId(named('batch', 'job-definition/', ':1')),
    ref: arn,
  },
  'ECS::Cluster': { nameProperty: 'ClusterName', arn: named('ecs', 'cluster/') },
  'ECS::TaskDefinition': { nameProperty: 'Family', arn: withId(named('ecs', 'task-definition/', ':1')), ref: arn },
  'ECR::Repository': { nameProperty: 'RepositoryName', isLowerCase: true, arn: named('ecr', 'repository/') },
  'CodeBuild::Project': { nameProperty: 'Name', arn: named('codebuild', 'project/') },
  'CodeCommit::Repository': {
    nameProperty: 'RepositoryName',
    arn: named('codecommit'),
    ref: withId((each) => each.name()),
  },
  'CodePipeline::Pipeline': { nameProperty: 'Name', arn: named('codepipeline') },
  'CloudWatch::Alarm': { nameProperty: 'AlarmName', arn: named('cloudwatch', 'alarm:') },
  'Glue::Job': { nameProperty: 'Name', arn: named('glue', 'job/') },
  'Glue::Crawler': { nameProperty: 'Name', arn: named('glue', 'crawler/') },
  'Glue::Workflow': { nameProperty: 'Name', arn: named('glue', 'workflow/') },
  'SSM::Document': { nameProperty: 'Name', arn: named('ssm', 'document/') },
  'SSM::Parameter': {
    nameProperty: 'Name',
    arn: (each) => arnIn(each.home, 'ssm', `parameter/${each.name().replace(/^\//, '')}`),
    attributes: { Value: (each) => each.property('Value') ?? '' },
  },
  'SecretsManager::Secret': { nameProperty: 'Name', arn: withId(named('secretsmanager', 'secret:')), ref: arn },
  'AppSync::GraphQLApi': {
    arn: named('appsync', 'apis/'),
    ref: arn,
    attributes: { GraphQLEndpointArn: named('appsync', 'endpoints/graphql-api/') },
  },
  'Timestream::Database': { nameProperty: 'DatabaseName', arn: named('timestream', 'database/') },
  'Timestream::Table': {
    nameProperty: 'TableName',
    arn: (table) => named('timestream', `database/${table.property('DatabaseName')}/table/`)(table),
  },
  'AmazonMQ::Broker': { arn: named('mq', 'broker:') },
  'MSK::Cluster': { arn: named('kafka', 'cluster/'), ref: arn },
  'MSK::ServerlessCluster': { arn: named('kafka', 'cluster/'), ref: arn },
}

/** Any other type of AWS's gets a generated name, in an ARN of its service. A custom resource can give anything. */
export const resourceTypeOf = (type: string): ResourceType | undefined => {
  const [vendor, service, noun] = type.split('::')
  if (vendor !== 'AWS' || !service || !noun || noun === 'CustomResource') return undefined
  return TYPES[`${service}::${noun}`] ?? { arn: named(service.toLowerCase(), `${noun.toLowerCase()}/`) }
}

/** Returns how to compute an attribute, or `undefined` if it cannot be known offline. */
export const attributeOf = (type: string, attribute: string): Value | undefined => {
  const row = resourceTypeOf(type)
  if (!row) return undefined
  if (row.attributes && Object.hasOwn(row.attributes, attribute)) return row.attributes[attribute]
  const noun = type.split('::')[2]!
  if (attribute === 'Arn' || attribute === `${noun}Arn`) return arn
  if (attribute === 'Name' || attribute === `${noun}Name`) return (each) => each.name()
  if (/arn$/i.test(attribute)) return withId(arn)
  return attribute.endsWith('Id') ? withId((each) => each.name()) : undefined
}

/** Takes the name out of what `Ref` gives, which for some types is an ARN, a URL or `bus|name`. */
export const nameInRef = ({ ref }: ResourceType, given: string): string => {
  if (!ref) return given
  const parts = given.split(/[:/|]/)
  return parts.at(/^arn:[^:]*:events:/.test(given) && !given.includes(':rule/') ? -2 : -1)!
}
