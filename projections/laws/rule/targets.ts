import { law } from '../law.js'

const TARGETS_MAX = 5

export const targetsWithinLimit = law({
  name: 'targets-within-limit',
  statement: 'A rule has at most five targets, each with an `Id` of its own, and none once it is deleted.',
  watch({ referenceModel }) {
    /** By the stream of a rule, the subscriptions that it has had and that were not withdrawn when last looked at. */
    const subscriptionIds = new Map<string, string[]>()
    return {
      called(_, { stream, event }) {
        if (event.type === 'RuleTargetsPut') {
          const put = event.targets.map(({ subscriptionId }) => subscriptionId)
          subscriptionIds.set(stream, [...new Set([...(subscriptionIds.get(stream) ?? []), ...put])])
        }
        const targets = subscriptionIds
          .get(stream)
          ?.flatMap((id) => referenceModel.subscriptions.get(id)?.subscription ?? [])
          .filter(({ state }) => state !== 'withdrawn')
        if (!targets) return undefined
        subscriptionIds.set(
          stream,
          targets.map(({ id }) => id),
        )
        if (targets.length > TARGETS_MAX) return `leaves a rule with ${targets.length} targets`
        if (new Set(targets.map(({ owner }) => owner.targetId)).size < targets.length)
          return 'leaves a rule with two targets of one Id'
        return event.type === 'RuleDeleted' && targets.length > 0 ? 'deletes a rule that has targets' : undefined
      },
    }
  },
})
