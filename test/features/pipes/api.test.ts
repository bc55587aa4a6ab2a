import { Pipes } from '@aws-sdk/client-pipes'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createClient } from '../../../infrastructure/cli/client.js'
import { clientConfig, startTestBus } from '../../support/test-bus.js'
import { bodyOf, refusalOf } from '../api/classic.js'
import { arnOf, filters, FUNCTION, numbers, ROLE, startPipeScene, template } from './pipe-scene.js'

const ARN = arnOf('pipes', 'pipe/p')
const QUEUE = arnOf('sqs', 'orders')
const STREAM = arnOf('kinesis', 'stream/clicks')
const DESTINATION = arnOf('events', 'api-destination/crm/1')
const PIPE = { Name: 'p', RoleArn: ROLE, Source: QUEUE, Target: FUNCTION }
const P = { Name: 'p' }
const FAILED = 'Input parameter is invalid from the request due to : '

const startApi = async (options?) => {
  const scene = await startPipeScene(options)
  scene.bus.queue('orders')
  scene.bus.stream('clicks')
  const described = () => bodyOf(scene.pipes.describePipe(P))
  return { ...scene, described, state: async () => (await described()).CurrentState }
}

const fromStream = (block) => ({
  Source: STREAM,
  SourceParameters: { KinesisStreamParameters: { StartingPosition: 'LATEST', ...block } },
})

describe('states', () => {
  test('each call answers with a passing state, which refuses changes until it settles', async () => {
    const { bus, pipes, state } = await startApi({ busTransitionMs: 1000 })
    const steps = [
      ['createPipe', PIPE, 'CREATING', 'RUNNING'],
      ['startPipe', P, 'STARTING', 'RUNNING'],
      ['stopPipe', P, 'STOPPING', 'STOPPED'],
      ['stopPipe', P, 'STOPPING', 'STOPPED'],
      ['updatePipe', { ...P, RoleArn: ROLE }, 'UPDATING', 'STOPPED'],
      ['updatePipe', { ...P, RoleArn: ROLE, DesiredState: 'RUNNING' }, 'UPDATING', 'RUNNING'],
    ]
    for (const [operation, request, CurrentState, DesiredState] of steps) {
      const LastModifiedTime = new Date(bus.clock.nowMs())
      expect(await bodyOf(pipes[operation](request))).toEqual({
        ...P,
        Arn: ARN,
        CurrentState,
        DesiredState,
        CreationTime: expect.any(Date),
        LastModifiedTime,
      })
      await expect(pipes.deletePipe(P)).rejects.toMatchObject({
        name: 'ConflictException',
        message: 'Pipe p is updating concurrently.',
        resourceId: 'p',
        $metadata: { httpStatusCode: 409 },
      })
      await bus.clock.advance(1000)
      expect(await state()).toBe(DesiredState)
    }
    expect(await refusalOf(pipes.createPipe(PIPE))).toBe('ConflictException: Pipe p already exists.')
    expect(await pipes.deletePipe(P)).toMatchObject({ CurrentState: 'DELETING', DesiredState: 'DELETED' })
    await bus.crash({ downMs: 1000 })
    expect(await refusalOf(pipes.describePipe(P))).toBe('NotFoundException: Pipe p does not exist.')
    expect(await refusalOf(pipes.createPipe(PIPE))).toBe('accepted')
  })

  test('a pipe whose source is missing fails, even if it is stopped, and starts once the source is there', async () => {
    const { bus, pipes, described, state } = await startApi()
    await pipes.createPipe({ ...PIPE, Source: arnOf('sqs', 'later'), DesiredState: 'STOPPED' })
    expect(await described()).toMatchObject({
      CurrentState: 'CREATE_FAILED',
      StateReason: expect.stringMatching(`^${FAILED}Error occurs while ReceiveMessage on SQS`),
    })
    await pipes.stopPipe(P)
    await pipes.startPipe(P)
    expect(await state()).toBe('START_FAILED')
    bus.queue('later').send('a')
    await pipes.startPipe(P)
    await bus.settle()
    expect(bus.attempts).toHaveLength(1)
  })

  test('a dead-letter destination that is neither a queue nor a topic fails the pipe', async () => {
    const { pipes, described } = await startApi()
    await pipes.createPipe({ ...PIPE, ...fromStream({ DeadLetterConfig: { Arn: FUNCTION } }) })
    expect((await described()).StateReason).toBe(
      `${FAILED}The service specified by the TargetArn isn't supported as a destination.`,
    )
  })
})

