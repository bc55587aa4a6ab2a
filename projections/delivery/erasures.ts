import type { DomainEvent } from '../../domain/catalogue.js'
import { sequencesIn } from '../../domain/delivery/events.js'
import type { ErasedEvents } from '../../domain/erasure.js'
import type { Caller } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { projection } from '../projection.js'
import { startingWith, textKey, valuesOf, type Tables } from '../tables/tables.js'

export interface Erasure {
  readonly timeMs: number
  /** Only the log's owner is shown these two. */
  readonly caller?: Caller
  readonly reason?: string
}

/** An id's first erasure on one log. */
interface ErasedId {
  readonly logId: string
  readonly revision: number
}

/** Tracks which bus events are erased, and which erasures have yet to be carried out. */
export const createErasures = (tables: Tables) => {
  const erasures = (logId: string) => tables.paged<number, Erasure>(`erasures/${logId}`)
  /** By sequence number, the revision of the event's first erasure. */
  const erased = (logId: string) => tables.paged<number, number>(`erased/${logId}`)
  const ids = tables.paged<string, ErasedId>('erased-ids')
  /** By event id and subscription, when the answer to a call that the event shared was last erased. */
  const sharers = tables.paged<string, { subscriberId: string; timeMs: number }>('erased-answers')
  /** By log, its highest erased sequence number. Newer events, which are nearly all that are asked about, need no read. */
  const highest = tables.resident<string, number>('erased-through')
  /** By log, the range of its erasures stream that has yet to be carried out. */
  const unfinished = tables.resident<string, { from: number; below: number }>('unfinished-erasures')

  const isErased = (logId: string, sequence: number): boolean =>
    sequence <= (highest.get(logId) ?? -1) && erased(logId).get(sequence) !== undefined

  const idsOf = (eventId: string): ErasedId[] => valuesOf(ids, startingWith(`${textKey(eventId)}/`))

  const ofId = (logId: string, eventId: string): Erasure | undefined => {
    const found = highest.get(logId) === undefined ? undefined : ids.get(`${textKey(eventId)}/${logId}`)
    return found && erasures(logId).get(found.revision)
  }

  return projection({
    name: 'erasures',

    on: {
      erasures({ event, stream, revision, timeMs, caller }) {
        const logId = idOf(stream)
        const open = unfinished.get(logId)
        if (event.type === 'ErasureFinished') {
          if (!open || open.below <= event.beforeRevision) return unfinished.delete(logId)
          return unfinished.set(logId, { ...open, from: Math.max(open.from, event.beforeRevision) })
        }
        if (event.type === 'SharedAnswersErased') {
          const { subscriberId, eventIds } = event
          for (const eventId of eventIds) sharers.set(`${textKey(eventId)}/${subscriberId}`, { subscriberId, timeMs })
          return
        }
        for (const eventId of event.eventIds)
          if (!ofId(logId, eventId)) ids.set(`${textKey(eventId)}/${logId}`, { logId, revision })
        erasures(logId).set(revision, { timeMs, caller, reason: event.reason })
        for (const sequence of event.sequences) if (!isErased(logId, sequence)) erased(logId).set(sequence, revision)
        highest.set(logId, Math.max(highest.get(logId) ?? -1, ...event.sequences))
        if (event.partOf === undefined) unfinished.set(logId, { from: open?.from ?? revision, below: revision + 1 })
      },
    },

    isErased,
    hasAny: (logId: string): boolean => highest.get(logId) !== undefined,
    isEmpty: (): boolean => highest.scan({ limit: 1 }).length === 0,
    /** Returns the first erasure of a bus event, if it has had one. */
    of: (logId: string, sequence: number): Erasure | undefined =>
      isErased(logId, sequence) ? erasures(logId).get(erased(logId).get(sequence)!) : undefined,
    ofId,
    /** Returns the logs on which a bus event with this id is erased. */
    logsErasing: (eventId: string): string[] => idsOf(eventId).map(({ logId }) => logId),
    sharedAnswersOf: (eventId: string) => valuesOf(sharers, startingWith(`${textKey(eventId)}/`)),
    eventsOf: (logId: string): ErasedEvents => ({
      hasSequence: (sequence) => isErased(logId, sequence),
      hasId: (eventId) => ofId(logId, eventId) !== undefined,
    }),
    unfinishedOf: (logId: string) => unfinished.get(logId),
    unfinishedLogIds: (): string[] => unfinished.scan().map(([logId]) => logId),

    /** Returns the erased bus events that a new record is about. It may have been decided before their erasure. */
    mentionedIn(stream: string, event: DomainEvent): number[] {
      const logId = idOf(stream)
      if (highest.get(logId) === undefined) return []
      const isAbout = 'matches' in event || 'attempts' in event || 'writes' in event || event.type === 'DeliveriesEnded'
      const sequences = isAbout ? sequencesIn(event) : event.type === 'BusEventsKept' ? event.sequences : []
      return sequences.filter((sequence) => isErased(logId, sequence))
    },
  })
}

export type Erasures = ReturnType<typeof createErasures>
