import { setImmediate as nextTurn } from 'node:timers/promises'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { CheckableQueryContext } from '../../projections/queries/readers/damage.js'
import type { QueryContext, DeliverySettings } from '../../projections/queries/context/query.js'
import { readBackwards } from '../../projections/ledger/read-stream.js'
import type { WritableQueryContext } from '../../projections/queries/undelivered/choosing.js'
import type { Projections } from '../../projections/projections.js'
import type { Evaluator } from '../jsonata/evaluator.js'
import { createChecker } from '../storage/event-store/checking.js'
import type { EventStore } from '../storage/event-store/event-store.js'
import { readerOf } from '../storage/event-store/reading.js'
import { fromRecord } from '../storage/event-store/record-format.js'
import type { TableStore } from '../storage/tables/table-store.js'

/** Lets a caller cancel a query and follow its progress. */
export interface Watch {
  readonly signal?: AbortSignal
  /** Called during long work. The units differ from one stage of it to the next. */
  readonly onProgress?: (done: number, total: number) => void
}

/** What queries need from a ledger, whether it is a running server's or is read directly. */
export interface QueryPorts {
  readonly ledger: EventStore
  readonly evaluate: Evaluator['evaluate']
  nowMs(): number
  /** Returns up-to-date projections. If none are saved, building them takes a while. */
  projections(watch: Watch): Projections | Promise<Projections>
  /** The tables as a server has saved them, with their checkpoint. */
  savedTables(): TableStore
  waitFor(stream: string, revision: number, watch: Watch): Promise<void>
  readonly record?: WritableQueryContext['record']
  readonly call?: WritableQueryContext['call']
  readonly deliverySettings?: DeliverySettings
  /** The caller's account, if the query came through the server. */
  readonly account?: string
  /** Replaces direct reads of the ledger, for a caller who may see only part of it. */
  readonly queryContext?: (watch: Watch) => Promise<QueryContext>
}

/** A `QueryContext` with what only a running server can add to it. */
export type ServedQueryContext = WritableQueryContext & CheckableQueryContext & Pick<QueryPorts, 'deliverySettings'>

/** How long a query may block the thread that it shares with the bus. */
const TIME_SLICE_MS = 5

/**
 * Returns a function that a long query calls to yield the thread. A store may answer without ever waiting, and the
 * query would then starve the bus.
 */
export const createPause = ({ signal }: Watch): (() => Promise<void>) => {
  let sliceStartedMs = performance.now()
  return async () => {
    signal?.throwIfAborted()
    if (performance.now() - sliceStartedMs < TIME_SLICE_MS) return
    await nextTurn()
    sliceStartedMs = performance.now()
  }
}

export const queryContextOf = async (sources: QueryPorts, watch: Watch): Promise<ServedQueryContext> => {
  const { evaluate, record, call, deliverySettings, account } = sources
  if (sources.queryContext) return { ...(await sources.queryContext(watch)), record, call, deliverySettings, account }
  const { ledger } = sources
  const reader = readerOf(ledger)
  const pause = createPause(watch)
  const projections = await sources.projections(watch)
  // The truncations are read backwards, because the one that a stream now starts from is among the last.
  const check = createChecker(ledger, () =>
    readBackwards(reader, streams.retention, {
      from: 0,
      below: projections.streams.headOf(streams.retention).revision + 1,
    }),
  )
  return {
    projections,
    nowMs: sources.nowMs(),
    read: (...range) => pause().then(() => reader.read(...range)),
    async readChecked(...range) {
      await pause()
      const page = []
      for (const record of await ledger.read(...range)) page.push(await check(record))
      return page
    },
    readAll: (afterPosition) => pause().then(async () => (await ledger.readAll(afterPosition)).map(fromRecord)),
    waitFor: (stream, revision) => sources.waitFor(stream, revision, watch),
    progress: watch.onProgress ?? (() => undefined),
    pause,
    evaluate,
    record,
    call,
    deliverySettings,
    account,
  }
}

/** Returns a function to call with each position of a long read. It reports progress and yields the thread. */
export const showingProgress = async (ledger: EventStore, watch: Watch) => {
  const last = await ledger.lastPosition()
  const pause = createPause(watch)
  // Retention may have dropped most positions, and a checkpoint may cover them.
  let first: bigint | undefined
  return (position: bigint): Promise<void> => {
    first ??= position
    if (first < last) watch.onProgress?.(Number(position - first), Number(last - first))
    return pause()
  }
}
