import * as E from 'fp-ts/lib/Either.js'
import type { ServerEvent } from '../../../domain/server/events.js'
import { streams } from '../../../domain/streams.js'
import type { Context } from '../context.js'

const AFTER = { new: 'nothing', stopped: 'shutdown', running: 'crash' } as const

export const recordOfServer = async (context: Context, decide: () => ServerEvent[]): Promise<void> =>
  void (await context.transact(streams.server, { cause: 'server' }, () => E.right(decide())))

export const serverStarted = ({ projections, settings }: Context): ServerEvent => ({
  type: 'ServerStarted',
  after: AFTER[projections.server().state],
  lastSeenMs: projections.lastWitnessedMs() || undefined,
  propagationDelayMs: settings.propagationDelayMs || undefined,
})
