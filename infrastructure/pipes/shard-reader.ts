import type { PipeSettings } from '../../domain/aggregates/pipe/requests.js'
import { sourceBlockOf } from '../../domain/aggregates/pipe/validate.js'
import type { ShardCheckpoint } from '../../domain/pipes/checkpoints.js'
import { submitStreamRecord, type StreamRecord } from '../../domain/pipes/records.js'
import { partOf, ShardProgress } from '../../domain/pipes/shard-progress.js'
import { BATCH_BYTES_MAX } from '../../domain/pipes/stage.js'
import type { Submission } from '../../domain/publishing/submission.js'
import type { Poller } from './poller.js'
import { SourceError, type ShardPosition } from './sources.js'

/** A shard allows few reads a second, so a page holds several batches. */
const BATCHES_PER_PAGE = 4
const PAGE_SIZE = { min: 100, max: 10_000 }

/** Where a shard with no checkpoint is read from. `iterator` is the one that was taken when a LATEST pipe was created. */
export interface ShardStart {
  readonly firstSequenceNumber: string | undefined
  readonly atMs: number | undefined
  readonly iterator: string | undefined
}

interface BufferedRecord {
  readonly sequenceNumber: string
  readonly part: number
  readonly submission: Submission
}

/** DynamoDB rounds a record's time down to the second, and DynamoDB Local to the minute. */
const isSurelyBefore = ({ arrivedMs }: StreamRecord, timeMs: number): boolean =>
  arrivedMs + ([60_000, 1000].find((unitMs) => arrivedMs % unitMs === 0) ?? 1) <= timeMs

/** Reads one shard: a page into a buffer, and from there whole batches into the log, a little ahead of the target. */
export class ShardReader {
  readonly progress: ShardProgress
  #iterator: string | undefined
  /** The last record that was read. A new iterator starts after it. */
  #readThrough: string | undefined
  /** The last record that was passed over because its part's checkpoint was further on. */
  #endedThrough: string | undefined
  /** Set while the iterator may give records from before this time, which are passed over. */
  #notBeforeMs: number | undefined
  #isTrimmed = false
  #hasReadAll = false
  #buffer: BufferedRecord[] = []
  #bufferedMs = 0
  #partCount = 0
  #isBusy = false
  #isCaughtUp = false
  #isAppending = false
  #failures = 0
  #pausedUntilMs = 0

