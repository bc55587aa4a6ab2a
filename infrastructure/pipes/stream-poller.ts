import type { Pipe } from '../../domain/aggregates/pipe/state.js'
import { sourceBlockOf } from '../../domain/aggregates/pipe/validate.js'
import { backoffMs } from '../../domain/delivery/retry.js'
import { streams } from '../../domain/event-sourcing/streams.js'
import { evolveCheckpoints, type ShardCheckpoint, type ShardsCheckpointed } from '../../domain/pipes/checkpoints.js'
import type { BusEvent } from '../../domain/publishing/bus-event.js'
import { recordOrFail } from '../runtime/record-or-fail.js'
import { ORIGIN, Poller, type PollerParts } from './poller.js'
import { ShardReader } from './shard-reader.js'
import type { Shard } from './sources.js'

/** This many shards are read at once, since each page may be 10 MB. */
const READS_MAX = 16
/** A shard's children may be listed a little after it closes, so the shards are listed this often again, with backoff. */
const RELISTS = 10
const CHECKPOINTS_PER_SNAPSHOT = 100

/** Returns the time from which a shard with no checkpoint is read. LATEST means the time of the pipe's creation. */
const startMsOf = ({ settings, createdMs }: Pipe): number | undefined => {
  const { StartingPosition, StartingPositionTimestamp: seconds } = sourceBlockOf(settings)
  return StartingPosition === 'LATEST' ? createdMs : seconds && Math.round(1000 * seconds)
}

/** Whether the checkpoint is from before the shard's start, and so belongs to an earlier stream of the same name. */
const isOutdated = ({ sequenceNumber }: ShardCheckpoint, shard: Shard | undefined): boolean =>
  !!sequenceNumber && !!shard?.firstSequenceNumber && BigInt(sequenceNumber) < BigInt(shard.firstSequenceNumber)

/** Polls a stream. It has a reader for each shard whose parents are finished, and records the readers' checkpoints. */
export class StreamPoller extends Poller {
  readonly #readers = new Map<string, ShardReader>()
  /** The checkpoints of the readers as they were last recorded. */
  readonly #recorded = new WeakSet<ShardCheckpoint>()
  #shards: readonly Shard[] = []
  #hasNewShards = false
  readonly #listing = { isBusy: false, dueMs: 0, count: 0, failures: 0 }
  readonly #checkpointing = { isBusy: false, dueMs: 0, failures: 0 }

  constructor(
    parts: PollerParts,
    pipeId: string,
    /** Gives the iterator at the end of a shard that was taken when the pipe was created, if this node has it. */
    private readonly takeLatestIterator: (shardId: string) => string | undefined,
  ) {
    super(parts, pipeId)
  }

  /** A deleted pipe has no checkpoints to record. */
  readonly isEmpty = true

  held({ entry, sequence }: BusEvent): object | undefined {
    if (this.hasNewOutcomes) this.#settle()
    return this.#readers.get(entry.sourceRecord!.shardId!)?.holds(sequence) ? {} : undefined
  }

  #settle(): void {
    this.hasNewOutcomes = false
    for (const reader of this.#readers.values()) reader.settle()
  }

