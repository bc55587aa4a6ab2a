// The periods in which the server could deliver nothing to any subscriber.
import type { DomainEvent } from '../../../domain/catalogue.js'
import type { RecordedEvent } from '../../../domain/event-sourcing/recorded.js'
import { streams } from '../../../domain/event-sourcing/streams.js'
import { isScopedCopy } from '../../ledger/uptime.js'
import type { QueryContext } from '../context/query.js'
import { readRange, readStream, retainedIn, revisionAtTime } from '../../ledger/read-stream.js'
import { iso } from '../context/time.js'

export interface Outage {
  readonly cause: 'release' | 'server' | 'store-outage' | 'clock'
  readonly fromMs: number
  /** It is Infinity while the outage lasts. */
  readonly toMs: number
  readonly message: string
}

const endedBy = ({ event, timeMs }: RecordedEvent<DomainEvent>): Outage[] => {
  const outage = (cause: Outage['cause'], what: string, fromMs: number, toMs: number): Outage[] =>
    fromMs < toMs ? [{ cause, fromMs, toMs, message: `${what} from ${iso(fromMs)} to ${iso(toMs)}.` }] : []
  if (event.type === 'ServerStarted') {
    // The time of a crash is not known, only that of the last sign of life before it.
    const what = event.after === 'crash' ? 'The server crashed, and showed no sign of life' : 'The server was down'
    return outage('server', what, event.lastSeenMs ?? timeMs, timeMs)
  }
  if (event.type === 'StoreOutageEnded')
    return outage('store-outage', 'The store could not be written', event.fromMs, event.toMs)
  if (event.type === 'ClockLeapt')
    return outage('clock', 'The server was suspended, or its clock leapt,', event.fromMs, event.toMs)
  return []
}

const unreleasedPeriods = async (context: QueryContext): Promise<Outage[]> => {
  let unreleased: Outage | undefined
  for await (const { event, timeMs } of readStream(context, streams.importState)) {
    if (event.type === 'LedgerImported') {
      const message = isScopedCopy(context.projections)
        ? 'This ledger is from a scoped bundle. It sends nothing, and leaves out API destinations and connections.'
        : 'This ledger is an imported copy, and sends nothing until it is released.'
      unreleased = { cause: 'release', fromMs: timeMs, toMs: Infinity, message }
    } else if (event.type === 'LedgerReleased' && unreleased) {
      const message = `This ledger is an imported copy, and sent nothing until it was released at ${iso(timeMs)}.`
      unreleased = { ...unreleased, toMs: timeMs, message }
    }
  }
  return unreleased ? [unreleased] : []
}

const stop = ({ projections }: QueryContext): Outage[] => {
  if (projections.server().state !== 'stopped') return []
  const fromMs = projections.streams.headOf(streams.server).timeMs
  return [{ cause: 'server', fromMs, toMs: Infinity, message: `The server has been stopped since ${iso(fromMs)}.` }]
}

/** Reads the records of the server's stream from that time on. */
export const serverRecordsSince = async (
  context: QueryContext,
  sinceMs: number,
): Promise<RecordedEvent<DomainEvent>[]> => {
  const retained = retainedIn(context, streams.server)
  const from = await revisionAtTime(context, streams.server, retained, sinceMs)
  return readRange(context, streams.server, { ...retained, from })
}

/** Lists the outages that those records ended, any that still lasts, and the time before an import was released. */
export const outagesWith = async (
  context: QueryContext,
  records: readonly RecordedEvent<DomainEvent>[],
): Promise<Outage[]> => [...(await unreleasedPeriods(context)), ...records.flatMap(endedBy), ...stop(context)]

export const outagesAt = async (context: QueryContext, atMs: number): Promise<Outage[]> => {
  const covers = ({ fromMs, toMs }: Pick<Outage, 'fromMs' | 'toMs'>) => fromMs <= atMs && atMs < toMs
  // The timeline says whether there was a gap, and only the records say why.
  const records = context.projections.server().timeline.some(covers) ? await serverRecordsSince(context, atMs) : []
  return (await outagesWith(context, records)).filter(covers)
}
