import { satisfiesAny } from '../evaluate.js'
import type { Condition } from '../field.js'
import type { CompiledFilter } from '../filter.js'
import { anyAccepts } from '../matchers/matcher.js'
import { isLeaf } from '../reading/event-value.js'
import type { Readers } from '../subject.js'
import type { TrieNode, Branches, Branch } from './trie-node.js'
import { FieldValues, type FieldNode } from './field-node.js'

/** With more branches than this, it is cheaper to start from the fields that the event has. */
const BRANCHES_TRIED_MAX = 16

/**
 * Conditions under one array must be satisfied by the same element, which the index cannot check. So a path that passes
 * this many conditions inside arrays does not prove a match.
 */
const TOO_MANY_LISTS = 2

/** One key of the index, with its filters. */
export interface IndexEntry<Key> {
  readonly key: Key
  readonly filters: readonly CompiledFilter[]
  readonly serial: number
  /** The last search that decided whether it matches. Marking entries is cheaper than keeping a set. */
  lastSearch: number
}

/** A condition whose index keys let through more than it accepts, so that it must still be evaluated. */
export interface UnprovenCondition {
  readonly field: FieldNode
  readonly condition: Condition
}

/** The end of one of an entry's index paths, with what must still be checked for an event that reaches it. */
export interface PathEnd<Key> {
  readonly entry: IndexEntry<Key>
  readonly trieNode: TrieNode<PathEnd<Key>>
  readonly isWhole: boolean
  readonly unproven: readonly UnprovenCondition[] | undefined
}

/** Follows every index path that one event passes. Where a path does not prove a match, the evaluator decides. */
export class Search<Key> {
  private readonly fieldValues: FieldValues
  private readonly pending: TrieNode<PathEnd<Key>>[] = []
  private readonly matched: IndexEntry<Key>[] = []
  /** The value of `listsPassed` for the nodes that `add` is about to receive. */
  private listsPassed = 0

  constructor(
    private readonly serial: number,
    scopeRoots: readonly FieldNode[],
    private readonly readers: Readers,
  ) {
    this.fieldValues = new FieldValues(scopeRoots, readers)
  }

  from(root: TrieNode<PathEnd<Key>>): IndexEntry<Key>[] {
    try {
      for (let trieNode: typeof root | undefined = root; trieNode; trieNode = this.pending.pop()) {
        const { branches, ends, listsPassed } = trieNode
        if (branches) this.followBranches(branches, listsPassed)
        if (ends) for (let i = 0; i < ends.length; i++) this.decideEntry(ends[i]!, listsPassed)
      }
      return this.matched
    } finally {
      this.fieldValues.end()
    }
  }

  /** Queues a node that the event has reached. A branch calls this for each child that it finds. */
  add(trieNode: TrieNode<PathEnd<Key>>): void {
    if (trieNode.lastSearch === this.serial) return
    trieNode.lastSearch = this.serial
    trieNode.listsPassed = this.listsPassed
    this.pending.push(trieNode)
  }

  private followBranches({ all, byField, acceptingAbsence }: Branches<PathEnd<Key>>, listsPassed: number): void {
    if (all.length <= BRANCHES_TRIED_MAX) for (let i = 0; i < all.length; i++) this.passByLeaves(all[i]!, listsPassed)
    else {
      for (const field of this.fieldValues.presentFields()) {
        const branch = byField.get(field)
        if (branch) this.passByLeaves(branch, listsPassed)
      }
    }
    if (acceptingAbsence.length > 0) for (const branch of acceptingAbsence) this.passByAbsence(branch, listsPassed)
  }

  private passByLeaves(branch: Branch<PathEnd<Key>>, listsPassed: number): void {
    const { field } = branch
    const values = this.fieldValues.valuesAt(field)
    const reader = this.readers.of(field.scope)
    this.listsPassed = field.isInList ? listsPassed + 1 : listsPassed
    for (let i = 0; i < values.length; i++) {
      const value = values[i]
      if (isLeaf(value)) branch.collect(reader!.leaf(value), this)
    }
  }

  /** Follows a branch on a missing leaf. Under an array, absence depends on other conditions, so it is assumed. */
  private passByAbsence(branch: Branch<PathEnd<Key>>, listsPassed: number): void {
    const { field } = branch
    const [value] = this.fieldValues.valuesAt(field)
    if (!this.readers.of(field.scope) || (!field.isInList && isLeaf(value))) return
    this.listsPassed = field.isInList ? TOO_MANY_LISTS : listsPassed
    branch.collectWithoutLeaf(this)
  }

  private decideEntry({ entry, isWhole, unproven }: PathEnd<Key>, listsPassed: number): void {
    if (entry.lastSearch === this.serial) return
    const isProof = isWhole && listsPassed < TOO_MANY_LISTS
    // The entry stays undecided if this path fails, because another of its paths may still match.
    if (isProof && unproven) for (const each of unproven) if (!this.holds(each)) return
    entry.lastSearch = this.serial
    if (isProof || this.satisfiesAll(entry.filters)) this.matched.push(entry)
  }

  private holds({ field, condition }: UnprovenCondition): boolean {
    let hasLeaf = false
    for (const value of this.fieldValues.valuesAt(field)) {
      if (!isLeaf(value)) continue
      if (anyAccepts(condition.matchers, value)) return true
      hasLeaf = true
    }
    return !hasLeaf && condition.allowsAbsence
  }

  private satisfiesAll(filters: readonly CompiledFilter[]): boolean {
    for (const { scope, alternatives } of filters) {
      const reader = this.readers.of(scope)
      if (reader === undefined || !satisfiesAny(alternatives, reader)) return false
    }
    return true
  }
}
