// What `explain` says of a bus event that ended undelivered, and of one that is kept past retention for that reason.
import { uptimeMs } from '../../../domain/server/downtimes.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { isFailure } from '../../delivery/redrivable.js'
import { redrivableFromMs } from '../undelivered/choosing.js'
import { recipientOf } from '../undelivered/replacements.js'
import { fullNameOf } from '../context/resolve-name.js'
import { iso } from '../context/time.js'
import { by } from '../context/wording.js'
import type { Attempt } from './answer.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import type { TimedEntry } from './timeline.js'

interface Redrivability {
  readonly steps: TimedEntry[]
  readonly status?: string
  readonly redrivableUntil?: string
}

/** Says whether one subscriber's delivery was dismissed, or else how long it can still be redriven. */
export const redrivabilityOf = (
  { context, bus, busEvent, dismissals }: EventContext,
  { resource, versions }: SubscriptionContext,
): Redrivability => {
  const dismissal = dismissals.find(({ event }) => event.subscriberId === resource.id)
  if (dismissal) {
    const text = `Dismissed${by(dismissal)}, so it can no longer be redriven.`
    return { steps: [[dismissal, { type: 'dismissed', text, caller: dismissal.caller }]], status: text }
  }
  const { projections, nowMs } = context
  const delivery = projections.redrivableDeliveries.of(resource.id, busEvent.sequence)
  const recipient = recipientOf(projections, resource)
  const isRevoked =
    versions.some(({ subscription }) => subscription.withdrawal === 'revoked') ||
    (recipient && projections.subscribers.byId(recipient.id)?.revoked)
  if (!delivery || !recipient || isRevoked) return { steps: [] }
  if (delivery.ingestedMs < redrivableFromMs(context, bus.id, resource.id)(delivery)) return { steps: [] }
  const retention = isFailure(delivery)
    ? projections.undeliveredRetentionOf(bus.id)
    : projections.deliveryView.retentionOf(bus.id)
  const { timeline } = projections.server()
  const ageMs = uptimeMs(timeline, nowMs) - uptimeMs(timeline, delivery.ingestedMs)
  const status =
    recipient.id === resource.id ? undefined : `A redrive would send it to the new ${fullNameOf(recipient)}.`
  return { steps: [], status, redrivableUntil: iso(nowMs + Math.max(0, retention.periodMs - ageMs)) }
}

/** Names the attempts that have aged out. Retention copies only a delivery's first few, and its latest. */
export const attemptsLeftOut = (previous: Attempt | undefined, { number }: Attempt): string | undefined => {
  const [first, last] = [(previous?.number ?? 0) + 1, number - 1]
  if (first > last) return undefined
  return first === last
    ? `Attempt ${first} failed before it, and its record has aged out.`
    : `Attempts ${first} to ${last} failed before it, and their records have aged out.`
}

const TAKEOVERS_UNKNOWN =
  'If several nodes shared the ledger, the record of any that failed has aged out, so a target may have had a request that is not shown.'

export const keptNotes = ({ context, bus, busEvent, published, deliveries }: EventContext): string[] => {
  if (!published.isCopy) return []
  const isWhole =
    busEvent.sequence >= context.projections.streams.truncationOf(streams.deliveries(bus.id)).matchedBeforeSequence
  // Retention copies the records of a delivery, but not those of takeovers.
  const hasCopies = [...deliveries.values()].flat().some(({ isCopy }) => isCopy)
  return [
    `It has left the retention period of ${bus.name}, and was kept because it had not been delivered.`,
    ...(isWhole ? [] : ['What became of it for any subscriber that is not shown has aged out.']),
    ...(hasCopies ? [TAKEOVERS_UNKNOWN] : []),
  ]
}
