import { capabilitiesOf } from '../../targets/target-types.js'
import type { AttemptResult, Failure } from '../../targets/attempt-result.js'
import type { ByteBudget } from '../byte-budget.js'
import {
  batchOf,
  wasSent,
  type LaunchedAttempt,
  type TargetCall,
  type PendingAttempt,
  type CallResult,
  type Preparation,
} from '../call.js'
import type { DelayCause } from '../delays.js'
import {
  sequencesIn,
  type DeliveryEvent,
  type FailedAttempt,
  type UndeliveredEnd,
  type SucceededAttempt,
} from '../events.js'
import { failurePolicyOf } from '../failure-policy.js'
import { afterFailedAttempt, beforeSendingRecord, RETURNED } from '../lifecycle.js'
import { isMatchingReplay } from '../progress.js'
import type { Subscription } from '../subscription.js'
import type { Delivery, DeliveryView, PendingDeadLetter } from '../view.js'
import { BudgetAccount } from './budget-account.js'
import { Batcher } from './batcher.js'
import { mayShareCall, type BatchEntry } from './batch.js'
import { CircuitBreaker } from './circuit-breaker.js'
import { DeadLetterSender } from './dead-letter-sender.js'
import { PendingEvents } from './pending-events.js'
import { Eligibility } from './eligibility.js'
import { Sweeper } from './sweeper.js'
import { Throttling, type RetryTimes } from './throttling.js'
import { Turns, type Turn } from './turns.js'
import { PrefetchBuffer } from './prefetch-buffer.js'

// If the ledger stalls, delivery stops rather than piling up outcomes.
const UNRECORDED_MAX = 4096
const UNRECORDED_BYTES_MAX = 32 * 2 ** 20
/** A target that takes large batches gets fewer calls at once. */
const FULL_BATCHES_BYTES_MAX = 64 * 2 ** 20

const batchBytesMaxOf = ({ pipe, targetArn }: Subscription): number => (pipe ?? capabilitiesOf(targetArn)).batchBytesMax

/** Returns how long a pipe's record has been in its stream. A redrive starts its age again. */
const recordAgeMsOf = ({ delivery }: PendingAttempt, { arrivedMs }: Preparation, nowMs: number): number | undefined =>
  arrivedMs === undefined || delivery.redrive ? undefined : Math.max(0, nowMs - arrivedMs)

/**
 * The scheduler for one subscription. It picks open deliveries, has them prepared, batches them into calls and collects
 * the outcomes. What becomes of each delivery is decided in ../lifecycle.ts.
 */
export class Dispatcher<Prepared extends Preparation> {
  readonly pendingEvents: PendingEvents
  readonly deadLetterSender: DeadLetterSender
  /** How many calls it may have in flight. The process manager sets this at each step. */
  inFlightMax = 0
  #inFlight = 0
  readonly #memory: BudgetAccount
  readonly #eligibility: Eligibility
  readonly #buffer: PrefetchBuffer
  readonly #sweeper: Sweeper
  readonly #batcher: Batcher<Prepared>
  readonly #circuitBreaker = new CircuitBreaker()
  readonly #throttling = new Throttling()
  readonly #turns = new Turns()
  /** Which kind of delivery the open batch is made of. */
  #turn: Turn = 'retry'
  /** The start time of the oldest append that has been observed since the last step. */
  #appendedMs = Infinity

