import type { PendingAttempt, Preparation } from '../call.js'
import type { Delivery } from '../view.js'
import { Batch, mayShareCall, weightOf, windowEndMs, type BatchEntry } from './batch.js'

const FIRST_GUESS_BYTES = 16 * 1024

/**
 * Gathers one subscription's attempts into batches. One batch is open at a time. It closes when it is full, when it
 * reaches the target's byte limit, or when its window has ended and nothing else is ready. It can be launched once all
 * of it is prepared.
 */
export class Batcher<Prepared extends Preparation> {
  #open: Batch<Prepared> | undefined
  /** When the open batch's window ends. */
  closesAtMs = Infinity
  /** By group, the last delivery in the open batch. */
  readonly #lastOfGroups = new Map<string, Delivery>()
  /** Those last deliveries of groups that may have another waiting behind them. */
  readonly groupTails = new Set<Delivery>()
  /** A batch of an earlier generation is put back as soon as none of it is being prepared. */
  #generation = 0
  readonly #ready: Batch<Prepared>[] = []
  /** How many batches are closed, and not yet taken or put back. */
  closedCount = 0
  /** The size of the last prepared attempt, as an estimate of the next. It keeps too many large events off the heap. */
  likelyBytes = FIRST_GUESS_BYTES

  constructor(
    public bytesMax: number,
    private readonly putBack: (pending: PendingAttempt) => void,
  ) {}

  /** Is false while the entries that are being prepared may yet fill the open batch. */
  get wantsMore(): boolean {
    return !this.#open || this.#open.bytes + this.#open.unpreparedCount * this.likelyBytes < this.bytesMax
  }

  get hasOpenBatch(): boolean {
    return this.#open !== undefined
  }

  get hasReady(): boolean {
    return this.#ready.length > 0
  }

  add(pending: PendingAttempt): BatchEntry<Prepared> {
    const { delivery, subscription } = pending
    if (this.#open && !mayShareCall(subscription, this.#open.entries[0]!.delivery, delivery)) this.close()
    const entry = (this.#open ??= new Batch(this.#generation)).add(pending)
    const sizeMax = Math.min(subscription.batching.MaxBatchSize, delivery.batchSizeMax ?? Infinity)
    if (entry.batch.entries.length === sizeMax) this.close()
    else this.#waitForMore(pending)
    return entry
  }

  #waitForMore({ delivery, subscription }: PendingAttempt): void {
    this.closesAtMs = Math.min(this.closesAtMs, windowEndMs(delivery, subscription.batching))
    if (delivery.group === undefined) return
    this.#lastOfGroups.set(delivery.group, delivery)
    this.groupTails.add(delivery)
  }

  /** Notes that the groups in the open batch may have grown. */
  expectLongerGroups(): void {
    for (const delivery of this.#lastOfGroups.values()) this.groupTails.add(delivery)
  }

  /** Call it when there is nothing to add. */
  closeIfDue(nowMs: number): void {
    if (this.closesAtMs <= nowMs) this.close()
  }

  setPrepared(entry: BatchEntry<Prepared>, prepared: Prepared | undefined): void {
    const { batch } = entry
    batch.setPrepared(entry, prepared)
    if (prepared) this.likelyBytes = weightOf(prepared)
    if (batch !== this.#open) this.#settle(batch)
    else if (batch.bytes >= this.bytesMax) this.close()
  }

  /** Removes and returns the batch that has been ready longest. */
  take(): Batch<Prepared> | undefined {
    const batch = this.#ready.shift()
    if (!batch) return undefined
    this.closedCount--
    return batch
  }

  /** Puts back every batch that has not been taken. */
  putBackAll(): void {
    this.close()
    this.#generation++
    for (let batch; (batch = this.take());) batch.entries.forEach(this.putBack)
  }

  /** Closes the open batch, however small it is. */
  close(): void {
    const batch = this.#open
    if (!batch) return
    this.#open = undefined
    this.closedCount++
    this.#settle(batch)
    // A batch of one, which most are, has touched none of these.
    if (this.closesAtMs === Infinity) return
    this.closesAtMs = Infinity
    this.#lastOfGroups.clear()
    this.groupTails.clear()
  }

  #settle(batch: Batch<Prepared>): void {
    if (batch.unpreparedCount > 0) return
    if (batch.generation === this.#generation) return void this.#ready.push(batch)
    this.closedCount--
    batch.entries.forEach(this.putBack)
  }
}
