import type { CompiledFilter } from '../filter.js'
import { Readers, SCOPES, type FilterSubject } from '../subject.js'
import { TrieNode } from './trie-node.js'
import { FieldNode } from './field-node.js'
import { indexPathsOf } from './index-path.js'
import { Search, type UnprovenCondition, type PathEnd, type IndexEntry } from './search.js'

/**
 * Finds the subscribers whose filters an event matches. The cost depends on the event and its near matches, and not on
 * the number of subscribers.
 *
 * Each subscriber's filters become index paths: lists of conditions that can be looked up, the most selective first.
 * All paths are merged into one trie, and a `Search` follows only the branches that the event satisfies.
 */
export class FilterIndex<Key> {
  private readonly root = new TrieNode<PathEnd<Key>>()
  private readonly scopeRoots = SCOPES.map((scope) => new FieldNode(scope))
  private readonly endsByKey = new Map<Key, readonly PathEnd<Key>[]>()
  private nextSerial = 0
  private searchCount = 0

  /** Adds the key or replaces its filters. An empty list matches every event. */
  set(key: Key, filters: readonly CompiledFilter[]): void {
    const serial = this.endsByKey.get(key)?.[0]?.entry.serial ?? this.nextSerial++
    this.delete(key)
    const entry: IndexEntry<Key> = { key, filters, serial, lastSearch: 0 }
    const ends = indexPathsOf(filters).map(({ conditions, isWhole }) => {
      const unproven: UnprovenCondition[] = []
      let trieNode = this.root
      for (const condition of conditions) {
        trieNode = trieNode.childFor(condition, this.scopeRoots[SCOPES.indexOf(condition.scope)]!)
        if (condition.unproven) unproven.push({ field: trieNode.field!, condition: condition.unproven })
      }
      const end = { entry, trieNode, isWhole, unproven: unproven.length > 0 ? unproven.slice() : undefined }
      trieNode.add(end)
      return end
    })
    this.endsByKey.set(key, ends)
  }

  delete(key: Key): void {
    for (const end of this.endsByKey.get(key) ?? []) end.trieNode.remove(end)
    this.endsByKey.delete(key)
  }

  /** Returns the matching keys: strings and numbers in ascending order, and other keys in the order first set. */
  matching(subject: FilterSubject): Key[] {
    const readers = new Readers(subject)
    let matched = this.search(readers)
    if (readers.correct()) matched = this.search(readers)
    if (matched.length > 1) matched.sort(inKeyOrder)
    return matched.map(({ key }) => key)
  }

  private search(readers: Readers): IndexEntry<Key>[] {
    return new Search<Key>(++this.searchCount, this.scopeRoots, readers).from(this.root)
  }
}

function inKeyOrder<Key>(a: IndexEntry<Key>, b: IndexEntry<Key>): number {
  const kind = typeof a.key
  if (kind !== typeof b.key) return kind < typeof b.key ? -1 : 1
  if (kind === 'string' || kind === 'number') return a.key < b.key ? -1 : 1
  return a.serial - b.serial
}
