/** A record as a store sees it: opaque apart from where it belongs. */
export interface NewRecord {
  readonly type: string
  /** JSON text, kept exactly, because the hash covers it. */
  readonly body: string
  readonly payloads: readonly Uint8Array[]
  /** SHA-256, in hexadecimal. */
  readonly hash: string
}

export interface StoredRecord extends NewRecord {
  readonly stream: string
  /** Counts the stream's records from 0, dropped ones included. */
  readonly revision: number
  /** Rises through the whole ledger, from above 0. It may have gaps and is never reused. */
  readonly position: bigint
}

/** The expected revision of a stream that has never had a record. */
export const NO_STREAM = -1

export type AppendResult =
  | { readonly kind: 'appended'; /** Of the last record. */ readonly position: bigint }
  | { readonly kind: 'conflict'; readonly actualRevision: number }

/** The port behind which a ledger is kept. Readers see a record only once it is durable. */
export interface EventStore {
  /**
   * Appends all the records, next to each other, or none. Resolves once they are synced; a conflict, once what
   * it conflicts with can be read. Rejects when the store cannot be written. Appends take effect in the order
   * of the calls, so a caller need not wait for one before making the next.
   */
  append(stream: string, expectedRevision: number, records: readonly NewRecord[]): Promise<AppendResult>
  /** In order. To bound memory it may return fewer than `limit`, but returns none only when there are none. */
  read(stream: string, fromRevision: number, limit: number): Promise<StoredRecord[]>
  /** The next page of all streams, in order of position. Empty at the end. */
  readAll(afterPosition: bigint): Promise<StoredRecord[]>
  /** Of the last record that readers can see, even if it has been dropped. 0 if there has never been one. */
  lastPosition(): Promise<bigint>
  /** Like `readAll`, but waits at the end for more, until the signal aborts or the store closes. */
  follow(afterPosition: bigint, signal: AbortSignal): AsyncIterable<StoredRecord[]>
  /** Forgets the stream's records before that revision and frees their space. Its revisions carry on. */
  dropPrefix(stream: string, beforeRevision: number): Promise<void>
  /** Has a new stream begin at that revision, as if those before it were dropped. Leaves any other stream alone. */
  startAt(stream: string, revision: number): Promise<void>
  /** Rejects if an append would, and leaves nothing behind. A shared store needs none: nodes renew leases in it. */
  probe?(): Promise<void>
  /** Finishes the appends in progress first. */
  close(): Promise<void>
}
