import { matchesFilters, type CompiledFilter } from '../pattern/filter.js'
import { FilterIndex } from '../pattern/indexing/filter-index.js'
import { groupOf, subjectOf, type PublishedRecord, type BusEvent } from '../publishing/bus-event.js'
import { sequenceAt } from '../publishing/sequence.js'
import { compiledFiltersOf } from '../aggregates/subscriber/filters.js'
import type { Subscriber } from '../aggregates/subscriber/state.js'
import type { DeliveryEvent, Match, SubscriberRevisionApplied } from './events.js'
import { changeDueMs, isWithdrawn, type PendingRevision } from './view.js'

/** A wide fan-out is matched a little at a time, so that no one record is huge. */
const MATCHES_PER_STEP = 20_000

interface Listener {
  readonly subscriber: Subscriber
  readonly revision: number
  readonly filters: readonly CompiledFilter[]
}

const LARGE_BYTES = 16 * 1024

export const bytesMaxOf = (busEvents: readonly BusEvent[]): number | undefined => {
  let bytesMax = 0
  for (const { payload } of busEvents) bytesMax = Math.max(bytesMax, payload.length)
  return bytesMax > LARGE_BYTES ? bytesMax : undefined
}

const matchOf = (
  { id, filterVersion, ordering }: Subscriber,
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

const isPastEnd = ({ replay }: Subscriber, { ingestedMs }: PublishedRecord): boolean =>
  ingestedMs > (replay?.endMs ?? Infinity)

const stateOf = (subscriber: Subscriber): SubscriberRevisionApplied['state'] => {
  if (isWithdrawn(subscriber)) return 'withdrawn'
  return subscriber.state === 'RUNNING' && !subscriber.provisioning ? 'running' : 'stopped'
}

const appliedAt = (fromSequence: number, change: PendingRevision): SubscriberRevisionApplied => {
  const { subscriber, revision } = change
  return {
    type: 'SubscriberRevisionApplied',
    subscriberId: subscriber.id,
    revision,
    fromSequence,
    state: stateOf(subscriber),
    replays: change.creates && subscriber.replay ? true : undefined,
    provisioning: subscriber.provisioning ? true : undefined,
    skipsBeforeSequence: change.resumesAtLatest ? change.atSequence : undefined,
  }
}

/** Matches one bus's events, each against the filters in force at its place in the ledger. */
export class Matcher {
  readonly #listeners = new Map<string, Listener>()
  readonly #index = new FilterIndex<string>()
  /** The listeners whose end no bus event has passed since they were adopted. */
  readonly #ending = new Set<string>()
  #changes: PendingRevision[] = []

  constructor(
    public matchedBeforeSequence: number,
    private readonly propagationDelayMs: number,
  ) {}

  /** Puts a revision of a subscriber in force. */
  adopt(subscriber: Subscriber, revision: number): void {
    if (isWithdrawn(subscriber) || subscriber.provisioning) {
      this.#listeners.delete(subscriber.id)
      this.#ending.delete(subscriber.id)
      return this.#index.delete(subscriber.id)
    }
    const known = this.#listeners.get(subscriber.id)
    const unchanged = known?.subscriber.filterVersion === subscriber.filterVersion
    const filters = unchanged ? known.filters : compiledFiltersOf(subscriber)
    this.#listeners.set(subscriber.id, { subscriber, revision, filters })
    if (!unchanged) this.#index.set(subscriber.id, filters)
    if (subscriber.replay?.endMs !== undefined) this.#ending.add(subscriber.id)
  }

  /** Each subscriber's changes must come in order. */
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
      this.adopt(change.subscriber, change.revision)
      if (isWithdrawn(change.subscriber)) withdrawn.add(change.subscriber.id)
      events.push(appliedAt(this.matchedBeforeSequence, change))
      return false
    })
    // A delete or revoke overtakes the updates before it, which must not bring the subscriber back.
    this.#changes = waiting.filter(({ subscriber }) => isWithdrawn(subscriber) || !withdrawn.has(subscriber.id))
    return events
  }

  /** Matches the stream's next records, or as many as make one step. */
  match(batches: readonly PublishedRecord[]): DeliveryEvent[] {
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
    for (const batch of batches) {
      const applied = this.applyChanges(batch.ingestedMs)
      const ended = this.#endedBy(batch)
      if (applied.length > 0 || ended) report()
      for (const event of applied) events.push(event)
      pastEndOf ??= ended
      for (const [subscriberId, busEvents] of this.#audience(batch)) {
        const subscriber = this.#listeners.get(subscriberId)?.subscriber
        if (!subscriber || isPastEnd(subscriber, batch)) continue
        matches.push(matchOf(subscriber, batch.ingestedMs, busEvents))
        count += busEvents.length
      }
      evaluated += batch.busEvents.length
      this.matchedBeforeSequence = sequenceAt(batch.revision + 1)
      if (count >= MATCHES_PER_STEP) break
    }
    report()
    return events
  }

  #endedBy(batch: PublishedRecord): string[] | undefined {
    let ended: string[] | undefined
    for (const id of this.#ending)
      if (isPastEnd(this.#listeners.get(id)!.subscriber, batch) && this.#ending.delete(id)) (ended ??= []).push(id)
    return ended
  }

  #audience({ busEvents, documents }: PublishedRecord): Map<string, BusEvent[]> {
    const audience = new Map<string, BusEvent[]>()
    busEvents.forEach((busEvent, index) => {
      for (const subscriberId of this.#index.matching(subjectOf(busEvent, 'LIVE', documents?.[index]))) {
        const matched = audience.get(subscriberId)
        if (matched) matched.push(busEvent)
        else audience.set(subscriberId, [busEvent])
      }
    })
    return audience
  }

  /**
   * Matches the next records of a subscriber's history, which ends before `untilSequence`, against its filters of
   * today. No records means that there are no more.
   */
  matchHistory(subscriberId: string, batches: readonly PublishedRecord[], untilSequence: number): DeliveryEvent[] {
    const listener = this.#listeners.get(subscriberId)
    if (!listener) return []
    const { subscriber, revision, filters } = listener
    let evaluated = 0
    const matches = batches.flatMap((batch) => {
      if (isPastEnd(subscriber, batch)) return []
      evaluated += batch.busEvents.length
      const matched = batch.busEvents.filter((busEvent) => matchesFilters(filters, subjectOf(busEvent, 'REPLAY')))
      return matched.length > 0 ? [matchOf(subscriber, batch.ingestedMs, matched)] : []
    })
    const last = batches.at(-1)
    const beforeSequence = last && !isPastEnd(subscriber, last) ? sequenceAt(last.revision + 1) : untilSequence
    return [{ type: 'HistoryMatched', subscriberId, revision, beforeSequence, matches, evaluated }]
  }
}
