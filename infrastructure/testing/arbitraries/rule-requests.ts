// Requests of the classic API, for the default bus of account 000000000000 in us-east-1.
import fc from 'fast-check'
import type { PutRuleRequest } from '../../../domain/aggregates/rule/requests.js'
import type { RuleTarget } from '../../../domain/aggregates/rule/target-requests.js'
import type { ClassicEntry } from '../../../domain/publishing/classic-submission.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import { arnOf, BUS_ID, CLASSIC_ID, QUEUE_ARN } from '../given/defaults.js'
import { withMistake, type InvalidRequest, type Mistake } from './invalid-requests.js'
import { invalidPattern, nonEmpty, simplestFirst, validPattern } from './patterns.js'
import { all, between, mapOf, merged, role, some, word } from './requests.js'

type Text = fc.Arbitrary<string>

const joined = (separator: string, ...parts: fc.Arbitrary<string | number>[]): Text =>
  fc.tuple(...parts).map((values) => values.join(separator))

const cronField = (min: number, max: number, ...names: string[]): Text => {
  const value = simplestFirst(between(min, max).map(String), ...names.map((name) => fc.constant(name)))
  const range = joined('-', value, value)
  const step = joined('/', simplestFirst(fc.constant('*'), value, range), between(1, Math.min(max - min, 15)))
  return simplestFirst(
    fc.constant('*'),
    nonEmpty(simplestFirst(value, range, step), 2).map((items) => items.join()),
  )
}

const dayOfMonth = simplestFirst(cronField(1, 31), fc.constant('L'), joined('', between(1, 31), fc.constant('W')))
const dayOfWeek = simplestFirst(
  cronField(1, 7, 'MON', 'SAT'),
  joined('', between(1, 7), fc.constant('L')),
  joined('#', between(1, 7), between(1, 5)),
)

/** A `rate(…)` or a `cron(…)`. One of the second kind may never be due. */
export const validSchedule = (): Text =>
  simplestFirst(
    fc
      .tuple(between(1, 1000), fc.constantFrom('minute', 'hour', 'day'))
      .map(([count, unit]) => `rate(${count} ${unit}${count === 1 ? '' : 's'})`),
    fc
      .tuple(
        joined(' ', cronField(0, 59), cronField(0, 23)),
        simplestFirst<string[]>(fc.tuple(dayOfMonth, fc.constant('?')), fc.tuple(fc.constant('?'), dayOfWeek)),
        cronField(1, 12, 'JAN', 'DEC'),
        fc.constantFrom('*', '2027', '2027-2030', '1999'),
      )
      .map(([time, [ofMonth, ofWeek], month, year]) => `cron(${time} ${ofMonth} ${month} ${ofWeek} ${year})`),
  )

export const invalidSchedule = (): Text =>
  fc.constantFrom(
    ...['0 minutes', '1 minutes', '2 minute', '30 seconds', '1 Hour', '1.5 hours', ' 1 day'].map((of) => `rate(${of})`),
    ...['* * * * *', '0 0 * * * *', '0 0 ? * ? *', '60 0 * * ? *', '0 24 * * ? *', '0 0 ? * 0 *', '0 0 ? * 1#6 *'].map(
      (fields) => `cron(${fields})`,
    ),
    'at(2027-02-01T00:00:00)',
  )

/** A PutRule request, with a pattern, a schedule or both. */
export const validRule = (): fc.Arbitrary<PutRuleRequest> => {
  const [EventPattern, ScheduleExpression] = [validPattern(), validSchedule()]
  const trigger = simplestFirst<object>(
    all({ EventPattern }),
    all({ ScheduleExpression }),
    all({ EventPattern, ScheduleExpression }),
  )
  const rest = some({
    State: fc.constantFrom('ENABLED', 'DISABLED', 'ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS'),
    Description: fc.constantFrom('one', '', 'twö 🚚'),
    RoleArn: role,
    Tags: fc.array(all({ Key: word, Value: word }), { maxLength: 2 }),
  })
  return merged(merged(all({ Name: word }), trigger), rest)
}

