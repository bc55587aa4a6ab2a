import type { TargetCall } from '../call.js'
import type { AttemptResult } from '../../targets/attempt-result.js'
import type { Delivery } from '../view.js'

/**
 * Which delivery goes next, if there is one of that kind. The last three are first attempts: of the oldest delivery, of
 * the newest, and of the one before the last probe.
 */
export type Turn = 'retry' | 'oldest' | 'newest' | 'next-newest'

const FAILURES_BEFORE_PROBES = 256
const FIRST_ATTEMPTS_PER_PROBE = 8

/**
 * Shares one subscription's calls between retries and first attempts, which alternate while both are waiting.
 *
 * A backlog that keeps failing may hide newer bus events that the target would take. So after a long run of failures,
 * one first attempt in eight is a probe, which is made of the newest delivery. While probes succeed, seven in eight are.
 */
export class Turns {
  #isRetryNext = true
  #firstAttempts = 0
  /** This counts only calls that were not probes. */
  #failuresInARow = 0
  #hasProbeSucceeded = false
  readonly #probes = new WeakSet<Delivery>()

  /** Returns which kind of delivery goes next. A probe is one bus event, so it has no use where calls carry batches. */
  next(mayProbe: boolean): Turn {
    if (this.#isRetryNext) return 'retry'
    if (!mayProbe || this.#failuresInARow < FAILURES_BEFORE_PROBES) return 'oldest'
    const isEighth = this.#firstAttempts % FIRST_ATTEMPTS_PER_PROBE === 0
    if (this.#hasProbeSucceeded) return isEighth ? 'oldest' : 'next-newest'
    return isEighth ? 'newest' : 'oldest'
  }

  /** Notes the delivery with which a call begins. Returns whether it is a probe. */
  noteTaken(turn: Turn, delivery: Delivery): boolean {
    this.#isRetryNext = turn !== 'retry'
    if (turn === 'retry' || delivery.retry) return false
    this.#firstAttempts++
    if (turn !== 'oldest') this.#probes.add(delivery)
    return turn !== 'oldest'
  }

  noteCall({ attempts }: TargetCall<unknown>, results: readonly AttemptResult[]): void {
    const hasSucceeded = results.some(({ failure }) => !failure)
    if (this.#probes.has(attempts[0]!.pending.delivery)) this.#hasProbeSucceeded = hasSucceeded
    else if (hasSucceeded) this.#failuresInARow = 0
    else if (++this.#failuresInARow === FAILURES_BEFORE_PROBES) this.#hasProbeSucceeded = false
  }
}
