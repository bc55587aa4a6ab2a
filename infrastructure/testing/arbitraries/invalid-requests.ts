import fc from 'fast-check'
import type { Blocks } from '../../../domain/aggregates/subscriber/requests.js'
import { QUEUE_ARN, ROLE_ARN } from '../given/defaults.js'
import { invalidPattern, simplestFirst } from './patterns.js'
import { validCreate, validUpdate, type CreateMembers, type UpdateMembers } from './requests.js'

type Code =
  | 'InvalidInput'
  | 'AccessDenied'
  | 'Validation'
  | 'InvalidEventPattern'
  | 'InvalidArgument'
  | 'MalformedDetail'
  | 'NotAuthorizedForSourceException'

export interface InvalidRequest<Request> {
  /** Valid but for one mistake. */
  readonly request: Request
  readonly mistake: string
  readonly code: Code
}

/** `code` is given where it is not the API's usual one. */
export type Mistake<Request> = readonly [mistake: string, members: Partial<Request>, code?: Code]

/** Gives each valid request one mistake, whose members replace its own. */
export const withMistake = <Request>(
  requests: fc.Arbitrary<Request>,
  usualCode: Code,
  ...mistakes: fc.Arbitrary<Mistake<NoInfer<Request>>>[]
): fc.Arbitrary<InvalidRequest<Request>> =>
  fc
    .tuple(requests, simplestFirst(...mistakes))
    .map(([valid, [mistake, members, code = usualCode]]) => ({ request: { ...valid, ...members }, mistake, code }))

const onData = (Pattern: string) => ({ Scope: 'DATA' as const, Pattern })

/** Wrong in a create and in an update, whatever the target. */
export const MISTAKES: readonly Mistake<Blocks>[] = [
  ['too many retries', { RetryPolicy: { MaxRetryAttempts: 186 } }],
  ['too short an age', { RetryPolicy: { MaxEventAgeInSeconds: 59 } }],
  ['too long an age', { RetryPolicy: { MaxEventAgeInSeconds: 86_401 } }],
  ['too large a batch', { BatchConfiguration: { MaxBatchSize: 501, MaxBatchWindowInSeconds: 0 } }],
  ['too long a window', { BatchConfiguration: { MaxBatchSize: 1, MaxBatchWindowInSeconds: 301 } }],
  ['too long a description', { Description: 'a'.repeat(513) }],
  ['a topic for failures', { OnFailureConfiguration: { Arn: QUEUE_ARN.replace('sqs', 'sns') } }],
  ['an empty list of filters', { FilterConfiguration: { Filters: [] } }],
  ['a language without filters', { FilterConfiguration: { Language: 'EVENT_BRIDGE_PATTERN' } }],
  ['a repeated scope', { FilterConfiguration: { Filters: [onData('{"a":["a"]}'), onData('{"b":["b"]}')] } }],
  ['a wildcard', { FilterConfiguration: { Filters: [onData('{"a":[{"wildcard":"*"}]}')] } }],
  ['no expression', { Transformer: { Type: 'JSONATA' } }],
  ['a broken expression', { Transformer: { Type: 'JSONATA', JsonataConfiguration: { Expression: '{% ( %}' } } }],
  ['an expression under RAW', { Transformer: { JsonataConfiguration: { Expression: '{% 1 %}' } } }],
  ['two parameter blocks', { InvokeConfiguration: { RoleArn: ROLE_ARN, SqsParameters: {}, SnsParameters: {} } }],
  ["another account's role", { InvokeConfiguration: { RoleArn: 'arn:aws:iam::111111111111:role/a' } }, 'AccessDenied'],
]

export const CREATE_MISTAKES: readonly Mistake<CreateMembers>[] = [
  ['an empty filter block', { FilterConfiguration: {} }],
  ['a replay from nowhere', { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: undefined }],
  ['a point in time at LATEST', { StartingPosition: 'LATEST', PointInTimeConfiguration: { PointType: 'HORIZON' } }],
  ['no starting point', { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'TIMESTAMP' } }],
]

const badPattern = invalidPattern().map((pattern): Mistake<Blocks> => [
  'an invalid pattern',
  { FilterConfiguration: { Filters: [onData(pattern)] } },
])

/** As `validUpdate`, with one mistake. */
export const invalidUpdate = (targetArn?: string): fc.Arbitrary<InvalidRequest<UpdateMembers>> => {
  const stray: Mistake<UpdateMembers> = ['a position without a resume', { State: 'STOPPED', ResumePosition: 'LATEST' }]
  return withMistake(validUpdate(targetArn), 'InvalidInput', fc.constantFrom(...MISTAKES, stray), badPattern)
}

/** As `validCreate`, with one mistake. */
export const invalidCreate = (targetArn?: string): fc.Arbitrary<InvalidRequest<CreateMembers>> => {
  const naming: Mistake<CreateMembers>[] = [
    ['a space in the name', { Name: 'a b' }],
    ['a reserved tag', { Tags: { 'aws:a': 'a' } }],
  ]
  const listed = fc.constantFrom<Mistake<Blocks>>(...MISTAKES, ...CREATE_MISTAKES, ...naming)
  return fc
    .tuple(validCreate(targetArn), simplestFirst(listed, badPattern))
    .map(([valid, [mistake, members, code = 'InvalidInput' as const]]) => {
      const InvokeConfiguration = { ...valid.InvokeConfiguration, ...members.InvokeConfiguration }
      return { request: { ...valid, ...members, InvokeConfiguration }, mistake, code }
    })
}
