// Delivery is made of three kinds of part, which this file keeps and steps.
//
// An Intake for each bus has its Matcher open deliveries, and records all that the parts decide.
// A Dispatcher for each subscriber picks open deliveries, batches them into calls, and retries or ends them.
// A Gate for each target gives those calls their turns within its rate.
// They share one ByteBudget, which bounds the memory that the node's deliveries hold.
//
// What they may know is in view.ts, what they ask of the shell in effects.ts, and what they record in events.ts.
import type { PublishedRecord } from '../publishing/bus-event.js'
import type { RecordedEvent } from '../event-sourcing/recorded.js'
import type { Subscriber } from '../aggregates/subscriber/state.js'
import { ByteBudget } from './byte-budget.js'
import type { TargetCall, CallResult, Preparation } from './call.js'
import { concurrencyShare } from './concurrency-share.js'
import { Dispatcher } from './dispatcher/dispatcher.js'
import type { BatchEntry } from './dispatcher/batch.js'
import type { DeadLetterResult } from './dispatcher/dead-letter-sender.js'
import type { Effect, ReadBusEvents, TimerKey, SendDeadLetter } from './effects.js'
import { subscribersIn, type DeliveryEvent } from './events.js'
import { TargetQueue } from './target-queue.js'
import { BusWorker } from './bus-worker.js'
import type { DeliveryView } from './view.js'

/** Calls are prepared this far ahead of a target's rate. */
const LOOKAHEAD_MS = 50
const UNLIMITED_RATE = 1e9

/** What a node may have in flight at once. Past either limit, deliveries wait their turn. */
export interface Capacity {
  readonly callsMax: number
  readonly bytesMax: number
}

/**
 * The delivery process manager. Its inputs only note what has happened; `step` then says what to do about it.
 * Everything it holds is derived from the view, so after a crash a new one carries on where the ledger ends.
 */
