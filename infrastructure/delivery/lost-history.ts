// History that ages out before a replay reads it is never matched, so no delivery ends and only the log can say so.
import { retainFor, windowStartMs, type Retention } from '../../domain/publishing/retention.js'
import type { ReadBusEvents } from '../../domain/delivery/effects.js'
import type { PublishedRecord } from '../../domain/publishing/bus-event.js'
import { revisionOf } from '../../domain/publishing/sequence.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Subscriber } from '../../domain/aggregates/subscriber/state.js'
import { iso } from '../../projections/queries/context/time.js'
import { readOne, readStream, type StreamReader } from '../../projections/ledger/read-stream.js'
import type { Context } from '../runtime/context.js'

const PASSED_OVER = 'A replay passed over events that left the retention period before it read them'

/** Where the bus's history began when the subscriber was created. */
const horizonMs = async ({ projections }: Context, reader: StreamReader, { busId, createdMs }: Subscriber) => {
  const { stream, fromRevision } = projections.directory.byId(busId)!
  const { timeline } = projections.server()
  let retention: Retention | undefined
  for await (const { event, timeMs } of readStream(reader, stream, { from: fromRevision })) {
    if (timeMs > createdMs) break
    if (event.type === 'BusCreated' || event.type === 'BusRetentionChanged')
      retention = retainFor(event.retentionDays, retention, timeline, timeMs)
  }
  return retention ? windowStartMs(retention, timeline, createdMs) : 0
}

/** `batches` are what the read found. */
export const reportLostHistory = async (
  context: Context,
  reader: StreamReader,
  { busId, fromSequence, beforeSequence, history }: ReadBusEvents,
  batches: readonly PublishedRecord[],
): Promise<void> => {
  const { projections, log } = context
  const subscriber = history && projections.subscribers.byId(history.subscriberId)
  const lastPassedOver = (batches[0]?.revision ?? revisionOf(beforeSequence)) - 1
  if (!subscriber || lastPassedOver < revisionOf(fromSequence)) return
  const stream = streams.busEvents(busId)
  const stored = await readOne(reader, stream, lastPassedOver)
  const lastMs = stored?.revision === lastPassedOver ? stored.timeMs : projections.streams.cutOf(stream).lastTimeMs
  if (lastMs >= (subscriber.replay?.startMs ?? (await horizonMs(context, reader, subscriber))))
    log.warn({ subscriberArn: subscriber.arn, publishedUntil: iso(lastMs), stream }, PASSED_OVER)
}
