// Lets a test that is written for a subscriber run on a rule with one target. An event's data travels in its detail,
// and the target's InputPath takes it out again.
import * as E from 'fp-ts/lib/Either.js'

const CALLER = { account: '000000000000', region: 'us-east-1', keyLabel: 'tester', verified: false, requestId: 'r' }
const EventBusName = 'orders'

const ruleOf = ({ Name, FilterConfiguration }) => {
  const pattern = FilterConfiguration?.Filters[0].Pattern
  const EventPattern = pattern ? `{"detail":{"data":${pattern}}}` : '{"source":["shop"]}'
  return { Name, EventBusName, EventPattern }
}

/** The limits default to a subscriber's, which keep tests short. */
const targetOf = ({ InvokeConfiguration: { TargetArn, RoleArn }, RetryPolicy, OnFailureConfiguration }) => ({
  Id: 'target',
  Arn: TargetArn,
  RoleArn,
  InputPath: '$.detail.data',
  RetryPolicy: {
    MaximumRetryAttempts: RetryPolicy?.MaxRetryAttempts ?? 5,
    MaximumEventAgeInSeconds: RetryPolicy?.MaxEventAgeInSeconds ?? 300,
  },
  DeadLetterConfig: OnFailureConfiguration,
})

/** Makes on a classic bus the calls that a scene makes on a Custom Event Bus. */
export const classicCalls = (bus) => ({
  createBus: () => bus.classic.createEventBus({ Name: EventBusName }),

  async subscribe(request) {
    const Rule = request.Name
    const update = async (changes) => {
      request = { ...request, ...changes }
      const { RuleArn } = await bus.classic.putRule(ruleOf(request))
      await bus.classic.putTargets({ Rule, EventBusName, Targets: [targetOf(request)] })
      return RuleArn
    }
    const SubscriberArn = await update({})
    const [{ subscriptionId: id }] = bus.runtime.context.projections.rules.byArn(SubscriberArn).targets
    return {
      id,
      SubscriberArn,
      update,
      remove: () => bus.classic.removeTargets({ Rule, EventBusName, Ids: ['target'] }),
    }
  },

  /** A request holds only ten entries, so this leaves out HTTP to be quick with hundreds. */
  async put(rawEntries) {
    const entries = rawEntries.map(({ Data }) => ({
      EventBusName,
      Source: 'shop',
      DetailType: 'Order',
      Detail: `{"data":${Data}}`,
    }))
    const results = []
    while (entries.length > 0) {
      const answer = await bus.runtime.service('classic', 'PutEvents', { Entries: entries.splice(0, 10) }, CALLER)
      if (E.isLeft(answer)) throw new Error(answer.left.message)
      results.push(...answer.right.Entries)
    }
    return results
  },
})
