// Several subscribers may have had one name in turn, and a later one may have replayed what an earlier one was sent.
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { resourcesNamed, busIdOf } from '../context/resolve-name.js'
import type { Verdict } from './verdicts.js'

/** Lists the subscribers that `given` has meant on the bus of `one`, which is among them, oldest first. */
export const namesakesOnBus = (projections: Projections, given: string, one: ResourceEntry): ResourceEntry[] =>
  resourcesNamed(projections, given, one).filter((resource) => busIdOf(resource) === busIdOf(one))

/** Keeps the outcomes of the namesakes that were subscribed to the event. If none was, it keeps the last. */
export const subscribedOrLast = <Outcome>(
  outcomes: readonly Outcome[],
  verdictOf: (outcome: Outcome) => Verdict,
): Outcome[] => {
  const subscribed = outcomes.filter((outcome) => verdictOf(outcome) !== 'not-subscribed')
  return subscribed.length > 0 ? subscribed : outcomes.slice(-1)
}
