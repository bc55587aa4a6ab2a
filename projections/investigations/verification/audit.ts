import type { DomainEvent } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/cut.js'
import type { Recorded } from '../../../domain/recorded.js'
import type { Projections } from '../../projections.js'
import type { StreamReader } from '../reading.js'
import { faultIn, named, type Check, type Counts, type Fault } from './check.js'
import { cutFormFault, cutsCheck } from './cuts.js'
import { deliveriesCheck } from './deliveries.js'
import type { Part } from './digest.js'
import { KeptDigest } from './kept-digest.js'
import { matchesCheck } from './matches.js'
import { orderCheck } from './order.js'
import { quotaCheck } from './quota.js'
import { revisionsCheck } from './revisions.js'

/** Rebuilds projections from nothing, and puts each record to every check on the way. It ends at the first fault. */
export class Audit {
  readonly counts: Counts = {
    records: 0,
    cuts: 0,
    filterChanges: 0,
    busEvents: 0,
    matches: 0,
    outcomes: 0,
    delayedRevisions: 0,
    agedOutDecisions: 0,
  }
  readonly cuts = new Map<string, Recorded<StreamCut>[]>()
  readonly keptDigest: KeptDigest
  /** The last record that passed. */
  last: Recorded<DomainEvent> | undefined
  latestMs = 0
  readonly #checks: readonly Check[]

  constructor(
    readonly projections: Projections,
    reader: StreamReader,
    keptDigest: readonly Part[] = [],
  ) {
    const bench = { projections, reader, counts: this.counts }
    this.keptDigest = new KeptDigest(keptDigest, projections.streams)
    this.#checks = [
      orderCheck(bench),
      cutsCheck(bench, this.cuts),
      quotaCheck(bench),
      revisionsCheck(bench),
      matchesCheck(bench),
      deliveriesCheck(bench),
    ]
  }

  /** Takes all the cuts, in order, before any record. */
  start(cuts: readonly Recorded<StreamCut>[]): Fault | undefined {
    for (const cut of cuts) {
      const fault = cutFormFault(this.cuts, cut)
      if (fault) return fault
      if (!this.cuts.get(cut.event.stream)?.push(cut)) this.cuts.set(cut.event.stream, [cut])
      this.projections.startFrom(cut.event)
    }
    return this.keptDigest.start(this.cuts)
  }

  /** Takes the next record that no cut has given up. It throws if the record cannot be projected. */
  async take(recorded: Recorded<DomainEvent>): Promise<Fault | undefined> {
    for (const check of this.#checks) {
      const fault = await check(recorded)
      if (fault) return fault
    }
    this.projections.apply(recorded)
    this.last = recorded
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    this.counts.records++
    return this.keptDigest.after(recorded)
  }

  finish(): Fault | undefined {
    const { last } = this
    return last && !last.endsAppend
      ? faultIn('order', { ...last, revision: last.revision + 1 }, `is missing: it was appended with ${named(last)}`)
      : this.keptDigest.finish()
  }
}
