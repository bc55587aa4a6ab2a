import type { UnstoredPublishes } from '../../domain/server/events.js'
import { idOf, streams } from '../../domain/event-sourcing/streams.js'
import type { EventSources } from '../resources/event-sources.js'
import type { Counts, Counters } from './counters.js'
import { isOfWebhook, sourceOf } from './source-calls.js'
import { projection } from '../projection.js'
import { sizeOf } from '../../domain/event-sourcing/erased.js'

export type PublishCounts = Counts<Exclude<keyof UnstoredPublishes, 'busId'> | 'entries' | 'bytes'>

const ACCOUNT = 'account '

/**
 * Counts calls for the publish metrics, by bus and again by event source. The events stream has the calls that stored
 * something, and the refusals stream has the rest.
 */
export const createPublishCounts = (counters: Counters, eventSources: EventSources) => {
  return projection({
    name: 'publish-counts',

    on: {
      events(recorded) {
        const { event, stream, endsAppend } = recorded
        const isNew = event.type === 'BusEventsPublished'
        const bytes = isNew ? event.payloads.reduce((sum, payload) => sum + sizeOf(payload), 0) : 0
        // A call with both new entries and duplicates has two records.
        const counts = { accepted: Number(endsAppend), entries: (isNew ? event.entries : event.duplicates).length }
        counters.add(recorded, idOf(stream), { bytes, ...counts })
        if (isNew) counters.add(recorded, ACCOUNT + event.account, { bytes })
        const source = sourceOf(eventSources, recorded)
        if (source) counters.add(recorded, source.id, counts)
      },

      refusals(recorded) {
        const { publishes = [], code, unrecorded = 0 } = recorded.event
        for (const { busId, ...counts } of publishes) counters.add(recorded, busId, counts)
        // Any other rejection of a webhook's request comes before there is something to publish.
        const source = isOfWebhook(recorded) && code === 'Throttling' && sourceOf(eventSources, recorded)
        if (!source) return
        const counts = { throttled: 1 + unrecorded, failedEntries: 1 + unrecorded }
        for (const id of [source.busId, source.id]) counters.add(recorded, id, counts)
      },
    },

    /** Returns the counts of the bus, or of one of its event sources. */
    of(busId: string, id = busId): PublishCounts {
      const stored: PublishCounts = counters.of(streams.busEvents(busId), id)
      const unstored: PublishCounts = counters.of(streams.refusals, id)
      return {
        ...unstored,
        bytes: stored.bytes,
        accepted: (stored.accepted ?? 0) + (unstored.accepted ?? 0),
        entries: (stored.entries ?? 0) + (unstored.failedEntries ?? 0),
      }
    },

    bytesByAccount: (busId: string) =>
      counters
        .under(streams.busEvents(busId), ACCOUNT)
        .map(([key, { bytes = 0 }]) => ({ account: key.slice(ACCOUNT.length), bytes })),
  })
}
