import type { DeliveryType } from '../publishing/bus-event.js'
import type { Subscriber } from '../subscriber/state.js'
import type { Pinned } from '../transform/rendering.js'
import type { AttemptResult } from './attempt.js'
import { sequencesIn, type DeliveryEvent, type Ending } from './events.js'
import { bytesOf, Outcomes } from './outcomes.js'
import { isMatchingHistory } from './progress.js'
import { afterFailure } from './retry.js'
import { Standing } from './standing.js'
import type { Backlog, Delivery, DeliveryView } from './view.js'
import { Window } from './window.js'

// If the ledger stalls, delivery stops rather than piling up outcomes.
const UNRECORDED_MAX = 4096
const UNRECORDED_BYTES_MAX = 32 * 2 ** 20

const SWEEP_SIZE = 2048
/** What expires while it waits is recorded in batches, this far apart. */
export const SWEEP_INTERVAL_MS = 60_000
/** The slowest rate has a turn every second, so a longer gap means that something else set the pace. */
const THROTTLE_GAP_MS = 2000

/** One try at one delivery, from when it is picked until its request is ready. */
export interface Draft {
  readonly subscriber: Subscriber
  /** Of the subscriber. */
  readonly revision: number
  readonly pinned: Pinned
  readonly delivery: Delivery
  readonly deliveryType: DeliveryType
}

/** The same once it may go. `Prepared` is whatever the shell made of the draft. */
export interface Attempt<Prepared> {
  readonly draft: Draft
  readonly prepared: Prepared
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

/** Takes one subscriber's deliveries through being picked, prepared, sent and ended. */
export class Dispatcher<Prepared = unknown> {
  /** Picked, and not yet sent. */
  unsent = 0
  /** Sent, and not yet answered. */
  #inFlight = 0
  inFlightMax = 0
  readonly #standing: Standing
  readonly #backlog: Backlog
  readonly #window: Window
  #prepared: { draft: Draft; prepared: Prepared }[] = []
  #superseded: { version: number; pinned: Pinned } | undefined
  #outcomes: Outcomes | undefined
  #unrecordedBytes = 0
  #sweepAtMs = 0
  /** Set while a sweep is between two pages. */
  #sweepFromSequence: number | undefined
  /** Whether a sweep has been through everything that the last resume at LATEST could have skipped. */
  #skipIsSwept = false
  #throttled = { sinceMs: 0, lastMs: 0 }

  constructor(
    subscriber: Subscriber,
    private readonly view: DeliveryView,
    propagationDelayMs: number,
  ) {
    this.#standing = new Standing(subscriber, view, propagationDelayMs)
    this.#backlog = view.backlogOf(subscriber.id)
    this.#window = new Window(this.#backlog)
  }

  get subscriber(): Subscriber {
    return this.#standing.subscriber
  }