test.each([
  [
    { SourceParameters: fromStream({}).SourceParameters },
    'KinesisStreamParameters',
    'Invalid source parameter provided for source sqs.',
  ],
  [{ Source: STREAM }, 'SourceParameters.KinesisStreamParameters', 'Missing required parameter.'],
  [
    fromStream({ StartingPosition: 'AT_TIMESTAMP' }),
    'StartingPositionTimestamp',
    'StartingPositionTimestamp goes with',
  ],
  [{ Target: `${QUEUE}.fifo` }, 'TargetParameters.SqsQueueParameters', 'Missing required target parameter.'],
  [
    { Target: DESTINATION, TargetParameters: { HttpParameters: { HeaderParameters: { 'a b': 'c' } } } },
    'HeaderParameters',
    'No request could be sent',
  ],
  [
    { Enrichment: DESTINATION, EnrichmentParameters: { HttpParameters: { HeaderParameters: { a: 'b\r\nc: d' } } } },
    'HeaderParameters',
    'No request could be sent',
  ],
  [{ Target: STREAM }, 'TargetParameters.KinesisStreamParameters', 'Missing required target parameter.'],
  [
    { TargetParameters: { SqsQueueParameters: {} } },
    'SqsQueueParameters',
    'Invalid target parameter provided for target.',
  ],
  [
    { Enrichment: DESTINATION, SourceParameters: { SqsQueueParameters: { BatchSize: 2 } } },
    'BatchSize',
    'The configured batch size 2 is greater than the max supported batch size 1 for target events.',
  ],
  [
    { SourceParameters: filters({ body: 'x' }) },
    'Pattern',
    'Invalid Event Pattern. Reason: "body" must be an object or an array.',
  ],
  [
    { Source: STREAM, SourceParameters: { ...fromStream({}).SourceParameters, ...filters({ data: ['x'] }) } },
    'Pattern',
    'Invalid Event Pattern.',
  ],
  [template('{"a": <$.body>'), 'InputTemplate', 'Invalid JSON format for Input Template.'],
  [
    template('<aws.pipes.nothing>'),
    'InputTemplate',
    'Invalid json path reference or predefined variable for placeholder',
  ],
  [{ Source: QUEUE.replace('us-east-1', 'eu-west-1') }, 'Source', 'Creating cross-region pipe is not permitted.'],
  [{ Target: QUEUE.replace('us-east-1', 'eu-west-1') }, 'Target', 'Creating cross-region pipe is not permitted.'],
  [
    { Enrichment: DESTINATION.replace('000000000000', '111111111111') },
    'Enrichment',
    "Enrichment must be in the pipe's account",
  ],
  [{ Enrichment: QUEUE }, 'Enrichment', 'An enrichment is a Lambda function'],
  [{ Target: arnOf('sns', 'topic.fifo') }, 'Target', 'SNS FIFO topics are not supported as a pipe target.'],
  [{ Source: 'smk://kafka.example.com:9092' }, 'Source', 'It does not support Kafka, MQ'],
])('%j is refused for its %s', async (changes, Name, text) => {
  const { pipes } = await startApi()
  const { name, message } = await pipes.createPipe({ ...PIPE, ...changes }).catch((error) => error)
  expect([name, JSON.parse(message)]).toEqual([
    'ValidationException',
    { ValidationErrorFields: [{ Name, Message: expect.stringContaining(text) }] },
  ])
  expect((await pipes.listPipes({})).Pipes).toEqual([])
})

