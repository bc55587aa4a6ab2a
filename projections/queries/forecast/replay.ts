// A replay reads past events only while it runs. Until then they are in no backlog, so they can age out unsent.
import { isMatchingReplay } from '../../../domain/delivery/progress.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Subscription } from '../../../domain/delivery/subscription.js'
import type { QueryContext } from '../context/query.js'
import { readOne, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import { iso } from '../context/time.js'
import { expiresInMs } from './backlog.js'

/** When the oldest retained event that a replay has yet to read was published, if there is one. */
export const oldestUnreplayedMs = async (
  context: QueryContext,
  { id, busId, replay }: Subscription,
): Promise<number | undefined> => {
  const { projections, nowMs } = context
  const progress = projections.deliveries.progressIfAny(id)
  if (!replay || !progress || !isMatchingReplay(progress)) return undefined
  const stream = streams.busEvents(busId)
  const from = Math.max(revisionOf(progress.replayedBeforeSequence), retainedIn(context, stream).from)
  const below = revisionOf(progress.liveFromSequence)
  const notBeforeMs = Math.max(replay.startMs ?? 0, projections.retentionWindowStartMs(busId, nowMs))
  const oldest = await readOne(context, stream, await revisionAtTime(context, stream, { from, below }, notBeforeMs))
  return oldest && oldest.revision < below && oldest.timeMs <= (replay.endMs ?? Infinity) ? oldest.timeMs : undefined
}

/** When the oldest event that a replay has yet to read leaves the retention period, if the server runs until then. */
export const historyExpiryOf = async (
  context: QueryContext,
  subscription: Subscription,
): Promise<string | undefined> => {
  const ingestedMs = await oldestUnreplayedMs(context, subscription)
  return ingestedMs === undefined ? undefined : iso(context.nowMs + expiresInMs(context, subscription, { ingestedMs }))
}
