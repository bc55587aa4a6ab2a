import { sameJson } from '../../../domain/canonical-json.js'
import { isIn } from '../../../domain/catalogue.js'
import type { SubscriberRevisionApplied } from '../../../domain/delivery/events.js'
import { Matcher } from '../../../domain/delivery/matcher.js'
import { changeDueMs, type Change } from '../../../domain/delivery/view.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import type { Recorded } from '../../../domain/recorded.js'
import { idOf, streams } from '../../../domain/streams.js'
import { readOne } from '../reading.js'
import { breachIn, named, type Bench, law, type Watcher, type Breach, type Place } from './law.js'

const propagates = (change: Change): boolean => changeDueMs(change, 1) > 0

const placeOf = ({ subscriber, revision }: Change): Place => ({ stream: streams.subscriber(subscriber.id), revision })

const watch = ({ projections, counts, ...reader }: Bench): Watcher => {
  const { deliveries } = projections
  /** By bus, the subscribers that may have a change waiting. */
  const changed = new Map<string, Set<string>>()
  let longestWait: { ms: number; change: Change; matched: Place } | undefined
  let quickestMs = Infinity

  const delayBreach = (): Breach | undefined =>
    longestWait && longestWait.ms >= quickestMs
      ? breachIn(
          longestWait.matched,
          `matches events without ${named(placeOf(longestWait.change))}, which came before them, and no propagation delay explains it`,
        )
      : undefined

  const applied = (recorded: Recorded<unknown>, event: SubscriberRevisionApplied): Breach | undefined => {
    const busId = idOf(recorded.stream)
    const change = deliveries.changesOf(event.subscriberId).find(({ revision }) => revision === event.revision)
    if (change?.subscriber.busId !== busId) return breachIn(recorded, 'applies a revision that was not waiting')
    // A rebuild cannot tell where among dropped bus events a change came.
    const isAmongDropped =
      change.atSequence <= sequenceAt(projections.streams.cutOf(streams.busEvents(busId)).beforeRevision)
    const claimed = event.skipsBeforeSequence ?? event.fromSequence
    const atSequence = isAmongDropped ? Math.min(change.atSequence, claimed) : change.atSequence
    const matcher = new Matcher(deliveries.matchedBeforeSequence(busId), 0)
    // Without its filters, which would only be compiled for nothing.
    matcher.expect({ ...change, atSequence, subscriber: { ...change.subscriber, filters: [] } })
    if (!sameJson(matcher.applyChanges(0), [event]))
      return breachIn(recorded, `does not apply ${named(placeOf(change))} as and where it was made`)
    if (event.fromSequence > atSequence) counts.delayedRevisions++
    if (propagates(change)) quickestMs = Math.min(quickestMs, recorded.timeMs - change.timeMs)
    return delayBreach()
  }

  const matched = async (recorded: Recorded<unknown>, beforeSequence: number): Promise<Breach | undefined> => {
    const busId = idOf(recorded.stream)
    const subscriberIds = changed.get(busId)
    let last
    for (const subscriberId of subscriberIds ?? []) {
      const changes = deliveries.changesOf(subscriberId)
      if (changes.length === 0) subscriberIds?.delete(subscriberId)
      for (const change of changes.filter(({ atSequence }) => atSequence < beforeSequence)) {
        if (!propagates(change))
          return breachIn(recorded, `matches events without ${named(placeOf(change))}, which came before them`)
        last ??= await readOne(reader, streams.busEvents(busId), revisionOf(beforeSequence) - 1)
        const ms = Math.max(0, (last?.timeMs ?? 0) - change.timeMs)
        if (ms > (longestWait?.ms ?? -1)) longestWait = { ms, change, matched: recorded }
      }
    }
    return delayBreach()
  }

  return {
    record(recorded) {
      const { event, stream } = recorded
      if (event.type === 'SubscriberRevisionApplied') return applied(recorded, event)
      if (event.type === 'BusEventsMatched') return matched(recorded, event.beforeSequence)
      if (event.type === 'ServerStarted') [longestWait, quickestMs] = [undefined, Infinity]
      if (isIn('subscriber', recorded)) {
        const busId =
          event.type === 'SubscriberCreated' ? event.busId : projections.subscribers.byId(idOf(stream))?.busId
        if (busId !== undefined) changed.set(busId, (changed.get(busId) ?? new Set<string>()).add(idOf(stream)))
      }
      return undefined
    },
  }
}

export const updatesApplyInPlace = law({
  name: 'updates-apply-in-place',
  statement:
    'An update applies whole, in order, and to exactly the events published after it and its propagation delay.',
  watch,
})
