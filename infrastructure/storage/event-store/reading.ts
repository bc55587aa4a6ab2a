import { isIn, type DomainEvent } from '../../../domain/catalogue.js'
import type { StreamCut } from '../../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { readStream, type StreamReader } from '../../../projections/ledger/read-stream.js'
import { EMPTY_STREAM, type Head } from '../../../projections/ledger/stream-heads.js'
import type { EventStore, StoredRecord } from './event-store.js'
import { damaged, fromRecord } from './record-format.js'
import { assertFollows } from './hash-chain.js'

/** Reads a store's records as domain events. */
export const readerOf = (store: EventStore): StreamReader => ({
  read: async (stream, fromRevision, limit) => (await store.read(stream, fromRevision, limit)).map(fromRecord),
})

/** Reads all streams, a page at a time, from after that position to the end. */
export async function* pagesAfter(store: EventStore, position: bigint): AsyncGenerator<StoredRecord[]> {
  for (let page = await store.readAll(position); page.length > 0; page = await store.readAll(page.at(-1)!.position))
    yield page
}

/** Reads the truncations that retention has recorded, oldest first, from that revision of its stream. */
export async function* truncationsIn(store: EventStore, from = 0): AsyncGenerator<RecordedEvent<StreamCut>> {
  for await (const recorded of readStream(readerOf(store), streams.retention, { from }))
    if (isIn('retention', recorded)) yield recorded
}

/** Reads a record's time without decoding it. The time comes early in the body, so a damaged one usually has it. */
export const timeIn = ({ body }: StoredRecord): number => Number(/"timeMs":(\d{1,15}),/.exec(body)?.[1] ?? 0)

/**
 * Finds what a record chains to: the record before it or, if retention has dropped that one, the truncation in
 * `retention` that kept its hash. Returns `undefined` if there is neither.
 */
export const headBefore = async (
  store: EventStore,
  { stream, revision }: StoredRecord,
  retention: () => AsyncIterable<RecordedEvent<DomainEvent>>,
): Promise<Head | undefined> => {
  if (revision === 0) return EMPTY_STREAM
  const [previous] = await store.read(stream, revision - 1, 1)
  if (previous?.revision === revision - 1)
    return { revision: revision - 1, hash: previous.hash, timeMs: timeIn(previous) }
  for await (const { event } of retention())
    if ('lastHash' in event && event.stream === stream && event.beforeRevision === revision)
      return { revision: revision - 1, hash: event.lastHash, timeMs: event.lastTimeMs }
  return undefined
}

const wasDropped = async (store: EventStore, { stream, revision }: StoredRecord): Promise<boolean> => {
  for await (const { event } of truncationsIn(store))
    if (event.stream === stream && event.beforeRevision > revision) return true
  return false
}

/** Reads like the store's `read`, but throws `DamagedRecord` if a record has changed since it was written. */
export const readChecked = async (store: EventStore, ...range: Parameters<EventStore['read']>) => {
  const records = await store.read(...range)
  for (const [index, record] of records.entries()) {
    const previous = records[index - 1] ?? (await headBefore(store, record, () => truncationsIn(store)))
    if (previous) assertFollows(record, { revision: record.revision - 1, hash: previous.hash })
    // Retention may have dropped the record since it was read, and then nothing is left to check it against.
    else if (!(await wasDropped(store, record))) throw damaged(record, 'follows no record: some are missing')
  }
  return records
}
