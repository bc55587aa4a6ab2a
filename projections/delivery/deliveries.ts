import { isDeliveryEvent } from '../../domain/catalogue.js'
import { sequencesIn, type DeliveryEvent } from '../../domain/delivery/events.js'
import {
  evolveProgress,
  isMatchingReplay,
  runningMs,
  type SubscriptionProgress,
} from '../../domain/delivery/progress.js'
import type { PendingRevision, Delivery } from '../../domain/delivery/view.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Downtimes } from '../../domain/server/downtimes.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { evolveRevisions, type Subscription, type SubscriptionSource } from '../../domain/delivery/subscription.js'
import { createBacklog } from './backlog.js'
import type { RedrivableDeliveries } from './redrivable.js'
import { createDeadLetters } from './dead-letters.js'
import { createArchivingTable } from '../tables/archiving-table.js'
import type { Erasures } from './erasures.js'
import { createRetries } from './retries.js'
import { deleteOldest, digits, valuesOf, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

const NO_CHANGES: readonly PendingRevision[] = []
const PAGE_MAX = 2048

/** A range of sequence numbers. */
export interface Sequences {
  readonly from: number
  readonly below: number
}

/**
 * Tracks each subscription's applied revision, and what is still to be sent. This is the state that the process manager
 * reads. `onSettled` is called, perhaps more than once, for each withdrawn subscription that has nothing left open.
 */
export const createDeliveries = (
  tables: Tables,
  redrivableDeliveries: RedrivableDeliveries,
  erasures: Erasures,
  timeline: () => Downtimes,
  onSettled: (busId: string, subscriberId: string) => void,
) => {
  const changes = tables.resident<string, readonly PendingRevision[]>('subscriber-changes')
  const inForce = tables.resident<string, Subscription>('subscribers-in-force')
  const progress = createArchivingTable<SubscriptionProgress>(tables, 'progress')
  const retries = createRetries(tables)
  const matchedBefore = tables.resident<string, number>('matched-before')
  /** The bus of each subscription whose replay has not finished. */
  const replays = tables.resident<string, string>('replays')
  /** By filter version, the settings that each superseded version ended with. */
  const pins = (subscriberId: string) => tables.paged<number, Subscription>(`pins/${subscriberId}`)
  /** The target of every subscription there has been. Its last requests count against a rate limit after it has gone. */
  const targetArns = tables.paged<string, string>('target-arns')

  const backlogs = new Map<string, ReturnType<typeof createBacklog>>()
  const backlogOf = (subscriberId: string) => {
    let backlog = backlogs.get(subscriberId)
    if (backlog) return backlog
    backlog = createBacklog(tables, subscriberId)
    if (inForce.get(subscriberId)) backlogs.set(subscriberId, backlog)
    return backlog
  }

  const deadLettersOf = (subscriberId: string) => createDeadLetters(tables, subscriberId)

  const pendingRevisionsOf = (subscriberId: string) => changes.get(subscriberId) ?? NO_CHANGES

  const progressOf = (subscriberId: string): SubscriptionProgress => {
    const found = progress.get(subscriberId)
    if (!found) throw new Error(`No revision of subscriber ${subscriberId} has applied`)
    return found
  }

  /** Applies the pending revisions that the deliveries stream has recorded as applied. */
  const applyRevisions = (subscriberId: string): void => {
    const applied = progress.get(subscriberId)?.revision ?? -1
    for (const { subscription, revision } of pendingRevisionsOf(subscriberId)) {
      if (revision > applied) break
      const old = inForce.get(subscriberId)
      if (old && old.filterVersion !== subscription.filterVersion)
        pins(subscriberId).set(old.filterVersion, { ...old, filters: [] })
      inForce.set(subscriberId, subscription)
    }
    const waiting = pendingRevisionsOf(subscriberId).filter(({ revision }) => revision > applied)
    if (waiting.length > 0) changes.set(subscriberId, waiting)
    else changes.delete(subscriberId)
  }

  /** Forgets what a finished replay or a withdrawn subscription no longer needs. */
  const forgetFinished = (busId: string, subscriberId: string): void => {
    const now = progress.get(subscriberId)
    if (!now) return
    if (now.openReplays === 0 && !isMatchingReplay(now)) replays.delete(subscriberId)
    if (now.state !== 'withdrawn' || now.open > 0 || deadLettersOf(subscriberId).oldest()) return
    inForce.delete(subscriberId)
    deleteOldest(pins(subscriberId), {})
    backlogs.delete(subscriberId)
    progress.archive(subscriberId)
    onSettled(busId, subscriberId)
  }

  /** Yields the subscription's open deliveries of the bus events in a range, oldest first. */
  function* openWithin(subscriberId: string, { from, below }: Sequences): Generator<Delivery, void> {
    if (!progress.get(subscriberId)?.open) return
    for (let limit = 1; ; limit = Math.min(8 * limit, PAGE_MAX)) {
      const page = backlogOf(subscriberId).oldest(limit, from)
      yield* page.filter(({ sequence }) => sequence < below)
      from = (page[limit - 1]?.sequence ?? below) + 1
      if (from >= below) return
    }
  }

  const apply = ({ event, stream, revision, timeMs }: RecordedEvent<DeliveryEvent>): void => {
    evolveProgress(progress, event, timeline(), timeMs)
    switch (event.type) {
      case 'BusEventsMatched':
        for (const match of event.matches) backlogOf(match.subscriberId).open(match, false)
        return matchedBefore.set(idOf(stream), event.beforeSequence)
      case 'SubscriberRevisionApplied':
        applyRevisions(event.subscriberId)
        break
      case 'HistoryMatched':
        for (const match of event.matches) backlogOf(event.subscriberId).open(match, true)
        break
      case 'DeliveriesRedriven': {
        const now = progressOf(event.subscriberId)
        const nextSequence = isMatchingReplay(now) ? now.replayedBeforeSequence : (matchedBefore.get(idOf(stream)) ?? 0)
        const place = `${digits(Math.max(0, nextSequence - 1))}+${digits(revision)}+`
        const redrive = { atMs: timeMs, revision: event.revision, place }
        for (const match of event.matches) backlogOf(event.subscriberId).open(match, isMatchingReplay(now), redrive)
        redrivableDeliveries.remove(event.inheritedFrom ?? event.subscriberId, sequencesIn(event))
        break
      }
      case 'DeliveryAttemptsSucceeded': {
        const backlog = backlogOf(event.subscriberId)
        for (const { sequence } of event.attempts) {
          const delivery = backlog.end(sequence, timeMs)
          if (delivery) retries.remove(event.subscriberId, delivery)
        }
        break
      }
      case 'DeliveryAttemptsFailed':
        for (const attempt of event.attempts) {
          const ranMs = runningMs(progressOf(event.subscriberId), timeline(), attempt.startedMs + attempt.durationMs)
          const backlog = backlogOf(event.subscriberId)
          const isRetried = attempt.retryAtMs !== undefined && attempt.splitInto === undefined
          const found = isRetried && backlog.find(attempt.sequence)
          if (found) retries.noteFailure(event.subscriberId, found.delivery, attempt.code)
          backlog.postpone(attempt, ranMs)
        }
        break
      case 'DeliveriesEnded':
        for (const sequence of event.sequences) {
          const delivery = backlogOf(event.subscriberId).end(sequence, timeMs)
          if (delivery) retries.remove(event.subscriberId, delivery)
          redrivableDeliveries.note(idOf(stream), sequence, delivery, event, timeMs)
        }
        deadLettersOf(event.subscriberId).open(event, revision, timeMs)
        break
      case 'DeadLetterWritesTried':
        for (const write of event.writes) deadLettersOf(event.subscriberId).note(write)
        break
    }
    forgetFinished(idOf(stream), event.subscriberId)
  }

  /** Keeps the list of erased deliveries up to date. A match may have been decided just before the erasure. */
  const followErased = ({ event, stream, timeMs }: RecordedEvent<DeliveryEvent>): void => {
    const isErased = (sequence: number) => erasures.isErased(idOf(stream), sequence)
    if ('matches' in event)
      for (const { subscriberId, sequences } of event.matches)
        for (const sequence of sequences.filter(isErased)) backlogOf(subscriberId).erase(sequence, timeMs)
    else if (event.type === 'DeliveriesEnded' || event.type === 'DeliveryAttemptsSucceeded')
      for (const sequence of sequencesIn(event).filter(isErased)) backlogOf(event.subscriberId).forgetErased(sequence)
  }

  return projection({
    name: 'deliveries',

    on: {
      deliveries(recorded) {
        if (!isDeliveryEvent(recorded)) return
        apply(recorded)
        if (erasures.hasAny(idOf(recorded.stream))) followErased(recorded)
      },

      erasures({ event, stream, timeMs }) {
        if (event.type === 'ErasureFinished') return
        const sequences = new Set(event.sequences)
        for (const { id } of valuesOf(inForce).filter(({ busId }) => busId === idOf(stream))) {
          if (event.type === 'SharedAnswersErased' && event.subscriberId !== id) continue
          deadLettersOf(id).eraseAnswers(sequences)
          for (const sequence of progress.get(id)?.open ? sequences : [])
            if (event.type === 'BusEventsErased') backlogOf(id).erase(sequence, timeMs)
            else backlogOf(id).eraseAnswer(sequence)
        }
      },
    },

    startFrom({ stream, carried }) {
      if (!carried) return
      if (carried.matchedBeforeSequence > 0) matchedBefore.set(idOf(stream), carried.matchedBeforeSequence)
      for (const [subscriberId, snapshot] of carried.progress) progress.set(subscriberId, snapshot)
    },

    /** Notes a domain event of an aggregate that has subscriptions. `state` is the aggregate after that event. */
    noteChange<State, Event>(
      source: SubscriptionSource<State, Event>,
      recorded: RecordedEvent<Event>,
      state: State,
      nextSequenceOf: (busId: string) => number,
    ): void {
      for (const revision of evolveRevisions(source, (id) => pendingRevisionsOf(id).at(-1), recorded, state)) {
        const { id, busId, replay, targetArn } = revision.subscription
        const earlier = pendingRevisionsOf(id).filter(({ isWhole }) => isWhole)
        changes.set(id, [...earlier, { ...revision, atSequence: nextSequenceOf(busId) }])
        if (revision.creates) targetArns.set(id, targetArn)
        if (revision.creates && replay) replays.set(id, busId)
        if (!revision.isWhole) continue
        // In a rebuild, the snapshot of a truncated deliveries stream may already say that it applied.
        applyRevisions(id)
        forgetFinished(busId, id)
      }
    },

    backlogOf,
    deadLettersOf,
    pendingRevisionsOf,
    progressOf,
    /** Returns `undefined` until the subscription's creation has applied. */
    progressIfAny: (subscriberId: string) => progress.get(subscriberId),
    retryCountsOf: retries.countsOf,
    oldestRetriedOf: retries.oldestOf,
    appliedSubscription: (subscriberId: string) => inForce.get(subscriberId),
    matchedBeforeSequence: (busId: string) => matchedBefore.get(busId) ?? 0,
    subscriberIds: () => [...new Set([...inForce.scan(), ...changes.scan()].map(([id]) => id))],
    busIdOf: (subscriberId: string) =>
      (inForce.get(subscriberId) ?? pendingRevisionsOf(subscriberId)[0]?.subscription)?.busId,
    targetArnOf: (subscriberId: string) => targetArns.get(subscriberId),
    isReplaying: (subscriberId: string) => replays.get(subscriberId) !== undefined,
    replayCount: (busId: string) => valuesOf(replays).filter((each) => each === busId).length,

    pinnedBy(subscriberId: string, filterVersion: number): Subscription {
      const pinned = pins(subscriberId).get(filterVersion)
      if (!pinned) throw new Error(`Subscriber ${subscriberId} has no superseded filter version ${filterVersion}`)
      return pinned
    },

    openWithin,

    /**
     * Returns the first bus event in the range that matching, a pending dead letter or an open delivery still needs, or
     * else the range's end. It ignores deliveries that `canUseCopy`.
     */
    neededFromSequence(busId: string, range: Sequences, canUseCopy = (_: Delivery): boolean => false): number {
      let first = Math.min(range.below, matchedBefore.get(busId) ?? 0)
      for (const { id } of valuesOf(inForce).filter((subscription) => subscription.busId === busId)) {
        first = Math.min(first, deadLettersOf(id).firstSequenceFrom(range.from))
        for (const delivery of openWithin(id, { ...range, below: first })) {
          if (canUseCopy(delivery)) continue
          first = delivery.sequence
          break
        }
      }
      return first
    },
  })
}

export type Deliveries = ReturnType<typeof createDeliveries>
