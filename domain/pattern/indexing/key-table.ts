import { addressBits } from '../matchers/cidr.js'
import { foldCase } from '../matchers/ignore-case.js'
import type { Leaf, Scalar } from '../reading/event-value.js'
import type { IndexKey, TextForm, TextPart } from './index-key.js'
import { RangeTable, type Collector } from './range-table.js'

// 32-bit FNV-1a.
const HASH_SEED = 0x811c9dc5 | 0
const HASH_PRIME = 0x01000193

/** Finds the items stored under any index key that a leaf fits. An item is added under each key at most once. */
export class KeyTable<Item> {
  size = 0
  // Most tables hold one kind of key, and an index has thousands of tables, so the parts are created on demand.
  private values: MultiMap<Scalar, Item> | undefined
  private incomparables: MultiMap<string, Item> | undefined
  private texts: TextTable<Item>[] | undefined
  private ranges: RangeTable<Item> | undefined
  private any: Set<Item> | undefined
  private none: Set<Item> | undefined

  get acceptsAbsence(): boolean {
    return Boolean(this.none?.size)
  }

  add(indexKey: IndexKey, item: Item): void {
    this.size++
    switch (indexKey.type) {
      case 'value':
        return (this.values ??= new MultiMap()).add(indexKey.value, item)
      case 'incomparable':
        return (this.incomparables ??= new MultiMap()).add(indexKey.text, item)
      case 'text':
        return this.textTable(indexKey.form, indexKey.part).add(indexKey.text, item)
      case 'range':
        return (this.ranges ??= new RangeTable()).add(indexKey.low, indexKey.high, item)
      case 'any':
      case 'none':
        this[indexKey.type] = (this[indexKey.type] ?? new Set()).add(item)
    }
  }

  remove(indexKey: IndexKey, item: Item): void {
    this.size--
    switch (indexKey.type) {
      case 'value':
        return this.values?.remove(indexKey.value, item)
      case 'incomparable':
        return this.incomparables?.remove(indexKey.text, item)
      case 'text':
        return this.textTable(indexKey.form, indexKey.part).remove(indexKey.text, item)
      case 'range':
        return this.ranges?.remove(indexKey.low, indexKey.high, item)
      case 'any':
      case 'none':
        this[indexKey.type]?.delete(item)
    }
  }

  collect(leaf: Leaf, found: Collector<Item>): void {
    if (typeof leaf !== 'object' || leaf === null) this.values?.collect(leaf, found)
    else this.incomparables?.collect(leaf.text, found)
    if (typeof leaf === 'number') this.ranges?.collect(leaf, found)
    if (typeof leaf === 'string' && this.texts) for (const table of this.texts) table.collect(leaf, found)
    if (this.any) for (const item of this.any) found.add(item)
  }

  collectWithoutLeaf(found: Collector<Item>): void {
    if (this.none) for (const item of this.none) found.add(item)
  }

  private textTable(form: TextForm, part: TextPart): TextTable<Item> {
    this.texts ??= []
    let table = this.texts.find((other) => other.form === form && other.part === part)
    if (table === undefined) this.texts.push((table = new TextTable(form, part)))
    return table
  }
}

/**
 * Stores texts by a rolling hash, so that one pass over a string finds every prefix or suffix without slicing it. A
 * collision only adds a candidate.
 */
class TextTable<Item> {
  private readonly byHash = new MultiMap<number, Item>()
  private readonly countByLength: number[] = []

  constructor(
    readonly form: TextForm,
    readonly part: TextPart,
  ) {}

  add(text: string, item: Item): void {
    this.byHash.add(this.hashOf(text), item)
    while (this.countByLength.length <= text.length) this.countByLength.push(0)
    this.countByLength[text.length]!++
  }

  remove(text: string, item: Item): void {
    this.byHash.remove(this.hashOf(text), item)
    this.countByLength[text.length]!--
    while (this.countByLength.at(-1) === 0) this.countByLength.pop()
  }

  collect(leaf: string, found: Collector<Item>): void {
    const text = this.form === 'plain' ? leaf : this.form === 'folded' ? foldCase(leaf) : addressBits(leaf)
    if (text === undefined) return
    const starts = this.part === 'inside' ? text.length : 1
    for (let start = 0; start < starts; start++) this.collectFrom(start, text, found)
  }

  private collectFrom(start: number, text: string, found: Collector<Item>): void {
    for (let length = 0, hash = HASH_SEED; length < this.countByLength.length; length++) {
      const isWhole = start + length === text.length
      if (this.countByLength[length]! > 0 && (isWhole || this.part !== 'whole')) this.byHash.collect(hash, found)
      if (isWhole) return
      hash = this.extend(hash, text, start + length)
    }
  }

  private hashOf(text: string): number {
    let hash = HASH_SEED
    for (let length = 0; length < text.length; length++) hash = this.extend(hash, text, length)
    return hash
  }

  private extend(hash: number, text: string, length: number): number {
    const code = text.charCodeAt(this.part === 'end' ? text.length - 1 - length : length)
    return Math.imul(hash ^ code, HASH_PRIME)
  }
}

/** A map from a label to a list of items. */
class MultiMap<Label, Item> {
  private readonly items = new Map<Label, Item[]>()

  add(label: Label, item: Item): void {
    const items = this.items.get(label)
    if (items) items.push(item)
    else this.items.set(label, [item])
  }

  remove(label: Label, item: Item): void {
    const items = this.items.get(label)!
    if (items.length === 1) this.items.delete(label)
    else items.splice(items.indexOf(item), 1)
  }

  collect(label: Label, found: Collector<Item>): void {
    const items = this.items.get(label)
    if (items) for (let i = 0; i < items.length; i++) found.add(items[i]!)
  }
}
