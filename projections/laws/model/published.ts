import type { DomainEvent } from '../../../domain/catalogue.js'
import { busEventsOf, type PublishedRecord } from '../../../domain/publishing/bus-event.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { readOne, readStream, type Revisions, type StreamReader } from '../../ledger/read-stream.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { revisionOf } from '../../../domain/publishing/sequence.js'
import type { Step, Tried } from './reference-model.js'
import { ERASED, isErased } from '../../../domain/event-sourcing/erased.js'

const WAITING_BYTES_MAX = 16 * 2 ** 20
const BYTES_PER_ENTRY = 400

const batchOf = ({ event, revision, timeMs }: RecordedEvent<DomainEvent>): PublishedRecord => ({
  revision,
  ingestedMs: timeMs,
  busEvents: event.type === 'BusEventsPublished' ? busEventsOf(event, revision, timeMs) : [],
})

const bytesOf = ({ busEvents }: PublishedRecord): number =>
  busEvents.reduce((sum, { payload }) => sum + payload.length + BYTES_PER_ENTRY, BYTES_PER_ENTRY)

export async function* readBatches(
  reader: StreamReader,
  stream: string,
  range: Revisions,
): AsyncGenerator<PublishedRecord> {
  for await (const recorded of readStream(reader, stream, range)) yield batchOf(recorded)
}

/** Reads the bus event of a delivery. Returns `undefined` if it has aged out or is erased. */
export const busEventOf = async (reader: StreamReader, { model, sequence }: Step) => {
  const range = { from: revisionOf(sequence), below: revisionOf(sequence) + 1 }
  for await (const { busEvents } of readBatches(reader, streams.busEvents(model.subscription.busId), range))
    return busEvents.find((each) => each.sequence === sequence && !isErased(each.payload))
  return undefined
}

/** Whether any of what an attempt sent has been erased, so that it can no longer be checked. */
export const hasErasedParts = ({ attempt, event: { requests, payloads } }: Tried): boolean =>
  [attempt, attempt.enrichment].some(
    (call) =>
      call !== undefined &&
      (requests[call.request ?? -1]?.url === ERASED ||
        isErased(payloads[call.body ?? -1]) ||
        isErased(payloads[call.parameters ?? -1])),
  )

/** Caches bus events until their matches are read. Those mostly follow closely, so few events are read twice. */
export const createUnmatched = (reader: StreamReader) => {
  const waiting = new Map<string, PublishedRecord>()
  let bytes = 0

  return {
    admit(recorded: RecordedEvent<DomainEvent>): void {
      if (bytes > WAITING_BYTES_MAX) return
      const batch = batchOf(recorded)
      // An archive's events are never matched, so they would stay for ever.
      if (batch.busEvents[0]?.entry.archived) return
      waiting.set(`${recorded.stream}/${recorded.revision}`, batch)
      bytes += bytesOf(batch)
    },

    async take(stream: string, revision: number): Promise<PublishedRecord> {
      const key = `${stream}/${revision}`
      const batch = waiting.get(key)
      if (batch) {
        waiting.delete(key)
        bytes -= bytesOf(batch)
        return batch
      }
      const recorded = await readOne(reader, stream, revision)
      if (recorded?.revision !== revision) throw new Error(`record ${revision} of ${stream} has gone`)
      return batchOf(recorded)
    },
  }
}
