// What passes between the server and its HTTP thread. Copying an object costs far more than copying a number, so
// exchanges travel together, and the usual ones as numbers.
import { HEADERS_READ, type HttpOutcome, type HttpRequest } from '../../../../domain/targets/http/exchange.js'

/** Exchanges to begin, numbered from `firstNumber`. */
export interface Orders {
  readonly firstNumber: number
  /** Most are the same object, which is copied once. */
  readonly requests: readonly HttpRequest[]
  /** Framed in one blob. */
  readonly bodies: Uint8Array
}

/** The status alone stands for a whole response with no body and no header that is read. */
export type Told = HttpOutcome | number

/** Exchanges that are over. */
export interface Reports {
  readonly numbers: number[]
  readonly outcomes: Told[]
}

export const NO_BYTES = new Uint8Array()

export const tell = (outcome: HttpOutcome): Told => {
  if (outcome.kind !== 'response') return outcome
  const { status, headers, body, isCut } = outcome
  const names = HEADERS_READ.filter((name) => headers[name] !== undefined)
  if (names.length === 0 && body.length === 0 && !isCut) return status
  return { ...outcome, headers: Object.fromEntries(names.map((name) => [name, headers[name]])) }
}

export const outcomeOf = (told: Told): HttpOutcome =>
  typeof told === 'number' ? { kind: 'response', status: told, headers: {}, body: NO_BYTES } : told
