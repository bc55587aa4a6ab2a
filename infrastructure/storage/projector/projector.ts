import type { DomainEvent } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { copiesAfter } from '../../../projections/queries/readers/copies.js'
import { createProjections, type Projections } from '../../../projections/projections.js'
import type { Table } from '../../../projections/tables/tables.js'
import type { EventStore, StoredRecord } from '../event-store/event-store.js'
import { cutsIn, pagesAfter, readerOf } from '../event-store/reading.js'
import { fromRecord, type UncommittedEvent } from '../event-store/record-format.js'
import type { TableStore } from '../tables/table-store.js'
import { checkpointAt, CHECKPOINTS, LEDGER, type Checkpoint } from './checkpoints.js'
import { assertFollows } from '../event-store/hash-chain.js'

/** A checkpoint holds the thread for about 4 µs a row. */
const UNCOMMITTED_MAX = 10_000

type Listener = (recorded: RecordedEvent<DomainEvent>) => void

/** Feeds the ledger to the projections, a whole append at a time, and saves them with a checkpoint. */
export class Projector {
  readonly projections: Projections
  /** Of the last record projected. */
  position = 0n
  /** The latest time that any record bears. */
  latestMs = 0
  /** What this process is appending, by hash. What is given whole need not be decoded and checked on its way back. */
  readonly expected = new Map<string, UncommittedEvent | undefined>()
  readonly #checkpoints: Table<string, Checkpoint>
  readonly #listeners: Listener[] = []
  #last: RecordedEvent<DomainEvent> | undefined
  #append: RecordedEvent<DomainEvent>[] = []

  constructor(
    private readonly store: EventStore,
    private readonly tables: TableStore,
    /** Told when a ledger that has records must be projected from nothing, which can take a while. */
    private readonly onRebuild?: () => void,
  ) {
    this.projections = createProjections(tables)
    this.#checkpoints = tables.resident(CHECKPOINTS)
  }

  onRecorded(listener: Listener): void {
    this.#listeners.push(listener)
  }

  /** Projects all that the ledger holds: from the checkpoint if that belongs to this ledger, otherwise from nothing. */
  async catchUp(onPage?: (position: bigint) => unknown): Promise<void> {
    const startedAt = await this.store.lastPosition()
    try {
      await this.#readThrough(onPage)
    } catch (error) {
      // Another writer's retention may have dropped records on the way, which looks like damage.
      if (!(await this.#wasCutAfter(startedAt))) throw error
      this.#last = undefined
      this.tables.clear()
      await this.catchUp(onPage)
    }
  }

  async #wasCutAfter(position: bigint): Promise<boolean> {
    for await (const cut of cutsIn(this.store)) if (cut.position > position) return true
    return false
  }

  async #readThrough(onPage?: (position: bigint) => unknown): Promise<void> {
    this.#append = []
    // An earlier call may have been given up part of the way.
    this.checkpoint()
    const checkpoint = this.#checkpoints.get(LEDGER)
    if (checkpoint && (await this.#canResumeFrom(checkpoint))) {
      this.position = BigInt(checkpoint.position)
      this.latestMs = checkpoint.latestMs
    } else {
      if ((await this.store.lastPosition()) > 0n) this.onRebuild?.()
      this.tables.clear()
      this.position = 0n
      await this.#startFromCuts()
    }
    for await (const page of pagesAfter(this.store, this.position)) {
      this.project(page)
      await onPage?.(this.position)
    }
    this.checkpoint()
  }

  async #startFromCuts(): Promise<void> {
    const lastCuts = new Map<string, StreamCut>()
    for await (const { event } of cutsIn(this.store)) {
      this.projections.startFrom(event)
      lastCuts.set(event.stream, event)
    }
    for await (const copy of copiesAfter(readerOf(this.store), lastCuts.values())) {
      this.projections.startFromCopy(copy)
      // Tables that have no checkpoint are cleared at the next start, so these may be saved unfinished.
      if (this.tables.uncommitted > UNCOMMITTED_MAX) this.tables.commit()
    }
  }

  async #canResumeFrom({ stream, revision, hash, position }: Checkpoint): Promise<boolean> {
    const { headOf } = this.projections.streams
    const from = headOf(streams.retention).revision + 1
    // A cut that the tables have not seen may have dropped records that they have not seen either.
    for await (const { event: cut } of cutsIn(this.store, from))
      if (cut.beforeRevision - 1 > headOf(cut.stream).revision) return false
    if (this.position > 0n && String(this.position) === position) return true
    const [record] = await this.store.read(stream, revision, 1)
    return record?.hash === hash && String(record.position) === position
  }

  project(page: readonly StoredRecord[]): void {
    for (const record of page) {
      if (record.revision < this.projections.streams.cutOf(record.stream).beforeRevision) continue
      const recorded = this.#check(record)
      this.#append.push(recorded)
      if (!recorded.endsAppend) continue
      const append = this.#append
      this.#append = []
      for (const each of append) this.projections.apply(each)
      this.#last = recorded
      this.position = recorded.position
      this.latestMs = Math.max(this.latestMs, recorded.timeMs)
      for (const each of append) for (const listener of this.#listeners) listener(each)
      if (this.tables.uncommitted > UNCOMMITTED_MAX) this.checkpoint()
    }
  }

  #check(record: StoredRecord): RecordedEvent<DomainEvent> {
    const own = this.expected.get(record.hash)
    // With the spread first, V8 would make a class for each object, and every fold would be slower to read it.
    if (own) return { position: record.position, hash: record.hash, ...own }
    assertFollows(record, this.#append.at(-1) ?? this.projections.streams.headOf(record.stream))
    return fromRecord(record)
  }

  checkpoint(): void {
    if (!this.#last) return
    this.#checkpoints.set(LEDGER, checkpointAt(this.#last, this.latestMs))
    this.tables.commit()
    this.#last = undefined
  }
}
