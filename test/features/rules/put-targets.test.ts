import { expect, test } from 'vitest'
import { arnOf, QUEUE, roleOf, startRules } from './rule-scene.js'

const RoleArn = roleOf()
const BUS = arnOf('events', 'event-bus/other')
const template = (InputTemplate) => ({ InputTransformer: { InputPathsMap: { a: '$.id' }, InputTemplate } })
const deadLetters = (Arn) => ({ DeadLetterConfig: { Arn } })

const REFUSED = [
  [{ Id: 'good' }, "Parameter targets is not valid. Reason: More than one target with Id 'good' is provided."],
  [{ Id: 'a b' }, "Value 'a b' at 'targets.2.member.id' failed to satisfy constraint"],
  [{ Arn: 'depot' }, 'Parameter depot is not valid. Reason: Provided Arn is not in correct format.'],
  [{ Arn: 'arn:aws:sqs:a.b/:1:depot' }, 'The ARN of target t must have a region and an account.'],
  [{ RoleArn: 'role' }, 'Parameter role is not valid. Reason: Provided Arn is not in correct format.'],
  ...[
    BUS,
    arnOf('events', 'event-busv2/other/1'),
    arnOf('events', 'api-destination/hook/1'),
    arnOf('states', 'stateMachine:pack'),
    arnOf('kinesis', 'stream/orders'),
    arnOf('firehose', 'deliverystream/orders'),
  ].map((Arn) => [{ Arn }, `RoleArn is required for target ${Arn}.`]),
  [{ Arn: `${QUEUE}.fifo` }, 'Parameter(s) SqsParameters must be specified for target: t.'],
  [{ Arn: arnOf('sns', 'news.fifo') }, 'SNS FIFO is not a supported service for a target.'],
  [{ Arn: arnOf('events', 'event-bus/default'), RoleArn }, "Target t cannot be the rule's own event bus."],
  [{ Arn: arnOf('events', 'api-destination/hook/1', '111111111111'), RoleArn }, "in the rule's account and region"],
  [{ Arn: BUS, RoleArn: roleOf('111111111111') }, "The role of target t must be in the rule's account."],
  [{ Arn: BUS, RoleArn, InputPath: '$.detail' }, 'Modifying the input for target t is not supported'],
  [{ HttpParameters: {} }, 'Parameter(s) HttpParameters not supported for target: t.'],
  [
    { Arn: arnOf('kinesis', 'stream/orders'), RoleArn, KinesisParameters: { PartitionKeyPath: 'id' } },
    'PartitionKeyPath for target t is invalid.',
  ],
  [deadLetters(`${QUEUE}.fifo`), 'SQS FIFO is not supported by Dead Letter Queues.'],
  [deadLetters(arnOf('sns', 'news')), 'sns is not supported as a dead letter resource.'],
  [deadLetters(arnOf('sqs', 'failures', undefined, 'eu-west-1')), "must be in the rule's region"],
  [{ RetryPolicy: { MaximumRetryAttempts: 186 } }, 'less than or equal to 185'],
  [{ Input: '1', InputPath: '$' }, 'Only one of Input, InputPath, or InputTransformer must be provided for target t.'],
  [{ Input: 'hi' }, 'JSON syntax error in input for target t: [Source: (String)"hi"; line: 1, column: 1]'],
  [{ InputPath: '$..id' }, 'InputPath for target t is invalid.'],
  [template('[<constructor>]'), 'InputTemplate for target t contains invalid placeholder constructor.'],
  [template('hi <a>'), 'Invalid InputTemplate for target t : [Source: (String)"hi null"; line: 1, column: 1].'],
  [template('{<a>: 1}'), 'Invalid InputTemplate for target t'],
  [template('{"<a>": 1}'), "the placeholder a cannot be an object's key."],
]

test('one invalid target fails the whole call', async () => {
  const { client, rule, target } = await startRules()
  await rule([])
  for (const [members, message] of REFUSED) {
    const call = target([
      { Id: 'good', Arn: QUEUE },
      { Id: 't', Arn: QUEUE, ...members },
    ])
    await expect(call, message).rejects.toMatchObject({
      name: 'ValidationException',
      message: expect.stringContaining(message),
    })
  }
  expect((await client.listTargetsByRule({ Rule: 'all' })).Targets).toEqual([])
})

test('targets of other services are listed as they were sent, and a route gets their parameters', async () => {
  const { bus, client, rule, publish, sentTo } = await startRules()
  const EcsParameters = {
    TaskDefinitionArn: arnOf('ecs', 'task-definition/pack:1'),
    NetworkConfiguration: { awsvpcConfiguration: { Subnets: ['subnet-1'], AssignPublicIp: 'DISABLED' } },
    CapacityProviderStrategy: [{ capacityProvider: 'FARGATE', weight: 1 }],
    Tags: [{ Key: 'team', Value: '' }],
  }
  const BatchParameters = { JobDefinition: 'pack', JobName: '$.source', ArrayProperties: { Size: 2 } }
  const Targets = [
    { Id: 'a', Arn: arnOf('batch', 'job-queue/jobs'), RoleArn, BatchParameters, Input: '{"n":1}' },
    { Id: 'b', Arn: arnOf('ecs', 'cluster/main'), RoleArn, EcsParameters },
    { Id: 'c', Arn: arnOf('redshift', 'cluster:main'), RedshiftDataParameters: { Database: 'db', Sqls: ['select 1'] } },
    {
      Id: 'd',
      Arn: 'arn:aws:ssm:us-east-1::document/AWS-RunShellScript',
      RunCommandParameters: { RunCommandTargets: [{ Key: 'InstanceIds', Values: ['i-1'] }] },
    },
  ]
  await rule(Targets)
  await bus.restart()
  expect((await client.listTargetsByRule({ Rule: 'all' })).Targets).toEqual(Targets)
  await publish()
  expect(sentTo(Targets[0].Arn)).toMatchObject([
    { body: '{"n":1}', entries: [{ parameters: { BatchParameters: { ...BatchParameters, JobName: 'shop' } } }] },
  ])
})
