import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import type { Entry } from '../../domain/publishing/events.js'
import { sequenceAt } from '../../domain/publishing/sequence.js'
import { readCopiedPublish } from '../../domain/undelivered/copies.js'
import { projection } from '../projection.js'
import type { Directory } from '../resources/directory.js'
import { entriesOf, startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'
import type { createArchiveContents } from './archive-contents.js'

/** Where one bus event is stored. */
export interface EventPlace {
  readonly logId: string
  readonly sequence: number
  readonly eventId: string
}

/** Returns the id of the bus event that this one was made from, if it was forwarded or replayed, and that is known. */
export const originOf = ({ replayed, forwarded }: Entry): string | undefined =>
  replayed?.eventId ?? (forwarded?.isOfBatch ? undefined : forwarded?.eventId)

/** Indexes the bus events that were made from another by that one's id, so that an erasure can follow them. */
export const createLineage = (
  tables: Tables,
  directory: Directory,
  archiveContents: ReturnType<typeof createArchiveContents>,
) => {
  const byOrigin = tables.paged<string, EventPlace>('lineage')
  const keysByRevision = (stream: string) => tables.paged<number, readonly string[]>(`lineage-keys/${stream}`)

  const note = (
    { stream, revision }: RecordedEvent<unknown>,
    entries: readonly Entry[],
    sequenceOf: (index: number) => number,
  ): void => {
    const keys: string[] = []
    entries.forEach((entry, index) => {
      const origin = originOf(entry)
      if (origin === undefined) return
      const key = `${textKey(origin)}/${stream}/${revision}/${index}`
      byOrigin.set(key, { logId: idOf(stream), sequence: sequenceOf(index), eventId: entry.id })
      keys.push(key)
    })
    if (keys.length > 0) keysByRevision(stream).set(revision, keys)
  }

  return projection({
    name: 'lineage',

    on: {
      events(recorded) {
        const { event, revision } = recorded
        if (event.type === 'BusEventsPublished') note(recorded, event.entries, (index) => sequenceAt(revision, index))
      },
      undelivered: (recorded) =>
        note(recorded, readCopiedPublish(recorded).event.entries, (index) => recorded.event.sequences[index]!),
    },

    truncate({ stream, category, beforeRevision }) {
      if (category !== 'events' && category !== 'undelivered') return
      for (const [revision, keys] of entriesOf(keysByRevision(stream), { below: beforeRevision })) {
        for (const key of keys) byOrigin.delete(key)
        keysByRevision(stream).delete(revision)
      }
    },

    /** Returns what was made directly from a bus event of that log: its archived, forwarded and replayed copies. */
    copiesOf: (logId: string, eventId: string): EventPlace[] => [
      ...directory.archivesOf(logId).flatMap(({ id }) => {
        const sequence = archiveContents.sequenceOf(id, eventId)
        return sequence === undefined ? [] : { logId: id, sequence, eventId }
      }),
      ...valuesOf(byOrigin, startingWith(`${textKey(eventId)}/`)),
    ],
  })
}

export type Lineage = ReturnType<typeof createLineage>

/** Returns every copy of those bus events of a log, and every copy of a copy. It goes no further where `mayFollow` fails. */
export const allCopiesOf = (
  lineage: Pick<Lineage, 'copiesOf'>,
  logId: string,
  eventIds: readonly string[],
  mayFollow: (place: EventPlace) => boolean = () => true,
): EventPlace[] => {
  const found = new Map<string, EventPlace>()
  const toFollow = eventIds.map((eventId) => ({ logId, eventId }))
  for (const from of toFollow)
    for (const place of lineage.copiesOf(from.logId, from.eventId)) {
      const key = `${place.logId} ${place.sequence}`
      if (found.has(key) || !mayFollow(place)) continue
      found.set(key, place)
      toFollow.push(place)
    }
  return [...found.values()]
}
