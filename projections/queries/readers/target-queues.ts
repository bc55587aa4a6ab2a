// Counts the deliveries that wait for a destination's rate limit. Its subscribers take turns, a request each.
import type { QueryContext } from '../context/query.js'
import { currentSubscriptions } from './subscriptions.js'
import { isSending } from '../../../domain/delivery/progress.js'
import { firstCalledArn } from '../../../domain/delivery/subscription.js'

/** Counting stops here, because it takes time in proportion to the backlog. */
export const COUNTED_MAX = 1000

export interface Queue {
  readonly subscriberId: string
  /** The deliveries that are in flight or could go now, up to `COUNTED_MAX`. */
  readonly due: number
  /** The same, plus those that may become due meanwhile: later retries, and the rest of a FIFO group. */
  readonly open: number
}

/** Returns the queue of each running subscriber that has something to send to the destination now. */
export const queuesAt = ({ projections, nowMs }: QueryContext, destinationArn: string): Queue[] =>
  currentSubscriptions(projections).flatMap((subscription) => {
    const { id, targetArn } = subscription
    const { deliveries } = projections
    const progress = [targetArn, firstCalledArn(subscription)].includes(destinationArn)
      ? deliveries.progressIfAny(id)
      : undefined
    if (!progress || !isSending(progress) || progress.open === 0) return []
    const backlog = deliveries.backlogOf(id)
    const due = backlog.ready(Infinity, COUNTED_MAX).length + backlog.retriesDue(nowMs, COUNTED_MAX).length
    return due > 0 ? { subscriberId: id, due: Math.min(due, COUNTED_MAX), open: progress.open } : []
  })

/** Bounds how many requests go before one that is behind `ahead` of its own. The order of turns is not recorded. */
export const turnsBefore = (ahead: number, others: readonly Queue[]) => ({
  fewest: others.reduce((sum, { due }) => sum + Math.min(due, ahead), ahead),
  most: others.reduce((sum, { open }) => sum + Math.min(open, ahead + 1), ahead),
})
