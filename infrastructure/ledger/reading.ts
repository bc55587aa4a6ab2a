import type { StreamReader } from '../../projections/investigations/reading.js'
import type { LedgerStore, StoredRecord } from './ledger-store.js'
import { fromRecord } from './record-format.js'

/** Reads a store's records as domain events. */
export const readerOf = (store: LedgerStore): StreamReader => ({
  read: async (stream, fromRevision, limit) => (await store.read(stream, fromRevision, limit)).map(fromRecord),
})

export async function* pagesAfter(store: LedgerStore, position: bigint): AsyncGenerator<StoredRecord[]> {
  for (let page = await store.readAll(position); page.length > 0; page = await store.readAll(page.at(-1)!.position))
    yield page
}
