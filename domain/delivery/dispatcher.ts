import { windowStartMs } from '../bus/retention.js'
import type { DeliveryType } from '../publishing/bus-event.js'
import { witnessedMs } from '../server/timeline.js'
import type { Subscriber } from '../subscriber/state.js'
import type { Pinned } from '../transform/rendering.js'
import type { AttemptResult } from './attempt.js'
import type { DeliveryEvent, Ending } from './events.js'
import { Outcomes } from './outcomes.js'
import { isMatchingHistory, runningMs, type Progress } from './progress.js'
import { afterFailure, giveUp, limitReached } from './retry.js'
import { changeDueMs, type Backlog, type Delivery, type DeliveryView } from './view.js'
import { Window } from './window.js'

/** If the ledger stalls, delivery stops rather than piling up outcomes. */
const UNRECORDED_MAX = 4096
const SWEEP_SIZE = 2048
/** What expires while it waits is recorded in batches, this far apart. */
export const SWEEP_INTERVAL_MS = 60_000

/** One try at one delivery. */
export interface Attempt {
  readonly subscriber: Subscriber
  /** Of the subscriber. */
  readonly revision: number
  readonly pinned: Pinned
  readonly delivery: Delivery
  readonly deliveryType: DeliveryType
  /** From 1. */
  readonly number: number
  readonly startedMs: number
  /** The subscriber's running time when the delivery's age was zero. */
  readonly bornMs: number
}

export interface Finished {
  readonly result: AttemptResult
  /** The body, if an expression made it. */
  readonly madeBody?: Uint8Array
  /** In [0, 1). */
  readonly jitter: number
}

/** Decides, for one subscriber, which delivery is tried next and how each ends. */
export class Dispatcher {
  inFlight = 0
  /** In flight, but not yet sent. */
  preparing = 0
  readonly busId: string
  readonly targetArn: string
  readonly subscriberId: string
  readonly #backlog: Backlog
  readonly #window: Window
  #subscriber: Subscriber
  #superseded: { version: number; pinned: Pinned } | undefined
  #outcomes: Outcomes | undefined
  #sweepAtMs = 0
  #throttledSinceMs: number | undefined
  #backlogTriedMs = 0

  constructor(
    subscriber: Subscriber,
    private readonly view: DeliveryView,
    private readonly propagationDelayMs: number,
  ) {
    this.#subscriber = subscriber
    this.subscriberId = subscriber.id
    this.busId = subscriber.busId
    this.targetArn = subscriber.targetArn
    this.#backlog = view.backlogOf(subscriber.id)
    this.#window = new Window(this.#backlog)
  }

  observe(event: DeliveryEvent): void {
    switch (event.type) {
      case 'SubscriberRevisionApplied':
        this.#subscriber = this.view.inForce(this.subscriberId) ?? this.#subscriber
        return this.reconsider()
      case 'HistoryMatched':
      case 'DeliveriesRedriven':
        return this.reconsider()
      case 'BusEventsMatched':
        return this.#window.expectReady()
      case 'DeliveryAttemptsFailed':
        for (const { sequence, retryAtMs } of event.attempts) {
          this.#window.release(sequence)
          this.#window.expectRetry(retryAtMs ?? Infinity)
        }
        return
      case 'DeliveryAttemptsSucceeded':
        return this.#ended(event.attempts.map(({ sequence }) => sequence))
      case 'DeliveriesEnded':
        return this.#ended(event.sequences)
    }
  }

  #ended(sequences: readonly number[]): void {
    for (const sequence of sequences) this.#window.release(sequence)
    if (this.#subscriber.ordering === 'FIFO') this.#window.expectReady()
  }

  /** Drops what was worked out from the old configuration. */
  reconsider(): void {
    this.#window.forget()
    this.#sweepAtMs = 0
  }

  /** False from the moment a change is due until it is in force, so that nothing is sent after a stop returns. */
  maySend(nowMs: number): boolean {
    const changeIsDue = this.view
      .changesOf(this.subscriberId)
      .some((change) => changeDueMs(change, this.propagationDelayMs) <= nowMs)
    return !changeIsDue && this.#progress.state === 'running'
  }

