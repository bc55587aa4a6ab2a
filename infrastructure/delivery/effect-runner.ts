import { changesRetention, isIn, isOfDelivery, type DomainEvent } from '../../domain/catalogue.js'
import type { PendingAttempt, TargetCall } from '../../domain/delivery/call.js'
import type { BatchEntry } from '../../domain/delivery/dispatcher/batch.js'
import type { Effect, Input, RecordEvents, SetTimer, SendDeadLetter } from '../../domain/delivery/effects.js'
import { ProcessManager } from '../../domain/delivery/process-manager.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { Subscription } from '../../domain/delivery/subscription.js'
import type { StreamReader } from '../../projections/ledger/read-stream.js'
import type { Background } from '../runtime/background.js'
import { ErasedMeanwhile, type BusEventLog } from '../runtime/bus-event-log.js'
import type { Context } from '../runtime/context.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import type { Sender, PreparedRequest } from './sender.js'
import { reportLoss, reportLostHistory } from './loss-reports.js'
import type { RecentRequest } from './recent-requests.js'
import type { AttemptResult } from '../../domain/targets/attempt-result.js'

const METADATA = { cause: 'delivery' }
/** The pause after an internal error, so that a broken disk is not retried in a tight loop. */
const FAULT_PAUSE_MS = 1000

/** The limits on one node's deliveries when other nodes of a cluster deliver too. */
export interface Ownership {
  readonly node?: string
  mayRecord(busId: string): boolean
  shareOfRate(targetArn: string, ratePerSecond: number): number
}

const SOLE_OWNERSHIP: Ownership = { mayRecord: () => true, shareOfRate: (_, ratePerSecond) => ratePerSecond }

/** What a pipe's call can ask of delivery while it runs. */
export interface CallControl {
  /** Whether the call may still begin. */
  readonly isWanted: () => boolean
  /** Waits for the target's rate limit after an enrichment. Resolves with the time, unless the server is stopping. */
  readonly takeTurn: () => Promise<number | undefined>
}

/** What a pipe's poller needs to know of the node that delivers its log. */
export interface PollerHost extends Pick<Ownership, 'node' | 'mayRecord'> {
  maySend(): boolean
  ratePerSecondOf(targetArn: string): number | undefined
}

/** The parts of pipes that delivery drives. A pipe is polled by the node that delivers its log, and for as long. */
export interface PipeRunner {
  prepare(pending: PendingAttempt): Promise<PreparedRequest>
  call(call: TargetCall<PreparedRequest>, control: CallControl): Promise<AttemptResult[] | undefined>
  take(logIds: readonly string[], host: PollerHost): void
  observe(recorded: RecordedEvent<DomainEvent>): void
  /** Reads no more for that log, or for any. */
  drain(logId?: string): void
  /** Finishes acknowledging. Returns `undefined` if the log is not a pipe's. */
  release(logId: string): Promise<void> | undefined
  abandon(): void
}

/**
 * The imperative shell around the delivery process manager. It passes in whatever happens as an input, steps the
 * manager, and performs the effects that come back. The result of each effect becomes the next input.
 */
export class EffectRunner {
  readonly #manager: ProcessManager<PreparedRequest>
  readonly #timers = new Map<string, () => void>()
  /** For each bus, the append that has been started and has not yet been observed in the ledger. */
  readonly #recording = new Map<string, RecordEvents>()
  /** How many attempts are being prepared, and the function that tells the runtime to stop waiting for them. */
  #preparing: { count: number; readonly release: () => void } | undefined
  /** For each bus that is being released, the function to call once it has been. */
  readonly #afterRelease = new Map<string, () => void>()
  /** For each enriched call that waits for its target's rate limit, the function that ends the wait. */
  readonly #afterEnrichment = new Map<TargetCall<PreparedRequest>, (atMs: number | undefined) => void>()
  readonly #pollerHost: PollerHost
  #isDraining = false
  #isStepDue = false
  #isAbandoned = false
  #faultLoggedMs = 0

