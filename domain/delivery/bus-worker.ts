import { windowStartMs } from '../publishing/retention.js'
import type { PublishedRecord } from '../publishing/bus-event.js'
import type { PendingEvents } from './dispatcher/pending-events.js'
import type { Effect, ReadBusEvents } from './effects.js'
import type { DeliveryEvent } from './events.js'
import { Matcher } from './matcher.js'
import { isMatchingReplay } from './progress.js'
import type { DeliveryView } from './view.js'

/**
 * The part of the process manager that serves one bus. It feeds the matcher, and appends to the deliveries stream. One
 * append is under way at a time, and whatever is decided meanwhile shares the next.
 */
export class BusWorker {
  readonly matcher: Matcher
  /** The bus events before this one were published before this node took the bus. */
  readonly takenAtSequence: number
  /** The subscriptions that may have a replay to match, in round-robin order. */
  readonly replaying = new Set<string>()
  /** The outcomes that dispatchers have for the next append. */
  readonly pendingEvents = new Set<PendingEvents>()
  #decided: DeliveryEvent[] = []
  #isAppending = false
  #isReadingLive = false
  /** An append waits for one read at most, so that a stream of publishing cannot put it off. */
  #hasWaitedForRead = false
  /** A replay's read is not over until its matches are recorded, because the next starts from the recorded position. */
  #replayRead: 'idle' | 'reading' | 'recording' = 'idle'

  constructor(
    readonly busId: string,
    private readonly view: DeliveryView,
    propagationDelayMs: number,
  ) {
    this.takenAtSequence = view.publishedBeforeSequence(busId)
    this.matcher = new Matcher(view.matchedBeforeSequence(busId), propagationDelayMs)
  }

  get isBusy(): boolean {
    return this.#isAppending || this.#isReadingLive || this.#replayRead !== 'idle'
  }

  observe(event: DeliveryEvent, endsAppend: boolean): void {
    if (event.type === 'HistoryMatched') this.#replayRead = 'idle'
    if (event.type === 'SubscriberRevisionApplied' || event.type === 'HistoryMatched')
      this.replaying.add(event.subscriberId)
    // A redrive is the one thing in the stream that somebody else appends.
    if (endsAppend && event.type !== 'DeliveriesRedriven') this.#isAppending = false
  }

  busEventsRead({ replay, beforeSequence }: ReadBusEvents, records: readonly PublishedRecord[]): void {
    const events = replay
      ? this.matcher.matchReplay(replay.subscriberId, records, beforeSequence)
      : this.matcher.match(records)
    this.#decided = this.#decided.concat(events)
    if (replay) this.#replayRead = events.length > 0 ? 'recording' : 'idle'
    else this.#isReadingLive = false
  }

  /** Asks for what has been decided to be recorded, unless an append is under way. */
  flush(nowMs: number, mayRead: boolean, effects: Effect[]): void {
    const isCaughtUp = this.matcher.matchedBeforeSequence >= this.view.publishedBeforeSequence(this.busId)
    // While bus events wait, it is their times that say whether a delayed change has propagated.
    this.#decided = this.#decided.concat(this.matcher.applyChanges(isCaughtUp ? nowMs : 0))
    if (this.#isAppending) return
    // What was published during the last append joins this one. Otherwise it would wait out a whole sync for the next.
    this.#hasWaitedForRead = mayRead && !this.#hasWaitedForRead && this.#readLive(effects)
    if (this.#hasWaitedForRead) return
    const events = [...this.pendingEvents].flatMap((each) => each.take()).concat(this.#decided)
    this.pendingEvents.clear()
    this.#decided = []
    this.#isAppending = events.length > 0
    if (this.#isAppending) effects.push({ type: 'record', busId: this.busId, events })
  }

  /** Asks for more bus events, unless matching is ahead of recording. */
  read(nowMs: number, effects: Effect[]): void {
    if (this.#decided.length > 0) return
    const { busId, view } = this
    this.#readLive(effects)
    for (const subscriberId of this.replaying) {
      if (this.#replayRead !== 'idle') return
      this.replaying.delete(subscriberId)
      const progress = view.progressOf(subscriberId)
      if (progress.state !== 'running' || !isMatchingReplay(progress)) continue
      const retainedMs = windowStartMs(view.retentionOf(busId), view.timeline(), nowMs)
      const notBeforeMs = Math.max(retainedMs, view.appliedSubscription(subscriberId)?.replay?.startMs ?? 0)
      this.#replayRead = 'reading'
      effects.push({
        type: 'read',
        busId,
        fromSequence: progress.replayedBeforeSequence,
        beforeSequence: progress.liveFromSequence,
        replay: { subscriberId, notBeforeMs },
      })
    }
  }

  /** Asks for new bus events. Returns false if there are none, or if a read is under way. */
  #readLive(effects: Effect[]): boolean {
    const fromSequence = this.matcher.matchedBeforeSequence
    const beforeSequence = this.view.publishedBeforeSequence(this.busId)
    if (this.#isReadingLive || fromSequence >= beforeSequence) return false
    effects.push({ type: 'read', busId: this.busId, fromSequence, beforeSequence })
    return (this.#isReadingLive = true)
  }
}
