import type { Subscription, SubscriptionSource } from '../../delivery/subscription.js'
import { archiveFeedOf } from './archive-feed.js'
import type { RuleChange } from './events.js'
import { isEnabled, type AttachedTarget, type Rule } from './state.js'
import { transformOf } from './targets.js'

const subscriptionOf = (rule: Rule, { subscriptionId, target, version }: AttachedTarget): Subscription => ({
  id: subscriptionId,
  arn: rule.arn,
  owner: { kind: 'rule', targetId: target.Id },
  busId: rule.busId,
  busArn: rule.busArn,
  // A disabled rule gathers no backlog, and goes on sending what it has matched.
  isMatching: isEnabled(rule),
  state: 'running',
  filters: rule.pattern === undefined ? [] : [{ Scope: 'DATA', Pattern: rule.pattern, allowsWildcards: true }],
  ...(rule.pattern === undefined && { isScheduleOnly: true }),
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
