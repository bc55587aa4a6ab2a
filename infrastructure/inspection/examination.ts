import * as E from 'fp-ts/lib/Either.js'
import { isIn, type DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/cut.js'
import type { Recorded } from '../../domain/recorded.js'
import { streams } from '../../domain/streams.js'
import { Audit } from '../../projections/investigations/verification/audit.js'
import { faultIn, named, type Fault } from '../../projections/investigations/verification/check.js'
import { lastCutOf, leftoverFault } from '../../projections/investigations/verification/cuts.js'
import type { Part } from '../../projections/investigations/verification/digest.js'
import { savedTablesFault } from '../../projections/investigations/verification/saved-tables.js'
import { createProjections } from '../../projections/projections.js'
import { EMPTY_STREAM, type Head } from '../../projections/streams.js'
import type { LedgerStore, StoredRecord } from '../ledger/ledger-store.js'
import { readerOf } from '../ledger/reading.js'
import { fromRecord, hashOf } from '../ledger/record-format.js'
import { OperatorError } from '../operator-error.js'
import { CHECKPOINTS, checkpointAt, LEDGER, type Checkpoint } from '../runtime/projector.js'
import { UnreadableSnapshot, type Snapshot, type TableStore } from '../tables/table-store.js'
import type { Records } from './inquiries.js'
import { showingProgress } from './progress.js'
import { createPause } from './sources.js'

/** A commit holds the thread, which may be a server's. */
const UNCOMMITTED_MAX = 2000

/** Carries a fault out of the walk. */
class Found extends Error {
  constructor(readonly fault: Fault) {
    super(fault.cause)
  }
}

const stopAt = (fault: Fault | undefined): void => {
  if (fault) throw new Found(fault)
}

const decoded = (record: StoredRecord): Recorded<DomainEvent> => {
  const recorded = E.tryCatch(() => fromRecord(record), String)
  if (E.isRight(recorded)) return recorded.right
  throw new Found(faultIn('chain', record, `is not a ${record.type} that this release can read`))
}

const chained = (record: StoredRecord, previous: Head, cut?: Recorded<StreamCut>): Recorded<DomainEvent> => {
  const next = { stream: record.stream, revision: previous.revision + 1 }
  if (record.revision > next.revision)
    stopAt(faultIn('chain', next, `was deleted or moved: record ${record.revision} comes in its place`))
  if (record.revision < next.revision) stopAt(faultIn('chain', record, `comes after record ${previous.revision}`))
  if (record.hash !== hashOf(record, previous.hash)) {
    const culprit = cut?.event.beforeRevision === record.revision ? `it or its cut, ${named(cut)},` : 'it'
    stopAt(faultIn('chain', record, `does not match its hash: ${culprit} was changed or damaged`))
  }
  return decoded(record)
}

/** A store that cannot give its records has failed verification, which is an answer and not an error. */
const unreadable = (error: unknown): never => {
  throw error instanceof OperatorError ? new Found({ check: 'chain', cause: error.message }) : error
}

/** One walk through the stored records, which checks their hashes and hands them to the audit. */
export class Examination {
  readonly audit: Audit
  /** How many records of the retention stream it started from. */
  cutCount = 0
  /** Absent until saved projections are compared. */
  projectionEntries: number | undefined
  readonly #ledger: LedgerStore
  readonly #pause: () => Promise<void>

  constructor(
    private readonly records: Records,
    private readonly saved: Snapshot,
    private readonly scratch: TableStore,
    keptDigest?: readonly Part[],
  ) {
    this.#ledger = records.sources.ledger
    this.#pause = createPause(records.watch)
    const reader = readerOf(this.#ledger)
    const read: typeof reader.read = (...range) => this.#pause().then(() => reader.read(...range))
    this.audit = new Audit(createProjections(scratch), { read }, keptDigest)
  }

  async run(): Promise<Fault | undefined> {
    try {
      await this.#walk()
      return undefined
    } catch (error) {
      if (error instanceof UnreadableSnapshot) return { check: 'projections', cause: error.message }
      if (error instanceof Found) return error.fault
      throw error
    }
  }

  async #walk(): Promise<void> {
    const end = await this.#ledger.lastPosition()
    const reached = await showingProgress(this.#ledger, this.records.watch)
    const cuts = await this.#cutsThrough(end)
    stopAt(this.audit.start(cuts))
    let savedAt = this.#savedPosition(cuts)
    for (let position = 0n; position < end;) {
      const page = await this.#ledger.readAll(position).catch(unreadable)
      for (const record of page) {
        if (record.position > end) break
        if (savedAt !== undefined && record.position > savedAt) {
          await this.#compareSaved()
          savedAt = undefined
        }
        await this.#take(record)
        await reached(record.position)
      }
      position = page.at(-1)?.position ?? end
    }
    stopAt(this.audit.finish())
    if (savedAt !== undefined) await this.#compareSaved()
  }

  async #cutsThrough(end: bigint): Promise<Recorded<StreamCut>[]> {
    const cuts: Recorded<StreamCut>[] = []
    for (let from = 0; ;) {
      const page = await this.#ledger.read(streams.retention, from, Infinity).catch(unreadable)
      for (const record of page) {
        if (record.position > end) return cuts
        const cut = chained(record, cuts.at(-1) ?? EMPTY_STREAM)
        if (isIn('retention', cut)) this.cutCount = from = cuts.push(cut)
        await this.#pause()
      }
      if (page.length === 0) return cuts
    }
  }

  /** Absent unless a rebuild passes through their state, which it does not if they were saved before the last cut. */
  #savedPosition(cuts: readonly Recorded<StreamCut>[]): bigint | undefined {
    const { position = '' } = (this.saved.table(CHECKPOINTS).get(LEDGER) ?? {}) as Partial<Checkpoint>
    return /^\d+$/.test(position) && BigInt(position) >= (cuts.at(-1)?.position ?? 0n) ? BigInt(position) : undefined
  }

  async #take(record: StoredRecord): Promise<void> {
    const { audit, scratch } = this
    const cut = lastCutOf(audit.cuts, record.stream)
    if (cut && record.revision < cut.event.beforeRevision) {
      if (record.revision === cut.event.beforeRevision - 1) stopAt(leftoverFault(cut, decoded(record)))
      return
    }
    const recorded = chained(record, audit.projections.streams.headOf(record.stream), cut)
    stopAt(
      await audit.take(recorded).catch((error: Error) => {
        this.records.watch.signal?.throwIfAborted()
        if (error instanceof OperatorError) throw error
        return faultIn('order', record, `makes no sense after the records before it: ${error.message}`)
      }),
    )
    if (scratch.uncommitted > UNCOMMITTED_MAX) scratch.commit()
  }

  async #compareSaved(): Promise<void> {
    const { audit, saved, scratch } = this
    if (audit.last) scratch.resident(CHECKPOINTS).set(LEDGER, checkpointAt(audit.last, audit.latestMs))
    scratch.commit()
    this.projectionEntries = 0
    const onEntry = () => {
      this.projectionEntries = (this.projectionEntries ?? 0) + 1
      return this.#pause()
    }
    stopAt(await savedTablesFault(saved, scratch.snapshot(), audit.latestMs, onEntry))
  }
}
