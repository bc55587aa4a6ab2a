import type { Clock } from '../support/clock.js'
import type { Log } from '../support/log.js'

const FIRST_PAUSE_MS = 250
const PAUSE_MAX_MS = 10_000

/** Tracks all work and timers, so that shutdown can wait for the work and cancel the timers. */
export class Background {
  /** The given clock, with timers that `close` cancels. */
  readonly clock: Clock
  readonly #timers = new Set<() => void>()
  /** The functions that start the next try of work that has failed. */
  readonly #retries = new Set<() => void>()
  #working = 0
  #idlers: (() => void)[] = []
  #isClosing = false
  /** Once set, no work starts. A leaving node still reads the ledger, but must not act on what it reads. */
  #isClosed = false
  #unfinished = 0

  constructor(
    clock: Clock,
    private readonly log: Log,
    /** Called with a broken invariant, after which nothing can be trusted. */
    readonly fail: (error: unknown) => void,
  ) {
    const guarded = (action: () => void) => {
      try {
        action()
      } catch (error) {
        fail(error)
      }
    }
    this.clock = {
      nowMs: () => clock.nowMs(),
      notBefore: (timeMs) => clock.notBefore(timeMs),
      onLeap: (record) => clock.onLeap(record),
      soon: (action) => {
        if (this.#isClosed) return
        this.#working++
        clock.soon(() => {
          guarded(action)
          this.#done()
        })
      },
      at: (timeMs, action) => {
        if (this.#isClosing) return () => undefined
        const cancel = clock.at(timeMs, () => this.#timers.delete(cancel) && guarded(action))
        this.#timers.add(cancel)
        return () => this.#timers.delete(cancel) && cancel()
      },
    }
  }

  /** Tracks work whose result and failure the caller handles. */
  async track<A>(work: Promise<A>): Promise<A> {
    this.#working++
    try {
      return await work
    } finally {
      this.#done()
    }
  }

  /** Tracks work until the returned function is called, which must happen exactly once. */
  hold(): () => void {
    this.#working++
    return () => this.#done()
  }

  /** Tracks work that handles its own expected failures. If it rejects, the server fails. */
  watch(work: Promise<unknown>): void {
    this.#working++
    work.then(this.#done, (error) => {
      this.fail(error)
      this.#done()
    })
  }

  /** Keeps trying, with growing pauses, until `work` resolves or the runtime closes. */
  retryInBackground(what: string, work: () => Promise<unknown>): void {
    if (this.#isClosed) return
    this.#unfinished++
    const attempt = async (pauseMs: number) => {
      try {
        await work()
        this.#unfinished--
      } catch (err) {
        this.log.error(
          { err, what },
          this.#isClosing ? 'Background work failed' : 'Background work failed and will be tried again',
        )
        const retry = (): void => {
          this.#retries.delete(retry)
          cancel()
          this.watch(attempt(Math.min(2 * pauseMs, PAUSE_MAX_MS)))
        }
        const cancel = this.clock.at(this.clock.nowMs() + pauseMs, retry)
        this.#retries.add(retry)
      }
    }
    this.watch(attempt(FIRST_PAUSE_MS))
  }

  /** Ends the pause of all work that is to be tried again. */
  retryNow(): void {
    if (!this.#isClosing) for (const retry of [...this.#retries]) retry()
  }

  /** Whether closing cut off work that had failed and was to be tried again. */
  get hasGivenUp(): boolean {
    return this.#isClosing && this.#unfinished > 0
  }

  /** Resolves when nothing is left but to wait for a timer or a caller. */
  async idle(): Promise<void> {
    while (this.#working > 0) await new Promise<void>((resolve) => this.#idlers.push(resolve))
  }

  async close(): Promise<void> {
    this.#isClosing = true
    for (const cancel of this.#timers) cancel()
    this.#timers.clear()
    while (this.#working > 0) await this.idle()
    this.#isClosed = true
  }

  readonly #done = (): void => {
    if (--this.#working === 0) for (const resolve of this.#idlers.splice(0)) resolve()
  }
}
