import { streams } from '../../../domain/event-sourcing/streams.js'
import type { Evidence } from '../context/query.js'

/** A publish is acknowledged before it is matched, and until then its events are in no backlog. */
export const untilMatched = async (evidence: Evidence, busId: string): Promise<void> => {
  const { deliveries, deliveryView, streams: heads } = evidence.projections
  const publishedBefore = deliveryView.publishedBeforeSequence(busId)
  const stream = streams.deliveries(busId)
  while (deliveries.matchedBeforeSequence(busId) < publishedBefore)
    await evidence.waitFor(stream, heads.headOf(stream).revision + 1)
}
