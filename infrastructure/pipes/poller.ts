import * as E from 'fp-ts/lib/Either.js'
import type { Pipe } from '../../domain/aggregates/pipe/state.js'
import { parseArn } from '../../domain/aws/arn.js'
import type { DeliveryEvent } from '../../domain/delivery/events.js'
import { RecordOutcomes } from '../../domain/delivery/record-outcomes.js'
import { backoffMs } from '../../domain/delivery/retry.js'
import type { Subscription } from '../../domain/delivery/subscription.js'
import type { BusEvent } from '../../domain/publishing/bus-event.js'
import { ENTRIES_MAX, parseSequence } from '../../domain/publishing/sequence.js'
import { REQUEST_BYTES_MAX, type Submission } from '../../domain/publishing/submission.js'
import type { PollerHost } from '../delivery/effect-runner.js'
import type { Background } from '../runtime/background.js'
import type { Context } from '../runtime/context.js'
import { runOnPipe } from '../runtime/pipe-commands.js'
import type { Publisher } from '../runtime/publisher.js'
import { SourceError, type Sources } from './sources.js'

export const ORIGIN = { cause: 'polling' }

/** The activity of receiving messages, or of listing shards. */
const POLLING = 'polling'

/** A pipe's target counts as failing after this many appends in a row that record a failure and no success. */
const FAILURES_BEFORE_REPORT = 3
/** A pipe's history is kept for ever, so one that keeps failing and recovering must not fill it. */
const REPORT_INTERVAL_MS = 300_000
/** How often a poller that may not send, because the store is away or the lease has run out, looks again. */
const HALTED_PAUSE_MS = 1000

export interface PollerParts {
  readonly context: Context
  readonly background: Background
  readonly publisher: Publisher
  readonly sources: Sources
  readonly host: PollerHost
}

/** Splits submissions into publishes that are no larger than a caller's may be. */
const inPublishes = (submissions: readonly Submission[]): Submission[][] => {
  const publishes: Submission[][] = []
  let bytes = Infinity
  for (const submission of submissions) {
    bytes += submission.payload.length
    if (bytes > REQUEST_BYTES_MAX || publishes.at(-1)!.length === ENTRIES_MAX) {
      publishes.push([])
      bytes = submission.payload.length
    }
    publishes.at(-1)!.push(submission)
  }
  return publishes
}

/**
 * Reads one pipe's source into the pipe's log, and acknowledges each record once its end is recorded. Whatever happens
 * wakes the poller, and its `step` then starts what can be done. A subclass does that for a queue or for a stream.
 */
export abstract class Poller {
  readonly outcomes: RecordOutcomes
  readonly sourceArn: string
  /** Since when every call has failed. It is `Infinity` if the last one succeeded. */
  protected failingSinceMs = Infinity
  /** Set when something is recorded, until the subclass has acted on it. */
  protected hasNewOutcomes = false
  readonly #work = new Set<Promise<unknown>>()
  #state: 'open' | 'draining' | 'closed' = 'open'
  #isStepDue = false
  #timer: { readonly atMs: number; readonly cancel: () => void } | undefined
  readonly #waits = new Set<AbortController>()
  #targetFailures = 0
  /** The source's failures, by the activity that had them. Another activity's success does not clear one. */
  readonly #sourceProblems = new Map<string, string>()
  #targetProblem: string | undefined
  #reportedMs = 0
  #isReporting = false

  constructor(
    readonly parts: PollerParts,
    readonly pipeId: string,
  ) {
    this.outcomes = new RecordOutcomes(parts.context.projections.deliveryView.publishedBeforeSequence(pipeId))
    this.sourceArn = this.pipe!.settings.Source
  }

  protected abstract step(nowMs: number): void

  /**
   * Returns `undefined` unless the poller is waiting for the end of that read. It is not if an earlier record was
   * returned while this one was being appended, or if a node that had lost the log appended it.
   */
  abstract held(read: BusEvent): { readonly receiptHandle?: string } | undefined

  /** Whether it holds no record, so that it can be forgotten once its pipe is deleted. */
  abstract get isEmpty(): boolean

  /** It is `undefined` once the pipe is deleted. */
  get pipe(): Pipe | undefined {
    return this.parts.context.projections.pipes.byId(this.pipeId)
  }

  /** Returns the pipe's subscription if the pipe is running and this node has no reason to stop reading for it. */
  get running(): Subscription | undefined {
    const subscription = this.parts.context.projections.deliveries.appliedSubscription(this.pipeId)
    return this.#state === 'open' && this.pipe?.isPolling && subscription?.state === 'running'
      ? subscription
      : undefined
  }

  /** Works like `running`, but also waits while the node may not send. */
  reading(nowMs: number): Subscription | undefined {
    const { running } = this
    if (!running || this.parts.host.maySend()) return running
    return void this.wakeAt(nowMs + HALTED_PAUSE_MS)
  }

  /** Notes a domain event of the pipe's deliveries stream. */
  observe(event: DeliveryEvent, timeMs: number): void {
    this.outcomes.observe(event)
    this.hasNewOutcomes = true
    if (event.type === 'DeliveryAttemptsSucceeded') {
      this.forgetTargetFailures()
      this.#report()
    } else if (event.type === 'DeliveryAttemptsFailed') {
      this.failingSinceMs = Math.min(this.failingSinceMs, timeMs)
      const { code, request, enrichment } = event.attempts[0]!
      const stage =
        enrichment && request === undefined && enrichment.recordCount === undefined ? 'enrichment' : 'target'
      if (++this.#targetFailures >= FAILURES_BEFORE_REPORT) {
        this.#targetProblem = `The ${stage} keeps failing with ${code}.`
        this.#report()
      }
    }
    this.wake()
  }

