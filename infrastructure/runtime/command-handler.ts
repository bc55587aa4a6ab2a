import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import { refuse, type Decision, type Result } from '../../domain/event-sourcing/refusal.js'
import type { StoreOutageEnded } from '../../domain/server/events.js'
import { categoryOf, streams } from '../../domain/event-sourcing/streams.js'
import type { Head } from '../../projections/ledger/stream-heads.js'
import { NO_STREAM, type EventStore, type NewRecord } from '../storage/event-store/event-store.js'
import { fromRecord, toRecord, type UncommittedEvent } from '../storage/event-store/record-format.js'
import type { Clock } from '../support/clock.js'
import type { Projector } from '../storage/projector/projector.js'
import type { StoreOutages } from './store-outages.js'
import { createKeyedMutex } from '../support/keyed-mutex.js'

/** The winner of a race knows the stream's end before the loser has read it, so a busy one could win for ever. */
const TRIES_UNAIDED = 4
const TRIES_MAX = 64
const BUSY_CATEGORIES = new Set(['events', 'deliveries'])

/** The domain events of one decision. */
interface Decided {
  readonly origin: EventMetadata
  readonly events: readonly DomainEvent[]
}

type Decide = (nowMs: number, head: Head) => Result<readonly Decided[]>

/** How nodes that race for a stream let the one that keeps losing through. */
export interface StreamLock {
  take<A>(stream: string, work: () => Promise<A>): Promise<A>
  /** Resolves when this node may append. Nothing, if it may at once. */
  give(stream: string): Promise<void> | undefined
}

const UNCONTESTED: StreamLock = { take: (_, work) => work(), give: () => undefined }

/** The shell around every decider: it decides on projected state, appends, and retries a conflict. */
export class CommandHandler {
  streamLock = UNCONTESTED
  readonly #withLock = createKeyedMutex()
  readonly #stop = new AbortController()
  readonly #waiters = new Set<{ isMet: () => boolean; resolve: () => void; reject: (error: Error) => void }>()
  /** Streams whose last append failed, and may have been written all the same. */
  readonly #inDoubt = new Set<string>()
  #end: Error | undefined
  #lookup: Promise<bigint> | undefined
  #nextLookup: Promise<bigint> | undefined

  constructor(
    private readonly store: EventStore,
    private readonly projector: Projector,
    private readonly clock: Clock,
    private readonly outages: StoreOutages,
    /** How long to wait to read what is known to be written. A store that can go away needs a limit. */
    private readonly patienceMs = Infinity,
  ) {}

