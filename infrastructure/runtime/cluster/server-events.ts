import type { ServerEvent } from '../../../domain/server/events.js'
import { streams } from '../../../domain/streams.js'
import type { Context } from '../context.js'
import { recordOrFail } from '../record.js'

const AFTER = { new: 'nothing', stopped: 'shutdown', running: 'crash' } as const

export const recordOfServer = (context: Context, decide: () => ServerEvent[]): Promise<void> =>
  recordOrFail(context, streams.server, { cause: 'server' }, decide)

export const serverStarted = ({ projections, settings }: Context): ServerEvent => ({
  type: 'ServerStarted',
  after: AFTER[projections.server().state],
  lastSeenMs: projections.lastWitnessedMs() || undefined,
  propagationDelayMs: settings.propagationDelayMs || undefined,
})