  forgetTargetFailures(): void {
    this.#targetFailures = 0
    this.failingSinceMs = Infinity
    this.#targetProblem = undefined
  }

  wake(): void {
    if (this.#isStepDue) return
    this.#isStepDue = true
    const { clock } = this.parts.context
    clock.soon(() => {
      this.#isStepDue = false
      if (this.#state !== 'closed') this.step(clock.nowMs())
    })
  }

  wakeAt(atMs: number): void {
    if (atMs >= (this.#timer?.atMs ?? Infinity)) return
    this.#timer?.cancel()
    const cancel = this.parts.context.clock.at(atMs, () => {
      this.#timer = undefined
      this.wake()
    })
    this.#timer = { atMs, cancel }
  }

  /** Starts work that handles its own failures. Shutting down waits for it, and its end wakes the poller. */
  start(work: Promise<unknown>): void {
    const tracked = work.finally(() => {
      this.#work.delete(tracked)
      this.wake()
    })
    this.#work.add(tracked)
    this.parts.background.watch(tracked)
  }

  /** Calls `then` and wakes the poller when the source may have more. Nothing else waits for this. */
  whenReadable(iterator: string | undefined, then: () => void): void {
    const wait = new AbortController()
    this.#waits.add(wait)
    void this.parts.sources.whenReadable(this.sourceArn, iterator, wait.signal).then(() => {
      this.#waits.delete(wait)
      then()
      this.wake()
    })
  }

  /** Appends records to the pipe's log, in order. Resolves with their sequence numbers once they are durable. */
  async append(submissions: readonly Submission[]): Promise<number[]> {
    const { account } = parseArn(this.sourceArn)
    const appends = inPublishes(submissions).map((publish) =>
      this.parts.publisher.appendUnthrottled(this.pipeId, { origin: ORIGIN, account, submitted: publish.map(E.right) }),
    )
    return (await Promise.all(appends)).flatMap((results) => {
      if (E.isLeft(results)) throw new Error(results.left.message)
      return results.right.map((result) => {
        // A record with no place in the log would pass for one that no filter took, and be acknowledged.
        if ('ErrorCode' in result) throw new Error(result.ErrorMessage)
        return parseSequence(result.SequenceNumber)
      })
    })
  }

  /** Throws if the server's settings have changed since the pipe was created, and no longer let it read its source. */
  checkReach(): void {
    const problem = this.pipe && this.parts.sources.whyUnreachable(this.pipe.arn, this.sourceArn)
    if (problem) throw new SourceError(problem)
  }

  /** An activity is a kind of call to the source, such as deleting, or the reading of one shard. */
  noteSourceWorks(activity = POLLING): void {
    this.#sourceProblems.delete(activity)
    this.#report()
  }

  /** Notes that work has failed that many times in a row, and returns when to try it again. */
  noteFailure(err: unknown, failures: number, activity = POLLING): number {
    const { clock, log, random } = this.parts.context
    const pipeArn = this.pipe?.arn
    const isThrottled = err instanceof SourceError && err.kind === 'throttled'
    if (!(err instanceof SourceError))
      log.error({ err, pipeArn }, 'A pipe could not record its progress, and will try again')
    else if (!isThrottled) {
      log.warn({ pipeArn, reason: err.message }, "A pipe's source failed, and will be tried again")
      this.#sourceProblems.set(activity, err.message)
      this.#report()
    }
    return clock.nowMs() + backoffMs(isThrottled ? 1 : failures, random.fraction())
  }

  /** Reads no more. What has been read is still acknowledged as it ends. */
  drain(): void {
    if (this.#state === 'open') this.#state = 'draining'
    for (const wait of this.#waits) wait.abort()
  }

  /** Finishes acknowledging. Call it once every attempt that was in flight is recorded. */
  async close(): Promise<void> {
    this.drain()
    while (this.#state !== 'closed') {
      this.step(this.parts.context.clock.nowMs())
      if (this.#work.size === 0) break
      await Promise.allSettled(this.#work)
    }
    this.abandon()
  }

  /** Does nothing more. */
  abandon(): void {
    this.drain()
    this.#state = 'closed'
    this.#timer?.cancel()
  }

  get isIdle(): boolean {
    return this.#work.size === 0
  }

  /** Keeps the pipe's `StateReason` up to date. */
  #report(): void {
    const { pipe } = this
    const reason = this.#sourceProblems.values().next().value ?? this.#targetProblem
    if (pipe?.currentState !== 'RUNNING' || reason === pipe.stateReason || this.#isReporting || !this.running) return
    const { context } = this.parts
    const nowMs = context.clock.nowMs()
    if (reason !== undefined) {
      if (nowMs - this.#reportedMs < REPORT_INTERVAL_MS && pipe.modifiedMs < this.#reportedMs) return
      this.#reportedMs = nowMs
    }
    this.#isReporting = true
    const reporting = runOnPipe(context, ORIGIN, pipe, { type: 'ReportHealth', reason })
    this.start(
      reporting.then(
        () => {
          this.#isReporting = false
          if (reason !== undefined) this.#report()
        },
        (err: unknown) => {
          this.#isReporting = false
          this.noteFailure(err, 1)
        },
      ),
    )
  }
}
