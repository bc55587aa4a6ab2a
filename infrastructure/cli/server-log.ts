import { pino } from 'pino'
import type { Log } from '../support/log.js'
import { warn } from './terminal.js'

/** JSON Lines on standard error. */
export const createServerLog = (): Log => pino({ timestamp: pino.stdTimeFunctions.isoTime }, { write: warn })
