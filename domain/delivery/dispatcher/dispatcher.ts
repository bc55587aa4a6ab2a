import type { Subscriber } from '../../aggregates/subscriber/state.js'
import { capabilitiesOf } from '../../targets/target-types.js'
import type { TransformConfig } from '../../targets/transform/rendering.js'
import type { AttemptResult, Failure } from '../../targets/attempt-result.js'
import type { ByteBudget } from '../byte-budget.js'
import {
  batchOf,
  type LaunchedAttempt,
  type TargetCall,
  type PendingAttempt,
  type CallResult,
  type Preparation,
} from '../call.js'
import type { DelayCause } from '../delays.js'
import { sequencesIn, type DeliveryEvent, type UndeliveredEnd, type SucceededAttempt } from '../events.js'
import { isMatchingHistory } from '../progress.js'
import { afterFailure } from '../retry.js'
import { whenToSplit } from '../split.js'
import type { Delivery, DeliveryView } from '../view.js'
import { Allowance } from './allowance.js'
import { Batcher } from './batcher.js'
import { mayShareCall, type BatchEntry } from './batch.js'
import { CircuitBreaker } from './circuit-breaker.js'
import { DeadLetterSender } from './dead-letter-sender.js'
import { PendingEvents } from './pending-events.js'
import { Eligibility } from './eligibility.js'
import { Sweeper } from './sweeper.js'
import { Throttling, type RetryTurns } from './throttling.js'
import { Turns, type Turn } from './turns.js'
import { PrefetchBuffer } from './prefetch-buffer.js'

// If the ledger stalls, delivery stops rather than piling up outcomes.
const UNRECORDED_MAX = 4096
const UNRECORDED_BYTES_MAX = 32 * 2 ** 20
/** A target that takes large batches gets fewer calls at once. */
const FULL_BATCHES_BYTES_MAX = 64 * 2 ** 20

/** Takes one subscriber's deliveries through being picked, prepared, sent and ended. */
export class Dispatcher<Prepared extends Preparation> {
  readonly outcomes: PendingEvents
  readonly deadLetterSender: DeadLetterSender
  /** Counts calls, like `#inFlight`. */
  inFlightMax = 0
  #inFlight = 0
  readonly #allowance: Allowance
  readonly #standing: Eligibility
  readonly #window: PrefetchBuffer
  readonly #sweeper: Sweeper
  readonly #batcher: Batcher<Prepared>
  readonly #outage = new CircuitBreaker()
  readonly #throttling = new Throttling()
  readonly #turns = new Turns()
  /** The turn of the call that is being gathered. */
  #turn: Turn = 'retry'
  /** When the oldest append that has come back since the last step began. */
  #appendedMs = Infinity
  #superseded: { version: number; pinned: TransformConfig } | undefined