describe('UpdatePipe', () => {
  const StartingPositionTimestamp = new Date('2027-01-01T00:00:00.500Z')
  const start = { StartingPosition: 'AT_TIMESTAMP', StartingPositionTimestamp }
  const FULL = {
    ...PIPE,
    Description: 'd',
    Source: STREAM,
    SourceParameters: {
      ...filters({ data: { a: [1] } }),
      KinesisStreamParameters: { ...start, BatchSize: 1, MaximumRetryAttempts: 3 },
    },
    Enrichment: DESTINATION,
    EnrichmentParameters: { InputTemplate: 'e', HttpParameters: { HeaderParameters: { a: 'b' } } },
    TargetParameters: { InputTemplate: '{}', LambdaFunctionParameters: { InvocationType: 'FIRE_AND_FORGET' } },
    KmsKeyIdentifier: 'alias/k',
    LogConfiguration: { Level: 'OFF' },
  }

  test.each([
    [{}, {}],
    [
      { SourceParameters: { KinesisStreamParameters: { ParallelizationFactor: 2 } } },
      {
        SourceParameters: { ...FULL.SourceParameters, KinesisStreamParameters: { ...start, ParallelizationFactor: 2 } },
      },
    ],
    [
      { EnrichmentParameters: { HttpParameters: { PathParameterValues: ['x'] } } },
      { EnrichmentParameters: { InputTemplate: 'e', HttpParameters: { PathParameterValues: ['x'] } } },
    ],
    [
      { Description: '', SourceParameters: filters(), Enrichment: '', ...template('') },
      {
        Description: undefined,
        SourceParameters: { KinesisStreamParameters: FULL.SourceParameters.KinesisStreamParameters },
        Enrichment: undefined,
        EnrichmentParameters: undefined,
        TargetParameters: { LambdaFunctionParameters: FULL.TargetParameters.LambdaFunctionParameters },
      },
    ],
    [
      { Target: QUEUE, Enrichment: FUNCTION },
      { Target: QUEUE, ...template('{}'), Enrichment: FUNCTION, EnrichmentParameters: { InputTemplate: 'e' } },
    ],
  ])('%j changes only what it names', async (changes, expected) => {
    const { pipes, update, described } = await startApi()
    await pipes.createPipe(FULL)
    await update(changes)
    const { Arn, CreationTime, LastModifiedTime, ...settings } = await described()
    expect(settings).toEqual({ ...FULL, ...expected, CurrentState: 'RUNNING', DesiredState: 'RUNNING', Tags: {} })
  })

  test('the merged result is validated, and a refusal is recorded under the pipe', async () => {
    const { pipes, update, recorded } = await startApi()
    await pipes.createPipe({ ...PIPE, SourceParameters: { SqsQueueParameters: { BatchSize: 11 } } })
    expect(await refusalOf(update({ Target: QUEUE }))).toContain('max supported batch size 10 for target sqs')
    expect(await refusalOf(update({ RoleArn: undefined }))).toContain("Value null at 'roleArn'")
    expect((await recorded('CallRefused')).map(({ resource }) => resource)).toEqual([ARN, ARN])
  })

  test('a retry goes to the new target, with the new template', async () => {
    const { bus, create, update, destination } = await startApi()
    bus.script(FUNCTION, 500)
    await create({ arn: STREAM }, FUNCTION, fromStream({}))
    bus.stream('clicks').put({ n: 1 })
    await bus.settle()
    const Target = await destination('crm')
    await update({ Target, ...template('n=<$.data.n>') })
    await bus.clock.advance(1000)
    expect(bus.attempts.slice(1)).toMatchObject([{ targetArn: Target, body: 'n=1' }])
  })
})

test('the filters of a list combine, and pages follow each other', async () => {
  const { pipes } = await startApi({ quotas: { pipes: 6 } })
  for (const n of numbers(6))
    await pipes.createPipe({
      ...PIPE,
      Name: `p${n}`,
      Target: n % 2 ? QUEUE : FUNCTION,
      DesiredState: n < 5 ? 'RUNNING' : 'STOPPED',
    })
  const request = {
    NamePrefix: 'p',
    TargetPrefix: 'arn:aws:sqs',
    SourcePrefix: QUEUE,
    CurrentState: 'RUNNING',
    Limit: 1,
  }
  const first = await pipes.listPipes(request)
  const second = await pipes.listPipes({ ...request, NextToken: first.NextToken })
  expect([...first.Pipes, ...second.Pipes]).toMatchObject([
    { Name: 'p1', Source: QUEUE, Target: QUEUE },
    { Name: 'p3' },
  ])
  expect(second.NextToken).toBeUndefined()
  await expect(pipes.createPipe(PIPE)).rejects.toMatchObject({
    name: 'ServiceQuotaExceededException',
    $metadata: { httpStatusCode: 402 },
  })
})