  protected step(nowMs: number): void {
    const { pipe } = this
    if (!pipe) return
    this.#settle()
    this.#startCheckpoint(nowMs)
    const subscription = this.reading(nowMs)
    if (!subscription) return
    if (!this.#listing.isBusy) {
      if (nowMs < this.#listing.dueMs) this.wakeAt(this.#listing.dueMs)
      else this.start(this.#listShards())
    }
    if (this.#hasNewShards) this.#addReaders(pipe)
    const readers = [...this.#readers]
    let busyCount = readers.filter(([, { isBusy }]) => isBusy).length
    for (const [shardId, reader] of readers) {
      if (busyCount >= READS_MAX) return
      if (reader.isBusy) continue
      reader.step(pipe.settings, subscription.batching.MaxBatchSize, nowMs)
      if (!reader.isBusy) continue
      busyCount++
      // It goes to the back, so that the shards take turns.
      this.#readers.delete(shardId)
      this.#readers.set(shardId, reader)
    }
  }

  get #checkpoints() {
    return this.parts.context.projections.pipes.checkpointsOf(this.pipeId)
  }

  async #listShards(): Promise<void> {
    const { sources, context } = this.parts
    const listing = this.#listing
    listing.isBusy = true
    listing.dueMs = Infinity
    try {
      this.checkReach()
      this.#shards = await sources.listShards(this.sourceArn)
      this.#hasNewShards = true
      listing.failures = 0
      this.noteSourceWorks()
      if (++listing.count <= RELISTS || this.#readers.size === 0)
        listing.dueMs = Math.min(listing.dueMs, context.clock.nowMs() + backoffMs(listing.count, 1))
    } catch (error) {
      listing.dueMs = this.noteFailure(error, ++listing.failures)
    } finally {
      listing.isBusy = false
    }
  }

  /** A parent that the stream no longer lists has no records left. */
  #addReaders(pipe: Pipe): void {
    this.#hasNewShards = false
    const listed = new Map(this.#shards.map((shard) => [shard.shardId, shard]))
    const current = this.#checkpoints.shards.filter((each) => !isOutdated(each, listed.get(each.shardId)))
    const checkpoints = new Map(current.map((each) => [each.shardId, each]))
    for (const [shardId, { isBusy, progress, start }] of this.#readers) {
      const shard = listed.get(shardId)
      if (shard && shard.firstSequenceNumber === start.firstSequenceNumber) continue
      // The shard has gone. Its reader is dropped once it has finished what it holds.
      if (isBusy || progress.heldCount > 0) this.#hasNewShards = true
      else if (this.#readers.delete(shardId)) this.noteSourceWorks(shardId)
    }
    const isFinished = (shardId: string) =>
      !this.#readers.has(shardId) && (!listed.has(shardId) || checkpoints.get(shardId)?.isFinished)
    // A shard may have gone from the stream, which only a new list shows.
    const onFailure = () => (this.#listing.dueMs = this.#listing.failures > 0 ? this.#listing.dueMs : 0)
    for (const { shardId, parentIds, firstSequenceNumber } of this.#shards) {
      if (this.#readers.has(shardId) || isFinished(shardId) || !parentIds.every(isFinished)) continue
      const checkpoint = checkpoints.get(shardId) ?? { shardId }
      this.#recorded.add(checkpoint)
      const start = { firstSequenceNumber, atMs: startMsOf(pipe), iterator: this.takeLatestIterator(shardId) }
      this.#readers.set(shardId, new ShardReader(this, checkpoint, start, onFailure))
    }
  }

  /** One append is under way at a time, and whatever ends meanwhile shares the next. */
  #startCheckpoint(nowMs: number): void {
    if (this.#checkpointing.isBusy) return
    const moved = [...this.#readers.values()]
      .map(({ progress }) => progress.checkpoint)
      .filter((each) => !this.#recorded.has(each))
    if (moved.length === 0 || !this.parts.host.mayRecord(this.pipeId)) return
    if (nowMs < this.#checkpointing.dueMs) this.wakeAt(this.#checkpointing.dueMs)
    else this.start(this.#recordCheckpoint(moved))
  }

  async #recordCheckpoint(moved: readonly ShardCheckpoint[]): Promise<void> {
    const { context, host } = this.parts
    const checkpointing = this.#checkpointing
    checkpointing.isBusy = true
    try {
      const decide = () => (this.pipe && host.mayRecord(this.pipeId) ? [this.#eventOf(moved)] : [])
      await recordOrFail(context, streams.checkpoints(this.pipeId), { ...ORIGIN, node: host.node }, decide)
      checkpointing.failures = 0
      for (const checkpoint of moved) {
        this.#recorded.add(checkpoint)
        if (!checkpoint.isFinished) continue
        this.#readers.delete(checkpoint.shardId)
        this.#hasNewShards = true
        Object.assign(this.#listing, { dueMs: 0, count: 0 })
      }
    } catch (error) {
      checkpointing.dueMs = this.noteFailure(error, ++checkpointing.failures)
    } finally {
      checkpointing.isBusy = false
    }
  }

  /** A snapshot leaves out the finished shards that the stream no longer has. */
  #eventOf(moved: readonly ShardCheckpoint[]): ShardsCheckpointed {
    const { shards: before, snapshotRevision } = this.#checkpoints
    const { revision } = this.parts.context.projections.streams.headOf(streams.checkpoints(this.pipeId))
    if (revision - snapshotRevision < CHECKPOINTS_PER_SNAPSHOT) return { type: 'ShardsCheckpointed', shards: moved }
    const listed = new Set(this.#shards.map(({ shardId }) => shardId))
    const kept = before.filter(({ shardId, isFinished }) => !isFinished || listed.has(shardId))
    return { type: 'ShardsCheckpointed', shards: evolveCheckpoints(kept, { shards: moved }), isSnapshot: true }
  }
}
