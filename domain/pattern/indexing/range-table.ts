/** Receives what a search finds. It may be given the same item more than once. */
export interface Collector<Item> {
  add(item: Item): void
}

interface Range<Item> {
  readonly low: number
  readonly high: number
  readonly item: Item
}

/** Finds the closed ranges that contain a number: an interval tree, laid out as the binary search of a sorted array. */
export class RangeTable<Item> {
  private readonly ranges: Range<Item>[] = []
  /** The greatest `high` in the subtree rooted at each index. It is computed on the first search after a change. */
  private maxHigh: Float64Array | undefined

  add(low: number, high: number, item: Item): void {
    this.ranges.splice(this.insertionIndex(low, high), 0, { low, high, item })
    this.maxHigh = undefined
  }

  /** The range must have been added. */
  remove(low: number, high: number, item: Item): void {
    let at = this.insertionIndex(low, high)
    while (this.ranges[at]!.item !== item) at++
    this.ranges.splice(at, 1)
    this.maxHigh = undefined
  }

  collect(value: number, found: Collector<Item>): void {
    if (this.maxHigh === undefined) {
      this.maxHigh = new Float64Array(this.ranges.length)
      this.computeMaxHigh(this.maxHigh, 0, this.ranges.length)
    }
    this.search(this.maxHigh, 0, this.ranges.length, value, found)
  }

  private insertionIndex(low: number, high: number): number {
    let start = 0
    for (let end = this.ranges.length; start < end;) {
      const middle = (start + end) >>> 1
      const range = this.ranges[middle]!
      if (range.low < low || (range.low === low && range.high < high)) start = middle + 1
      else end = middle
    }
    return start
  }

  private computeMaxHigh(maxHigh: Float64Array, start: number, end: number): number {
    if (start === end) return -Infinity
    const middle = (start + end) >>> 1
    const below = Math.max(this.computeMaxHigh(maxHigh, start, middle), this.computeMaxHigh(maxHigh, middle + 1, end))
    return (maxHigh[middle] = Math.max(below, this.ranges[middle]!.high))
  }

  private search(maxHigh: Float64Array, start: number, end: number, value: number, found: Collector<Item>): void {
    const middle = (start + end) >>> 1
    if (start === end || maxHigh[middle]! < value) return
    this.search(maxHigh, start, middle, value, found)
    const { low, high, item } = this.ranges[middle]!
    if (low > value) return
    if (value <= high) found.add(item)
    this.search(maxHigh, middle + 1, end, value, found)
  }
}
