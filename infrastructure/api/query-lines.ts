// The headers and lines of an endpoint's response that are not part of its answer.
import type { Refusal } from '../../domain/event-sourcing/refusal.js'

export const QUERY_CONTENT = 'application/x-ndjson'

/** The header that gives the server's time when the query arrived, from which an age such as `1h` was counted. */
export const ASKED_AT = 'x-ledgerbus-asked-at'

/** The body of a refusal, and the last line of an answer that could not be finished. It has no other member. */
export interface QueryError {
  readonly error: Refusal
}

/** Sent during long work, to a caller that asks with `?progress=true`. */
export interface QueryProgress {
  readonly progress: { readonly done: number; readonly total: number }
}
