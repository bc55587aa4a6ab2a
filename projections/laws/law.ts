import type { DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import { formatSequence, sequenceAt } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Tables } from '../tables/tables.js'
import type { QueryContext } from '../queries/context/query.js'
import type { ReferenceModel, Steps } from './model/reference-model.js'
import type { ReceivedRequests } from './model/received-requests.js'
import type { Observations } from './observations.js'
import type { RecordedErasures } from './ledger/erasures.js'

export interface RecordRef {
  readonly stream: string
  readonly revision: number
}

export interface Violation {
  /** The record at fault. It is absent if no single record is. */
  readonly record?: RecordRef
  /** What is wrong, as a sentence. */
  readonly cause: string
}

/** A string is a violation by the record being read. It continues a sentence that begins with the record's name. */
export type CheckResult = Violation | string | undefined

export type Hook<Seen> = (seen: Seen, recorded: RecordedEvent<DomainEvent>) => CheckResult | Promise<CheckResult>

/** Checks one ledger against one law. It is given each retained record, and then that record's steps. */
export type Checker = { readonly [Kind in keyof Steps]?: Hook<Steps[Kind][number]> } & {
  readonly record?: Hook<RecordedEvent<DomainEvent>>
  /** Called after the last record. */
  finish?(): Violation | undefined | Promise<Violation | undefined>
}

export interface Law<Name extends string = string> {
  readonly name: Name
  /** The law in one sentence. */
  readonly statement: string
  /** The observation that the law cannot be checked without. */
  readonly needs?: keyof Observations
  /** Creates the law's checker. Laws about stored bytes and tables have none: the code that reads those checks them. */
  watch?(context: LawContext): Checker
}

export const law = <const Name extends string>(given: Law<Name>): Law<Name> => given

export interface Counts {
  records: number
  /** Truncations that were checked. */
  cuts: number
  filterChanges: number
  /** Live bus events that were matched again. */
  busEvents: number
  /** Matches that were derived again, live or in a replay. */
  matches: number
  /** Attempts, and ends other than delivery. */
  outcomes: number
  /** Decisions that cannot be checked: matches of dropped bus events, and outcomes of dropped matches. */
  agedOutDecisions: number
}

/** Each stream's truncations, oldest first. */
export type Truncations = ReadonlyMap<string, readonly RecordedEvent<StreamCut>[]>

/** What a checker can read. The projections started from every truncation, and stop just before the current record. */
export interface LawContext extends QueryContext {
  readonly observations: Observations
  readonly receivedRequests: ReceivedRequests
  readonly referenceModel: ReferenceModel
  readonly truncations: Truncations
  /** Reads a log's erasures, including those that come after the current record. */
  readonly erasuresOf: (logId: string) => Promise<RecordedErasures>
  readonly counts: Counts
  /** Tables for a checker's own state, where that might not fit on the heap. */
  readonly notes: Tables
}

/** The laws have their own day, so that a mistake in the domain's constant breaks a law. */
export const DAY_MS = 86_400_000

/** Appends to different streams may overtake each other on their way to the store, but not by this much. */
export const OVERTAKING_MS = 60_000

export const retainedFromSequence = ({ projections }: LawContext, busId: string): number =>
  sequenceAt(projections.streams.truncationOf(streams.busEvents(busId)).beforeRevision)

export const theEvent = (sequence: number): string => `the event with sequence number ${formatSequence(sequence)}`

export const named = ({ stream, revision }: RecordRef): string => `record ${revision} of ${stream}`

/** Formats a time without throwing, because a damaged record may hold any number. */
export const iso = (timeMs: number): string => new Date(timeMs).toJSON() ?? String(timeMs)

/** Blames a record. `problem` continues a sentence that begins with the record's name. */
export const violationIn = ({ stream, revision }: RecordRef, problem: string): Violation => ({
  record: { stream, revision },
  cause: `Record ${revision} of ${stream} ${problem}.`,
})
