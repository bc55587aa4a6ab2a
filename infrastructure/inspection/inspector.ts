import { setImmediate as nextTurn } from 'node:timers/promises'
import { CATALOGUE } from '../../domain/catalogue.js'
import { categoryOf } from '../../domain/streams.js'
import type { Projections } from '../../projections/projections.js'
import { answersTo, listResources, type Resource } from '../../projections/resources.js'
import type { LedgerStore, StoredRecord } from '../ledger/ledger-store.js'
import { readStream } from '../ledger/reading.js'
import { fromRecord } from '../ledger/record-format.js'
import { logEntryOf, type LogEntry } from './log-entry.js'

export interface LogQuery {
  /** The name of one stream, or a category such as `deliveries`. */
  readonly stream?: string
  /** A position. */
  readonly after?: bigint
  /** Waits at the end for more. */
  readonly follow?: boolean
}

/** The questions that can be put to a ledger, whether it is opened directly or reached through its server. */
export interface Inspector {
  /** All of them, or those that answer to a name, `BUS/NAME` or an ARN. */
  resources(named?: string): Promise<Resource[]>
  log(query: LogQuery, signal?: AbortSignal): AsyncIterable<LogEntry>
}

async function* pagesAfter(ledger: LedgerStore, position: bigint): AsyncGenerator<StoredRecord[]> {
  for (let page = await ledger.readAll(position); page.length > 0; page = await ledger.readAll(page.at(-1)!.position))
    yield page
}

/** `projected` is called only for a question that needs projections, because making them may take a while. */
export const createInspector = (
  ledger: LedgerStore,
  projected: () => Projections | Promise<Projections>,
): Inspector => ({
  resources: async (named) =>
    listResources(await projected()).filter((resource) => named === undefined || answersTo(resource, named)),

  async *log({ stream, after = 0n, follow = false }, signal = new AbortController().signal) {
    const isOneStream = stream !== undefined && !Object.hasOwn(CATALOGUE, stream)
    if (isOneStream && !follow && after === 0n) {
      for await (const recorded of readStream(ledger, stream)) yield logEntryOf(recorded)
      return
    }
    for await (const page of follow ? ledger.follow(after, signal) : pagesAfter(ledger, after)) {
      for (const record of page)
        if (stream === undefined || stream === record.stream || stream === categoryOf(record.stream))
          yield logEntryOf(fromRecord(record))
      // A store may answer without ever waiting, and a long search would then starve the bus.
      await nextTurn()
      if (signal.aborted) return
    }
  },
})
