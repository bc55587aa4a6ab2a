import { isIn } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { readStream, type StreamReader } from '../../../projections/ledger/read-stream.js'
import { EMPTY_STREAM } from '../../../projections/ledger/stream-heads.js'
import type { EventStore, StoredRecord } from './event-store.js'
import { checkHash, damaged, fromRecord } from './record-format.js'

/** Reads a store's records as domain events. */
export const readerOf = (store: EventStore): StreamReader => ({
  read: async (stream, fromRevision, limit) => (await store.read(stream, fromRevision, limit)).map(fromRecord),
})

export async function* pagesAfter(store: EventStore, position: bigint): AsyncGenerator<StoredRecord[]> {
  for (let page = await store.readAll(position); page.length > 0; page = await store.readAll(page.at(-1)!.position))
    yield page
}

/** The cuts that retention has recorded, oldest first, from that revision of its stream. */
export async function* cutsIn(store: EventStore, from = 0): AsyncGenerator<RecordedEvent<StreamCut>> {
  for await (const recorded of readStream(readerOf(store), streams.retention, { from }))
    if (isIn('retention', recorded)) yield recorded
}

/** What a record chains to, which may be a cut. Nothing, if retention has just dropped the record itself. */
const hashBefore = async (store: EventStore, record: StoredRecord): Promise<string | undefined> => {
  const { stream, revision } = record
  if (revision === 0) return EMPTY_STREAM.hash
  const [previous] = await store.read(stream, revision - 1, 1)
  if (previous?.revision === revision - 1) return previous.hash
  for await (const { event: cut } of cutsIn(store))
    if (cut.stream === stream && cut.beforeRevision >= revision)
      return cut.beforeRevision === revision ? cut.lastHash : undefined
  throw damaged(record, 'follows no record: some are missing')
}

/** Like the store's `read`, but refuses what has changed on the disk since it was written. */
export const readChecked = async (store: EventStore, ...range: Parameters<EventStore['read']>) => {
  const records = await store.read(...range)
  for (const [index, record] of records.entries()) {
    const previousHash = records[index - 1]?.hash ?? (await hashBefore(store, record))
    if (previousHash !== undefined) checkHash(record, previousHash)
  }
  return records
}
