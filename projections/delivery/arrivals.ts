import { idOf } from '../../domain/event-sourcing/streams.js'
import { sequenceAt } from '../../domain/publishing/sequence.js'
import { isRuleArn } from '../../domain/targets/forwarding.js'
import { projection } from '../projection.js'
import { entriesOf, type Tables } from '../tables/tables.js'

/**
 * Indexes the events that rules sent to a bus, by the id that each had on the bus that it came from. The envelope keeps
 * that id, so it is the one that targets see, and the only one that another account can know.
 */
export const createArrivals = (tables: Tables) => {
  const sequences = (busId: string) => tables.paged<string, number>(`arrival-sequences/${busId}`)
  const ids = (busId: string) => tables.paged<number, string>(`arrival-ids/${busId}`)

  return projection({
    name: 'arrivals',

    on: {
      events({ event, stream, revision }) {
        if (event.type !== 'BusEventsPublished') return
        event.entries.forEach(({ forwarded }, place) => {
          if (!forwarded || !isRuleArn(forwarded.subscriberArn)) return
          sequences(idOf(stream)).set(forwarded.eventId, sequenceAt(revision, place))
          ids(idOf(stream)).set(sequenceAt(revision, place), forwarded.eventId)
        })
      },
    },

    truncate({ stream, category, beforeRevision }) {
      if (category !== 'events') return
      const busId = idOf(stream)
      for (const [sequence, eventId] of entriesOf(ids(busId), { below: sequenceAt(beforeRevision) })) {
        if (sequences(busId).get(eventId) === sequence) sequences(busId).delete(eventId)
        ids(busId).delete(sequence)
      }
    },

    /** Returns the sequence number that the event has on this bus. If it was sent twice, that is the later one's. */
    sequenceOf: (busId: string, eventId: string) => sequences(busId).get(eventId),
  })
}
