import { satisfiesAny } from '../evaluate.js'
import type { Condition } from '../field.js'
import type { CompiledFilter } from '../filter.js'
import { anyAccepts } from '../matchers/matcher.js'
import { isLeaf } from '../reading/event-value.js'
import type { Readers } from '../subject.js'
import type { TrieNode, Branches, Branch } from './trie-node.js'
import { Survey, type FieldNode } from './field-node.js'

/** With more ways on than this, it is cheaper to start from the places where the event has something. */
const WAYS_TRIED_MAX = 16

/**
 * Conditions under one array must be satisfied from one element, which gates cannot see. So a route that passes this
 * many gates inside lists proves nothing.
 */
const TOO_MANY_LISTS = 2

export interface Entry<Key> {
  readonly key: Key
  readonly filters: readonly CompiledFilter[]
  readonly serial: number
  /** The last search that settled it. Marking is cheaper than keeping a set. */
  lastSearch: number
}

/** A condition whose gate lets through more than it accepts. */
export interface UnprovenCondition {
  readonly place: FieldNode
  readonly condition: Condition
}

/** Where one of an entry's routes stops, and what is still to be shown of an event that gets there. */
export interface End<Key> {
  readonly entry: Entry<Key>
  readonly trieNode: TrieNode<End<Key>>
  readonly isWhole: boolean
  readonly doubts: readonly UnprovenCondition[] | undefined
}

/** Takes one event along every route that it can pass. Where a route proves nothing, the evaluator decides. */
export class Search<Key> {
  private readonly survey: Survey
  private readonly pending: TrieNode<End<Key>>[] = []
  private readonly matched: Entry<Key>[] = []
  /** By the junctions that are being found. */
  private listsPassed = 0

  constructor(
    private readonly serial: number,
    places: readonly FieldNode[],
    private readonly readers: Readers,
  ) {
    this.survey = new Survey(places, readers)
  }

  from(root: TrieNode<End<Key>>): Entry<Key>[] {
    try {
      for (let trieNode: typeof root | undefined = root; trieNode; trieNode = this.pending.pop()) {
        const { onward, ends, listsPassed } = trieNode
        if (onward) this.goOn(onward, listsPassed)
        if (ends) for (let i = 0; i < ends.length; i++) this.settle(ends[i]!, listsPassed)
      }
      return this.matched
    } finally {
      this.survey.end()
    }
  }

  /** Called by a way for each junction that it leads the event to. */
  add(trieNode: TrieNode<End<Key>>): void {
    if (trieNode.lastSearch === this.serial) return
    trieNode.lastSearch = this.serial
    trieNode.listsPassed = this.listsPassed
    this.pending.push(trieNode)
  }

  private goOn({ ways, byPlace, mindingAbsence }: Branches<End<Key>>, listsPassed: number): void {
    if (ways.length <= WAYS_TRIED_MAX) for (let i = 0; i < ways.length; i++) this.passByLeaves(ways[i]!, listsPassed)
    else {
      for (const place of this.survey.filledPlaces()) {
        const way = byPlace.get(place)
        if (way) this.passByLeaves(way, listsPassed)
      }
    }
    if (mindingAbsence.length > 0) for (const way of mindingAbsence) this.passByAbsence(way, listsPassed)
  }

  private passByLeaves(way: Branch<End<Key>>, listsPassed: number): void {
    const { place } = way
    const values = this.survey.valuesAt(place)
    const reader = this.readers.of(place.scope)
    this.listsPassed = place.isInList ? listsPassed + 1 : listsPassed
    for (let i = 0; i < values.length; i++) {
      const value = values[i]
      if (isLeaf(value)) way.collect(reader!.leaf(value), this)
    }
  }

  /** Whether a leaf under an array counts as missing depends on other conditions, so there it always may be. */
  private passByAbsence(way: Branch<End<Key>>, listsPassed: number): void {
    const { place } = way
    const [value] = this.survey.valuesAt(place)
    if (!this.readers.of(place.scope) || (!place.isInList && isLeaf(value))) return
    this.listsPassed = place.isInList ? TOO_MANY_LISTS : listsPassed
    way.collectWithoutLeaf(this)
  }

  private settle({ entry, isWhole, doubts }: End<Key>, listsPassed: number): void {
    if (entry.lastSearch === this.serial) return
    const isProof = isWhole && listsPassed < TOO_MANY_LISTS
    // Another of its routes may yet do better.
    if (isProof && doubts) for (const doubt of doubts) if (!this.holds(doubt)) return
    entry.lastSearch = this.serial
    if (isProof || this.satisfiesAll(entry.filters)) this.matched.push(entry)
  }

  private holds({ place, condition }: UnprovenCondition): boolean {
    let hasLeaf = false
    for (const value of this.survey.valuesAt(place)) {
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
