import * as E from 'fp-ts/lib/Either.js'
import { isIn, type DomainEvent } from '../../domain/catalogue.js'
import type { Attempt } from '../../domain/delivery/dispatcher.js'
import type { Effect, SetAlarm } from '../../domain/delivery/effects.js'
import { ProcessManager } from '../../domain/delivery/process-manager.js'
import type { Recorded } from '../../domain/recorded.js'
import { idOf, streams } from '../../domain/streams.js'
import type { Background } from './background.js'
import type { BusEventLog } from './bus-event-log.js'
import type { Context } from './context.js'
import type { Courier } from './courier.js'

const ORIGIN = { cause: 'delivery' }
/** After a fault of ours, so that a broken disk is not asked in a tight loop. */
const FAULT_PAUSE_MS = 1000

/** The shell of the delivery process manager: it tells it what happens and performs what it asks for. */
export class Delivery {
  readonly #manager: ProcessManager
  readonly #alarms = new Map<string, () => void>()
  #isStepDue = false
  #faultLoggedMs = 0

  constructor(
    private readonly context: Context,
    private readonly background: Background,
    private readonly busEvents: BusEventLog,
    private readonly courier: Courier,
  ) {
    const { projections, settings } = context
    this.#manager = new ProcessManager(projections.deliveryView, settings.propagationDelayMs, projections.busIds())
    context.onRecorded((recorded) => this.#observe(recorded))
    this.#stepSoon()
  }

  /** Starts no more attempts. Those in flight finish and are recorded. */
  drain(): void {
    this.#manager.drain()
  }

  #observe(recorded: Recorded<DomainEvent>): void {
    const { stream, event, endsAppend } = recorded
    if (isIn('deliveries', recorded)) this.#manager.recorded(idOf(stream), recorded)
    else if (isIn('events', recorded)) this.#manager.busEventsPublished(idOf(stream))
    else if (isIn('subscriber', recorded) && endsAppend) this.#manager.subscriberChanged(idOf(stream))
    else if (event.type === 'BusRetentionChanged') this.#manager.retentionChanged(event.id)
    this.#stepSoon()
  }

  #stepSoon(): void {
    if (this.#isStepDue || !this.#manager.hasWork) return
    this.#isStepDue = true
    this.context.clock.soon(() => {
      this.#isStepDue = false
      for (const effect of this.#manager.step(this.context.clock.nowMs())) this.#perform(effect)
    })
  }

  #perform(effect: Effect): void {
    switch (effect.type) {
      case 'attempt':
        return this.background.watch(this.#attempt(effect.attempt))
      case 'record':
        return this.background.persist('recording deliveries', async () => {
          const recorded = await this.context.transact(streams.deliveries(effect.busId), ORIGIN, () =>
            E.right(effect.events),
          )
          if (E.isLeft(recorded)) throw new Error(recorded.left.message)
        })
      case 'read':
        return this.background.persist('reading bus events', async () => {
          this.#manager.busEventsRead(effect, await this.busEvents.read(effect))
          this.#stepSoon()
        })
      case 'alarm':
        return this.#setAlarm(effect)
    }
  }

  readonly #clearToSend = (attempt: Attempt): boolean => {
    const isClear = this.#manager.clearToSend(attempt, this.context.clock.nowMs())
    this.#stepSoon()
    return isClear
  }

  async #attempt(attempt: Attempt): Promise<void> {
    const { clock, chance, log } = this.context
    const withdraw = () => {
      this.#manager.attemptWithdrawn(attempt)
      this.#stepSoon()
    }
    let carried
    try {
      carried = await this.courier.carry(attempt, this.#clearToSend)
    } catch (err) {
      if (clock.nowMs() - this.#faultLoggedMs >= FAULT_PAUSE_MS) {
        this.#faultLoggedMs = clock.nowMs()
        log.error({ err, subscriberArn: attempt.subscriber.arn }, 'An attempt could not be made, and uses no retry')
      }
      return void clock.at(clock.nowMs() + FAULT_PAUSE_MS, withdraw)
    }
    if (!carried) return withdraw()
    const jitter = carried.result.failure ? chance.fraction() : 0
    this.#manager.attemptFinished(
      attempt,
      { result: carried.result, madeBody: carried.madeBody, jitter },
      clock.nowMs(),
    )
    this.#stepSoon()
  }

  #setAlarm(alarm: SetAlarm): void {
    const key = `${alarm.kind} ${alarm.id}`
    this.#alarms.get(key)?.()
    const cancel = this.context.clock.at(alarm.atMs, () => {
      this.#alarms.delete(key)
      this.#manager.wake(alarm)
      this.#stepSoon()
    })
    this.#alarms.set(key, cancel)
  }
}