  /** Ends the oldest deliveries, wherever they wait, if they can no longer be sent. */
  sweep(nowMs: number): void {
    if (nowMs < this.#sweepAtMs || this.#window.takenCount >= UNRECORDED_MAX) return
    const [oldest] = this.#backlog.oldest(1)
    if (!oldest || !this.#doomOf(oldest, nowMs)) {
      const leftMs =
        this.view.retentionOf(this.busId).periodMs - this.#witnessedSince(oldest?.ingestedMs ?? nowMs, nowMs)
      this.#sweepAtMs = nowMs + (Math.floor(leftMs / SWEEP_INTERVAL_MS) + 1) * SWEEP_INTERVAL_MS
      return
    }
    // Each recorded outcome brings another sweep, until one finds nothing.
    const doomed = this.#backlog
      .oldest(this.#window.takenCount + SWEEP_SIZE)
      .filter((each) => this.#doomOf(each, nowMs))
    for (const delivery of this.#window.takeOutOfTurn(doomed)) {
      const ending = this.#doomOf(delivery, nowMs)
      if (ending) this.#pending.end(delivery.sequence, ending)
    }
  }

  /** The delivery to try next, if there is room for one. Those found unfit on the way are ended. */
  peek(inFlightMax: number, nowMs: number): Delivery | undefined {
    while (this.inFlight < inFlightMax && this.#window.takenCount < UNRECORDED_MAX && this.maySend(nowMs)) {
      const progress = this.#progress
      // Live bus events wait until it is known what history comes before them.
      const delivery = this.#window.peek(isMatchingHistory(progress) ? progress.liveFromSequence : Infinity, nowMs)
      if (!delivery) break
      const ending = this.#doomOf(delivery, nowMs) ?? this.#exhaustionOf(delivery, nowMs)
      if (!ending) return delivery
      this.#window.take(delivery)
      this.#pending.end(delivery.sequence, ending)
    }
    if (this.#window.takenCount < UNRECORDED_MAX) this.#throttledSinceMs = undefined
    return undefined
  }

  /** Notes that only the target's rate limit keeps the next delivery waiting. */
  throttle(nowMs: number): void {
    this.#throttledSinceMs ??= nowMs
  }

  /** Starts an attempt at what `peek` last gave. */
  start(delivery: Delivery, nowMs: number): Attempt {
    const progress = this.#progress
    const bornMs = this.#runningMs(nowMs) - this.#ageMs(delivery, nowMs)
    if (!delivery.retry && this.#isBacklog(delivery)) this.#backlogTriedMs = nowMs
    this.#window.take(delivery)
    this.inFlight++
    this.preparing++
    return {
      subscriber: this.#subscriber,
      revision: progress.revision,
      pinned: this.#pinnedBy(delivery.filterVersion),
      delivery,
      deliveryType: delivery.redrive || delivery.sequence < progress.liveFromSequence ? 'REPLAY' : 'LIVE',
      number: (delivery.retry?.attemptsMade ?? 0) + 1,
      startedMs: nowMs,
      bornMs,
    }
  }

  /** Whether an attempt that has been prepared may still go out. */
  stillWants(attempt: Attempt, nowMs: number): boolean {
    return this.maySend(nowMs) && !this.#doomOf(attempt.delivery, nowMs)
  }

  /** Takes back an attempt as though it had never started. */
  withdraw({ delivery }: Attempt): void {
    this.inFlight--
    this.#window.release(delivery.sequence)
    this.#window.forget()
  }

  finish(attempt: Attempt, { result, madeBody, jitter }: Finished, nowMs: number): void {
    this.inFlight--
    const { delivery, number, revision, startedMs } = attempt
    const made = { sequence: delivery.sequence, number, revision, startedMs, durationMs: nowMs - startedMs }
    const { failure } = result
    if (!failure) return this.#pending.succeeded.add(made, result, madeBody)

    const ageMs = this.#runningMs(nowMs) - attempt.bornMs
    const next =
      this.#doomOf(delivery, nowMs) ?? afterFailure(this.#subscriber, { failure, attemptsMade: number, ageMs, jitter })
    const retryAtMs = typeof next === 'number' ? nowMs + next : undefined
    this.#pending.failed.add(
      { ...made, code: failure.code, message: failure.message, ageMs, retryAtMs },
      result,
      madeBody,
    )
    if (typeof next !== 'number') this.#pending.end(delivery.sequence, next)
  }

  get hasOutcomes(): boolean {
    return this.#outcomes !== undefined
  }

  takeOutcomes(): DeliveryEvent[] {
    const events = this.#outcomes?.toEvents() ?? []
    this.#outcomes = undefined
    return events
  }

  /** When the passing of time alone next gives it something to do. */
  wakeAtMs(nowMs: number): number {
    const { open, state } = this.#progress
    const times = open === 0 ? [] : [this.#sweepAtMs, state === 'running' ? this.#window.retryAtMs : Infinity]
    return Math.min(...times.filter((timeMs) => timeMs > nowMs))
  }

  #doomOf({ sequence, ingestedMs, redrive }: Delivery, nowMs: number): Ending | undefined {
    const { state, skipsBeforeSequence, skipsBeforeRevision } = this.#progress
    if (state === 'withdrawn') return { end: 'abandoned' }
    if (redrive ? redrive.revision < skipsBeforeRevision : sequence < skipsBeforeSequence) return { end: 'skipped' }
    return ingestedMs < this.#windowStartMs(nowMs) ? { end: 'expired' } : undefined
  }

  /** The policy may have changed since a retry was planned. Only the rate limit can cost a first attempt. */
  #exhaustionOf(delivery: Delivery, nowMs: number): Ending | undefined {
    const { retry } = delivery
    const throttledMs = this.#witnessedSince(this.#throttledSinceMs ?? nowMs, nowMs)
    const ageMs = this.#ageMs(delivery, nowMs)
    const exhausted = limitReached(
      this.#subscriber,
      retry?.attemptsMade ?? 0,
      retry ? ageMs : Math.min(ageMs, throttledMs),
    )
    return exhausted && giveUp(this.#subscriber, retry?.lastCode ?? 'THROTTLING', exhausted)
  }

  /** A backlog or a replay ages only from its first attempt, and waiting behind one ages nothing. */
  #ageMs(delivery: Delivery, nowMs: number): number {
    const { ingestedMs, releasedMs = 0, retry } = delivery
    if (retry) return this.#runningMs(nowMs) - retry.bornMs
    if (this.#isBacklog(delivery)) return 0
    return this.#witnessedSince(Math.max(ingestedMs, releasedMs, this.#backlogTriedMs), nowMs)
  }

  #isBacklog({ sequence, redrive }: Delivery): boolean {
    return redrive !== undefined || sequence < this.#progress.backlogBeforeSequence
  }

  #pinnedBy(version: number): Pinned {
    // A redrive may name a version that has yet to propagate.
    if (version >= this.#subscriber.filterVersion) return this.#subscriber
    if (this.#superseded?.version !== version)
      this.#superseded = { version, pinned: this.view.pinnedBy(this.subscriberId, version) }
    return this.#superseded.pinned
  }

  #witnessedSince(thenMs: number, nowMs: number): number {
    const timeline = this.view.timeline()
    return witnessedMs(timeline, nowMs) - witnessedMs(timeline, thenMs)
  }

  #runningMs(nowMs: number): number {
    return runningMs(this.#progress, this.view.timeline(), nowMs)
  }

  #windowStartMs(nowMs: number): number {
    return windowStartMs(this.view.retentionOf(this.busId), this.view.timeline(), nowMs)
  }

  get #progress(): Progress {
    return this.view.progressOf(this.subscriberId)
  }

  get #pending(): Outcomes {
    return (this.#outcomes ??= new Outcomes(this.subscriberId))
  }
}
