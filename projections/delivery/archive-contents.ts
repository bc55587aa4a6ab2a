import { minuteOf, type ArchiveSize } from '../../domain/aggregates/archive/contents.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { busEventsOf } from '../../domain/publishing/bus-event.js'
import { projection } from '../projection.js'
import { digits, entriesOf, valuesOf, type Tables } from '../tables/tables.js'

/** A record's place in the order of a replay: by the minute of its events' `time`, and then by revision. */
export interface ArchivePlace {
  readonly minute: number
  readonly revision: number
}

interface ArchivedRecord {
  readonly timeMs: number
  readonly minute: number
  readonly bytes: number
  readonly eventIds: readonly string[]
}

const EMPTY: ArchiveSize = { events: 0, bytes: 0 }

const keyOf = ({ minute, revision }: ArchivePlace): string => `${digits(minute)}/${digits(revision)}`

const without = ({ events, bytes }: ArchiveSize, record: ArchivedRecord): ArchiveSize => ({
  events: events - record.eventIds.length,
  bytes: bytes - record.bytes,
})

/** Indexes the events in each archive, by id and in the order of a replay. The indexes are on disk. */
export const createArchiveContents = (tables: Tables) => {
  const sizes = tables.resident<string, ArchiveSize>('archive-sizes')
  const records = (archiveId: string) => tables.paged<number, ArchivedRecord>(`archive-records/${archiveId}`)
  const places = (archiveId: string) => tables.paged<string, ArchivePlace>(`archive-places/${archiveId}`)
  const sequences = (archiveId: string) => tables.paged<string, number>(`archive-sequences/${archiveId}`)

  return projection({
    name: 'archive-contents',

    on: {
      events({ event, stream, revision, timeMs }) {
        if (event.type !== 'BusEventsPublished' || !event.entries[0]?.archived) return
        const id = idOf(stream)
        const busEvents = busEventsOf(event, revision, timeMs)
        const minute = minuteOf(event.entries[0].archived.timeMs)
        const bytes = busEvents.reduce((sum, { entry }) => sum + entry.archived!.bytes, 0)
        for (const { entry, sequence } of busEvents) sequences(id).set(entry.id, sequence)
        records(id).set(revision, { timeMs, minute, bytes, eventIds: event.entries.map((entry) => entry.id) })
        places(id).set(keyOf({ minute, revision }), { minute, revision })
        const size = sizes.get(id) ?? EMPTY
        sizes.set(id, { events: size.events + busEvents.length, bytes: size.bytes + bytes })
      },
    },

    truncate({ stream, category, beforeRevision }) {
      const id = idOf(stream)
      let size = category === 'events' && sizes.get(id)
      if (!size) return
      for (const [revision, record] of entriesOf(records(id), { below: beforeRevision })) {
        for (const eventId of record.eventIds) sequences(id).delete(eventId)
        places(id).delete(keyOf({ minute: record.minute, revision }))
        records(id).delete(revision)
        size = without(size, record)
      }
      if (size.events > 0) sizes.set(id, size)
      else sizes.delete(id)
    },

    /** Counts what was archived at or after that time. Older records stay only until retention's next pass. */
    sizeOf(archiveId: string, sinceMs: number): ArchiveSize {
      let size = sizes.get(archiveId) ?? EMPTY
      for (const [, record] of entriesOf(records(archiveId))) {
        if (record.timeMs >= sinceMs) break
        size = without(size, record)
      }
      return size
    },

    /** Returns the sequence number that an event has in the archive, if it is there. */
    sequenceOf: (archiveId: string, eventId: string) => sequences(archiveId).get(eventId),

    /** Returns the next records that may hold events of a replay's window, in order. */
    placesAfter: (
      archiveId: string,
      { startMs, endMs }: { readonly startMs: number; readonly endMs: number },
      after: ArchivePlace | undefined,
      limit: number,
    ): ArchivePlace[] =>
      valuesOf(places(archiveId), {
        from: after ? keyOf({ ...after, revision: after.revision + 1 }) : digits(minuteOf(startMs)),
        below: digits(minuteOf(endMs - 1) + 1),
        limit,
      }),
  })
}
