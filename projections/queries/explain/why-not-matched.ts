// The ledger records matches but not misses. Where no delivery was opened, this derives the reason from the version of
// the subscription that applied.
import type { CompiledFilter } from '../../../domain/pattern/filter.js'
import { subjectOf, type BusEvent, type DeliveryType } from '../../../domain/publishing/bus-event.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import {
  compiledFiltersOf,
  type Subscription,
  matchesSubscription,
  isAddressedTo,
} from '../../../domain/delivery/subscription.js'
import type { QueryContext } from '../context/query.js'
import { observationIn } from '../readers/versions.js'
import { versionAt, type SubscriptionContext } from './subscription-context.js'
import type { SubscriptionVersion } from '../readers/subscriptions.js'

/** How far a bus's deliveries stream had got when it was read. A running server moves on while a query is answered. */
export interface ReadPosition {
  readonly recordRevision: number
  readonly matchedBeforeSequence: number
}

export const readPositionOf = ({ projections }: QueryContext, busId: string): ReadPosition => ({
  recordRevision: projections.streams.headOf(streams.deliveries(busId)).revision,
  matchedBeforeSequence: projections.deliveries.matchedBeforeSequence(busId),
})

export type NotSubscribedReason =
  | 'created-later'
  | 'provisioning'
  | 'deleted'
  | 'revoked'
  | 'removed'
  | 'replaced'
  | 'disabled'
  | 'missing-bus'
  | 'schedule-only'
  | 'other-schedule'
  | 'not-in-replay'
  | 'before-replay'
  | 'after-replay'
  | 'replay-cut-short'
  | 'aged-out'

/** The version whose filters a bus event was tested against. */
export interface FilterTest {
  readonly version: SubscriptionVersion
  readonly deliveryType: DeliveryType
  /** When the test was made, which is known only for a replay. */
  readonly timeMs?: number
}

type NonDeliveryReason =
  | {
      readonly verdict: 'not-subscribed'
      readonly absence: NotSubscribedReason
      readonly version?: SubscriptionVersion
    }
  | { readonly verdict: 'waiting'; readonly for: 'matching' | 'replay' }
  | ({ readonly verdict: 'filtered-out' | 'matched' } & FilterTest)

const absent = (absence: NotSubscribedReason, version?: SubscriptionVersion): NonDeliveryReason => ({
  verdict: 'not-subscribed',
  absence,
  version,
})

const compiledFilters = new WeakMap<Subscription, readonly CompiledFilter[]>()

export const passes = ({ version: { subscription }, deliveryType }: FilterTest, busEvent: BusEvent): boolean => {
  let filters = compiledFilters.get(subscription)
  if (!filters) compiledFilters.set(subscription, (filters = compiledFiltersOf(subscription)))
  return matchesSubscription(subscription, filters, busEvent.entry, subjectOf(busEvent, deliveryType))
}

/** Says whether a bus event is outside a subscription's range, whatever its filters. No update can change the range. */
const outOfRange = (
  { replay }: Subscription,
  { ingestedMs }: BusEvent,
  isEarlier: boolean,
): NonDeliveryReason | undefined => {
  if (!replay) return isEarlier ? absent('created-later') : undefined
  if (ingestedMs < (replay.startMs ?? 0)) return absent('before-replay')
  return ingestedMs > (replay.endMs ?? Infinity) ? absent('after-replay') : undefined
}

/** Says why a bus event is only for other rules than the one with that ARN, if it is. */
export const whyNotAddressed = (arn: string, { entry }: BusEvent): NotSubscribedReason | undefined => {
  if (isAddressedTo({ arn }, entry)) return undefined
  if (entry.missingBus !== undefined) return 'missing-bus'
  return entry.scheduled ? 'other-schedule' : 'not-in-replay'
}

const asDescribed = ({ latest: version }: SubscriptionContext, busEvent: BusEvent): NonDeliveryReason => {
  const isEarlier = busEvent.ingestedMs < (observationIn(version.last)?.createdMs ?? 0)
  const test = { version, deliveryType: isEarlier ? 'REPLAY' : 'LIVE' } as const
  return (
    outOfRange(version.subscription, busEvent, isEarlier) ?? {
      verdict: passes(test, busEvent) ? 'matched' : 'filtered-out',
      ...test,
    }
  )
}

const live = (
  subscriptionContext: SubscriptionContext,
  { sequence, entry }: BusEvent,
  readPosition: ReadPosition,
): NonDeliveryReason => {
  const applied = subscriptionContext.inForce.findLast(({ fromSequence }) => fromSequence <= sequence)
  const version = applied && versionAt(subscriptionContext, applied.revision)
  if (applied?.state === 'withdrawn') return absent(version?.subscription.withdrawal ?? 'deleted')
  if (!version || sequence >= readPosition.matchedBeforeSequence) return { verdict: 'waiting', for: 'matching' }
  const { subscription } = version
  if (!subscription.isMatching) return absent(subscription.whenNotMatching, version)
  return isAddressedTo(subscription, entry)
    ? { verdict: 'filtered-out', version, deliveryType: 'LIVE' }
    : absent('schedule-only', version)
}

const replayed = (
  { projections, nowMs }: QueryContext,
  subscriptionContext: SubscriptionContext,
  busEvent: BusEvent,
  readPosition: ReadPosition,
): NonDeliveryReason => {
  const { resource, latest, inForce } = subscriptionContext
  const step = projections.recordIndex.replayedAt(resource.id, busEvent.sequence)
  if (!step || step.recordRevision > readPosition.recordRevision) {
    const isOver = inForce.some(
      (each) => each.state === 'withdrawn' && each.recordRevision <= readPosition.recordRevision,
    )
    return isOver ? absent('replay-cut-short') : { verdict: 'waiting', for: 'replay' }
  }
  const test = {
    version: versionAt(subscriptionContext, step.revision),
    deliveryType: 'REPLAY',
    timeMs: step.timeMs,
  } as const
  // A replay steps over what has left the retention period but is still on disk.
  const isOld = busEvent.ingestedMs < projections.retentionWindowStartMs(latest.subscription.busId, nowMs)
  return isOld && passes(test, busEvent) ? absent('aged-out') : { verdict: 'filtered-out', ...test }
}

/** Says why a bus event has no delivery up to `readPosition`. `subscriptionContext` must be at least that recent. */
export const nonDeliveryReasonOf = (
  context: QueryContext,
  subscriptionContext: SubscriptionContext,
  busEvent: BusEvent,
  readPosition: ReadPosition,
): NonDeliveryReason => {
  if (subscriptionContext.resource.imported) return asDescribed(subscriptionContext, busEvent)
  const elsewhere = whyNotAddressed(subscriptionContext.resource.arn, busEvent)
  if (elsewhere) return absent(elsewhere)
  const isEarlier = busEvent.sequence < subscriptionContext.liveFromSequence
  return (
    outOfRange(subscriptionContext.latest.subscription, busEvent, isEarlier) ??
    (isEarlier
      ? replayed(context, subscriptionContext, busEvent, readPosition)
      : live(subscriptionContext, busEvent, readPosition))
  )
}