  observe(event: DeliveryEvent): void {
    switch (event.type) {
      case 'SubscriberRevisionApplied':
        this.#standing.subscriber = this.view.inForce(event.subscriberId) ?? this.subscriber
        for (const { draft } of this.#prepared.splice(0)) this.discard(draft)
        return this.#afterChange()
      case 'HistoryMatched':
      case 'DeliveriesRedriven':
        return this.reconsider()
      case 'BusEventsMatched':
        return this.#window.expectReady()
      case 'DeliveryAttemptsFailed':
        this.#unrecordedBytes -= bytesOf(event.payloads)
        for (const { sequence, revision, retryAtMs } of event.attempts) {
          this.#window.release(sequence)
          this.#window.expectRetry(retryAtMs ?? Infinity)
          // A sweep for the change that came meanwhile had to leave this one alone.
          if (revision !== this.#standing.progress.revision) this.#afterChange()
        }
        return
      case 'DeliveryAttemptsSucceeded':
      case 'DeliveriesEnded':
        if ('payloads' in event) this.#unrecordedBytes -= bytesOf(event.payloads)
        for (const sequence of sequencesIn(event)) this.#window.release(sequence)
        if (this.subscriber.ordering === 'FIFO') this.#window.expectReady()
    }
  }

  #afterChange(): void {
    this.#skipIsSwept = false
    this.reconsider()
  }

  /** Drops what was worked out from the old configuration. */
  reconsider(): void {
    this.#window.forget()
    this.#sweepAtMs = 0
    this.#sweepFromSequence = undefined
  }

  /** Ends the oldest deliveries, wherever they wait, if they can no longer be sent. */
  sweep(nowMs: number): void {
    if (nowMs < this.#sweepAtMs || !this.#hasRoom) return
    const doomOf = (delivery: Delivery) => this.#standing.doomOf(delivery, nowMs)
    const skipsBeforeSequence = this.#skipIsSwept ? 0 : this.#standing.progress.skipsBeforeSequence
    // Doom comes oldest first, except that a redriven delivery may be spared among skipped ones.
    const mayHideDoom = (last: Delivery | undefined): last is Delivery =>
      last !== undefined && (doomOf(last) !== undefined || last.sequence < skipsBeforeSequence)
    const [oldest] = this.#backlog.oldest(1)
    const page = mayHideDoom(oldest) ? this.#backlog.oldest(SWEEP_SIZE, this.#sweepFromSequence) : []
    const doomed = this.#window.takeOutOfTurn(page.filter(doomOf))
    for (const delivery of doomed) this.#end(delivery, doomOf(delivery))

    const last = page[SWEEP_SIZE - 1]
    this.#sweepFromSequence = mayHideDoom(last) ? last.sequence + 1 : undefined
    // Recording this page's ends brings the next page. With none to record, an alarm must.
    if (this.#sweepFromSequence !== undefined) return void (this.#sweepAtMs = doomed.length > 0 ? 0 : nowMs + 1)
    this.#skipIsSwept = true
    const leftMs = page.length > 0 ? 0 : this.#standing.retainedForMs(oldest?.ingestedMs ?? nowMs, nowMs)
    this.#sweepAtMs = nowMs + (Math.floor(leftMs / SWEEP_INTERVAL_MS) + 1) * SWEEP_INTERVAL_MS
  }

  /** The delivery to prepare next. Those found unfit on the way are ended. */
  pick(nowMs: number): Draft | undefined {
    while (this.#hasRoom && this.#standing.maySend(nowMs)) {
      const { progress } = this.#standing
      // Live bus events wait until it is known what history comes before them.
      const delivery = this.#window.take(isMatchingHistory(progress) ? progress.liveFromSequence : Infinity, nowMs)
      if (!delivery) break
      if (this.#end(delivery, this.#unfitnessOf(delivery, nowMs))) continue
      this.unsent++
      const deliveryType = delivery.redrive || delivery.sequence < progress.liveFromSequence ? 'REPLAY' : 'LIVE'
      const pinned = this.#pinnedBy(delivery.filterVersion)
      return { subscriber: this.subscriber, revision: progress.revision, pinned, delivery, deliveryType }
    }
    return undefined
  }

  hold(draft: Draft, prepared: Prepared): void {
    if (draft.revision === this.#standing.progress.revision) this.#prepared.push({ draft, prepared })
    else this.discard(draft)
  }

  get canLaunch(): boolean {
    return this.#prepared.length > 0 && this.#inFlight < this.inFlightMax
  }

  /** Notes that only the target's rate limit keeps a prepared request waiting. */
  throttle(nowMs: number): void {
    if (nowMs - this.#throttled.lastMs > THROTTLE_GAP_MS) this.#throttled.sinceMs = nowMs
    this.#throttled.lastMs = nowMs
  }

  /** The next prepared request that is still wanted. */
  launch(nowMs: number): Attempt<Prepared> | undefined {
    for (let next; this.canLaunch && (next = this.#prepared.shift());) {
      const { draft, prepared } = next
      if (!this.#standing.maySend(nowMs)) {
        this.discard(draft)
        continue
      }
      this.unsent--
      if (this.#end(draft.delivery, this.#unfitnessOf(draft.delivery, nowMs))) continue
      this.#inFlight++
      const bornMs = this.#standing.runningMs(nowMs) - this.#standing.ageMs(draft.delivery, nowMs)
      return { draft, prepared, startedMs: nowMs, bornMs }
    }
    return undefined
  }

  /** Puts a delivery back as though it had never been picked. */
  discard({ delivery }: Draft): void {
    this.unsent--
    this.#window.release(delivery.sequence)
    this.reconsider()
  }

  /** With nothing `finished`, the request did not leave after all, and the attempt does not count. */
  finish({ draft, startedMs, bornMs }: Attempt<Prepared>, finished: Finished | undefined, nowMs: number): void {
    this.#inFlight--
    if (!finished) {
      this.unsent++
      return this.discard(draft)
    }
    const { result, madeBody, jitter } = finished
    const { delivery, revision } = draft
    const number = (delivery.retry?.attemptsMade ?? 0) + 1
    const made = { sequence: delivery.sequence, number, revision, startedMs, durationMs: nowMs - startedMs }
    const body = result.request && madeBody
    this.#unrecordedBytes += body?.length ?? 0
    const { failure } = result
    if (!failure) return this.#pending.succeeded.add(made, result, body)

    const ageMs = this.#standing.runningMs(nowMs) - bornMs
    const next =
      this.#standing.doomOf(delivery, nowMs) ??
      afterFailure(this.subscriber, { failure, attemptsMade: number, ageMs, jitter })
    const retryAtMs = typeof next === 'number' ? nowMs + next : undefined
    this.#pending.failed.add({ ...made, code: failure.code, message: failure.message, ageMs, retryAtMs }, result, body)
    if (typeof next !== 'number') this.#end(delivery, next)
  }

  /** Whether it has picked a delivery whose outcome is not yet recorded. */
  get isBusy(): boolean {
    return this.#window.takenCount > 0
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
    const { open, state } = this.#standing.progress
    const times = open === 0 ? [] : [this.#sweepAtMs, state === 'running' ? this.#window.retryAtMs : Infinity]
    return Math.min(...times.filter((timeMs) => timeMs > nowMs))
  }

  #unfitnessOf(delivery: Delivery, nowMs: number): Ending | undefined {
    const { sinceMs, lastMs } = this.#throttled
    const throttledMs = nowMs - lastMs > THROTTLE_GAP_MS ? 0 : nowMs - sinceMs
    return this.#standing.doomOf(delivery, nowMs) ?? this.#standing.exhaustionOf(delivery, throttledMs, nowMs)
  }

  /** Says whether there was an ending. */
  #end({ sequence }: Delivery, ending: Ending | undefined): boolean {
    if (ending) this.#pending.end(sequence, ending)
    return ending !== undefined
  }

  #pinnedBy(version: number): Pinned {
    // A redrive may name a version that has yet to propagate.
    if (version >= this.subscriber.filterVersion) return this.subscriber
    if (this.#superseded?.version !== version)
      this.#superseded = { version, pinned: this.view.pinnedBy(this.subscriber.id, version) }
    return this.#superseded.pinned
  }

  get #hasRoom(): boolean {
    return this.#window.takenCount < UNRECORDED_MAX && this.#unrecordedBytes < UNRECORDED_BYTES_MAX
  }

  get #pending(): Outcomes {
    return (this.#outcomes ??= new Outcomes(this.subscriber.id))
  }
}
