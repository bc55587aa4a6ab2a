import type { DigestPart } from './digest.js'
import type { ReadableTables } from './ledger/saved-tables.js'

/** A request as its target saw it. The test kit's `bus.attempts` are these. */
export interface Received {
  readonly subscriberArn: string
  readonly targetArn: string
  readonly eventIds: readonly string[]
  readonly body: string
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>
  /** `succeeded`, `pending` while there is no answer, or any word for a failure. */
  readonly outcome: string
  /** When it arrived, by the bus's clock, in milliseconds since the epoch. */
  readonly at: number
  /**
   * It is a message to an on-failure queue, which names events but is no attempt to deliver them. The laws ignore it.
   */
  readonly isDeadLetter?: boolean
  /** The `Retry-After` header of the answer. */
  readonly retryAfter?: string | number
}

/** A message that a pipe deleted from a queue. `position` is that of the ledger's last record at the time. */
export interface Deletion {
  readonly queueArn: string
  readonly messageId: string
  readonly position: bigint
}

/** Facts from outside the ledger, which some laws compare it with. */
export interface Observations {
  /** Every request that any target has had since the ledger began. */
  readonly received?: readonly Received[]
  readonly deleted?: readonly Deletion[]
  /** Faults have stopped, and the bus has had the time to do all that it will. */
  readonly drained?: boolean
  /** A server's projections, with their checkpoint. */
  readonly projections?: ReadableTables
  /** An earlier digest of the ledger. */
  readonly digest?: readonly DigestPart[]
}
