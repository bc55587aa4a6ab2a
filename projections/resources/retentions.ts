import { setsRetention, type EventOf } from '../../domain/catalogue.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { retainFor, type Retention } from '../../domain/publishing/retention.js'
import type { Bus } from '../../domain/aggregates/bus/state.js'
import type { Downtimes } from '../../domain/server/downtimes.js'
import { DEFAULT_UNDELIVERED_LIMITS, type UndeliveredLimits } from '../../domain/undelivered/events.js'
import type { Tables } from '../tables/tables.js'
import { projection } from '../projection.js'
import type { Buses } from './buses.js'

/** How long a bus keeps its events, and how long it keeps those that were not delivered. */
interface BusRetention extends Pick<Bus, 'retentionDays' | 'keepsUndelivered'> {
  /** An archive's log has a retention too, but no deliveries. */
  readonly isArchive?: true
  readonly all: Retention
  readonly undelivered: Retention
}

const LIMITS = 'limits'

/** An archive with no retention period has one that never ends. Infinity could not be stored as JSON. */
const FOR_EVER_DAYS = 2 ** 31

/** Tracks the retention of every bus there has been. Deleted buses stay, because their streams have yet to age out. */
export const createRetentions = (tables: Tables, buses: Buses, timeline: () => Downtimes) => {
  const retentions = tables.resident<string, BusRetention>('retentions')
  const settings = tables.resident<string, UndeliveredLimits>('undelivered-limits')

  const limits = (): UndeliveredLimits => settings.get(LIMITS) ?? DEFAULT_UNDELIVERED_LIMITS

  const undeliveredDaysOf = ({ retentionDays, keepsUndelivered }: Pick<Bus, 'retentionDays' | 'keepsUndelivered'>) =>
    retentionDays + (keepsUndelivered ? limits().days : 0)

  const set = (busId: string, chosen: Omit<BusRetention, 'all' | 'undelivered'>, timeMs: number): void => {
    const { retentionDays, keepsUndelivered, isArchive } = chosen
    const previous = retentions.get(busId)
    retentions.set(busId, {
      retentionDays,
      keepsUndelivered,
      isArchive,
      all: retainFor(retentionDays, previous?.all, timeline(), timeMs),
      undelivered: retainFor(undeliveredDaysOf(chosen), previous?.undelivered, timeline(), timeMs),
    })
  }

  /** Classic buses and pipes have no retention of their own on AWS, so their domain events record the server's setting. */
  const followSetting = ({ event, timeMs }: RecordedEvent<EventOf<'classicbus' | 'pipe'>>): void => {
    if (setsRetention(event)) set(event.id, { retentionDays: event.retentionDays, keepsUndelivered: true }, timeMs)
  }

  return projection({
    name: 'retentions',

    on: {
      bus({ event, timeMs }) {
        if (setsRetention(event)) set(event.id, buses.byId(event.id)!, timeMs)
      },

      classicbus: followSetting,
      pipe: followSetting,

      archive({ event, timeMs }) {
        if (event.type === 'ArchiveCreated' || event.type === 'ArchiveRetentionChanged')
          set(event.id, { retentionDays: event.retentionDays || FOR_EVER_DAYS, isArchive: true }, timeMs)
      },

      settings({ event: { days, bytesMax }, timeMs }) {
        settings.set(LIMITS, { days, bytesMax })
        for (const [busId, bus] of retentions.scan())
          retentions.set(busId, {
            ...bus,
            undelivered: retainFor(undeliveredDaysOf(bus), bus.undelivered, timeline(), timeMs),
          })
      },
    },

    of(busId: string): BusRetention {
      const retention = retentions.get(busId)
      if (!retention) throw new Error(`There has never been a bus ${busId}`)
      return retention
    },

    limits,
    busIds: () => retentions.scan().flatMap(([id, { isArchive }]) => (isArchive ? [] : id)),
    archiveIds: () => retentions.scan().flatMap(([id, { isArchive }]) => (isArchive ? id : [])),
  })
}
