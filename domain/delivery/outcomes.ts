import type { AttemptResult, SentRequest } from './attempt.js'
import type { DeliveriesEnded, DeliveryEvent, Ending, FailedAttempt, SucceededAttempt } from './events.js'

/** The attempts of one record. They mostly share one request, which is kept once. */
class Attempts<Attempt extends SucceededAttempt> {
  readonly attempts: Attempt[] = []
  readonly payloads: Uint8Array[] = []
  readonly requests: SentRequest[] = []

  add(attempt: Attempt, result: AttemptResult, madeBody: Uint8Array | undefined): void {
    if (result.request) {
      if (this.requests.at(-1) !== result.request) this.requests.push(result.request)
      attempt.request = this.requests.length - 1
      if (madeBody) attempt.body = this.payloads.push(madeBody) - 1
    }
    attempt.status = result.status
    attempt.response = result.response
    attempt.targetRequestId = result.targetRequestId
    this.attempts.push(attempt)
  }
}

/** What has become of one subscriber's deliveries since the last append, gathered into few records. */
export class Outcomes {
  readonly succeeded = new Attempts<SucceededAttempt>()
  readonly failed = new Attempts<FailedAttempt>()
  readonly #ended = new Map<string, DeliveriesEnded & { sequences: number[] }>()

  constructor(private readonly subscriberId: string) {}

  end(sequence: number, ending: Ending): void {
    const key = `${ending.end} ${ending.code} ${ending.exhausted} ${ending.queueArn}`
    const alike = this.#ended.get(key)
    if (alike) alike.sequences.push(sequence)
    else
      this.#ended.set(key, {
        type: 'DeliveriesEnded',
        subscriberId: this.subscriberId,
        ...ending,
        sequences: [sequence],
      })
  }

  toEvents(): DeliveryEvent[] {
    const { subscriberId, succeeded, failed } = this
    const events: DeliveryEvent[] = []
    if (succeeded.attempts.length > 0) events.push({ type: 'DeliveryAttemptsSucceeded', subscriberId, ...succeeded })
    if (failed.attempts.length > 0) events.push({ type: 'DeliveryAttemptsFailed', subscriberId, ...failed })
    return [...events, ...this.#ended.values()]
  }
}
