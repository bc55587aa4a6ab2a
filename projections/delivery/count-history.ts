import { isDeliveryEvent } from '../../domain/catalogue.js'
import { subscribersIn, type DeliveryEvent } from '../../domain/delivery/events.js'
import type { SubscriptionProgress } from '../../domain/delivery/progress.js'
import { idOf, streams as streamNames } from '../../domain/event-sourcing/streams.js'
import type { Deliveries } from './deliveries.js'
import { createArchivingTable } from '../tables/archiving-table.js'
import type { RetryCounts } from './retries.js'
import type { StreamHeads } from '../ledger/stream-heads.js'
import { deleteOldest, valuesOf, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'
import type { Directory } from '../resources/directory.js'

export interface DeliveryTotals extends Pick<SubscriptionProgress, 'open' | 'failedAttempts' | 'redriven' | 'ends'> {
  /** When the oldest bus event with an open delivery was ingested. */
  readonly oldestMs?: number
  readonly retries: RetryCounts
}

/** The counts just before a time at which they changed. Every record adds one, so it is a tuple, to save space. */
type Row = readonly [
  timeMs: number,
  open: number,
  failedAttempts: number,
  redriven: number,
  ends: DeliveryTotals['ends'],
  oldestMs: number | null,
  retries: RetryCounts,
]

/** Rows, oldest first. A page is never empty. */
type Page = readonly Row[]

/**
 * Rows are saved in pages. With thousands of subscribers each record is about one delivery, and saving one row at a
 * time would be the largest cost.
 */
const STEPS_PER_PAGE = 16

/**
 * Derives the page from the counts, and not from how many rows are kept, so that a rebuild after a truncation makes the
 * same pages.
 */
const pageNumberOf = ([, open, failedAttempts, , ends]: Row): number => {
  let steps = open + failedAttempts
  for (const count of Object.values(ends)) steps += 2 * count
  return Math.floor(steps / STEPS_PER_PAGE)
}

/**
 * Keeps each subscriber's counts over time, so that a query about the past need not fold the deliveries stream again.
 */
export const createCountHistory = (
  tables: Tables,
  streams: StreamHeads,
  directory: Directory,
  deliveries: Deliveries,
) => {
  const lastPages = createArchivingTable<Page>(tables, 'tallies')
  /** Full pages, each keyed by the time of its last row. */
  const earlierPages = (subscriberId: string) => tables.paged<number, Page>(`tallies/${subscriberId}`)
  const settledMs = (busId: string): number => streams.truncationOf(streamNames.deliveries(busId)).settledMs

  const current = (subscriberId: string, timeMs: number): Row => {
    const { open = 0, failedAttempts = 0, redriven = 0, ends = {} } = deliveries.progressIfAny(subscriberId) ?? {}
    const oldest = open > 0 ? deliveries.backlogOf(subscriberId).oldest(1)[0] : undefined
    return [
      timeMs,
      open,
      failedAttempts,
      redriven,
      ends,
      oldest?.ingestedMs ?? null,
      deliveries.retryCountsOf(subscriberId),
    ]
  }

  const note = (subscriberId: string, timeMs: number): void => {
    const page = lastPages.get(subscriberId) ?? []
    const last = page.at(-1)
    if (last?.[0] === timeMs) return
    const row = current(subscriberId, timeMs)
    if (last && pageNumberOf(last) === pageNumberOf(row)) return lastPages.set(subscriberId, page.concat([row]))
    if (last) earlierPages(subscriberId).set(last[0], page)
    lastPages.set(subscriberId, [row])
  }

  const deleteSettled = (busId: string, subscriberId: string): void => {
    const keptOf = (page: Page) => page.filter(([timeMs]) => timeMs > settledMs(busId))
    const earlier = earlierPages(subscriberId)
    deleteOldest(earlier, { below: settledMs(busId) + 1 })
    for (const [key, page] of earlier.scan({ limit: 1 })) earlier.set(key, keptOf(page))
    const kept = keptOf(lastPages.get(subscriberId) ?? [])
    if (kept.length > 0) lastPages.set(subscriberId, kept)
    else lastPages.delete(subscriberId)
  }

  return projection({
    name: 'count-history',

    on: {
      deliveries(recorded) {
        if (!isDeliveryEvent(recorded)) return
        const { event, stream, timeMs } = recorded
        if (!changesCounts(event) || timeMs <= settledMs(idOf(stream))) return
        for (const { subscriberId } of subscribersIn(event)) note(subscriberId, timeMs)
      },
    },

    truncate({ stream, category }) {
      if (category !== 'deliveries') return
      for (const { id } of directory.subscribersOf(idOf(stream))) deleteSettled(idOf(stream), id)
    },

    archive: (subscriberId: string) => lastPages.archive(subscriberId),

    /** Returns the counts at that time, or `undefined` if its deliveries have aged out. */
    at(busId: string, subscriberId: string, timeMs: number): DeliveryTotals | undefined {
      if (timeMs < settledMs(busId)) return undefined
      const [page = lastPages.get(subscriberId)] = valuesOf(earlierPages(subscriberId), { from: timeMs + 1, limit: 1 })
      const row = page?.find(([changedMs]) => changedMs > timeMs) ?? current(subscriberId, timeMs)
      const [, open, failedAttempts, redriven, ends, oldestMs, retries] = row
      return { open, failedAttempts, redriven, ends, oldestMs: oldestMs ?? undefined, retries }
    },
  })
}

/** Each such domain event adds at least one step, so no page has more rows than `STEPS_PER_PAGE`. */
const changesCounts = (event: DeliveryEvent): boolean =>
  'matches' in event ? event.matches.length > 0 : 'attempts' in event || event.type === 'DeliveriesEnded'
