import type { Batch } from '../publishing/bus-event.js'
import type { Recorded } from '../recorded.js'
import { Dispatcher, type Attempt, type Finished } from './dispatcher.js'
import type { Effect, ReadBusEvents, Sleeper } from './effects.js'
import { subscribersIn, type DeliveryEvent } from './events.js'
import { Intake } from './intake.js'
import { Pace } from './pace.js'
import type { DeliveryView } from './view.js'

const IN_FLIGHT_PER_SUBSCRIBER = 256
/** Past this many in all, each subscriber gets only a few, so that hanging targets cannot use up the sockets. */
const CROWDED_IN_FLIGHT = 2048
const IN_FLIGHT_WHEN_CROWDED = 8
const UNLIMITED_RATE = 1e9

/** A target's rate limit, and the subscribers that are waiting their turn at it. */
interface Gate {
  readonly targetArn: string
  readonly pace: Pace
  readonly queue: Set<Dispatcher>
}

/**
 * The delivery process manager. Its inputs only note what has happened; `step` then says what to do about it.
 * Everything it holds is derived from the view, so after a crash a new one carries on where the ledger ends.
 */
export class ProcessManager {
  readonly #intakes = new Map<string, Intake>()
  readonly #dispatchers = new Map<string, Dispatcher>()
  readonly #gates = new Map<string, Gate>()
  readonly #stirred = { intakes: new Set<Intake>(), dispatchers: new Set<Dispatcher>(), gates: new Set<Gate>() }
  readonly #alarms = new Map<string, number>()
  /** Attempts that hold a permit and have not used it. */
  readonly #unsent = new Set<Attempt>()
  #inFlight = 0
  #isDraining = false

  constructor(
    private readonly view: DeliveryView,
    private readonly propagationDelayMs: number,
    busIds: readonly string[],
  ) {
    for (const busId of busIds) this.#intake(busId)
    for (const subscriberId of view.subscriberIds()) {
      const subscriber = view.inForce(subscriberId)
      if (subscriber) {
        const intake = this.#intake(subscriber.busId)
        intake.matcher.adopt(subscriber, view.progressOf(subscriberId).revision)
        intake.replaying.add(subscriberId)
        if (view.progressOf(subscriberId).open > 0) this.#dispatcher(subscriberId)
      }
      for (const change of view.changesOf(subscriberId)) this.#intake(change.subscriber.busId).matcher.expect(change)
    }
  }

  busEventsPublished(busId: string): void {
    this.#intake(busId)
  }

  subscriberChanged(subscriberId: string): void {
    const change = this.view.changesOf(subscriberId).at(-1)
    if (change) this.#intake(change.subscriber.busId).matcher.expect(change)
  }

