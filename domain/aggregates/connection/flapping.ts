// Limits how often a connection changes state, because its stream is kept for ever. Without a limit, a connection that
// one destination accepts and another refuses would record a domain event for every request.
import { DAY_MS, MINUTE_MS } from '../../support/time.js'
import type { Connection } from './state.js'

const UNLIMITED_RECOVERIES = 3
const FIRST_QUIET_MS = MINUTE_MS
const QUIET_MAX_MS = DAY_MS
const FORGOTTEN_AFTER_MS = 2 * QUIET_MAX_MS

/** How often a success has authorized these credentials again. The count restarts two days after the last time. */
export const recentRecoveries = ({ recoveries = 0, authorizedMs }: Connection, nowMs: number): number =>
  nowMs - authorizedMs < FORGOTTEN_AFTER_MS ? recoveries : 0

/**
 * Whether a refusal should leave the connection authorized, because its credentials keep recovering and have worked
 * lately. "Lately" is a minute at first, and doubles with each further recovery up to a day.
 */
export const isFlapping = (connection: Connection, nowMs: number, acceptedMs = 0): boolean => {
  const excess = recentRecoveries(connection, nowMs) - UNLIMITED_RECOVERIES
  const quietMs = Math.min(FIRST_QUIET_MS * 2 ** excess, QUIET_MAX_MS)
  return excess >= 0 && nowMs - Math.max(connection.authorizedMs, acceptedMs) < quietMs
}
