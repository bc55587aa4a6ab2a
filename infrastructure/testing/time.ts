export { DAY_MS, HOUR_MS, MINUTE_MS } from '../../domain/support/time.js'

export const SECOND_MS = 1000

/** Where a virtual clock and a history begin, unless they are told otherwise. */
export const START_MS = Date.UTC(2027, 1, 1)
