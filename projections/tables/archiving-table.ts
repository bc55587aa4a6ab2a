import type { Range, Table, Tables } from './tables.js'

export interface ArchivingTable<Value> extends Table<string, Value> {
  /** Moves the entry off the heap for good. It reads the same afterwards. */
  retire(key: string): void
}

/** A resident table for entries that outlast their resources, so that the heap grows only with those that exist. */
export const createArchivingTable = <Value>(tables: Tables, name: string): ArchivingTable<Value> => {
  const current = tables.resident<string, Value>(name)
  const retired = tables.paged<string, Value>(`retired-${name}`)

  const homeOf = (key: string) => (current.get(key) === undefined && retired.get(key) !== undefined ? retired : current)

  return {
    get: (key) => current.get(key) ?? retired.get(key),
    set: (key, value) => homeOf(key).set(key, value),
    delete: (key) => homeOf(key).delete(key),

    scan(range?: Range<string>) {
      const [some, others] = [current.scan(range), retired.scan(range)]
      if (others.length === 0) return some
      return [...some, ...others].sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, range?.limit)
    },

    retire(key) {
      const value = current.get(key)
      if (value === undefined) return
      current.delete(key)
      retired.set(key, value)
    },
  }
}
