// The process manager owns three kinds of part, and steps those that something has happened to. README.md has the map.
import type { RecordedEvent } from '../event-sourcing/recorded.js'
import { BusWorker } from './bus-worker.js'
import { ByteBudget } from './byte-budget.js'
import type { Preparation, TargetCall } from './call.js'
import { WAIT_MIN_MS } from './delays.js'
import { Dispatcher } from './dispatcher/dispatcher.js'
import type { Effect, Input, TimerKey } from './effects.js'
import { subscribersIn, type DeliveryEvent } from './events.js'
import { firstCalledArn, type Subscription } from './subscription.js'
import { TargetQueue } from './target-queue.js'
import type { DeliveryView } from './view.js'

/** Calls are prepared this far ahead of a target's rate. */
const LOOKAHEAD_MS = 50
const UNLIMITED_RATE = 1e9

/** What a node may have in flight at once. Past either limit, deliveries wait. */
export interface Capacity {
  readonly callsMax: number
  readonly bytesMax: number
}

/**
 * How many calls one subscription may have in flight, while the node has `calls` of its `callsMax` in flight or about
 * to be. Each holds a socket, and targets that hang must neither use them all up nor shut out the others.
 */
export const concurrencyShare = (calls: number, callsMax: number): number => {
  if (3 * calls < callsMax) return 256
  return 3 * calls < 2 * callsMax ? 8 : 1
}

/**
 * The delivery process manager, a deterministic state machine that does no I/O and reads no clock. `handle` notes what
 * has happened, and `step` returns what to do about it. Its state is derived from the view, so after a crash a new one
 * carries on where the ledger ends.
 */
