import type { Key, Tables } from '../../projections/tables.js'

/** Holds the projections' tables. Nothing in it is precious: it can be rebuilt from the ledger. */
export interface TableStore extends Tables {
  /** Saves every change since the last commit, all or none. Reopening after a crash gives some earlier commit. */
  commit(): void
  /** How many entries are waiting on the heap for a commit. */
  readonly uncommitted: number
  /** Empties every table. Tables already handed out stay usable. */
  clear(): void
  /** Every table that is not empty, for comparing one projection with another. */
  dump(): Record<string, [Key, unknown][]>
  /** Discards what is uncommitted. */
  close(): void
}
