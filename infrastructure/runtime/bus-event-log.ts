import { LRUCache } from 'lru-cache'
import { busEventsOf, type PublishedRecord, type BusEvent } from '../../domain/publishing/bus-event.js'
import { indexOf, revisionOf } from '../../domain/publishing/sequence.js'
import type { ReadBusEvents } from '../../domain/delivery/effects.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { readCopiedPublish } from '../../domain/undelivered/copies.js'
import { revisionAtTime } from '../../projections/ledger/read-stream.js'
import type { Kept } from '../../projections/delivery/kept.js'
import type { EventStore, StoredRecord } from '../storage/event-store/event-store.js'
import { readChecked, readerOf } from '../storage/event-store/reading.js'
import { fromRecord } from '../storage/event-store/record-format.js'
import { isErased } from '../../domain/event-sourcing/erased.js'

const CACHED_BYTES_MAX = 16 * 2 ** 20
/** The size of the cache of parsed data, counted as text. Parsed data takes up to twenty times as much. */
const PARSED_BYTES_MAX = 2 * 2 ** 20
const BYTES_PER_ENTRY = 400
const RECORDS_PER_READ = 64

/** Estimates the memory that a record holds. Payloads are often views, which keep a whole request or record alive. */
const bytesOf = ({ busEvents }: PublishedRecord): number => {
  const own = busEvents.reduce((sum, { payload }) => sum + payload.length, 0)
  return Math.max(own, busEvents[0]?.payload.buffer.byteLength ?? 1) + busEvents.length * BYTES_PER_ENTRY
}

const batchOf = (record: StoredRecord): PublishedRecord => {
  const { event, revision, timeMs } = fromRecord(record)
  const busEvents = event.type === 'BusEventsPublished' ? busEventsOf(event, revision, timeMs) : []
  return { revision, ingestedMs: timeMs, busEvents }
}

/** A bus event was erased after delivery had asked for it. */
export class ErasedMeanwhile extends Error {}

/** Reads bus events, keeping recent ones so that what was just published is neither read back nor parsed again. */
export class BusEventLog {
  readonly #recent = new LRUCache<string, PublishedRecord>({ maxSize: CACHED_BYTES_MAX })
  readonly #parsed = new LRUCache<string, NonNullable<PublishedRecord['documents']>>({ maxSize: PARSED_BYTES_MAX })
  readonly #copies = new LRUCache<string, PublishedRecord>({ maxSize: CACHED_BYTES_MAX })
  readonly #loading = new Map<string, Promise<PublishedRecord | undefined>>()

  constructor(
    private readonly store: EventStore,
    private readonly kept: Pick<Kept, 'publishAt'>,
  ) {}

  remember(busId: string, { documents, ...batch }: PublishedRecord): void {
    const [key, size] = [`${busId}/${batch.revision}`, bytesOf(batch)]
    this.#recent.set(key, batch, { size })
    if (documents) this.#parsed.set(key, documents, { size })
  }

  /** Empties the caches, after an erasure. */
  forget(): void {
    for (const cache of [this.#recent, this.#parsed, this.#copies]) cache.clear()
  }

  async read({ busId, fromSequence, beforeSequence, replay }: ReadBusEvents): Promise<PublishedRecord[]> {
    const stream = streams.busEvents(busId)
    const below = revisionOf(beforeSequence)
    let from = revisionOf(fromSequence)
    if (replay) from = await revisionAtTime(readerOf(this.store), stream, { from, below }, replay.notBeforeMs)
    const limit = Math.min(RECORDS_PER_READ, below - from)

    const batches: PublishedRecord[] = []
    while (batches.length < limit) {
      const key = `${busId}/${from + batches.length}`
      const batch = this.#recent.get(key)
      if (!batch) break
      batches.push({ ...batch, documents: this.#parsed.get(key) })
      // Only matching needs the parsed data, so it is handed over once.
      this.#parsed.delete(key)
    }
    if (batches.length > 0 || limit === 0) return batches
    const records = await readChecked(this.store, stream, from, limit)
    return records.filter(({ revision }) => revision < below).map(batchOf)
  }

  cached(busId: string, sequence: number): BusEvent | undefined {
    const busEvent = this.#recent.get(`${busId}/${revisionOf(sequence)}`)?.busEvents[indexOf(sequence)]
    return isErased(busEvent?.payload) ? undefined : busEvent
  }

  async load(busId: string, sequence: number): Promise<BusEvent> {
    const key = `${busId}/${revisionOf(sequence)}`
    let loading = this.#loading.get(key)
    if (!loading) {
      loading = this.#loadBatch(busId, revisionOf(sequence)).finally(() => this.#loading.delete(key))
      this.#loading.set(key, loading)
    }
    const busEvent = (await loading)?.busEvents.find((each) => each.sequence === sequence)
    if (!busEvent) throw new Error(`Bus ${busId} has no event with sequence number ${sequence}`)
    if (isErased(busEvent.payload))
      throw new ErasedMeanwhile(`Event ${busEvent.entry.id} was erased while it was being read`)
    return busEvent
  }

  async #loadBatch(busId: string, revision: number): Promise<PublishedRecord | undefined> {
    const copied = this.#copies.get(`${busId}/${revision}`)
    if (copied) return copied
    const [batch] = (await readChecked(this.store, streams.busEvents(busId), revision, 1)).map(batchOf)
    if (batch?.revision !== revision) return this.#loadCopy(busId, revision)
    this.remember(busId, batch)
    return batch
  }

  /** Loads the copy of a dropped publish, for a redrive. The copy has only its undelivered bus events. */
  async #loadCopy(busId: string, revision: number): Promise<PublishedRecord | undefined> {
    const kept = this.kept.publishAt(busId, revision)
    const [copy] = kept
      ? (await readChecked(this.store, streams.undelivered(busId), kept.copyRevision, 1)).map(fromRecord)
      : []
    if (copy?.event.type !== 'BusEventsKept' || copy.event.original.revision !== revision) return undefined
    const { event, timeMs } = readCopiedPublish({ ...copy, event: copy.event })
    const batch = { revision, ingestedMs: timeMs, busEvents: busEventsOf(event, revision, timeMs) }
    this.#copies.set(`${busId}/${revision}`, batch, { size: bytesOf(batch) })
    return batch
  }
}
