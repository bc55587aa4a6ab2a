// What `explain` says of a bus event that ended undelivered, and of one that is kept past retention for that reason.
import { witnessedMs } from '../../../domain/server/timeline.js'
import { streams } from '../../../domain/streams.js'
import { isFailure } from '../../bad-ends.js'
import { redrivableFromMs } from '../undelivered/choosing.js'
import { iso } from '../time.js'
import { by } from '../wording.js'
import type { Attempt } from './answer.js'
import type { Case, DeliveryRecord } from './case.js'
import type { Dossier } from './dossier.js'
import type { Dated } from './timeline.js'

interface Afterwards {
  readonly steps: Dated[]
  readonly standing?: string
  readonly redrivableUntil?: string
}

/** Whether one subscriber's delivery was dismissed, or else how long it can still be redriven. */
export const afterTheEnd = ({ evidence, bus, busEvent, dismissals }: Case, { known, latest }: Dossier): Afterwards => {
  const dismissal = dismissals.find(({ event }) => event.subscriberId === known.id)
  if (dismissal) {
    const text = `Dismissed${by(dismissal)}, so it can no longer be redriven.`
    return { steps: [[dismissal, { type: 'dismissed', text, caller: dismissal.caller }]], standing: text }
  }
  const { projections, nowMs } = evidence
  const badEnd = projections.badEnds.of(known.id, busEvent.sequence)
  if (!badEnd || latest.subscriber.deleted || latest.subscriber.revoked) return { steps: [] }
  if (badEnd.ingestedMs < redrivableFromMs(evidence, bus.id)(badEnd)) return { steps: [] }
  const retention = isFailure(badEnd)
    ? projections.undeliveredRetentionOf(bus.id)
    : projections.deliveryView.retentionOf(bus.id)
  const { timeline } = projections.server()
  const ageMs = witnessedMs(timeline, nowMs) - witnessedMs(timeline, badEnd.ingestedMs)
  return { steps: [], redrivableUntil: iso(nowMs + Math.max(0, retention.periodMs - ageMs)) }
}

/** Retention copies only the first few attempts of a delivery, and its latest. */
export const attemptsLeftOut = (previous: Attempt | undefined, { number }: Attempt): string | undefined => {
  const [first, last] = [(previous?.number ?? 0) + 1, number - 1]
  if (first > last) return undefined
  return first === last
    ? `Attempt ${first} failed before it, and its record has aged out.`
    : `Attempts ${first} to ${last} failed before it, and their records have aged out.`
}

/** Retention does not copy takeovers, which happen only where nodes share a ledger. */
export const takeoversLeftOut = ({ evidence }: Case, records: readonly DeliveryRecord[]): string | undefined =>
  records.some(({ isCopy }) => isCopy) && evidence.projections.streams.headOf(streams.nodes).revision >= 0
    ? 'Whether a node failed while it was open has aged out, so the target may have had a request that is not shown.'
    : undefined

export const keptNotes = ({ evidence, bus, busEvent, published }: Case): string[] => {
  if (!published.isCopy) return []
  const isWhole =
    busEvent.sequence >= evidence.projections.streams.cutOf(streams.deliveries(bus.id)).matchedBeforeSequence
  return [
    `It has left the retention period of ${bus.name}, and was kept because it had not been delivered.`,
    ...(isWhole ? [] : ['What became of it for any subscriber that is not shown has aged out.']),
  ]
}