/** As `validRule`, with one mistake. */
export const invalidRule = (): fc.Arbitrary<InvalidRequest<PutRuleRequest>> =>
  withMistake(
    validRule(),
    'Validation',
    fc.constantFrom<Mistake<PutRuleRequest>>(
      ['neither a pattern nor a schedule', { EventPattern: undefined, ScheduleExpression: undefined }],
      ['a space in the name', { Name: 'a b' }],
      ['too long a name', { Name: 'a'.repeat(65) }],
      ['too long a description', { Description: 'a'.repeat(513) }],
      ['a role that is no ARN', { RoleArn: 'deliver' }],
    ),
    invalidSchedule().map((ScheduleExpression) => ['an invalid schedule', { ScheduleExpression }]),
    invalidPattern().map((EventPattern) => ['an invalid pattern', { EventPattern }, 'InvalidEventPattern']),
  )

export type InputSetting = Pick<RuleTarget, 'Input' | 'InputPath' | 'InputTransformer'>

const path = fc.constantFrom('$.detail', '$.detail.a', '$.source', '$', '$.resources[0]', '$.detail.a[*].b', '$.absent')
const placeholder = fc.constantFrom('<a>', '<b>', '<aws.events.rule-name>', '<aws.events.event.json>')
const quoted = joined('', fc.constant('"'), fc.constantFrom('', 'is '), placeholder, fc.constant('"'))
const templateValues = nonEmpty(simplestFirst(placeholder, quoted, fc.constant('1')), 3)
const template = simplestFirst(
  templateValues.map((values) => `{${values.map((value, at) => `"m${at}":${value}`).join()}}`),
  templateValues.map((values) => `[${values.join()}]`),
  nonEmpty(quoted, 2).map((lines) => lines.join('\n')),
)

/** None, or one of a target's three input settings. Whether a template gives well-formed JSON depends on the event. */
export const validInput = (): fc.Arbitrary<InputSetting> =>
  simplestFirst<InputSetting>(
    fc.constant({}),
    all({ Input: fc.json({ maxDepth: 2 }).filter(({ length }) => length <= 8192) }),
    all({ InputPath: path }),
    all({ InputTransformer: all({ InputPathsMap: all({ a: path, b: path }), InputTemplate: template }) }),
  )

const NO_INPUT = { Input: undefined, InputPath: undefined, InputTransformer: undefined }
const templated = (InputTemplate: string, a = '$.id') => ({ InputTransformer: { InputPathsMap: { a }, InputTemplate } })

const INPUT_MISTAKES: readonly Mistake<InputSetting>[] = [
  ['two input settings', { Input: '{}', InputPath: '$' }],
  ['an input that is not JSON', { Input: 'text' }],
  ['a path without a root', { InputPath: 'detail' }],
  ['a quoted name in a path', templated('<a>', "$['detail']")],
  ['an undeclared placeholder', templated('{"a":<b>}')],
  ['a text template without quotes', templated('it is <a>')],
  ['a placeholder as a key', templated('{<a>:1}')],
]

/** An input setting with one mistake. */
export const invalidInput = (): fc.Arbitrary<InvalidRequest<InputSetting>> =>
  withMistake<InputSetting>(fc.constant({}), 'Validation', fc.constantFrom(...INPUT_MISTAKES))

const TARGET_ARNS = [
  QUEUE_ARN,
  arnOf('sqs', 'depot.fifo'),
  arnOf('sns', 'news'),
  arnOf('lambda', 'function:ship'),
  arnOf('states', 'stateMachine:ship'),
  arnOf('kinesis', 'stream/orders'),
  arnOf('firehose', 'deliverystream/orders'),
  arnOf('logs', 'log-group:orders'),
  arnOf('execute-api', 'a1/prod/POST/orders'),
  arnOf('events', `api-destination/hook/${CLASSIC_ID}`),
  arnOf('events', `event-busv2/archive/${BUS_ID}`),
  arnOf('events', 'event-bus/audit'),
]

