import type { DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Projections } from '../projections.js'
import { ReferenceModel, type Steps } from './model/model.js'
import { ReceivedRequests } from './model/received-requests.js'
import { cutFormBreach } from './cuts.js'
import {
  violationIn,
  named,
  type LawContext,
  type Counts,
  type Hook,
  type CheckResult,
  type RecordRef,
  type Checker,
} from './law.js'
import { faultOf, LAWS, type LawViolation, type LawName } from './laws.js'
import { Findings } from './findings.js'
import { KeptDigest } from './kept-digest.js'

const KINDS = ['strayed', 'called', 'opened', 'tried', 'ended'] as const satisfies (keyof Steps)[]

const faultIn = (recorded: RecordRef, law: LawName, objection: CheckResult): LawViolation | undefined =>
  faultOf(law, typeof objection === 'string' ? violationIn(recorded, objection) : objection)

/** Rebuilds projections from nothing, and holds each record to the laws on the way. It goes on after a fault. */
export class LawRunner {
  readonly counts: Counts = {
    records: 0,
    cuts: 0,
    filterChanges: 0,
    busEvents: 0,
    matches: 0,
    outcomes: 0,
    agedOutDecisions: 0,
  }
  readonly cuts = new Map<string, RecordedEvent<StreamCut>[]>()
  readonly findings = new Findings()
  readonly projections: Projections
  readonly keptDigest: KeptDigest
  /** The last record that could be read. */
  last: RecordedEvent<DomainEvent> | undefined
  latestMs = 0
  readonly #referenceModel: ReferenceModel
  readonly #receipts: ReceivedRequests
  readonly #watchers: readonly (readonly [LawName, Checker])[]

  constructor(given: Omit<LawContext, 'referenceModel' | 'receipts' | 'cuts' | 'counts'>, laws: readonly LawName[]) {
    const { projections } = given
    const witness = { ...given.witness, received: given.witness.received?.filter(({ isDeadLetter }) => !isDeadLetter) }
    this.#referenceModel = new ReferenceModel(projections, given.notes)
    this.#receipts = new ReceivedRequests(witness.received)
    const bench = {
      ...given,
      witness,
      referenceModel: this.#referenceModel,
      receipts: this.#receipts,
      cuts: this.cuts,
      counts: this.counts,
    }
    this.projections = projections
    this.keptDigest = new KeptDigest((laws.includes('digest-still-holds') && witness.digest) || [], projections.streams)
    this.#watchers = LAWS.filter(({ name, needs }) => laws.includes(name) && (!needs || witness[needs])).map(
      (law) => [law.name, law.watch?.(bench) ?? {}] as const,
    )
  }

  /** Takes all the cuts, in order, before any record. */
  start(cuts: readonly RecordedEvent<StreamCut>[]): void {
    for (const cut of cuts) {
      this.findings.note(cut)
      const breach = cutFormBreach(this.cuts, cut)
      this.findings.add(faultOf('only-aged-records-go', breach))
      if (breach) continue
      if (!this.cuts.get(cut.event.stream)?.push(cut)) this.cuts.set(cut.event.stream, [cut])
      this.projections.startFrom(cut.event)
    }
    this.findings.add(faultOf('digest-still-holds', this.keptDigest.start(this.cuts)))
  }

  /** Holds the next record that no cut has given up to the laws, and projects it. It throws if that cannot be done. */
  async judge(recorded: RecordedEvent<DomainEvent>): Promise<void> {
    const { findings } = this
    findings.note(recorded)
    if (findings.judges(recorded)) await this.#show('record', [recorded], recorded)
    if (!findings.judges(recorded)) return
    this.#receipts.take(recorded)
    const steps = this.#referenceModel.take(recorded)
    for (const kind of KINDS) if (steps[kind].length > 0) await this.#show(kind, steps[kind], recorded)
    this.projections.apply(recorded)
  }

  /** Moves past a record whose hash is right, whatever the laws made of it. */
  pass(recorded: RecordedEvent<DomainEvent>): void {
    if (!this.findings.judges(recorded)) this.projections.streams.advance(recorded)
    this.last = recorded
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    this.counts.records++
    this.findings.add(faultOf('digest-still-holds', this.keptDigest.after(recorded)))
  }

  async #show(
    kind: keyof Steps | 'record',
    all: readonly unknown[],
    recorded: RecordedEvent<DomainEvent>,
  ): Promise<void> {
    for (const [law, watcher] of this.#watchers) {
      const hook = watcher[kind] as Hook<unknown> | undefined
      if (!hook) continue
      for (let index = 0; index < all.length; index++) {
        const answer = hook(all[index], recorded)
        const objection = answer && (await answer)
        if (!objection) continue
        this.findings.add(faultIn(recorded, law, objection), recorded)
        if (!this.findings.judges(recorded)) return
      }
    }
  }

  async finish(): Promise<void> {
    const { last, findings } = this
    if (last && !last.endsAppend) {
      const missing = { ...last, revision: last.revision + 1 }
      findings.add(faultIn(missing, 'causes-come-first', `is missing: it was appended with ${named(last)}`))
    }
    findings.add(faultOf('digest-still-holds', this.keptDigest.finish()))
    // These draw on the whole ledger, which must then have been judged.
    for (const [law, watcher] of this.#watchers)
      if (findings.unjudged.length === 0) findings.add(faultOf(law, await watcher.finish?.()))
  }
}
