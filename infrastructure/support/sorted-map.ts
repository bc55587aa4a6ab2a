import { createRequire } from 'node:module'
import type sortedBtree from 'sorted-btree'

// Node and Vite disagree about what the default import of a CommonJS package is, but not about `require`.
const { default: BTree } = createRequire(import.meta.url)('sorted-btree') as typeof sortedBtree

export type SortedMap<K, Value> = InstanceType<typeof BTree<K, Value>>

const ascending = <K>(a: K, b: K) => (a < b ? -1 : a > b ? 1 : 0)

export const createSortedMap = <K extends number | bigint | string, Value>(): SortedMap<K, Value> =>
  new BTree<K, Value>(undefined, ascending)
