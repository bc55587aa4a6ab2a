import { PROOF_STREAM } from '../../domain/aws-import/events.js'
import { categoryOf, streams as streamNames } from '../../domain/event-sourcing/streams.js'
import { evolveDowntimes, type Downtimes } from '../../domain/server/downtimes.js'
import { projection } from '../projection.js'
import type { Tables } from '../tables/tables.js'
import type { StreamHeads } from './stream-heads.js'

const IMPORTED = ['captured', 'observed', 'evidence']

/** Whether the ledger was made from a scoped bundle, and so holds only one event or one subscriber's period. */
export const isScopedCopy = ({ streams }: { readonly streams: Pick<StreamHeads, 'headOf'> }): boolean =>
  streams.headOf(PROOF_STREAM).revision >= 0

/** A server on such a copy records its own running, and nothing else. */
export const isWritableInScopedCopy = (stream: string): boolean =>
  stream === streamNames.server || stream === streamNames.nodes || stream === streamNames.refusals

export interface Server {
  readonly timeline: Downtimes
  readonly state: 'new' | 'running' | 'stopped'
}

/** Tracks whether a server is running on this ledger, and when none was. Bus events age only while one runs. */
export const createUptime = (tables: Tables, streams: StreamHeads) => {
  const servers = tables.resident<string, Server>('servers')
  /** The key `held` has the time of an import, until delivery is enabled in the imported ledger. */
  const custody = tables.resident<string, number>('custody')

  const server = (): Server => servers.get(streamNames.server) ?? { timeline: [], state: 'new' }
  const timeline = (): Downtimes => server().timeline

  /** Returns when bus events stopped ageing, if the server has stopped or this is an import with delivery disabled. */
  const dormantSinceMs = (): number | undefined =>
    custody.get('held') ?? (server().state === 'stopped' ? streams.headOf(streamNames.server).timeMs : undefined)

  return projection({
    name: 'uptime',

    on: {
      server({ stream, event, timeMs }) {
        const state = event.type === 'ServerStopped' ? 'stopped' : 'running'
        servers.set(stream, { state, timeline: evolveDowntimes(timeline(), event, timeMs) })
      },
      nodes() {
        // One node may have joined just as the last of the others was leaving.
        if (server().state === 'stopped') servers.set(streamNames.server, { ...server(), state: 'running' })
      },
      custody({ event, timeMs }) {
        if (event.type === 'LedgerImported') custody.set('held', timeMs)
        if (event.type === 'LedgerReleased') custody.delete('held')
      },
    },

    server,
    timeline,
    dormantSinceMs,
    /** Returns whether this is an imported ledger in which delivery is still disabled. */
    isHeld: () => custody.get('held') !== undefined,

    /** Returns the last time that a server is known to have run. An import writes without one, so it does not count. */
    lastUptimeMs: (): number =>
      dormantSinceMs() ??
      streams
        .all()
        .reduce(
          (latestMs, [stream, { timeMs }]) =>
            IMPORTED.includes(categoryOf(stream)) ? latestMs : Math.max(latestMs, timeMs),
          0,
        ),
  })
}
