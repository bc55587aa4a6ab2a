import type { StoredRecord } from '../event-store.js'
import { PAGE_BYTES, takePage, weightOf } from '../page.js'

const KEPT_BYTES_MAX = 4 * PAGE_BYTES

/** Keeps what was just inserted until it is first read in order, so that a follower need not read it back. */
export const createUnread = () => {
  const byPosition = new Map<bigint, StoredRecord>()
  let keptBytes = 0

  function* takeRun(afterPosition: bigint, throughPosition: bigint): Iterable<StoredRecord> {
    for (let position = afterPosition + 1n; position <= throughPosition; position++) {
      const record = byPosition.get(position)
      if (!record) return
      byPosition.delete(position)
      keptBytes -= weightOf(record)
      yield record
    }
  }

  const clear = () => {
    byPosition.clear()
    keptBytes = 0
  }

  return {
    /** One that is rolled back is never taken, because another replaces it before its position can be read. */
    keep(record: StoredRecord): void {
      if (keptBytes > KEPT_BYTES_MAX) clear()
      byPosition.set(record.position, record)
      keptBytes += weightOf(record)
    },

    /** Empty unless it has the very next record. */
    take: (afterPosition: bigint, throughPosition: bigint) => takePage(takeRun(afterPosition, throughPosition)),
    clear,
  }
}
