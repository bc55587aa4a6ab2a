import type { DomainEvent } from '../../domain/catalogue.js'
import type { StreamCut } from '../../domain/stream-truncation.js'
import { formatSequence, sequenceAt } from '../../domain/publishing/sequence.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Tables } from '../tables/tables.js'
import type { QueryContext } from '../queries/context/query.js'
import type { ReferenceModel, Steps } from './model/model.js'
import type { ReceivedRequests } from './model/received-requests.js'
import type { Witness } from './observations.js'

export interface RecordRef {
  readonly stream: string
  readonly revision: number
}

export interface Violation {
  /** Absent when no one record is to blame. */
  readonly record?: RecordRef
  /** A sentence. */
  readonly cause: string
}

/** Text blames the record being read, and goes on from its name. */
export type CheckResult = Violation | string | undefined

export type Hook<Seen> = (seen: Seen, recorded: RecordedEvent<DomainEvent>) => CheckResult | Promise<CheckResult>

/** Holds one ledger to one law. It is shown each retained record and then that record's steps, until a law is broken. */
export type Checker = { readonly [Kind in keyof Steps]?: Hook<Steps[Kind][number]> } & {
  readonly record?: Hook<RecordedEvent<DomainEvent>>
  /** After the last record. */
  finish?(): Violation | undefined | Promise<Violation | undefined>
}

export interface Law<Name extends string = string> {
  readonly name: Name
  /** One sentence. */
  readonly statement: string
  /** What it cannot be checked without. */
  readonly needs?: keyof Witness
  /** Absent for the laws about stored bytes and tables, which are checked by whatever reads those. */
  watch?(bench: LawContext): Checker
}

export const law = <const Name extends string>(given: Law<Name>): Law<Name> => given

export interface Counts {
  records: number
  cuts: number
  filterChanges: number
  /** Matched again as they were published. */
  busEvents: number
  /** Derived again, live or in a replay. */
  matches: number
  /** Attempts, and ends other than delivery. */
  outcomes: number
  /** Matches whose bus events are gone, and outcomes whose matches are. */
  agedOutDecisions: number
}

/** Each stream's cuts, oldest first. */
export type Cuts = ReadonlyMap<string, readonly RecordedEvent<StreamCut>[]>

/** What the laws work on. Its projections began with every cut, and have got to the record before the one being read. */
export interface LawContext extends QueryContext {
  readonly witness: Witness
  readonly receipts: ReceivedRequests
  readonly referenceModel: ReferenceModel
  readonly cuts: Cuts
  readonly counts: Counts
  /** For what a law must remember and the heap may be too small for. */
  readonly notes: Tables
}

/** Appends to different streams may overtake each other on their way to the store, but not by this much. */
export const OVERTAKING_MS = 60_000

export const retainedFromSequence = ({ projections }: LawContext, busId: string): number =>
  sequenceAt(projections.streams.cutOf(streams.busEvents(busId)).beforeRevision)

export const theEvent = (sequence: number): string => `the event with sequence number ${formatSequence(sequence)}`

export const named = ({ stream, revision }: RecordRef): string => `record ${revision} of ${stream}`

/** It never throws, because a damaged record may hold any time at all. */
export const iso = (timeMs: number): string => new Date(timeMs).toJSON() ?? String(timeMs)

/** `problem` goes on from the record's name. */
export const violationIn = ({ stream, revision }: RecordRef, problem: string): Violation => ({
  record: { stream, revision },
  cause: `Record ${revision} of ${stream} ${problem}.`,
})
