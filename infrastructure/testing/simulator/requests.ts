// The API's requests for a story's steps.
import type { EventSpec, Kind, Policy, Stage, Subscribe } from './story.js'
import { kindOf, parametersOf } from './targets.js'
import { LOCAL_ACCOUNT } from '../../settings/access.js'

export const TOKEN_URL = 'https://id.test/token'

export const RoleArn = `arn:aws:iam::${LOCAL_ACCOUNT}:role/deliver`
export const DEAD_LETTER_QUEUE = `arn:aws:sqs:us-east-1:${LOCAL_ACCOUNT}:dead-letters`

const authorization = ({ oauth, basic }: Stage, secret: string): [type: string, parameters: object] => {
  const ClientParameters = { ClientID: 'simulator', ClientSecret: secret }
  const OAuthParameters = { AuthorizationEndpoint: TOKEN_URL, HttpMethod: 'POST', ClientParameters }
  if (oauth) return ['OAUTH_CLIENT_CREDENTIALS', { OAuthParameters }]
  return basic
    ? ['BASIC', { BasicAuthParameters: { Username: 'simulator', Password: secret } }]
    : ['API_KEY', { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: secret } }]
}

export const credentials = (stage: Stage, secret: string) => {
  const [AuthorizationType, parameters] = authorization(stage, secret)
  const InvocationHttpParameters = {
    HeaderParameters: [{ Key: 'x-shared', Value: secret, IsValueSecret: true }],
    QueryStringParameters: [{ Key: 'shared', Value: 'all' }],
    BodyParameters: [{ Key: 'tenant', Value: 'all' }],
  }
  return {
    AuthorizationType,
    AuthParameters: { ...parameters, ...(stage.connectionAdds && { InvocationHttpParameters }) },
  }
}

export const filterOn = (kinds: readonly string[]) => ({
  Filters: [{ Scope: 'DATA', Pattern: JSON.stringify({ kind: kinds }) }],
})

export const filterFor = (only: Kind | undefined) => (only ? filterOn([only]) : {})

/** The mark tells one transformer's bodies from another's. */
export const transformer = (mark: number) => ({
  Type: 'JSONATA',
  JsonataConfiguration: { Expression: `{% { "n": $events.Data.n, "mark": ${mark} } %}` },
})

export const retryPolicy = ({ retries, ageSeconds }: Policy) => ({
  MaxRetryAttempts: retries,
  MaxEventAgeInSeconds: ageSeconds,
})

export const takesBatches = ({ target }: Subscribe, stage: Stage): boolean => !kindOf(target, stage).takesNoBatches

const transformerOf = ({ transforms, withMetadata }: Subscribe) =>
  transforms ? transformer(0) : withMetadata && { Type: 'WITH_METADATA' }

/** A universal target must be given both members. */
const batchingOf = (step: Subscribe, stage: Stage) => {
  if (step.gathers && takesBatches(step, stage)) return { MaxBatchSize: 3, MaxBatchWindowInSeconds: 10 }
  return step.target === 'queue' && stage.service === 'universal'
    ? { MaxBatchSize: 10, MaxBatchWindowInSeconds: 0 }
    : undefined
}

export const subscription = (step: Subscribe, stage: Stage, EventBusArn: string, TargetArn: string) => {
  const kind = kindOf(step.target, stage)
  return {
    Name: step.who,
    EventBusArn,
    InvokeConfiguration: { TargetArn, RoleArn, ...parametersOf(kind, step.parameters, 0) },
    Type: step.fifo ? 'FIFO' : 'UNORDERED',
    State: step.stopped ? 'STOPPED' : 'RUNNING',
    RetryPolicy: retryPolicy(step.policy),
    Transformer: (!kind.isRawOnly && transformerOf(step)) || undefined,
    BatchConfiguration: batchingOf(step, stage),
    ...(step.only && { FilterConfiguration: filterFor(step.only) }),
    ...(step.deadLetters && { OnFailureConfiguration: { Arn: DEAD_LETTER_QUEUE } }),
    ...(step.replays && { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }),
  }
}

/** A bad event has a negative number, which every transformer keeps. */
export const holdsBadEvent = (body: string): boolean => body.includes('"n":-')

export const entry = ({ kind, group, deduplicationId, bad }: EventSpec, n: number) => ({
  Data: Buffer.from(JSON.stringify({ n: bad ? -n : n, kind })),
  SystemMetadata: { ContentType: 'application/json', EventGroupId: group, DeduplicationId: deduplicationId },
})