  retentionChanged(busId: string): void {
    for (const [id, dispatcher] of this.#dispatchers) if (dispatcher.busId === busId) this.#dispatcher(id)?.reconsider()
  }

  /** Takes one of its own domain events back from the ledger. */
  recorded(busId: string, { event, endsAppend }: Recorded<DeliveryEvent>): void {
    this.#intake(busId).observe(event, endsAppend)
    for (const { subscriberId } of subscribersIn(event)) {
      const dispatcher = this.#dispatcher(subscriberId)
      dispatcher?.observe(event)
      if (dispatcher && !this.view.inForce(subscriberId)) this.#dispatchers.delete(subscriberId)
    }
  }

  busEventsRead(read: ReadBusEvents, batches: readonly Batch[]): void {
    this.#intake(read.busId).busEventsRead(read, batches)
  }

  /** Asked just before a request leaves. If the answer is no, the attempt must be withdrawn. */
  clearToSend(attempt: Attempt, nowMs: number): boolean {
    const dispatcher = this.#dispatcherOf(attempt)
    if (!dispatcher.stillWants(attempt, nowMs)) return false
    this.#settlePermit(attempt, dispatcher)?.use(nowMs)
    return true
  }

  attemptFinished(attempt: Attempt, finished: Finished, nowMs: number): void {
    this.#landed(attempt).finish(attempt, finished, nowMs)
  }

  /** The attempt does not count: the subscriber no longer wants it, or the fault was ours. */
  attemptWithdrawn(attempt: Attempt): void {
    this.#landed(attempt).withdraw(attempt)
  }

  wake({ kind, id }: Sleeper): void {
    this.#alarms.delete(`${kind} ${id}`)
    if (kind === 'bus') this.#intake(id)
    else if (kind === 'subscriber') this.#dispatcher(id)
    else this.#gate(id)
  }

  /** From now on it starts nothing, and only records what is already under way. */
  drain(): void {
    this.#isDraining = true
  }

  get hasWork(): boolean {
    const { intakes, dispatchers, gates } = this.#stirred
    return intakes.size + dispatchers.size + gates.size > 0
  }

  step(nowMs: number): Effect[] {
    const effects: Effect[] = []
    const alarm = (kind: Sleeper['kind'], id: string, atMs: number): void => {
      if (this.#isDraining || atMs <= nowMs || atMs >= (this.#alarms.get(`${kind} ${id}`) ?? Infinity)) return
      this.#alarms.set(`${kind} ${id}`, atMs)
      effects.push({ type: 'alarm', kind, id, atMs })
    }
    const { intakes, dispatchers, gates } = this.#stirred

    if (!this.#isDraining) {
      for (const dispatcher of dispatchers) {
        dispatcher.sweep(nowMs)
        this.#gate(dispatcher.targetArn).queue.add(dispatcher)
      }
      for (const gate of gates) alarm('target', gate.targetArn, this.#admit(gate, nowMs, effects))
    }
    for (const dispatcher of dispatchers) {
      if (dispatcher.hasOutcomes) this.#intake(dispatcher.busId).withOutcomes.add(dispatcher)
      alarm('subscriber', dispatcher.subscriberId, dispatcher.wakeAtMs(nowMs))
    }
    for (const intake of intakes) {
      intake.flush(nowMs, effects)
      if (!this.#isDraining) intake.read(nowMs, effects)
      alarm('bus', intake.busId, intake.matcher.nextChangeDueMs)
    }
    for (const stirred of [intakes, dispatchers, gates]) stirred.clear()
    return effects
  }

  /**
   * Starts attempts while the target's rate allows, and says when it next will. Subscribers take turns, so that
   * one's long backlog cannot make another's bus events run out of time.
   */
  #admit({ targetArn, pace, queue }: Gate, nowMs: number, effects: Effect[]): number {
    const rate = this.view.ratePerSecondOf(targetArn) ?? UNLIMITED_RATE
    for (const dispatcher of queue) {
      this.#stirred.dispatchers.add(dispatcher)
      const inFlightMax = this.#inFlight < CROWDED_IN_FLIGHT ? IN_FLIGHT_PER_SUBSCRIBER : IN_FLIGHT_WHEN_CROWDED
      const delivery = dispatcher.peek(inFlightMax, nowMs)
      const freeAtMs = delivery ? pace.freeAtMs(rate, nowMs) : nowMs
      if (freeAtMs > nowMs) {
        for (const waiting of queue) waiting.throttle(nowMs)
        return freeAtMs
      }
      queue.delete(dispatcher)
      // A slow transformer must not sit on all of a shared target's permits.
      if (!delivery || dispatcher.preparing >= rate / 2) continue
      pace.take()
      const attempt = dispatcher.start(delivery, nowMs)
      this.#unsent.add(attempt)
      this.#inFlight++
      effects.push({ type: 'attempt', attempt })
      queue.add(dispatcher)
    }
    return Infinity
  }

  #landed(attempt: Attempt): Dispatcher {
    const dispatcher = this.#dispatcherOf(attempt)
    this.#settlePermit(attempt, dispatcher)?.giveBack()
    this.#inFlight--
    return dispatcher
  }

  /** The pace that the attempt still holds a permit of, if it does. */
  #settlePermit(attempt: Attempt, dispatcher: Dispatcher): Pace | undefined {
    if (!this.#unsent.delete(attempt)) return undefined
    dispatcher.preparing--
    return this.#gate(dispatcher.targetArn).pace
  }

  #dispatcherOf({ subscriber }: Attempt): Dispatcher {
    const dispatcher = this.#dispatcher(subscriber.id)
    if (!dispatcher) throw new Error(`${subscriber.arn} was retired with an attempt in flight`)
    return dispatcher
  }

  // These three find or make a part, and mark it for the next step.

  #intake(busId: string): Intake {
    let intake = this.#intakes.get(busId)
    if (!intake) this.#intakes.set(busId, (intake = new Intake(busId, this.view, this.propagationDelayMs)))
    this.#stirred.intakes.add(intake)
    return intake
  }

  #dispatcher(subscriberId: string): Dispatcher | undefined {
    let dispatcher = this.#dispatchers.get(subscriberId)
    if (!dispatcher) {
      const subscriber = this.view.inForce(subscriberId)
      if (!subscriber) return undefined
      this.#dispatchers.set(subscriberId, (dispatcher = new Dispatcher(subscriber, this.view, this.propagationDelayMs)))
    }
    this.#stirred.dispatchers.add(dispatcher)
    return dispatcher
  }

  #gate(targetArn: string): Gate {
    let gate = this.#gates.get(targetArn)
    if (!gate) this.#gates.set(targetArn, (gate = { targetArn, pace: new Pace(), queue: new Set() }))
    this.#stirred.gates.add(gate)
    return gate
  }
}
