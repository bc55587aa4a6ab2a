import type { CompiledFilter } from '../pattern/filter.js'
import { FilterIndex } from '../pattern/indexing/filter-index.js'
import { groupOf, subjectOf, type PublishedRecord, type BusEvent } from '../publishing/bus-event.js'
import { sequenceAt } from '../publishing/sequence.js'
import type { JsonDocument } from '../support/json/document.js'
import type { DeliveryEvent, Match, SubscriberRevisionApplied } from './events.js'
import { compiledFiltersOf, isAddressedTo, matchesSubscription, type Subscription } from './subscription.js'
import { changeDueMs, type PendingRevision } from './view.js'
import { isErased } from '../event-sourcing/erased.js'

/** A wide fan-out is matched a little at a time, so that no one record is huge. */
const MATCHES_PER_STEP = 20_000

interface ActiveSubscription {
  readonly subscription: Subscription
  readonly revision: number
  readonly filters: readonly CompiledFilter[]
}

const LARGE_BYTES = 16 * 1024

/** Returns the size of the largest bus event, or `undefined` if all are small. */
export const bytesMaxOf = (busEvents: readonly BusEvent[]): number | undefined => {
  let bytesMax = 0
  for (const { payload } of busEvents) bytesMax = Math.max(bytesMax, payload.length)
  return bytesMax > LARGE_BYTES ? bytesMax : undefined
}

const matchOf = (
  { id, filterVersion, ordering }: Subscription,
  ingestedMs: number,
  busEvents: readonly BusEvent[],
): Match => ({
  subscriberId: id,
  filterVersion,
  ingestedMs,
  sequences: busEvents.map(({ sequence }) => sequence),
  groups: ordering === 'FIFO' ? busEvents.map(groupOf) : undefined,
  bytesMax: bytesMaxOf(busEvents),
})

const isPastEnd = ({ replay }: Subscription, { ingestedMs }: PublishedRecord): boolean =>
  ingestedMs > (replay?.endMs ?? Infinity)

const isWithdrawn = ({ state }: Subscription): boolean => state === 'withdrawn'

const appliedAt = (fromSequence: number, change: PendingRevision): SubscriberRevisionApplied => {
  const { subscription, revision } = change
  return {
    type: 'SubscriberRevisionApplied',
    subscriberId: subscription.id,
    revision,
    fromSequence,
    state: subscription.state,
    drains: subscription.drains,
    replays: change.creates && subscription.replay ? true : undefined,
    provisioning: subscription.isMatching ? undefined : true,
    skipsBeforeSequence: change.resumesAtLatest ? change.atSequence : undefined,
  }
}

/** Matches one bus's events, each against the filters that applied at its place in the ledger. */
export class Matcher {
  readonly #active = new Map<string, ActiveSubscription>()
  readonly #index = new FilterIndex<string>()
  /** The subscriptions whose replay has an end that no bus event has passed since they were adopted. */
  readonly #withEnd = new Set<string>()
  #changes: PendingRevision[] = []

  constructor(
    public matchedBeforeSequence: number,
    private readonly propagationDelayMs: number,
  ) {}

  /** Matches by this revision of a subscription from now on. */
  adopt(subscription: Subscription, revision: number): void {
    if (isWithdrawn(subscription) || !subscription.isMatching) {
      this.#active.delete(subscription.id)
      this.#withEnd.delete(subscription.id)
      return this.#index.delete(subscription.id)
    }
    const known = this.#active.get(subscription.id)
    const unchanged = known?.subscription.filterVersion === subscription.filterVersion
    const filters = unchanged ? known.filters : compiledFiltersOf(subscription)
    this.#active.set(subscription.id, { subscription, revision, filters })
    if (subscription.isScheduleOnly) this.#index.delete(subscription.id)
    else if (!unchanged) this.#index.set(subscription.id, filters)
    if (subscription.replay?.endMs !== undefined) this.#withEnd.add(subscription.id)
  }

  /** Queues a revision to be applied when it is due. Each subscription's revisions must come in order. */
  expect(change: PendingRevision): void {
    this.#changes.push(change)
  }

