import type { Key, Range } from '../../../../projections/tables/tables.js'
import { BufferedTable } from './buffered-table.js'

interface Cell {
  readonly key: Key
  /** Undefined once it is deleted. */
  value: unknown
  isChanged: boolean
}

/** A table that is loaded whole into memory on first use. A commit writes only the keys that changed. */
export class ResidentTable extends BufferedTable {
  /** The ordered `heap` holds the same cells, for scans. Finding a long key there takes many times as long. */
  private byKey: Map<Key, Cell> | undefined
  private changed: Cell[] = []
  private lastKey: Key | undefined
  private lastCell: Cell | undefined

  get(key: Key): unknown {
    return this.cellAt(key)?.value
  }

  set(key: Key, value: unknown): void {
    this.change(this.cellAt(key) ?? this.addCell(key, undefined), value)
  }

  delete(key: Key): void {
    const cell = this.cells().get(key)
    if (cell) this.change(cell, undefined)
  }

  scan(range?: Range<Key>): [Key, unknown][] {
    this.cells()
    return this.heap.scan(range).map(([key, cell]) => [key, (cell as Cell).value])
  }

  save(): void {
    for (const cell of this.changed) {
      cell.isChanged = false
      if (cell.value !== undefined) this.saved.set(cell.key, cell.value)
      else {
        this.saved.delete(cell.key)
        this.cells().delete(cell.key)
      }
    }
    this.changed = []
    this.lastKey = undefined
  }

  override forget(): void {
    super.forget()
    this.byKey?.clear()
    this.lastKey = undefined
    this.changed = []
  }

  private cells(): Map<Key, Cell> {
    this.file.assertUsable()
    if (this.byKey) return this.byKey
    const entries = this.saved.scan()
    this.byKey = new Map()
    for (const [key, value] of entries) this.heap.set(key, this.addCell(key, value))
    return this.byKey
  }

  /** Finds a cell, remembering the last one, because a step of delivery asks about one subscriber many times over. */
  private cellAt(key: Key): Cell | undefined {
    const cells = this.cells()
    if (key !== this.lastKey) {
      this.lastKey = key
      this.lastCell = cells.get(key)
    }
    return this.lastCell
  }

  private addCell(key: Key, value: unknown): Cell {
    const cell = { key, value, isChanged: false }
    this.cells().set(key, cell)
    this.lastKey = undefined
    return cell
  }

  private change(cell: Cell, value: unknown): void {
    const isNew = cell.value === undefined
    if (value === undefined) this.heap.delete(cell.key)
    else if (isNew) this.heap.set(cell.key, cell)
    cell.value = value
    if (cell.isChanged) return
    cell.isChanged = true
    this.changed.push(cell)
    // Saving early would free nothing, and with many busy subscribers would mean a row for every change.
    this.countUnsaved(isNew ? 1 : 0)
  }
}
