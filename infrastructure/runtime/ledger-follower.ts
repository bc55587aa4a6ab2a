import type { EventStore } from '../storage/event-store/event-store.js'
import type { Projector } from '../storage/projector/projector.js'
import type { Clock } from '../support/clock.js'
import type { StoreOutages } from './store-outages.js'

interface Waiter {
  readonly isMet: () => boolean
  readonly resolve: () => void
  readonly reject: (error: Error) => void
}

/**
 * A catch-up subscription to the whole ledger. It hands each new record to the projector, and lets callers wait until
 * the projections have reached some point. That wait is how a command reads its own writes and those of other nodes.
 */
export class LedgerFollower {
  readonly #stop = new AbortController()
  readonly #waiters = new Set<Waiter>()
  /** Set once following has ended. Every wait and every command then fails with it. */
  #ended: Error | undefined
  /** The store's answer to `lastPosition` that is on its way, and the one that will be asked for after it. */
  #lookup: Promise<bigint> | undefined
  #nextLookup: Promise<bigint> | undefined

  constructor(
    private readonly store: EventStore,
    private readonly projector: Projector,
    private readonly clock: Clock,
    private readonly outages: StoreOutages,
    /** How long to wait to read back a record that is known to be written. A remote store needs a limit. */
    private readonly timeoutMs = Infinity,
  ) {}

  /** Keeps the projections up to date until `stop` is called. Rejects if a record cannot be read or projected. */
  async follow(): Promise<void> {
    try {
      for await (const page of this.store.follow(this.projector.position, this.#stop.signal)) {
        this.projector.project(page)
        this.clock.notBefore(this.projector.latestMs)
        this.#wakeWaiters()
      }
    } finally {
      this.#ended = new Error('The ledger is no longer being read')
      for (const { reject } of this.#waiters) reject(this.#ended)
    }
  }

  stop(): void {
    this.#stop.abort()
  }

  throwIfEnded(): void {
    if (this.#ended) throw this.#ended
  }

  /** Resolves once every record that the ledger held at the time of the call is projected. */
  catchUp(): Promise<void> {
    return this.outages.watch('read', async () => {
      // A lookup that is under way may have missed a recent append, so callers share the one that follows it.
      const lookUp = () => (this.#lookup = this.store.lastPosition().finally(() => (this.#lookup = undefined)))
      const position = await (this.#nextLookup ??= Promise.resolve(this.#lookup)
        .finally(() => (this.#nextLookup = undefined))
        .then(lookUp))
      await this.until(() => this.projector.position >= position)
    })
  }

  /** Resolves once that revision of the stream is projected, however long it takes to be written. */
  async waitFor(stream: string, revision: number, signal?: AbortSignal): Promise<void> {
    const wake = () => this.#wakeWaiters()
    signal?.addEventListener('abort', wake)
    try {
      const { headOf } = this.projector.projections.streams
      await this.until(() => signal?.aborted || headOf(stream).revision >= revision, Infinity)
    } finally {
      signal?.removeEventListener('abort', wake)
    }
    signal?.throwIfAborted()
  }

  /** Resolves once the projections meet the condition. Returns `undefined` if they already do. */
  until(isMet: () => boolean, timeoutMs = this.timeoutMs): Promise<void> | undefined {
    if (isMet()) return undefined
    if (this.#ended) return Promise.reject(this.#ended)
    let cancel: (() => void) | undefined
    const met = new Promise<void>((resolve, reject) => {
      const waiter = { isMet, resolve, reject }
      this.#waiters.add(waiter)
      if (timeoutMs === Infinity) return
      cancel = this.clock.at(this.clock.nowMs() + timeoutMs, () => {
        this.#waiters.delete(waiter)
        reject(new Error(`The ledger did not bring what was awaited within ${timeoutMs} ms`))
      })
    })
    return cancel ? met.finally(cancel) : met
  }

  #wakeWaiters(): void {
    for (const waiter of this.#waiters) if (waiter.isMet() && this.#waiters.delete(waiter)) waiter.resolve()
  }
}
