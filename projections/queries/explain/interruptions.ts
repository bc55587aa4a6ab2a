// Finds the restarts and takeovers that happened while a delivery was open. They matter because a request made just
// before a crash may have gone unrecorded.
import type { DeliveryEvent } from '../../../domain/delivery/events.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { iso } from '../context/time.js'
import { sentences } from '../context/wording.js'
import { itemOf } from '../context/terms.js'
import type { EventContext } from './event-context.js'
import type { SubscriptionContext } from './subscription-context.js'
import { isAfter, type TimedEntry } from './timeline.js'
import { isOpenAfter } from './verdicts.js'

type Delivery = RecordedEvent<DeliveryEvent>

const maybeSentFrom = (bus: EventContext['bus']): string => `The ${itemOf(bus)} may already have been sent.`

/** Whether the subscriber was running at any time between that record and the interruption. */
const couldSend = ({ inForce, latest }: SubscriptionContext, before: Delivery, untilMs: number): boolean => {
  const first = inForce.findLastIndex(({ recordRevision }) => recordRevision < before.revision)
  return inForce
    .slice(Math.max(0, first))
    .some(({ state, timeMs = 0 }) => (state === 'running' || latest.subscription.drains) && timeMs <= untilMs)
}

const restarts = (
  { serverRecords, bus }: EventContext,
  subscriptionContext: SubscriptionContext,
  records: readonly Delivery[],
): TimedEntry[] =>
  serverRecords.flatMap((outage): TimedEntry[] => {
    const before = records.findLast((recorded) => isAfter(outage, recorded))
    if (outage.event.type !== 'ServerStarted' || !before || !isOpenAfter(before)) return []
    const { after, lastSeenMs } = outage.event
    const down = lastSeenMs !== undefined && `It was last seen at ${iso(lastSeenMs)}.`
    if (after !== 'crash') return [[outage, { type: 'restarted', text: sentences('The server started again.', down) }]]
    const maybeSent = couldSend(subscriptionContext, before, outage.timeMs)
    const text = sentences('The server started after a crash.', down, maybeSent && maybeSentFrom(bus))
    return [[outage, { type: 'crashed', text, maybeSent }]]
  })

const takeovers = (
  { context, bus }: EventContext,
  subscriptionContext: SubscriptionContext,
  records: readonly Delivery[],
): TimedEntry[] =>
  context.projections.recordIndex.takeoversOf(bus.id, records[0]!.revision).flatMap((takeover): TimedEntry[] => {
    const { revision, timeMs, name, afterLapse = false } = takeover
    const before = records.findLast((each) => each.revision < revision)
    if (!before || !isOpenAfter(before)) return []
    const maybeSent = afterLapse && couldSend(subscriptionContext, before, timeMs)
    const text = sentences(
      `${name === undefined ? 'Another node' : `Node ${name}`} took the ${bus.kind === 'pipe' ? 'pipe' : 'bus'} over${afterLapse ? ", after the last one's lease lapsed" : ''}.`,
      maybeSent && maybeSentFrom(bus),
    )
    return [
      [
        { timeMs, position: before.position },
        { type: 'taken-over', text, node: name, maybeSent },
      ],
    ]
  })

/** `records` must not be empty. */
export const interruptionsOf = (
  eventContext: EventContext,
  subscriptionContext: SubscriptionContext,
  records: readonly Delivery[],
): TimedEntry[] => [
  ...restarts(eventContext, subscriptionContext, records),
  ...takeovers(eventContext, subscriptionContext, records),
]
