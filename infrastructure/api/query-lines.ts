// The lines of an endpoint's response that are not part of its answer.
import type { Refusal } from '../../domain/refusal.js'

export const QUERY_CONTENT = 'application/x-ndjson'

/** The body of a refusal, and the last line of an answer that could not be finished. It has no other member. */
export interface QueryError {
  readonly error: Refusal
}

/** Sent during long work, to a caller that asks with `?progress=true`. */
export interface QueryProgress {
  readonly progress: { readonly done: number; readonly total: number }
}
