import type { DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { Projections } from '../projections.js'
import { ReferenceModel, type Steps } from './model/reference-model.js'
import { ReceivedRequests } from './model/received-requests.js'
import { checkTruncationForm } from './ledger/truncations.js'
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
import { violationOf, LAWS, type LawViolation, type LawName } from './laws.js'
import { Findings } from './findings.js'
import { DigestChecker } from './ledger/digest-checker.js'

const KINDS = ['orphaned', 'called', 'revised', 'opened', 'tried', 'ended'] as const satisfies (keyof Steps)[]

const violationFrom = (recorded: RecordRef, law: LawName, result: CheckResult): LawViolation | undefined =>
  violationOf(law, typeof result === 'string' ? violationIn(recorded, result) : result)

/** Rebuilds the projections, and checks each record against the laws on the way. It continues after a violation. */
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
  readonly truncations = new Map<string, RecordedEvent<StreamCut>[]>()
  readonly findings = new Findings()
  readonly projections: Projections
  readonly digestChecker: DigestChecker
  /** The last record that could be read. */
  last: RecordedEvent<DomainEvent> | undefined
  latestMs = 0
  readonly #referenceModel: ReferenceModel
  readonly #receivedRequests: ReceivedRequests
  readonly #checkers: readonly (readonly [LawName, Checker])[]

  constructor(
    given: Omit<LawContext, 'referenceModel' | 'receivedRequests' | 'truncations' | 'counts'>,
    laws: readonly LawName[],
  ) {
    const { projections } = given
    const observations = {
      ...given.observations,
      received: given.observations.received?.filter(({ isDeadLetter }) => !isDeadLetter),
    }
    this.#referenceModel = new ReferenceModel(projections, given.notes)
    this.#receivedRequests = new ReceivedRequests(observations.received)
    const context = {
      ...given,
      observations,
      referenceModel: this.#referenceModel,
      receivedRequests: this.#receivedRequests,
      truncations: this.truncations,
      counts: this.counts,
    }
    this.projections = projections
    this.digestChecker = new DigestChecker(
      (laws.includes('digest-still-holds') && observations.digest) || [],
      projections.streams,
    )
    this.#checkers = LAWS.filter(({ name, needs }) => laws.includes(name) && (!needs || observations[needs])).map(
      (law) => [law.name, law.watch?.(context) ?? {}] as const,
    )
  }

  /** Starts from all the truncations, in order. Call it before the first record. */
  start(truncations: readonly RecordedEvent<StreamCut>[]): void {
    for (const truncation of truncations) {
      this.findings.note(truncation)
      const violation = checkTruncationForm(this.truncations, truncation)
      this.findings.add(violationOf('only-aged-records-go', violation))
      if (violation) continue
      if (!this.truncations.get(truncation.event.stream)?.push(truncation))
        this.truncations.set(truncation.event.stream, [truncation])
      this.projections.startFrom(truncation.event)
    }
    this.findings.add(violationOf('digest-still-holds', this.digestChecker.start(this.truncations)))
  }

  /** Checks the next retained record against the laws, and projects it. Throws if the record cannot be projected. */
  async check(recorded: RecordedEvent<DomainEvent>): Promise<void> {
    const { findings } = this
    findings.note(recorded)
    if (findings.canCheck(recorded)) await this.#show('record', [recorded], recorded)
    if (!findings.canCheck(recorded)) return
    this.#receivedRequests.take(recorded)
    const steps = this.#referenceModel.take(recorded)
    for (const revised of steps.revised) findings.noteSubscription(revised)
    for (const kind of KINDS) if (steps[kind].length > 0) await this.#show(kind, steps[kind], recorded)
    this.projections.apply(recorded)
  }

  /** Moves past a record whose hash is right, whether or not it broke a law. */
  pass(recorded: RecordedEvent<DomainEvent>): void {
    if (!this.findings.canCheck(recorded)) this.projections.streams.advance(recorded)
    this.last = recorded
    this.latestMs = Math.max(this.latestMs, recorded.timeMs)
    this.counts.records++
    this.findings.add(violationOf('digest-still-holds', this.digestChecker.after(recorded)))
  }

  async #show(
    kind: keyof Steps | 'record',
    all: readonly unknown[],
    recorded: RecordedEvent<DomainEvent>,
  ): Promise<void> {
    for (const [law, checker] of this.#checkers) {
      const hook = checker[kind] as Hook<unknown> | undefined
      if (!hook) continue
      for (let index = 0; index < all.length; index++) {
        const answer = hook(all[index], recorded)
        const result = answer && (await answer)
        if (!result) continue
        this.findings.add(violationFrom(recorded, law, result), recorded)
        if (!this.findings.canCheck(recorded)) return
      }
    }
  }

  async finish(): Promise<void> {
    const { last, findings } = this
    if (last && !last.endsAppend) {
      const missing = { ...last, revision: last.revision + 1 }
      findings.add(violationFrom(missing, 'causes-come-first', `is missing: it was appended with ${named(last)}`))
    }
    findings.add(violationOf('digest-still-holds', this.digestChecker.finish()))
    // These checks depend on the whole ledger, so they run only if none of it was skipped.
    for (const [law, checker] of this.#checkers)
      if (findings.unchecked.length === 0) findings.add(violationOf(law, await checker.finish?.()))
  }
}
