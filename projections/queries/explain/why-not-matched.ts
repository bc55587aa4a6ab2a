// A miss is not recorded. So where no delivery was opened, the reason is derived from the revision that applied.
import { matchesFilters, type CompiledFilter } from '../../../domain/pattern/filter.js'
import { subjectOf, type BusEvent, type DeliveryType } from '../../../domain/publishing/bus-event.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { compiledFiltersOf, type Subscription } from '../../../domain/delivery/subscription.js'
import type { QueryContext } from '../context/query.js'
import type { SubscriberVersion } from '../readers/versions.js'
import { versionAt, type SubscriptionContext } from './subscription-context.js'

/** How far a bus's deliveries stream had got. A running server moves on while an answer is put together. */
export interface ReadPosition {
  readonly recordRevision: number
  readonly matchedBeforeSequence: number
}

export const horizonOf = ({ projections }: QueryContext, busId: string): ReadPosition => ({
  recordRevision: projections.streams.headOf(streams.deliveries(busId)).revision,
  matchedBeforeSequence: projections.deliveries.matchedBeforeSequence(busId),
})

export type NotSubscribedReason =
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
  readonly version: SubscriberVersion
  readonly deliveryType: DeliveryType
  /** Known only for a replay. */
  readonly timeMs?: number
}

type NonDeliveryReason =
  | { readonly verdict: 'not-subscribed'; readonly absence: NotSubscribedReason }
  | { readonly verdict: 'waiting'; readonly for: 'matching' | 'replay' }
  | ({ readonly verdict: 'filtered-out' | 'matched' } & Trial)

const absent = (absence: NotSubscribedReason): NonDeliveryReason => ({ verdict: 'not-subscribed', absence })

const compiledFilters = new WeakMap<Subscription, readonly CompiledFilter[]>()

export const passes = ({ version: { subscription }, deliveryType }: Trial, busEvent: BusEvent): boolean => {
  let filters = compiledFilters.get(subscription)
  if (!filters) compiledFilters.set(subscription, (filters = compiledFiltersOf(subscription)))
  return matchesFilters(filters, subjectOf(busEvent, deliveryType))
}

/** What keeps a bus event from a subscriber whatever its filters. None of this can be updated. */
const outOfBounds = (
  { replay }: Subscription,
  { ingestedMs }: BusEvent,
  isEarlier: boolean,
): NonDeliveryReason | undefined => {
  if (!replay) return isEarlier ? absent('created-later') : undefined
  if (ingestedMs < (replay.startMs ?? 0)) return absent('before-replay')
  return ingestedMs > (replay.endMs ?? Infinity) ? absent('after-replay') : undefined
}

const asDescribed = ({ latest: version }: SubscriptionContext, busEvent: BusEvent): NonDeliveryReason => {
  const { event } = version.last
  const isEarlier = event.type === 'SubscriberObserved' && busEvent.ingestedMs < (event.createdMs ?? 0)
  const trial = { version, deliveryType: isEarlier ? 'REPLAY' : 'LIVE' } as const
  return (
    outOfBounds(version.subscription, busEvent, isEarlier) ?? {
      verdict: passes(trial, busEvent) ? 'matched' : 'filtered-out',
      ...trial,
    }
  )
}

const live = (
  subscriptionContext: SubscriptionContext,
  { sequence }: BusEvent,
  horizon: ReadPosition,
): NonDeliveryReason => {
  const applied = subscriptionContext.inForce.findLast(({ fromSequence }) => fromSequence <= sequence)
  const version = applied && versionAt(subscriptionContext, applied.revision)
  if (applied?.state === 'withdrawn') return absent(version?.state.revoked ? 'revoked' : 'deleted')
  if (!version || sequence >= horizon.matchedBeforeSequence) return { verdict: 'waiting', for: 'matching' }
  return !version.subscription.isMatching
    ? absent('provisioning')
    : { verdict: 'filtered-out', version, deliveryType: 'LIVE' }
}

const replayed = (
  { projections, nowMs }: QueryContext,
  subscriptionContext: SubscriptionContext,
  busEvent: BusEvent,
  horizon: ReadPosition,
): NonDeliveryReason => {
  const { resource, latest, inForce } = subscriptionContext
  const step = projections.recordIndex.replayedAt(resource.id, busEvent.sequence)
  if (!step || step.recordRevision > horizon.recordRevision) {
    const isOver = inForce.some((each) => each.state === 'withdrawn' && each.recordRevision <= horizon.recordRevision)
    return isOver ? absent('replay-cut-short') : { verdict: 'waiting', for: 'replay' }
  }
  const trial = {
    version: versionAt(subscriptionContext, step.revision),
    deliveryType: 'REPLAY',
    timeMs: step.timeMs,
  } as const
  // A replay steps over what has left the retention period but is still on disk.
  const isOld = busEvent.ingestedMs < projections.retentionWindowStartMs(latest.subscription.busId, nowMs)
  return isOld && passes(trial, busEvent) ? absent('aged-out') : { verdict: 'filtered-out', ...trial }
}

/** For a bus event that no record up to the horizon gives to the subscriber. The dossier must not be the older. */
export const reachOf = (
  context: QueryContext,
  subscriptionContext: SubscriptionContext,
  busEvent: BusEvent,
  horizon: ReadPosition,
): NonDeliveryReason => {
  if (subscriptionContext.resource.imported) return asDescribed(subscriptionContext, busEvent)
  const isEarlier = busEvent.sequence < subscriptionContext.liveFromSequence
  return (
    outOfBounds(subscriptionContext.latest.subscription, busEvent, isEarlier) ??
    (isEarlier
      ? replayed(context, subscriptionContext, busEvent, horizon)
      : live(subscriptionContext, busEvent, horizon))
  )
}
