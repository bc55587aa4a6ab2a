import { isPassing, type Pipe } from '../../domain/aggregates/pipe/state.js'
import { sourceBlockOf } from '../../domain/aggregates/pipe/validate.js'
import { isIn, isOfDelivery, type DomainEvent } from '../../domain/catalogue.js'
import { idOf } from '../../domain/event-sourcing/streams.js'
import { sourceTypeOf } from '../../domain/pipes/records.js'
import type { PendingAttempt, TargetCall } from '../../domain/delivery/call.js'
import type { RecordedEvent } from '../../domain/event-sourcing/recorded.js'
import type { CallControl, PipeRunner, PollerHost } from '../delivery/effect-runner.js'
import type { PreparedRequest } from '../delivery/sender.js'
import type { PipeSender } from './pipe-sender.js'
import type { Poller, PollerParts } from './poller.js'
import { QueuePoller } from './queue-poller.js'
import { SourceError } from './sources.js'
import { StreamPoller } from './stream-poller.js'

const NEW_FOR_MS = 1000

/** The pipes that this node runs, which are those whose logs it delivers. */
export class Pipes implements PipeRunner {
  readonly #pollers = new Map<string, Poller>()
  /** By pipe and shard, the iterators that mark where a new LATEST pipe starts. Without one, it starts by time. */
  readonly #latestIterators = new Map<string, Map<string, string | undefined>>()
  readonly #executions = new Map<string, number>()

  constructor(
    private readonly parts: Omit<PollerParts, 'host'>,
    private readonly sender: PipeSender,
  ) {}

  /** Returns why the pipe cannot read its source, or `undefined` if it can. It takes nothing from the source. */
  async checkSource({ id, arn, settings, currentState, createdMs }: Pipe): Promise<string | undefined> {
    const { sources, context } = this.parts
    const { Source } = settings
    const problem = sources.whyUnreachable(arn, Source)
    if (problem) return problem
    try {
      if (sourceTypeOf(Source) === 'sqs') return void (await sources.visibilityTimeoutMsOf(Source))
      const shards = await sources.listShards(Source)
      // Iterators that were taken any later would pass over what has arrived since the pipe was created.
      const isNew = currentState === 'CREATING' && context.clock.nowMs() - createdMs < NEW_FOR_MS
      if (!isNew || sourceBlockOf(settings).StartingPosition !== 'LATEST') return undefined
      const iterators = new Map<string, string | undefined>()
      for (const { shardId } of shards) iterators.set(shardId, await sources.shardIterator(Source, shardId, 'LATEST'))
      return void this.#latestIterators.set(id, iterators)
    } catch (error) {
      if (!(error instanceof SourceError)) throw error
      // A source that throttles us exists.
      return error.kind === 'throttled' ? undefined : error.message
    }
  }

  async whenNotReceiving(pipeId: string): Promise<void> {
    const poller = this.#pollers.get(pipeId)
    if (poller instanceof QueuePoller) await poller.whenNotReceiving()
  }

  prepare(pending: PendingAttempt) {
    return this.sender.prepare(pending, this.#pollers.get(pending.subscription.id))
  }

  call(call: TargetCall<PreparedRequest>, control: CallControl) {
    const { id } = call.subscription
    this.#executions.set(id, this.executionsOf(id) + 1)
    return this.sender.call(call, control).finally(() => {
      if (this.executionsOf(id) === 1) this.#executions.delete(id)
      else this.#executions.set(id, this.executionsOf(id) - 1)
    })
  }

  /** Counts the pipe's batches that are under way. */
  executionsOf(pipeId: string): number {
    return this.#executions.get(pipeId) ?? 0
  }

  /** Finishes acknowledging what has ended. Call it once every attempt is recorded. */
  async close(): Promise<void> {
    await Promise.all([...this.#pollers.values()].map((poller) => poller.close()))
  }

  take(logIds: readonly string[], host: PollerHost): void {
    for (const id of logIds) {
      const pipe = this.parts.context.projections.pipes.byId(id)
      if (!pipe || this.#pollers.has(id)) continue
      const poller = this.#pollerOf(pipe, { ...this.parts, host })
      this.#pollers.set(id, poller)
      poller.wake()
    }
  }

  observe(recorded: RecordedEvent<DomainEvent>): void {
    if (this.#pollers.size === 0) return
    if (isIn('pipe', recorded)) this.#afterChange(recorded.event.id)
    else if (isOfDelivery(recorded)) this.#pollers.get(idOf(recorded.stream))?.observe(recorded.event, recorded.timeMs)
  }

  drain(logId?: string): void {
    for (const [id, poller] of this.#pollers) if (id === (logId ?? id)) poller.drain()
  }

  release(logId: string): Promise<void> | undefined {
    const poller = this.#pollers.get(logId)
    return poller?.close().then(() => void (this.#pollers.get(logId) === poller && this.#pollers.delete(logId)))
  }

  abandon(): void {
    for (const poller of this.#pollers.values()) poller.abandon()
    this.#pollers.clear()
  }

  #pollerOf({ id, settings }: Pipe, parts: PollerParts): Poller {
    if (sourceTypeOf(settings.Source) === 'sqs') return new QueuePoller(parts, id)
    return new StreamPoller(parts, id, (shardId) => {
      const iterators = this.#latestIterators.get(id)
      const iterator = iterators?.get(shardId)
      iterators?.delete(shardId)
      return iterator
    })
  }

  /** A deleted pipe's poller may still have messages to delete or give back, so it is forgotten at a later change. */
  #afterChange(pipeId: string): void {
    const pipe = this.parts.context.projections.pipes.byId(pipeId)
    // A caller's change may have repaired the pipe, so earlier failures no longer count.
    if (pipe && isPassing(pipe.currentState)) this.#pollers.get(pipeId)?.forgetTargetFailures()
    this.#pollers.get(pipeId)?.wake()
    if (!pipe) this.#latestIterators.delete(pipeId)
    for (const [id, poller] of this.#pollers) {
      if (poller.pipe || !poller.isEmpty || !poller.isIdle) continue
      poller.abandon()
      this.#pollers.delete(id)
    }
  }
}
