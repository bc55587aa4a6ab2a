import * as E from 'fp-ts/lib/Either.js'
import type { DomainEvent } from '../../domain/catalogue.js'
import type { EventMetadata } from '../../domain/event-sourcing/recorded.js'
import { refuse, type Decision, type Result } from '../../domain/event-sourcing/refusal.js'
import { categoryOf, streams } from '../../domain/event-sourcing/streams.js'
import type { StoreOutageEnded } from '../../domain/server/events.js'
import type { Head } from '../../projections/ledger/stream-heads.js'
import { isScopedCopy, isWritableInScopedCopy } from '../../projections/ledger/uptime.js'
import { NO_STREAM, type EventStore, type NewRecord } from '../storage/event-store/event-store.js'
import { fromRecord, toRecord, type UncommittedEvent } from '../storage/event-store/record-format.js'
import type { Projector } from '../storage/projector/projector.js'
import type { Clock } from '../support/clock.js'
import { createKeyedMutex } from '../support/keyed-mutex.js'
import type { Random } from '../support/random.js'
import type { LedgerFollower } from './ledger-follower.js'
import type { StoreOutages } from './store-outages.js'
import { withoutErased } from '../storage/event-store/erasing.js'

const TRIES_BEFORE_LOCKING = 4
const TRIES_MAX = 64

/** The categories of stream that grow with traffic. The others hold configuration. */
const HIGH_VOLUME_CATEGORIES = new Set(['events', 'deliveries'])

/** The domain events that one command produced, and the metadata to record with them. */
interface CommandResult {
  readonly origin: EventMetadata
  readonly events: readonly DomainEvent[]
}

type DecideMany = (nowMs: number, head: Head) => Result<readonly CommandResult[]>

/**
 * The fallback after repeated conflicts between nodes. The winner of a race learns the stream's new revision before
 * the loser does, so a busy node could win for ever. The lock only makes this fair: expected revisions keep it correct.
 */
export interface StreamLock {
  /** Runs `work` while the other nodes hold back their appends to the stream. */
  withLock<A>(stream: string, work: () => Promise<A>): Promise<A>
  /** Waits briefly for another node to release the stream. Returns `undefined` if no other node holds it. */
  waitIfLocked(stream: string): Promise<void> | undefined
}

const NO_LOCK: StreamLock = { withLock: (_, work) => work(), waitIfLocked: () => undefined }

/**
 * Runs every command, with optimistic concurrency:
 *
 * 1. Note the stream's revision, as the projections have it.
 * 2. Call `decide`, which reads its state from the projections and returns domain events or a refusal.
 * 3. Append those events, expecting that revision.
 * 4. Wait until the stream's new records are projected. If they were another writer's, go back to 1.
 *
 * A textbook handler folds the stream for each command. Here the projections hold each aggregate's folded state
 * already, so a command reads nothing from the store.
 */
export class CommandHandler {
  /** A node replaces this if it shares its ledger with others. */
  streamLock = NO_LOCK
  /** Commands on one stream run one at a time, so this process does not conflict with itself. */
  readonly #withLocalLock = createKeyedMutex()
  /** The streams whose last append failed, but may have been written all the same. */
  readonly #inDoubt = new Set<string>()
  /** An import decides this once and for all, so only the first command looks. */
  #isScopedCopy: boolean | undefined

  constructor(
    private readonly store: EventStore,
    private readonly projector: Projector,
    private readonly follower: LedgerFollower,
    private readonly clock: Clock,
    private readonly outages: StoreOutages,
    private readonly random: Random,
  ) {}

  /**
   * Runs one command on one stream. Resolves with the time of its domain events once they are durable and projected,
   * or with its refusal. Rejects if the ledger cannot be written. `decide` is called again after each conflict.
   */
  transact(
    stream: string,
    origin: EventMetadata,
    decide: (nowMs: number) => Decision<DomainEvent>,
  ): Promise<Result<number>> {
    return this.transactMany(stream, (nowMs) =>
      E.map((events: readonly DomainEvent[]) => [{ origin, events }])(decide(nowMs)),
    )
  }

