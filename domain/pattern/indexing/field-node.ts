import { firstStep, flatten, isLeaf, isList, Repeated, type EventObject } from '../reading/event-value.js'
import type { FilterScope, Readers } from '../subject.js'

/** With more keys in use than this, it is cheaper to go through an object's own keys than to ask it for each. */
const KEY_LOOKUPS_MAX = 8

const NOTHING: readonly unknown[] = []

/** A path that some filter of an index names. They all share it, so an event is read there once. */
export class FieldNode {
  readonly inner = new Map<string, FieldNode>()
  /** The leaves and objects that the event has here. Set only during a search, and only once it has looked. */
  values: readonly unknown[] | undefined = undefined
  /** Whether an array or a repeated key is here or above, so that the values may belong to different elements. */
  isInList = false
  private uses = 0

  constructor(
    readonly scope: FilterScope,
    readonly outer?: FieldNode,
    readonly key = '',
  ) {}

  get isUsed(): boolean {
    return this.uses > 0 || this.inner.size > 0
  }

  /** The place at that path from here, which lasts until it is released. */
  hold(path: readonly string[]): FieldNode {
    const place = path.reduce<FieldNode>((outer, key) => {
      if (!outer.inner.has(key)) outer.inner.set(key, new FieldNode(outer.scope, outer, key))
      return outer.inner.get(key)!
    }, this)
    place.uses++
    return place
  }

  release(): void {
    this.uses--
    this.leaveIfUnused()
  }

  private leaveIfUnused(): void {
    if (this.isUsed || !this.outer) return
    this.outer.inner.delete(this.key)
    this.outer.leaveIfUnused()
  }
}

/** One search's look at an event. */
export class Survey {
  private readonly seen: FieldNode[] = []
  private filled: FieldNode[] | undefined = undefined

  constructor(
    private readonly roots: readonly FieldNode[],
    private readonly readers: Readers,
  ) {}

  valuesAt(place: FieldNode): readonly unknown[] {
    if (place.values) return place.values
    const values = this.read(place)
    this.seen.push(place)
    return (place.values = values)
  }

  /** Every place where the event has something, at a cost that follows the event rather than the number of places. */
  filledPlaces(): readonly FieldNode[] {
    if (this.filled) return this.filled
    const filled = this.roots.filter((root) => root.isUsed)
    for (const place of filled) {
      const inner = place.inner.size > KEY_LOOKUPS_MAX ? this.namedAt(place) : place.inner.values()
      for (const next of inner) if (this.valuesAt(next).length > 0) filled.push(next)
    }
    return (this.filled = filled)
  }

  /** Must be called before the next survey of the same places. */
  end(): void {
    for (const place of this.seen) place.values = undefined
  }

  private read(place: FieldNode): readonly unknown[] {
    const { outer, key } = place
    const reader = this.readers.of(place.scope)
    place.isInList = false
    if (!reader) return NOTHING
    let value = reader.root
    if (outer) {
      const holders = this.valuesAt(outer)
      if (outer.isInList) {
        place.isInList = true
        const members: unknown[] = []
        for (const holder of holders) {
          const member = isLeaf(holder) ? undefined : reader.member(holder as EventObject, key)
          if (isSeveral(member)) for (const each of flatten(member)) members.push(each)
          else if (member !== undefined) members.push(member)
        }
        return members
      }
      const holder = holders[0]
      value = holder === undefined || isLeaf(holder) ? undefined : reader.member(holder as EventObject, key)
    }
    if (value === undefined) return NOTHING
    place.isInList = isSeveral(value)
    return place.isInList ? flatten(value) : [value]
  }

  private namedAt(place: FieldNode): Set<FieldNode> {
    const named = new Set<FieldNode>()
    for (const holder of this.valuesAt(place)) {
      if (isLeaf(holder)) continue
      for (const key in holder as EventObject) {
        // The start of a dotted key is asked for too, so that the reader notices it.
        const inner = place.inner.get(firstStep(key))
        if (inner) named.add(inner)
      }
    }
    return named
  }
}

const isSeveral = (value: unknown): boolean => typeof value === 'object' && (isList(value) || value instanceof Repeated)