export class ProcessManager<Prepared extends Preparation> {
  readonly #busWorkers = new Map<string, BusWorker>()
  readonly #dispatchers = new Map<string, Dispatcher<Prepared>>()
  readonly #gates = new Map<string, TargetQueue<Prepared>>()
  readonly #stirred = {
    busWorkers: new Set<BusWorker>(),
    dispatchers: new Set<Dispatcher<Prepared>>(),
    gates: new Set<TargetQueue<Prepared>>(),
  }
  /** Gates that may have calls to launch. They stay here while the node has as many in flight as it may. */
  readonly #awaitingTurn = new Set<TargetQueue<Prepared>>()
  readonly #alarms = new Map<string, number>()
  readonly #releasing = new Set<string>()
  readonly #budget: ByteBudget
  readonly #callsMax: number
  #leasedUntilMs = Infinity
  #isStoreAway = false
  /** Set once a step has passed over work because nothing could be sent. */
  #wasHalted = false
  #inFlight = 0
  #isDraining = false

  constructor(
    private readonly view: DeliveryView,
    private readonly propagationDelayMs: number,
    { callsMax, bytesMax }: Capacity,
  ) {
    this.#callsMax = callsMax
    this.#budget = new ByteBudget(bytesMax)
  }

  /** Starts on those of these buses that it does not have. It ignores whatever it is told of any other bus. */
  take(busIds: readonly string[]): void {
    const { view } = this
    const taken = new Set(busIds.filter((busId) => !this.#busWorkers.has(busId)))
    if (taken.size === 0) return
    for (const busId of taken) {
      this.#busWorkers.set(busId, new BusWorker(busId, view, this.propagationDelayMs))
      this.#busWorker(busId)
    }
    const newBusWorkerOf = ({ busId }: Subscriber) => (taken.has(busId) ? this.#busWorkers.get(busId) : undefined)
    for (const subscriberId of view.subscriberIds()) {
      const subscriber = view.inForce(subscriberId)
      const busWorker = subscriber && newBusWorkerOf(subscriber)
      if (busWorker) {
        busWorker.matcher.adopt(subscriber, view.progressOf(subscriberId).revision)
        busWorker.replaying.add(subscriberId)
        if (view.progressOf(subscriberId).open > 0 || view.deadLettersOf(subscriberId).next(1).length > 0)
          this.#dispatcher(subscriberId)?.noteStart()
      }
      for (const change of view.changesOf(subscriberId)) newBusWorkerOf(change.subscriber)?.matcher.expect(change)
    }
  }

  /** Before it sends anything, and oldest first. */
  rememberRequest(targetArn: string, startedMs: number): void {
    this.#gate(targetArn).remember(startedMs)
  }

  has(busId: string): boolean {
    return this.#busWorkers.has(busId)
  }

  /** Starts nothing more for the bus, and lets go of it once what is under way is recorded. */
  release(busId: string): void {
    this.#releasing.add(busId)
    for (const dispatcher of this.#dispatchersOn(busId)) dispatcher.putBackUnsent()
    this.#busWorker(busId)
  }

  /** From that time nothing is sent, unless the lease is extended. */
  leaseUntil(timeMs: number): void {
    this.#leasedUntilMs = timeMs
    this.#catchUpAfterHalt()
  }

  get isStoreAway(): boolean {
    return this.#isStoreAway
  }

  /** Until the store is back nothing is sent, and no delivery is ended for its age. */
  storeWentAway(): void {
    this.#isStoreAway = true
  }

  /** Call it once the view's timeline has the outage. */
  storeCameBack(): void {
    this.#isStoreAway = false
    this.#catchUpAfterHalt()
  }

  #catchUpAfterHalt(): void {
    if (!this.#wasHalted) return
    this.#wasHalted = false
    for (const id of this.#dispatchers.keys()) this.#dispatcher(id)
    for (const targetArn of this.#gates.keys()) this.#gate(targetArn)
  }

  busEventsPublished(busId: string): void {
    this.#busWorker(busId)
  }

  subscriberChanged(subscriberId: string): void {
    const change = this.view.changesOf(subscriberId).at(-1)
    if (change) this.#busWorker(change.subscriber.busId)?.matcher.expect(change)
  }

  retentionChanged(busId: string): void {
    for (const { subscriber } of this.#dispatchersOn(busId)) this.#dispatcherOf(subscriber).reconsider()
  }

  /** Takes one of its own domain events back from the ledger. */
  recorded(busId: string, { event, endsAppend, timeMs }: RecordedEvent<DeliveryEvent>): void {
    this.#busWorker(busId)?.observe(event, endsAppend)
    for (const { subscriberId } of subscribersIn(event)) {
      const dispatcher = this.#dispatcher(subscriberId)
      dispatcher?.observe(event, timeMs)
      if (!dispatcher || this.view.inForce(subscriberId)) continue
      this.#dispatchers.delete(subscriberId)
      // Targets go with their subscribers, and a gate that is wanted after all is made again.
      for (const gate of this.#gates.values()) if (gate.isIdle(timeMs)) this.#gates.delete(gate.targetArn)
    }
  }

  busEventsRead(read: ReadBusEvents, batches: readonly PublishedRecord[]): void {
    this.#busWorker(read.busId)?.busEventsRead(read, batches)
  }

  /** With nothing `prepared`, a fault of ours got in the way, and the delivery is picked again. */
  draftPrepared(draft: BatchEntry<Prepared>, prepared: Prepared | undefined): void {
    const dispatcher = this.#dispatcherOf(draft.subscriber)
    dispatcher.hold(draft, prepared)
    this.#queueUp(dispatcher)
  }

  /** With nothing `finished`, the call was not made after all, and its attempts do not count. */
  callFinished(call: TargetCall<Prepared>, finished: CallResult | undefined, nowMs: number): void {
    this.#inFlight--
    const dispatcher = this.#dispatcherOf(call.subscriber)
    dispatcher.finish(call, finished, nowMs)
    this.#queueUp(dispatcher)
  }

  /** With nothing `tried`, it was recalled or a fault of ours got in the way, and the try does not count. */
  letterTried({ subscriber, letter }: SendDeadLetter, tried: DeadLetterResult | undefined, nowMs: number): void {
    this.#dispatcherOf(subscriber).deadLetterSender.finish(letter, tried, nowMs)
  }

  wake({ kind, id }: TimerKey): void {
    this.#alarms.delete(`${kind} ${id}`)
    if (kind === 'bus') this.#busWorker(id)
    else if (kind === 'subscriber') this.#dispatcher(id)
    else this.#gate(id)
  }

  /** From now on it starts nothing, and only records what is already under way. */
  drain(): void {
    this.#isDraining = true
  }

  /** False once it is draining, and while the store is away or its lease has run out. */
  maySend(nowMs: number): boolean {
    return !this.#isDraining && !this.#isStoreAway && nowMs < this.#leasedUntilMs
  }

  /** Whether a call that has had to wait since its launch may still leave. */
  wants(call: TargetCall<Prepared>, nowMs: number): boolean {
    return this.maySend(nowMs) && this.#dispatchers.get(call.subscriber.id)!.wants(call, nowMs)
  }

  get hasWork(): boolean {
    const { busWorkers, dispatchers, gates } = this.#stirred
    return busWorkers.size + dispatchers.size + gates.size > 0
  }

  /** It may leave work for another step. */
  step(nowMs: number): Effect<Prepared>[] {
    const effects: Effect<Prepared>[] = []
    const alarm = (kind: TimerKey['kind'], id: string, atMs: number): void => {
      if (this.#isDraining || atMs <= nowMs || atMs === Infinity) return
      if (atMs >= (this.#alarms.get(`${kind} ${id}`) ?? Infinity)) return
      this.#alarms.set(`${kind} ${id}`, atMs)
      effects.push({ type: 'alarm', kind, id, atMs })
    }
    const { busWorkers, dispatchers, gates } = this.#stirred

    const maySend = this.maySend(nowMs)
    // Each dispatcher notes from when the halt holds it back.
    if (!maySend && !this.#wasHalted) for (const dispatcher of this.#dispatchers.values()) dispatchers.add(dispatcher)
    this.#wasHalted ||= !maySend
    for (const gate of gates) this.#awaitingTurn.add(gate)
    gates.clear()
    for (const gate of maySend ? this.#awaitingTurn : []) {
      if (this.#inFlight === this.#callsMax) break
      alarm('target', gate.targetArn, this.#admit(gate, nowMs, effects))
    }
    let calls = this.#inFlight
    let isQueueNew = false
    const attend = (dispatcher: Dispatcher<Prepared>): void => {
      const { id, busId } = dispatcher.subscriber
      isQueueNew ||= !this.#budget.hasQueue
      const halt = maySend && !this.#releasing.has(busId) ? undefined : this.#isStoreAway ? 'store' : 'handover'
      if (!halt) this.#advance(dispatcher, concurrencyShare(calls, this.#callsMax), nowMs, effects)
      dispatcher.noteDelay(halt, this.#inFlight === this.#callsMax, nowMs)
      calls += dispatcher.unsentCount
      if (!dispatcher.outcomes.isEmpty) this.#busWorker(busId)?.withOutcomes.add(dispatcher.outcomes)
      alarm('subscriber', id, dispatcher.wakeAtMs(nowMs))
    }
    for (const dispatcher of dispatchers) attend(dispatcher)
    dispatchers.clear()
    for (let holding; (holding = this.#budget.admit());) {
      const dispatcher = this.#dispatchers.get(holding.subscriberId)
      if (dispatcher) attend(dispatcher)
    }
    // Batches that are waiting for their windows hold memory that others now need.
    if (isQueueNew && this.#budget.hasQueue)
      for (const dispatcher of this.#dispatchers.values()) if (dispatcher.hasOpenBatch) dispatchers.add(dispatcher)
    for (const busWorker of busWorkers) {
      const mayRead = !this.#isDraining && !this.#releasing.has(busWorker.busId)
      busWorker.flush(nowMs, mayRead, effects)
      if (mayRead) busWorker.read(nowMs, effects)
      alarm('bus', busWorker.busId, busWorker.matcher.nextChangeDueMs)
    }
    busWorkers.clear()
    for (const busId of this.#releasing) if (this.#letGoOf(busId)) effects.push({ type: 'release', busId })
    return effects
  }

  /** Launches what the gate and the node allow. Says when the gate's rate will allow more. */
  #admit(gate: TargetQueue<Prepared>, nowMs: number, effects: Effect<Prepared>[]): number {
    const before = effects.length
    const allowance = { ratePerSecond: this.#rateOf(gate.targetArn), callsMax: this.#callsMax - this.#inFlight }
    const freeAtMs = gate.admit(allowance, nowMs, effects, this.#stirred.dispatchers)
    this.#inFlight += effects.length - before
    this.#awaitingTurn.delete(gate)
    if (this.#inFlight === this.#callsMax) this.#awaitingTurn.add(gate)
    return freeAtMs
  }

  /** Forgets the bus, unless something of it is still under way. */
  #letGoOf(busId: string): boolean {
    const dispatchers = this.#dispatchersOn(busId)
    if (this.#busWorkers.get(busId)?.isBusy || dispatchers.some(({ isBusy }) => isBusy)) return false
    for (const dispatcher of dispatchers) {
      this.#dispatchers.delete(dispatcher.subscriber.id)
      this.#gates.get(dispatcher.subscriber.targetArn)?.leave(dispatcher)
    }
    this.#busWorkers.delete(busId)
    return this.#releasing.delete(busId)
  }

  /** Ends what can no longer be sent, asks for as many calls to be prepared as can soon go, and writes dead letters. */
  #advance(dispatcher: Dispatcher<Prepared>, share: number, nowMs: number, effects: Effect<Prepared>[]): void {
    const { subscriber } = dispatcher
    dispatcher.sweep(nowMs)
    const couldLaunch = dispatcher.canLaunch
    dispatcher.inFlightMax = share
    const lookahead = 1 + (this.#rateOf(subscriber.targetArn) * LOOKAHEAD_MS) / 1000
    for (let draft; (draft = dispatcher.pick(lookahead, nowMs));) effects.push({ type: 'prepare', draft })
    // A batch whose window has just closed was prepared long ago.
    if (!couldLaunch) this.#queueUp(dispatcher)
    for (const letter of dispatcher.deadLetterSender.take(nowMs)) effects.push({ type: 'write', subscriber, letter })
  }

  #queueUp(dispatcher: Dispatcher<Prepared>): void {
    if (dispatcher.canLaunch) this.#gate(dispatcher.subscriber.targetArn).join(dispatcher)
  }

  #rateOf(targetArn: string): number {
    return this.view.ratePerSecondOf(targetArn) ?? UNLIMITED_RATE
  }

  #dispatchersOn(busId: string): Dispatcher<Prepared>[] {
    return [...this.#dispatchers.values()].filter(({ subscriber }) => subscriber.busId === busId)
  }

  #dispatcherOf(subscriber: Subscriber): Dispatcher<Prepared> {
    const dispatcher = this.#dispatcher(subscriber.id)
    if (!dispatcher) throw new Error(`${subscriber.arn} was retired with an attempt under way`)
    return dispatcher
  }

  // These three find a part, and mark it for the next step.

  #busWorker(busId: string): BusWorker | undefined {
    const busWorker = this.#busWorkers.get(busId)
    if (busWorker) this.#stirred.busWorkers.add(busWorker)
    return busWorker
  }

  #dispatcher(subscriberId: string): Dispatcher<Prepared> | undefined {
    let dispatcher = this.#dispatchers.get(subscriberId)
    if (!dispatcher) {
      const subscriber = this.view.inForce(subscriberId)
      if (!subscriber || !this.has(subscriber.busId)) return undefined
      this.#dispatchers.set(
        subscriberId,
        (dispatcher = new Dispatcher<Prepared>(subscriber, this.view, this.propagationDelayMs, this.#budget)),
      )
    }
    this.#stirred.dispatchers.add(dispatcher)
    return dispatcher
  }

  #gate(targetArn: string): TargetQueue<Prepared> {
    let gate = this.#gates.get(targetArn)
    if (!gate) this.#gates.set(targetArn, (gate = new TargetQueue<Prepared>(targetArn)))
    this.#stirred.gates.add(gate)
    return gate
  }
}