  constructor(
    private readonly poller: Poller,
    checkpoint: ShardCheckpoint,
    readonly start: ShardStart,
    private readonly onFailure: () => void,
  ) {
    this.progress = new ShardProgress(checkpoint)
    this.#readThrough = checkpoint.sequenceNumber
    if (!this.#readThrough) this.#iterator = start.iterator
  }

  get isBusy(): boolean {
    return this.#isBusy
  }

  holds(sequence: number): boolean {
    return !this.progress.mustRewind && (this.#isAppending || this.progress.spans(sequence))
  }

  /** Moves the checkpoint over what has ended. */
  settle(): void {
    const { progress } = this
    if (progress.heldCount > 0) progress.advance(this.#partCount, (sequence) => this.poller.outcomes.take(sequence))
    if (progress.heldCount > 0 || this.#isBusy) return
    if (progress.mustRewind) return this.#rewind()
    if (this.#buffer.length > 0) return
    if (this.#endedThrough) progress.passOver(this.#endedThrough)
    if (!this.#hasReadAll || progress.checkpoint.isFinished) return
    // Even an empty shard's checkpoint gets a sequence number, which tells it from a later shard with the same id.
    const { sequenceNumber = this.start.firstSequenceNumber } = progress.checkpoint
    progress.checkpoint = { ...progress.checkpoint, sequenceNumber, isFinished: true }
  }

  /** Starts the next append or read, if one is due. */
  step(settings: PipeSettings, batchSize: number, nowMs: number): void {
    if (this.#isBusy) return
    if (nowMs < this.#pausedUntilMs) return this.poller.wakeAt(this.#pausedUntilMs)
    const { ParallelizationFactor = 1, MaximumBatchingWindowInSeconds = 0 } = sourceBlockOf(settings)
    if (this.#partCount !== ParallelizationFactor) {
      // A key would be in two parts at once, so the old parts are finished first.
      if (this.progress.heldCount > 0) return
      if (this.#buffer.length > 0) this.#rewind()
      this.#partCount = ParallelizationFactor
    }
    if (this.progress.mustRewind) return

    const size = batchSize * this.#partCount
    const pageSize = Math.min(Math.max(BATCHES_PER_PAGE * size, PAGE_SIZE.min), PAGE_SIZE.max)
    const { length } = this.#buffer
    if (length > 0) {
      const bytes = this.#buffer.reduce((sum, { submission }) => sum + submission.payload.length, 0)
      const closesAtMs = this.#bufferedMs + 1000 * MaximumBatchingWindowInSeconds
      const isDue = nowMs >= closesAtMs || bytes >= BATCH_BYTES_MAX || this.#hasReadAll
      if (isDue || length >= size) return this.#run(this.#append(isDue ? length : length - (length % size)))
      this.poller.wakeAt(closesAtMs)
    }
    if (!this.#hasReadAll && !this.#isCaughtUp && this.progress.heldCount < pageSize) this.#run(this.#read(pageSize))
  }

  #run(work: Promise<void>): void {
    this.#isBusy = true
    const handled = work.then(
      () => (this.#failures = 0),
      (error: unknown) => {
        this.#pausedUntilMs = this.poller.noteFailure(error, ++this.#failures, this.progress.checkpoint.shardId)
        if (!(error instanceof SourceError && error.kind === 'throttled')) this.onFailure()
      },
    )
    this.poller.start(handled.finally(() => (this.#isBusy = false)))
  }

  #rewind(): void {
    this.progress.mustRewind = this.#hasReadAll = this.#isCaughtUp = false
    this.#readThrough = this.progress.checkpoint.sequenceNumber
    this.#iterator = this.#endedThrough = undefined
    this.#buffer = []
  }

  async #append(count: number): Promise<void> {
    const records = this.#buffer.splice(0, count)
    this.#isAppending = true
    const sequences = await this.poller.append(records.map(({ submission }) => submission)).catch((error: unknown) => {
      // These records must be read again before any that follow them.
      this.progress.mustRewind = true
      this.#isAppending = false
      throw error
    })
    this.#isAppending = false
    records.forEach(({ sequenceNumber, part }, index) =>
      this.progress.add({ sequence: sequences[index]!, sequenceNumber, part }),
    )
  }

  #position(): ShardPosition {
    const { atMs } = this.start
    this.#notBeforeMs = this.#readThrough ? undefined : atMs
    if (this.#isTrimmed) return 'TRIM_HORIZON'
    if (this.#readThrough) return { after: this.#readThrough }
    return atMs === undefined ? 'TRIM_HORIZON' : { atMs }
  }

  async #read(countMax: number): Promise<void> {
    const { parts, sourceArn } = this.poller
    const { sources, context } = parts
    const { shardId } = this.progress.checkpoint
    const hadIterator = this.#iterator !== undefined
    try {
      this.poller.checkReach()
      this.#iterator ??= await sources.shardIterator(sourceArn, shardId, this.#position())
      const page =
        this.#iterator === undefined ? undefined : await sources.readRecords(sourceArn, this.#iterator, countMax)
      this.poller.noteSourceWorks(shardId)
      this.#take(page?.records ?? [], context.clock.nowMs())
      this.#iterator = page?.next
      this.#hasReadAll = this.#iterator === undefined
      this.#isCaughtUp = !this.#hasReadAll && !page!.isBehind
      if (this.#isCaughtUp) this.poller.whenReadable(this.#iterator, () => (this.#isCaughtUp = false))
    } catch (error) {
      const kind = error instanceof SourceError ? error.kind : undefined
      if (kind !== 'throttled') this.#iterator = undefined
      if (kind === 'iterator-expired' && hadIterator) return
      if (kind !== 'trimmed' || this.#isTrimmed) throw error
      this.#isTrimmed = true
      const pipeArn = this.poller.pipe?.arn
      context.log.warn(
        { pipeArn, shardId },
        "A shard no longer has the record at a pipe's checkpoint, so the pipe goes on from its oldest",
      )
    }
  }

  #take(records: readonly StreamRecord[], nowMs: number): void {
    const { shardId } = this.progress.checkpoint
    if (this.#buffer.length === 0) this.#bufferedMs = nowMs
    for (const record of records) {
      const { sequenceNumber } = record
      this.#readThrough = sequenceNumber
      this.#isTrimmed = false
      if (this.#notBeforeMs !== undefined && isSurelyBefore(record, this.#notBeforeMs)) continue
      this.#notBeforeMs = undefined
      if (this.progress.hasEnded(record)) {
        this.#endedThrough = sequenceNumber
        continue
      }
      const part = partOf(record, this.#partCount)
      const submission = submitStreamRecord(record, shardId, this.#partCount === 1 ? shardId : `${shardId}/${part}`)
      this.#buffer.push({ sequenceNumber, part, submission })
    }
  }
}
