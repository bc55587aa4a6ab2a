// A retry policy also applies to the deliveries that are already open, so a stricter one can end them.
import { runningMs } from '../../../domain/delivery/progress.js'
import { limitReached } from '../../../domain/delivery/retry.js'
import type { Retry } from '../../../domain/delivery/view.js'
import { sameJson } from '../../../domain/support/json/canonical.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { totalOf } from '../../delivery/retries.js'
import type { QueryContext } from '../context/query.js'
import { backlogsByTarget, rateWarnings } from '../forecast/backlog.js'

const PAGE_DELIVERIES = 2048

/** Counts the deliveries whose next attempt the current policy allows and the updated one forbids. */
export const retriesEndedBy = async (
  context: QueryContext,
  before: Subscription,
  after: Subscription,
): Promise<number> => {
  const { projections, nowMs } = context
  const { deliveries } = projections
  let unread = totalOf(deliveries.retryCountsOf(before.id))
  if (unread === 0 || sameJson(before.retryPolicy, after.retryPolicy)) return 0

  const ranMs = runningMs(deliveries.progressOf(before.id), projections.server().timeline, nowMs)
  const isEnded = ({ attemptsMade, ageOriginMs, dueMs }: Retry): boolean => {
    // A delivery does not age while its subscriber is stopped.
    const ageMs = ranMs - ageOriginMs + (after.state === 'running' ? Math.max(0, dueMs - nowMs) : 0)
    return !limitReached(before, attemptsMade, ageMs) && limitReached(after, attemptsMade, ageMs) !== undefined
  }

  const backlog = deliveries.backlogOf(before.id)
  let ended = 0
  for (let from = 0; unread > 0; await context.pause()) {
    const page = backlog.oldest(PAGE_DELIVERIES, from)
    if (page.length === 0) break
    const retries = page.flatMap(({ retry }) => retry ?? [])
    ended += retries.filter(isEnded).length
    unread -= retries.length
    from = page.at(-1)!.sequence + 1
  }
  return ended
}

/** Whether the backlog, at its destination's rate limit, would outlast the new age limit but not the current one. */
export const newlyOutlastsAge = (context: QueryContext, before: Subscription, after: Subscription): boolean => {
  const counts = backlogsByTarget(context).get(before.targetArn) ?? []
  const outlasts = (subscription: Subscription): boolean =>
    rateWarnings(context, subscription, counts).some(({ code }) => code === 'outlasts-age')
  return after.state === 'running' && outlasts(after) && !outlasts(before)
}
