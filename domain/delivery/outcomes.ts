import type { AttemptResult, SentRequest } from './attempt.js'
import type { DeliveriesEnded, DeliveryEvent, Ending, FailedAttempt, SucceededAttempt } from './events.js'

/** A record that holds this much of transformers' output takes no more. */
const RECORD_BYTES = 512 * 1024

export const bytesOf = (payloads: readonly Uint8Array[]): number =>
  payloads.reduce((sum, { length }) => sum + length, 0)

/** Attempts, gathered into records. Those of one record mostly share a request, which is kept once. */
class Attempts<Attempt extends SucceededAttempt> {
  readonly records: { attempts: Attempt[]; payloads: Uint8Array[]; requests: SentRequest[] }[] = []
  #bytes = 0

  add(attempt: Attempt, result: AttemptResult, madeBody: Uint8Array | undefined): void {
    let record = this.records.at(-1)
    if (!record || this.#bytes >= RECORD_BYTES) {
      this.records.push((record = { attempts: [], payloads: [], requests: [] }))
      this.#bytes = 0
    }
    if (result.request) {
      if (record.requests.at(-1) !== result.request) record.requests.push(result.request)
      attempt.request = record.requests.length - 1
    }
    if (madeBody) {
      attempt.body = record.payloads.push(madeBody) - 1
      this.#bytes += madeBody.length
    }
    attempt.status = result.status
    attempt.response = result.response
    attempt.targetRequestId = result.targetRequestId
    record.attempts.push(attempt)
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
    return [
      ...succeeded.records.map((record) => ({ type: 'DeliveryAttemptsSucceeded', subscriberId, ...record }) as const),
      ...failed.records.map((record) => ({ type: 'DeliveryAttemptsFailed', subscriberId, ...record }) as const),
      ...this.#ended.values(),
    ]
  }
}
