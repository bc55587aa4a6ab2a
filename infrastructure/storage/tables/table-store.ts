import type { Key, Table, Tables } from '../../../projections/tables/tables.js'
import { OperatorError } from '../../support/operator-error.js'
import type { Purged } from '../event-store/event-store.js'

export const PROJECTIONS_FILE = 'projections.db'

export type Kind = keyof Tables

export type ReadOnlyTable = Pick<Table<Key, unknown>, 'get' | 'scan'>

/** Tables as they stood at one moment, whatever is done to them afterwards. */
export interface Snapshot {
  /** Lists the tables, perhaps including some that are empty. */
  names(): string[]
  table(name: string): ReadOnlyTable
  close(): void
}

export const NO_TABLES: Snapshot = {
  names: () => [],
  table: () => ({ get: () => undefined, scan: () => [] }),
  close() {},
}

export class UnreadableSnapshot extends OperatorError {}

export class ProjectionsFailed extends OperatorError {
  constructor(
    message: string,
    cause: unknown,
    /** If true, the file has been discarded, and the next start rebuilds it. */
    readonly wasDamage: boolean,
  ) {
    super(message, { cause })
  }
}

/** The port that stores the projections' tables. Everything in it can be rebuilt from the ledger. */
export interface TableStore extends Tables {
  /** Saves every change since the last commit, all or none. Reopening after a crash gives some earlier commit. */
  commit(): void
  /** Empties a file's write-ahead log, which holds old copies of deleted rows. Call it straight after `commit`. */
  returnSpace?(): void
  /** Removes a file's old copies of rows, after an erasure. Before each step it calls `save`, which must commit. */
  purge?(save: () => void, atAnySize?: boolean): Promise<Purged>
  /** Roughly how many rows are waiting in memory for a commit. */
  readonly uncommitted: number
  /** Empties every table. Tables already handed out stay usable. */
  clear(): void
  /** Returns every table that is not empty, for comparing one projection with another. */
  dump(): Record<string, [Key, unknown][]>
  /** Returns what was last committed. Close it soon: while it is open, a file's write-ahead log only grows. */
  snapshot(): Snapshot
  /** Creates an empty temporary store of the same kind, which leaves nothing behind. */
  scratch(): TableStore
  /** Resolves with the cause once a call has failed, after which every call does. A store that cannot fail has none. */
  readonly failure?: Promise<Error>
  /** Discards what is uncommitted. */
  close(): void
}
