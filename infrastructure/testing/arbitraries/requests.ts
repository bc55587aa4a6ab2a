// Requests to create and update a subscriber in account 000000000000 and us-east-1, where `given` and a test bus are.
import fc from 'fast-check'
import * as E from 'fp-ts/lib/Either.js'
import type {
  CreateSubscriberRequest,
  UpdateSubscriberRequest,
} from '../../../domain/aggregates/subscriber/requests.js'
import type { ParameterBlockName } from '../../../domain/targets/parameter-blocks.js'
import { targetOf, type Target } from '../../../domain/targets/target-types.js'
import { arnOf, BUS_ID, CLASSIC_ID, QUEUE_ARN, ROLE_ARN } from '../given/defaults.js'
import { simplestFirst, validPattern } from './patterns.js'

/** Each member may be left out, and a counterexample keeps only those that matter. */
export const some = <A>(members: { [Name in keyof A]: fc.Arbitrary<A[Name]> }) =>
  fc.record(members, { requiredKeys: [], noNullPrototype: true }) as fc.Arbitrary<Partial<A>>
export const all = <A>(members: { [Name in keyof A]: fc.Arbitrary<A[Name]> }) =>
  fc.record(members, { noNullPrototype: true }) as fc.Arbitrary<A>
export const merged = <A, B>(a: fc.Arbitrary<A>, b: fc.Arbitrary<B>) =>
  fc.tuple(a, b).map(([first, second]) => ({ ...first, ...second }))

export const between = (min: number, max: number) => fc.integer({ min, max })
export const word = fc.string({ unit: fc.constantFrom(...'abcxyz'), minLength: 1, maxLength: 4 })
export const mapOf = <A>(item: fc.Arbitrary<A>) => fc.dictionary(word, item, { maxKeys: 2, noNullPrototype: true })

/** Each gives a string for any event, so it serves as a parameter too. */
const expression = fc.constantFrom('{% "a" %}', '{% $events.SystemMetadata."aws:EventId" %}', '{% $uuid() %}')
const value = simplestFirst(word, expression)
const attributes = mapOf(all({ DataType: fc.constant('String'), StringValue: value }))
const invocation = {
  InvocationType: fc.constantFrom('EVENT', 'REQUEST_RESPONSE'),
  InvocationTimeoutSeconds: between(1, 30).map(String),
}

const PARAMETERS: Record<ParameterBlockName, fc.Arbitrary<object>> = {
  SqsParameters: some({ MessageGroupId: value, MessageDeduplicationId: value, MessageAttributes: attributes }),
  SnsParameters: some({ Subject: value, MessageGroupId: value, MessageAttributes: attributes }),
  LambdaParameters: some({ ...invocation, Qualifier: word }),
  StepFunctionsParameters: some({ ...invocation, Name: word }),
  KinesisParameters: some({ PartitionKey: value }),
  MskParameters: merged(all({ TopicName: word, Connectivity: fc.constant('PUBLIC') }), some({ PartitionKey: value })),
  HttpParameters: some({ HeaderParameters: mapOf(value), QueryStringParameters: mapOf(value) }),
  EventBusV2Parameters: some({ Metadata: mapOf(value), SystemMetadata: some({ EventGroupId: value }) }),
  UniversalTargetParameters: all({ Input: fc.constantFrom('{}', '{% {"MessageBody": $string($events)} %}') }),
}

const TARGET_ARNS = [
  QUEUE_ARN,
  arnOf('sns', 'news'),
  arnOf('lambda', 'function:ship'),
  arnOf('states', 'stateMachine:ship'),
  arnOf('kinesis', 'stream/orders'),
  arnOf('firehose', 'deliverystream/orders'),
  arnOf('kafka', `cluster/orders/${CLASSIC_ID}-1`),
  arnOf('execute-api', 'a1/prod/POST/orders'),
  arnOf('events', `api-destination/hook/${CLASSIC_ID}`),
  arnOf('events', `event-busv2/archive/${BUS_ID}`),
  arnOf('events', 'event-bus/default'),
  'arn:aws:events:::aws-sdk:sqs:sendMessage',
]

const targetAt = (arn: string): Target => {
  const target = targetOf(arn)
  if (E.isLeft(target)) throw new Error(`${arn} is not a supported subscriber target`)
  return target.right
}

