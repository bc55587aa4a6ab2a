// Counts what a bus would lose at once if it were given another retention.
import { subtractUptime } from '../../../domain/server/downtimes.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import { DAY_MS } from '../../../domain/support/time.js'
import { isFailure } from '../../delivery/redrivable.js'
import type { QueryContext } from '../context/query.js'
import { iso } from '../context/time.js'
import { oldestUnreplayedMs } from './replay.js'

const PAGE_SIZE = 2000

export interface RetentionLoss {
  /** Events that were published before this would leave the retention period. */
  readonly publishedBefore: string
  /** How many waiting deliveries would expire. */
  readonly waiting: number
  /** How many undelivered events could no longer be redriven, counted once for each subscriber. */
  readonly undelivered: number
  /** How many replays would lose history that they have yet to read. */
  readonly replays: number
}

/** Sequence numbers rise with the time of ingestion, so it stops at the first page that reaches `beforeMs`. */
const countBefore = async <Item extends { readonly sequence: number; readonly ingestedMs: number }>(
  context: QueryContext,
  pageFrom: (sequence: number) => readonly Item[],
  beforeMs: number,
  counts: (item: Item) => boolean = () => true,
): Promise<number> => {
  for (let count = 0, from = 0; ; await context.pause()) {
    const older = pageFrom(from).filter(({ ingestedMs }) => ingestedMs < beforeMs)
    count += older.filter(counts).length
    if (older.length < PAGE_SIZE) return count
    from = older.at(-1)!.sequence + 1
  }
}

export const retentionLossOf = async (
  context: QueryContext,
  subscriptions: readonly Subscription[],
  retentionDays: number,
  keepsUndelivered: boolean,
): Promise<RetentionLoss> => {
  const { projections, nowMs } = context
  const { deliveries, redrivableDeliveries } = projections
  const startOf = (days: number) => subtractUptime(projections.server().timeline, nowMs, days * DAY_MS)
  const retainedMs = startOf(retentionDays)
  const keptMs = startOf(retentionDays + (keepsUndelivered ? projections.undeliveredLimits().days : 0))
  const loss = { publishedBefore: iso(retainedMs), waiting: 0, undelivered: 0, replays: 0 }
  for (const subscription of subscriptions) {
    const { id, busId } = subscription
    if (!deliveries.progressIfAny(id)) continue
    const keptNowMs = projections.undeliveredWindowStartMs(busId, nowMs)
    loss.waiting += await countBefore(context, (from) => deliveries.backlogOf(id).oldest(PAGE_SIZE, from), retainedMs)
    loss.undelivered += await countBefore(
      context,
      (from) => redrivableDeliveries.from(id, from, PAGE_SIZE),
      keptMs,
      (delivery) => isFailure(delivery) && delivery.ingestedMs >= keptNowMs,
    )
    if (((await oldestUnreplayedMs(context, subscription)) ?? Infinity) < retainedMs) loss.replays++
  }
  return loss
}
