import { idOf } from '../../domain/event-sourcing/streams.js'
import { DEDUPLICATION_WINDOW_MS, type Original } from '../../domain/publishing/publish.js'
import { revisionOf, sequenceAt } from '../../domain/publishing/sequence.js'
import type { Range, Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** Each new record deletes the keys of this many old ones: enough to catch up, and too few to delay a publish. */
const FORGOTTEN_PER_RECORD = 4

/** Maps each deduplication key to its bus event. A key may linger past its window, so the decider checks the time. */
export const createDeduplication = (tables: Tables) => {
  const originals = (busId: string) => tables.paged<string, Original>(`originals/${busId}`)
  const byRevision = (busId: string) => tables.paged<number, { timeMs: number; keys: string[] }>(`keys/${busId}`)

  const forget = (busId: string, range: Range<number>, untilMs: number): void => {
    for (const [revision, { timeMs, keys }] of byRevision(busId).scan(range)) {
      if (timeMs > untilMs) return
      byRevision(busId).delete(revision)
      for (const key of keys) if (originals(busId).get(key)?.ingestedMs === timeMs) originals(busId).delete(key)
    }
  }

  return projection({
    name: 'deduplication',

    on: {
      events({ stream, event, revision, timeMs }) {
        if (event.type !== 'BusEventsPublished') return
        const busId = idOf(stream)
        forget(busId, { limit: FORGOTTEN_PER_RECORD }, timeMs - DEDUPLICATION_WINDOW_MS)
        const keys: string[] = []
        event.entries.forEach(({ id, deduplicationKey }, index) => {
          if (deduplicationKey === undefined) return
          keys.push(deduplicationKey)
          originals(busId).set(deduplicationKey, {
            eventId: id,
            sequence: sequenceAt(revision, index),
            ingestedMs: timeMs,
          })
        })
        if (keys.length > 0) byRevision(busId).set(revision, { timeMs, keys })
      },

      /** A key is a hash of the event's contents or of its ids, so it would confirm a guess at them. */
      erasures({ stream, event }) {
        if (event.type !== 'BusEventsErased') return
        const busId = idOf(stream)
        for (const sequence of event.sequences) {
          const record = byRevision(busId).get(revisionOf(sequence))
          const key = record?.keys.find((each) => originals(busId).get(each)?.sequence === sequence)
          if (!record || key === undefined) continue
          originals(busId).delete(key)
          const keys = record.keys.filter((each) => each !== key)
          if (keys.length > 0) byRevision(busId).set(revisionOf(sequence), { ...record, keys })
          else byRevision(busId).delete(revisionOf(sequence))
        }
      },
    },

    truncate({ stream, category, beforeRevision }) {
      if (category === 'events') forget(idOf(stream), { below: beforeRevision }, Infinity)
    },

    originalOf: (busId: string, key: string) => originals(busId).get(key),
  })
}
