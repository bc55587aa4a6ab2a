// The API's requests for a story's steps.
import { LOCAL_ACCOUNT } from '../../api/access/authentication.js'
import type { Draft, Kind, Policy, Subscribe } from './story.js'

export const TOKEN_URL = 'https://id.test/token'

const RoleArn = `arn:aws:iam::${LOCAL_ACCOUNT}:role/deliver`
export const QUEUE = `arn:aws:sqs:us-east-1:${LOCAL_ACCOUNT}:queue`
export const DEAD_LETTER_QUEUE = `arn:aws:sqs:us-east-1:${LOCAL_ACCOUNT}:dead-letters`

export const credentials = (oauth: boolean, secret: string) =>
  oauth
    ? {
        AuthorizationType: 'OAUTH_CLIENT_CREDENTIALS',
        AuthParameters: {
          OAuthParameters: {
            AuthorizationEndpoint: TOKEN_URL,
            HttpMethod: 'POST',
            ClientParameters: { ClientID: 'simulator', ClientSecret: secret },
          },
        },
      }
    : {
        AuthorizationType: 'API_KEY',
        AuthParameters: { ApiKeyAuthParameters: { ApiKeyName: 'x-key', ApiKeyValue: secret } },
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

export const takesBatches = ({ target }: Subscribe): boolean => target === 'queue' || target === 'audit'

export const subscription = (step: Subscribe, EventBusArn: string, TargetArn: string) => ({
  Name: step.who,
  EventBusArn,
  InvokeConfiguration: { TargetArn, RoleArn },
  Type: step.fifo ? 'FIFO' : 'UNORDERED',
  State: step.stopped ? 'STOPPED' : 'RUNNING',
  RetryPolicy: retryPolicy(step.policy),
  ...(step.only && { FilterConfiguration: filterFor(step.only) }),
  ...(step.transforms && { Transformer: transformer(0) }),
  ...(step.gathers && takesBatches(step) && { BatchConfiguration: { MaxBatchSize: 3, MaxBatchWindowInSeconds: 10 } }),
  ...(step.deadLetters && { OnFailureConfiguration: { Arn: DEAD_LETTER_QUEUE } }),
  ...(step.replays && { StartingPosition: 'POINT_IN_TIME', PointInTimeConfiguration: { PointType: 'HORIZON' } }),
})

/** A bad event has a negative number, which every transformer keeps. */
export const holdsBadEvent = (body: string): boolean => body.includes('"n":-')

export const entry = ({ kind, group, deduplicationId, bad }: Draft, n: number) => ({
  Data: Buffer.from(JSON.stringify({ n: bad ? -n : n, kind })),
  SystemMetadata: { ContentType: 'application/json', EventGroupId: group, DeduplicationId: deduplicationId },
})
