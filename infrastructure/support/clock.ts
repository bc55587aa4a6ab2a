/** The runtime's only source of time, so that a test can replace it. */
export interface Clock {
  /** Whole milliseconds since the epoch. Never falls and never stands still. */
  nowMs(): number
  /** Runs `action` at that time, or on the next turn if it has passed. Returns a function that cancels it. */
  at(timeMs: number, action: () => void): () => void
  /** Runs `action` once the work in hand has had its turn, so that what arrives together is handled together. */
  soon(action: () => void): void
  /** Keeps the time at or after one that the ledger already holds. */
  notBefore(timeMs: number): void
  /** Asks before leaping over time that was never spent. The clock leaps once `record` has resolved. */
  onLeap(record: (fromMs: number, toMs: number) => Promise<unknown>): void
}

export const waitUntil = (clock: Clock, timeMs: number): Promise<void> =>
  new Promise((resolve) => clock.at(timeMs, resolve))
