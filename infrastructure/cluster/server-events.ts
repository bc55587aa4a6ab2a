import { longestLeaseMs } from '../../domain/server/cluster/members.js'
import type { ServerEvent, StoreOutageEnded } from '../../domain/server/events.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import type { Context } from '../runtime/context.js'
import { recordOrFail } from '../runtime/record-or-fail.js'

const AFTER = { new: 'nothing', stopped: 'shutdown', running: 'crash' } as const

export const recordOfServer = (context: Context, decide: () => ServerEvent[]): Promise<void> =>
  recordOrFail(context, streams.server, { cause: 'server' }, decide)

export const othersSeemAlive = ({ projections }: Context, nowMs: number): boolean =>
  projections.cluster.clusterMembers().length > 0 &&
  nowMs - projections.lastUptimeMs() < longestLeaseMs(projections.cluster.clusterMembers())

/**
 * Returns the event for an outage that this node has seen since that time, or `undefined` if other nodes went on
 * writing. In that case only this node was cut off, or another has recorded the outage.
 */
export const storeOutageEnded = (context: Context, sinceMs: number, nowMs: number): StoreOutageEnded | undefined => {
  const lastWrittenMs = context.projections.lastUptimeMs()
  if (lastWrittenMs > sinceMs && othersSeemAlive(context, nowMs)) return undefined
  return { type: 'StoreOutageEnded', fromMs: Math.min(Math.max(sinceMs, lastWrittenMs), nowMs), toMs: nowMs }
}

export const serverStarted = ({ projections, settings }: Context): ServerEvent => ({
  type: 'ServerStarted',
  after: AFTER[projections.server().state],
  lastSeenMs: projections.lastUptimeMs() || undefined,
  propagationDelayMs: settings.propagationDelayMs || undefined,
})
