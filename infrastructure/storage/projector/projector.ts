import type { DomainEvent } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { copiesAfter } from '../../../projections/queries/readers/copies.js'
import { createProjections, type Projections } from '../../../projections/projections.js'
import type { Table } from '../../../projections/tables/tables.js'
import type { EventStore, StoredRecord } from '../event-store/event-store.js'
import { truncationsIn, pagesAfter, readerOf } from '../event-store/reading.js'
import { fromRecord, type UncommittedEvent } from '../event-store/record-format.js'
import type { TableStore } from '../tables/table-store.js'
import { checkpointAt, CHECKPOINTS, LEDGER, type Checkpoint } from './checkpoints.js'
import { assertFollows } from '../event-store/hash-chain.js'

/** The number of unsaved rows that forces a checkpoint. A checkpoint blocks the thread for about 4 µs a row. */
const UNCOMMITTED_MAX = 10_000

type Listener = (recorded: RecordedEvent<DomainEvent>) => void
type OnPage = (position: bigint) => unknown

/**
 * Builds the read models: it checks and decodes each stored record, and applies it to every projection.
 *
 * The projections' tables are saved in one transaction with a checkpoint, which names the last record applied. A
 * restart resumes from there, so each record counts exactly once. If there is no checkpoint that fits the ledger, the
 * tables are cleared and rebuilt.
 */
export class Projector {
  readonly projections: Projections
  /** The position of the last record that was applied. */
  position = 0n
  /** The latest time on any record that was applied. */
  latestMs = 0
  /**
   * The records that this process is appending, by hash. Where the command handler gives the domain event too, the
   * record is not checked and decoded again when it comes back from the store.
   */
  readonly ownRecords = new Map<string, UncommittedEvent | undefined>()

  readonly #checkpoints: Table<string, Checkpoint>
  readonly #listeners: Listener[] = []
  /** The last domain event that was applied, until a checkpoint covers it. */
  #lastUnsaved: RecordedEvent<DomainEvent> | undefined
  /** The first domain events of an append whose last has not been read yet. */
  #partialAppend: RecordedEvent<DomainEvent>[] = []

  constructor(
    private readonly store: EventStore,
    private readonly tables: TableStore,
    /** Called when the projections of a ledger that has records must be rebuilt, which can take a while. */
    private readonly onRebuild?: () => void,
  ) {
    this.projections = createProjections(tables)
    this.#checkpoints = tables.resident(CHECKPOINTS)
  }

  /** Calls `listener` with each domain event from now on, once its whole append has been applied. */
  onRecorded(listener: Listener): void {
    this.#listeners.push(listener)
  }

  /** Applies the next records. It applies each append whole, so that nothing ever reads the state of half a command. */
  project(page: readonly StoredRecord[]): void {
    for (const record of page) {
      // A truncation is recorded before its records are dropped. Its snapshot already stands for any that are left.
      if (record.revision < this.projections.streams.truncationOf(record.stream).beforeRevision) continue
      const recorded = this.#decode(record)
      this.#partialAppend.push(recorded)
      if (!recorded.endsAppend) continue

      const append = this.#partialAppend
      this.#partialAppend = []
      for (const each of append) this.projections.apply(each)
      this.#lastUnsaved = recorded
      this.position = recorded.position
      this.latestMs = Math.max(this.latestMs, recorded.timeMs)
      for (const each of append) for (const listener of this.#listeners) listener(each)
      if (this.tables.uncommitted > UNCOMMITTED_MAX) this.checkpoint()
    }
  }

  #decode(record: StoredRecord): RecordedEvent<DomainEvent> {
    const own = this.ownRecords.get(record.hash)
    // With the spread first, V8 would make a hidden class for each object, and every projection would read it slowly.
    if (own) return { position: record.position, hash: record.hash, ...own }

    assertFollows(record, this.#partialAppend.at(-1) ?? this.projections.streams.headOf(record.stream))
    return fromRecord(record)
  }

  /** Saves the tables with a checkpoint, if any record has been applied since the last. */
  checkpoint(): void {
    if (!this.#lastUnsaved) return
    this.#checkpoints.set(LEDGER, checkpointAt(this.#lastUnsaved, this.latestMs))
    this.tables.commit()
    this.#lastUnsaved = undefined
  }

  /** Applies everything that the ledger holds, resuming from the checkpoint if it can and rebuilding if it cannot. */
  async catchUp(onPage?: OnPage): Promise<void> {
    const startedAt = await this.store.lastPosition()
    try {
      await this.#readToEnd(onPage)
    } catch (error) {
      // Another process's retention may have dropped records during the read, which looks like damage.
      if (!(await this.#wasTruncatedAfter(startedAt))) throw error
      this.#lastUnsaved = undefined
      this.tables.clear()
      await this.catchUp(onPage)
    }
  }

  async #readToEnd(onPage?: OnPage): Promise<void> {
    // An earlier call may have been aborted part of the way through.
    this.#partialAppend = []
    this.checkpoint()

    const checkpoint = this.#checkpoints.get(LEDGER)
    if (checkpoint && (await this.#canResumeFrom(checkpoint))) {
      this.position = BigInt(checkpoint.position)
      this.latestMs = checkpoint.latestMs
    } else {
      if ((await this.store.lastPosition()) > 0n) this.onRebuild?.()
      this.tables.clear()
      this.position = 0n
      await this.#startFromSnapshots()
    }

    for await (const page of pagesAfter(this.store, this.position)) {
      this.project(page)
      await onPage?.(this.position)
    }
    this.checkpoint()
  }

  /** Tells whether the checkpoint belongs to this ledger, and the ledger still has every record that came after it. */
  async #canResumeFrom({ stream, revision, hash, position }: Checkpoint): Promise<boolean> {
    const { headOf } = this.projections.streams
    const firstUnseen = headOf(streams.retention).revision + 1
    for await (const { event: truncation } of truncationsIn(this.store, firstUnseen))
      if (truncation.beforeRevision - 1 > headOf(truncation.stream).revision) return false

    // This projector made the checkpoint itself, so the record need not be read again.
    if (this.position > 0n && String(this.position) === position) return true
    const [record] = await this.store.read(stream, revision, 1)
    return record?.hash === hash && String(record.position) === position
  }

  /**
   * Begins a rebuild with what stands for the records that retention has dropped: the snapshot in each truncation,
   * and the copies of undelivered bus events.
   */
  async #startFromSnapshots(): Promise<void> {
    const lastTruncations = new Map<string, StreamCut>()
    for await (const { event } of truncationsIn(this.store)) {
      this.projections.startFrom(event)
      lastTruncations.set(event.stream, event)
    }
    for await (const copy of copiesAfter(readerOf(this.store), lastTruncations.values())) {
      this.projections.startFromCopy(copy)
      // Saving unfinished tables is safe, because the next start clears any that have no checkpoint.
      if (this.tables.uncommitted > UNCOMMITTED_MAX) this.tables.commit()
    }
  }

  async #wasTruncatedAfter(position: bigint): Promise<boolean> {
    for await (const truncation of truncationsIn(this.store)) if (truncation.position > position) return true
    return false
  }
}
