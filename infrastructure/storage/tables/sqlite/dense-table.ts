import type { Key, Range, Table } from '../../../../projections/tables/tables.js'
import type { ReadOnlyTable } from '../table-store.js'
import type { PagedTable } from './paged-table.js'

/** How many consecutive keys share a row. */
const BLOCK_KEYS = 50
/** Saving an entry of a block takes about this share of the time that a row of its own would. */
const ENTRY_WEIGHT = 1 / 8

type Entry = [number, unknown]
/** The entries of one row, in ascending order of key. A block is never empty. */
type Block = Entry[]

const blockOf = (key: number): number => Math.floor(key / BLOCK_KEYS)

/** Returns the index where the key is, or would go. Queues work at their two ends, so those are tried first. */
const placeIn = (block: Block, key: number): number => {
  if (key <= block[0]![0]) return 0
  if (key > block[block.length - 1]![0]) return block.length
  let [low, high] = [1, block.length - 1]
  while (low < high) {
    const middle = (low + high) >> 1
    if (block[middle]![0] < key) low = middle + 1
    else high = middle
  }
  return low
}

/** Reads a table whose rows are blocks of neighbouring entries. */
export class DenseReader<Rows extends ReadOnlyTable = ReadOnlyTable> implements ReadOnlyTable {
  constructor(protected readonly rows: Rows) {}

  get(key: number): unknown {
    const block = this.rows.get(blockOf(key)) as Block | undefined
    const entry = block?.[placeIn(block, key)]
    return entry?.[0] === key ? entry[1] : undefined
  }

  scan({ from, below = Infinity, limit = Infinity }: Range<number> = {}): Entry[] {
    const entries: Entry[] = []
    let fromBlock = from === undefined ? undefined : blockOf(from)
    const belowBlock = below === Infinity ? undefined : blockOf(below - 1) + 1
    // Blocks may be nearly empty, so each further read takes twice as many.
    for (let count = Math.ceil(limit / BLOCK_KEYS); entries.length < limit; count *= 2) {
      const rows = this.rows.scan({ from: fromBlock, below: belowBlock, limit: count }) as [number, Block][]
      for (const [, block] of rows)
        for (let place = from === undefined ? 0 : placeIn(block, from); place < block.length; place++) {
          if (entries.length >= limit || block[place]![0] >= below) return entries
          entries.push(block[place]!)
        }
      if (rows.length < count) break
      fromBlock = rows[count - 1]![0] + 1
    }
    return entries
  }
}

/** A table with many entries to a row. A backlog is written and read in order, so it then costs almost no SQL. */
export class DenseTable extends DenseReader<PagedTable> implements Table<Key, unknown> {
  set(key: number, value: unknown): void {
    const row = blockOf(key)
    const block = this.rows.get(row) as Block | undefined
    if (!block) return this.rows.set(row, [[key, value]])
    const place = placeIn(block, key)
    const isNew = block[place]?.[0] !== key
    if (isNew && place < block.length) block.splice(place, 0, [key, value])
    else block[place] = [key, value]
    this.rows.noteEdited(row, isNew ? ENTRY_WEIGHT : 0)
  }

  delete(key: number): void {
    const row = blockOf(key)
    const block = this.rows.get(row) as Block | undefined
    if (!block) return
    const place = placeIn(block, key)
    if (block[place]?.[0] !== key) return
    if (block.length === 1) return this.rows.delete(row)
    if (place === 0) block.shift()
    else block.splice(place, 1)
    this.rows.noteEdited(row, -ENTRY_WEIGHT)
  }
}
