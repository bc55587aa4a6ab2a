import * as E from 'fp-ts/lib/Either.js'
import { isIn } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import { copiesAfter } from '../../projections/queries/readers/copies.js'
import { agesOut } from '../../projections/laws/digest.js'
import { LawRunner } from '../../projections/laws/law-runner.js'
import type { Finding } from '../../projections/laws/verification.js'
import { lastTruncationOf, checkLastDropped } from '../../projections/laws/ledger/truncations.js'
import { violationIn, type RecordRef, type Violation } from '../../projections/laws/law.js'
import { violationOf, LAWS, type LawName } from '../../projections/laws/laws.js'
import { compareSavedTables, type ReadableTables } from '../../projections/laws/ledger/saved-tables.js'
import type { Observations } from '../../projections/laws/observations.js'
import { createProjections } from '../../projections/projections.js'
import { EMPTY_STREAM } from '../../projections/ledger/stream-heads.js'
import type { EventStore, StoredRecord } from '../storage/event-store/event-store.js'
import { readerOf } from '../storage/event-store/reading.js'
import { contentsIn, fromRecord } from '../storage/event-store/record-format.js'
import { OperatorError } from '../support/operator-error.js'
import { CHECKPOINTS, checkpointAt, LEDGER, type Checkpoint } from '../storage/projector/checkpoints.js'
import { UnreadableSnapshot, type TableStore } from '../storage/tables/table-store.js'
import { Chain, decoded } from './chain.js'
import type { QueryPorts } from './sources.js'
import { isErased } from '../../domain/event-sourcing/erased.js'
import { accountsFor, createErasureReader } from '../../projections/laws/ledger/erasures.js'

/** Commits are kept this small because each blocks the thread, which may be a server's. */
const UNCOMMITTED_MAX = 2000

/** A store that cannot give its records has failed verification, which is an answer and not an error. */
class Unreadable extends Error {}

const unreadable = (error: unknown): never => {
  throw error instanceof OperatorError ? new Unreadable(error.message) : error
}

/**
 * Returns the saved tables and their position, or `undefined` if they predate the last truncation: a rebuild never
 * passes through that state.
 */
const comparable = (tables: ReadableTables, cuts: readonly RecordedEvent<StreamCut>[]) => {
  const { position = '' } = (tables.table(CHECKPOINTS).get(LEDGER) ?? {}) as Partial<Checkpoint>
  const isCurrent = /^\d+$/.test(position) && BigInt(position) >= (cuts.at(-1)?.position ?? 0n)
  return isCurrent ? { tables, position: BigInt(position) } : undefined
}

export type VerifierPorts = Pick<QueryPorts, 'ledger' | 'evaluate' | 'nowMs'>

interface VerifierOptions {
  readonly laws: readonly LawName[]
  readonly observations: Observations
  /** Two empty stores: one for the rebuild, and one for the laws. */
  readonly scratch: TableStore
  readonly notes: TableStore
  /** Lets other work run, and rejects once nobody wants the answer. */
  readonly pause?: () => Promise<void>
  readonly reached?: (position: bigint) => Promise<void>
}

const resolved = () => Promise.resolve()

/** Verifies a ledger in one pass: it checks each record's hash, and hands its domain event to the `LawRunner`. */
export class Verifier {
  readonly audit: LawRunner
  readonly nowMs: number
  /** How many records of the retention stream it started from. */
  cutCount = 0
  /** How many entries of the saved projections were compared. It is absent until the comparison starts. */
  projectionEntries: number | undefined
  /** True until the pass has reached the end of the ledger. */
  isCutShort = true
  /** The retention stream is damaged, so nothing says where a stream that ages out begins, or what a digest saw of it. */
  #lacksTruncations = false
  /** How the saved projections differ from the rebuild. It is no violation if an erasure has come since they were saved. */
  #mismatch: Violation | undefined
  readonly #erasuresOf: ReturnType<typeof createErasureReader>
  readonly #chain = new Chain()
  readonly #ledger: EventStore
  readonly #pause: () => Promise<void>

  constructor(
    sources: VerifierPorts,
    private readonly options: VerifierOptions,
  ) {
    const { ledger, evaluate } = sources
    const { laws, observations, scratch, notes, pause = resolved } = options
    const reader = readerOf(ledger)
    this.#ledger = ledger
    this.#pause = pause
    this.nowMs = sources.nowMs()
    // A damaged record of an erasure is reported when the pass reaches it.
    const readErasures = createErasureReader(reader)
    this.#erasuresOf = (logId) => readErasures(logId).catch(() => ({ sequences: new Set(), eventIds: new Set() }))
    this.audit = new LawRunner(
      {
        projections: createProjections(scratch),
        nowMs: this.nowMs,
        read: (...range) => pause().then(() => reader.read(...range)),
        readAll: async (afterPosition) => (await ledger.readAll(afterPosition)).map(fromRecord),
        waitFor: resolved,
        progress: () => undefined,
        pause,
        evaluate,
        observations,
        notes,
        erasuresOf: this.#erasuresOf,
      },
      laws,
    )
  }

  get uncheckedLaws(): LawName[] {
    const { laws, observations } = this.options
    const had = { ...observations, projections: this.projectionEntries !== undefined }
    return LAWS.filter(({ name, needs }) => laws.includes(name) && needs && !had[needs]).map(({ name }) => name)
  }

