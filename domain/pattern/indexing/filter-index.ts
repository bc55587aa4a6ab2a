import type { CompiledFilter } from '../filter.js'
import { Readers, SCOPES, type FilterSubject } from '../subject.js'
import { TrieNode } from './trie-node.js'
import { FieldNode } from './field-node.js'
import { routesOf } from './index-path.js'
import { Search, type UnprovenCondition, type End, type Entry } from './search.js'

/**
 * Finds the subscribers whose filters an event matches, at a cost that follows the event and its near matches rather
 * than the number of subscribers. Their conditions are merged into one tree of routes, through which a `Search` goes.
 */
export class FilterIndex<Key> {
  private readonly root = new TrieNode<End<Key>>()
  private readonly places = SCOPES.map((scope) => new FieldNode(scope))
  private readonly endsByKey = new Map<Key, readonly End<Key>[]>()
  private nextSerial = 0
  private searchCount = 0

  /** Adds the key or replaces its filters. An empty list matches every event. */
  set(key: Key, filters: readonly CompiledFilter[]): void {
    const serial = this.endsByKey.get(key)?.[0]?.entry.serial ?? this.nextSerial++
    this.delete(key)
    const entry: Entry<Key> = { key, filters, serial, lastSearch: 0 }
    const ends = routesOf(filters).map(({ gates, isWhole }) => {
      const doubts: UnprovenCondition[] = []
      let trieNode = this.root
      for (const gate of gates) {
        trieNode = trieNode.through(gate, this.places[SCOPES.indexOf(gate.scope)]!)
        if (gate.unproven) doubts.push({ place: trieNode.place!, condition: gate.unproven })
      }
      const end = { entry, trieNode, isWhole, doubts: doubts.length > 0 ? doubts.slice() : undefined }
      trieNode.add(end)
      return end
    })
    this.endsByKey.set(key, ends)
  }

  delete(key: Key): void {
    for (const end of this.endsByKey.get(key) ?? []) end.trieNode.remove(end)
    this.endsByKey.delete(key)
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
    return new Search<Key>(++this.searchCount, this.places, readers).from(this.root)
  }
}

function inKeyOrder<Key>(a: Entry<Key>, b: Entry<Key>): number {
  const kind = typeof a.key
  if (kind !== typeof b.key) return kind < typeof b.key ? -1 : 1
  if (kind === 'string' || kind === 'number') return a.key < b.key ? -1 : 1
  return a.serial - b.serial
}
