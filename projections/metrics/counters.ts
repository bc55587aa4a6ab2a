// The counts behind the metrics. Each is a sum over one stream, so a cut of that stream can carry it.
import type { CounterSnapshot, StreamCut } from '../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { categoryOf } from '../../domain/event-sourcing/streams.js'
import { createArchivingTable } from '../tables/archiving-table.js'
import { startingWith, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** A count that is absent is zero. */
export type Counts<Name extends string> = Readonly<Partial<Record<Name, number>>>

/** With the revision of the record that last changed it. */
type Meter = Readonly<Record<string, number>>

type Place = Pick<RecordedEvent<unknown>, 'stream' | 'revision'>

export const createCounters = (tables: Tables) => {
  const ofDeliveries = createArchivingTable<Meter>(tables, 'delivery-meters')
  /** Few of these are in use at a time, and a refusal can name a bus or an event source after it has gone. */
  const ofCalls = tables.paged<string, Meter>('call-meters')
  const metersOf = (stream: string) => (categoryOf(stream) === 'deliveries' ? ofDeliveries : ofCalls)
  const carriedThrough = tables.resident<string, number>('meters-carried-through')

  const throughOf = (stream: string): number => carriedThrough.get(stream) ?? -1

  const under = (stream: string, prefix = ''): [key: string, meter: Meter][] =>
    metersOf(stream)
      .scan(startingWith(`${stream} ${prefix}`))
      .map(([key, meter]) => [key.slice(stream.length + 1), meter])

  const noteSnapshot = ({ stream, readings }: Pick<StreamCut, 'stream' | 'readings'>): void => {
    if (readings && readings.throughRevision > throughOf(stream)) carriedThrough.set(stream, readings.throughRevision)
  }

  return projection({
    name: 'counters',

    on: {},

    truncate: noteSnapshot,

    startFrom({ stream, readings }) {
      noteSnapshot({ stream, readings })
      for (const [key, meter] of readings?.meters ?? []) metersOf(stream).set(`${stream} ${key}`, meter)
    },

    add({ stream, revision }: Place, key: string, counts: Counts<string>): void {
      // A rebuild starts from readings that include the records kept after their cut.
      if (revision <= throughOf(stream)) return
      const [meters, name] = [metersOf(stream), `${stream} ${key}`]
      const meter: Record<string, number> = { ...meters.get(name), revision }
      for (const each in counts) if (counts[each]) meter[each] = (meter[each] ?? 0) + counts[each]
      meters.set(name, meter)
    },

    of: (stream: string, key: string): Counts<string> => metersOf(stream).get(`${stream} ${key}`) ?? {},
    under,
    retire: (stream: string, key: string) => ofDeliveries.retire(`${stream} ${key}`),

    /** For a cut to carry: the meters that have moved since the last one. `throughRevision` is the stream's head. */
    readingsOf: (stream: string, throughRevision: number): CounterSnapshot => ({
      throughRevision,
      meters: under(stream).filter(([, { revision = 0 }]) => revision > throughOf(stream)),
    }),
  })
}

export type Counters = ReturnType<typeof createCounters>
