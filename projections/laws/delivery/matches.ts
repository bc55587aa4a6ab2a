import { isIn, isOfDelivery } from '../../../domain/catalogue.js'
import type { DeliveryEvent, Match } from '../../../domain/delivery/events.js'
import { Matcher } from '../../../domain/delivery/matcher.js'
import { revisionOf, sequenceAt } from '../../../domain/publishing/sequence.js'
import { idOf, streams } from '../../../domain/event-sourcing/streams.js'
import { revisionAtTime } from '../../ledger/read-stream.js'
import { ClaimedMatches } from '../model/claimed-matches.js'
import { createUnmatched, readBatches } from '../model/published.js'
import { violationIn, law, type LawContext, type Checker } from '../law.js'

type Of<Type> = Extract<DeliveryEvent, { type: Type }>

const watch = ({ projections, counts, erasuresOf, ...reader }: LawContext): Checker => {
  const { deliveries } = projections
  const waiting = createUnmatched(reader)
  const matchers = new Map<string, Matcher>()

  const matcherOf = (busId: string): Matcher => {
    let matcher = matchers.get(busId)
    if (!matcher) matchers.set(busId, (matcher = new Matcher(0, 0)))
    return matcher
  }

  const retainedFrom = (busId: string): number =>
    projections.streams.truncationOf(streams.busEvents(busId)).beforeRevision

  const checkable = (busId: string, matches: readonly Match[]): Match[] => {
    const from = sequenceAt(retainedFrom(busId))
    return matches.filter(({ sequences }) => {
      const isGone = sequences.length > 0 && sequences.every((sequence) => sequence < from)
      counts[isGone ? 'agedOutDecisions' : 'matches'] += sequences.length
      return !isGone
    })
  }

  const live = async (busId: string, { beforeSequence, matches }: Of<'BusEventsMatched'>) => {
    const fromSequence = deliveries.matchedBeforeSequence(busId)
    if (beforeSequence <= fromSequence || beforeSequence !== sequenceAt(revisionOf(beforeSequence)))
      return 'does not go on from where matching had got to'
    const claims = new ClaimedMatches(checkable(busId, matches), (await erasuresOf(busId)).sequences)
    const matcher = matcherOf(busId)
    const from = Math.max(revisionOf(fromSequence), retainedFrom(busId))
    for (let revision = from; revision < revisionOf(beforeSequence); revision++) {
      const batch = await waiting.take(streams.busEvents(busId), revision)
      counts.busEvents += batch.busEvents.length
      const problem = claims.strike(matcher.match([batch]))
      if (problem) return problem
    }
    return claims.remainder()
  }

  const history = async (busId: string, event: Of<'HistoryMatched'>, timeMs: number) => {
    const { subscriberId, revision, beforeSequence } = event
    const progress = deliveries.progressOf(subscriberId)
    const replay = deliveries.appliedSubscription(subscriberId)?.replay
    if (!replay || revision !== progress.revision) return 'replays history under a revision that was not in force'
    if (beforeSequence <= progress.replayedBeforeSequence || beforeSequence > progress.liveFromSequence)
      return 'does not go on from where the replay had got to'

    const stream = streams.busEvents(busId)
    const matches = checkable(busId, event.matches)
    const claims = new ClaimedMatches(matches, (await erasuresOf(busId)).sequences)
    const { startMs = 0 } = replay
    const below = revisionOf(beforeSequence)
    const first = Math.max(revisionOf(progress.replayedBeforeSequence), retainedFrom(busId))
    // The replay read its events a little before this record's time, and so may have some that had expired by then.
    const dueFromMs = Math.max(startMs, projections.retentionWindowStartMs(busId, timeMs))
    const due = await revisionAtTime(reader, stream, { from: first, below }, dueFromMs)
    const from = Math.max(first, Math.min(due, revisionOf(matches[0]?.sequences[0] ?? Infinity)))
    for await (const batch of readBatches(reader, stream, { from, below })) {
      if (batch.ingestedMs > (replay.endMs ?? Infinity)) break
      if (batch.ingestedMs < startMs) continue
      const problem = claims.strike(matcherOf(busId).matchReplay(subscriberId, [batch], beforeSequence))
      if (problem) return problem
    }
    return claims.remainder()
  }

  return {
    revised({ subscription, revision }) {
      // Retention has dropped the record that applied this revision, and a truncation's snapshot replaces it.
      if (revision === deliveries.progressIfAny(subscription.id)?.revision)
        matcherOf(subscription.busId).adopt(subscription, revision)
      return undefined
    },

    async record(recorded) {
      const id = idOf(recorded.stream)
      if (isIn('events', recorded)) waiting.admit(recorded)
      if (!isOfDelivery(recorded)) return undefined

      const { event, timeMs } = recorded
      let problem
      if (event.type === 'BusEventsMatched') problem = await live(id, event)
      else if (event.type === 'HistoryMatched') problem = await history(id, event, timeMs)
      else if (event.type === 'SubscriberRevisionApplied') {
        const change = deliveries
          .pendingRevisionsOf(event.subscriberId)
          .find(({ revision }) => revision === event.revision)
        if (change) matcherOf(id).adopt(change.subscription, change.revision)
      }
      return problem === undefined ? undefined : violationIn(recorded, problem)
    },
  }
}

export const matchesFollowFilters = law({
  name: 'matches-follow-filters',
  statement:
    'An event is matched to exactly the subscribers whose filters in force let it through, live and in a replay.',
  watch,
})
