import type { Subscription, SubscriptionSource } from '../../delivery/subscription.js'
import type { SubscriberChange } from './events.js'
import type { Subscriber } from './state.js'

const stateOf = ({ deleted, revoked, provisioning, state }: Subscriber): Subscription['state'] => {
  if (deleted || revoked) return 'withdrawn'
  return state === 'RUNNING' && !provisioning ? 'running' : 'stopped'
}

/** The one subscription that a subscriber has: all that delivery needs to know of it. */
export const subscriptionOf = (subscriber: Subscriber): Subscription => ({
  id: subscriber.id,
  arn: subscriber.arn,
  owner: { kind: 'subscriber' },
  busId: subscriber.busId,
  busArn: subscriber.busArn,
  isMatching: !subscriber.provisioning,
  state: stateOf(subscriber),
  replay: subscriber.replay,
  filters: subscriber.filters,
  filterVersion: subscriber.filterVersion,
  transformer: subscriber.transformer,
  parameters: subscriber.parameters,
  targetArn: subscriber.targetArn,
  roleArn: subscriber.roleArn,
  ordering: subscriber.ordering,
  batching: subscriber.batching,
  retryPolicy: subscriber.retryPolicy,
  onFailureArn: subscriber.onFailureArn,
})

export const subscriberSource: SubscriptionSource<Subscriber, SubscriberChange> = {
  subscriptionsOf: (subscriber) => [subscriptionOf(subscriber)],
  creates: (event) => event.type === 'SubscriberCreated',
  skipsBacklog: (event) => event.type === 'SubscriberResumed' && event.position === 'LATEST',
}
