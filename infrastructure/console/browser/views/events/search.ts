import type {
  ListedEvent,
  NewestEventsRequest,
  PageEnd,
} from '../../../../../projections/queries/overview/newest-events.js'
import { kindsWith } from '../../../../../projections/resources/kinds.js'
import { NAMES_MAX } from '../../parts/fields.js'
import { rowsOf } from '../../server/api.js'
import { useLoaded, useQueryRows, type LoadContext } from '../../server/use-query.js'

export const PAGE_EVENTS = 50

/** Lists all that can be searched. Here an archive or a pipe counts as a bus. */
export const useBuses = () => useQueryRows('names', { kinds: kindsWith('events'), limit: NAMES_MAX })

/** The result of searching one bus. */
export interface Found {
  readonly bus: string
  readonly events: readonly ListedEvent[]
  /** Absent until the search has ended. */
  readonly page?: PageEnd['page']
}

/**
 * Searches one bus. A live tail asks again only for what may have changed, so it costs one page however fast events
 * arrive. It starts afresh when the server says that the rest may have changed too, as after a redrive.
 */
const search = async (
  request: NewestEventsRequest,
  { previous, onPart, ...watch }: LoadContext<Found>,
): Promise<Found> => {
  const { bus } = request
  const from = previous?.page?.unsettled
  const fresh: ListedEvent[] = []
  for await (const row of rowsOf('newestEvents', { ...request, from, limit: PAGE_EVENTS }, watch)) {
    if (!('page' in row)) {
      fresh.push(row)
      onPart({ bus, events: [...fresh] })
      continue
    }
    if (previous && previous.page?.generation !== row.page.generation) return search(request, { onPart, ...watch })
    const all = [...fresh, ...(previous?.events.filter(({ place }) => place < (from ?? 0)) ?? [])]
    const events = all.slice(0, PAGE_EVENTS)
    const hasOlder = all.length > PAGE_EVENTS || (row.page.older ?? previous?.page?.older) !== undefined
    const older = hasOlder ? (events.at(-1)?.place ?? from) : undefined
    const damage = new Map([...(previous?.page?.damage ?? []), ...row.page.damage].map((each) => [each.summary, each]))
    return { bus, events, page: { ...row.page, older, damage: [...damage.values()] } }
  }
  throw new Error('The server ended its answer early.')
}

/** Searches the buses in turn, so that a search of many loads the server no more at a time than a search of one. */
export const useSearch = (buses: readonly string[], criteria: Omit<NewestEventsRequest, 'bus'>, isLive: boolean) =>
  useLoaded<readonly Found[]>(
    [buses, criteria],
    async ({ signal, previous, onPart, onProgress }) => {
      const searched: Found[] = []
      for (const [index, bus] of buses.entries()) {
        const found = await search(
          { ...criteria, bus },
          {
            signal,
            previous: previous?.[index],
            onPart: (part) => onPart([...searched, part]),
            onProgress: onProgress && ((done, total) => onProgress(index + done / total, buses.length)),
          },
        )
        searched.push(found)
        if (searched.length < buses.length) onProgress?.(searched.length, buses.length)
      }
      return searched
    },
    { isLive },
  )
