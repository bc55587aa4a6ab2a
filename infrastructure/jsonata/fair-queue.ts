interface Flow<Item> {
  items: Item[]
  usedMs: number
}

/**
 * A fair queue that serves first the key that has used the least time. Round robin would not be fair: a key whose items
 * take a second each would get nearly all of the time.
 */
export class FairQueue<Item extends { readonly key: string }> {
  readonly #flows = new Map<string, Flow<Item>>()
  /** The time used by the key being served. A new key starts from here, so it gains nothing by having been idle. */
  #floorMs = 0

  push(item: Item): void {
    this.#flowOf(item.key).items.push(item)
  }

  /** Returns items that were taken to the front of their queues, in the same order. */
  putBack(items: readonly Item[]): void {
    for (const item of items.toReversed()) this.#flowOf(item.key).items.unshift(item)
  }

  charge(key: string, tookMs: number): void {
    this.#flowOf(key).usedMs += tookMs
  }

  /** Takes the next item, and later ones while `fits` accepts them. `fits` sees the first, but cannot reject it. */
  take(fits: (item: Item, taken: readonly Item[]) => boolean): Item[] {
    const waiting = [...this.#flows.values()].filter(({ items }) => items.length > 0)
    waiting.sort((a, b) => a.usedMs - b.usedMs)
    this.#floorMs = waiting[0]?.usedMs ?? Infinity
    for (const [key, { items, usedMs }] of this.#flows) {
      if (items.length === 0 && usedMs <= this.#floorMs) this.#flows.delete(key)
    }
    if (waiting.length === 0) this.#floorMs = 0

    const taken: Item[] = []
    for (const { items } of waiting) {
      const before = taken.length
      for (const item of items) {
        if (!fits(item, taken) && taken.length > 0) break
        taken.push(item)
      }
      items.splice(0, taken.length - before)
      if (items.length > 0) break
    }
    return taken
  }

  /** Takes every item of one key. */
  remove(key: string): Item[] {
    return this.#flows.get(key)?.items.splice(0) ?? []
  }

  #flowOf(key: string): Flow<Item> {
    let flow = this.#flows.get(key)
    if (!flow) this.#flows.set(key, (flow = { items: [], usedMs: this.#floorMs }))
    return flow
  }
}
