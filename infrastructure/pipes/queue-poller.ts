import type { DeliveryEvent } from '../../domain/delivery/events.js'
import { backoffMs } from '../../domain/delivery/retry.js'
import type { Subscription } from '../../domain/delivery/subscription.js'
import { ReadAhead } from '../../domain/pipes/read-ahead.js'
import { submitMessage, type QueueMessage } from '../../domain/pipes/records.js'
import type { BusEvent } from '../../domain/publishing/bus-event.js'
import { HOUR_MS } from '../../domain/support/time.js'
import { Poller } from './poller.js'
import { MESSAGES_PER_CALL, type VisibilityChange } from './sources.js'

const RECEIVES_MAX = 8
const DELETES_MAX = 16
const VISIBILITY_CHANGES_AT_ONCE = 8
/** The queue's visibility timeout may be changed at any time. */
const ATTRIBUTES_KEPT_MS = 60_000
/** SQS hides a message for at most 12 hours from its receipt. */
const HIDDEN_MS_MAX = 12 * HOUR_MS - 60_000
/** The pause that keeps a queue whose messages come back at once from being read in a tight loop. */
const REPEAT_PAUSE_MS = 1000
/** A pipe whose calls have all failed for this long is slowed. Its pauses stay short, since one bad message can cause that. */
const SLOWED_AFTER_MS = 60_000
const SLOWED_PAUSE_MS_MAX = 16_000

/** A message that has been received, and is not yet deleted or given up. This is the only place that its handle is kept. */
export interface HeldMessage {
  readonly messageId: string
  readonly groupId: string | undefined
  readonly receivedMs: number
  receiptHandle: string
  /** When the queue will show it again. */
  visibleAtMs: number
  /** Its sequence number in the pipe's log, once it is there. */
  sequence?: number
}

const inCalls = <Item>(items: readonly Item[]): Item[][] =>
  Array.from({ length: Math.ceil(items.length / MESSAGES_PER_CALL) }, (_, call) =>
    items.slice(call * MESSAGES_PER_CALL, (call + 1) * MESSAGES_PER_CALL),
  )

/**
 * Polls a queue. It receives as many messages as the pipe can soon send, keeps them hidden while they wait, and deletes
 * those that are done. A message that failed is left to come back.
 */
export class QueuePoller extends Poller {
  readonly #held = new Map<string, HeldMessage>()
  /** The held messages that are in the log and have not ended. */
  readonly #open = new Set<HeldMessage>()
  #toDelete: HeldMessage[] = []
  /** By sequence number, the wait that each failed attempt's `Retry-After` asked for, or 0. */
  readonly #failed = new Map<number, number>()
  readonly #readAhead = new ReadAhead()
  readonly #receives = new Set<Promise<unknown>>()
  /** How many messages the receives in progress may bring. */
  #awaitedCount = 0
  /** It grows while receives come back full, and is 0 while the queue is empty. */
  #receivesMax = 1
  #deleteCount = 0
  #visibility = { timeoutMs: 0, readMs: -Infinity }
  #extendAtMs = Infinity
  readonly #receiving = { failures: 0, pausedUntilMs: 0 }
  readonly #deleting = { failures: 0, pausedUntilMs: 0 }
  #slowedCount = 0

  get isEmpty(): boolean {
    return this.#held.size === 0
  }

  held({ entry, sequence }: BusEvent): HeldMessage | undefined {
    const held = this.#held.get(entry.sourceRecord!.id)
    return (held?.sequence ?? sequence) === sequence ? held : undefined
  }

