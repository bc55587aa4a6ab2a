import type { Payload } from '../../../domain/event-sourcing/erased.js'

/**
 * The event store port. The ledger is one event store, with adapters for memory, SQLite, PostgreSQL and KurrentDB,
 * which all pass one contract test. `memory-store.ts` is the shortest, and the one to read first.
 *
 * A store holds streams of records. Each record has a revision in its stream, and a position in the one order that
 * spans all streams. A store knows nothing of domain events: `record-format.ts` converts between the two. Readers
 * see a record only once it is durable.
 */
export interface EventStore {
  /**
   * Appends the records atomically, with no other record between them, if the stream's last revision is
   * `expectedRevision`. This check is the optimistic concurrency control that every command relies on.
   *
   * Resolves once the records are durable or, on a conflict, once the records that caused it can be read. Rejects if
   * the store cannot be written. Appends take effect in the order of the calls, so a caller need not wait for one
   * before making the next.
   */
  append(stream: string, expectedRevision: number, records: readonly NewRecord[]): Promise<AppendResult>

  /** Reads one stream forwards. To bound memory it may return fewer than `limit` records, but none only at the end. */
  read(stream: string, fromRevision: number, limit: number): Promise<StoredRecord[]>

  /** Reads the next page of all streams, in order of position. The page is empty at the end of the ledger. */
  readAll(afterPosition: bigint): Promise<StoredRecord[]>

  /** Subscribes to all streams: it reads like `readAll`, then waits for more until the signal aborts or the store closes. */
  follow(afterPosition: bigint, signal: AbortSignal): AsyncIterable<StoredRecord[]>

  /** Returns the position of the last durable record, even one that has been dropped, or 0 for a new ledger. */
  lastPosition(): Promise<bigint>

  /** Truncates a stream: it deletes the records before that revision and frees their space. The rest keep their revisions. */
  dropPrefix(stream: string, beforeRevision: number): Promise<void>

  /**
   * Replaces payloads by their hashes, which changes no record's hash, and resolves once that is durable. It passes over
   * a record that has been dropped. Two calls at once never undo each other. A store that cannot rewrite has none.
   */
  erasePayloads?(erasures: readonly PayloadErasure[]): Promise<void>

  /** Removes the store's old copies of what was erased. Only with `atAnySize` may that take long. */
  purge?(atAnySize?: boolean): Promise<Purged>

  /** Makes a new stream begin at that revision, as if it had been truncated. Does nothing to a stream that exists. */
  startAt(stream: string, revision: number): Promise<void>

  /**
   * Checks that the store can be written, without recording anything, and rejects if it cannot. A shared store needs
   * no probe, because its nodes keep writing lease renewals.
   */
  probe?(): Promise<void>

  /** Finishes the appends in progress, and then closes the store. */
  close(): Promise<void>
}

/** A serialized domain event that is about to be appended. */
export interface NewRecord {
  readonly type: string
  /** The event and its metadata as JSON. A store must keep this text exactly, because the hash covers it. */
  readonly body: string
  /** The contents of bus events, which are kept out of the body. */
  readonly payloads: readonly Payload[]
  /** The SHA-256, in hexadecimal, that chains this record to the one before it in its stream. */
  readonly hash: string
}

/** A record as it is read back, with the place that the store gave it. */
export interface StoredRecord extends NewRecord {
  readonly stream: string
  /** The record's number in its stream. It counts from 0, and includes records that have been dropped. */
  readonly revision: number
  /** The record's place in the whole ledger. Positions are above 0, may have gaps, and are never reused. */
  readonly position: bigint
  /** The hashes of `payloads`, when the reader has just computed them. They are never stored. */
  readonly payloadHashes?: string
}

/** Some payloads of one record to erase. */
export interface PayloadErasure {
  readonly stream: string
  readonly revision: number
  /** What replaces each, by its place in the record. */
  readonly erased: ReadonlyMap<number, Payload>
}

/** What is left after a purge, in sentences: what it could not remove, and what it cannot rule out. */
export interface Purged {
  readonly remains: readonly string[]
  readonly caveats: readonly string[]
}

/** The expected revision of a stream that has never had a record. */
export const NO_STREAM = -1

/** The result of an append. `position` is that of its last record. A conflict writes nothing. */
export type AppendResult =
  | { readonly kind: 'appended'; readonly position: bigint }
  | { readonly kind: 'conflict'; readonly actualRevision: number }
