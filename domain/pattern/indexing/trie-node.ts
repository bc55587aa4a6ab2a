import { KeyTable } from './key-table.js'
import type { FieldNode } from './field-node.js'
import type { IndexedCondition } from './index-path.js'

/** The junctions one gate further, by what an event must hold at one place to get there. */
export class Branch<End> extends KeyTable<TrieNode<End>> {
  constructor(readonly place: FieldNode) {
    super()
  }
}

/** The ways on from one junction. */
export class Branches<End> {
  readonly ways: Branch<End>[] = []
  /** Those that an event can take by having no leaf. */
  readonly mindingAbsence: Branch<End>[] = []
  readonly byPlace = new Map<FieldNode, Branch<End>>()
  readonly byGate = new Map<string, TrieNode<End>>()
}

/** A point in the tree of routes. An event gets here by passing every gate from the root. */
export class TrieNode<End> {
  /** The last search that got here, and how many of its gates it passed inside a list. */
  lastSearch = 0
  listsPassed = 0
  // An index has thousands of junctions and few have both of these, so they are made on demand.
  /** Of the routes that stop here. */
  ends: End[] | undefined = undefined
  onward: Branches<End> | undefined = undefined

  constructor(
    private readonly origin?: {
      readonly from: TrieNode<End>
      readonly way: Branch<End>
      readonly gate: IndexedCondition
    },
  ) {}

  /** Where the gate that leads here looks. */
  get place(): FieldNode | undefined {
    return this.origin?.way.place
  }

  /** The junction beyond the gate, made if it is new. `root` is the place of the gate's scope. */
  through(gate: IndexedCondition, root: FieldNode): TrieNode<End> {
    const onward = (this.onward ??= new Branches())
    let next = onward.byGate.get(gate.name)
    if (next) return next
    const place = root.hold(gate.path)
    let way = onward.byPlace.get(place)
    if (!way) {
      onward.ways.push((way = new Branch(place)))
      onward.byPlace.set(place, way)
    }
    onward.byGate.set(gate.name, (next = new TrieNode({ from: this, way, gate })))
    const minded = way.mindsAbsence
    for (const indexKey of gate.indexKeys) way.add(indexKey, next)
    if (way.mindsAbsence && !minded) onward.mindingAbsence.push(way)
    return next
  }

  add(end: End): void {
    if (this.ends) this.ends.push(end)
    else this.ends = [end]
  }

  /** Also takes out of the tree whatever that leaves unused. */
  remove(end: End): void {
    drop(this.ends!, end)
    for (let left = this.detachIfUnused(); left;) left = left.detachIfUnused()
  }

  /** Leaves the tree if nothing is here or further on, and returns the junction that it left. */
  private detachIfUnused(): TrieNode<End> | undefined {
    if (!this.origin || this.ends?.length || this.onward?.ways.length) return undefined
    const { from, way, gate } = this.origin
    const onward = from.onward!
    onward.byGate.delete(gate.name)
    const minded = way.mindsAbsence
    for (const indexKey of gate.indexKeys) way.remove(indexKey, this)
    if (minded && !way.mindsAbsence) drop(onward.mindingAbsence, way)
    if (way.size === 0) {
      drop(onward.ways, way)
      onward.byPlace.delete(way.place)
    }
    way.place.release()
    return from
  }
}

const drop = <A>(list: A[], item: A): void => void list.splice(list.indexOf(item), 1)
