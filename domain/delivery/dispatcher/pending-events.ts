import type { AttemptResult, EnrichmentResult, SentRequest } from '../../targets/attempt-result.js'
import type { Preparation } from '../call.js'
import type {
  DeliveryEvent,
  UndeliveredEnd,
  FailedAttempt,
  DeadLetter,
  DeadLetterAttempt,
  SucceededAttempt,
} from '../events.js'
import type { LastFailure } from '../view.js'
import { Waits } from './waits.js'

/** A record that holds this much of expressions' output takes no more. */
const RECORD_BYTES = 512 * 1024

const NEVER_TRIED = "The delivery failed. The target's rate limit held the event back until it was too old."
const TOO_OLD = 'The record was older than MaximumRecordAgeInSeconds before its first attempt.'

interface AttemptsRecord<Attempt> {
  readonly attempts: Attempt[]
  readonly payloads: Uint8Array[]
  readonly requests: SentRequest[]
}

/** Adds a request unless it is one of the last two, since a pipe's enrichment and target take turns. Returns its index. */
const placeOf = (requests: SentRequest[], request: SentRequest): number => {
  const place = requests.indexOf(request, -2)
  return place < 0 ? requests.push(request) - 1 : place
}

/** Gathers attempts into records. Neighbours mostly share a request, or a call's parameters, which is stored once. */
class Attempts<Attempt extends SucceededAttempt> {
  readonly records: AttemptsRecord<Attempt>[] = []
  #bytes = 0
  #enrichment: EnrichmentResult | undefined

  constructor(private readonly onKept: (bytes: number) => void) {}

  add(attempt: Attempt, result: AttemptResult, { bytes, madeBody }: Preparation): void {
    let record = this.records.at(-1)
    // The attempts of an enriched batch share its payloads, so they stay in one record however large those are.
    const sharesPayloads = result.enrichment !== undefined && result.enrichment === this.#enrichment
    if (!record || (this.#bytes >= RECORD_BYTES && !sharesPayloads)) {
      this.records.push((record = { attempts: [], payloads: [], requests: [] }))
      this.#bytes = 0
    }
    const previous = record.attempts.at(-1)
    this.#enrichment = result.enrichment
    if (result.enrichment)
      attempt.enrichment = (sharesPayloads && previous?.enrichment) || this.#enrichmentIn(record, result.enrichment)
    if (result.request) {
      attempt.request = placeOf(record.requests, result.request)
      attempt.bytes = result.bytes ?? bytes
      const body = result.body ?? madeBody
      if (body)
        attempt.body = record.payloads[previous?.body ?? -1] === body ? previous!.body : this.#keep(record, body)
    }
    if (result.parameters) {
      const place = previous?.parameters ?? -1
      attempt.parameters = record.payloads[place] === result.parameters ? place : this.#keep(record, result.parameters)
    }
    if (result.forward) attempt.forward = result.forward
    attempt.status = result.status
    if (result.response !== undefined) attempt.response = result.response
    if (result.targetRequestId !== undefined) attempt.targetRequestId = result.targetRequestId
    if (result.tokenWait) attempt.tokenWait = result.tokenWait
    record.attempts.push(attempt)
  }

  #enrichmentIn(record: AttemptsRecord<Attempt>, { request, body, parameters, answer, ...rest }: EnrichmentResult) {
    const keep = (payload: Uint8Array | undefined) => (payload?.length ? this.#keep(record, payload) : undefined)
    const kept = { body: keep(body), parameters: keep(parameters), answer: keep(answer) }
    return { ...rest, request: request && placeOf(record.requests, request), ...kept }
  }

  #keep({ payloads }: AttemptsRecord<Attempt>, payload: Uint8Array): number {
    this.#bytes += payload.length
    this.onKept(payload.length)
    return payloads.push(payload) - 1
  }
}

interface Ended {
  readonly how: UndeliveredEnd
  readonly sequences: number[]
  readonly letters: Map<string, DeadLetter & { sequences: number[] }>
}

/**
 * The outcomes of one subscription's deliveries since the last append, gathered into as few domain events as possible.
 */
export class PendingEvents {
  /** The size of the payloads that it holds, or that are on their way to the ledger. */
  unrecordedBytes = 0
  readonly succeeded = new Attempts<SucceededAttempt>((bytes) => (this.unrecordedBytes += bytes))
  readonly failed = new Attempts<FailedAttempt>((bytes) => (this.unrecordedBytes += bytes))
  readonly waits = new Waits()
  readonly #ended = new Map<string, Ended>()
  readonly #writes: DeadLetterAttempt[] = []

  constructor(private readonly subscriberId: string) {}

  get isEmpty(): boolean {
    return this.succeeded.records.length + this.failed.records.length + this.#ended.size + this.#writes.length === 0
  }

  /**
   * Notes an end. Deliveries that end alike in one call share a dead letter. `callSequence` is the first in that call,
   * and `filterVersion` is given if the delivery keeps the settings of its match.
   */
  end(
    sequence: number,
    how: UndeliveredEnd,
    last?: LastFailure,
    callSequence = sequence,
    filterVersion?: number,
  ): void {
    const key = `${how.end} ${how.code} ${how.exhausted} ${how.queueArn}`
    const alike: Ended = this.#ended.get(key) ?? { how, sequences: [], letters: new Map() }
    this.#ended.set(key, alike)
    alike.sequences.push(sequence)
    if (how.end !== 'dead-lettered') return

    const neverTried = how.code === 'RECORD_AGE_EXCEEDED' ? TOO_OLD : NEVER_TRIED
    const { attemptsMade = 1, lastMessage: message = neverTried, lastRequestId: targetRequestId } = last ?? {}
    const letterKey = `${callSequence} ${attemptsMade}`
    const shared = alike.letters.get(letterKey)
    if (shared) shared.sequences.push(sequence)
    else
      alike.letters.set(letterKey, {
        sequences: [sequence],
        message,
        retryAttempts: attemptsMade - 1,
        targetRequestId,
        filterVersion,
      })
  }

  tried(write: DeadLetterAttempt): void {
    this.#writes.push(write)
  }

  /** Removes and returns the domain events to append. */
  take(): DeliveryEvent[] {
    const { subscriberId } = this
    const events: DeliveryEvent[] = []
    for (const record of this.succeeded.records.splice(0))
      events.push({ type: 'DeliveryAttemptsSucceeded', subscriberId, ...record })
    for (const record of this.failed.records.splice(0))
      events.push({ type: 'DeliveryAttemptsFailed', subscriberId, ...record })
    for (const { how, sequences, letters } of this.#ended.values()) {
      const deadLetters = letters.size > 0 && { letters: [...letters.values()] }
      events.push({ type: 'DeliveriesEnded', subscriberId, ...how, sequences, ...deadLetters })
    }
    // Clearing makes a new table even if the old one was empty.
    if (this.#ended.size > 0) this.#ended.clear()
    if (this.#writes.length > 0)
      events.push({ type: 'DeadLetterWritesTried', subscriberId, writes: this.#writes.splice(0) })
    return this.waits.addTo(events)
  }

  recorded(payloads: readonly Uint8Array[]): void {
    for (const { length } of payloads) this.unrecordedBytes -= length
  }
}