  get nextChangeDueMs(): number {
    return this.#changes.reduce(
      (soonest, change) => Math.min(soonest, changeDueMs(change, this.propagationDelayMs)),
      Infinity,
    )
  }

  /** Applies the changes that precede the next bus event in the ledger and have propagated by `timeMs`. */
  applyChanges(timeMs: number): DeliveryEvent[] {
    if (this.#changes.length === 0) return []
    const events: DeliveryEvent[] = []
    const withdrawn = new Set<string>()
    const waiting = this.#changes.filter((change) => {
      if (change.atSequence > this.matchedBeforeSequence || changeDueMs(change, this.propagationDelayMs) > timeMs)
        return true
      this.adopt(change.subscription, change.revision)
      if (isWithdrawn(change.subscription)) withdrawn.add(change.subscription.id)
      events.push(appliedAt(this.matchedBeforeSequence, change))
      return false
    })
    // A delete or revoke overtakes the updates before it, which must not bring the subscription back.
    this.#changes = waiting.filter(({ subscription }) => isWithdrawn(subscription) || !withdrawn.has(subscription.id))
    return events
  }

  /** Matches the stream's next records, or as many as make one step. */
  match(records: readonly PublishedRecord[]): DeliveryEvent[] {
    const events: DeliveryEvent[] = []
    let matches: Match[] = []
    let evaluated = 0
    let pastEndOf: string[] | undefined
    let reportedBefore = this.matchedBeforeSequence
    const report = (): void => {
      if (reportedBefore === this.matchedBeforeSequence) return
      reportedBefore = this.matchedBeforeSequence
      events.push({ type: 'BusEventsMatched', beforeSequence: reportedBefore, matches, evaluated, pastEndOf })
      evaluated = 0
      pastEndOf = undefined
      matches = []
    }
    let count = 0
    for (const record of records) {
      const applied = this.applyChanges(record.ingestedMs)
      const ended = this.#endedBy(record)
      if (applied.length > 0 || ended) report()
      for (const event of applied) events.push(event)
      pastEndOf ??= ended
      for (const [subscriberId, busEvents] of this.#matchesBySubscription(record)) {
        const subscription = this.#active.get(subscriberId)?.subscription
        if (!subscription || isPastEnd(subscription, record)) continue
        matches.push(matchOf(subscription, record.ingestedMs, busEvents))
        count += busEvents.length
      }
      evaluated += record.busEvents.length
      this.matchedBeforeSequence = sequenceAt(record.revision + 1)
      if (count >= MATCHES_PER_STEP) break
    }
    report()
    return events
  }

  #endedBy(record: PublishedRecord): string[] | undefined {
    let ended: string[] | undefined
    for (const id of this.#withEnd)
      if (isPastEnd(this.#active.get(id)!.subscription, record) && this.#withEnd.delete(id)) (ended ??= []).push(id)
    return ended
  }

  #matchesBySubscription({ busEvents, documents }: PublishedRecord): Map<string, BusEvent[]> {
    const bySubscription = new Map<string, BusEvent[]>()
    busEvents.forEach((busEvent, index) => {
      if (isErased(busEvent.payload)) return
      for (const subscriberId of this.#matching(busEvent, documents?.[index])) {
        const matched = bySubscription.get(subscriberId)
        if (matched) matched.push(busEvent)
        else bySubscription.set(subscriberId, [busEvent])
      }
    })
    return bySubscription
  }

  /** Returns the ids of the subscriptions that take the bus event. It agrees with `matchesSubscription`. */
  #matching(busEvent: BusEvent, document: JsonDocument | undefined): Iterable<string> {
    const { entry } = busEvent
    const ids = entry.scheduled ? this.#active.keys() : this.#index.matching(subjectOf(busEvent, 'LIVE', document))
    return entry.ruleArns ? [...ids].filter((id) => isAddressedTo(this.#active.get(id)!.subscription, entry)) : ids
  }

  /**
   * Matches the next records of a subscription's replay, which ends before `untilSequence`, against its current
   * filters. An empty list of records means that the replay has no more.
   */
  matchReplay(subscriberId: string, records: readonly PublishedRecord[], untilSequence: number): DeliveryEvent[] {
    const active = this.#active.get(subscriberId)
    if (!active) return []
    const { subscription, revision, filters } = active
    let evaluated = 0
    const matches = records.flatMap((record) => {
      if (isPastEnd(subscription, record)) return []
      evaluated += record.busEvents.length
      const matched = record.busEvents.filter(
        (busEvent) =>
          !isErased(busEvent.payload) &&
          matchesSubscription(subscription, filters, busEvent.entry, subjectOf(busEvent, 'REPLAY')),
      )
      return matched.length > 0 ? [matchOf(subscription, record.ingestedMs, matched)] : []
    })
    const last = records.at(-1)
    const beforeSequence = last && !isPastEnd(subscription, last) ? sequenceAt(last.revision + 1) : untilSequence
    return [{ type: 'HistoryMatched', subscriberId, revision, beforeSequence, matches, evaluated }]
  }
}
