// Plain values, so that a test of one small part loads little else.
import { subscriptionOf } from '../../../domain/aggregates/subscriber/subscriptions.js'

export const SECOND = 1000
export const MINUTE = 60 * SECOND
export const DAY = 1440 * MINUTE
export const START_MS = 100 * DAY

export const QUEUE = 'arn:aws:sqs:us-east-1:000000000000:orders'
export const DEAD = 'arn:aws:sqs:us-east-1:000000000000:dead'
export const REQUEST = { method: 'SendMessageBatch', url: QUEUE, headers: [] }
export const BUSY = { code: 'INTERNAL_SERVER_ERROR', message: 'Busy' }

export const numbers = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index)
export const sequencesOf = (deliveries) => deliveries.map(({ sequence }) => sequence)

export const retrying = (MaxRetryAttempts, MaxEventAgeInSeconds = 86_400) => ({
  retryPolicy: { MaxRetryAttempts, MaxEventAgeInSeconds },
})
export const batching = (MaxBatchSize, MaxBatchWindowInSeconds = 0) => ({
  batching: { MaxBatchSize, MaxBatchWindowInSeconds },
})
export const filtering = (pattern, filterVersion = 1, Scope = 'DATA') => ({
  filters: [{ Scope, Pattern: JSON.stringify(pattern) }],
  filterVersion,
})

export const subscriberOf = ({ id = 's', ...members } = {}) => ({
  id,
  arn: `subscriber/${id}`,
  busId: 'bus',
  targetArn: QUEUE,
  ordering: 'UNORDERED',
  state: 'RUNNING',
  provisioning: false,
  revoked: false,
  deleted: false,
  filters: [],
  filterVersion: 1,
  ...retrying(5),
  ...batching(1),
  ...members,
})

export const subscriptionWith = (members = {}) => subscriptionOf(subscriberOf(members))

/** One record of a bus's events. Each is given as its data, whose `group` is also its group id. */
export const published = (revision, ingestedMs, ...events) => ({
  revision,
  ingestedMs,
  busEvents: events.map((data, index) => ({
    sequence: revision * 100 + index,
    ingestedMs,
    account: 'a',
    entry: { id: `${revision}-${index}`, contentType: 'application/json', groupId: data.group },
    payload: Buffer.from(JSON.stringify(data)),
  })),
})
