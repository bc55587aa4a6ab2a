/** A pipe starts with about as many messages as AWS's five pollers would receive. */
const MESSAGES_MIN = 50
/** This is twice the calls that one subscription may have in flight. */
const BATCHES_MAX = 512
/** This is two of the largest batches. */
const MESSAGES_MAX = 20_000
/** The time for which messages are received ahead of their turn. It covers recording and matching them. */
const AHEAD_MS = 250

/**
 * Works out how many of a queue's messages a pipe may hold at once. That is as many as it finished lately, over twice
 * the time that a call takes. So the number doubles for as long as the target keeps up, and once the target does not,
 * a message waits about as long as one call.
 */
export class ReadAhead {
  #callMs = 0
  readonly #finished: { readonly atMs: number; readonly count: number }[] = []
  #finishedCount = 0

  noteCall(durationMs: number): void {
    this.#callMs = this.#callMs === 0 ? durationMs : this.#callMs + (durationMs - this.#callMs) / 8
  }

  noteFinished(count: number, atMs: number): void {
    this.#finished.push({ atMs, count })
    this.#finishedCount += count
  }

  /** `ratePerSecond` is the lower of the enrichment's and the target's rate limits. */
  limit(batchSize: number, ratePerSecond: number, nowMs: number): number {
    const periodMs = 2 * this.#callMs + AHEAD_MS
    while (this.#finished[0] && this.#finished[0].atMs < nowMs - periodMs)
      this.#finishedCount -= this.#finished.shift()!.count
    const batchesMax = Math.min(BATCHES_MAX, Math.ceil((ratePerSecond * (periodMs + AHEAD_MS)) / 1000))
    return Math.min(Math.max(this.#finishedCount, MESSAGES_MIN, 2 * batchSize), batchesMax * batchSize, MESSAGES_MAX)
  }
}