  /** Works like `transact`, but writes several callers' commands in one append. Publishing batches its calls so. */
  transactMany(stream: string, decide: DecideMany): Promise<Result<number>> {
    return this.#withLocalLock(stream, async () => {
      if ((this.#isScopedCopy ??= isScopedCopy(this.projector.projections)) && !isWritableInScopedCopy(stream))
        return refuse('InvalidState', 'This ledger was made from a scoped bundle, and can only be read.')
      const released = this.streamLock.waitIfLocked(stream)
      if (released) await released
      // A conflict reveals stale state only to a command that appends. One that refuses, or finds nothing to do,
      // would never learn that the failed append was written after all.
      if (this.#inDoubt.has(stream)) await this.follower.catchUp().then(() => this.#inDoubt.delete(stream))
      return (
        (await this.#decideAndAppend(stream, decide, TRIES_BEFORE_LOCKING)) ??
        (await this.streamLock.withLock(stream, () => this.#decideAndAppend(stream, decide, TRIES_MAX))) ??
        refuse('ConcurrentModification', 'Other changes to this resource kept getting in first. Try again.')
      )
    })
  }

  /** The retry loop. Returns `undefined` if every try met a conflict. */
  async #decideAndAppend(
    stream: string,
    decide: DecideMany,
    triesMax: number,
    recordsOutage = false,
  ): Promise<Result<number> | undefined> {
    for (let tries = 0; tries < triesMax; tries++) {
      this.follower.throwIfEnded()
      const head = this.#headOf(stream)
      const timeMs = Math.max(this.clock.nowMs(), head.timeMs)
      const decided = decide(timeMs, head)
      if (E.isLeft(decided)) return decided
      if (decided.right.every(({ events }) => events.length === 0)) return E.right(timeMs)

      // An outage of the store is recorded before anything else, and its record may change the decision.
      const pendingOutage = recordsOutage ? undefined : this.outages.recordPending()
      if (pendingOutage) {
        await pendingOutage
        continue
      }

      const records = this.#toRecords(stream, head, timeMs, decided.right)
      try {
        const outcome = await this.outages.watch('append', () => this.#append(stream, head, records))
        if (outcome === 'appended') return E.right(timeMs)
        if (outcome === 'fenced')
          return refuse('ConcurrentModification', 'This change took so long that it was given up on. Try again.')
      } catch (error) {
        this.#inDoubt.add(stream)
        throw error
      } finally {
        for (const { hash } of records) this.projector.ownRecords.delete(hash)
      }
    }
    return undefined
  }

  /** Appends after `head`, and resolves once those records, or the ones that they conflict with, are projected. */
  async #append(
    stream: string,
    head: Head,
    records: readonly NewRecord[],
  ): Promise<'appended' | 'conflict' | 'fenced'> {
    const result = await this.store.append(stream, head.revision, records)
    if (result.kind === 'conflict' && head.revision === NO_STREAM && (await this.#isFenced(stream))) return 'fenced'
    const revision = result.kind === 'appended' ? head.revision + records.length : result.actualRevision
    await this.follower.until(() => this.#headOf(stream).revision >= revision)
    return result.kind
  }

  /** Serializes the domain events, chaining each record's hash to the one before it. */
  #toRecords(stream: string, head: Head, timeMs: number, results: readonly CommandResult[]): NewRecord[] {
    const isHighVolume = HIGH_VOLUME_CATEGORIES.has(categoryOf(stream))
    const { erasures } = this.projector.projections
    const records: NewRecord[] = []
    for (const { origin, events } of results) {
      const { cause, caller, node } = origin
      events.forEach((event, index) => {
        const revision = head.revision + 1 + records.length
        const endsAppend = index === events.length - 1
        const uncommitted: UncommittedEvent = { stream, revision, timeMs, cause, caller, node, event, endsAppend }
        const record = toRecord(uncommitted, records.at(-1)?.hash ?? head.hash, this.random)
        // Configuration is kept for ever, so a record of it that would not decode must throw before it is written.
        if (!isHighVolume) fromRecord({ stream, revision, position: 0n, ...record })
        this.projector.ownRecords.set(record.hash, isHighVolume ? uncommitted : undefined)
        records.push(record)
      })
    }
    // An attempt that was under way when its bus event was erased must not bring the contents back.
    if (!results.some(({ events }) => events.some((event) => erasures.mentionedIn(stream, event).length > 0)))
      return records
    for (const { hash } of records) this.projector.ownRecords.set(hash, undefined)
    return withoutErased(
      records.map((record, index) => ({ ...record, stream, revision: head.revision + 1 + index })),
      erasures,
    )
  }

  /**
   * Closes a stream that has no record yet, so that a slow node's first append to it conflicts. If the stream does
   * have records, it is left alone, and they are projected by the time this resolves.
   */
  async fence(stream: string): Promise<void> {
    await this.store.startAt(stream, 1)
    await this.follower.catchUp()
  }

  /** Tells whether a first append conflicted with a fence, which unlike a rival's append leaves no record to wait for. */
  async #isFenced(stream: string): Promise<boolean> {
    await this.follower.catchUp()
    return this.#headOf(stream).revision === NO_STREAM
  }

  /** Records the end of an outage of the store. It takes no lock, since the command that holds one is waiting for it. */
  async recordOutage(decide: (nowMs: number) => StoreOutageEnded | undefined): Promise<StoreOutageEnded | undefined> {
    await this.follower.catchUp()
    let event: StoreOutageEnded | undefined
    const decideMany: DecideMany = (nowMs) => {
      event = decide(nowMs)
      return E.right([{ origin: { cause: 'server' }, events: event ? [event] : [] }])
    }
    if (await this.#decideAndAppend(streams.server, decideMany, TRIES_MAX, true)) return event
    throw new Error('Other changes to this resource kept getting in first')
  }

  #headOf(stream: string): Head {
    return this.projector.projections.streams.headOf(stream)
  }
}
