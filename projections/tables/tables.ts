/** A table's keys are all integers or all ASCII text, so that every store orders them alike. */
export type Key = number | string

export interface Range<K extends Key> {
  /** Inclusive. */
  readonly from?: K
  /** Exclusive. */
  readonly below?: K
  readonly limit?: number
}

/** An ordered map. Values are plain JSON and are never changed once set. */
export interface Table<K extends Key, Value> {
  get(key: K): Value | undefined
  set(key: K, value: Value): void
  delete(key: K): void
  /** In ascending order of key. */
  scan(range?: Range<K>): [K, Value][]
}

/** The storage in which projections keep all their state. A table that was never written is empty. */
export interface Tables {
  /**
   * Opens a table that stays on the heap, for state that grows with configuration. `get` returns the object that was
   * set.
   */
  resident<K extends Key, Value>(name: string): Table<K, Value>
  /** Opens a table on disk, for state that grows with bus events. The heap holds a bounded part of it. */
  paged<K extends Key, Value>(name: string): Table<K, Value>
  /**
   * Opens a table on disk that is much cheaper when its integer keys lie close together and are used roughly in order.
   */
  dense<Value>(name: string): Table<number, Value>
}

export const startingWith = (prefix: string): Range<string> => ({ from: prefix, below: `${prefix}\x7f` })

export const valuesOf = <K extends Key, Value>(table: Table<K, Value>, range?: Range<K>): Value[] =>
  table.scan(range).map(([, value]) => value)

/** Pads a number for use in a key, so that text order is numeric order. */
export const digits = (value: number): string => String(value).padStart(16, '0')

/** Encodes any text for use in a key. */
export const textKey = (text: string): string => Buffer.from(text).toString('base64url')

const DELETED_AT_ONCE = 10_000
const READ_AT_ONCE = 1000

/** Yields the entries of a range in order, a page at a time. The caller may delete those that it has been given. */
export function* entriesOf<K extends Key, Value>(
  table: Pick<Table<K, Value>, 'scan'>,
  { from, below }: Range<K> = {},
): Generator<[K, Value], void> {
  for (let limit = 2; ; limit = Math.min(8 * limit, READ_AT_ONCE)) {
    const page = table.scan({ from, below, limit: limit + 1 })
    yield* page.slice(0, limit)
    from = page[limit]?.[0]
    if (from === undefined) return
  }
}

/** Deletes the first entries of a range for as long as they are `isOld`, without holding them all at once. */
export const deleteOldest = <K extends Key, Value>(
  table: Table<K, Value>,
  range: Range<K>,
  isOld: (value: Value) => boolean = () => true,
): void => {
  for (let isFull = true; isFull;) {
    const entries = table.scan({ ...range, limit: DELETED_AT_ONCE })
    for (const [key, value] of entries) {
      if (!isOld(value)) return
      table.delete(key)
    }
    isFull = entries.length === DELETED_AT_ONCE
  }
}