  constructor(
    private readonly context: Context,
    private readonly background: Background,
    private readonly busEvents: BusEventLog,
    private readonly reader: StreamReader,
    private readonly sender: Sender,
    private readonly pipes: PipeRunner,
    private readonly ownership = SOLE_OWNERSHIP,
  ) {
    const view = context.projections.deliveryView
    const ratePerSecondOf = (targetArn: string) => {
      const rate = view.ratePerSecondOf(targetArn)
      return rate && ownership.shareOfRate(targetArn, rate)
    }
    const { propagationDelayMs, callsInFlightMax: callsMax, bytesInFlightMax: bytesMax } = context.settings
    // An imported copy delivers only once delivery is enabled, which is the last event in that stream.
    const enabledMs = context.projections.streams.headOf(streams.importState).timeMs
    this.#manager = new ProcessManager({ ...view, ratePerSecondOf, enabledMs }, propagationDelayMs, {
      callsMax,
      bytesMax,
    })
    this.#pollerHost = {
      node: ownership.node,
      mayRecord: (busId) => ownership.mayRecord(busId),
      maySend: () => this.#manager.maySend(context.clock.nowMs()),
      ratePerSecondOf,
    }
  }

  /** Counts requests from before this runner started against the rate limits. */
  remembering(requests: readonly RecentRequest[]): this {
    for (const request of requests) this.#manager.handle({ type: 'earlierRequest', ...request })
    return this
  }

  /** Starts delivering the events of these buses. */
  take(busIds: readonly string[]): void {
    this.#handle({ type: 'takeBuses', busIds })
    this.pipes.take(busIds, this.#pollerHost)
  }

  /** Stops delivering a bus's events, and calls `then` once the process manager has released it. */
  release(busId: string, then: () => void): void {
    if (!this.#manager.has(busId)) return then()
    this.pipes.drain(busId)
    this.#afterRelease.set(busId, () => {
      const acknowledging = this.pipes.release(busId)
      if (acknowledging) this.background.watch(acknowledging.then(then))
      else then()
    })
    this.#handle({ type: 'releaseBus', busId })
  }

  leaseUntil(timeMs: number): void {
    this.#handle({ type: 'leased', untilMs: timeMs })
  }

  /** Takes no further step, not even to record the attempts in flight. */
  abandon(): void {
    this.#isAbandoned = true
    for (const cancel of this.#timers.values()) cancel()
    this.#stopResuming()
    this.pipes.abandon()
  }

  /** Sends nothing more. Requests that have left finish and are recorded, and the rest wait for the next start. */
  drain(): void {
    this.#manager.handle({ type: 'drain' })
    this.#stopPreparing()
    this.#stopResuming()
    this.pipes.drain()
  }

  #stopResuming(): void {
    this.#isDraining = true
    for (const endWait of this.#afterEnrichment.values()) endWait(undefined)
    this.#afterEnrichment.clear()
  }

  /** Tells the process manager about a domain event that has been appended to the ledger. */
  observe(recorded: RecordedEvent<DomainEvent>): void {
    const { stream, event, cause, endsAppend } = recorded
    if (cause === METADATA.cause) this.#recording.delete(idOf(stream))
    this.pipes.observe(recorded)
    if (isOfDelivery(recorded)) {
      if (!this.#manager.has(idOf(stream))) return
      this.#manager.handle({ type: 'recorded', busId: idOf(stream), recorded })
      reportLoss(this.context, recorded)
    } else if (isIn('events', recorded)) this.#manager.handle({ type: 'busEventsPublished', busId: idOf(stream) })
    else if (isIn('erasures', recorded)) this.#manager.handle({ type: 'busEventsErased', busId: idOf(stream) })
    else if (changesRetention(event)) this.#manager.handle({ type: 'retentionChanged', busId: event.id })
    else if (endsAppend)
      for (const subscriptionId of this.context.projections.subscriptions.revisedBy(recorded))
        this.#manager.handle({ type: 'subscriptionChanged', subscriptionId })
    this.#stepSoon()
  }

  #handle(input: Input<PreparedRequest>): void {
    this.#manager.handle(input)
    this.#stepSoon()
  }

  #stepSoon(): void {
    if (this.#isStepDue || !this.#manager.hasWork) return
    this.#isStepDue = true
    this.context.clock.soon(() => {
      this.#isStepDue = false
      if (this.#isAbandoned) return
      const nowMs = this.context.clock.nowMs()
      this.#pauseIfStoreIsAway(nowMs)
      for (const effect of this.#manager.step(nowMs)) this.#perform(effect)
      this.#stepSoon()
    })
  }

  #pauseIfStoreIsAway(nowMs: number): void {
    const { storeOutages } = this.context
    if (this.#manager.isStoreAway || !storeOutages.isAway(nowMs)) return
    this.#manager.handle({ type: 'storeWentAway' })
    storeOutages.afterOutage(() => {
      this.#handle({ type: 'storeCameBack' })
    })
  }

  #perform(effect: Effect<PreparedRequest>): void {
    switch (effect.type) {
      case 'prepare':
        return this.#prepare(effect.pending)
      case 'call':
        return this.background.watch(this.#call(effect.call))
      case 'resume':
        this.#afterEnrichment.get(effect.call)?.(effect.atMs)
        return void this.#afterEnrichment.delete(effect.call)
      case 'write':
        return this.background.watch(this.#write(effect))
      case 'record':
        return this.#record(effect)
      case 'read':
        return this.background.retryInBackground('reading bus events', async () => {
          const records = await this.busEvents.read(effect)
          if (effect.replay) await reportLostHistory(this.context, this.reader, effect, records)
          this.#handle({ type: 'busEventsRead', read: effect, records })
        })
      case 'timer':
        return this.#setTimer(effect)
      case 'release':
        this.#afterRelease.get(effect.busId)?.()
        return void this.#afterRelease.delete(effect.busId)
    }
  }

  #record(effect: RecordEvents): void {
    this.#recording.set(effect.busId, effect)
    // An append that was reported as failed may have been written all the same.
    const isDue = () => this.#recording.get(effect.busId) === effect && this.ownership.mayRecord(effect.busId)
    const decide = () => (isDue() ? effect.events : [])
    const origin = { node: this.ownership.node, ...METADATA }
    this.background.retryInBackground('recording deliveries', () =>
      recordOrFail(this.context, streams.deliveries(effect.busId), origin, decide),
    )
  }

  #prepare(pending: BatchEntry<PreparedRequest>): void {
    this.#preparing ??= { count: 0, release: this.background.hold() }
    this.#preparing.count++
    const sender = pending.subscription.pipe ? this.pipes : this.sender
    sender
      .prepare(pending)
      .then(
        (prepared) => this.#prepared(pending, prepared),
        (fault: unknown) => this.#prepared(pending, undefined, fault),
      )
      .catch(this.background.fail)
  }

  #prepared(pending: BatchEntry<PreparedRequest>, prepared: PreparedRequest | undefined, fault?: unknown): void {
    // The runner was drained while this attempt was being prepared.
    if (!this.#preparing) return
    if (prepared) this.#manager.handle({ type: 'prepared', pending, prepared })
    else this.#afterFault(fault, pending.subscription, () => ({ type: 'prepared', pending, prepared: undefined }))
    this.#stepSoon()
    if (--this.#preparing.count === 0) this.#stopPreparing()
  }

  #stopPreparing(): void {
    this.#preparing?.release()
    this.#preparing = undefined
  }

  async #call(call: TargetCall<PreparedRequest>): Promise<void> {
    const { clock, random } = this.context
    let results
    try {
      const isWanted = () => !this.#isAbandoned && this.#manager.wants(call, clock.nowMs())
      results = await (call.subscription.pipe
        ? this.pipes.call(call, { isWanted, takeTurn: () => this.#takeTurn(call) })
        : this.sender.call(call, isWanted))
    } catch (fault) {
      return this.#afterFault(fault, call.subscription, () => ({ type: 'callCancelled', call, nowMs: clock.nowMs() }))
    }
    const result = results && { results, jitter: results.some(({ failure }) => failure) ? random.fraction() : 0 }
    const nowMs = clock.nowMs()
    this.#handle(result ? { type: 'callFinished', call, result, nowMs } : { type: 'callCancelled', call, nowMs })
  }

  #takeTurn(call: TargetCall<PreparedRequest>): Promise<number | undefined> {
    if (this.#isDraining) return Promise.resolve(undefined)
    this.#handle({ type: 'callEnriched', call })
    return new Promise((resolve) => this.#afterEnrichment.set(call, resolve))
  }

  async #write(effect: SendDeadLetter): Promise<void> {
    const { clock, random } = this.context
    let messages
    try {
      messages = await this.sender.write(effect, () => !this.#isAbandoned && this.#manager.maySend(clock.nowMs()))
    } catch (fault) {
      return this.#afterFault(fault, effect.subscription, () => ({ type: 'writeCancelled', write: effect }))
    }
    const result = messages && { messages, jitter: random.fraction() }
    this.#handle(
      result
        ? { type: 'writeFinished', write: effect, result, nowMs: clock.nowMs() }
        : { type: 'writeCancelled', write: effect },
    )
  }

  /** Logs an internal error, and after a pause tells the process manager that the effect was not performed. */
  #afterFault(err: unknown, subscription: Subscription, cancellation: () => Input<PreparedRequest>): void {
    const { clock, log } = this.context
    // An erasure is no fault. It still needs the pause, since this node may have yet to read the record of it.
    if (!(err instanceof ErasedMeanwhile) && clock.nowMs() - this.#faultLoggedMs >= FAULT_PAUSE_MS) {
      this.#faultLoggedMs = clock.nowMs()
      log.error({ err, subscriberArn: subscription.arn }, 'An attempt could not be made, and uses no retry')
      // The cause may be that the store is away, which nothing else shows while there is nothing to append.
      this.context.storeOutages.probe()
    }
    clock.at(clock.nowMs() + FAULT_PAUSE_MS, () => this.#handle(cancellation()))
  }

  #setTimer(timer: SetTimer): void {
    const key = `${timer.kind} ${timer.id}`
    this.#timers.get(key)?.()
    const cancel = this.context.clock.at(timer.atMs, () => {
      this.#timers.delete(key)
      this.#handle({ type: 'timerFired', timer })
    })
    this.#timers.set(key, cancel)
  }
}
