import { addressBits } from './cidr.js'
import type { Clue, TextForm, TextPart } from './clue.js'
import type { Leaf, Scalar } from './event-value.js'
import { foldCase } from './ignore-case.js'
import { IncomparableNumber } from './numbers.js'
import { RangeTable } from './range-table.js'

/** Finds the items filed under any clue that is true of a leaf. Each item is added under a clue at most once. */
export class ClueTable<Item> {
  size = 0
  // Most tables hold one kind of clue, and an index has thousands of tables, so the parts are made on demand.
  private values: Shelf<Scalar, Item> | undefined
  private texts: TextTable<Item>[] | undefined
  private ranges: RangeTable<Item> | undefined
  private any: Set<Item> | undefined

  add(clue: Clue, item: Item): void {
    this.size++
    switch (clue.type) {
      case 'value':
        return (this.values ??= new Shelf()).add(clue.value, item)
      case 'text':
        return this.textTable(clue.form, clue.part).add(clue.text, item)
      case 'range':
        return (this.ranges ??= new RangeTable()).add(clue.low, clue.high, item)
      case 'any':
        ;(this.any ??= new Set()).add(item)
    }
  }

  remove(clue: Clue, item: Item): void {
    this.size--
    switch (clue.type) {
      case 'value':
        return this.values?.remove(clue.value, item)
      case 'text':
        return this.textTable(clue.form, clue.part).remove(clue.text, item)
      case 'range':
        return this.ranges?.remove(clue.low, clue.high, item)
      case 'any':
        this.any?.delete(item)
    }
  }

  collect(leaf: Leaf, found: Set<Item>): void {
    this.values?.collect(leaf instanceof IncomparableNumber ? leaf.text : leaf, found)
    if (typeof leaf === 'number') this.ranges?.collect(leaf, found)
    if (typeof leaf === 'string' && this.texts) for (const table of this.texts) table.collect(leaf, found)
    if (this.any) for (const item of this.any) found.add(item)
  }

  private textTable(form: TextForm, part: TextPart): TextTable<Item> {
    this.texts ??= []
    let table = this.texts.find((other) => other.form === form && other.part === part)
    if (table === undefined) this.texts.push((table = new TextTable(form, part)))
    return table
  }
}

/** Looks up a string's start or end once for each length in use, however many texts have that length. */
class TextTable<Item> {
  private readonly shelf = new Shelf<string, Item>()
  private readonly countByLength = new Map<number, number>()

  constructor(
    readonly form: TextForm,
    readonly part: TextPart,
  ) {}

  add(text: string, item: Item): void {
    this.shelf.add(text, item)
    this.countByLength.set(text.length, (this.countByLength.get(text.length) ?? 0) + 1)
  }

  remove(text: string, item: Item): void {
    this.shelf.remove(text, item)
    const count = this.countByLength.get(text.length)! - 1
    if (count > 0) this.countByLength.set(text.length, count)
    else this.countByLength.delete(text.length)
  }

  collect(leaf: string, found: Set<Item>): void {
    const text = this.form === 'plain' ? leaf : this.form === 'folded' ? foldCase(leaf) : addressBits(leaf)
    if (text === undefined) return
    if (this.part === 'whole') return this.shelf.collect(text, found)
    for (const length of this.countByLength.keys()) {
      if (length > text.length) continue
      this.shelf.collect(this.part === 'start' ? text.slice(0, length) : text.slice(text.length - length), found)
    }
  }
}

/** Items by an exact label. */
class Shelf<Label, Item> {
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

  collect(label: Label, found: Set<Item>): void {
    const items = this.items.get(label)
    if (items) for (const item of items) found.add(item)
  }
}
