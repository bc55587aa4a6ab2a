/** The runtime's only source of time, so that a test can replace it. */
export interface Clock {
  /** Returns whole milliseconds since the epoch. The time never goes backwards and never stands still. */
  nowMs(): number
  /** Runs `action` at that time, or as soon as possible if it has passed. Returns a function that cancels it. */
  at(timeMs: number, action: () => void): () => void
  /** Runs `action` after the work that is ready now, so that what arrives together is handled together. */
  soon(action: () => void): void
  /** Keeps the time at or after one that the ledger already holds. */
  notBefore(timeMs: number): void
  /** Sets how a forward jump of the machine's clock is recorded. This clock follows the jump once `record` resolves. */
  onLeap(record: (fromMs: number, toMs: number) => Promise<unknown>): void
}

export const waitUntil = (clock: Clock, timeMs: number): Promise<void> =>
  new Promise((resolve) => clock.at(timeMs, resolve))
