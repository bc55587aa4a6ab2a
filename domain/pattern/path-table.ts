import { ClueTable } from './clue-table.js'
import type { Clue } from './clue.js'
import type { EventReader } from './event-reader.js'
import { type EventObject, firstStep, flatten, isLeaf, isList, Repeated } from './event-value.js'

/** With more keys in use than this, it is cheaper to go through an object's own keys than to ask it for each. */
const KEY_LOOKUPS_MAX = 8

/** Finds the items filed under a path and a clue, entering only the parts of an event that some path names. */
export class PathTable<Item> {
  private clues: ClueTable<Item> | undefined
  private inner: Map<string, PathTable<Item>> | undefined

  get isEmpty(): boolean {
    return !this.clues?.size && !this.inner?.size
  }

  add(path: readonly string[], clues: readonly Clue[], item: Item, depth = 0): void {
    const key = path[depth]
    if (key === undefined) {
      this.clues ??= new ClueTable()
      for (const clue of clues) this.clues.add(clue, item)
      return
    }
    this.inner ??= new Map()
    let table = this.inner.get(key)
    if (table === undefined) this.inner.set(key, (table = new PathTable()))
    table.add(path, clues, item, depth + 1)
  }

  /** Undoes an `add` with the same arguments. */
  remove(path: readonly string[], clues: readonly Clue[], item: Item, depth = 0): void {
    const key = path[depth]
    if (key === undefined) {
      for (const clue of clues) this.clues!.remove(clue, item)
      return
    }
    const table = this.inner!.get(key)!
    table.remove(path, clues, item, depth + 1)
    if (table.isEmpty) this.inner!.delete(key)
  }

  collect(value: unknown, reader: EventReader, found: Set<Item>): void {
    if (isLeaf(value)) {
      this.clues?.collect(reader.leaf(value), found)
    } else if (isList(value) || value instanceof Repeated) {
      for (const element of flatten(value)) this.collect(element, reader, found)
    } else if (value !== undefined && this.inner) {
      const object = value as EventObject
      // The start of a dotted key is asked for too, so that the reader notices it.
      const keys = this.inner.size > KEY_LOOKUPS_MAX ? new Set(Object.keys(object).map(firstStep)) : this.inner.keys()
      for (const key of keys) this.inner.get(key)?.collect(reader.member(object, key), reader, found)
    }
  }
}
