import type { Key, Table } from '../../../projections/tables/tables.js'
import { HeapTable } from './heap-table.js'
import type { TableStore } from './table-store.js'

/** Creates tables in memory. With no disk to page to, every kind of table stays on the heap. */
export const createMemoryTables = (): TableStore => {
  const tables = new Map<string, HeapTable>()

  const named = <K extends Key, Value>(name: string) => {
    let table = tables.get(name)
    if (!table) tables.set(name, (table = new HeapTable()))
    return table as unknown as Table<K, Value>
  }

  return {
    resident: named,
    paged: named,
    dense: named,
    uncommitted: 0,
    commit() {},
    clear: () => tables.forEach((table) => table.clear()),
    dump: () =>
      Object.fromEntries(
        [...tables].filter(([, table]) => table.size > 0).map(([name, table]) => [name, table.scan()]),
      ),
    snapshot() {
      const clones = new Map([...tables].map(([name, table]) => [name, table.clone()]))
      return { names: () => [...clones.keys()], table: (name) => clones.get(name) ?? new HeapTable(), close() {} }
    },
    scratch: createMemoryTables,
    close() {},
  }
}
