import { streams } from '../../../domain/event-sourcing/streams.js'
import type { QueryContext } from '../context/query.js'

/** A publish is acknowledged before it is matched, and until then its events are in no backlog. */
export const untilMatched = async (context: QueryContext, busId: string): Promise<void> => {
  const { deliveries, deliveryView, streams: heads } = context.projections
  const publishedBefore = deliveryView.publishedBeforeSequence(busId)
  const stream = streams.deliveries(busId)
  while (deliveries.matchedBeforeSequence(busId) < publishedBefore)
    await context.waitFor(stream, heads.headOf(stream).revision + 1)
}
