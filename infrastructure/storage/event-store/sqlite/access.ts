import type { Records } from './records.js'

/** A hold on a ledger's file, as its one writer or as one of its readers. */
export interface Access {
  /** Runs a query, which must not look beyond the position that it is given. */
  read<A>(query: (records: Records, throughPosition: bigint) => A): A
  /** Runs a change inside a transaction, and resolves once that is durable. */
  write<A>(change: (records: Records) => A): Promise<A>
  /** Hands the space of what was dropped back to the file system. */
  returnSpace(): Promise<void>
  close(): Promise<void>
}
