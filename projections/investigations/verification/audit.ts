import type { DomainEvent } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/cut.js'
import type { Recorded } from '../../../domain/recorded.js'
import type { Projections } from '../../projections.js'
import { Chronicle, type Steps } from '../laws/bookkeeping/chronicle.js'
import { Receipts } from '../laws/bookkeeping/receipts.js'
import { cutFormBreach } from '../laws/cuts.js'
import { breachIn, named, type Bench, type Counts, type Hook, type Objection, type Watcher } from '../laws/law.js'
import { faultOf, LAWS, type Fault, type LawName } from '../laws/laws.js'
import { KeptDigest } from './kept-digest.js'

const KINDS = ['strayed', 'called', 'opened', 'tried', 'ended'] as const satisfies (keyof Steps)[]

const faultIn = (recorded: Recorded<unknown>, law: LawName, objection: Objection): Fault | undefined =>
  faultOf(law, typeof objection === 'string' ? breachIn(recorded, objection) : objection)

/** Rebuilds projections from nothing, and holds each record to the laws on the way. It ends at the first fault. */
export class Audit {
  readonly counts: Counts = {
    records: 0,
    cuts: 0,
    filterChanges: 0,
    busEvents: 0,
    matches: 0,
    outcomes: 0,
    agedOutDecisions: 0,
  }
  readonly cuts = new Map<string, Recorded<StreamCut>[]>()
  readonly projections: Projections
  readonly keptDigest: KeptDigest
  /** The last record that passed. */
  last: Recorded<DomainEvent> | undefined
  latestMs = 0
  readonly #chronicle: Chronicle
  readonly #receipts: Receipts
  readonly #watchers: readonly (readonly [LawName, Watcher])[]

  constructor(given: Omit<Bench, 'chronicle' | 'receipts' | 'cuts' | 'counts'>, laws: readonly LawName[]) {
    const { projections } = given
    const witness = { ...given.witness, received: given.witness.received?.filter(({ isDeadLetter }) => !isDeadLetter) }
    this.#chronicle = new Chronicle(projections, given.notes)
    this.#receipts = new Receipts(witness.received)
    const bench = {
      ...given,
      witness,
      chronicle: this.#chronicle,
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
  start(cuts: readonly Recorded<StreamCut>[]): Fault | undefined {
    for (const cut of cuts) {
      const breach = cutFormBreach(this.cuts, cut)
      if (breach) return faultOf('only-aged-records-go', breach)
      if (!this.cuts.get(cut.event.stream)?.push(cut)) this.cuts.set(cut.event.stream, [cut])
      this.projections.startFrom(cut.event)
    }
    return faultOf('digest-still-holds', this.keptDigest.start(this.cuts))
  }

  /** Takes the next record that no cut has given up. It throws if the record cannot be projected. */
  async take(recorded: Recorded<DomainEvent>): Promise<Fault | undefined> {
    let fault = await this.#show('record', [recorded], recorded)
    if (fault) return fault
    this.#receipts.take(recorded)
    const steps = this.#chronicle.take(recorded)
    for (const kind of KINDS) if (steps[kind].length > 0) fault ??= await this.#show(kind, steps[kind], recorded)
    if (fault) return fault
    this.projections.apply(recorded)
    this.last = recorded
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    this.counts.records++
    return faultOf('digest-still-holds', this.keptDigest.after(recorded))
  }

  async #show(kind: keyof Steps | 'record', all: readonly unknown[], recorded: Recorded<DomainEvent>) {
    for (const [law, watcher] of this.#watchers) {
      const hook = watcher[kind] as Hook<unknown> | undefined
      if (!hook) continue
      for (let index = 0; index < all.length; index++) {
        const answer = hook(all[index], recorded)
        const objection = answer && (await answer)
        if (objection) return faultIn(recorded, law, objection)
      }
    }
    return undefined
  }

  async finish(): Promise<Fault | undefined> {
    const { last } = this
    if (last && !last.endsAppend) {
      const missing = { ...last, revision: last.revision + 1 }
      return faultIn(missing, 'causes-come-first', `is missing: it was appended with ${named(last)}`)
    }
    const short = this.keptDigest.finish()
    if (short) return faultOf('digest-still-holds', short)
    for (const [law, watcher] of this.#watchers) {
      const breach = await watcher.finish?.()
      if (breach) return faultOf(law, breach)
    }
    return undefined
  }
}
