import { expect, test } from 'vitest'
import { dryRunSetUp } from '../../../domain/declarations/dry-run.js'
import { arn, pending, read, ruleWith } from './sources.js'

const events = (resource) => arn('events', resource)
const saved = (...outputs) => outputs.map((each) => JSON.stringify(each)).join('\n')
const rule = (Name, more = {}) => ({
  Name,
  Arn: events(`rule/orders/${Name}`),
  EventPattern: '{"a":["b"]}',
  State: 'ENABLED',
  ...more,
})
const CreationTime = '2026-01-02T03:04:05+00:00'

test('descriptions become requests, across files', () => {
  const [ConnectionArn, ApiDestinationArn] = [events('connection/login/9a1c'), events('api-destination/crm/0b7f')]
  const { request, resources, warnings, skipped, errors } = read(
    {
      'rules.json': saved({
        Rules: [rule('a'), rule('b'), rule('c'), rule('managed', { ManagedBy: 'aws' })],
        NextToken: 'x',
      }),
      'targets.json': saved(
        rule('a', { CreatedBy: '000000000000' }),
        { Targets: [{ Id: 'crm', Arn: ApiDestinationArn }] },
        { Rule: events('rule/orders/b'), Targets: [] },
      ),
      'rest.json': saved(
        {
          EventBuses: [
            { Name: 'default', Arn: events('event-bus/default') },
            { Name: 'orders', Arn: events('event-bus/orders'), CreationTime },
          ],
        },
        {
          ApiDestinationArn,
          ConnectionArn,
          Name: 'crm',
          ApiDestinationState: 'ACTIVE',
          HttpMethod: 'POST',
          InvocationEndpoint: 'https://example.com',
        },
        {
          ...{ ConnectionArn, Name: 'login', AuthorizationType: 'BASIC', CreationTime },
          AuthParameters: {
            BasicAuthParameters: { Username: 'u' },
            InvocationHttpParameters: { HeaderParameters: [{ Key: 'token', IsValueSecret: true }] },
          },
        },
        {
          ArchiveArn: events('archive/all'),
          ArchiveName: 'all',
          EventSourceArn: events('event-bus/orders'),
          State: 'ENABLED',
          EventCount: 3,
        },
      ),
    },
    { parameters: { 'login.Password': 'hunter2' } },
  )
  expect(errors).toEqual([])
  expect(resources.map(({ name }) => name)).toEqual(['orders', 'login', 'crm', 'all', 'a', 'b', 'c'])
  expect(['a', 'b', 'c'].map((name) => request[`rule/orders/${name}`].Targets)).toEqual([
    [{ Id: 'crm', Arn: pending('api-destination', 'crm') }],
    [],
    undefined,
  ])
  expect(request['api-destination/crm'].ConnectionArn).toBe(pending('connection', 'login'))
  expect(request['connection/login'].AuthParameters.BasicAuthParameters).toEqual({ Username: 'u', Password: 'hunter2' })
  expect(skipped).toEqual([expect.stringMatching(/managed/)])
  expect(warnings).toEqual(
    [/NextToken/, /orders\/c.*targets are not known/, /^rest.json:3.*login\.token=/].map((each) =>
      expect.stringMatching(each),
    ),
  )
})

test.each([
  ['nothing', []],
  ['several rules', [{ Rules: [rule('a'), rule('b')] }]],
  ["another rule's targets", [rule('a'), { Targets: [] }]],
])('a listing of targets after %s is refused', (_, before) => {
  const { errors } = read({ 'o.json': saved(...before, { Targets: [] }) })
  expect(errors).toEqual([expect.stringMatching(`^o.json:${before.length + 1}: .*whose they are`)])
})

test("a stack's listings supply the names that AWS generated, but not those that the template gives", () => {
  const listed = (LogicalResourceId, PhysicalResourceId) => ({
    StackName: 'live',
    LogicalResourceId,
    PhysicalResourceId,
  })
  const { resource, warnings } = read({
    't.yaml': ruleWith(
      'EventPattern: {a: [!Ref Bucket, !Ref Renamed, !ImportValue shared, !Ref "AWS::StackName"]}',
      '  Bucket: {Type: AWS::S3::Bucket}\n  Renamed: {Type: AWS::S3::Bucket, Properties: {BucketName: new}}',
    ),
    'o.json': saved(
      {
        StackResources: [
          listed('Rule', 'orders|live-Rule-X1'),
          listed('Bucket', 'live-bucket-x2'),
          listed('Renamed', 'old'),
        ],
      },
      { Exports: [{ Name: 'shared', Value: 'x' }] },
    ),
  })
  expect(resource.Rule).toMatchObject({
    name: 'live-Rule-X1',
    standIns: [],
    members: { EventPattern: '{"a":["live-bucket-x2","new","x","live"]}' },
  })
  expect(warnings).toEqual([])
})

test('the descriptions of a subscriber, an event source and a pipe become requests that can be applied', () => {
  const id = 'a'.repeat(25)
  const EventBusArn = events(`event-busv2/journal/${id}`)
  const RoleArn = 'arn:aws:iam::000000000000:role/r'
  const described = { CreationTime, LastModifiedTime: CreationTime }
  const subscriber = {
    ...{ Name: 'audit', Type: 'UNORDERED', State: 'STOPPED' },
    InvokeConfiguration: { TargetArn: arn('sqs', 'audit'), RoleArn },
    FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '{"a":["b"]}' }] },
    RetryPolicy: { MaxRetryAttempts: 2 },
  }
  const source = { Name: 's3', Configuration: { AwsServiceEventsConfiguration: { AwsService: 'aws.s3' } } }
  const pipe = {
    ...{ Name: 'feed', DesiredState: 'RUNNING', RoleArn, Source: arn('kinesis', 'stream/s'), Target: arn('sqs', 'q') },
    SourceParameters: { KinesisStreamParameters: { StartingPosition: 'LATEST', BatchSize: 5 } },
    ...{ EnrichmentParameters: {}, TargetParameters: {}, Tags: {} },
  }
  const setUp = read({
    'saved.json': saved(
      { EventBusArn, Name: 'journal', State: 'ACTIVE', ...described },
      { SubscriberArn: events(`subscriber/audit/${id}`), EventBusArn, ...subscriber, Revoked: false, ...described },
      {
        EventSourceArn: events(`event-sourcev2/aws.service/s3/${id}`),
        EventBusArn,
        ...source,
        State: 'ACTIVE',
        ...described,
      },
      { Arn: arn('pipes', 'pipe/feed'), ...pipe, CurrentState: 'RUNNING', StateReason: 'No records', ...described },
    ),
  })
  expect([setUp.errors, setUp.warnings]).toEqual([[], []])
  const onBus = { EventBusArn: pending('event-busv2', 'journal') }
  expect(setUp.resources.map(({ members }) => members)).toEqual([
    { Name: 'journal' },
    { ...source, ...onBus },
    { ...subscriber, ...onBus },
    pipe,
  ])
  expect(dryRunSetUp(setUp, 0).left).toBeUndefined()
})
