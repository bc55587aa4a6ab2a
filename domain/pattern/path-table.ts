import { ClueTable } from './clue-table.js'
import type { Clue } from './clue.js'
import type { EventReader } from './event-reader.js'
import { type EventObject, firstStep, flatten, isLeaf, isList, Repeated } from './event-value.js'
import type { Collector } from './range-table.js'

/** With more keys in use than this, it is cheaper to go through an object's own keys than to ask it for each. */
const KEY_LOOKUPS_MAX = 8

/** Finds the items filed under a path and a clue, entering only the parts of an event that some path names. */
export class PathTable<Item> {
  private clues: ClueTable<Item> | undefined
  private inner: Map<string, PathTable<Item>> | undefined
  /** The values of `inner` while they are few. Listed on the first search after a change. */
  private few: readonly PathTable<Item>[] | undefined
  /** The inner tables that have something to say even about a missing key. */
  private mindingAbsence: Set<PathTable<Item>> | undefined
  private absenceClueCount = 0

  constructor(private readonly key = '') {}

  get isEmpty(): boolean {
    return !this.clues?.size && !this.inner?.size
  }

  add(path: readonly string[], clue: Clue, item: Item, depth = 0): void {
    if (clue.type === 'none') this.absenceClueCount++
    const key = path[depth]
    if (key === undefined) return (this.clues ??= new ClueTable()).add(clue, item)
    this.inner ??= new Map()
    let table = this.inner.get(key)
    if (table === undefined) this.inner.set(key, (table = new PathTable(key)))
    this.few = undefined
    table.add(path, clue, item, depth + 1)
    if (clue.type === 'none') (this.mindingAbsence ??= new Set()).add(table)
  }

  /** Undoes an `add` with the same arguments. */
  remove(path: readonly string[], clue: Clue, item: Item, depth = 0): void {
    if (clue.type === 'none') this.absenceClueCount--
    const key = path[depth]
    if (key === undefined) return this.clues!.remove(clue, item)
    const table = this.inner!.get(key)!
    table.remove(path, clue, item, depth + 1)
    if (table.absenceClueCount === 0) this.mindingAbsence?.delete(table)
    if (table.isEmpty) this.inner!.delete(key)
    this.few = undefined
  }

  collect(value: unknown, reader: EventReader, found: Collector<Item>): void {
    this.collectPresent(value, reader, found)
    if (this.absenceClueCount > 0) this.collectAbsent(value, reader, found)
  }

  private collectPresent(value: unknown, reader: EventReader, found: Collector<Item>): void {
    if (isLeaf(value)) {
      this.clues?.collect(reader.leaf(value), found)
    } else if (isList(value) || value instanceof Repeated) {
      for (const element of flatten(value)) this.collectPresent(element, reader, found)
    } else if (value !== undefined && this.inner) {
      const object = value as EventObject
      const tables =
        this.inner.size > KEY_LOOKUPS_MAX ? tablesNamedBy(object, this.inner) : (this.few ??= [...this.inner.values()])
      for (const table of tables) table.collectPresent(reader.member(object, table.key), reader, found)
    }
  }

  /** Whether a leaf under an array counts as missing depends on other conditions, so here it always may be. */
  private collectAbsent(value: unknown, reader: EventReader, found: Collector<Item>): void {
    if (!isLeaf(value)) this.clues?.collectWithoutLeaf(found)
    const isObject = value !== undefined && !isLeaf(value) && !isList(value) && !(value instanceof Repeated)
    for (const table of this.mindingAbsence ?? []) {
      table.collectAbsent(isObject ? reader.member(value as EventObject, table.key) : undefined, reader, found)
    }
  }
}

function tablesNamedBy<Table>(object: EventObject, tables: ReadonlyMap<string, Table>): Table[] {
  const named = new Set<Table>()
  for (const key in object) {
    // The start of a dotted key is asked for too, so that the reader notices it.
    const table = tables.get(firstStep(key))
    if (table) named.add(table)
  }
  return [...named]
}
