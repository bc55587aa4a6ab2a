// A period is replayed by a second subscriber that makes the same requests and has an end point. The receiver cannot
// tell the two apart, so what that one delivered is no longer missed by the first.
import * as E from 'fp-ts/lib/Either.js'
import { parseArn } from '../../../domain/aws/arn.js'
import { isMatchingReplay } from '../../../domain/delivery/progress.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { refuse, type Result } from '../../../domain/event-sourcing/refusal.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import type { QueryContext } from '../context/query.js'
import { busIdOf, fullNameOf, isLive } from '../context/resolve-name.js'
import { subscriptionContextOf, type SubscriptionContext } from '../explain/subscription-context.js'
import { createGiven } from './given.js'

export type WasReplayed = (sequence: number) => Promise<boolean>

const requestsOf = ({ targetArn, transformer, parameters }: Subscription) => ({ targetArn, transformer, parameters })

/**
 * Returns, for each replay of this subscriber, a test of whether it has delivered a bus event or is still trying to. It
 * refuses while one has yet to choose its events. In doubt an event counts as missed, since a repeat beats a loss.
 */
export const replayedFor = async (
  context: QueryContext,
  { resource, versions }: SubscriptionContext,
): Promise<Result<WasReplayed[]>> => {
  const { directory, deliveries, recordIndex, redrivableDeliveries, subscriptions } = context.projections
  const isOwnRequest = ({ subscription }: { subscription: Subscription }) =>
    versions.some((version) => sameJson(requestsOf(version.subscription), requestsOf(subscription)))
  const tests: WasReplayed[] = []
  for (const other of resource.kind === 'subscriber' ? directory.subscribersOf(busIdOf(resource)) : []) {
    const { id } = other
    const mayHaveReplayed = subscriptions.byId(id)?.replay ?? recordIndex.replayedAt(id, -1)
    if (id === resource.id || !mayHaveReplayed || parseArn(other.arn).account !== parseArn(resource.arn).account)
      continue
    const its = await subscriptionContextOf(context, other)
    if (its.latest.subscription.replay?.endMs === undefined || !its.versions.every(isOwnRequest)) continue
    const progress = deliveries.progressIfAny(id)
    if (isLive(other) && (!progress || isMatchingReplay(progress)))
      return refuse(
        'InvalidState',
        `${fullNameOf(other)} is replaying events to the same target. Wait for it to finish, or unsubscribe it.`,
      )
    // Nothing lists the deliveries that a deletion abandoned.
    if (progress?.ends.abandoned) continue
    const given = createGiven(context, busIdOf(resource), [id])
    tests.push(async (sequence) => !redrivableDeliveries.of(id, sequence) && given.wasMatched(sequence))
  }
  return E.right(tests)
}