  whenNotReceiving(): Promise<unknown> {
    return Promise.allSettled(this.#receives)
  }

  override observe(event: DeliveryEvent, timeMs: number): void {
    super.observe(event, timeMs)
    if (!('attempts' in event)) return
    for (const { durationMs, enrichment } of event.attempts)
      this.#readAhead.noteCall(durationMs - (enrichment?.waitMs ?? 0))
    if (event.type === 'DeliveryAttemptsFailed')
      for (const { sequence, retryAfter } of event.attempts) this.#failed.set(sequence, retryAfter?.waitMs ?? 0)
  }

  /** The messages that are still held were never sent, so the queue is told to show them again at once. */
  override async close(): Promise<void> {
    this.#deleting.pausedUntilMs = 0
    await super.close()
    await this.#changeVisibility([...this.#open].map(({ receiptHandle }) => ({ receiptHandle, seconds: 0 })))
  }

  protected step(nowMs: number): void {
    if (this.hasNewOutcomes) this.#settle(nowMs)
    this.#startDeletes(nowMs)
    if (this.#extendAtMs <= nowMs) this.#keepHidden(nowMs)
    this.wakeAt(this.#extendAtMs)
    const subscription = this.reading(nowMs)
    if (subscription) this.#startReceives(subscription, nowMs)
  }

  #startReceives({ batching, pipe, targetArn }: Subscription, nowMs: number): void {
    if (nowMs < this.#receiving.pausedUntilMs) return this.wakeAt(this.#receiving.pausedUntilMs)
    const rateOf = (arn: string) => this.parts.host.ratePerSecondOf(arn) ?? Infinity
    const rate = Math.min(rateOf(targetArn), rateOf(pipe!.enrichment?.arn ?? targetArn))
    const limit = this.#readAhead.limit(batching.MaxBatchSize, rate, nowMs)
    while (this.#receives.size < this.#receivesMax) {
      // Messages that wait only to be deleted do not hold the target up, unless deleting falls behind.
      const busyCount = Math.max(this.#held.size - DELETES_MAX * MESSAGES_PER_CALL, this.#open.size)
      const room = Math.min(MESSAGES_PER_CALL, limit - busyCount - this.#awaitedCount)
      if (room < Math.min(MESSAGES_PER_CALL, limit / 2)) return
      this.#awaitedCount += room
      const receive = this.#receive(room)
      this.#receives.add(receive)
      this.start(
        receive
          .finally(() => this.#receives.delete(receive))
          .then((messages) => this.#record(messages))
          .finally(() => (this.#awaitedCount -= room)),
      )
    }
  }

  /** Resolves with the messages that the pipe is to take. */
  async #receive(countMax: number): Promise<readonly QueueMessage[]> {
    const { sources, context } = this.parts
    try {
      this.checkReach()
      const readMs = context.clock.nowMs()
      if (readMs - this.#visibility.readMs > ATTRIBUTES_KEPT_MS)
        this.#visibility = { timeoutMs: await sources.visibilityTimeoutMsOf(this.sourceArn), readMs }
      const messages = await sources.receiveMessages(this.sourceArn, countMax)
      this.#receiving.failures = 0
      this.noteSourceWorks()
      this.#pace(messages.length, countMax)
      if (this.reading(context.clock.nowMs())) return messages
      await this.#changeVisibility(messages.map(({ receiptHandle }) => ({ receiptHandle, seconds: 0 })))
    } catch (error) {
      this.#pauseReceiving(error)
    }
    return []
  }

  #pauseReceiving(error: unknown): void {
    // Receives that fail together count once.
    if (this.parts.context.clock.nowMs() < this.#receiving.pausedUntilMs) return
    this.#receiving.pausedUntilMs = this.noteFailure(error, ++this.#receiving.failures)
    this.#receivesMax = Math.min(this.#receivesMax, 1)
  }

  #pace(count: number, countMax: number): void {
    if (count === countMax) this.#receivesMax = Math.min(this.#receivesMax + 1, RECEIVES_MAX)
    else if (count > 0) this.#receivesMax = Math.max(this.#receivesMax - 1, 1)
    else if (this.#receivesMax > 0) {
      this.#receivesMax = 0
      this.whenReadable(undefined, () => (this.#receivesMax ||= 1))
    }
  }

  async #record(messages: readonly QueueMessage[]): Promise<void> {
    const receivedMs = this.parts.context.clock.nowMs()
    const visibleAtMs = receivedMs + this.#visibility.timeoutMs
    const isFifo = this.sourceArn.endsWith('.fifo')
    const fresh = new Map<HeldMessage, QueueMessage>()
    for (const message of messages) {
      const { messageId, receiptHandle, attributes } = message
      // A message that comes back while it is held is not sent twice. Only its newest handle can delete it.
      const held = this.#held.get(messageId)
      if (held) Object.assign(held, { receiptHandle, visibleAtMs })
      else {
        const groupId = isFifo ? attributes.MessageGroupId : undefined
        this.#held.set(messageId, { messageId, groupId, receivedMs, receiptHandle, visibleAtMs })
        fresh.set(this.#held.get(messageId)!, message)
      }
    }
    if (fresh.size === 0) return void (messages.length > 0 && this.#pauseUntil(receivedMs + REPEAT_PAUSE_MS))
    try {
      const sequences = await this.append([...fresh.values()].map((message) => submitMessage(message, isFifo)))
      for (const [index, held] of [...fresh.keys()].entries())
        this.#open.add(Object.assign(held, { sequence: sequences[index] }))
      this.hasNewOutcomes = true
      if (visibleAtMs > receivedMs) this.#extendAtMs = Math.min(this.#extendAtMs, (receivedMs + visibleAtMs) / 2)
    } catch (error) {
      for (const { messageId } of fresh.keys()) this.#held.delete(messageId)
      this.#pauseReceiving(error)
    }
  }

  #pauseUntil(timeMs: number): void {
    this.#receiving.pausedUntilMs = Math.max(this.#receiving.pausedUntilMs, timeMs)
  }

  /** Acts on the ends that have been recorded. */
  #settle(nowMs: number): void {
    this.hasNewOutcomes = false
    const openCount = this.#open.size
    const changes: VisibilityChange[] = []
    const failedGroups = new Set<string | undefined>()
    for (const held of this.#open) {
      const outcome = this.outcomes.take(held.sequence!)
      if (!outcome) continue
      this.#open.delete(held)
      if (outcome === 'done') {
        this.#toDelete.push(held)
        continue
      }
      const { messageId, groupId, receiptHandle, receivedMs, visibleAtMs } = held
      this.#held.delete(messageId)
      const waitMs = this.#failed.get(held.sequence!)
      this.#failed.delete(held.sequence!)
      if (waitMs !== undefined) failedGroups.add(groupId)
      // A message that was never tried need not wait, unless it is behind one that failed.
      if (waitMs === undefined && !(groupId && failedGroups.has(groupId))) changes.push({ receiptHandle, seconds: 0 })
      else if (waitMs && nowMs + waitMs > visibleAtMs)
        changes.push({ receiptHandle, seconds: Math.ceil(Math.min(waitMs, receivedMs + HIDDEN_MS_MAX - nowMs) / 1000) })
    }
    if (this.#open.size < openCount) this.#readAhead.noteFinished(openCount - this.#open.size, nowMs)
    if (this.#open.size === 0) this.#extendAtMs = Infinity
    if (changes.length > 0) this.start(this.#changeVisibility(changes))
    if (failedGroups.size > 0) this.#slowDown(nowMs)
  }

  #slowDown(nowMs: number): void {
    if (this.#visibility.timeoutMs === 0) this.#pauseUntil(nowMs + REPEAT_PAUSE_MS)
    if (nowMs - this.failingSinceMs < SLOWED_AFTER_MS) this.#slowedCount = 0
    else if (nowMs >= this.#receiving.pausedUntilMs) {
      const pauseMs = backoffMs(++this.#slowedCount, this.parts.context.random.fraction())
      this.#pauseUntil(nowMs + Math.min(pauseMs, SLOWED_PAUSE_MS_MAX))
    }
  }

  /** Deletes at once if no delete is in progress. Otherwise it waits for that, or for a full batch. */
  #startDeletes(nowMs: number): void {
    if (this.#toDelete.length === 0) return
    if (nowMs < this.#deleting.pausedUntilMs) return this.wakeAt(this.#deleting.pausedUntilMs)
    while (
      this.#deleteCount < DELETES_MAX &&
      this.#toDelete.length >= (this.#deleteCount === 0 ? 1 : MESSAGES_PER_CALL)
    ) {
      this.#deleteCount++
      this.start(this.#delete(this.#toDelete.splice(0, MESSAGES_PER_CALL)).finally(() => this.#deleteCount--))
    }
  }

  /** A message that could not be deleted is tried again until it is due to come back. It is then delivered again. */
  async #delete(messages: readonly HeldMessage[]): Promise<void> {
    const { sources, context } = this.parts
    const handles = messages.map(({ receiptHandle }) => receiptHandle)
    let undeleted: readonly string[] = handles
    try {
      undeleted = await sources.deleteMessages(this.sourceArn, handles)
      this.#deleting.failures = 0
      this.noteSourceWorks('deleting')
      if (undeleted.length > 0) this.#deleting.pausedUntilMs = context.clock.nowMs() + REPEAT_PAUSE_MS
    } catch (error) {
      this.#deleting.pausedUntilMs = this.noteFailure(error, Math.min(++this.#deleting.failures, 4), 'deleting')
    }
    messages.forEach((held, index) => {
      const cameBack = held.receiptHandle !== handles[index]
      const mayRetry = undeleted.includes(held.receiptHandle) && context.clock.nowMs() < held.visibleAtMs
      if (cameBack || mayRetry) this.#toDelete.push(held)
      else this.#held.delete(held.messageId)
    })
  }

  /** Extends the visibility timeout of each message that has used up nearly half of it. */
  #keepHidden(nowMs: number): void {
    const { timeoutMs } = this.#visibility
    const due = [...this.#open].filter(({ visibleAtMs }) => visibleAtMs - nowMs <= 0.6 * timeoutMs)
    for (const held of due) held.visibleAtMs = nowMs + timeoutMs
    this.#extendAtMs = timeoutMs > 0 && this.#open.size > 0 ? nowMs + timeoutMs / 4 : Infinity
    const seconds = timeoutMs / 1000
    if (due.length > 0) this.start(this.#changeVisibility(due.map(({ receiptHandle }) => ({ receiptHandle, seconds }))))
  }

  /** A change that fails is not tried again, because the message then only comes back sooner or later than it should. */
  async #changeVisibility(changes: readonly VisibilityChange[]): Promise<void> {
    const calls = inCalls(changes)
    const change = (each: VisibilityChange[]) => this.parts.sources.changeVisibility(this.sourceArn, each)
    try {
      while (calls.length > 0) await Promise.all(calls.splice(0, VISIBILITY_CHANGES_AT_ONCE).map(change))
    } catch (error) {
      this.noteFailure(error, 1)
    }
  }
}
