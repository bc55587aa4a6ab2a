import type { AttemptResult } from '../../targets/attempt-result.js'

const FAILURES_OF_AN_OUTAGE = 256
/** An API destination's default rate. */
const OUTAGE_CALLS_PER_SECOND = 300

/** Any other status comes from a target that is up, and may be about that bus event alone. */
const STATUSES_OF_AN_OUTAGE = [undefined, 502, 503, 504]

const isReachable = ({ failure, status }: AttemptResult): boolean => !failure || !STATUSES_OF_AN_OUTAGE.includes(status)

/**
 * A circuit breaker that throttles calls to a target that is down, and never stops them. A refused connection costs
 * more than a delivery and comes back sooner, so without a limit one dead target would take most of the machine. The
 * first answer that shows the target to be up lifts the limit.
 */
export class CircuitBreaker {
  #failuresInARow = 0
  /** How many calls may be in flight: enough for the outage's rate, at the time that one takes. */
  callsMax = Infinity

  noteCall(results: readonly AttemptResult[], durationMs: number): void {
    if (results.some(isReachable)) this.#failuresInARow = 0
    else if (results.some(({ request }) => request)) this.#failuresInARow++
    const isDown = this.#failuresInARow >= FAILURES_OF_AN_OUTAGE
    this.callsMax = isDown ? 1 + Math.floor((durationMs * OUTAGE_CALLS_PER_SECOND) / 1000) : Infinity
  }
}
