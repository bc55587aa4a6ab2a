import { firstStep, flatten, isLeaf, isList, Repeated, type EventObject } from '../reading/event-value.js'
import type { FilterScope, Readers } from '../subject.js'

/** With more keys in use than this, it is cheaper to go through an object's own keys than to ask it for each. */
const KEY_LOOKUPS_MAX = 8

const NOTHING: readonly unknown[] = []

/** A field of an event that some filter in the index names. Filters share the node, so the field is read only once. */
export class FieldNode {
  readonly children = new Map<string, FieldNode>()
  /** The leaves and objects that the event has here. It is set only during a search, once the field has been read. */
  values: readonly unknown[] | undefined = undefined
  /** Whether an array or a repeated key is here or above, so that the values may belong to different elements. */
  isInList = false
  private uses = 0

  constructor(
    readonly scope: FilterScope,
    readonly parent?: FieldNode,
    readonly key = '',
  ) {}

  get isUsed(): boolean {
    return this.uses > 0 || this.children.size > 0
  }

  /** Returns the node at that path below this one, creating it if needed. It lasts until `release` is called. */
  acquire(path: readonly string[]): FieldNode {
    const field = path.reduce<FieldNode>((parent, key) => {
      if (!parent.children.has(key)) parent.children.set(key, new FieldNode(parent.scope, parent, key))
      return parent.children.get(key)!
    }, this)
    field.uses++
    return field
  }

  release(): void {
    this.uses--
    this.detachIfUnused()
  }

  private detachIfUnused(): void {
    if (this.isUsed || !this.parent) return
    this.parent.children.delete(this.key)
    this.parent.detachIfUnused()
  }
}

/** Reads and caches the values of one event's fields for one search. */
export class FieldValues {
  private readonly seen: FieldNode[] = []
  private present: FieldNode[] | undefined = undefined

  constructor(
    private readonly roots: readonly FieldNode[],
    private readonly readers: Readers,
  ) {}

  valuesAt(field: FieldNode): readonly unknown[] {
    if (field.values) return field.values
    const values = this.read(field)
    this.seen.push(field)
    return (field.values = values)
  }

  /** Lists every indexed field that the event has. The cost depends on the event's size and not on the index's. */
  presentFields(): readonly FieldNode[] {
    if (this.present) return this.present
    const present = this.roots.filter((root) => root.isUsed)
    for (const field of present) {
      const children = field.children.size > KEY_LOOKUPS_MAX ? this.childrenNamedIn(field) : field.children.values()
      for (const next of children) if (this.valuesAt(next).length > 0) present.push(next)
    }
    return (this.present = present)
  }

  /** Clears the cached values. It must be called before the next search of the same fields. */
  end(): void {
    for (const field of this.seen) field.values = undefined
  }

  private read(field: FieldNode): readonly unknown[] {
    const { parent, key } = field
    const reader = this.readers.of(field.scope)
    field.isInList = false
    if (!reader) return NOTHING
    let value = reader.root
    if (parent) {
      const parentValues = this.valuesAt(parent)
      if (parent.isInList) {
        field.isInList = true
        const members: unknown[] = []
        for (const parentValue of parentValues) {
          const member = isLeaf(parentValue) ? undefined : reader.member(parentValue as EventObject, key)
          if (isSeveral(member)) for (const each of flatten(member)) members.push(each)
          else if (member !== undefined) members.push(member)
        }
        return members
      }
      const parentValue = parentValues[0]
      value =
        parentValue === undefined || isLeaf(parentValue) ? undefined : reader.member(parentValue as EventObject, key)
    }
    if (value === undefined) return NOTHING
    field.isInList = isSeveral(value)
    return field.isInList ? flatten(value) : [value]
  }

  private childrenNamedIn(field: FieldNode): Set<FieldNode> {
    const named = new Set<FieldNode>()
    for (const parentValue of this.valuesAt(field)) {
      if (isLeaf(parentValue)) continue
      for (const key in parentValue as EventObject) {
        // The start of a dotted key is asked for too, so that the reader notices it.
        const child = field.children.get(firstStep(key))
        if (child) named.add(child)
      }
    }
    return named
  }
}

const isSeveral = (value: unknown): boolean => typeof value === 'object' && (isList(value) || value instanceof Repeated)
