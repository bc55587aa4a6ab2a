import { KeyTable } from './key-table.js'
import type { FieldNode } from './field-node.js'
import type { IndexedCondition } from './index-path.js'

/** The children of a trie node whose conditions are on one field, looked up by the event's value for that field. */
export class Branch<End> extends KeyTable<TrieNode<End>> {
  constructor(readonly field: FieldNode) {
    super()
  }
}

/** All the branches of one trie node. */
export class Branches<End> {
  readonly all: Branch<End>[] = []
  /** The branches that an event can take by having no leaf at the field. */
  readonly acceptingAbsence: Branch<End>[] = []
  readonly byField = new Map<FieldNode, Branch<End>>()
  readonly byCondition = new Map<string, TrieNode<End>>()
}

/** A node in the trie of index paths. An event reaches it by passing every condition on the way from the root. */
export class TrieNode<End> {
  /** The last search that reached this node, and how many conditions on the way it passed inside an array. */
  lastSearch = 0
  listsPassed = 0
  // An index has thousands of nodes and few have both `ends` and `branches`, so each is created on demand.
  /** The ends of the index paths that stop here. */
  ends: End[] | undefined = undefined
  branches: Branches<End> | undefined = undefined

  constructor(
    private readonly origin?: {
      readonly from: TrieNode<End>
      readonly branch: Branch<End>
      readonly condition: IndexedCondition
    },
  ) {}

  /** The field that the condition leading to this node tests. */
  get field(): FieldNode | undefined {
    return this.origin?.branch.field
  }

  /** Returns the child for a condition, creating it if needed. `root` is the root field of the condition's scope. */
  childFor(condition: IndexedCondition, root: FieldNode): TrieNode<End> {
    const branches = (this.branches ??= new Branches())
    let next = branches.byCondition.get(condition.name)
    if (next) return next
    const field = root.acquire(condition.path)
    let branch = branches.byField.get(field)
    if (!branch) {
      branches.all.push((branch = new Branch(field)))
      branches.byField.set(field, branch)
    }
    branches.byCondition.set(condition.name, (next = new TrieNode({ from: this, branch, condition })))
    const acceptedAbsence = branch.acceptsAbsence
    for (const indexKey of condition.indexKeys) branch.add(indexKey, next)
    if (branch.acceptsAbsence && !acceptedAbsence) branches.acceptingAbsence.push(branch)
    return next
  }

  add(end: End): void {
    if (this.ends) this.ends.push(end)
    else this.ends = [end]
  }

  /** Removes a path's end, and every node that this leaves unused. */
  remove(end: End): void {
    drop(this.ends!, end)
    for (let parent = this.detachIfUnused(); parent;) parent = parent.detachIfUnused()
  }

  /** Detaches this node and returns its parent, unless it still has ends or children. */
  private detachIfUnused(): TrieNode<End> | undefined {
    if (!this.origin || this.ends?.length || this.branches?.all.length) return undefined
    const { from, branch, condition } = this.origin
    const branches = from.branches!
    branches.byCondition.delete(condition.name)
    const acceptedAbsence = branch.acceptsAbsence
    for (const indexKey of condition.indexKeys) branch.remove(indexKey, this)
    if (acceptedAbsence && !branch.acceptsAbsence) drop(branches.acceptingAbsence, branch)
    if (branch.size === 0) {
      drop(branches.all, branch)
      branches.byField.delete(branch.field)
    }
    branch.field.release()
    return from
  }
}

const drop = <A>(list: A[], item: A): void => void list.splice(list.indexOf(item), 1)
