import type { Table } from './tables.js'

/** Counts by key, keeping no row for a count of zero. */
export const createCounter = (counts: Table<string, number>) => ({
  of: (key: string): number => counts.get(key) ?? 0,

  add(key: string, amount: number): void {
    const count = (counts.get(key) ?? 0) + amount
    if (count === 0) counts.delete(key)
    else counts.set(key, count)
  },
})
