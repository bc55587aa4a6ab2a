// Several subscribers or rules may have had one name in turn, and a later one may have replayed what an earlier one was
// sent.
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { resourcesNamed, busIdOf, subscriptionsOf } from '../context/resolve-name.js'
import type { Verdict } from './verdicts.js'

/** Lists the subscriptions that a resource stands for. A rule that has never had a target stands for itself. */
export const subscriptionsOrRule = (projections: Projections, resource: ResourceEntry): ResourceEntry[] => {
  const subscriptions = subscriptionsOf(projections, resource)
  return subscriptions.length > 0 ? subscriptions : [resource]
}

/** Lists all that `given` has meant on the bus of `one`, which is among them, oldest first. */
export const namesakesOnBus = (projections: Projections, given: string, one: ResourceEntry): ResourceEntry[] =>
  resourcesNamed(projections, given, one)
    .filter((resource) => busIdOf(resource) === busIdOf(one))
    .flatMap((resource) => subscriptionsOrRule(projections, resource))

/** Of the outcomes that share a name, keeps those that were subscribed to the event. If none was, it keeps the last. */
export const subscribedOrLast = <Outcome extends { readonly verdict: Verdict; readonly targetId?: string }>(
  outcomes: readonly Outcome[],
): Outcome[] =>
  outcomes.filter((outcome) => {
    if (outcome.verdict !== 'not-subscribed') return true
    const namesakes = outcomes.filter(({ targetId }) => targetId === outcome.targetId)
    return outcome === namesakes.at(-1) && namesakes.every(({ verdict }) => verdict === 'not-subscribed')
  })

/**
 * Leaves out a rule or a target that was not there for the event, if another with the same ARN and target id was. Both
 * go by one name, so the event would be said to have reached it and never to have been offered to it.
 */
export const withoutAbsentNamesakes = <
  Outcome extends { readonly verdict: Verdict; readonly arn: string; readonly targetId?: string },
>(
  outcomes: readonly Outcome[],
): Outcome[] => {
  const keyOf = (arn: string, targetId = '') => `${arn} ${targetId}`
  const present = new Set(
    outcomes.flatMap(({ verdict, arn, targetId }) =>
      verdict === 'not-subscribed' ? [] : [keyOf(arn), keyOf(arn, targetId)],
    ),
  )
  return outcomes.filter(
    ({ verdict, arn, targetId }) => verdict !== 'not-subscribed' || !present.has(keyOf(arn, targetId)),
  )
}
