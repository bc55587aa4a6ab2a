import type { Key, Table } from '../../../projections/tables/tables.js'
import { OverlaidTable } from './overlaid-table.js'
import { NO_TABLES, type Kind, type Snapshot, type TableStore } from './table-store.js'

const ABSORBED_AT_ONCE = 2000

export interface Overlay extends TableStore {
  /** Copies the snapshot aside and closes it. The tables stay usable throughout, and read the same. */
  detach(pause: () => Promise<void>): Promise<void>
}

/** Tables that start from a snapshot of somebody else's, and keep every change in `aside`. */
export const createOverlay = (takeSnapshot: () => Snapshot, aside: TableStore): Overlay => {
  const tables = new Map<string, OverlaidTable>()
  let base = takeSnapshot()

  const named = (kind: Kind, name: string): OverlaidTable => {
    let table = tables.get(name)
    if (table) return table
    table = new OverlaidTable(base.table(name), kind === 'dense' ? aside.dense(name) : aside[kind](name))
    tables.set(name, table)
    return table
  }

  const ofKind =
    (kind: Kind) =>
    <K extends Key, Value>(name: string) =>
      named(kind, name) as unknown as Table<K, Value>

  const dropBase = (): void => {
    tables.forEach((table) => table.dropBase())
    base.close()
    base = NO_TABLES
  }

  return {
    resident: ofKind('resident'),
    paged: ofKind('paged'),
    dense: ofKind('dense'),
    get uncommitted() {
      return aside.uncommitted
    },
    commit: () => aside.commit(),
    snapshot: takeSnapshot,
    scratch: () => aside.scratch(),

    clear() {
      dropBase()
      aside.clear()
    },

    dump() {
      const names = new Set([...base.names(), ...tables.keys()])
      const contents = [...names].map((name) => [name, named('paged', name).scan()] as const)
      return Object.fromEntries(contents.filter(([, entries]) => entries.length > 0))
    },

    async detach(pause) {
      // Projections ask for their resident tables as they are made, so any that is new here may be paged.
      for (const name of base.names()) {
        let from: Key | undefined
        do {
          from = named('paged', name).absorb(from, ABSORBED_AT_ONCE)
          aside.commit()
          await pause()
        } while (from !== undefined)
      }
      dropBase()
    },

    close() {
      dropBase()
      aside.close()
    },
  }
}
