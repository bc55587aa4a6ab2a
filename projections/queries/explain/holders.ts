// A subscriber's name may have had several holders, and a later one may have replayed what an earlier one was sent.
import type { ResourceEntry } from '../../resources/directory.js'
import type { Projections } from '../../projections.js'
import { answeringTo, busIdOf } from '../context/resolve-name.js'
import type { Verdict } from './verdicts.js'

/** Oldest first: the subscribers that `given` stands for on the bus of `one`, which is among them. */
export const holdersOf = (projections: Projections, given: string, one: ResourceEntry): ResourceEntry[] =>
  answeringTo(projections, given, one).filter((resource) => busIdOf(resource) === busIdOf(one))

/** Of the holders' outcomes for one event, those of the ones that it concerned, or else the last. */
export const concerned = <Outcome>(
  outcomes: readonly Outcome[],
  verdictOf: (outcome: Outcome) => Verdict,
): Outcome[] => {
  const subscribed = outcomes.filter((outcome) => verdictOf(outcome) !== 'not-subscribed')
  return subscribed.length > 0 ? subscribed : outcomes.slice(-1)
}
