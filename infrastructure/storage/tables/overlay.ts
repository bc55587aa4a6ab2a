import type { Key, Range, Table } from '../../../projections/tables/tables.js'
import { createSortedMap } from '../../support/sorted-map.js'
import { NO_TABLES, type Kind, type ReadOnlyTable, type Snapshot, type TableStore } from './table-store.js'

type Entry = [Key, unknown]

/** A writable view of a read-only table. Changes go to a second table, and the base is left as it is. */
class OverlaidTable implements Table<Key, unknown> {
  /**
   * The runs of deleted entries, each from its first key to the next key that remains. If deletions were marked one by
   * one, every read of a draining queue's head would step over them all.
   */
  private readonly gaps = createSortedMap<Key, { readonly below?: Key }>()

  constructor(
    private base: ReadOnlyTable | undefined,
    private readonly changes: Table<Key, unknown>,
  ) {}

  get(key: Key): unknown {
    const changed = this.changes.get(key)
    return changed !== undefined || this.gapAt(key) ? changed : this.base?.get(key)
  }

  set(key: Key, value: unknown): void {
    this.changes.set(key, value)
  }

  delete(key: Key): void {
    this.changes.delete(key)
    if (!this.base || this.gapAt(key)) return
    const [entry, next] = this.base.scan({ from: key, limit: 2 })
    if (entry?.[0] !== key) return
    const before = this.gaps.nextLowerPair(key)
    const after = next && this.gaps.get(next[0])
    if (after) this.gaps.delete(next[0])
    this.gaps.set(before?.[1].below === key ? before[0] : key, after ?? { below: next?.[0] })
  }

  scan(range: Range<Key> = {}): Entry[] {
    const changed = this.changes.scan(range)
    const kept = this.scanBase(range)
    if (kept.length === 0 || changed.length === 0) return kept.length === 0 ? changed : kept
    return [...new Map([...kept, ...changed])].sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, range.limit)
  }

  /** Copies that many base entries into `changes`. Returns the key to continue from, or `undefined` at the end. */
  absorb(from: Key | undefined, count: number): Key | undefined {
    const entries = this.scanBase({ from, limit: count + 1 })
    for (const [key, value] of entries) if (this.changes.get(key) === undefined) this.changes.set(key, value)
    return entries[count]?.[0]
  }

  dropBase(): void {
    this.base = undefined
    this.gaps.clear()
  }

  private gapAt(key: Key) {
    const gap = this.gaps.getPairOrNextLower(key)?.[1]
    return gap && (gap.below === undefined || key < gap.below) ? gap : undefined
  }

  private scanBase({ from, below, limit = Infinity }: Range<Key>): Entry[] {
    const entries: Entry[] = []
    for (let start = from; this.base && entries.length < limit;) {
      const gap = start === undefined ? undefined : this.gapAt(start)
      if (gap && gap.below === undefined) break
      start = gap?.below ?? start
      const nextGap = start === undefined ? this.gaps.minKey() : this.gaps.nextHigherKey(start)
      const isLast = nextGap === undefined || (below !== undefined && below <= nextGap)
      const range = { from: start, below: isLast ? below : nextGap, limit: limit - entries.length }
      for (const entry of this.base.scan(range)) entries.push(entry)
      if (isLast) break
      start = nextGap
    }
    return entries
  }
}

const ABSORBED_AT_ONCE = 2000

export interface Overlay extends TableStore {
  /** Copies the snapshot into the overlay and closes it. The tables stay usable throughout, and read the same. */
  detach(pause: () => Promise<void>): Promise<void>
}

/** Creates tables that start from a snapshot of another process's tables, and keep every change in `changes`. */
export const createOverlay = (takeSnapshot: () => Snapshot, changes: TableStore): Overlay => {
  const tables = new Map<string, OverlaidTable>()
  let base = takeSnapshot()

  const named = (kind: Kind, name: string): OverlaidTable => {
    let table = tables.get(name)
    if (table) return table
    table = new OverlaidTable(base.table(name), kind === 'dense' ? changes.dense(name) : changes[kind](name))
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
      return changes.uncommitted
    },
    commit: () => changes.commit(),
    snapshot: takeSnapshot,
    scratch: () => changes.scratch(),

    clear() {
      dropBase()
      changes.clear()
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
          changes.commit()
          await pause()
        } while (from !== undefined)
      }
      dropBase()
    },

    close() {
      dropBase()
      changes.close()
    },
  }
}
