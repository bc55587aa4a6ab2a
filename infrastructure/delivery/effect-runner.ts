import { isIn, isOfDelivery, type DomainEvent } from '../../domain/catalogue.js'
import type { TargetCall } from '../../domain/delivery/call.js'
import type { BatchEntry } from '../../domain/delivery/dispatcher/batch.js'
import type { Effect, RecordEvents, SetTimer, SendDeadLetter } from '../../domain/delivery/effects.js'
import { ProcessManager } from '../../domain/delivery/process-manager.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { Subscription } from '../../domain/delivery/subscription.js'
import type { StreamReader } from '../../projections/ledger/read-stream.js'
import type { Background } from '../runtime/background.js'
import type { BusEventLog } from '../runtime/bus-event-log.js'
import type { Context } from '../runtime/context.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import type { Sender, PreparedRequest } from './sender.js'
import { reportLoss } from './loss-reports.js'
import { reportLostHistory } from './lost-history.js'
import type { RecentRequest } from './recent-requests.js'

const ORIGIN = { cause: 'delivery' }
/** After a fault of ours, so that a broken disk is not asked in a tight loop. */
const FAULT_PAUSE_MS = 1000

/** The limits on one node's deliveries when other nodes of a cluster deliver too. */
export interface Ownership {
  readonly node?: string
  mayRecord(busId: string): boolean
  shareOfRate(targetArn: string, ratePerSecond: number): number
}

const UNSHARED: Ownership = { mayRecord: () => true, shareOfRate: (_, ratePerSecond) => ratePerSecond }

/** The shell of the delivery process manager: it tells it what happens and performs what it asks for. */
export class EffectRunner {
  readonly #manager: ProcessManager<PreparedRequest>
  readonly #timers = new Map<string, () => void>()
  /** By bus: the append that has not yet come back from the ledger. */
  readonly #recording = new Map<string, RecordEvents>()
  /** How many attempts are being prepared, and how to tell the runtime not to wait for them. */
  #preparing: { count: number; readonly letGo: () => void } | undefined
  /** By bus: what to do once it is released. */
  readonly #afterRelease = new Map<string, () => void>()
  #isStepDue = false
  #isAbandoned = false
  #faultLoggedMs = 0

