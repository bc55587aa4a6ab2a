import { satisfiesAny } from './evaluate.js'
import type { EventReader } from './event-reader.js'
import type { CompiledFilter } from './filter.js'
import { PathTable } from './path-table.js'
import { type Gate, routesOf } from './route.js'
import { type FilterScope, type FilterSubject, openScope } from './subject.js'

interface Entry<Key> {
  readonly key: Key
  readonly filters: readonly CompiledFilter[]
  readonly serial: number
  /** Where its routes end. */
  readonly ends: Set<Junction<Key>>
  lastSearch: number
}

/** A place in the tree of routes. An event gets here by passing every gate from the root. */
class Junction<Key> {
  lastSearch = 0
  entries: Set<Entry<Key>> | undefined
  /** The junctions one gate further, by what an event must hold to pass. */
  onward: { readonly scope: FilterScope; readonly table: PathTable<Junction<Key>> }[] = []
  private byGate: Map<string, Junction<Key>> | undefined

  constructor(private readonly origin?: { readonly junction: Junction<Key>; readonly gate: Gate }) {}

  through(gate: Gate): Junction<Key> {
    this.byGate ??= new Map()
    let next = this.byGate.get(gate.name)
    if (next === undefined) {
      next = new Junction({ junction: this, gate })
      this.byGate.set(gate.name, next)
      for (const clue of gate.clues) this.tableFor(gate.scope).add(gate.path, clue, next)
    }
    return next
  }

  /** Leaves the tree if nothing is here or further on, and returns the junction that it left. */
  detachIfUnused(): Junction<Key> | undefined {
    if (this.origin === undefined || this.entries?.size || this.byGate?.size) return undefined
    const { junction, gate } = this.origin
    junction.byGate?.delete(gate.name)
    for (const clue of gate.clues) junction.tableFor(gate.scope).remove(gate.path, clue, this)
    junction.onward = junction.onward.filter(({ table }) => !table.isEmpty)
    return junction
  }

  private tableFor(scope: FilterScope): PathTable<Junction<Key>> {
    let way = this.onward.find((other) => other.scope === scope)
    if (way === undefined) this.onward.push((way = { scope, table: new PathTable() }))
    return way.table
  }
}

/**
 * Finds the subscribers whose filters an event matches, at a cost that follows the event and its near matches rather
 * than the number of subscribers. Their conditions are merged into one tree, which only narrows the search: the
 * evaluator has the last word on every entry that the event reaches.
 */
export class FilterIndex<Key> {
  private readonly root = new Junction<Key>()
  private readonly entries = new Map<Key, Entry<Key>>()
  private nextSerial = 0
  private searchCount = 0

  /** Adds the key or replaces its filters. An empty list matches every event. */
  set(key: Key, filters: readonly CompiledFilter[]): void {
    const serial = this.entries.get(key)?.serial ?? this.nextSerial++
    this.delete(key)
    const entry: Entry<Key> = { key, filters, serial, ends: new Set(), lastSearch: 0 }
    this.entries.set(key, entry)
    for (const route of routesOf(filters)) {
      const end = route.reduce((junction, gate) => junction.through(gate), this.root)
      end.entries ??= new Set()
      end.entries.add(entry)
      entry.ends.add(end)
    }
  }

  delete(key: Key): void {
    const entry = this.entries.get(key)
    if (entry === undefined) return
    this.entries.delete(key)
    for (const end of entry.ends) {
      end.entries?.delete(entry)
      let junction: Junction<Key> | undefined = end
      while (junction) junction = junction.detachIfUnused()
    }
  }

  /** Strings and numbers come in ascending order, whatever the index's history; other keys, in the order first set. */
  matching(subject: FilterSubject): Key[] {
    const readers = new Readers(subject)
    let matched = this.search(readers)
    if (readers.correct()) matched = this.search(readers)
    if (matched.length > 1) matched.sort(inKeyOrder)
    return matched.map(({ key }) => key)
  }

  private search(readers: Readers): Entry<Key>[] {
    const matched: Entry<Key>[] = []
    const reached = new Frontier(this.root, ++this.searchCount)
    for (let junction = reached.take(); junction; junction = reached.take()) {
      for (const { scope, table } of junction.onward) {
        const reader = readers.of(scope)
        if (reader) table.collect(reader.root, reader, reached)
      }
      if (junction.entries === undefined) continue
      for (const entry of junction.entries) {
        if (!reached.isFirstVisit(entry)) continue
        if (satisfiesAll(entry.filters, readers)) matched.push(entry)
      }
    }
    return matched
  }
}

/** The junctions that one search has still to visit. Marking places with its number is cheaper than keeping a set. */
class Frontier<Key> {
  private readonly pending: Junction<Key>[]

  constructor(
    root: Junction<Key>,
    private readonly search: number,
  ) {
    this.pending = [root]
  }

  add(junction: Junction<Key>): void {
    if (this.isFirstVisit(junction)) this.pending.push(junction)
  }

  take(): Junction<Key> | undefined {
    return this.pending.pop()
  }

  isFirstVisit(place: { lastSearch: number }): boolean {
    if (place.lastSearch === this.search) return false
    place.lastSearch = this.search
    return true
  }
}

/** One reader for each scope, opened when first needed and shared by every entry. */
class Readers {
  private data: EventReader | undefined
  private metadata: EventReader | undefined
  private systemMetadata: EventReader | undefined

  constructor(private readonly subject: FilterSubject) {}

  of(scope: FilterScope): EventReader | undefined {
    switch (scope) {
      case 'DATA':
        return (this.data ??= openScope(this.subject, scope))
      case 'METADATA':
        return (this.metadata ??= openScope(this.subject, scope))
      case 'SYSTEM_METADATA':
        return (this.systemMetadata ??= openScope(this.subject, scope))
    }
  }

  /** Only the data was parsed, so only it can need correcting. */
  correct(): boolean {
    return this.data?.correct() ?? false
  }
}

function satisfiesAll(filters: readonly CompiledFilter[], readers: Readers): boolean {
  for (const { scope, alternatives } of filters) {
    const reader = readers.of(scope)
    if (reader === undefined || !satisfiesAny(alternatives, reader)) return false
  }
  return true
}

function inKeyOrder<Key>(a: Entry<Key>, b: Entry<Key>): number {
  const kind = typeof a.key
  if (kind !== typeof b.key) return kind < typeof b.key ? -1 : 1
  if (kind === 'string' || kind === 'number') return a.key < b.key ? -1 : 1
  return a.serial - b.serial
}