  /** Keeps the projections up with the ledger until `stop`. Rejects if it cannot, and so does every write after. */
  async follow(): Promise<void> {
    try {
      for await (const page of this.store.follow(this.projector.position, this.#stop.signal)) {
        this.projector.project(page)
        this.clock.notBefore(this.projector.latestMs)
        this.#wakeWaiters()
      }
    } finally {
      this.#end = new Error('The ledger is no longer being read')
      for (const { reject } of this.#waiters) reject(this.#end)
    }
  }

  /** Resolves once that revision of the stream is projected. */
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

  /**
   * Resolves once all that the ledger held at the call is projected. Calls made during one lookup share the next, or
   * that one's failure.
   */
  catchUp(): Promise<void> {
    return this.outages.watch('read', () => this.#catchUp())
  }

  async #catchUp(): Promise<void> {
    const lookUp = () => (this.#lookup = this.store.lastPosition().finally(() => (this.#lookup = undefined)))
    const position = await (this.#nextLookup ??= Promise.resolve(this.#lookup)
      .finally(() => (this.#nextLookup = undefined))
      .then(lookUp))
    await this.until(() => this.projector.position >= position)
  }

  /** Makes sure that a stream which has no record yet never gets one. Whatever it does have is then projected. */
  async fence(stream: string): Promise<void> {
    await this.store.startAt(stream, 1)
    await this.catchUp()
  }

  #wakeWaiters(): void {
    for (const waiter of this.#waiters) if (waiter.isMet() && this.#waiters.delete(waiter)) waiter.resolve()
  }

  stop(): void {
    this.#stop.abort()
  }

  transact(
    stream: string,
    origin: EventMetadata,
    decide: (nowMs: number) => Decision<DomainEvent>,
  ): Promise<Result<number>> {
    return this.transactMany(stream, (nowMs) =>
      E.map((events: readonly DomainEvent[]) => [{ origin, events }])(decide(nowMs)),
    )
  }

  /** Several callers' decisions in one append. Resolves with their time, once they are synced and projected. */
  transactMany(stream: string, decide: Decide): Promise<Result<number>> {
    return this.#withLock(stream, async () => {
      const givingWay = this.streamLock.give(stream)
      if (givingWay) await givingWay
      // A conflict would tell only a decision that appends. One that refuses or finds nothing to do would be wrong.
      if (this.#inDoubt.has(stream)) await this.catchUp().then(() => this.#inDoubt.delete(stream))
      return (
        (await this.#tryToAppend(stream, decide, TRIES_UNAIDED)) ??
        (await this.streamLock.take(stream, () => this.#tryToAppend(stream, decide, TRIES_MAX))) ??
        refuse('ConcurrentModification', 'Other changes to this resource kept getting in first. Try again.')
      )
    })
  }

  /** Every other append waits for this one, so it does not wait for its stream's turn. */
  async recordOutage(decide: (nowMs: number) => StoreOutageEnded | undefined): Promise<StoreOutageEnded | undefined> {
    await this.catchUp()
    let event: StoreOutageEnded | undefined
    const decideAll: Decide = (nowMs) => {
      event = decide(nowMs)
      return E.right([{ origin: { cause: 'server' }, events: event ? [event] : [] }])
    }
    if (await this.#tryToAppend(streams.server, decideAll, TRIES_MAX, true)) return event
    throw new Error('Other changes to this resource kept getting in first')
  }

  /** Nothing, if every try meets a conflict. */
  async #tryToAppend(
    stream: string,
    decide: Decide,
    triesMax: number,
    recordsOutage = false,
  ): Promise<Result<number> | undefined> {
    for (let tries = 0; tries < triesMax; tries++) {
      if (this.#end) throw this.#end
      const head = this.projector.projections.streams.headOf(stream)
      const timeMs = Math.max(this.clock.nowMs(), head.timeMs)
      const decisions = decide(timeMs, head)
      if (E.isLeft(decisions)) return decisions
      if (decisions.right.every(({ events }) => events.length === 0)) return E.right(timeMs)
      const pendingOutage = recordsOutage ? undefined : this.outages.recordPending()
      if (pendingOutage) {
        await pendingOutage
        continue
      }
      const records = this.#chain(stream, head, timeMs, decisions.right)
      try {
        const outcome = await this.outages.watch('append', () => this.#append(stream, head, records))
        if (outcome === 'appended') return E.right(timeMs)
        if (outcome === 'fenced')
          return refuse('ConcurrentModification', 'This change took so long that it was given up on. Try again.')
      } catch (error) {
        this.#inDoubt.add(stream)
        throw error
      } finally {
        for (const { hash } of records) this.projector.expected.delete(hash)
      }
    }
    return undefined
  }

  /** Resolves once the records, or those that they conflict with, are projected. */
  async #append(stream: string, head: Head, records: readonly NewRecord[]) {
    const result = await this.store.append(stream, head.revision, records)
    if (result.kind === 'conflict' && head.revision === NO_STREAM && (await this.#isFenced(stream))) return 'fenced'
    const revision = result.kind === 'appended' ? head.revision + records.length : result.actualRevision
    await this.until(() => this.projector.projections.streams.headOf(stream).revision >= revision)
    return result.kind
  }

  /** For a stream that is known to have begun: a fence leaves no record to wait for. */
  async #isFenced(stream: string): Promise<boolean> {
    await this.catchUp()
    return this.projector.projections.streams.headOf(stream).revision === NO_STREAM
  }

  #chain(stream: string, head: Head, timeMs: number, decisions: readonly Decided[]): NewRecord[] {
    const records: NewRecord[] = []
    for (const { origin, events } of decisions) {
      events.forEach((event, index) => {
        const revision = head.revision + 1 + records.length
        const endsAppend = index === events.length - 1
        const placed: UncommittedEvent = {
          stream,
          revision,
          timeMs,
          cause: origin.cause,
          caller: origin.caller,
          node: origin.node,
          event,
          endsAppend,
        }
        const record = toRecord(placed, records.at(-1)?.hash ?? head.hash)
        // Configuration is kept for ever, so it must be shown to read back before it is written.
        const isBusy = BUSY_CATEGORIES.has(categoryOf(stream))
        if (!isBusy) fromRecord({ stream, revision, position: 0n, ...record })
        this.projector.expected.set(record.hash, isBusy ? placed : undefined)
        records.push(record)
      })
    }
    return records
  }

  /** Resolves once the projections meet the condition. */
  until(isMet: () => boolean, patienceMs = this.patienceMs): Promise<void> | undefined {
    if (isMet()) return undefined
    if (this.#end) return Promise.reject(this.#end)
    let cancel: (() => void) | undefined
    const met = new Promise<void>((resolve, reject) => {
      const waiter = { isMet, resolve, reject }
      this.#waiters.add(waiter)
      if (patienceMs === Infinity) return
      cancel = this.clock.at(this.clock.nowMs() + patienceMs, () => {
        this.#waiters.delete(waiter)
        reject(new Error(`The ledger did not bring what was awaited within ${patienceMs} ms`))
      })
    })
    return cancel ? met.finally(cancel) : met
  }
}
