import type { DomainEvent } from '../../domain/catalogue.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { StreamHeads } from './stream-heads.js'

const PAGE_RECORDS = 500

export interface StreamReader {
  /** Reads records in order. It may return fewer than `limit`, but returns none only when there are none. */
  read(stream: string, fromRevision: number, limit: number): Promise<RecordedEvent<DomainEvent>[]>
}

export interface Revisions {
  readonly from: number
  readonly below: number
}

export async function* readStream(
  reader: StreamReader,
  stream: string,
  { from = 0, below = Infinity }: Partial<Revisions> = {},
): AsyncGenerator<RecordedEvent<DomainEvent>> {
  for (let next = from; next < below;) {
    const page = await reader.read(stream, next, Math.min(PAGE_RECORDS, below - next))
    if (page.length === 0) return
    for (const recorded of page) {
      next = recorded.revision + 1
      if (next <= below) yield recorded
    }
  }
}

/** Reads the first retained record at or after that revision. */
export const readOne = async (
  reader: StreamReader,
  stream: string,
  revision: number,
): Promise<RecordedEvent<DomainEvent> | undefined> => (await reader.read(stream, revision, 1))[0]

/**
 * Finds the first retained revision in the range whose time is at least `timeMs`, or else the range's end. A binary
 * search works because time never falls within a stream.
 */
export const revisionAtTime = async (
  reader: StreamReader,
  stream: string,
  range: Revisions,
  timeMs: number,
): Promise<number> => {
  let { from: low, below: high } = range
  // The answer is most often the very first.
  for (let probe = low; low < high; probe = Math.floor((low + high) / 2)) {
    const recorded = await readOne(reader, stream, probe)
    // Retention may have dropped the record that was asked for, and then a later one is read.
    if (!recorded && probe === low) return range.below
    if (!recorded) high = probe
    else if (recorded.timeMs < timeMs) low = Math.min(high, recorded.revision + 1)
    else if (probe === low) return Math.min(high, recorded.revision)
    else high = probe
  }
  return low
}

/** Returns the range of a stream's records that are retained and projected. */
export const retainedIn = ({ projections }: { projections: { streams: StreamHeads } }, stream: string): Revisions => ({
  from: projections.streams.truncationOf(stream).beforeRevision,
  below: projections.streams.headOf(stream).revision + 1,
})

/** A chunk is held in memory whole, and each record may have a megabyte. */
const CHUNK_MAX = 32

/**
 * Yields records newest first. A store reads only forwards, so this reads chunks, which start small in case few are
 * wanted.
 */
export async function* readBackwards(
  reader: StreamReader,
  stream: string,
  { from, below }: Revisions,
): AsyncGenerator<RecordedEvent<DomainEvent>> {
  for (let end = below, length = 1; end > from; length = Math.min(length * 2, CHUNK_MAX)) {
    const chunk = await readRange(reader, stream, { from: Math.max(from, end - length), below: end })
    end = chunk.length > 0 ? end - length : await endOfRecords(reader, stream, { from, below: end - length })
    yield* chunk.reverse()
  }
}

/** Returns the revision after the range's last record, or the range's start. Kept bus events may lie far apart. */
const endOfRecords = async (reader: StreamReader, stream: string, range: Revisions): Promise<number> => {
  let { from: low, below: high } = range
  while (low < high) {
    const probe = Math.floor((low + high) / 2)
    const { revision = Infinity } = (await readOne(reader, stream, probe)) ?? {}
    if (revision < high) low = revision + 1
    else high = probe
  }
  return low
}

/** Reads a range into memory, so it must be a short one. */
export const readRange = async (...range: Parameters<typeof readStream>): Promise<RecordedEvent<DomainEvent>[]> => {
  const records = []
  for await (const recorded of readStream(...range)) records.push(recorded)
  return records
}
