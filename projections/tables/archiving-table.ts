import type { Range, Table, Tables } from './tables.js'

export interface ArchivingTable<Value> extends Table<string, Value> {
  /** Moves the entry to disk for good. It reads the same afterwards. */
  archive(key: string): void
}

/**
 * Creates a table whose entries stay on the heap until they are archived. It is for entries that outlast their
 * resources, so that the heap grows only with the resources that exist.
 */
export const createArchivingTable = <Value>(tables: Tables, name: string): ArchivingTable<Value> => {
  const current = tables.resident<string, Value>(name)
  const archived = tables.paged<string, Value>(`retired-${name}`)

  const tableOf = (key: string) =>
    current.get(key) === undefined && archived.get(key) !== undefined ? archived : current

  return {
    get: (key) => current.get(key) ?? archived.get(key),
    set: (key, value) => tableOf(key).set(key, value),
    delete: (key) => tableOf(key).delete(key),

    scan(range?: Range<string>) {
      const [some, others] = [current.scan(range), archived.scan(range)]
      if (others.length === 0) return some
      return [...some, ...others].sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, range?.limit)
    },

    archive(key) {
      const value = current.get(key)
      if (value === undefined) return
      current.delete(key)
      archived.set(key, value)
    },
  }
}
