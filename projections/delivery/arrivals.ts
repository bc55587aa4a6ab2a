import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import type { Entry } from '../../domain/publishing/events.js'
import { sequenceIn } from '../../domain/publishing/bus-event.js'
import { isRuleArn } from '../../domain/targets/forwarding.js'
import { readCopiedPublish } from '../../domain/undelivered/copies.js'
import type { BusEventsKept } from '../../domain/undelivered/events.js'
import { projection } from '../projection.js'
import { entriesOf, type Tables } from '../tables/tables.js'

/** `revision` is that of the record that holds the bus event. */
type Arrival = readonly [revision: number, sequence: number]

/**
 * Indexes the events that rules sent to a bus, by the id that each had on the bus that it came from. The envelope keeps
 * that id, so it is the one that targets and dead letters show, and the only one that another account can know.
 */
export const createArrivals = (tables: Tables) => {
  // A bus's events and the copies of its undelivered ones age out separately, so each stream has its own index.
  const arrivals = (category: string, busId: string) => tables.paged<string, Arrival>(`arrivals-${category}/${busId}`)
  const ids = (category: string, busId: string) => tables.paged<number, string[]>(`arrival-ids-${category}/${busId}`)

  const add = (
    category: string,
    { stream, revision }: RecordedEvent<unknown>,
    entries: readonly Entry[],
    sequenceOf: (place: number) => number,
  ): void => {
    const added: string[] = []
    entries.forEach(({ forwarded }, place) => {
      if (!forwarded || !isRuleArn(forwarded.subscriberArn)) return
      arrivals(category, idOf(stream)).set(forwarded.eventId, [revision, sequenceOf(place)])
      added.push(forwarded.eventId)
    })
    if (added.length > 0) ids(category, idOf(stream)).set(revision, added)
  }

  const addCopy = (copy: RecordedEvent<BusEventsKept>): void =>
    add('undelivered', copy, readCopiedPublish(copy).event.entries, (place) => copy.event.sequences[place]!)

  return projection({
    name: 'arrivals',

    on: {
      events(recorded) {
        const { event, revision } = recorded
        if (event.type === 'BusEventsPublished')
          add('events', recorded, event.entries, (place) => sequenceIn(event, revision, place))
      },
      undelivered: addCopy,
    },

    truncate({ stream, category, beforeRevision }) {
      if (category !== 'events' && category !== 'undelivered') return
      const [byId, byRevision] = [arrivals(category, idOf(stream)), ids(category, idOf(stream))]
      for (const [revision, eventIds] of entriesOf(byRevision, { below: beforeRevision })) {
        for (const eventId of eventIds) if (byId.get(eventId)?.[0] === revision) byId.delete(eventId)
        byRevision.delete(revision)
      }
    },

    /** Returns the sequence number that the event has on this bus. If it was sent twice, that is the later one's. */
    sequenceOf: (busId: string, eventId: string): number | undefined =>
      (arrivals('events', busId).get(eventId) ?? arrivals('undelivered', busId).get(eventId))?.[1],
  })
}
