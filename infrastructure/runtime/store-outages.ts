import type { StoreOutageEnded } from '../../domain/server/events.js'
import type { Clock } from '../support/clock.js'

/** An outage begins once calls have been failing for this long, with no successful append in between. */
const FAILING_MS = 1000
/** An outage also begins once the store has left a call unanswered for this long. */
const UNANSWERED_MS = 5000

/** What the rest of the node does for an outage. */
interface OutageHandlers {
  /** Appends the record of an outage that began at that time, if one is called for. Resolves with it. */
  record(sinceMs: number): Promise<StoreOutageEnded | undefined>
  /** Asks the store something, through `watch`. */
  probe(): Promise<unknown>
  onBegin(): void
  onEnd(): void
}

/**
 * Detects outages of the event store, which must not count towards the age of deliveries. During one the node sends
 * nothing, and afterwards its first append is the record of the outage. So no delivery's age is computed without it.
 */
export class StoreOutages {
  /** The calls that the store has not answered, oldest first. */
  readonly #calls = new Set<{ readonly startedMs: number }>()
  #failingSinceMs: number | undefined
  #outageSinceMs: number | undefined
  #recording: Promise<void> | undefined
  #hasStarted = false
  readonly #waiters: (() => void)[] = []

  constructor(
    private readonly clock: Clock,
    private readonly handlers: OutageHandlers,
  ) {}

  /** Call it once the node's start is recorded. That record covers any earlier outage. */
  start(): void {
    this.#hasStarted = true
  }

  /** Times one call to the store. A full disk can still be read, so only an append shows that failures are over. */
  async watch<A>(kind: 'append' | 'read', call: () => Promise<A>): Promise<A> {
    const unanswered = { startedMs: this.clock.nowMs() }
    this.#calls.add(unanswered)
    try {
      const answer = await call()
      if (kind === 'append') this.#failingSinceMs = undefined
      return answer
    } catch (error) {
      const nowMs = this.clock.nowMs()
      if (!this.isAway(nowMs) && nowMs - (this.#failingSinceMs ??= nowMs) >= FAILING_MS) this.#begin(nowMs)
      throw error
    } finally {
      this.#checkUnanswered(this.clock.nowMs())
      this.#calls.delete(unanswered)
    }
  }

  /** Finds out whether the store answers. */
  probe(): void {
    this.handlers.probe().catch(() => undefined)
  }

  /** Tells whether an outage has been detected and not yet recorded. */
  isAway(nowMs: number): boolean {
    this.#checkUnanswered(nowMs)
    return this.#outageSinceMs !== undefined
  }

  /** Calls `waiter` once, when the present outage is over. */
  afterOutage(waiter: () => void): void {
    this.#waiters.push(waiter)
  }

  /** Records the outage, or returns `undefined` if there is none. Rejects while the store is still unavailable. */
  recordPending(): Promise<void> | undefined {
    if (!this.isAway(this.clock.nowMs())) return undefined
    return (this.#recording ??= this.#record().finally(() => (this.#recording = undefined)))
  }

  async #record(): Promise<void> {
    const recorded = await this.handlers.record(this.#outageSinceMs!)
    // If the store kept the record itself waiting, the outage went on after the time that it gives.
    if (recorded && this.clock.nowMs() - recorded.toMs > UNANSWERED_MS)
      await this.handlers.record((this.#outageSinceMs = recorded.toMs))
    this.#outageSinceMs = undefined
    this.#calls.clear()
    this.#failingSinceMs = undefined
    this.handlers.onEnd()
    for (const waiter of this.#waiters.splice(0)) waiter()
  }

  #checkUnanswered(nowMs: number): void {
    if (this.#outageSinceMs !== undefined || this.#calls.size === 0) return
    const { startedMs } = this.#calls.values().next().value!
    if (nowMs - startedMs > UNANSWERED_MS) this.#begin(startedMs + UNANSWERED_MS)
  }

  #begin(sinceMs: number): void {
    if (!this.#hasStarted) return
    this.#outageSinceMs = sinceMs
    this.handlers.onBegin()
  }
}
