import type { QueueMessage, StreamRecord } from '../../domain/pipes/records.js'

export interface Shard {
  readonly shardId: string
  /** A shard has one parent after a split, and two after a merge. */
  readonly parentIds: readonly string[]
  /** Kinesis gives this. A stream that is deleted and made again has the same ARN and shard ids, and higher numbers. */
  readonly firstSequenceNumber?: string
}

/** Where to start reading a shard. A source that cannot start at a time starts earlier. */
export type ShardPosition = 'TRIM_HORIZON' | 'LATEST' | { readonly after: string } | { readonly atMs: number }

export interface Page {
  /** A page may be empty although more records follow. */
  readonly records: readonly StreamRecord[]
  /** The iterator of the next page. It is absent once a closed shard has been read to its end. */
  readonly next: string | undefined
  /** Whether the next page is worth reading at once. */
  readonly isBehind: boolean
}

export interface VisibilityChange {
  readonly receiptHandle: string
  readonly seconds: number
}

/** The most messages that one call to a queue takes or gives. */
export const MESSAGES_PER_CALL = 10

/** A call to a source failed. The message may be recorded, so it quotes nothing that was sent or received. */
export class SourceError extends Error {
  constructor(
    message: string,
    /** The failures that a reader of a shard recovers from by itself. */
    readonly kind?: 'iterator-expired' | 'trimmed' | 'throttled',
  ) {
    super(message)
  }
}

/** The port through which pipes read queues and streams. Each call has a deadline, and rejects with a `SourceError`. */
export interface Sources {
  /** Returns why the server's settings do not let that pipe read that source, or `undefined` if they do. */
  whyUnreachable(pipeArn: string, sourceArn: string): string | undefined
  /**
   * Resolves when it is worth receiving from the queue, or reading from the iterator, again. It changes nothing in the
   * source, and never rejects. After `signal` aborts, it need not resolve.
   */
  whenReadable(sourceArn: string, iterator: string | undefined, signal: AbortSignal): Promise<void>

  visibilityTimeoutMsOf(queueArn: string): Promise<number>
  /** It may wait a few seconds for a message. */
  receiveMessages(queueArn: string, countMax: number): Promise<readonly QueueMessage[]>
  /** Resolves with the handles that are worth another try. */
  deleteMessages(queueArn: string, receiptHandles: readonly string[]): Promise<readonly string[]>
  changeVisibility(queueArn: string, changes: readonly VisibilityChange[]): Promise<void>

  listShards(streamArn: string): Promise<readonly Shard[]>
  /** Resolves with `undefined` if the shard is closed and has nothing from there on. */
  shardIterator(streamArn: string, shardId: string, position: ShardPosition): Promise<string | undefined>
  readRecords(streamArn: string, iterator: string, countMax: number): Promise<Page>
}

export type QueueCalls = Pick<
  Sources,
  'visibilityTimeoutMsOf' | 'receiveMessages' | 'deleteMessages' | 'changeVisibility'
>
export type StreamCalls = Pick<Sources, 'listShards' | 'shardIterator' | 'readRecords'>
