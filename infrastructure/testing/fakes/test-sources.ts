import { partitionOf } from '../../../domain/aws/arn.js'
import type { AccountRegion } from '../../../domain/event-sourcing/streams.js'
import { SOURCES, sourceTypeOf, type SourceType } from '../../../domain/pipes/records.js'
import { SourceError, type Sources } from '../../pipes/sources.js'
import type { Clock } from '../../support/clock.js'
import type { Random } from '../../support/random.js'
import { MemoryQueue, type QueueOptions, type TestQueue } from './memory-queue.js'
import { MemoryStream, type StreamOptions, type TestKinesisStream, type TestTableStream } from './memory-stream.js'
import type { Deletion } from '../../../projections/laws/observations.js'

/** Each of these takes a name, an ARN or a logical id, and makes the source if it is new. Options apply only then. */
export interface TestSources {
  queue(name: string, options?: QueueOptions): TestQueue
  stream(name: string, options?: StreamOptions): TestKinesisStream
  /** The stream of the DynamoDB table of that name. */
  tableStream(name: string, options?: StreamOptions): TestTableStream
}

const kept = <Source>(sources: Map<string, Source>, arn: string, make: () => Source): Source =>
  sources.get(arn) ?? sources.set(arn, make()).get(arn)!

/** Queues and streams in memory, behind the port that pipes read. They outlast the server's processes. */
export class MemorySources {
  readonly deleted: Deletion[] = []
  readonly #queues = new Map<string, MemoryQueue>()
  readonly #streams = new Map<string, MemoryStream>()
  /** For each wait in progress, the function that looks at its source again. */
  readonly #waits = new Set<() => void>()
  #makesMissing = false

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
    /** Reads the ledger's last position, so that the laws can tell whether a deletion came too early. */
    private readonly lastPosition: () => Promise<bigint>,
  ) {}

  /** Makes each source that a pipe asks for during `work`. A test cannot make one before its bus has started. */
  async makingMissing(work: () => Promise<void>): Promise<void> {
    this.#makesMissing = true
    await work().finally(() => (this.#makesMissing = false))
  }

  /**
   * Returns the means to make and feed sources, whose names are in that account and region. `declared` gives the ARNs
   * that a logical id names.
   */
  in({ account, region }: AccountRegion, declared: (logicalId: string) => readonly string[] = () => []): TestSources {
    const arnOf = (type: SourceType, name: string, resource: string): string => {
      const arn = String(name).startsWith('arn:')
        ? name
        : (declared(String(name)).find((each) => sourceTypeOf(each) === type) ??
          `arn:${partitionOf(region)}:${type}:${region}:${account}:${resource}`)
      if (typeof name === 'string' && sourceTypeOf(arn) === type) return arn
      throw new TypeError(`${String(name)} is not the name or ARN of a source in ${SOURCES[type].label}.`)
    }
    return {
      queue: (name, options) => this.#queueAt(arnOf('sqs', name, name), options),
      stream: (name, options) => this.#streamAt(arnOf('kinesis', name, `stream/${name}`), options),
      tableStream: (name, options) =>
        this.#streamAt(arnOf('dynamodb', name, `table/${name}/stream/2027-01-01T00:00:00.000`), options),
    }
  }

  readonly port: Sources = {
    whyUnreachable: () => undefined,
    whenReadable: (arn, iterator, signal) => new Promise((resolve) => this.#wait(arn, iterator, signal, resolve)),
    visibilityTimeoutMsOf: (arn) => this.#onQueue(arn, (queue) => queue.visibilityTimeoutMs),
    receiveMessages: (arn, countMax) => this.#onQueue(arn, (queue) => queue.receive(countMax)),
    deleteMessages: async (queueArn, handles) => {
      const [position, ids] = await Promise.all([
        this.lastPosition(),
        this.#onQueue(queueArn, (queue) => queue.delete(handles)),
      ])
      for (const messageId of ids) this.deleted.push({ queueArn, messageId, position })
      return []
    },
    changeVisibility: (arn, changes) => this.#onQueue(arn, (queue) => queue.changeVisibility(changes)),
    listShards: (arn) => this.#onStream(arn, (stream) => stream.listShards()),
    shardIterator: (arn, shardId, position) => this.#onStream(arn, (stream) => stream.iteratorAt(shardId, position)),
    readRecords: (arn, iterator, countMax) => this.#onStream(arn, (stream) => stream.read(iterator, countMax)),
  }

  readonly #onChange = (): void => {
    for (const look of this.#waits) look()
  }

  /** Nothing polls on the virtual clock, so a source that is empty costs nothing however far that advances. */
  #wait(arn: string, iterator: string | undefined, signal: AbortSignal, resolve: () => void): void {
    let cancelTimer: (() => void) | undefined
    const stop = (): void => {
      cancelTimer?.()
      this.#waits.delete(look)
    }
    const look = (): void => {
      cancelTimer?.()
      const streamAtMs = iterator !== undefined && this.#streams.get(arn)!.isReadable(iterator) ? 0 : Infinity
      const atMs = this.#queues.get(arn)?.readableAtMs() ?? streamAtMs
      if (atMs === Infinity) return
      if (atMs > this.clock.nowMs()) return void (cancelTimer = this.clock.at(atMs, look))
      stop()
      resolve()
    }
    signal.addEventListener('abort', stop)
    this.#waits.add(look)
    look()
  }

  #queueAt(arn: string, options?: QueueOptions): MemoryQueue {
    return kept(this.#queues, arn, () => new MemoryQueue(arn, options, this.clock, this.random, this.#onChange))
  }

  #streamAt(arn: string, options?: StreamOptions): MemoryStream {
    return kept(this.#streams, arn, () => new MemoryStream(arn, options, this.clock, this.#onChange))
  }

  #onQueue<A>(arn: string, call: (queue: MemoryQueue) => A): Promise<A> {
    return this.#on(
      this.#makesMissing ? this.#queueAt(arn) : this.#queues.get(arn),
      call,
      'ReceiveMessage on SQS: there is no such queue. Make it first with bus.queue',
    )
  }

  #onStream<A>(arn: string, call: (stream: MemoryStream) => A): Promise<A> {
    const missing = 'listing shards: there is no such stream. Make it first with bus.stream or bus.tableStream'
    return this.#on(this.#makesMissing ? this.#streamAt(arn) : this.#streams.get(arn), call, missing)
  }

  #on<Source, A>(source: Source | undefined, call: (source: Source) => A, missing: string): Promise<A> {
    return new Promise((resolve, reject) =>
      source ? resolve(call(source)) : reject(new SourceError(`Error occurs while ${missing}.`)),
    )
  }
}