  constructor(
    private readonly context: Context,
    private readonly background: Background,
    private readonly busEvents: BusEventLog,
    private readonly reader: StreamReader,
    private readonly sender: Sender,
    private readonly ownership = UNSHARED,
  ) {
    const view = context.projections.deliveryView
    const ratePerSecondOf = (targetArn: string) => {
      const rate = view.ratePerSecondOf(targetArn)
      return rate && ownership.shareOfRate(targetArn, rate)
    }
    const { propagationDelayMs, callsInFlightMax: callsMax, bytesInFlightMax: bytesMax } = context.settings
    // Delivery begins only once a copy is released, so that is the last record of its custody.
    const releasedMs = context.projections.streams.headOf(streams.custody).timeMs
    this.#manager = new ProcessManager({ ...view, ratePerSecondOf, releasedMs }, propagationDelayMs, {
      callsMax,
      bytesMax,
    })
  }

  remembering(requests: readonly RecentRequest[]): this {
    for (const request of requests) this.#manager.handle({ type: 'earlierRequest', ...request })
    return this
  }

  take(busIds: readonly string[]): void {
    this.#manager.handle({ type: 'takeBuses', busIds })
    this.#stepSoon()
  }

  release(busId: string, then: () => void): void {
    if (!this.#manager.has(busId)) return then()
    this.#afterRelease.set(busId, then)
    this.#manager.handle({ type: 'releaseBus', busId })
    this.#stepSoon()
  }

  leaseUntil(timeMs: number): void {
    this.#manager.handle({ type: 'leased', untilMs: timeMs })
    this.#stepSoon()
  }

  /** Takes no further step, not even to record the attempts in flight. */
  abandon(): void {
    this.#isAbandoned = true
    for (const cancel of this.#timers.values()) cancel()
  }

  /** Sends nothing more. Requests that have left finish and are recorded, and the rest wait for the next start. */
  drain(): void {
    this.#manager.handle({ type: 'drain' })
    this.#stopPreparing()
  }

  observe(recorded: RecordedEvent<DomainEvent>): void {
    const { stream, event, cause, endsAppend } = recorded
    if (cause === ORIGIN.cause) this.#recording.delete(idOf(stream))
    if (isOfDelivery(recorded)) {
      if (!this.#manager.has(idOf(stream))) return
      this.#manager.handle({ type: 'recorded', busId: idOf(stream), recorded })
      reportLoss(this.context, recorded)
    } else if (isIn('events', recorded)) this.#manager.handle({ type: 'busEventsPublished', busId: idOf(stream) })
    else if (isIn('subscriber', recorded) && endsAppend)
      this.#manager.handle({ type: 'subscriptionChanged', subscriptionId: idOf(stream) })
    else if (event.type === 'BusRetentionChanged') this.#manager.handle({ type: 'retentionChanged', busId: event.id })
    this.#stepSoon()
  }

  #stepSoon(): void {
    if (this.#isStepDue || !this.#manager.hasWork) return
    this.#isStepDue = true
    this.context.clock.soon(() => {
      this.#isStepDue = false
      if (this.#isAbandoned) return
      const nowMs = this.context.clock.nowMs()
      this.#haltIfStoreIsAway(nowMs)
      for (const effect of this.#manager.step(nowMs)) this.#perform(effect)
      this.#stepSoon()
    })
  }

  #haltIfStoreIsAway(nowMs: number): void {
    const { storeOutages } = this.context
    if (this.#manager.isStoreAway || !storeOutages.isAway(nowMs)) return
    this.#manager.handle({ type: 'storeWentAway' })
    storeOutages.afterOutage(() => {
      this.#manager.handle({ type: 'storeCameBack' })
      this.#stepSoon()
    })
  }

  #perform(effect: Effect<PreparedRequest>): void {
    switch (effect.type) {
      case 'prepare':
        return this.#prepare(effect.pending)
      case 'call':
        return this.background.watch(this.#call(effect.call))
      case 'write':
        return this.background.watch(this.#write(effect))
      case 'record':
        return this.#record(effect)
      case 'read':
        return this.background.retryInBackground('reading bus events', async () => {
          const batches = await this.busEvents.read(effect)
          if (effect.history) await reportLostHistory(this.context, this.reader, effect, batches)
          this.#manager.handle({ type: 'busEventsRead', read: effect, records: batches })
          this.#stepSoon()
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
    const origin = { node: this.ownership.node, ...ORIGIN }
    this.background.retryInBackground('recording deliveries', () =>
      recordOrFail(this.context, streams.deliveries(effect.busId), origin, decide),
    )
  }

  #prepare(pending: BatchEntry<PreparedRequest>): void {
    this.#preparing ??= { count: 0, letGo: this.background.hold() }
    this.#preparing.count++
    this.sender
      .prepare(pending)
      .then(
        (preparedRequest) => this.#prepared(pending, preparedRequest),
        (fault: unknown) => this.#prepared(pending, undefined, fault),
      )
      .catch(this.background.fail)
  }

  #prepared(pending: BatchEntry<PreparedRequest>, preparedRequest: PreparedRequest | undefined, fault?: unknown): void {
    // It has been drained meanwhile.
    if (!this.#preparing) return
    if (preparedRequest) this.#manager.handle({ type: 'prepared', pending, prepared: preparedRequest })
    else
      this.#afterFault(fault, pending.subscription, () =>
        this.#manager.handle({ type: 'prepared', pending, prepared: undefined }),
      )
    this.#stepSoon()
    if (--this.#preparing.count === 0) this.#stopPreparing()
  }

  #stopPreparing(): void {
    this.#preparing?.letGo()
    this.#preparing = undefined
  }

  async #call(call: TargetCall<PreparedRequest>): Promise<void> {
    const { clock, random } = this.context
    let results
    try {
      results = await this.sender.call(call, () => !this.#isAbandoned && this.#manager.wants(call, clock.nowMs()))
    } catch (fault) {
      return this.#afterFault(fault, call.subscription, () =>
        this.#manager.handle({ type: 'callCancelled', call, nowMs: clock.nowMs() }),
      )
    }
    const result = results && { results, jitter: results.some(({ failure }) => failure) ? random.fraction() : 0 }
    const nowMs = clock.nowMs()
    this.#manager.handle(
      result ? { type: 'callFinished', call, result, nowMs } : { type: 'callCancelled', call, nowMs },
    )
    this.#stepSoon()
  }

  async #write(effect: SendDeadLetter): Promise<void> {
    const { clock, random } = this.context
    let messages
    try {
      messages = await this.sender.write(effect, () => !this.#isAbandoned && this.#manager.maySend(clock.nowMs()))
    } catch (fault) {
      return this.#afterFault(fault, effect.subscription, () =>
        this.#manager.handle({ type: 'writeCancelled', write: effect }),
      )
    }
    const result = messages && { messages, jitter: random.fraction() }
    this.#manager.handle(
      result
        ? { type: 'writeFinished', write: effect, result, nowMs: clock.nowMs() }
        : { type: 'writeCancelled', write: effect },
    )
    this.#stepSoon()
  }

  #afterFault(err: unknown, subscription: Subscription, giveBack: () => void): void {
    const { clock, log } = this.context
    if (clock.nowMs() - this.#faultLoggedMs >= FAULT_PAUSE_MS) {
      this.#faultLoggedMs = clock.nowMs()
      log.error({ err, subscriberArn: subscription.arn }, 'An attempt could not be made, and uses no retry')
      // The cause may be that the store is away, which nothing else shows while there is nothing to append.
      this.context.storeOutages.probe()
    }
    clock.at(clock.nowMs() + FAULT_PAUSE_MS, () => {
      giveBack()
      this.#stepSoon()
    })
  }

  #setTimer(timer: SetTimer): void {
    const key = `${timer.kind} ${timer.id}`
    this.#timers.get(key)?.()
    const cancel = this.context.clock.at(timer.atMs, () => {
      this.#timers.delete(key)
      this.#manager.handle({ type: 'timerFired', timer })
      this.#stepSoon()
    })
    this.#timers.set(key, cancel)
  }
}
