import type { Subscriber } from '../../subscriber/state.js'
import { traitsOf } from '../../target/traits.js'
import type { Pinned } from '../../transform/rendering.js'
import type { AttemptResult } from '../attempt.js'
import { batchOf, type Attempt, type Call, type Draft, type Finished, type Preparation } from '../call.js'
import { sequencesIn, type DeliveryEvent, type SucceededAttempt } from '../events.js'
import { isMatchingHistory } from '../progress.js'
import { afterFailure } from '../retry.js'
import type { Delivery, DeliveryView } from '../view.js'
import { Batcher } from './batcher.js'
import type { Slot } from './draft-batch.js'
import { Outage } from './outage.js'
import { Outbox } from './outbox.js'
import { Outcomes } from './outcomes.js'
import { Standing } from './standing.js'
import { Sweeper } from './sweeper.js'
import { Window } from './window.js'

// If the ledger stalls, delivery stops rather than piling up outcomes.
const UNRECORDED_MAX = 4096
const UNRECORDED_BYTES_MAX = 32 * 2 ** 20
/** A target that takes large batches gets fewer calls at once. */
const IN_FLIGHT_BYTES_MAX = 64 * 2 ** 20

/** The slowest rate has a turn every second, so a longer gap means that something else set the pace. */
const THROTTLE_GAP_MS = 2000

const bytesOf = (attempts: readonly Attempt<Preparation>[]): number =>
  attempts.reduce((sum, { prepared }) => sum + prepared.bytes, 0)

/** Takes one subscriber's deliveries through being picked, prepared, sent and ended. */
export class Dispatcher<Prepared extends Preparation> {
  readonly outcomes: Outcomes
  readonly outbox: Outbox
  /** Counts calls, like `#inFlight`. */
  inFlightMax = 0
  #inFlight = 0
  #inFlightBytes = 0
  readonly #standing: Standing
  readonly #window: Window
  readonly #sweeper: Sweeper
  readonly #batcher: Batcher<Prepared>
  readonly #outage = new Outage()
  #superseded: { version: number; pinned: Pinned } | undefined
  #throttled = { sinceMs: 0, lastMs: 0 }

