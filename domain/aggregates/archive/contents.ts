// An archive's contents are a log like a bus's, so that retention, export and search treat both alike. Each record holds
// events of one minute, by their envelopes' `time`. A replay can therefore read whole records, each of them once.
import type { BusEvent } from '../../publishing/bus-event.js'
import { splitEnvelope } from '../../publishing/envelope.js'
import type { BusEventsPublished, Entry } from '../../publishing/events.js'
import { ENTRIES_MAX } from '../../publishing/sequence.js'
import { entryBytes } from '../../publishing/submission.js'
import { MINUTE_MS, SECOND_MS } from '../../support/time.js'

export interface ArchiveSize {
  readonly events: number
  readonly bytes: number
}

const YEAR_10000_MS = Date.UTC(10_000)

/** Numbers the minute that a time is in. No timestamp gives a negative number, so these can be keys. */
export const minuteOf = (timeMs: number): number => Math.floor((timeMs + YEAR_10000_MS) / MINUTE_MS)

/** Returns the records that add these events of a bus to an archive. Each event keeps its id and its bytes. */
export const archiveEvents = (
  busEvents: readonly BusEvent[],
  isArchived: (eventId: string) => boolean,
): BusEventsPublished[] => {
  const groups = new Map<string, BusEvent[][]>()
  for (const busEvent of busEvents) {
    // Delivery is at least once, so an event comes again after a crash.
    if (isArchived(busEvent.entry.id)) continue
    const key = `${busEvent.account} ${minuteOf(splitEnvelope(busEvent.payload).timeMs)}`
    const records = groups.get(key) ?? []
    if ((records.at(-1)?.length ?? ENTRIES_MAX) === ENTRIES_MAX) records.push([])
    records.at(-1)!.push(busEvent)
    groups.set(key, records)
  }
  return [...groups.values()].flat().map((group) => ({
    type: 'BusEventsPublished',
    account: group[0]!.account,
    entries: group.map(archivedEntryOf),
    payloads: group.map(({ payload }) => payload),
  }))
}

/** It measures the event as PutEvents measured its entry. A `time` that is the time of receipt was not supplied. */
const archivedEntryOf = ({ entry, payload, sequence, ingestedMs }: BusEvent): Entry => {
  const { head, timeMs, detail } = splitEnvelope(payload)
  const sinceMs = ingestedMs - timeMs
  const Time = sinceMs >= 0 && sinceMs < 2 * SECOND_MS ? undefined : new Date(timeMs)
  const sent = { Source: head.source, DetailType: head['detail-type'], Resources: head.resources, Time }
  const { id, contentType, source, detailType, forwarded } = entry
  const archived = { sequence, ingestedMs, timeMs, bytes: entryBytes(sent) + detail.length }
  return { id, contentType, source, detailType, forwarded, archived }
}
