// Laws about what is particular to a rule's deliveries.
import type { ErrorCode } from '../../../domain/targets/attempt-result.js'
import { targetTypeOf } from '../../../domain/targets/target-types.js'
import { law, theEvent } from '../law.js'

const WORTH_RETRYING: readonly (ErrorCode | undefined)[] = ['THROTTLING', 'TIMEOUT', 'UNKNOWN']

export const hopelessFailuresEnd = law({
  name: 'hopeless-failures-end',
  statement:
    "A rule retries throttling, a timeout or an unknown error up to a limit of its policy, and nothing else. An API destination's response decides for itself.",
  watch: () => ({
    tried({ model: { subscription }, sequence, attempt: { code, status, retryAtMs } }) {
      if (subscription.failurePolicy !== 'classic' || retryAtMs === undefined || WORTH_RETRYING.includes(code))
        return undefined
      const isResponse = status !== undefined && targetTypeOf(subscription.targetArn) === 'api-destination'
      return isResponse
        ? undefined
        : `plans a retry of ${theEvent(sequence)} after ${code}, which a rule does not retry`
    },
    ended: ({ model: { subscription }, sequence, event: { code, exhausted } }) =>
      subscription.failurePolicy === 'classic' &&
      WORTH_RETRYING.includes(code) &&
      exhausted === undefined &&
      targetTypeOf(subscription.targetArn) !== 'api-destination'
        ? `gives up ${theEvent(sequence)} after ${code}, which a rule retries, though no limit was reached`
        : undefined,
  }),
})

export const removedTargetsDrain = law({
  name: 'removed-targets-drain',
  statement: "A rule's delivery is never abandoned, even if its target is removed or the rule is deleted.",
  watch: () => ({
    ended: ({ model, sequence, event }) =>
      event.end === 'abandoned' && model.subscription.drains
        ? `abandons ${theEvent(sequence)}, whose delivery was to run to its end`
        : undefined,
  }),
})
