// Builds the API's responses about a subscriber. These functions read only its state, so they work for any moment in
// history.
import { parseArn } from '../../../domain/aws/arn.js'
import type { Replay } from '../../../domain/aggregates/subscriber/events.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'

const dateOf = (timeMs: number | undefined): Date | undefined => (timeMs === undefined ? undefined : new Date(timeMs))

const pointInTime = ({ startMs, endMs }: Replay) => ({
  PointType: startMs === undefined ? 'HORIZON' : 'TIMESTAMP',
  StartingPoint: dateOf(startMs),
  EndPoint: dateOf(endMs),
})

const identity = (subscriber: Subscriber) => ({
  SubscriberArn: subscriber.arn,
  Name: subscriber.name,
  EventBusArn: subscriber.busArn,
  Type: subscriber.ordering,
  State: subscriber.state,
})

const outline = (subscriber: Subscriber) => ({
  ...identity(subscriber),
  StartingPosition: subscriber.replay ? 'POINT_IN_TIME' : 'LATEST',
  PointInTimeConfiguration: subscriber.replay && pointInTime(subscriber.replay),
  SubscriberDetails: subscriber.parameters.MskParameters && {
    MskDetails: { ConnectivityState: subscriber.provisioning ? 'PROVISIONING' : 'ACTIVE' },
  },
})

const lifetime = (subscriber: Subscriber) => ({
  // The member is true or absent, and never false.
  Revoked: subscriber.revoked || undefined,
  CreationTime: new Date(subscriber.createdMs),
  LastModifiedTime: new Date(subscriber.modifiedMs),
})

export const createdSubscriber = (subscriber: Subscriber) => ({
  ...outline(subscriber),
  CreationTime: new Date(subscriber.createdMs),
})

export const updatedSubscriber = (subscriber: Subscriber) => ({
  ...outline(subscriber),
  LastModifiedTime: new Date(subscriber.modifiedMs),
})

export const describeSubscriber = (subscriber: Subscriber) => ({
  ...outline(subscriber),
  Description: subscriber.description,
  InvokeConfiguration: { TargetArn: subscriber.targetArn, RoleArn: subscriber.roleArn, ...subscriber.parameters },
  FilterConfiguration:
    subscriber.filters.length === 0 ? undefined : { Language: 'EVENT_BRIDGE_PATTERN', Filters: subscriber.filters },
  Transformer: subscriber.transformer,
  RetryPolicy: subscriber.retryPolicy,
  BatchConfiguration: subscriber.batching,
  OnFailureConfiguration: subscriber.onFailureArn === undefined ? undefined : { Arn: subscriber.onFailureArn },
  LogConfiguration: subscriber.logging,
  ...lifetime(subscriber),
})

export const subscriberSummary = (subscriber: Subscriber) => ({
  ...identity(subscriber),
  TargetArn: subscriber.targetArn,
  ...lifetime(subscriber),
  SubscriberAccountId: parseArn(subscriber.arn).account,
})
