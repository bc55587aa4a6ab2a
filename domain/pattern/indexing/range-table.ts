/** Takes what a search finds, perhaps more than once. */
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
  /** The greatest `high` in the subtree rooted at each index. Worked out on the first search after a change. */
  private reach: Float64Array | undefined

  add(low: number, high: number, item: Item): void {
    this.ranges.splice(this.placeOf(low, high), 0, { low, high, item })
    this.reach = undefined
  }

  /** The range must have been added. */
  remove(low: number, high: number, item: Item): void {
    let at = this.placeOf(low, high)
    while (this.ranges[at]!.item !== item) at++
    this.ranges.splice(at, 1)
    this.reach = undefined
  }

  collect(value: number, found: Collector<Item>): void {
    if (this.reach === undefined) {
      this.reach = new Float64Array(this.ranges.length)
      this.measure(this.reach, 0, this.ranges.length)
    }
    this.search(this.reach, 0, this.ranges.length, value, found)
  }

  private placeOf(low: number, high: number): number {
    let start = 0
    for (let end = this.ranges.length; start < end;) {
      const middle = (start + end) >>> 1
      const range = this.ranges[middle]!
      if (range.low < low || (range.low === low && range.high < high)) start = middle + 1
      else end = middle
    }
    return start
  }

  private measure(reach: Float64Array, start: number, end: number): number {
    if (start === end) return -Infinity
    const middle = (start + end) >>> 1
    const below = Math.max(this.measure(reach, start, middle), this.measure(reach, middle + 1, end))
    return (reach[middle] = Math.max(below, this.ranges[middle]!.high))
  }

  private search(reach: Float64Array, start: number, end: number, value: number, found: Collector<Item>): void {
    const middle = (start + end) >>> 1
    if (start === end || reach[middle]! < value) return
    this.search(reach, start, middle, value, found)
    const { low, high, item } = this.ranges[middle]!
    if (low > value) return
    if (value <= high) found.add(item)
    this.search(reach, middle + 1, end, value, found)
  }
}
