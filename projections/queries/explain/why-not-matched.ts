// A miss is not recorded. So where no delivery was opened, the reason is derived from the revision that applied.
import { matchesFilters, type CompiledFilter } from '../../../domain/pattern/filter.js'
import { subjectOf, type BusEvent, type DeliveryType } from '../../../domain/publishing/bus-event.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { compiledFiltersOf } from '../../../domain/aggregates/subscriber/filters.js'
import type { Subscriber } from '../../../domain/aggregates/subscriber/state.js'
import type { Evidence } from '../context/query.js'
import type { Edition } from '../readers/subscriber-history.js'
import { editionAt, type Dossier } from './subscription-context.js'

/** How far a bus's deliveries stream had got. A running server moves on while an answer is put together. */
export interface Horizon {
  readonly recordRevision: number
  readonly matchedBeforeSequence: number
}

export const horizonOf = ({ projections }: Evidence, busId: string): Horizon => ({
  recordRevision: projections.streams.headOf(streams.deliveries(busId)).revision,
  matchedBeforeSequence: projections.deliveries.matchedBeforeSequence(busId),
})

export type Absence =
  | 'created-later'
  | 'provisioning'
  | 'deleted'
  | 'revoked'
  | 'before-replay'
  | 'after-replay'
  | 'replay-cut-short'
  | 'aged-out'

/** The filters that a bus event met. */
export interface Trial {
  readonly edition: Edition
  readonly deliveryType: DeliveryType
  /** Known only for a replay. */
  readonly timeMs?: number
}

type Reach =
  | { readonly verdict: 'not-subscribed'; readonly absence: Absence }
  | { readonly verdict: 'waiting'; readonly for: 'matching' | 'replay' }
  | ({ readonly verdict: 'filtered-out' | 'matched' } & Trial)

const absent = (absence: Absence): Reach => ({ verdict: 'not-subscribed', absence })

const compiledFilters = new WeakMap<Subscriber, readonly CompiledFilter[]>()

export const passes = ({ edition: { subscriber }, deliveryType }: Trial, busEvent: BusEvent): boolean => {
  let filters = compiledFilters.get(subscriber)
  if (!filters) compiledFilters.set(subscriber, (filters = compiledFiltersOf(subscriber)))
  return matchesFilters(filters, subjectOf(busEvent, deliveryType))
}

/** What keeps a bus event from a subscriber whatever its filters. None of this can be updated. */
const outOfBounds = ({ replay }: Subscriber, { ingestedMs }: BusEvent, isEarlier: boolean): Reach | undefined => {
  if (!replay) return isEarlier ? absent('created-later') : undefined
  if (ingestedMs < (replay.startMs ?? 0)) return absent('before-replay')
  return ingestedMs > (replay.endMs ?? Infinity) ? absent('after-replay') : undefined
}

const asDescribed = ({ latest: edition }: Dossier, busEvent: BusEvent): Reach => {
  const { event } = edition.last
  const isEarlier = event.type === 'SubscriberObserved' && busEvent.ingestedMs < (event.createdMs ?? 0)
  const trial = { edition, deliveryType: isEarlier ? 'REPLAY' : 'LIVE' } as const
  return (
    outOfBounds(edition.subscriber, busEvent, isEarlier) ?? {
      verdict: passes(trial, busEvent) ? 'matched' : 'filtered-out',
      ...trial,
    }
  )
}

const live = (dossier: Dossier, { sequence }: BusEvent, horizon: Horizon): Reach => {
  const applied = dossier.inForce.findLast(({ fromSequence }) => fromSequence <= sequence)
  const edition = applied && editionAt(dossier, applied.revision)
  if (applied?.state === 'withdrawn') return absent(edition?.subscriber.revoked ? 'revoked' : 'deleted')
  if (!edition || sequence >= horizon.matchedBeforeSequence) return { verdict: 'waiting', for: 'matching' }
  return edition.subscriber.provisioning
    ? absent('provisioning')
    : { verdict: 'filtered-out', edition, deliveryType: 'LIVE' }
}

const replayed = ({ projections, nowMs }: Evidence, dossier: Dossier, busEvent: BusEvent, horizon: Horizon): Reach => {
  const { known, latest, inForce } = dossier
  const step = projections.trail.replayedAt(known.id, busEvent.sequence)
  if (!step || step.recordRevision > horizon.recordRevision) {
    const isOver = inForce.some((each) => each.state === 'withdrawn' && each.recordRevision <= horizon.recordRevision)
    return isOver ? absent('replay-cut-short') : { verdict: 'waiting', for: 'replay' }
  }
  const trial = { edition: editionAt(dossier, step.revision), deliveryType: 'REPLAY', timeMs: step.timeMs } as const
  // A replay steps over what has left the retention period but is still on disk.
  const isOld = busEvent.ingestedMs < projections.retentionWindowStartMs(latest.subscriber.busId, nowMs)
  return isOld && passes(trial, busEvent) ? absent('aged-out') : { verdict: 'filtered-out', ...trial }
}

/** For a bus event that no record up to the horizon gives to the subscriber. The dossier must not be the older. */
export const reachOf = (evidence: Evidence, dossier: Dossier, busEvent: BusEvent, horizon: Horizon): Reach => {
  if (dossier.known.imported) return asDescribed(dossier, busEvent)
  const isEarlier = busEvent.sequence < dossier.liveFromSequence
  return (
    outOfBounds(dossier.latest.subscriber, busEvent, isEarlier) ??
    (isEarlier ? replayed(evidence, dossier, busEvent, horizon) : live(dossier, busEvent, horizon))
  )
}