  constructor(
    subscription: Subscription,
    private readonly view: DeliveryView,
    propagationDelayMs: number,
    budget: ByteBudget,
    takenAtSequence = 0,
  ) {
    this.#memory = new BudgetAccount(subscription.id, budget)
    const backlog = view.backlogOf(subscription.id)
    this.pendingEvents = new PendingEvents(subscription.id)
    this.#eligibility = new Eligibility(subscription, view, propagationDelayMs, takenAtSequence)
    this.#buffer = new PrefetchBuffer(backlog)
    this.#sweeper = new Sweeper(this.#eligibility, backlog, this.#buffer, (delivery, end, nowMs) => {
      const isBehind = delivery.group !== undefined && backlog.isBehind(delivery.sequence)
      this.#end(isBehind ? { ...delivery, releasedMs: nowMs } : delivery, end, nowMs)
    })
    this.#batcher = new Batcher(batchBytesMaxOf(subscription), (pending) => this.#putBack(pending))
    this.deadLetterSender = new DeadLetterSender(
      view.deadLettersOf(subscription.id),
      this.#eligibility,
      this.pendingEvents,
    )
  }

  get subscription(): Subscription {
    return this.#eligibility.subscription
  }

  settingsOf(work: Delivery | PendingDeadLetter): Subscription {
    return this.#eligibility.settingsOf(work)
  }

  /** Notes a recorded domain event about this subscription. `timeMs` is when its append began. */
  observe(event: DeliveryEvent, timeMs: number): void {
    this.#appendedMs = Math.min(this.#appendedMs, timeMs)
    this.#batcher.expectLongerGroups()
    if ('payloads' in event) this.pendingEvents.recorded(event.payloads)
    this.#memory.countUnrecorded(this.pendingEvents.unrecordedBytes)
    if ('matches' in event && this.view.hasErasures(this.subscription.busId)) this.#sweeper.expectErased()
    if ('letters' in event) this.deadLetterSender.expectLetters()
    switch (event.type) {
      case 'SubscriberRevisionApplied':
        this.#eligibility.subscription = this.view.appliedSubscription(event.subscriberId) ?? this.subscription
        this.#batcher.bytesMax = batchBytesMaxOf(this.subscription)
        this.putBackUnsent()
        return this.#afterChange()
      case 'HistoryMatched':
      case 'DeliveriesRedriven':
        return this.reconsider()
      case 'BusEventsMatched':
        // A pipe that has just been stopped returns what its poller had already read.
        if (this.subscription.pipe && this.subscription.state !== 'running') this.#sweeper.startOver()
        return this.#buffer.expectReady()
      case 'DeliveryAttemptsFailed':
        for (const { sequence, revision, retryAtMs, splitInto } of event.attempts) {
          this.#buffer.release(sequence)
          if (splitInto !== undefined) this.#buffer.expectReady()
          this.#buffer.expectRetry(retryAtMs ?? Infinity)
          // The subscription changed during this attempt, and the sweep that followed had to pass over the delivery.
          if (revision !== this.#eligibility.progress.revision) this.#afterChange()
        }
        return
      case 'DeliveryAttemptsSucceeded':
      case 'DeliveriesEnded':
        for (const sequence of sequencesIn(event)) this.#buffer.release(sequence)
        if (this.subscription.ordering !== 'FIFO') return
        // The next of each group comes forward, and it may have failed in a batch before.
        this.#buffer.expectReady()
        return this.#buffer.expectRetry(0)
      case 'DeadLetterWritesTried':
        for (const { letterId } of event.writes) this.deadLetterSender.release(letterId)
    }
  }

  /** Drops what it has prepared, which may be of erased bus events, and ends their deliveries. */
  afterErasure(): void {
    this.putBackUnsent()
    this.reconsider()
    this.#sweeper.expectErased()
    this.deadLetterSender.expectLetters()
  }

  #afterChange(): void {
    this.#sweeper.expectSkipped()
    this.reconsider()
  }

  /** Drops what was worked out from the old configuration. */
  reconsider(): void {
    this.#buffer.forget()
    this.#sweeper.startOver()
  }

  sweep(nowMs: number): void {
    if (this.#mayTakeMore) this.#sweeper.sweep(nowMs)
  }

  /**
   * Returns the next delivery to prepare, unless `lookahead` batches wait already. It ends any ineligible ones it
   * meets.
   */
  pick(lookahead: number, nowMs: number): BatchEntry<Prepared> | undefined {
    const batcher = this.#batcher
    if (batcher.closedCount >= Math.min(lookahead, this.#callsMax) || !batcher.wantsMore) return undefined
    while (this.#mayTakeMore && this.#eligibility.maySend(nowMs)) {
      const { progress } = this.#eligibility
      // Live bus events wait until the replay that comes before them has been matched.
      const beforeSequence = isMatchingReplay(progress) ? progress.liveFromSequence : Infinity
      this.#memory.grantedBytes = 0
      const delivery = this.#takeNextInGroup(beforeSequence, nowMs) ?? this.#takeInTurn(beforeSequence, nowMs)
      if (!delivery) return void this.#stopPicking(nowMs)
      if (this.#memory.waitEndedMs === Infinity) this.#noteWaitForMemory(nowMs, nowMs)
      const heldBytes = this.#memory.grantedBytes
      if (this.#endIfIneligible(delivery, nowMs)) {
        this.#memory.release({ heldBytes })
        continue
      }
      const deliveryType = delivery.redrive || delivery.sequence < progress.liveFromSequence ? 'REPLAY' : 'LIVE'
      const subscription = this.settingsOf(delivery)
      const pinned = this.#eligibility.pinnedBy(delivery.filterVersion)
      return batcher.add({ subscription, pinned, delivery, deliveryType, heldBytes })
    }
    return undefined
  }

  readonly #fits = (delivery: Delivery): boolean => this.#memory.ask(delivery, this.#batcher.likelyBytes)

  /** A batch does not wait for its window while it, or any other, is waiting for memory. */
  #stopPicking(nowMs: number): void {
    const lacksMemory = this.#memory.grantedBytes === undefined
    if (lacksMemory) this.#noteWaitForMemory(Infinity, nowMs)
    if (lacksMemory || this.#memory.areOthersWaiting) this.#batcher.close()
    else this.#batcher.closeIfDue(nowMs)
  }

  /** A wait for memory is the node's doing, so it neither counts as throttling nor ages an untried delivery. */
  #noteWaitForMemory(endedMs: number, nowMs: number): void {
    this.#memory.waitEndedMs = endedMs
    this.#throttling.restart(nowMs)
  }

  #attemptAt(pending: PendingAttempt, prepared: Prepared, nowMs: number): LaunchedAttempt<Prepared> {
    const recordAgeMs = recordAgeMsOf(pending, prepared, nowMs)
    const ageMs = recordAgeMs ?? this.#eligibility.ageMs(pending.delivery, nowMs)
    const sinceWaitMs =
      pending.delivery.retry || recordAgeMs !== undefined ? Infinity : Math.max(0, nowMs - this.#memory.waitEndedMs)
    const ageOriginMs = this.#eligibility.runningMs(nowMs) - Math.min(ageMs, sinceWaitMs)
    return { pending, prepared, ageOriginMs, waitedForMemory: sinceWaitMs < ageMs || undefined }
  }

  #takeInTurn(beforeSequence: number, nowMs: number): Delivery | undefined {
    const beginsCall = !this.#batcher.hasOpenBatch
    if (beginsCall) this.#turn = this.#turns.next(this.subscription.batching.MaxBatchSize === 1)
    const delivery = this.#buffer.take(beforeSequence, nowMs, this.#turn, this.#fits)
    const isProbe = delivery && beginsCall && this.#turns.noteTaken(this.#turn, delivery)
    if (isProbe) this.#throttling.restart(nowMs)
    return delivery
  }

  /**
   * Takes the next delivery of a FIFO group that is in the open batch. The backlog offers only the head of each group,
   * and only the batch that holds the head can take the rest, so a group never has two calls in flight.
   */
  #takeNextInGroup(beforeSequence: number, nowMs: number): Delivery | undefined {
    for (const previous of this.#batcher.groupTails) {
      this.#batcher.groupTails.delete(previous)
      const next = this.#buffer.takeBehind(
        previous,
        (behind) =>
          behind.sequence < beforeSequence && mayShareCall(this.subscription, previous, behind) && this.#fits(behind),
      )
      if (next) return { ...next, releasedMs: nowMs }
    }
    return undefined
  }

  setPrepared(pending: BatchEntry<Prepared>, prepared: Prepared | undefined): void {
    this.#batcher.setPrepared(pending, prepared && this.#memory.keep(pending, prepared) ? prepared : undefined)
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

  /** Returns the next prepared call, with those of its deliveries that are still eligible. */
  launch(nowMs: number): TargetCall<Prepared> | undefined {
    if (!this.#eligibility.maySend(nowMs)) this.putBackUnsent()
    for (let batch; this.canLaunch && (batch = this.#batcher.take());) {
      const attempts: LaunchedAttempt<Prepared>[] = []
      batch.pack(this.#batcher.bytesMax, (pending, prepared) => {
        if (!prepared) return this.#putBack(pending)
        if (this.#endIfUnwanted(pending, prepared, nowMs) || this.#endIfIneligible(pending.delivery, nowMs))
          return this.#memory.release(pending)
        attempts.push(this.#attemptAt(pending, prepared, nowMs))
      })
      if (attempts.length === 0) continue
      if (++this.#inFlight >= this.#callsMax) this.#throttling.restart(nowMs)
      return {
        subscription: this.subscription,
        revision: this.#eligibility.progress.revision,
        attempts,
        startedMs: nowMs,
      }
    }
    return undefined
  }

  /** Whether a launched call may still be sent. An erasure or any change to the subscription cancels it. */
  wants({ revision, attempts }: TargetCall<Prepared>, nowMs: number): boolean {
    if (attempts.some(({ pending }) => this.#eligibility.isErased(pending.delivery.sequence))) return false
    return revision === this.#eligibility.progress.revision && this.#eligibility.maySend(nowMs)
  }

  /** Puts back the deliveries of a call that was not made after all. Its attempts do not count. */
  cancel(call: TargetCall<Prepared>, nowMs: number): void {
    this.#inFlight--
    // 'recall' is the stored name for time lost to a cancelled call.
    this.pendingEvents.waits.delays.add('recall', call.startedMs, nowMs)
    for (const { pending } of call.attempts) this.#putBack(pending)
  }

  finish(call: TargetCall<Prepared>, callResult: CallResult, nowMs: number): void {
    this.#inFlight--
    this.#circuitBreaker.noteCall(callResult.results, nowMs - call.startedMs)
    this.#turns.noteCall(call, callResult.results)
    this.#noteResults(call, callResult, nowMs)
    this.#memory.countUnrecorded(this.pendingEvents.unrecordedBytes)
  }

  #noteResults(call: TargetCall<Prepared>, callResult: CallResult, nowMs: number): void {
    const { attempts, revision, startedMs } = call
    const { results } = callResult
    const batch = batchOf(call, callResult)
    let size = 0
    for (const { prepared } of attempts) if (!prepared.failure) size++
    for (let index = 0; index < attempts.length; index++) {
      const attempt = attempts[index]!
      const result = results[index]!
      const { sequence, retry } = attempt.pending.delivery
      const number = (retry?.attemptsMade ?? 0) + 1
      const made: SucceededAttempt = { sequence, number, revision, startedMs, durationMs: nowMs - startedMs }
      if (batch && wasSent(result)) made.batch = batch
      this.#memory.release(attempt.pending)
      this.pendingEvents.waits.note(attempt.pending.delivery, startedMs)
      if (result.failure)
        this.#noteFailure(call, attempt, made, result, { failure: result.failure, jitter: callResult.jitter, size })
      else this.pendingEvents.succeeded.add(made, result, attempt.prepared)
    }
  }

  #noteFailure(
    call: TargetCall<Prepared>,
    { pending, prepared, ageOriginMs, waitedForMemory }: LaunchedAttempt<Prepared>,
    made: SucceededAttempt,
    result: AttemptResult,
    /** `size` counts the attempts that had something to send. */
    { failure: reported, jitter, size }: { failure: Failure; jitter: number; size: number },
  ): void {
    const targetType = capabilitiesOf(this.subscription.targetArn).type
    const failure = failurePolicyOf(this.subscription).classify(reported, result, targetType)
    const { code, message, retryAfter, location, requestLeft } = failure
    const nowMs = made.startedMs + made.durationMs
    const attemptsMade = made.number
    const ageMs = this.#eligibility.runningMs(nowMs) - ageOriginMs
    const forcedEnd = this.#eligibility.forcedEndOf(pending.delivery, nowMs)
    const batch = size > 1 && !prepared.failure ? { size, status: result.status, targetType } : undefined
    const next = afterFailedAttempt(this.settingsOf(pending.delivery), {
      forcedEnd,
      failure,
      attemptsMade,
      ageMs,
      jitter,
      batch,
    })

    const record = (more: Partial<FailedAttempt>): void => {
      const attempt = { ...made, code, message, ageMs, retryAfter, location, requestLeft, ...more }
      this.pendingEvents.failed.add(attempt, result, prepared)
    }
    switch (next.type) {
      case 'retry':
        return record({ retryAtMs: nowMs + next.waitMs, waitedForMemory, awaitsSplit: next.awaitsSplit })
      case 'split':
        return record({ retryAtMs: nowMs, splitInto: next.batchSize })
      case 'end': {
        record({ waitedForMemory })
        const last = { attemptsMade, lastCode: code, lastMessage: message, lastRequestId: result.targetRequestId }
        this.pendingEvents.end(
          made.sequence,
          next.end,
          last,
          call.attempts[0]!.pending.delivery.sequence,
          this.#keptVersionOf(pending.delivery),
        )
        if (next.end.end === 'returned') this.#returnThoseBehind(pending.delivery, next.end)
      }
    }
  }

  /** Notes that its deliveries were open before this node began to deliver them. */
  noteStart(): void {
    this.pendingEvents.waits.delays.note('start', 0)
  }

  /** Notes that a prepared call is waiting for the target's rate limit. */
  noteRateLimit(queue: RetryTimes, nowMs: number): void {
    this.#throttling.note(queue, nowMs)
    this.pendingEvents.waits.delays.note('rate-limit', nowMs)
  }

  /** Notes what holds it back after a step. `halt` is set if the whole node, or its bus, may send nothing. */
  noteDelay(halt: DelayCause | undefined, isNodeFull: boolean, nowMs: number): void {
    const { delays } = this.pendingEvents.waits
    delays.add('store', this.#appendedMs, nowMs)
    this.#appendedMs = Infinity
    delays.note(this.#eligibility.progress.open > 0 ? (halt ?? this.#delayCause(isNodeFull, nowMs)) : undefined, nowMs)
  }

  #delayCause(isNodeFull: boolean, nowMs: number): DelayCause | undefined {
    const batcher = this.#batcher
    const { progress } = this.#eligibility
    // A stop needs no delay, because the ledger shows it already.
    if (progress.state === 'stopped') return undefined
    if (!this.#eligibility.maySend(nowMs)) return 'store'
    if (this.canLaunch) {
      if (isNodeFull) return 'turn'
      // The target queue reports when its rate is the cause. Otherwise the call is launched in the next step.
      return this.pendingEvents.waits.delays.cause === 'rate-limit' ? 'rate-limit' : 'preparation'
    }
    if (batcher.hasReady) return this.#callsMax === this.#circuitBreaker.callsMax ? 'target-down' : 'turn'
    if (this.#memory.grantedBytes === undefined) return 'memory'
    if (batcher.closedCount > 0 || !batcher.wantsMore) return 'preparation'
    if (!this.#mayTakeMore) return 'store'
    if (batcher.hasOpenBatch) return 'batch'
    return isMatchingReplay(progress) ? 'replay' : undefined
  }

  /** Whether it has taken a delivery or a dead letter whose outcome is not yet recorded. */
  get isBusy(): boolean {
    return this.#buffer.takenCount > 0 || this.deadLetterSender.isBusy
  }

  /** Returns when it next has something to do even if no input comes. */
  wakeAtMs(nowMs: number): number {
    const times = [this.deadLetterSender.dueMs, this.#batcher.closesAtMs]
    if (this.#eligibility.progress.open > 0) times.push(this.#sweeper.dueMs, this.#buffer.retryAtMs)
    return Math.min(...times.filter((timeMs) => timeMs > nowMs))
  }

  /** Returns a delivery to the backlog, as though it had never been picked. */
  #putBack(pending: PendingAttempt): void {
    this.#memory.release(pending)
    this.#buffer.release(pending.delivery.sequence)
    this.reconsider()
  }

  #endIfIneligible(delivery: Delivery, nowMs: number): boolean {
    const end = this.#eligibility.endBeforeAttempt(delivery, this.#throttling.elapsedMs(nowMs), nowMs)
    if (end) this.#end(delivery, end, nowMs)
    return end !== undefined
  }

  #end(delivery: Delivery, end: UndeliveredEnd, nowMs: number): void {
    this.pendingEvents.waits.note(delivery, nowMs)
    this.pendingEvents.end(delivery.sequence, end, delivery.retry, delivery.sequence, this.#keptVersionOf(delivery))
    if (end.end === 'returned') this.#returnThoseBehind(delivery, end)
  }

  /** Ends a pipe's record if it is released or too old. Those of one batch that are too old share a dead letter. */
  #endIfUnwanted(pending: BatchEntry<Prepared>, prepared: Prepared, nowMs: number): boolean {
    const { delivery, batch } = pending
    if (prepared.isReleased) {
      this.#end(delivery, RETURNED, nowMs)
      return true
    }
    const ageMs = recordAgeMsOf(pending, prepared, nowMs)
    const end = ageMs === undefined ? undefined : beforeSendingRecord(this.subscription, delivery, ageMs)
    if (end) this.pendingEvents.end(delivery.sequence, end, delivery.retry, batch.entries[0]!.delivery.sequence)
    return end !== undefined
  }

  /**
   * The source will give a returned record again, so those behind it in its group must not overtake it. One that is
   * already taken is part of the same call or sweep, and is returned by that.
   */
  #returnThoseBehind(returned: Delivery, end: UndeliveredEnd): void {
    if (returned.group === undefined) return
    const backlog = this.view.backlogOf(this.subscription.id)
    for (let next = backlog.behind(returned); next; next = backlog.behind(next)) {
      if (next.redrive) continue
      if (this.#buffer.takeOutOfTurn([next]).length === 0) return
      this.pendingEvents.end(next.sequence, end)
    }
  }

  #keptVersionOf({ filterVersion }: Delivery): number | undefined {
    return failurePolicyOf(this.subscription).keepsSettings ? filterVersion : undefined
  }

  get #callsMax(): number {
    const { bytesMax, likelyBytes } = this.#batcher
    const { pipe, batching } = this.subscription
    // A pipe's batch may be 6 MB, and is usually far smaller. Counting each as full would allow only ten calls.
    const batchBytes = pipe ? Math.min(bytesMax, batching.MaxBatchSize * likelyBytes) : bytesMax
    return Math.min(this.inFlightMax, this.#circuitBreaker.callsMax, FULL_BATCHES_BYTES_MAX / batchBytes)
  }

  get #mayTakeMore(): boolean {
    const takenMax = Math.max(UNRECORDED_MAX, 2 * this.subscription.batching.MaxBatchSize)
    return this.#buffer.takenCount < takenMax && this.pendingEvents.unrecordedBytes < UNRECORDED_BYTES_MAX
  }
}
