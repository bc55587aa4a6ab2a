// Laws about when, and from which bus event, a subscription's revision takes effect.
import type { SubscriberRevisionApplied } from '../../../domain/delivery/events.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { idOf, streams } from '../../../domain/event-sourcing/streams.js'
import { readOne } from '../../ledger/read-stream.js'
import { isWithdrawn, type AcceptedRevision } from '../model/subscription-model.js'
import { law, named, retainedFromSequence, type LawContext } from '../law.js'

const callIn = (
  { referenceModel }: LawContext,
  { subscriberId, revision }: SubscriberRevisionApplied,
): AcceptedRevision | undefined =>
  referenceModel.subscriptions.get(subscriberId)?.waiting.find((call) => call.revision === revision)

/** A rebuild cannot tell where among dropped bus events a call came. */
const isAmongDropped = (context: LawContext, { subscription, atSequence }: AcceptedRevision): boolean => {
  const retainedFrom = retainedFromSequence(context, subscription.busId)
  return retainedFrom > 0 && atSequence <= retainedFrom
}

export const updatesApplyInPlace = law({
  name: 'updates-apply-in-place',
  statement:
    'An update applies whole and in order once its propagation delay has passed, and before any event published after that is matched.',
  watch(context) {
    const { referenceModel } = context
    let serverDelayMs = 0
    const holderDelaysMs = new Map<string, number>()

    /**
     * Returns the propagation delay, or `undefined` if retention has dropped the record that gives it. Creating and
     * withdrawing a subscription have none.
     */
    const delayMsOf = (
      { creates, subscription }: AcceptedRevision,
      { node }: RecordedEvent<unknown>,
    ): number | undefined => {
      if (creates || isWithdrawn(subscription)) return 0
      return node === undefined ? serverDelayMs : holderDelaysMs.get(subscription.busId)
    }

    const applied = (recorded: RecordedEvent<unknown>, event: SubscriberRevisionApplied) => {
      const call = callIn(context, event)
      if (call?.subscription.busId !== idOf(recorded.stream)) return 'applies a revision that was not waiting'
      const { subscription, timeMs, atSequence } = call
      const [first = call] = referenceModel.subscriptions.get(subscription.id)?.waiting ?? []
      if (first !== call && !isWithdrawn(subscription)) return `applies ${named(call)} ahead of ${named(first)}`
      const { state } = subscription
      if (event.state !== state) return `has the subscriber ${event.state}, where ${named(call)} left it ${state}`
      if (event.drains !== subscription.drains) return `disagrees with ${named(call)} on whether deliveries go on`
      if (event.fromSequence < atSequence && !isAmongDropped(context, call))
        return `applies ${named(call)} to events that came before it`
      const delayMs = delayMsOf(call, recorded)
      return delayMs && recorded.timeMs < timeMs + delayMs
        ? `applies ${named(call)} before the propagation delay of ${delayMs} ms has passed`
        : undefined
    }

    const matched = async (recorded: RecordedEvent<unknown>, beforeSequence: number) => {
      const busId = idOf(recorded.stream)
      const revision = revisionOf(beforeSequence) - 1
      let last
      for (const { waiting } of referenceModel.changing.get(busId) ?? [])
        for (const call of waiting.filter(({ atSequence }) => sequenceAt(revision) >= atSequence)) {
          const delayMs = delayMsOf(call, recorded) ?? Infinity
          last ??= await readOne(context, streams.busEvents(busId), revision)
          if (delayMs === 0 || (last?.revision === revision && last.timeMs >= call.timeMs + delayMs))
            return `matches events without ${named(call)}, which should have applied to them`
        }
      return undefined
    }

    return {
      record(recorded) {
        const { event, stream } = recorded
        if (event.type === 'ServerStarted') serverDelayMs = event.propagationDelayMs ?? 0
        if (event.type === 'DeliveryTakenOver') holderDelaysMs.set(idOf(stream), event.propagationDelayMs ?? 0)
        if (event.type === 'SubscriberRevisionApplied') return applied(recorded, event)
        return event.type === 'BusEventsMatched' ? matched(recorded, event.beforeSequence) : undefined
      },
    }
  },
})

export const updateKeepsPosition = law({
  name: 'update-keeps-position',
  statement:
    'After an update a subscriber goes on from where it was: it goes back only when created to replay, and skips only when resumed at `LATEST`.',
  watch: (context) => ({
    record({ event, stream }) {
      const call = event.type === 'SubscriberRevisionApplied' && callIn(context, event)
      if (!call) return undefined
      const { fromSequence, replays = false, skipsBeforeSequence: skips } = event
      if (fromSequence !== context.projections.deliveries.matchedBeforeSequence(idOf(stream)))
        return 'does not go on from where matching had got to'
      if (replays !== (call.creates && call.subscription.replay !== undefined))
        return `${replays ? 'starts' : 'leaves out'} a replay, against ${named(call)}`
      if (!call.resumesAtLatest)
        return skips === undefined ? undefined : `skips events, though ${named(call)} is no resume at LATEST`
      return skips === call.atSequence || (isAmongDropped(context, call) && (skips ?? Infinity) < call.atSequence)
        ? undefined
        : `does not skip exactly the events that came before ${named(call)}`
    },
  }),
})
