import type { Draft, Preparation } from '../call.js'
import type { Delivery } from '../view.js'
import { DraftBatch, weightOf, windowEndMs, type Slot } from './draft-batch.js'

const FIRST_GUESS_BYTES = 16 * 1024
/** An expression can make 10 MiB of a small event, so a count of batches does not bound the heap. */
const READY_BYTES_MAX = 64 * 2 ** 20

/**
 * Gathers one subscriber's drafts into batches. One batch is open at a time. It closes when it is full, when it reaches
 * the target's byte limit, or when its window has ended and nothing else is ready. It can go once it is all prepared.
 */
export class Batcher<Prepared extends Preparation> {
  #open: DraftBatch<Prepared> | undefined
  /** When the open batch's window ends. */
  closesAtMs = Infinity
  /** By group, the last delivery in the open batch. */
  readonly #lastOfGroups = new Map<string, Delivery>()
  /** Those of them that may have another waiting behind. */
  readonly leaders = new Set<Delivery>()
  /** A batch of an earlier era is put back as soon as none of it is being prepared. */
  #era = 0
  readonly #ready: DraftBatch<Prepared>[] = []
  #readyBytes = 0
  /** Closed, and not yet taken or put back. */
  closedCount = 0
  /** A size shows only after preparing, so the last stands in for it. That keeps a batch of large events off the heap. */
  #likelyBytes = FIRST_GUESS_BYTES

  constructor(
    readonly bytesMax: number,
    private readonly putBack: (draft: Draft) => void,
  ) {}

  /** False while what is being prepared may yet fill the open batch, or the room for those that are closed. */
  get wantsMore(): boolean {
    if (this.closedCount * this.#likelyBytes >= READY_BYTES_MAX) return false
    return !this.#open || this.#open.bytes + this.#open.unpreparedCount * this.#likelyBytes < this.bytesMax
  }

  get hasReady(): boolean {
    return this.#ready.length > 0
  }

  add(draft: Draft): Slot<Prepared> {
    const { delivery, subscriber } = draft
    // A call has one set of parameters, and those go with the filter version.
    if (this.#open?.slots[0]?.delivery.filterVersion !== delivery.filterVersion) this.#close()
    const slot = (this.#open ??= new DraftBatch(this.#era)).add(draft)
    if (slot.batch.slots.length === subscriber.batching.MaxBatchSize) this.#close()
    else this.#waitForMore(draft)
    return slot
  }

  #waitForMore({ delivery, subscriber }: Draft): void {
    this.closesAtMs = Math.min(this.closesAtMs, windowEndMs(delivery, subscriber.batching))
    if (delivery.group === undefined) return
    this.#lastOfGroups.set(delivery.group, delivery)
    this.leaders.add(delivery)
  }

  /** Notes that the groups in the open batch may have grown. */
  expectFollowers(): void {
    for (const delivery of this.#lastOfGroups.values()) this.leaders.add(delivery)
  }

  /** Call it when there is nothing to add. */
  closeIfDue(nowMs: number): void {
    if (this.closesAtMs <= nowMs) this.#close()
  }

  hold(slot: Slot<Prepared>, prepared: Prepared | undefined): void {
    const { batch } = slot
    // What was asked for before its size was known, and does not fit, is prepared again later.
    batch.hold(slot, this.#readyBytes < 2 * READY_BYTES_MAX ? prepared : undefined)
    if (prepared) this.#likelyBytes = weightOf(prepared)
    if (batch !== this.#open) this.#settle(batch)
    else if (batch.bytes >= this.bytesMax) this.#close()
  }

  /** The batch that has been ready longest. */
  take(): DraftBatch<Prepared> | undefined {
    const batch = this.#ready.shift()
    if (!batch) return undefined
    this.closedCount--
    this.#readyBytes -= batch.bytes
    return batch
  }

  /** Gives up every batch that has not been taken. */
  putBackAll(): void {
    this.#close()
    this.#era++
    for (let batch; (batch = this.take());) batch.slots.forEach(this.putBack)
  }

  #close(): void {
    const batch = this.#open
    if (!batch) return
    this.#open = undefined
    this.closedCount++
    this.#settle(batch)
    // A batch of one, which most are, has touched none of these.
    if (this.closesAtMs === Infinity) return
    this.closesAtMs = Infinity
    this.#lastOfGroups.clear()
    this.leaders.clear()
  }

  #settle(batch: DraftBatch<Prepared>): void {
    if (batch.unpreparedCount > 0) return
    if (batch.era === this.#era) {
      this.#readyBytes += batch.bytes
      return void this.#ready.push(batch)
    }
    this.closedCount--
    batch.slots.forEach(this.putBack)
  }
}
