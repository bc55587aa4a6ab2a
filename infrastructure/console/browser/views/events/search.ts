import type {
  ListedEvent,
  NewestEventsRequest,
  PageEnd,
} from '../../../../../projections/investigations/survey/newest-events.js'
import { rowsOf } from '../../server/questions.js'
import { useLoaded } from '../../server/use-answer.js'

const PAGE_EVENTS = 50

export interface Found {
  readonly events: readonly ListedEvent[]
  /** Absent until the search has ended. */
  readonly page?: PageEnd['page']
}

/**
 * A live tail asks again for what may have changed, and keeps the rest. So its verdicts stay true, and it costs a page
 * however fast events arrive.
 */
export const useSearch = (request: NewestEventsRequest, isLive: boolean) =>
  useLoaded<Found>(
    request,
    async ({ previous, onPart, ...watch }) => {
      const from = previous?.page?.unsettled
      const fresh: ListedEvent[] = []
      for await (const row of rowsOf('newestEvents', { ...request, from, limit: PAGE_EVENTS }, watch)) {
        if (!('page' in row)) {
          fresh.push(row)
          onPart({ events: [...fresh] })
          continue
        }
        const all = [...fresh, ...(previous?.events.filter(({ place }) => place < (from ?? 0)) ?? [])]
        const events = all.slice(0, PAGE_EVENTS)
        const hasOlder = all.length > PAGE_EVENTS || (row.page.older ?? previous?.page?.older) !== undefined
        return { events, page: { ...row.page, older: hasOlder ? (events.at(-1)?.place ?? from) : undefined } }
      }
      throw new Error('The server ended its answer early.')
    },
    { isLive },
  )
