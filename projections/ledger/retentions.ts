import { retainFor, type Retention } from '../../domain/publishing/retention.js'
import type { Bus } from '../../domain/aggregates/bus/state.js'
import type { Timeline } from '../../domain/server/timeline.js'
import { DEFAULT_UNDELIVERED_LIMITS, type UndeliveredLimits } from '../../domain/undelivered/events.js'
import type { Tables } from '../tables/tables.js'

/** How long a bus keeps its events, and how long it keeps those that were not delivered. */
interface BusRetention extends Pick<Bus, 'retentionDays' | 'keepsUndelivered'> {
  readonly all: Retention
  readonly undelivered: Retention
}

const LIMITS = 'limits'

/** The retention of every bus there has been. Deleted buses stay here, because their streams have yet to age out. */
export const createRetentions = (tables: Tables) => {
  const retentions = tables.resident<string, BusRetention>('retentions')
  const settings = tables.resident<string, UndeliveredLimits>('undelivered-limits')

  const limits = (): UndeliveredLimits => settings.get(LIMITS) ?? DEFAULT_UNDELIVERED_LIMITS

  const undeliveredDaysOf = ({ retentionDays, keepsUndelivered }: Pick<Bus, 'retentionDays' | 'keepsUndelivered'>) =>
    retentionDays + (keepsUndelivered ? limits().days : 0)

  return {
    /** Takes a bus that has just been created, or whose retention has just changed. */
    applyBus({ id, retentionDays, keepsUndelivered }: Bus, timeline: Timeline, timeMs: number): void {
      const previous = retentions.get(id)
      const chosen = { retentionDays, keepsUndelivered }
      retentions.set(id, {
        ...chosen,
        all: retainFor(retentionDays, previous?.all, timeline, timeMs),
        undelivered: retainFor(undeliveredDaysOf(chosen), previous?.undelivered, timeline, timeMs),
      })
    },

    applyLimits({ days, bytesMax }: UndeliveredLimits, timeline: Timeline, timeMs: number): void {
      settings.set(LIMITS, { days, bytesMax })
      for (const [busId, bus] of retentions.scan())
        retentions.set(busId, {
          ...bus,
          undelivered: retainFor(undeliveredDaysOf(bus), bus.undelivered, timeline, timeMs),
        })
    },

    of(busId: string): BusRetention {
      const retention = retentions.get(busId)
      if (!retention) throw new Error(`There has never been a bus ${busId}`)
      return retention
    },

    limits,
    busIds: () => retentions.scan().map(([busId]) => busId),
  }
}
