// When and where a call on a subscriber takes effect.
import type { SubscriberRevisionApplied } from '../../domain/delivery/events.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import { readOne } from '../ledger/read-stream.js'
import { isGone, isRunning, type AcceptedCall } from './model/subscription-model.js'
import { law, named, retainedFromSequence, type LawContext } from './law.js'

const nameOf = ({ subscriber, revision }: AcceptedCall): string =>
  named({ stream: streams.subscriber(subscriber.id), revision })

const callIn = (
  { referenceModel }: LawContext,
  { subscriberId, revision }: SubscriberRevisionApplied,
): AcceptedCall | undefined =>
  referenceModel.subscriptionModels.get(subscriberId)?.waiting.find((call) => call.revision === revision)

/** A rebuild cannot tell where among dropped bus events a call came. */
const isAmongDropped = (bench: LawContext, { subscriber, atSequence }: AcceptedCall): boolean => {
  const retainedFrom = retainedFromSequence(bench, subscriber.busId)
  return retainedFrom > 0 && atSequence <= retainedFrom
}

export const updatesApplyInPlace = law({
  name: 'updates-apply-in-place',
  statement:
    'An update applies whole and in order once its propagation delay has passed, and before any event published after that is matched.',
  watch(bench) {
    const { referenceModel } = bench
    let serverDelayMs = 0
    const holderDelaysMs = new Map<string, number>()

    /** Creating, deleting and revoking take no time. Absent if retention has dropped the record that tells. */
    const delayMsOf = ({ before, subscriber }: AcceptedCall, { node }: RecordedEvent<unknown>): number | undefined => {
      if (!before || isGone(subscriber)) return 0
      return node === undefined ? serverDelayMs : holderDelaysMs.get(subscriber.busId)
    }

    const applied = (recorded: RecordedEvent<unknown>, event: SubscriberRevisionApplied) => {
      const call = callIn(bench, event)
      if (call?.subscriber.busId !== idOf(recorded.stream)) return 'applies a revision that was not waiting'
      const { subscriber, timeMs, atSequence } = call
      const [first = call] = referenceModel.subscriptionModels.get(subscriber.id)?.waiting ?? []
      if (first !== call && !isGone(subscriber)) return `applies ${nameOf(call)} ahead of ${nameOf(first)}`
      const state = isGone(subscriber) ? 'withdrawn' : isRunning(subscriber) ? 'running' : 'stopped'
      if (event.state !== state) return `has the subscriber ${event.state}, where ${nameOf(call)} left it ${state}`
      if (event.fromSequence < atSequence && !isAmongDropped(bench, call))
        return `applies ${nameOf(call)} to events that came before it`
      const delayMs = delayMsOf(call, recorded)
      return delayMs && recorded.timeMs < timeMs + delayMs
        ? `applies ${nameOf(call)} before the propagation delay of ${delayMs} ms has passed`
        : undefined
    }

    const matched = async (recorded: RecordedEvent<unknown>, beforeSequence: number) => {
      const busId = idOf(recorded.stream)
      const revision = revisionOf(beforeSequence) - 1
      let last
      for (const { waiting } of referenceModel.changing.get(busId) ?? [])
        for (const call of waiting.filter(({ atSequence }) => sequenceAt(revision) >= atSequence)) {
          const delayMs = delayMsOf(call, recorded) ?? Infinity
          last ??= await readOne(bench, streams.busEvents(busId), revision)
          if (delayMs === 0 || (last?.revision === revision && last.timeMs >= call.timeMs + delayMs))
            return `matches events without ${nameOf(call)}, which should have applied to them`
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
  watch: (bench) => ({
    record({ event, stream }) {
      const call = event.type === 'SubscriberRevisionApplied' && callIn(bench, event)
      if (!call) return undefined
      const { fromSequence, replays = false, skipsBeforeSequence: skips } = event
      if (fromSequence !== bench.projections.deliveries.matchedBeforeSequence(idOf(stream)))
        return 'does not go on from where matching had got to'
      if (replays !== (!call.before && call.subscriber.replay !== undefined))
        return `${replays ? 'starts' : 'leaves out'} a replay, against ${nameOf(call)}`
      if (!call.events.some((each) => each.type === 'SubscriberResumed' && each.position === 'LATEST'))
        return skips === undefined ? undefined : `skips events, though ${nameOf(call)} is no resume at LATEST`
      return skips === call.atSequence || (isAmongDropped(bench, call) && (skips ?? Infinity) < call.atSequence)
        ? undefined
        : `does not skip exactly the events that came before ${nameOf(call)}`
    },
  }),
})