describe('with access keys', () => {
  const keyOf = (account) => ({ id: `KEY${account}`, secret: `a-long-enough-secret-of-${account}`, account })
  const [OWN, OTHER] = [keyOf('000000000000'), keyOf('111111111111')]

  test('signatures cover the path and the query, and one account does not see the pipes of another', async () => {
    const { bus, pipes } = await startApi({ accessKeys: [OWN, OTHER] })
    const clientWith = (accessKeyId, secretAccessKey) =>
      new Pipes({ ...bus.clientConfig, credentials: { accessKeyId, secretAccessKey } })
    await pipes.createPipe({ ...PIPE, Tags: { 'a b': '1', c: '2' } })
    await pipes.tagResource({ resourceArn: ARN, tags: { 'd+/&': '3', e: '4' } })
    await pipes.untagResource({ resourceArn: ARN, tagKeys: ['d+/&', 'a b', 'absent'] })
    expect((await pipes.listTagsForResource({ resourceArn: ARN })).tags).toEqual({ c: '2', e: '4' })
    expect(await refusalOf(pipes.tagResource({ resourceArn: ARN, tags: { 'aws:x': '' } }))).toMatch(
      /^ValidationException/,
    )
    const fifty = Object.fromEntries(numbers(50).map((n) => [n, '']))
    expect(await refusalOf(pipes.tagResource({ resourceArn: ARN, tags: fifty }))).toMatch(/^ValidationException/)

    const other = clientWith(OTHER.id, OTHER.secret)
    expect((await other.listPipes({})).Pipes).toEqual([])
    expect(await refusalOf(other.listTagsForResource({ resourceArn: ARN }))).toMatch(/^NotFoundException/)
    expect(await refusalOf(other.stopPipe(P))).toMatch(/^NotFoundException/)
    expect(await refusalOf(clientWith(OWN.id, 'wrong').describePipe(P))).toMatch(/^InvalidSignatureException/)
  })
})

test("over HTTP the command line's client reaches every route, and a source with no endpoint fails its pipe", async () => {
  const bus = await startTestBus({ sources: undefined })
  onTestFinished(() => bus.close())
  const call = createClient(bus.endpoint, 'us-east-1')
  await call('CreatePipe', { ...PIPE, Name: 'service', Tags: { a: '1', b: '2', c: '3' } })
  const resourceArn = arnOf('pipes', 'pipe/service')
  await call('pipes:UntagResource', { resourceArn, tagKeys: ['a', 'b'] })
  expect(await call('pipes:ListTagsForResource', { resourceArn })).toEqual({ tags: { c: '3' } })
  expect(await call('ListPipes', { Limit: 1 })).toMatchObject({
    Pipes: [
      {
        CurrentState: 'CREATE_FAILED',
        StateReason: `${FAILED}Set endpoints.sqs, or set useAws to read from AWS itself.`,
      },
    ],
  })
  expect(await new Pipes(clientConfig(bus.endpoint)).stopPipe({ Name: 'service' })).toMatchObject({
    CurrentState: 'STOPPING',
  })
  await expect(call('UpdatePipe', { ...P, RoleArn: ROLE, Taget: QUEUE })).rejects.toThrow(/Taget/)
  await expect(call('DeletePipe', P)).rejects.toMatchObject({ code: 'NotFoundException' })
  await expect(call('DeletePipe', {})).rejects.toThrow('DeletePipe needs Name')
  for (const body of ['{', '[]', 'null', '7']) {
    const { status, headers } = await fetch(`${bus.endpoint}/v1/pipes/%E0`, { method: 'POST', body })
    expect([status, headers.get('x-amzn-errortype')]).toEqual([400, 'ValidationException'])
  }
})
