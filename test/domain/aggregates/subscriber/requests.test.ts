// The limits and enumerations of AWS's service model, each tried at its edge and just past it.
import { expect, test } from 'vitest'
import { decodeRequest } from '../../../../domain/aws/violations.js'
import { RevokeResourceRequest } from '../../../../domain/policy/revocation.js'
import * as requests from '../../../../domain/aggregates/subscriber/requests.js'
import { ARN, BUS_ARN, invoking, QUEUE } from './given.js'

const USUAL = {
  Name: 'shipping',
  EventBusArn: BUS_ARN,
  ...invoking(QUEUE),
  FilterConfiguration: { Filters: [{ Scope: 'DATA', Pattern: '' }] },
}
const BLOCKS = {
  MskParameters: { TopicName: 'a', Connectivity: 'PUBLIC', Headers: [{ Key: 'a' }] },
  UniversalTargetParameters: { Input: '{}' },
}

/** Whether a create has the right shape with this value at a dotted path, which may start at a parameter block. */
const fits = (path, value) => {
  const request = structuredClone(USUAL)
  const steps = path.split('.')
  if (steps[0].endsWith('Parameters')) {
    request.InvokeConfiguration[steps[0]] = structuredClone(BLOCKS[steps[0]])
    steps.unshift('InvokeConfiguration')
  }
  const last = steps.pop()
  steps.reduce((block, step) => (block[step] ??= {}), request)[last] = value
  const { left, right } = decodeRequest(requests.CreateSubscriberRequest, request, 'InvalidInput')
  // A member that the shape does not know would be dropped, not refused.
  if (right) expect(right).toEqual(request)
  return left === undefined
}

const text =
  (start = '') =>
  (length) =>
    start.padEnd(length, 'x')
const list = (item) => (length) => Array(length).fill(item)
const map = (item) => (length) => Object.fromEntries(Array.from({ length }, (_, index) => [`k${index}`, item]))
const keyed = (length) => ({ [text()(length)]: 'a' })
const number = (value) => value

const texts = (block, members) => members.split(' ').map((member) => [`${block}Parameters.${member}`, 0, 8192, text()])

test.each([
  ['InvokeConfiguration.RoleArn', undefined, 1600, text('arn:aws:iam::000000000000:role/')],
  ['InvokeConfiguration.TargetArn', undefined, 1600, text('arn:aws:')],
  ['FilterConfiguration.Filters', 0, 50, list({ Scope: 'DATA', Pattern: '' })],
  ['FilterConfiguration.Filters.0.Pattern', 0, 4096, text()],
  ['Transformer.JsonataConfiguration.Expression', 1, 8192, text()],
  ['RetryPolicy.MaxRetryAttempts', 0, 185, number],
  ['RetryPolicy.MaxEventAgeInSeconds', 60, 86_400, number],
  ['BatchConfiguration.MaxBatchSize', 1, 500, number],
  ['BatchConfiguration.MaxBatchWindowInSeconds', 0, 300, number],
  ...texts('Sqs', 'MessageGroupId MessageDeduplicationId DelaySeconds'),
  ...texts('Sns', 'MessageGroupId MessageDeduplicationId Subject MessageStructure'),
  ...texts('Lambda', 'Qualifier DurableExecutionName TenantId InvocationTimeoutSeconds'),
  ...texts('StepFunctions', 'Name TraceHeader'),
  ...texts('Kinesis', 'PartitionKey ExplicitHashKey'),
  ...texts('Msk', 'PartitionKey ClientId Headers.0.Key Headers.0.Value'),
  ...texts('EventBusV2', 'SystemMetadata.EventGroupId SystemMetadata.DeduplicationId'),
  ['SqsParameters.MessageAttributes', 0, 50, map({})],
  ['MskParameters.TopicName', 1, 8192, text()],
  ['MskParameters.Headers', 0, 100, list({ Key: 'a' })],
  ['HttpParameters.PathParameterValues', 0, 50, list('a')],
  ['HttpParameters.HeaderParameters', 0, 50, map('a')],
  ['HttpParameters.HeaderParameters', 0, 512, keyed],
  ['HttpParameters.HeaderParameters.a', 0, 2048, text()],
  ['HttpParameters.QueryStringParameters', 0, 50, map('a')],
  ['HttpParameters.QueryStringParameters', 0, 512, keyed],
  ['HttpParameters.QueryStringParameters.a', 0, 512, text()],
  ['EventBusV2Parameters.Metadata', 0, 100, map('a')],
  ['UniversalTargetParameters.Input', 1, 262_144, text()],
])('%s goes from %s to %s', (path, least, most, ofSize) => {
  const edges = [most, most + 1, ...(least === undefined ? [] : [least]), ...(least > 0 ? [least - 1] : [])]
  expect(edges.map((size) => fits(path, ofSize(size)))).toEqual([true, false, true, false].slice(0, edges.length))
})

test.each([
  ['StartingPosition', 'LATEST POINT_IN_TIME'],
  ['Type', 'FIFO UNORDERED'],
  ['RetryPolicy.RetryStrategy', 'ALL'],
  ['LogConfiguration.Level', 'OFF ERROR INFO'],
  ['LogConfiguration.IncludePayload', 'FULL ON_ERROR_ONLY'],
  ['LambdaParameters.InvocationType', 'EVENT REQUEST_RESPONSE'],
  ['MskParameters.Compression', 'NONE GZIP SNAPPY LZ4 ZSTD'],
  ['MskParameters.Acks', 'ALL LEADER'],
  ['EventBusV2Parameters.DeduplicationConfiguration.DeduplicationType', 'CONTENT_BASED'],
])('%s is one of %s', (path, values) => {
  const allowed = values.split(' ')
  expect([...allowed, 'OTHER'].filter((value) => fits(path, value))).toEqual(allowed)
})

test.each([
  ['UpdateSubscriberRequest', 'SubscriberArn', ARN, BUS_ARN],
  ['SubscriberRequest', 'SubscriberArn', ARN, BUS_ARN],
  ['RevokeResourceRequest', 'Arn', ARN, BUS_ARN],
  ['ListSubscribersRequest', 'EventBusArn', BUS_ARN, ARN],
])("%s takes the right kind of resource's ARN as %s", (shape, member, right, wrong) => {
  const decoded = (arn) =>
    decodeRequest({ ...requests, RevokeResourceRequest }[shape], { [member]: arn }, 'InvalidInput').right
  expect([decoded(right), decoded(wrong)]).toEqual([{ [member]: right }, undefined])
})
