import * as E from 'fp-ts/lib/Either.js'
import { isIn, type DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/cut.js'
import type { Recorded } from '../../domain/recorded.js'
import { streams } from '../../domain/streams.js'
import { copiesAfter } from '../../projections/investigations/copies.js'
import { Audit } from '../../projections/investigations/verification/audit.js'
import type { Finding } from '../../projections/investigations/verification/verification.js'
import { lastCutOf, leftoverBreach } from '../../projections/investigations/laws/cuts.js'
import { breachIn, named, type Place } from '../../projections/investigations/laws/law.js'
import { faultOf, LAWS, type Fault, type LawName } from '../../projections/investigations/laws/laws.js'
import { savedTablesBreach, type ReadableTables } from '../../projections/investigations/laws/saved-tables.js'
import type { Witness } from '../../projections/investigations/laws/witness.js'
import { createProjections } from '../../projections/projections.js'
import { EMPTY_STREAM, type Head } from '../../projections/streams.js'
import type { LedgerStore, StoredRecord } from '../ledger/ledger-store.js'
import { readerOf } from '../ledger/reading.js'
import { fromRecord, hashOf } from '../ledger/record-format.js'
import { OperatorError } from '../operator-error.js'
import { CHECKPOINTS, checkpointAt, LEDGER, type Checkpoint } from '../runtime/checkpoints.js'
import { UnreadableSnapshot, type TableStore } from '../tables/table-store.js'
import type { Sources } from './sources.js'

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

const unchained = (place: Place, problem: string): Found =>
  new Found({ law: 'hashes-chain', ...breachIn(place, problem) })

const decoded = (record: StoredRecord): Recorded<DomainEvent> => {
  const recorded = E.tryCatch(() => fromRecord(record), String)
  if (E.isRight(recorded)) return recorded.right
  throw unchained(record, `is not a ${record.type} that this release can read`)
}

const chained = (record: StoredRecord, previous: Head, cut?: Recorded<StreamCut>): Recorded<DomainEvent> => {
  const next = { stream: record.stream, revision: previous.revision + 1 }
  if (record.revision > next.revision)
    throw unchained(next, `was deleted or moved: record ${record.revision} comes in its place`)
  if (record.revision < next.revision) throw unchained(record, `comes after record ${previous.revision}`)
  if (record.hash !== hashOf(record, previous.hash)) {
    const culprit = cut?.event.beforeRevision === record.revision ? `it or its cut, ${named(cut)},` : 'it'
    throw unchained(record, `does not match its hash: ${culprit} was changed or damaged`)
  }
  return decoded(record)
}

/** A store that cannot give its records has failed verification, which is an answer and not an error. */
const unreadable = (error: unknown): never => {
  throw error instanceof OperatorError ? new Found({ law: 'hashes-chain', cause: error.message }) : error
}

/** Absent unless a rebuild passes through their state, which it does not if they were saved before the last cut. */
const comparable = (tables: ReadableTables, cuts: readonly Recorded<StreamCut>[]) => {
  const { position = '' } = (tables.table(CHECKPOINTS).get(LEDGER) ?? {}) as Partial<Checkpoint>
  const isCurrent = /^\d+$/.test(position) && BigInt(position) >= (cuts.at(-1)?.position ?? 0n)
  return isCurrent ? { tables, position: BigInt(position) } : undefined
}

export type Examined = Pick<Sources, 'ledger' | 'evaluate' | 'nowMs'>

interface Terms {
  readonly laws: readonly LawName[]
  readonly witness: Witness
  /** Two empty stores: one for the rebuild, and one for the laws. */
  readonly scratch: TableStore
  readonly notes: TableStore
  /** Lets other work run, and rejects once nobody wants the answer. */
  readonly pause?: () => Promise<void>
  readonly reached?: (position: bigint) => Promise<void>
}

const goOn = () => Promise.resolve()

/** One walk through the stored records, which checks their hashes and hands them to the audit. */
export class Examination {
  readonly audit: Audit
  readonly nowMs: number
  /** How many records of the retention stream it started from. */
  cutCount = 0
  /** Absent until saved projections are compared. */
  projectionEntries: number | undefined
  readonly #ledger: LedgerStore
  readonly #pause: () => Promise<void>

  constructor(
    sources: Examined,
    private readonly terms: Terms,
  ) {
    const { ledger, evaluate } = sources
    const { laws, witness, scratch, notes, pause = goOn } = terms
    const reader = readerOf(ledger)
    this.#ledger = ledger
    this.#pause = pause
    this.nowMs = sources.nowMs()
    this.audit = new Audit(
      {
        projections: createProjections(scratch),
        nowMs: this.nowMs,
        read: (...range) => pause().then(() => reader.read(...range)),
        readAll: async (afterPosition) => (await ledger.readAll(afterPosition)).map(fromRecord),
        waitFor: goOn,
        progress: () => undefined,
        pause,
        evaluate,
        witness,
        notes,
      },
      laws,
    )
  }

  get uncheckedLaws(): LawName[] {
    const { laws, witness } = this.terms
    const had = { ...witness, projections: this.projectionEntries !== undefined }
    return LAWS.filter(({ name, needs }) => laws.includes(name) && needs && !had[needs]).map(({ name }) => name)
  }

  async run(): Promise<Finding | undefined> {
    try {
      await this.#walk()
      return undefined
    } catch (error) {
      if (error instanceof UnreadableSnapshot) return { law: 'rebuild-equals-live', cause: error.message }
      if (!(error instanceof Found)) throw error
      const { law, cause, record } = error.fault
      return { law, cause, ...record, position: record && (await this.#positionOf(record)) }
    }
  }

  async #positionOf({ stream, revision }: Place): Promise<string | undefined> {
    const [record] = await this.#ledger.read(stream, revision, 1).catch(() => [])
    return record?.revision === revision ? String(record.position) : undefined
  }

  async #walk(): Promise<void> {
    const { witness, reached } = this.terms
    const end = await this.#ledger.lastPosition()
    const cuts = await this.#cutsThrough(end)
    stopAt(this.audit.start(cuts))
    await this.#startFromCopies(cuts)
    let saved = witness.projections && comparable(witness.projections, cuts)
    for (let position = 0n; position < end;) {
      const page = await this.#ledger.readAll(position).catch(unreadable)
      for (const record of page) {
        if (record.position > end) break
        if (saved && record.position > saved.position) {
          await this.#compare(saved.tables)
          saved = undefined
        }
        await this.#take(record)
        if (reached) await reached(record.position)
      }
      position = page.at(-1)?.position ?? end
    }
    stopAt(await this.audit.finish())
    if (saved) await this.#compare(saved.tables)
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

  /** A copy that cannot be read is left out here, and the walk names it when it gets there. */
  async #startFromCopies(cuts: readonly Recorded<StreamCut>[]): Promise<void> {
    const { scratch } = this.terms
    const copies = copiesAfter(
      readerOf(this.#ledger),
      cuts.map(({ event }) => event),
    )
    try {
      for await (const copy of copies) {
        this.audit.projections.startFromCopy(copy)
        if (scratch.uncommitted > UNCOMMITTED_MAX) scratch.commit()
        await this.#pause()
      }
    } catch {
      await this.#pause()
    }
  }

  async #take(record: StoredRecord): Promise<void> {
    const { audit } = this
    const { scratch, notes } = this.terms
    const cut = lastCutOf(audit.cuts, record.stream)
    if (cut && record.revision < cut.event.beforeRevision) {
      if (record.revision === cut.event.beforeRevision - 1)
        stopAt(faultOf('only-aged-records-go', leftoverBreach(cut, decoded(record))))
      return
    }
    const recorded = chained(record, audit.projections.streams.headOf(record.stream), cut)
    stopAt(
      await audit.take(recorded).catch(async (error: Error) => {
        await this.#pause()
        if (error instanceof OperatorError) throw error
        return faultOf(
          'causes-come-first',
          breachIn(record, `makes no sense after the records before it: ${error.message}`),
        )
      }),
    )
    if (scratch.uncommitted > UNCOMMITTED_MAX) scratch.commit()
    if (notes.uncommitted > UNCOMMITTED_MAX) notes.commit()
  }

  async #compare(saved: ReadableTables): Promise<void> {
    const { audit } = this
    const { scratch } = this.terms
    if (audit.last) scratch.resident(CHECKPOINTS).set(LEDGER, checkpointAt(audit.last, audit.latestMs))
    scratch.commit()
    this.projectionEntries = 0
    const onEntry = () => {
      this.projectionEntries = (this.projectionEntries ?? 0) + 1
      return this.#pause()
    }
    stopAt(faultOf('rebuild-equals-live', await savedTablesBreach(saved, scratch.snapshot(), audit.latestMs, onEntry)))
  }
}