  constructor(
    subscriber: Subscriber,
    private readonly view: DeliveryView,
    propagationDelayMs: number,
  ) {
    const backlog = view.backlogOf(subscriber.id)
    this.outcomes = new Outcomes(subscriber.id)
    this.#standing = new Standing(subscriber, view, propagationDelayMs)
    this.#window = new Window(backlog)
    this.#sweeper = new Sweeper(this.#standing, backlog, this.#window, this.outcomes)
    this.#batcher = new Batcher(traitsOf(subscriber.targetArn).batchBytesMax, (draft) => this.#putBack(draft))
    this.outbox = new Outbox(view.lettersOf(subscriber.id), this.#standing, this.outcomes)
  }

  get subscriber(): Subscriber {
    return this.#standing.subscriber
  }

  observe(event: DeliveryEvent): void {
    this.#batcher.expectFollowers()
    if ('payloads' in event) this.outcomes.recorded(event.payloads)
    if ('letters' in event) this.outbox.expectLetters()
    switch (event.type) {
      case 'SubscriberRevisionApplied':
        this.#standing.subscriber = this.view.inForce(event.subscriberId) ?? this.subscriber
        this.putBackUnsent()
        return this.#afterChange()
      case 'HistoryMatched':
      case 'DeliveriesRedriven':
        return this.reconsider()
      case 'BusEventsMatched':
        return this.#window.expectReady()
      case 'DeliveryAttemptsFailed':
        for (const { sequence, revision, retryAtMs } of event.attempts) {
          this.#window.release(sequence)
          this.#window.expectRetry(retryAtMs ?? Infinity)
          // A sweep for the change that came meanwhile had to leave this one alone.
          if (revision !== this.#standing.progress.revision) this.#afterChange()
        }
        return
      case 'DeliveryAttemptsSucceeded':
      case 'DeliveriesEnded':
        for (const sequence of sequencesIn(event)) this.#window.release(sequence)
        if (this.subscriber.ordering !== 'FIFO') return
        // The next of each group comes forward, and it may have failed in a batch before.
        this.#window.expectReady()
        return this.#window.expectRetry(0)
      case 'DeadLetterWritesTried':
        for (const { letterId } of event.writes) this.outbox.release(letterId)
    }
  }

  #afterChange(): void {
    this.#sweeper.expectSkipped()
    this.reconsider()
  }

  /** Drops what was worked out from the old configuration. */
  reconsider(): void {
    this.#window.forget()
    this.#sweeper.startOver()
  }

  sweep(nowMs: number): void {
    if (this.#hasRoom) this.#sweeper.sweep(nowMs)
  }

  /** The delivery to prepare next, unless `lookahead` batches wait already. Those found unfit on the way are ended. */
  pick(lookahead: number, nowMs: number): Slot<Prepared> | undefined {
    const batcher = this.#batcher
    if (batcher.closedCount >= Math.min(lookahead, this.#callsMax) || !batcher.wantsMore) return undefined
    while (this.#hasRoom && this.#standing.maySend(nowMs)) {
      const { progress } = this.#standing
      // Live bus events wait until it is known what history comes before them.
      const beforeSequence = isMatchingHistory(progress) ? progress.liveFromSequence : Infinity
      const delivery =
        this.#takeFollower(beforeSequence, nowMs) ?? this.#window.take(beforeSequence, nowMs, this.#outage.takeProbe())
      if (!delivery) return void batcher.closeIfDue(nowMs)
      if (this.#endIfUnfit(delivery, nowMs)) continue
      const deliveryType = delivery.redrive || delivery.sequence < progress.liveFromSequence ? 'REPLAY' : 'LIVE'
      const pinned = this.#pinnedBy(delivery.filterVersion)
      return batcher.add({ subscriber: this.subscriber, pinned, delivery, deliveryType })
    }
    return undefined
  }

  /**
   * The backlog offers only the head of each group, and the rest can be had only by the batch that holds the head.
   * So a group never has two calls in flight.
   */
  #takeFollower(beforeSequence: number, nowMs: number): Delivery | undefined {
    for (const leader of this.#batcher.leaders) {
      this.#batcher.leaders.delete(leader)
      const follower = this.#window.takeBehind(
        leader,
        ({ sequence, filterVersion }) => sequence < beforeSequence && filterVersion === leader.filterVersion,
      )
      if (follower) return { ...follower, releasedMs: nowMs }
    }
    return undefined
  }

  hold(draft: Slot<Prepared>, prepared: Prepared | undefined): void {
    this.#batcher.hold(draft, prepared)
  }

  putBackUnsent(): void {
    this.#batcher.putBackAll()
  }

  /** How many calls are being prepared, or wait to be launched. */
  get unsentCount(): number {
    return this.#batcher.closedCount
  }

  get canLaunch(): boolean {
    return this.#batcher.hasReady && this.#inFlight < this.#callsMax && this.#inFlightBytes < IN_FLIGHT_BYTES_MAX
  }

  /** Notes that only the target's rate limit keeps a prepared call waiting. */
  throttle(nowMs: number): void {
    if (nowMs - this.#throttled.lastMs > THROTTLE_GAP_MS) this.#throttled.sinceMs = nowMs
    this.#throttled.lastMs = nowMs
  }

  /** The next prepared call, with those of its deliveries that are still wanted. */
  launch(nowMs: number): Call<Prepared> | undefined {
    if (!this.#standing.maySend(nowMs)) this.putBackUnsent()
    for (let batch; this.canLaunch && (batch = this.#batcher.take());) {
      const attempts: Attempt<Prepared>[] = []
      batch.pack(this.#batcher.bytesMax, (draft, prepared) => {
        if (!prepared) return this.#putBack(draft)
        if (this.#endIfUnfit(draft.delivery, nowMs)) return
        const bornMs = this.#standing.runningMs(nowMs) - this.#standing.ageMs(draft.delivery, nowMs)
        attempts.push({ draft, prepared, bornMs })
      })
      if (attempts.length === 0) continue
      this.#inFlight++
      this.#inFlightBytes += bytesOf(attempts)
      return { subscriber: this.subscriber, revision: this.#standing.progress.revision, attempts, startedMs: nowMs }
    }
    return undefined
  }

  /** Any change since its launch recalls a call that has yet to leave. */
  wants({ revision }: Call<Prepared>, nowMs: number): boolean {
    return revision === this.#standing.progress.revision && this.#standing.maySend(nowMs)
  }

  /** With nothing `finished`, the call was not made after all, and its attempts do not count. */
  finish(call: Call<Prepared>, finished: Finished | undefined, nowMs: number): void {
    this.#inFlight--
    this.#inFlightBytes -= bytesOf(call.attempts)
    const { attempts, revision, startedMs } = call
    if (!finished) return attempts.forEach(({ draft }) => this.#putBack(draft))
    const { results, jitter } = finished
    this.#outage.noteCall(results, nowMs - startedMs)
    const batch = batchOf(call, finished)
    for (let index = 0; index < attempts.length; index++) {
      const attempt = attempts[index]!
      const result = results[index]!
      const { sequence, retry } = attempt.draft.delivery
      const number = (retry?.attemptsMade ?? 0) + 1
      const made: SucceededAttempt = { sequence, number, revision, startedMs, durationMs: nowMs - startedMs }
      if (batch && result.request) made.batch = batch
      this.#conclude(call, attempt, made, result, jitter)
    }
  }

  #conclude(
    call: Call<Prepared>,
    { draft, prepared, bornMs }: Attempt<Prepared>,
    made: SucceededAttempt,
    result: AttemptResult,
    jitter: number,
  ): void {
    const { failure } = result
    if (!failure) return this.outcomes.succeeded.add(made, result, prepared)
    const { code, message } = failure
    const nowMs = made.startedMs + made.durationMs
    const attemptsMade = made.number
    const ageMs = this.#standing.runningMs(nowMs) - bornMs
    const next =
      this.#standing.doomOf(draft.delivery, nowMs) ??
      afterFailure(this.subscriber, { failure, attemptsMade, ageMs, jitter })
    const retryAtMs = typeof next === 'number' ? nowMs + next : undefined
    this.outcomes.failed.add({ ...made, code, message, ageMs, retryAtMs }, result, prepared)
    if (typeof next === 'number') return
    const last = { attemptsMade, lastCode: code, lastMessage: message, lastRequestId: result.targetRequestId }
    this.outcomes.end(made.sequence, next, last, call.attempts[0]!.draft.delivery.sequence)
  }

  /** Whether it has taken a delivery or a letter whose outcome is not yet recorded. */
  get isBusy(): boolean {
    return this.#window.takenCount > 0 || this.outbox.isBusy
  }

  /** When the passing of time alone next gives it something to do. */
  wakeAtMs(nowMs: number): number {
    const times = [this.outbox.dueMs, this.#batcher.closesAtMs]
    if (this.#standing.progress.open > 0) times.push(this.#sweeper.dueMs, this.#window.retryAtMs)
    return Math.min(...times.filter((timeMs) => timeMs > nowMs))
  }

  /** As though it had never been picked. */
  #putBack({ delivery }: Draft): void {
    this.#window.release(delivery.sequence)
    this.reconsider()
  }

  #endIfUnfit(delivery: Delivery, nowMs: number): boolean {
    const { sinceMs, lastMs } = this.#throttled
    const throttledMs = nowMs - lastMs > THROTTLE_GAP_MS ? 0 : nowMs - sinceMs
    const ending = this.#standing.doomOf(delivery, nowMs) ?? this.#standing.exhaustionOf(delivery, throttledMs, nowMs)
    if (ending) this.outcomes.end(delivery.sequence, ending, delivery.retry)
    return ending !== undefined
  }

  #pinnedBy(version: number): Pinned {
    // A redrive may name a version that has yet to propagate.
    if (version >= this.subscriber.filterVersion) return this.subscriber
    if (this.#superseded?.version !== version)
      this.#superseded = { version, pinned: this.view.pinnedBy(this.subscriber.id, version) }
    return this.#superseded.pinned
  }

  get #callsMax(): number {
    return Math.min(this.inFlightMax, this.#outage.callsMax, IN_FLIGHT_BYTES_MAX / this.#batcher.bytesMax)
  }

  get #hasRoom(): boolean {
    return this.#window.takenCount < UNRECORDED_MAX && this.outcomes.unrecordedBytes < UNRECORDED_BYTES_MAX
  }
}