const filter = (Scope: string, pattern: fc.Arbitrary<string>) => pattern.map((Pattern) => ({ Scope, Pattern }))
const exactValues = fc.tuple(word, word).map(([key, allowed]) => JSON.stringify({ [key]: [allowed] }))
const filters = merged(
  all({
    Filters: some({
      data: filter('DATA', validPattern({ wildcards: false })),
      metadata: filter('METADATA', exactValues),
      system: filter(
        'SYSTEM_METADATA',
        fc.constantFrom('{"aws:DeliveryType":["LIVE"]}', '{"aws:Source":[{"prefix":"a"}]}'),
      ),
    })
      .map((each) => Object.values(each))
      .filter((list) => list.length > 0),
  }),
  some({ Language: fc.constant('EVENT_BRIDGE_PATTERN') }),
)

/** The members that are the same for every target, and that change nothing about a first attempt. */
export const SETTINGS = {
  Description: fc.constantFrom('one', '', ' ', 'twö 🚚'),
  OnFailureConfiguration: some({ Arn: word.map((name) => arnOf('sqs', name)) }),
  LogConfiguration: some({
    Level: fc.constantFrom('OFF', 'ERROR', 'INFO'),
    IncludePayload: fc.constantFrom('ON_ERROR_ONLY', 'FULL'),
  }),
}

export const role = fc.constantFrom(ROLE_ARN, `${ROLE_ARN}-too`)

const membersFor = ({ type, block, batchSize, rawOnly }: Target) => {
  const parameters = block ? { [block]: PARAMETERS[block] } : {}
  const batching = { MaxBatchSize: between(1, batchSize.max), MaxBatchWindowInSeconds: between(0, 300) }
  const raw = some({ Type: fc.constant('RAW') })
  const jsonata = all({ Type: fc.constant('JSONATA'), JsonataConfiguration: all({ Expression: expression }) })
  return {
    InvokeConfiguration: merged(
      all({ RoleArn: role }),
      (type === 'msk' || type === 'universal' ? all : some)(parameters),
    ),
    BatchConfiguration: (type === 'universal' ? all : some)(batching),
    Transformer: rawOnly ? raw : simplestFirst<object>(raw, fc.constant({ Type: 'WITH_METADATA' }), jsonata),
    State: fc.constantFrom('RUNNING', 'STOPPED'),
    RetryPolicy: some({ MaxRetryAttempts: between(0, 185), MaxEventAgeInSeconds: between(60, 86_400) }),
    ...SETTINGS,
  }
}

export type CreateMembers = Omit<CreateSubscriberRequest, 'EventBusArn'>
export type UpdateMembers = Omit<UpdateSubscriberRequest, 'SubscriberArn'>

/** The members of an UpdateSubscriber request for a subscriber with that target. Only the filter quota refuses one. */
export const validUpdate = (targetArn: string = QUEUE_ARN): fc.Arbitrary<UpdateMembers> =>
  some({
    ...membersFor(targetAt(targetArn)),
    FilterConfiguration: simplestFirst<object>(fc.constant({}), filters, filters),
  })

const createFor = (TargetArn: string): fc.Arbitrary<CreateMembers> => {
  const target = targetAt(TargetArn)
  const { InvokeConfiguration, BatchConfiguration, ...optional } = membersFor(target)
  const required = all({ Name: word, InvokeConfiguration: InvokeConfiguration.map((each) => ({ TargetArn, ...each })) })
  const start = fc.constantFrom(
    {},
    { StartingPosition: 'LATEST' },
    { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } },
  )
  const rest = some({
    ...optional,
    FilterConfiguration: filters,
    Type: fc.constantFrom('UNORDERED', 'FIFO'),
    Tags: mapOf(word),
  })
  const batch = (target.type === 'universal' ? all : some)({ BatchConfiguration })
  return merged(merged(required, batch), merged(rest, start)) as fc.Arbitrary<CreateMembers>
}

/** A CreateSubscriber request less its `EventBusArn`, for that target or else for one of every type. */
export const validCreate = (targetArn?: string): fc.Arbitrary<CreateMembers> =>
  simplestFirst(...(targetArn === undefined ? TARGET_ARNS : [targetArn]).map(createFor))
