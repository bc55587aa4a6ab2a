// Says why a pipe left a record in its source.
import { iso } from '../context/time.js'
import { by, sentences } from '../context/wording.js'
import { versionThatSet, type SubscriptionVersion } from '../readers/subscriptions.js'
import type { Attempt } from './answer.js'
import { outcomeOf } from './attempts.js'
import type { SubscriptionContext } from './subscription-context.js'

/** `version` was in force when the record was returned. The ledger records no cause, so only one that it shows is named. */
export const returnInWords = (
  { versions }: SubscriptionContext,
  version: SubscriptionVersion,
  last?: Attempt,
): string => {
  const { pipe, state, status } = version.subscription
  const left = `Left in the ${pipe!.isStream ? 'stream' : 'queue'}`
  if (last && !pipe!.isStream) return `${left} after a failed attempt: ${outcomeOf(last)}`
  const stop = versionThatSet(versions, version, 'state').last
  const cause =
    state === 'running'
      ? 'That happens after a restart or a change of node, and when an earlier record of its group is left.'
      : `The pipe was ${state === 'withdrawn' || status === 'DELETING' ? 'deleted' : 'stopped'}${by(stop)} at ${iso(stop.timeMs)}.`
  return sentences(
    `${left}${last ? '' : ' with no recorded attempt'}.`,
    cause,
    last && `On the last attempt, ${outcomeOf(last)}`,
  )
}