  constructor(
    subscriber: Subscriber,
    private readonly view: DeliveryView,
    propagationDelayMs: number,
    budget: ByteBudget,
  ) {
    this.#allowance = new Allowance(subscriber.id, budget)
    const backlog = view.backlogOf(subscriber.id)
    this.outcomes = new PendingEvents(subscriber.id)
    this.#standing = new Eligibility(subscriber, view, propagationDelayMs)
    this.#window = new PrefetchBuffer(backlog)
    this.#sweeper = new Sweeper(this.#standing, backlog, this.#window, (delivery, ending, nowMs) => {
      const isBehind = delivery.group !== undefined && backlog.isBehind(delivery.sequence)
      this.#end(isBehind ? { ...delivery, releasedMs: nowMs } : delivery, ending, nowMs)
    })
    this.#batcher = new Batcher(capabilitiesOf(subscriber.targetArn).batchBytesMax, (draft) => this.#putBack(draft))
    this.deadLetterSender = new DeadLetterSender(view.deadLettersOf(subscriber.id), this.#standing, this.outcomes)
  }

  get subscriber(): Subscriber {
    return this.#standing.subscriber
  }

  /** `timeMs` is when the record's append began. */
  observe(event: DeliveryEvent, timeMs: number): void {
    this.#appendedMs = Math.min(this.#appendedMs, timeMs)
    this.#batcher.expectFollowers()
    if ('payloads' in event) this.outcomes.recorded(event.payloads)
    this.#allowance.countUnrecorded(this.outcomes.unrecordedBytes)
    if ('letters' in event) this.deadLetterSender.expectLetters()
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
        for (const { sequence, revision, retryAtMs, splitInto } of event.attempts) {
          this.#window.release(sequence)
          if (splitInto !== undefined) this.#window.expectReady()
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
        for (const { letterId } of event.writes) this.deadLetterSender.release(letterId)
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
  pick(lookahead: number, nowMs: number): BatchEntry<Prepared> | undefined {
    const batcher = this.#batcher
    if (batcher.closedCount >= Math.min(lookahead, this.#callsMax) || !batcher.wantsMore) return undefined
    while (this.#hasRoom && this.#standing.maySend(nowMs)) {
      const { progress } = this.#standing
      // Live bus events wait until it is known what history comes before them.
      const beforeSequence = isMatchingHistory(progress) ? progress.liveFromSequence : Infinity
      this.#allowance.grantedBytes = 0
      const delivery = this.#takeFollower(beforeSequence, nowMs) ?? this.#takeInTurn(beforeSequence, nowMs)
      if (!delivery) return void this.#stopPicking(nowMs)
      if (this.#allowance.waitEndedMs === Infinity) this.#noteWaitForMemory(nowMs, nowMs)
      const heldBytes = this.#allowance.grantedBytes
      if (this.#endIfIneligible(delivery, nowMs)) {
        this.#allowance.release({ heldBytes })
        continue
      }
      const deliveryType = delivery.redrive || delivery.sequence < progress.liveFromSequence ? 'REPLAY' : 'LIVE'
      const pinned = this.#pinnedBy(delivery.filterVersion)
      return batcher.add({ subscriber: this.subscriber, pinned, delivery, deliveryType, heldBytes })
    }
    return undefined
  }

  readonly #fits = (delivery: Delivery): boolean => this.#allowance.ask(delivery, this.#batcher.likelyBytes)

  /** A batch does not wait for its window while it, or any other, is waiting for memory. */
  #stopPicking(nowMs: number): void {
    const lacksMemory = this.#allowance.grantedBytes === undefined
    if (lacksMemory) this.#noteWaitForMemory(Infinity, nowMs)
    if (lacksMemory || this.#allowance.areOthersWaiting) this.#batcher.close()
    else this.#batcher.closeIfDue(nowMs)
  }

  /** A wait for memory is the node's doing, so it neither counts as throttling nor ages an untried delivery. */
  #noteWaitForMemory(endedMs: number, nowMs: number): void {
    this.#allowance.waitEndedMs = endedMs
    this.#throttling.restart(nowMs)
  }

  #attemptAt(draft: PendingAttempt, prepared: Prepared, nowMs: number): LaunchedAttempt<Prepared> {
    const ageMs = this.#standing.ageMs(draft.delivery, nowMs)
    const sinceWaitMs = draft.delivery.retry ? Infinity : Math.max(0, nowMs - this.#allowance.waitEndedMs)
    const ageOriginMs = this.#standing.runningMs(nowMs) - Math.min(ageMs, sinceWaitMs)
    return { draft, prepared, ageOriginMs, waitedForMemory: sinceWaitMs < ageMs || undefined }
  }

  #takeInTurn(beforeSequence: number, nowMs: number): Delivery | undefined {
    const beginsCall = !this.#batcher.hasOpenBatch
    if (beginsCall) this.#turn = this.#turns.next(this.subscriber.batching.MaxBatchSize === 1)
    const delivery = this.#window.take(beforeSequence, nowMs, this.#turn, this.#fits)
    const isProbe = delivery && beginsCall && this.#turns.noteTaken(this.#turn, delivery)
    if (isProbe) this.#throttling.restart(nowMs)
    return delivery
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
        (behind) => behind.sequence < beforeSequence && mayShareCall(leader, behind) && this.#fits(behind),
      )
      if (follower) return { ...follower, releasedMs: nowMs }
    }
    return undefined
  }

  hold(draft: BatchEntry<Prepared>, prepared: Prepared | undefined): void {
    this.#batcher.hold(draft, prepared && this.#allowance.keep(draft, prepared) ? prepared : undefined)
  }

  get hasOpenBatch(): boolean {
    return this.#batcher.hasOpenBatch
  }

  putBackUnsent(): void {
    this.#batcher.putBackAll()
  }

  /** How many calls are being prepared, or wait to be launched. */
  get unsentCount(): number {
    return this.#batcher.closedCount
  }

  get canLaunch(): boolean {
    return this.#batcher.hasReady && this.#inFlight < this.#callsMax
  }

  /** The next prepared call, with those of its deliveries that are still wanted. */
  launch(nowMs: number): TargetCall<Prepared> | undefined {
    if (!this.#standing.maySend(nowMs)) this.putBackUnsent()
    for (let batch; this.canLaunch && (batch = this.#batcher.take());) {
      const attempts: LaunchedAttempt<Prepared>[] = []
      batch.pack(this.#batcher.bytesMax, (draft, prepared) => {
        if (!prepared) return this.#putBack(draft)
        if (this.#endIfIneligible(draft.delivery, nowMs)) return this.#allowance.release(draft)
        attempts.push(this.#attemptAt(draft, prepared, nowMs))
      })
      if (attempts.length === 0) continue
      if (++this.#inFlight >= this.#callsMax) this.#throttling.restart(nowMs)
      return { subscriber: this.subscriber, revision: this.#standing.progress.revision, attempts, startedMs: nowMs }
    }
    return undefined
  }

  /** Any change since its launch recalls a call that has yet to leave. */
  wants({ revision }: TargetCall<Prepared>, nowMs: number): boolean {
    return revision === this.#standing.progress.revision && this.#standing.maySend(nowMs)
  }

  /** With nothing `finished`, the call was not made after all, and its attempts do not count. */
  finish(call: TargetCall<Prepared>, finished: CallResult | undefined, nowMs: number): void {
    this.#inFlight--
    if (!finished) {
      this.outcomes.waits.delays.add('recall', call.startedMs, nowMs)
      return call.attempts.forEach(({ draft }) => this.#putBack(draft))
    }
    this.#outage.noteCall(finished.results, nowMs - call.startedMs)
    this.#turns.noteCall(call, finished.results)
    this.#concludeAll(call, finished, nowMs)
    this.#allowance.countUnrecorded(this.outcomes.unrecordedBytes)
  }

  #concludeAll(call: TargetCall<Prepared>, finished: CallResult, nowMs: number): void {
    const { attempts, revision, startedMs } = call
    const { results } = finished
    const batch = batchOf(call, finished)
    let size = 0
    for (const { prepared } of attempts) if (!prepared.failure) size++
    for (let index = 0; index < attempts.length; index++) {
      const attempt = attempts[index]!
      const result = results[index]!
      const { sequence, retry } = attempt.draft.delivery
      const number = (retry?.attemptsMade ?? 0) + 1
      const made: SucceededAttempt = { sequence, number, revision, startedMs, durationMs: nowMs - startedMs }
      if (batch && result.request) made.batch = batch
      this.#allowance.release(attempt.draft)
      this.outcomes.waits.note(attempt.draft.delivery, startedMs)
      if (result.failure)
        this.#concludeFailure(call, attempt, made, result, { failure: result.failure, jitter: finished.jitter, size })
      else this.outcomes.succeeded.add(made, result, attempt.prepared)
    }
  }

  #concludeFailure(
    call: TargetCall<Prepared>,
    { draft, prepared, ageOriginMs, waitedForMemory }: LaunchedAttempt<Prepared>,
    made: SucceededAttempt,
    result: AttemptResult,
    /** `size` counts the attempts that had something to send. */
    { failure, jitter, size }: { failure: Failure; jitter: number; size: number },
  ): void {
    const { code, message, retryAfter, location, requestLeft } = failure
    const nowMs = made.startedMs + made.durationMs
    const attemptsMade = made.number
    const ageMs = this.#standing.runningMs(nowMs) - ageOriginMs
    const doom = this.#standing.forcedEndOf(draft.delivery, nowMs)
    const next = doom ?? afterFailure(this.subscriber, { failure, attemptsMade, ageMs, jitter })
    const failed = { ...made, code, message, ageMs, retryAfter, location, requestLeft }
    const mayBeInnocent = size > 1 && !prepared.failure && !doom
    const split = mayBeInnocent
      ? whenToSplit(failure, result.status, capabilitiesOf(this.subscriber.targetArn).type)
      : undefined
    if (split === 'at-once' || (split && typeof next !== 'number')) {
      const splitInto = Math.ceil(size / 2)
      return this.outcomes.failed.add({ ...failed, retryAtMs: nowMs, splitInto }, result, prepared)
    }
    const retryAtMs = typeof next === 'number' ? nowMs + next : undefined
    this.outcomes.failed.add({ ...failed, retryAtMs, waitedForMemory, awaitsSplit: split && true }, result, prepared)
    if (typeof next === 'number') return
    const last = { attemptsMade, lastCode: code, lastMessage: message, lastRequestId: result.targetRequestId }
    this.outcomes.end(made.sequence, next, last, call.attempts[0]!.draft.delivery.sequence)
  }

  /** Notes that its deliveries were open before this node began to deliver them. */
  noteStart(): void {
    this.outcomes.waits.delays.note('start', 0)
  }

  /** Notes that a prepared call is waiting for the target's rate limit. */
  noteRateLimit(gate: RetryTurns, nowMs: number): void {
    this.#throttling.note(gate, nowMs)
    this.outcomes.waits.delays.note('rate-limit', nowMs)
  }

  /** Notes what holds it back after a step. `halt` is why the node sends nothing for it, if that is so. */
  noteDelay(halt: DelayCause | undefined, isNodeFull: boolean, nowMs: number): void {
    const { delays } = this.outcomes.waits
    delays.add('store', this.#appendedMs, nowMs)
    this.#appendedMs = Infinity
    delays.note(this.#standing.progress.open > 0 ? (halt ?? this.#delayCause(isNodeFull, nowMs)) : undefined, nowMs)
  }

  #delayCause(isNodeFull: boolean, nowMs: number): DelayCause | undefined {
    const batcher = this.#batcher
    const { progress } = this.#standing
    // A stop is in the ledger already.
    if (progress.state === 'stopped') return undefined
    if (!this.#standing.maySend(nowMs)) return 'store'
    if (this.canLaunch) {
      if (isNodeFull) return 'turn'
      // The gate says when its rate is the cause. Otherwise the call leaves in the next step.
      return this.outcomes.waits.delays.cause === 'rate-limit' ? 'rate-limit' : 'preparation'
    }
    if (batcher.hasReady) return this.#callsMax === this.#outage.callsMax ? 'target-down' : 'turn'
    if (this.#allowance.grantedBytes === undefined) return 'memory'
    if (batcher.closedCount > 0 || !batcher.wantsMore) return 'preparation'
    if (!this.#hasRoom) return 'store'
    if (batcher.hasOpenBatch) return 'batch'
    return isMatchingHistory(progress) ? 'replay' : undefined
  }

  /** Whether it has taken a delivery or a letter whose outcome is not yet recorded. */
  get isBusy(): boolean {
    return this.#window.takenCount > 0 || this.deadLetterSender.isBusy
  }

  /** When the passing of time alone next gives it something to do. */
  wakeAtMs(nowMs: number): number {
    const times = [this.deadLetterSender.dueMs, this.#batcher.closesAtMs]
    if (this.#standing.progress.open > 0) times.push(this.#sweeper.dueMs, this.#window.retryAtMs)
    return Math.min(...times.filter((timeMs) => timeMs > nowMs))
  }

  /** As though it had never been picked. */
  #putBack(draft: PendingAttempt): void {
    this.#allowance.release(draft)
    this.#window.release(draft.delivery.sequence)
    this.reconsider()
  }

  #endIfIneligible(delivery: Delivery, nowMs: number): boolean {
    const throttledMs = this.#throttling.elapsedMs(nowMs)
    const ending =
      this.#standing.forcedEndOf(delivery, nowMs) ?? this.#standing.exhaustionOf(delivery, throttledMs, nowMs)
    if (ending) this.#end(delivery, ending, nowMs)
    return ending !== undefined
  }

  #end(delivery: Delivery, ending: UndeliveredEnd, nowMs: number): void {
    this.outcomes.waits.note(delivery, nowMs)
    this.outcomes.end(delivery.sequence, ending, delivery.retry)
  }

  #pinnedBy(version: number): TransformConfig {
    // A redrive may name a version that has yet to propagate.
    if (version >= this.subscriber.filterVersion) return this.subscriber
    if (this.#superseded?.version !== version)
      this.#superseded = { version, pinned: this.view.pinnedBy(this.subscriber.id, version) }
    return this.#superseded.pinned
  }

  get #callsMax(): number {
    return Math.min(this.inFlightMax, this.#outage.callsMax, FULL_BATCHES_BYTES_MAX / this.#batcher.bytesMax)
  }

  get #hasRoom(): boolean {
    return this.#window.takenCount < UNRECORDED_MAX && this.outcomes.unrecordedBytes < UNRECORDED_BYTES_MAX
  }
}
