/** Where a virtual clock and a history begin, unless they are told otherwise. */
export const START_MS = Date.UTC(2027, 1, 1)
