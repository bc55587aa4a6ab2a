// Decides how much of a bus's undelivered stream may be dropped.
import type { StreamCut } from '../domain/cut.js'
import { revisionOf, sequenceAt } from '../domain/publishing/sequence.js'
import { streams } from '../domain/streams.js'
import { isFailure } from './bad-ends.js'
import type { Copy } from './kept.js'
import type { Projections } from './projections.js'

type Release = Pick<StreamCut, 'beforeRevision'> & Required<Pick<StreamCut, 'released'>>

/**
 * A stream is dropped from its start, so this stops at the first copy that is still wanted. It goes on past such copies
 * only while the bus is over its size limit, and then counts the undelivered bus events that they held.
 */
export const releaseOf = (projections: Projections, busId: string, nowMs: number): Release => {
  const { kept, badEnds, deliveries, trail } = projections
  const keptFromMs = projections.undeliveredWindowStartMs(busId, nowMs)
  const { bytesMax } = projections.undeliveredLimits()
  const subscriberIds = projections.directory.subscribersOf(busId).map(({ id }) => id)
  const cutRevisionOf = (stream: string) => projections.streams.cutOf(stream).beforeRevision
  const cutSequence = sequenceAt(cutRevisionOf(streams.busEvents(busId)))

  const failuresBefore = function* (subscriberId: string, below: number) {
    for (const [, badEnd] of badEnds.within(subscriberId, { below }))
      if (isFailure(badEnd) && badEnd.ingestedMs >= keptFromMs) yield badEnd.sequence
  }
  const openFrom = revisionOf(deliveries.neededFromSequence(busId, { from: 0, below: cutSequence }))
  let failedFrom = Infinity
  for (const id of subscriberIds) {
    const [first = Infinity] = failuresBefore(id, cutSequence)
    failedFrom = Math.min(failedFrom, revisionOf(first))
  }

  /** Its original has not been cut yet, or a delivery or a dead letter is using it. */
  const isInUse = ({ type, originalRevision }: Copy): boolean =>
    originalRevision >= (type === 'BusEventsKept' ? openFrom : cutRevisionOf(streams.deliveries(busId)))
  /** An event that was redriven or dismissed can be explained for as long as the record of that is retained. */
  const isWanted = ({ type, originalRevision: revision }: Copy): boolean =>
    type === 'BusEventsKept' &&
    (kept.publishAt(busId, revision)?.ingestedMs ?? 0) >= keptFromMs &&
    (revision >= failedFrom ||
      trail.deliveriesMentioning(busId, sequenceAt(revision), sequenceAt(revision + 1) - 1).length > 0)

  let beforeRevision = 0
  let bytes = kept.bytesOf(busId)
  let lastPublish = -1
  for (const [, copy] of kept.copiesOf(busId)) {
    if (isInUse(copy) || (bytes <= bytesMax && isWanted(copy))) break
    beforeRevision = copy.revision + 1
    bytes -= copy.bytes
    if (copy.type === 'BusEventsKept') lastPublish = copy.originalRevision
  }

  const beforeSequence = sequenceAt(lastPublish + 1)
  const counts = subscriberIds
    .map((id): [string, number] => [id, [...failuresBefore(id, beforeSequence)].length])
    .filter(([, count]) => count > 0)
  const evicted = counts.length > 0 ? { atMs: nowMs, bytesMax, counts } : undefined
  return { beforeRevision, released: { beforeSequence, evicted } }
}
