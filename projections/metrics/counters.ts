import type { CounterSnapshot, StreamCut } from '../../domain/stream-truncation.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import { categoryOf } from '../../domain/event-sourcing/streams.js'
import { createArchivingTable } from '../tables/archiving-table.js'
import { startingWith, type Tables } from '../tables/tables.js'
import { projection } from '../projection.js'

/** A count that is absent is zero. */
export type Counts<Name extends string> = Readonly<Partial<Record<Name, number>>>

/** A set of counts, with the revision of the record that last changed it. */
type Counter = Readonly<Record<string, number>>

type RecordRef = Pick<RecordedEvent<unknown>, 'stream' | 'revision'>

/** Holds the counts behind the metrics. Each is a sum over one stream, so a truncation can hold a snapshot of it. */
export const createCounters = (tables: Tables) => {
  const ofDeliveries = createArchivingTable<Counter>(tables, 'delivery-meters')
  /** These are on disk because few are in use at a time, and a refusal can name a bus or event source that has gone. */
  const ofCalls = tables.paged<string, Counter>('call-meters')
  const tableOf = (stream: string) => (categoryOf(stream) === 'deliveries' ? ofDeliveries : ofCalls)
  const snapshotThrough = tables.resident<string, number>('meters-carried-through')

  const throughOf = (stream: string): number => snapshotThrough.get(stream) ?? -1

  const under = (stream: string, prefix = ''): [key: string, counter: Counter][] =>
    tableOf(stream)
      .scan(startingWith(`${stream} ${prefix}`))
      .map(([key, counter]) => [key.slice(stream.length + 1), counter])

  const noteSnapshot = ({ stream, readings }: Pick<StreamCut, 'stream' | 'readings'>): void => {
    if (readings && readings.throughRevision > throughOf(stream)) snapshotThrough.set(stream, readings.throughRevision)
  }

  return projection({
    name: 'counters',

    on: {},

    truncate: noteSnapshot,

    startFrom({ stream, readings }) {
      noteSnapshot({ stream, readings })
      for (const [key, counter] of readings?.meters ?? []) tableOf(stream).set(`${stream} ${key}`, counter)
    },

    add({ stream, revision }: RecordRef, key: string, counts: Counts<string>): void {
      // A snapshot already includes some of the records that its truncation retained.
      if (revision <= throughOf(stream)) return
      const [table, name] = [tableOf(stream), `${stream} ${key}`]
      const counter: Record<string, number> = { ...table.get(name), revision }
      for (const each in counts) if (counts[each]) counter[each] = (counter[each] ?? 0) + counts[each]
      table.set(name, counter)
    },

    /** Replaces a set of numbers that are not sums, such as a position. */
    set({ stream, revision }: RecordRef, key: string, values: Readonly<Record<string, number>>): void {
      if (revision > throughOf(stream)) tableOf(stream).set(`${stream} ${key}`, { ...values, revision })
    },

    of: (stream: string, key: string): Counts<string> => tableOf(stream).get(`${stream} ${key}`) ?? {},
    under,
    archive: (stream: string, key: string) => ofDeliveries.archive(`${stream} ${key}`),

    /**
     * Returns the snapshot for a truncation: the counters that changed since the last one. `throughRevision` is the
     * stream's head.
     */
    snapshotOf: (stream: string, throughRevision: number): CounterSnapshot => ({
      throughRevision,
      meters: under(stream).filter(([, { revision = 0 }]) => revision > throughOf(stream)),
    }),
  })
}

export type Counters = ReturnType<typeof createCounters>