export class ProcessManager<Prepared extends Preparation> {
  readonly #busWorkers = new Map<string, BusWorker>()
  readonly #dispatchers = new Map<string, Dispatcher<Prepared>>()
  readonly #targetQueues = new Map<string, TargetQueue<Prepared>>()
  /** The parts that the next step must visit. */
  readonly #dirty = {
    busWorkers: new Set<BusWorker>(),
    dispatchers: new Set<Dispatcher<Prepared>>(),
    targetQueues: new Set<TargetQueue<Prepared>>(),
  }
  /** Target queues that may have calls to launch. They stay here while the node has as many in flight as it may. */
  readonly #awaitingTurn = new Set<TargetQueue<Prepared>>()
  /** When each dispatcher last asked to be visited again. */
  readonly #wakeTimes = new WeakMap<Dispatcher<Prepared>, number>()
  readonly #timers = new Map<string, number>()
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

  /** Notes one input, and marks the parts that it concerns. Inputs about a bus that it does not have are ignored. */
  handle(input: Input<Prepared>): void {
    switch (input.type) {
      case 'prepared': {
        const dispatcher = this.#activeDispatcher(input.pending.subscription)
        dispatcher.setPrepared(input.pending, input.prepared)
        return this.#markAndEnqueue(dispatcher)
      }
      case 'callEnriched': {
        // It holds no socket while it waits.
        this.#inFlight--
        const queue = this.#targetQueueFor(input.call.subscription.targetArn)
        queue.joinEnriched(input.call)
        return this.#markDirty(queue)
      }
      case 'callFinished':
      case 'callCancelled': {
        this.#inFlight--
        const dispatcher = this.#activeDispatcher(input.call.subscription)
        if (input.type === 'callFinished') dispatcher.finish(input.call, input.result, input.nowMs)
        else dispatcher.cancel(input.call, input.nowMs)
        return this.#markAndEnqueue(dispatcher)
      }
      case 'writeFinished':
      case 'writeCancelled': {
        const { subscription, letter } = input.write
        const dispatcher = this.#activeDispatcher(subscription)
        if (input.type === 'writeFinished') dispatcher.deadLetterSender.finish(letter, input.result, input.nowMs)
        else dispatcher.deadLetterSender.release(letter.id)
        return this.#markDirty(dispatcher)
      }
      case 'busEventsRead': {
        const busWorker = this.#busWorkers.get(input.read.busId)
        busWorker?.busEventsRead(input.read, input.records)
        return this.#markDirty(busWorker)
      }
      case 'timerFired':
        return this.#wake(input.timer)

      case 'recorded':
        return this.#observe(input.busId, input.recorded)
      case 'busEventsPublished':
        return this.#markDirty(this.#busWorkers.get(input.busId))
      case 'subscriptionChanged': {
        const change = this.view.pendingRevisionsOf(input.subscriptionId).at(-1)
        if (!change) return
        const busWorker = this.#busWorkers.get(change.subscription.busId)
        busWorker?.matcher.expect(change)
        return this.#markDirty(busWorker)
      }
      case 'retentionChanged':
      case 'busEventsErased':
        for (const dispatcher of this.#dispatchersOn(input.busId)) {
          if (input.type === 'busEventsErased') dispatcher.afterErasure()
          else dispatcher.reconsider()
          this.#markDirty(dispatcher)
        }
        return

      case 'takeBuses':
        return this.#take(input.busIds)
      case 'releaseBus':
        this.#releasing.add(input.busId)
        for (const dispatcher of this.#dispatchersOn(input.busId)) dispatcher.putBackUnsent()
        return this.#markDirty(this.#busWorkers.get(input.busId))
      case 'earlierRequest': {
        const queue = this.#targetQueueFor(input.targetArn)
        queue.countEarlierRequest(input.startedMs)
        return this.#markDirty(queue)
      }
      case 'leased':
        this.#leasedUntilMs = input.untilMs
        return this.#catchUpAfterHalt()
      case 'storeWentAway':
        this.#isStoreAway = true
        return
      case 'storeCameBack':
        this.#isStoreAway = false
        return this.#catchUpAfterHalt()
      case 'drain':
        this.#isDraining = true
    }
  }

  /** Visits the dirty parts, and returns the effects that they ask for. Call it again while `hasWork` is true. */
  step(nowMs: number): Effect<Prepared>[] {
    const effects: Effect<Prepared>[] = []
    const setTimer = (kind: TimerKey['kind'], id: string, atMs: number): void => {
      if (this.#isDraining || atMs <= nowMs || atMs === Infinity) return
      if (atMs >= (this.#timers.get(`${kind} ${id}`) ?? Infinity)) return
      this.#timers.set(`${kind} ${id}`, atMs)
      effects.push({ type: 'timer', kind, id, atMs })
    }
    const { busWorkers, dispatchers, targetQueues } = this.#dirty

    const maySend = this.maySend(nowMs)
    // When a halt begins, every dispatcher is visited so that it notes the delay.
    if (!maySend && !this.#wasHalted) for (const dispatcher of this.#dispatchers.values()) dispatchers.add(dispatcher)
    this.#wasHalted ||= !maySend

    // First, the target queues launch the calls that are prepared.
    for (const queue of targetQueues) this.#awaitingTurn.add(queue)
    targetQueues.clear()
    for (const queue of maySend ? this.#awaitingTurn : []) {
      if (this.#inFlight === this.#callsMax) break
      setTimer('target', queue.targetArn, this.#admit(queue, nowMs, effects))
    }

    // Then the dispatchers pick what to prepare next.
    let calls = this.#inFlight
    let isMemoryQueueNew = false
    const visit = (dispatcher: Dispatcher<Prepared>): void => {
      const { id, busId } = dispatcher.subscription
      isMemoryQueueNew ||= !this.#budget.hasQueue
      const halt = maySend && !this.#releasing.has(busId) ? undefined : this.#isStoreAway ? 'store' : 'handover'
      const dueMs = this.#wakeTimes.get(dispatcher) ?? nowMs
      if (nowMs - dueMs >= WAIT_MIN_MS) dispatcher.pendingEvents.waits.delays.add('stall', dueMs, nowMs)
      if (!halt) this.#advance(dispatcher, concurrencyShare(calls, this.#callsMax), nowMs, effects)
      dispatcher.noteDelay(halt, this.#inFlight === this.#callsMax, nowMs)
      calls += dispatcher.unsentCount
      if (!dispatcher.pendingEvents.isEmpty) {
        const busWorker = this.#busWorkers.get(busId)
        busWorker?.pendingEvents.add(dispatcher.pendingEvents)
        this.#markDirty(busWorker)
      }
      const wakeAtMs = dispatcher.wakeAtMs(nowMs)
      this.#wakeTimes.set(dispatcher, wakeAtMs)
      setTimer('subscription', id, wakeAtMs)
    }
    for (const dispatcher of dispatchers) visit(dispatcher)
    dispatchers.clear()
    for (let holding; (holding = this.#budget.admit());) {
      const dispatcher = this.#dispatchers.get(holding.subscriberId)
      if (dispatcher) visit(dispatcher)
    }
    // Batches that are waiting for their windows hold memory that others now need.
    if (isMemoryQueueNew && this.#budget.hasQueue)
      for (const dispatcher of this.#dispatchers.values()) if (dispatcher.hasOpenBatch) dispatchers.add(dispatcher)

    // Last, the bus workers record all that was decided, and read more bus events.
    for (const busWorker of busWorkers) {
      const mayRead = !this.#isDraining && !this.#releasing.has(busWorker.busId)
      busWorker.flush(nowMs, mayRead, effects)
      if (mayRead) busWorker.read(nowMs, effects)
      setTimer('bus', busWorker.busId, busWorker.matcher.nextChangeDueMs)
    }
    busWorkers.clear()
    for (const busId of this.#releasing) if (this.#releaseIfIdle(busId)) effects.push({ type: 'release', busId })
    return effects
  }

  get hasWork(): boolean {
    const { busWorkers, dispatchers, targetQueues } = this.#dirty
    return busWorkers.size + dispatchers.size + targetQueues.size > 0
  }

  get isStoreAway(): boolean {
    return this.#isStoreAway
  }

  has(busId: string): boolean {
    return this.#busWorkers.has(busId)
  }

  /** Returns false once it is draining, and while the store is away or its lease has run out. */
  maySend(nowMs: number): boolean {
    return !this.#isDraining && !this.#isStoreAway && nowMs < this.#leasedUntilMs
  }

  /** Whether a call that has had to wait since its launch may still be sent. */
  wants(call: TargetCall<Prepared>, nowMs: number): boolean {
    return this.maySend(nowMs) && this.#dispatchers.get(call.subscription.id)!.wants(call, nowMs)
  }

  /** Starts delivering for those of the buses that it does not have yet, from where the view says they stand. */
  #take(busIds: readonly string[]): void {
    const { view } = this
    const taken = new Map<string, BusWorker>()
    for (const busId of busIds) {
      if (this.has(busId)) continue
      const busWorker = new BusWorker(busId, view, this.propagationDelayMs)
      taken.set(busId, busWorker)
      this.#busWorkers.set(busId, busWorker)
      this.#markDirty(busWorker)
    }
    if (taken.size === 0) return
    for (const id of view.subscriberIds()) {
      const subscription = view.appliedSubscription(id)
      const busWorker = subscription && taken.get(subscription.busId)
      if (busWorker) {
        busWorker.matcher.adopt(subscription, view.progressOf(id).revision)
        busWorker.replaying.add(id)
        if (view.progressOf(id).open > 0 || view.deadLettersOf(id).next(1).length > 0) {
          const dispatcher = this.#activeDispatcher(subscription)
          dispatcher.noteStart()
          this.#markDirty(dispatcher)
        }
      }
      for (const change of view.pendingRevisionsOf(id)) taken.get(change.subscription.busId)?.matcher.expect(change)
    }
  }

  #observe(busId: string, { event, endsAppend, timeMs }: RecordedEvent<DeliveryEvent>): void {
    const busWorker = this.#busWorkers.get(busId)
    busWorker?.observe(event, endsAppend)
    this.#markDirty(busWorker)
    for (const { subscriberId } of subscribersIn(event)) {
      const dispatcher = this.#dispatcherFor(subscriberId)
      if (!dispatcher) continue
      dispatcher.observe(event, timeMs)
      this.#markDirty(dispatcher)
      if (this.view.appliedSubscription(subscriberId)) continue
      this.#dispatchers.delete(subscriberId)
      // The subscription is gone, and its target may be too. A queue that is wanted after all is made again.
      for (const queue of this.#targetQueues.values())
        if (queue.isIdle(timeMs)) this.#targetQueues.delete(queue.targetArn)
    }
  }

  #wake({ kind, id }: TimerKey): void {
    this.#timers.delete(`${kind} ${id}`)
    if (kind === 'bus') this.#markDirty(this.#busWorkers.get(id))
    else this.#markDirty(kind === 'subscription' ? this.#dispatcherFor(id) : this.#targetQueueFor(id))
  }

  #catchUpAfterHalt(): void {
    if (!this.#wasHalted) return
    this.#wasHalted = false
    for (const part of [...this.#dispatchers.values(), ...this.#targetQueues.values()]) this.#markDirty(part)
  }

  /** Launches the calls that the target's rate and the node's capacity allow. Returns when the rate will allow more. */
  #admit(queue: TargetQueue<Prepared>, nowMs: number, effects: Effect<Prepared>[]): number {
    const before = effects.length
    const limits = { ratePerSecond: this.#rateOf(queue.targetArn), callsMax: this.#callsMax - this.#inFlight }
    const freeAtMs = queue.admit(limits, nowMs, effects, this.#dirty.dispatchers)
    this.#inFlight += effects.length - before
    this.#awaitingTurn.delete(queue)
    if (this.#inFlight === this.#callsMax) this.#awaitingTurn.add(queue)
    return freeAtMs
  }

  /** Ends what can no longer be sent, asks for as many calls to be prepared as can soon go, and sends dead letters. */
  #advance(dispatcher: Dispatcher<Prepared>, share: number, nowMs: number, effects: Effect<Prepared>[]): void {
    const { subscription } = dispatcher
    dispatcher.sweep(nowMs)
    const couldLaunch = dispatcher.canLaunch
    dispatcher.inFlightMax = share
    const lookahead = 1 + (this.#rateOf(firstCalledArn(subscription)) * LOOKAHEAD_MS) / 1000
    for (let pending; (pending = dispatcher.pick(lookahead, nowMs));) effects.push({ type: 'prepare', pending })
    // A batch whose window has just closed was prepared earlier, so no input will come to queue it.
    if (!couldLaunch) this.#joinTargetQueue(dispatcher)
    for (const letter of dispatcher.deadLetterSender.take(nowMs))
      effects.push({ type: 'write', subscription: dispatcher.settingsOf(letter), letter })
  }

  /** Forgets the bus and returns true, unless some of its work is still under way. */
  #releaseIfIdle(busId: string): boolean {
    const dispatchers = this.#dispatchersOn(busId)
    if (this.#busWorkers.get(busId)?.isBusy || dispatchers.some(({ isBusy }) => isBusy)) return false
    for (const dispatcher of dispatchers) {
      this.#dispatchers.delete(dispatcher.subscription.id)
      this.#targetQueues.get(firstCalledArn(dispatcher.subscription))?.leave(dispatcher)
    }
    this.#busWorkers.delete(busId)
    return this.#releasing.delete(busId)
  }

  #markAndEnqueue(dispatcher: Dispatcher<Prepared>): void {
    this.#markDirty(dispatcher)
    this.#joinTargetQueue(dispatcher)
  }

  #joinTargetQueue(dispatcher: Dispatcher<Prepared>): void {
    if (!dispatcher.canLaunch) return
    const queue = this.#targetQueueFor(firstCalledArn(dispatcher.subscription))
    queue.join(dispatcher)
    this.#markDirty(queue)
  }

  #markDirty(part: Dispatcher<Prepared> | TargetQueue<Prepared> | BusWorker | undefined): void {
    if (part instanceof Dispatcher) this.#dirty.dispatchers.add(part)
    else if (part instanceof TargetQueue) this.#dirty.targetQueues.add(part)
    else if (part) this.#dirty.busWorkers.add(part)
  }

  #rateOf(targetArn: string): number {
    return this.view.ratePerSecondOf(targetArn) ?? UNLIMITED_RATE
  }

  #dispatchersOn(busId: string): Dispatcher<Prepared>[] {
    return [...this.#dispatchers.values()].filter(({ subscription }) => subscription.busId === busId)
  }

  /** Returns the dispatcher of a subscription that has work under way, and so must have one. */
  #activeDispatcher({ id, arn }: Subscription): Dispatcher<Prepared> {
    const dispatcher = this.#dispatcherFor(id)
    if (!dispatcher) throw new Error(`${arn} was retired with an attempt under way`)
    return dispatcher
  }

  /** A dispatcher is made on first use. Returns `undefined` if the subscription is gone, or on another node's bus. */
  #dispatcherFor(subscriptionId: string): Dispatcher<Prepared> | undefined {
    let dispatcher = this.#dispatchers.get(subscriptionId)
    if (dispatcher) return dispatcher
    const subscription = this.view.appliedSubscription(subscriptionId)
    const busWorker = subscription && this.#busWorkers.get(subscription.busId)
    if (!busWorker) return undefined
    dispatcher = new Dispatcher<Prepared>(
      subscription,
      this.view,
      this.propagationDelayMs,
      this.#budget,
      busWorker.takenAtSequence,
    )
    this.#dispatchers.set(subscriptionId, dispatcher)
    return dispatcher
  }

  #targetQueueFor(targetArn: string): TargetQueue<Prepared> {
    let queue = this.#targetQueues.get(targetArn)
    if (!queue) this.#targetQueues.set(targetArn, (queue = new TargetQueue<Prepared>(targetArn)))
    return queue
  }
}