const parametersFor = (arn: string): fc.Arbitrary<object> => {
  const value = simplestFirst(word, path)
  switch (targetTypeOf(arn)) {
    case 'sqs':
      return (arn.endsWith('.fifo') ? all : some)({ SqsParameters: all({ MessageGroupId: value }) })
    case 'kinesis':
      return some({ KinesisParameters: all({ PartitionKeyPath: path }) })
    case 'api-gateway':
    case 'api-destination':
      return some({ HttpParameters: some({ HeaderParameters: mapOf(value), QueryStringParameters: mapOf(value) }) })
    default:
      return fc.constant({})
  }
}

const targetFor = (Arn: string): fc.Arbitrary<RuleTarget> => {
  const onFailure = some({
    RetryPolicy: some({ MaximumRetryAttempts: between(0, 185), MaximumEventAgeInSeconds: between(60, 86_400) }),
    DeadLetterConfig: all({ Arn: word.map((name) => arnOf('sqs', name)) }),
  })
  const input = targetTypeOf(Arn)?.endsWith('-bus') ? fc.constant({}) : validInput()
  const required = all({ Id: word, Arn: fc.constant(Arn), RoleArn: role })
  return merged(merged(required, onFailure), merged(input, parametersFor(Arn)))
}

/** One of the `Targets` of PutTargets, with that ARN or else of any type. */
export const validTarget = (targetArn?: string): fc.Arbitrary<RuleTarget> =>
  simplestFirst(...(targetArn === undefined ? TARGET_ARNS : [targetArn]).map(targetFor))

/** As `validTarget`, with one mistake. */
export const invalidTarget = (targetArn?: string): fc.Arbitrary<InvalidRequest<RuleTarget>> =>
  withMistake(
    validTarget(targetArn),
    'Validation',
    fc.constantFrom<Mistake<RuleTarget>>(
      ['a space in the id', { Id: 'a b' }],
      ['a name for an ARN', { Arn: 'depot' }],
      ['too many retries', { RetryPolicy: { MaximumRetryAttempts: 186 } }],
      ['too short an age', { RetryPolicy: { MaximumEventAgeInSeconds: 59 } }],
      ['a topic for dead letters', { DeadLetterConfig: { Arn: arnOf('sns', 'dead') } }],
      ['a FIFO queue for dead letters', { DeadLetterConfig: { Arn: arnOf('sqs', 'dead.fifo') } }],
      ["another service's parameters", { SqsParameters: {}, HttpParameters: {} }],
      ...INPUT_MISTAKES.map(([mistake, members]): Mistake<RuleTarget> => [mistake, { ...NO_INPUT, ...members }]),
    ),
  )

type Entry = Omit<ClassicEntry, 'Resources'> & { readonly Resources?: string[] }

/** One of the `Entries` of the classic PutEvents. */
export const validEntry = (): fc.Arbitrary<Entry> =>
  merged(
    all({
      Source: word,
      DetailType: simplestFirst(word, fc.constant('Twö "words"')),
      Detail: mapOf(fc.jsonValue({ maxDepth: 2 })).map((detail) => JSON.stringify(detail)),
    }),
    some({
      Resources: fc.array(fc.constantFrom(QUEUE_ARN, ''), { maxLength: 2 }),
      Time: fc.date({ min: new Date(0), max: new Date('2100-01-01'), noInvalidDate: true }),
      TraceHeader: word,
    }),
  )

/** As `validEntry`, with one mistake. It fails that entry alone, and `code` is its `ErrorCode`. */
export const invalidEntry = (): fc.Arbitrary<InvalidRequest<Entry>> =>
  withMistake(
    validEntry(),
    'InvalidArgument',
    fc.constantFrom<Mistake<Entry>>(
      ['no source', { Source: undefined }],
      ['an empty detail type', { DetailType: '' }],
      ['no detail', { Detail: undefined }],
      ['too long a detail type', { DetailType: 'a'.repeat(129) }],
      ['a detail that is not JSON', { Detail: '{' }, 'MalformedDetail'],
      ['a list as the detail', { Detail: '[]' }, 'MalformedDetail'],
      ["an AWS service's source", { Source: 'aws.s3' }, 'NotAuthorizedForSourceException'],
    ),
  )
