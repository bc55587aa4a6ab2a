import type { Subscription, SubscriptionSource } from '../../delivery/subscription.js'
import { archiveFeedOf } from './archive-feed.js'
import type { RuleChange } from './events.js'
import { isEnabled, type AttachedTarget, type Rule } from './state.js'
import { transformOf } from './targets.js'

/** Returns the members of a subscription that say which bus events the rule takes. */
export const selectionOf = ({ arn, pattern }: Rule): Pick<Subscription, 'arn' | 'filters' | 'isScheduleOnly'> =>
  pattern === undefined
    ? { arn, filters: [], isScheduleOnly: true }
    : { arn, filters: [{ Scope: 'DATA', Pattern: pattern, allowsWildcards: true }] }

const subscriptionOf = (rule: Rule, { subscriptionId, target, version }: AttachedTarget): Subscription => ({
  id: subscriptionId,
  ...selectionOf(rule),
  owner: { kind: 'rule', targetId: target.Id },
  busId: rule.busId,
  busArn: rule.busArn,
  // A disabled rule gathers no backlog, and goes on sending what it has matched.
  isMatching: isEnabled(rule),
  state: 'running',
  filterVersion: version,
  ...transformOf(target, rule.arn),
  targetArn: target.Arn,
  roleArn: target.RoleArn ?? rule.roleArn ?? '',
  ordering: 'UNORDERED',
  batching: { MaxBatchSize: 1, MaxBatchWindowInSeconds: 0 },
  retryPolicy: {
    MaxRetryAttempts: target.RetryPolicy?.MaximumRetryAttempts ?? 185,
    MaxEventAgeInSeconds: target.RetryPolicy?.MaximumEventAgeInSeconds ?? 86_400,
  },
  failurePolicy: 'classic',
  onFailureArn: target.DeadLetterConfig?.Arn,
  ...archiveFeedOf(rule),
})

/** A rule has a subscription for each target. That of a removed target is withdrawn, and finishes its deliveries. */
export const ruleSource: SubscriptionSource<Rule, RuleChange> = {
  subscriptionsOf: (rule) => [
    ...rule.targets.map((each) => subscriptionOf(rule, each)),
    ...rule.removedTargets.map((each): Subscription => ({
      ...subscriptionOf(rule, each),
      state: 'withdrawn',
      drains: true,
    })),
  ],
  creates: (event, id) =>
    event.type === 'RuleTargetsPut' &&
    event.targets.some(({ subscriptionId, isNew }) => isNew && subscriptionId === id),
  skipsBacklog: () => false,
}
