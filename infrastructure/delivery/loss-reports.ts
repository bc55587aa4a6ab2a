import type { DeliveryEvent } from '../../domain/delivery/events.js'
import { formatSequence } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Context } from '../runtime/context.js'

const SEQUENCES_SHOWN = 10

const MESSAGES = {
  dropped: 'Events were dropped: they cannot be retried, and the subscriber has no on-failure destination',
  'dead-lettered': 'Events were dead-lettered: they cannot be retried, and their on-failure queue is to be told',
  expired: 'Events left the retention period before they could be delivered',
}

const LOST = 'Dead letters could not be written to their queue: the ledger has the ends, and redrive still works'

/** Logs deliveries that ended against their subscriber's wishes, whatever its log configuration says. */
export const reportLoss = (context: Context, { event, stream }: RecordedEvent<DeliveryEvent>): void => {
  if (event.type === 'DeadLetterWritesTried') {
    const lost = event.writes.filter(({ outcome }) => outcome === 'lost')
    if (!lost[0]) return
    // The queue's own message is left to `explain`, since it may quote the event and this log outlives retention.
    const { queueArn, code } = lost[0]
    const subscriberArn = context.projections.subscribers.byId(event.subscriberId)?.arn
    return context.log.warn({ subscriberArn, count: lost.length, queueArn, code, stream }, LOST)
  }
  if (event.type !== 'DeliveriesEnded' || event.end === 'skipped' || event.end === 'abandoned') return
  const { subscriberId, sequences, end, code, exhausted } = event
  const subscriberArn = context.projections.subscribers.byId(subscriberId)?.arn
  const sequenceNumbers = sequences.slice(0, SEQUENCES_SHOWN).map(formatSequence)
  context.log.warn({ subscriberArn, count: sequences.length, code, exhausted, sequenceNumbers, stream }, MESSAGES[end])
}