  async run(): Promise<Finding[]> {
    const { findings } = this.audit
    try {
      await this.#walk()
    } catch (error) {
      if (error instanceof UnreadableSnapshot) findings.add({ law: 'rebuild-equals-live', cause: error.message })
      else if (error instanceof Unreadable) findings.add({ law: 'hashes-chain', cause: error.message })
      else throw error
    }
    findings.add(violationOf('rebuild-equals-live', this.#mismatch))
    const located: Finding[] = []
    for (const { record, ...found } of findings.all)
      located.push({ ...found, ...record, position: record && (await this.#positionOf(record)) })
    return located
  }

  async #positionOf({ stream, revision }: RecordRef): Promise<string | undefined> {
    const [record] = await this.#ledger.read(stream, revision, 1).catch(() => [])
    return record?.revision === revision ? String(record.position) : undefined
  }

  async #walk(): Promise<void> {
    const { observations, reached } = this.options
    const end = await this.#ledger.lastPosition()
    const cuts = await this.#truncationsThrough(end)
    if (!this.#lacksTruncations) this.audit.start(cuts)
    await this.#startFromCopies(cuts)
    let saved = observations.projections && comparable(observations.projections, cuts)
    for (let position = 0n; position < end;) {
      const page = await this.#ledger.readAll(position).catch(unreadable)
      for (const record of page) {
        if (record.position > end) break
        if (saved && record.position > saved.position) {
          await this.#compare(saved.tables)
          saved = undefined
        }
        await this.#take(record)
        if (this.audit.findings.isFull) return
        if (reached) await reached(record.position)
      }
      position = page.at(-1)?.position ?? end
    }
    this.isCutShort = false
    await this.audit.finish()
    if (saved) await this.#compare(saved.tables)
  }

  async #truncationsThrough(end: bigint): Promise<RecordedEvent<StreamCut>[]> {
    const cuts: RecordedEvent<StreamCut>[] = []
    const chain = new Chain()
    for (let from = 0; ;) {
      const page = await this.#ledger.read(streams.retention, from, Infinity).catch(unreadable)
      for (const record of page) {
        if (record.position > end) return cuts
        const cut = chain.check(record, cuts.at(-1) ?? EMPTY_STREAM)
        if (E.isLeft(cut)) {
          this.audit.findings.add(cut.left)
          this.#lacksTruncations = true
          return []
        }
        if (isIn('retention', cut.right)) this.cutCount = from = cuts.push(cut.right)
        await this.#pause()
      }
      if (page.length === 0) return cuts
    }
  }

  /** Loads the copies of undelivered events. An unreadable one is skipped, and reported when the pass reaches it. */
  async #startFromCopies(cuts: readonly RecordedEvent<StreamCut>[]): Promise<void> {
    const { scratch } = this.options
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
    const { scratch, notes } = this.options
    const { findings, projections } = audit
    const cut = lastTruncationOf(audit.truncations, record.stream)
    if (cut && record.revision < cut.event.beforeRevision) {
      if (record.revision < cut.event.beforeRevision - 1) return
      const last = decoded(record)
      return findings.add(
        E.isLeft(last) ? last.left : violationOf('only-aged-records-go', checkLastDropped(cut, last.right)),
      )
    }
    const head = projections.streams.headOf(record.stream)
    if (this.#chain.isMoved(record, head)) return
    const startsAnywhere = this.#lacksTruncations && head.revision < 0 && agesOut(record.stream)
    const checked = startsAnywhere ? decoded(record) : this.#chain.check(record, head, cut)
    if (E.isLeft(checked)) {
      findings.add(checked.left)
      if (record.revision > head.revision) projections.streams.advance({ ...record, timeMs: head.timeMs })
      await this.#pause()
    } else {
      if (checked.right.event.type === 'BusEventsErased') this.#mismatch = undefined
      if (record.payloads.some(isErased)) await this.#checkErased(record)
      await audit.check(checked.right).catch(async (error: Error) => {
        await this.#pause()
        if (error instanceof OperatorError) throw error
        const breach = violationIn(record, `makes no sense after the records before it: ${error.message}`)
        findings.add(violationOf('causes-come-first', breach), checked.right)
      })
      audit.pass(checked.right)
    }
    if (scratch.uncommitted > UNCOMMITTED_MAX) scratch.commit()
    if (notes.uncommitted > UNCOMMITTED_MAX) notes.commit()
  }

  async #checkErased(record: StoredRecord): Promise<void> {
    if (!this.options.laws.includes('erasures-are-recorded')) return
    const erasures = await this.#erasuresOf(idOf(record.stream))
    const { parts } = contentsIn(record)
    const isAccountedFor = new Set(
      parts.filter(({ sources }) => accountsFor(erasures, sources)).map(({ index }) => index),
    )
    const index = record.payloads.findIndex((payload, place) => isErased(payload) && !isAccountedFor.has(place))
    if (index < 0) return
    const problem = `has lost its payload ${index}, and no erasure of its event is recorded`
    this.audit.findings.add(violationOf('erasures-are-recorded', violationIn(record, problem)))
  }

  async #compare(saved: ReadableTables): Promise<void> {
    const { audit } = this
    const { scratch } = this.options
    // A ledger with a violation is bound to differ from the projections that a server made of it.
    if (audit.findings.all.length > 0) return
    if (audit.last) scratch.resident(CHECKPOINTS).set(LEDGER, checkpointAt(audit.last, audit.latestMs))
    scratch.commit()
    this.projectionEntries = 0
    const onEntry = () => {
      this.projectionEntries = (this.projectionEntries ?? 0) + 1
      return this.#pause()
    }
    const ledger = { latestMs: audit.latestMs, hasErasures: !audit.projections.erasures.isEmpty() }
    this.#mismatch = await compareSavedTables(saved, scratch.snapshot(), ledger, onEntry).catch((error: unknown) => {
      if (error instanceof UnreadableSnapshot) return { cause: error.message }
      throw error
    })
  }
}
