import type { DomainEvent } from '../../../domain/catalogue.js'
import type { Recorded } from '../../../domain/recorded.js'
import type { Projections } from '../../projections.js'
import type { StreamReader } from '../reading.js'

export type CheckName =
  'chain' | 'order' | 'cuts' | 'quota' | 'revisions' | 'matches' | 'deliveries' | 'projections' | 'digest'

export interface Place {
  readonly stream: string
  readonly revision: number
}

export interface Fault {
  readonly check: CheckName
  /** Absent when no one record is to blame. */
  readonly record?: Place
  /** A sentence. */
  readonly cause: string
}

export const named = ({ stream, revision }: Place): string => `record ${revision} of ${stream}`

export const iso = (timeMs: number): string => new Date(timeMs).toJSON() ?? String(timeMs)

/** `problem` goes on from the record's name. */
export const faultIn = (check: CheckName, { stream, revision }: Place, problem: string): Fault => ({
  check,
  record: { stream, revision },
  cause: `Record ${revision} of ${stream} ${problem}.`,
})

/** Blames the record that should have come by now, and not the sound one that needs it. */
export const lacking = ({ streams }: Projections, stream: string, neededBy: Place): Fault =>
  faultIn(
    'order',
    { stream, revision: streams.headOf(stream).revision + 1 },
    `was deleted or moved: ${named(neededBy)} needs it to come first`,
  )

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
  /** Revisions of subscribers that applied later than their place in the ledger. */
  delayedRevisions: number
  /** Matches whose bus events are gone, and outcomes whose matches are. */
  agedOutDecisions: number
}

/** What the checks work on. */
export interface Bench {
  /** A rebuild that began with every cut, and has got as far as the record before the one being checked. */
  readonly projections: Projections
  readonly reader: StreamReader
  readonly counts: Counts
}

/** Is shown every retained record, in the ledger's order, until one is at fault. */
export type Check = (recorded: Recorded<DomainEvent>) => Fault | undefined | Promise<Fault | undefined>
