// These are the messages between the server and its HTTP thread. Copying an object between threads costs far more than
// copying a number, so exchanges travel in batches, and the usual outcomes as numbers.
import { HEADERS_READ, type HttpOutcome, type HttpRequest } from '../../../../domain/targets/http/exchange.js'

/** The requests to send, numbered from `firstNumber`. */
export interface RequestBatch {
  readonly firstNumber: number
  /** Most requests in a batch are the same object, which is copied only once. */
  readonly requests: readonly HttpRequest[]
  /** The requests' bodies, framed in one buffer. */
  readonly bodies: Uint8Array
}

/** An outcome, or only the status of a complete response that has no body and none of `HEADERS_READ`. */
export type PackedOutcome = HttpOutcome | number

/** The outcomes of finished exchanges, with their requests' numbers. */
export interface OutcomeBatch {
  readonly numbers: number[]
  readonly outcomes: PackedOutcome[]
}

export const NO_BYTES = new Uint8Array()

export const packOutcome = (outcome: HttpOutcome): PackedOutcome => {
  if (outcome.kind !== 'response') return outcome
  const { status, headers, body, isCut } = outcome
  const names = HEADERS_READ.filter((name) => headers[name] !== undefined)
  if (names.length === 0 && body.length === 0 && !isCut) return status
  return { ...outcome, headers: Object.fromEntries(names.map((name) => [name, headers[name]])) }
}

export const unpackOutcome = (packed: PackedOutcome): HttpOutcome =>
  typeof packed === 'number' ? { kind: 'response', status: packed, headers: {}, body: NO_BYTES } : packed
