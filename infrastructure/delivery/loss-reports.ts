// Logs the bus events that a target will never receive.
import type { DeliveryEvent } from '../../domain/delivery/events.js'
import { retainFor, windowStartMs, type Retention } from '../../domain/publishing/retention.js'
import type { ReadBusEvents } from '../../domain/delivery/effects.js'
import type { PublishedRecord } from '../../domain/publishing/bus-event.js'
import { formatSequence, revisionOf } from '../../domain/publishing/sequence.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { iso } from '../../projections/queries/context/time.js'
import { readOne, readStream, type StreamReader } from '../../projections/ledger/read-stream.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Context } from '../runtime/context.js'

const SEQUENCES_SHOWN = 10

const MESSAGES = {
  dropped: 'Events were dropped: they cannot be retried, and they have no on-failure queue',
  'dead-lettered': 'Events were dead-lettered: they cannot be retried, and their on-failure queue is to be told',
  expired: 'Events left the retention period before they could be delivered',
}

const LOST = 'Dead letters could not be written to their queue: the ledger has the ends, and redrive still works'

/** The directory still knows a target that has been removed, whose deliveries may end long afterwards. */
const senderOf = ({ projections }: Context, { subscriberId }: { readonly subscriberId: string }) => {
  const { arn, targetId } = projections.directory.byId(subscriberId) ?? {}
  return { subscriberArn: arn, ...(targetId !== undefined && { targetId }) }
}

/**
 * Logs deliveries that ended in failure, and dead letters that were lost, whatever the subscriber's log configuration.
 */
export const reportLoss = (context: Context, { event, stream }: RecordedEvent<DeliveryEvent>): void => {
  if (event.type === 'DeadLetterWritesTried') {
    const lost = event.writes.filter(({ outcome }) => outcome === 'lost')
    if (!lost[0]) return
    // The queue's own message is left to `explain`, since it may quote the event and this log outlives retention.
    const { queueArn, code } = lost[0]
    return context.log.warn({ ...senderOf(context, event), count: lost.length, queueArn, code, stream }, LOST)
  }
  if (
    event.type !== 'DeliveriesEnded' ||
    event.end === 'skipped' ||
    event.end === 'abandoned' ||
    event.end === 'erased' ||
    event.end === 'returned'
  )
    return
  const { sequences, end, code, exhausted } = event
  const sequenceNumbers = sequences.slice(0, SEQUENCES_SHOWN).map(formatSequence)
  context.log.warn(
    { ...senderOf(context, event), count: sequences.length, code, exhausted, sequenceNumbers, stream },
    MESSAGES[end],
  )
}

const PASSED_OVER = 'A replay passed over events that left the retention period before it read them'

/** Returns the start of the bus's retention window at the time when the subscriber was created. */
const retainedSinceMs = async (
  { projections }: Context,
  reader: StreamReader,
  { busId, createdMs }: { readonly busId: string; readonly createdMs: number },
) => {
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

/**
 * Logs a warning if bus events left the retention period before a replay read them. They are never matched, so no
 * delivery ends and only the log can report it. `records` are what the read found.
 */
export const reportLostHistory = async (
  context: Context,
  reader: StreamReader,
  { busId, fromSequence, beforeSequence, replay }: ReadBusEvents,
  records: readonly PublishedRecord[],
): Promise<void> => {
  const { projections, log } = context
  const subscriber = replay && projections.subscribers.byId(replay.subscriberId)
  const lastPassedOver = (records[0]?.revision ?? revisionOf(beforeSequence)) - 1
  if (!subscriber || lastPassedOver < revisionOf(fromSequence)) return
  const stream = streams.busEvents(busId)
  const stored = await readOne(reader, stream, lastPassedOver)
  const lastMs =
    stored?.revision === lastPassedOver ? stored.timeMs : projections.streams.truncationOf(stream).lastTimeMs
  if (lastMs >= (subscriber.replay?.startMs ?? (await retainedSinceMs(context, reader, subscriber))))
    log.warn({ subscriberArn: subscriber.arn, publishedUntil: iso(lastMs), stream }, PASSED_OVER)
}
