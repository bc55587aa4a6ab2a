import { createMemoryTables } from '../../storage/tables/memory-tables.js'
import { NO_TABLES, type TableStore } from '../../storage/tables/table-store.js'

/** Memory tables that behave like a file: each opening has what was last committed, and nothing since. */
export const createDurableTables = () => {
  let committed = NO_TABLES
  return {
    lose: (): void => void (committed = NO_TABLES),

    open(isAlive: () => boolean): TableStore {
      const tables = createMemoryTables()
      for (const name of committed.names())
        for (const [key, value] of committed.table(name).scan()) tables.resident(name).set(key, value)
      return { ...tables, commit: () => void (isAlive() && (committed = tables.snapshot())) }
    },
  }
}
